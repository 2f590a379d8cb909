//! Carries packets between the namespaces, each connection over its own link, and records them.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::EventFd;
use pqshake_capture::ClientId;
use pqshake_link::Link;
use pqshake_model::{Nanos, Side, Sides};

use crate::frame::{self, Frame};

/// The time since a campaign began, the same in every thread.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock(pub(crate) Instant);

impl Clock {
    pub(crate) fn now(self) -> Nanos {
        self.0.elapsed().into()
    }
}

/// A packet or a burst, as the relay saw it.
#[derive(Debug)]
pub(crate) struct TappedPacket {
    pub(crate) from: Side,
    pub(crate) frame: Frame,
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
    flows: Mutex<HashMap<ClientId, Flow>>,
    stop: EventFd,
    clock: Clock,
}

/// The due time, packet index and flow of each pending delivery, soonest first.
type Deliveries = BinaryHeap<Reverse<(Nanos, usize, ClientId)>>;

impl Relay {
    pub(crate) fn new(devices: Vec<Sides<File>>, clock: Clock) -> io::Result<Self> {
        Ok(Self { devices, flows: Mutex::default(), stop: EventFd::new()?, clock })
    }

    pub(crate) fn open(&self, client: ClientId, lab: usize, links: Sides<Link>) {
        let flow = Flow { lab, links, packets: Vec::with_capacity(32) };
        self.flows().insert(client, flow);
    }

    /// Removes the flow, and returns its packets in order of sending.
    pub(crate) fn close(&self, client: ClientId) -> Vec<TappedPacket> {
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
        let (mut deliveries, mut buffer) = (Deliveries::new(), vec![0; frame::MAX_BYTES]);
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
            let Some(frame @ Frame { client, .. }) = Frame::parse(from, bytes) else { continue };
            if let Some(flow) = self.flows().get_mut(&client) {
                let due = flow.links[from].send(read, frame.packets, frame.ip_bytes);
                deliveries.extend(due.map(|due| Reverse((due, flow.packets.len(), client))));
                flow.packets.push(TappedPacket { from, frame, read, due, delivered: None });
            } else if from == Side::Client && frame.is_reset {
                // Without the reset, a command would keep every finished connection until its
                // timeout.
                (&lab.server).write_all(bytes)?;
            }
        }
    }

    fn deliver(&self, client: ClientId, index: usize) -> io::Result<()> {
        let mut flows = self.flows();
        let Some(flow) = flows.get_mut(&client) else { return Ok(()) };
        let packet = &mut flow.packets[index];
        packet.delivered = Some(self.clock.now());
        (&self.devices[flow.lab][packet.from.peer()]).write_all(&packet.frame.bytes)
    }

    fn flows(&self) -> MutexGuard<'_, HashMap<ClientId, Flow>> {
        self.flows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
