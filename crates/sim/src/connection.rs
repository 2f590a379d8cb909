//! Two hosts and the links between them, stepped from event to event in virtual time.

use std::collections::VecDeque;

use pqshake_link::{Link, Seed};
use pqshake_model::tcp::Segment;
use pqshake_model::{
    Cell, Event, Events, Nanos, Outcome, Packet, Sample, Side, Sides, Step, Traffic, Transcript,
};

use crate::application::Application;
use crate::tcp::{Config, Socket, Ticks};

pub(crate) struct Connection<'a> {
    hosts: Sides<Host<'a>>,
    transcript: &'a Transcript,
    timeout: Nanos,
    now: Nanos,
    events: Events,
    trace: Option<&'a mut Vec<Packet>>,
}

struct Host<'a> {
    application: Application<'a>,
    socket: Socket,
    /// The direction in which this host sends.
    link: Link,
    inbound: VecDeque<(Nanos, Segment)>,
    traffic: Traffic,
    written: u32,
}

/// Of happenings at the same instant, the earlier in this list goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    Timer,
    Arrival,
    ComputeDone,
}

impl<'a> Connection<'a> {
    pub(crate) fn new(
        cell: &Cell,
        transcript: &'a Transcript,
        seed: Seed,
        trace: Option<&'a mut Vec<Packet>>,
    ) -> Self {
        let ticks = Ticks::at_phase(seed.rng().fraction());
        let hosts = Sides::from_fn(|side| Host {
            application: Application::new(&transcript.steps[side], cell.cpu_scale[side]),
            socket: Socket::new(Config::new(cell, side, ticks)),
            link: Link::new(cell, side, seed),
            inbound: VecDeque::with_capacity(12),
            traffic: Traffic::default(),
            written: 0,
        });
        let mut events = Events::default();
        events.record(Event::ConnectCalled, Nanos::ZERO);
        Self { hosts, transcript, timeout: cell.timeout, now: Nanos::ZERO, events, trace }
    }

    pub(crate) fn run(mut self, index: u64) -> Sample {
        self.transmit(Side::Client);
        let outcome = loop {
            let (time, happening, side) = self.next_happening();
            if time > self.timeout {
                break Outcome::Timeout;
            }
            self.now = time;
            match happening {
                Happening::Timer => self.hosts[side].socket.handle_timer(time),
                Happening::Arrival => self.deliver(side),
                Happening::ComputeDone => self.write(side),
            }
            self.transmit(side);
            self.read(side);
            if let Some(failure) = self.hosts[side].socket.failure() {
                break failure;
            }
            if self.hosts.server.application.is_done() && self.hosts.client.application.is_done() {
                break Outcome::Complete;
            }
        };
        Sample {
            index,
            round: self.transcript.round,
            outcome,
            events: self.events,
            cpu: Sides::from_fn(|side| Some(self.hosts[side].application.cpu_used())),
            traffic: Some(Sides::from_fn(|side| self.hosts[side].traffic)),
            flight_bytes: self.transcript.flight_bytes().map(Some),
            disturbance: None,
        }
    }

    fn next_happening(&self) -> (Nanos, Happening, Side) {
        let next_of = |side: Side| {
            let host = &self.hosts[side];
            let arrival = host.inbound.front().map_or(Nanos::NEVER, |(time, _)| *time);
            let (time, happening) = (host.socket.next_timer(), Happening::Timer)
                .min((arrival, Happening::Arrival))
                .min((host.application.next_wake(), Happening::ComputeDone));
            (time, happening, side)
        };
        next_of(Side::Client).min(next_of(Side::Server))
    }

    fn deliver(&mut self, side: Side) {
        let host = &mut self.hosts[side];
        let Some((_, segment)) = host.inbound.pop_front() else { return };
        host.socket.handle_segment(self.now, &segment);
        let Some(received) = host.socket.bytes_received() else { return };
        if side == Side::Client {
            self.events.record(Event::Connected, self.now);
        }
        self.events.record_arrived(&self.transcript.marks, side.peer(), received, self.now);
    }

    fn write(&mut self, side: Side) {
        let host = &mut self.hosts[side];
        let Step { needs, writes: bytes, .. } = host.application.finish_computing();
        self.events.record_computed(&self.transcript.marks, side, needs, self.now);
        if bytes > 0 {
            host.socket.write(bytes);
            host.written += bytes;
            self.events.record_written(&self.transcript.marks, side, host.written, self.now);
        }
    }

    fn read(&mut self, side: Side) {
        let host = &mut self.hosts[side];
        let (Some(wanted), Some(received)) =
            (host.application.reading_up_to(), host.socket.bytes_received())
        else {
            return;
        };
        if host.socket.is_write_blocked() {
            return;
        }
        if received >= wanted {
            host.application.start_computing(self.now);
        }
        if host.socket.read_up_to(self.now, wanted.min(received)) {
            self.transmit(side);
        }
    }

    fn transmit(&mut self, side: Side) {
        while let Some(segment) = self.hosts[side].socket.poll_transmit(self.now) {
            let host = &mut self.hosts[side];
            let ip_bytes = pqshake_model::Header::from(segment).ip_bytes();
            host.traffic.count(ip_bytes);
            let arrived = host.link.send(self.now, ip_bytes);
            if let Some(time) = arrived {
                self.hosts[side.peer()].inbound.push_back((time, segment));
            }
            if let Some(trace) = &mut self.trace {
                trace.push(Packet { from: side, sent: self.now, arrived, segment: segment.into() });
            }
        }
    }
}
