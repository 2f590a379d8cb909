//! Carries packets between the namespaces, each connection over its own link, and records them.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::EventFd;
use pqshake_capture::ClientId;
use pqshake_link::Link;
use pqshake_model::{Nanos, Side, Sides};

use crate::frame::{self, Frame};
use crate::worker::Report;

/// The time since a campaign began, the same in every thread.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Clock(pub(crate) Instant);

impl Clock {
    pub(crate) fn now(self) -> Nanos {
        self.0.elapsed().into()
    }
}

/// A packet or a burst, as the relay saw it.
#[derive(Debug, Clone)]
pub(crate) struct TappedPacket {
    pub(crate) from: Side,
    pub(crate) frame: Frame,
    pub(crate) read: Nanos,
    /// When the link schedules its arrival, or `None` if it is lost.
    pub(crate) due: Option<Nanos>,
    pub(crate) delivered: Option<Nanos>,
}

/// A lab's two devices.
pub(crate) struct Ends {
    pub(crate) devices: Sides<File>,
    /// Which sides are other programs.
    pub(crate) is_process: Sides<bool>,
}

impl Ends {
    fn write(&self, to: Side, frame: &[u8]) -> io::Result<()> {
        if to == Side::Server || !self.is_process.client {
            return (&self.devices[to]).write_all(frame);
        }
        let mut mirrored = frame.to_vec();
        Frame::mirror(&mut mirrored);
        (&self.devices[to]).write_all(&mirrored)
    }
}

struct Flow {
    lab: usize,
    links: Sides<Link>,
    packets: Vec<TappedPacket>,
}

pub(crate) struct Relay {
    labs: Vec<Ends>,
    /// Keyed by the client's address.
    flows: Mutex<HashMap<ClientId, Flow>>,
    stop: EventFd,
    reports: Sender<Report>,
    clock: Clock,
}

/// The due time, packet index and flow of each pending delivery, soonest first.
type Deliveries = BinaryHeap<Reverse<(Nanos, usize, ClientId)>>;

impl Relay {
    pub(crate) fn new(labs: Vec<Ends>, reports: Sender<Report>, clock: Clock) -> io::Result<Self> {
        Ok(Self { labs, flows: Mutex::default(), stop: EventFd::new()?, reports, clock })
    }

    pub(crate) fn open(&self, client: ClientId, lab: usize, links: Sides<Link>) {
        let flow = Flow { lab, links, packets: Vec::with_capacity(32) };
        self.flows().insert(client, flow);
    }

    /// Removes the flow, and returns its packets in order of sending.
    pub(crate) fn close(&self, client: ClientId) -> Vec<TappedPacket> {
        let Some(flow) = self.flows().remove(&client) else { return Vec::new() };
        // A client's process may be gone with its FIN still on the link, and the server must not wait for it.
        let lab = &self.labs[flow.lab];
        let undelivered = flow.packets.iter().filter(|packet| packet.delivered.is_none());
        for packet in undelivered.filter(|_| lab.is_process.client) {
            let _ = lab.write(packet.from.peer(), &packet.frame.bytes);
        }
        flow.packets
    }

    /// The flow's packets so far.
    pub(crate) fn packets(&self, client: ClientId) -> Vec<TappedPacket> {
        self.flows().get(&client).map_or_else(Vec::new, |flow| flow.packets.clone())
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
        let ends = self.labs.iter().flat_map(|lab| Side::BOTH.map(|side| (side, lab)));
        let ends: Vec<(Side, &Ends)> = ends.collect();
        let watched =
            ends.iter().map(|(side, lab)| lab.devices[*side].as_fd()).chain([self.stop.as_fd()]);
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
        lab: &Ends,
        buffer: &mut [u8],
        deliveries: &mut Deliveries,
    ) -> io::Result<()> {
        loop {
            let bytes = match (&lab.devices[from]).read(buffer) {
                Ok(length) => &mut buffer[..length],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
                Err(error) => return Err(error),
            };
            let read = self.clock.now();
            if from == Side::Client && lab.is_process.client {
                Frame::mirror(bytes);
            }
            let Some(frame @ Frame { client, .. }) = Frame::parse(from, bytes) else { continue };
            if let Some(flow) = self.flows().get_mut(&client) {
                // A browser opens spare connections. Only the first is carried.
                if flow
                    .packets
                    .first()
                    .is_some_and(|first| first.frame.client_port != frame.client_port)
                {
                    continue;
                }
                let due = flow.links[from].send(read, frame.packets, frame.ip_bytes);
                deliveries.extend(due.map(|due| Reverse((due, flow.packets.len(), client))));
                flow.packets.push(TappedPacket { from, frame, read, due, delivered: None });
            } else if lab.is_process.client || (from == Side::Client && frame.is_reset) {
                // Otherwise a server would keep every finished connection until its
                // timeout.
                lab.write(from.peer(), bytes)?;
            }
        }
    }

    fn deliver(&self, client: ClientId, index: usize) -> io::Result<()> {
        let mut flows = self.flows();
        let Some(flow) = flows.get_mut(&client) else { return Ok(()) };
        let packet = &mut flow.packets[index];
        packet.delivered = Some(self.clock.now());
        let lab = &self.labs[flow.lab];
        lab.write(packet.from.peer(), &packet.frame.bytes)?;
        if lab.is_process.server && packet.from == Side::Client && packet.frame.has_data {
            let _ = self.reports.send(Report::Arrival(client));
        }
        Ok(())
    }

    fn flows(&self) -> MutexGuard<'_, HashMap<ClientId, Flow>> {
        self.flows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
