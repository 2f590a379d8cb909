//! Carries packets between the namespaces, each connection over its own link, and records them.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Ipv4Addr;
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::EventFd;
use pqshake_link::Link;
use pqshake_model::{Nanos, Side, Sides};

/// The time since a campaign began, the same in every thread.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock(pub(crate) Instant);

impl Clock {
    pub(crate) fn now(self) -> Nanos {
        self.0.elapsed().into()
    }
}

/// A packet as the relay saw it.
#[derive(Debug)]
pub(crate) struct TappedPacket {
    pub(crate) from: Side,
    pub(crate) bytes: Vec<u8>,
    pub(crate) read: Nanos,
    /// When the link schedules its arrival, or `None` if it is lost.
    pub(crate) due: Option<Nanos>,
    pub(crate) delivered: Option<Nanos>,
}

struct Flow {
    lab: usize,
    links: Sides<Link>,
    packets: Vec<TappedPacket>,
}

pub(crate) struct Relay {
    devices: Vec<Sides<File>>,
    /// Keyed by the client's address. A packet of no flow is dropped, unless it is a reset.
    flows: Mutex<HashMap<Ipv4Addr, Flow>>,
    stop: EventFd,
    clock: Clock,
}

/// The due time, packet index and flow of each pending delivery, soonest first.
type Deliveries = BinaryHeap<Reverse<(Nanos, usize, Ipv4Addr)>>;

impl Relay {
    pub(crate) fn new(devices: Vec<Sides<File>>, clock: Clock) -> io::Result<Self> {
        Ok(Self { devices, flows: Mutex::default(), stop: EventFd::new()?, clock })
    }

    pub(crate) fn open(&self, client: Ipv4Addr, lab: usize, links: Sides<Link>) {
        let flow = Flow { lab, links, packets: Vec::with_capacity(32) };
        self.flows().insert(client, flow);
    }

    /// Removes the flow, and returns its packets in order of sending.
    pub(crate) fn close(&self, client: Ipv4Addr) -> Vec<TappedPacket> {
        let flow = self.flows().remove(&client);
        flow.map_or_else(Vec::new, |flow| flow.packets)
    }

    pub(crate) fn stop(&self) {
        // It fails only if the counter is full, and then it is readable already.
        let _ = self.stop.write(1);
    }

    /// Relays until stopped.
    pub(crate) fn run(&self) -> io::Result<()> {
        // A sleeping core takes tens of microseconds to wake, so the end of each wait is a busy
        // loop.
        const SPIN: Nanos = Nanos::micros(60);
        crate::os::minimise_latency();
        let ends = self.devices.iter().flat_map(|lab| Side::BOTH.map(|side| (side, lab)));
        let ends: Vec<(Side, &Sides<File>)> = ends.collect();
        let watched = ends.iter().map(|(side, lab)| lab[*side].as_fd()).chain([self.stop.as_fd()]);
        let mut watched: Vec<PollFd> =
            watched.map(|fd| PollFd::new(fd, PollFlags::POLLIN)).collect();
        let (mut deliveries, mut buffer) = (Deliveries::new(), vec![0; 1 << 16]);
        loop {
            let wait = deliveries
                .peek()
                .map(|Reverse((due, ..))| Duration::from(*due - SPIN - self.clock.now()));
            match ppoll(&mut watched, wait.map(Into::into), None) {
                Ok(_) | Err(nix::Error::EINTR) => {}
                Err(error) => return Err(error.into()),
            }
            let is_ready = |fd: &PollFd| fd.any() == Some(true);
            if watched.last().is_some_and(is_ready) {
                return Ok(());
            }
            for ((side, lab), _) in ends.iter().zip(&watched).filter(|(_, fd)| is_ready(fd)) {
                self.receive(*side, lab, &mut buffer, &mut deliveries)?;
            }
            // Only one packet is delivered, so that its replies are read and timed before the next.
            if let Some(&Reverse((due, index, client))) = deliveries.peek()
                && due <= self.clock.now()
            {
                deliveries.pop();
                self.deliver(client, index)?;
            }
        }
    }

    fn receive(
        &self,
        from: Side,
        lab: &Sides<File>,
        buffer: &mut [u8],
        deliveries: &mut Deliveries,
    ) -> io::Result<()> {
        loop {
            let bytes = match (&lab[from]).read(buffer) {
                Ok(length) => &buffer[..length],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error),
            };
            let read = self.clock.now();
            let Some(client) = client_of(from, bytes) else { continue };
            if let Some(flow) = self.flows().get_mut(&client) {
                let due = flow.links[from].send(read, bytes.len() as u32);
                deliveries.extend(due.map(|due| Reverse((due, flow.packets.len(), client))));
                let bytes = bytes.into();
                flow.packets.push(TappedPacket { from, bytes, read, due, delivered: None });
            } else if from == Side::Client && is_reset(bytes) {
                // Without the reset, a command would keep every finished connection until its
                // timeout.
                (&lab.server).write_all(bytes)?;
            }
        }
    }

    fn deliver(&self, client: Ipv4Addr, index: usize) -> io::Result<()> {
        let mut flows = self.flows();
        let Some(flow) = flows.get_mut(&client) else { return Ok(()) };
        let packet = &mut flow.packets[index];
        packet.delivered = Some(self.clock.now());
        (&self.devices[flow.lab][packet.from.peer()]).write_all(&packet.bytes)
    }

    fn flows(&self) -> MutexGuard<'_, HashMap<Ipv4Addr, Flow>> {
        self.flows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_reset(packet: &[u8]) -> bool {
    let flags = usize::from(packet[0] & 0x0f) * 4 + 13;
    packet.get(flags).is_some_and(|flags| flags & 0x04 != 0)
}

/// `None` unless it is TCP over IPv4.
fn client_of(from: Side, packet: &[u8]) -> Option<Ipv4Addr> {
    const TCP: u8 = 6;
    let header: &[u8; 20] = packet.first_chunk()?;
    let address = header[if from == Side::Client { 12 } else { 16 }..].first_chunk::<4>()?;
    (header[0] >> 4 == 4 && header[9] == TCP).then(|| Ipv4Addr::from(*address))
}
