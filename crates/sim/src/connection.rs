//! Two hosts and the links between them, stepped from event to event in virtual time.

use std::collections::VecDeque;

use pqshake_link::{Link, Seed};
use pqshake_model::{
    Cell, Event, Events, Header, Nanos, Offload, Outcome, Packet, Sample, Side, Sides, Step,
    Traffic, Transcript, Transport,
};

use crate::application::Application;

pub(crate) struct Connection<'a, T: Transport> {
    hosts: Sides<Host<'a, T>>,
    transcript: &'a Transcript,
    cell: &'a Cell,
    now: Nanos,
    events: Events,
    trace: Option<&'a mut Vec<Packet>>,
}

struct Host<'a, T: Transport> {
    application: Application<'a>,
    transport: T,
    /// The direction in which this host sends.
    link: Link,
    inbound: VecDeque<(Nanos, T::Header)>,
    traffic: Traffic,
    lost: u32,
    written: u32,
}

/// Simultaneous events are handled in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum HostEvent {
    Timer,
    Arrival,
    ComputeDone,
}

impl<'a, T: Transport> Connection<'a, T> {
    pub(crate) fn new(
        cell: &'a Cell,
        transcript: &'a Transcript,
        seed: Seed,
        trace: Option<&'a mut Vec<Packet>>,
        transport: impl Fn(Side) -> T,
    ) -> Self {
        let hosts = Sides::from_fn(|side| Host {
            application: Application::new(transcript, side, cell),
            transport: transport(side),
            link: Link::new(cell, side, seed, Nanos::ZERO),
            inbound: VecDeque::with_capacity(12),
            traffic: Traffic::default(),
            lost: 0,
            written: 0,
        });
        let mut events = Events::default();
        events.record(Event::ConnectCalled, Nanos::ZERO);
        Self { hosts, transcript, cell, now: Nanos::ZERO, events, trace }
    }

    pub(crate) fn run(mut self, index: u64) -> Sample {
        let mut side = Side::Client;
        let outcome = loop {
            if T::SHARES_THREAD {
                self.read(side);
                if !self.hosts[side].application.is_computing() && !self.is_done() {
                    self.transmit(side);
                }
            } else {
                self.transmit(side);
                self.read(side);
            }
            if let Some(failure) = self.hosts[side].transport.failure() {
                break failure;
            }
            if self.is_done() {
                break Outcome::Complete;
            }
            let (time, event);
            (time, event, side) = self.next_event();
            // What was due while a shared thread computed has had to wait.
            self.now = self.now.max(time);
            match event {
                _ if self.now > self.cell.timeout => break Outcome::Timeout,
                HostEvent::Timer => self.hosts[side].transport.handle_timer(self.now),
                HostEvent::Arrival => self.deliver(side),
                HostEvent::ComputeDone => self.write(side),
            }
        };
        let mut sample = Sample {
            events: self.events,
            cpu: Sides::from_fn(|side| Some(self.hosts[side].application.cpu_used())),
            traffic: Some(Sides::from_fn(|side| self.hosts[side].traffic)),
            lost: Some(Sides::from_fn(|side| self.hosts[side].lost)),
            timers: Some(Sides::from_fn(|side| self.hosts[side].transport.timers_fired())),
            flight_bytes: self.transcript.flight_bytes().map(Some),
            ..Sample::new(index, self.transcript.round, outcome)
        };
        self.transcript.mask_processes(&mut sample, self.cell);
        sample
    }

    fn is_done(&self) -> bool {
        self.hosts.server.application.is_done() && self.hosts.client.application.is_done()
    }

    fn next_event(&self) -> (Nanos, HostEvent, Side) {
        let next_of = |side: Side| {
            let host = &self.hosts[side];
            if T::SHARES_THREAD && host.application.is_computing() {
                return (host.application.next_wake(), HostEvent::ComputeDone, side);
            }
            let arrival = host.inbound.front().map_or(Nanos::NEVER, |(time, _)| *time);
            let (time, event) = (host.transport.next_timer(), HostEvent::Timer)
                .min((arrival, HostEvent::Arrival))
                .min((host.application.next_wake(), HostEvent::ComputeDone));
            (time, event, side)
        };
        next_of(Side::Client).min(next_of(Side::Server))
    }

    fn deliver(&mut self, side: Side) {
        let host = &mut self.hosts[side];
        let Some((arrived, header)) = host.inbound.front() else { return };
        host.transport.handle_packet(self.now, header);
        if let Some(received) = host.transport.bytes_received() {
            self.events.record_arrived(&self.transcript.marks, side.peer(), received, *arrived);
        }
        host.inbound.pop_front();
    }

    fn write(&mut self, side: Side) {
        let host = &mut self.hosts[side];
        let Step { needs, writes: bytes, .. } = host.application.finish_computing();
        self.events.record_computed(&self.transcript.marks, side, needs, self.now);
        if bytes > 0 {
            host.transport.write(self.now, bytes);
            host.written += bytes;
            self.events.record_written(&self.transcript.marks, side, host.written, self.now);
        }
        // A library sends the end of the handshake before it returns to the application, and likewise
        // the flight that lets early data, or its answer, be written.
        let marks = &self.transcript.marks;
        let handshake = if side == Side::Client { host.written } else { needs };
        let opens_early_data =
            marks.early_data_end > 0 && host.written == marks.flights()[side].end;
        if T::SHARES_THREAD
            && (handshake == marks.client_finished_end || opens_early_data)
            && !self.is_done()
        {
            self.transmit(side);
        }
    }

    fn read(&mut self, side: Side) {
        let host = &mut self.hosts[side];
        let Some(wanted) = host.application.reading_up_to() else { return };
        let Some(received) = host.transport.bytes_received() else { return };
        if host.transport.is_write_blocked() {
            return;
        }
        if received >= wanted {
            if side == Side::Client {
                // The client's first step waits for nothing but the connection.
                self.events.record(Event::Connected, self.now);
            }
            host.application.start_computing(self.now);
        }
        if host.transport.read_up_to(self.now, wanted.min(received)) {
            self.transmit(side);
        }
    }

    fn transmit(&mut self, side: Side) {
        while let Some(burst) = self.hosts[side].transport.poll_transmit(self.now) {
            let packets = || T::split(burst, self.cell.max_payload());
            match self.cell.network.offload {
                Offload::Gso => self.send(side, burst, packets()),
                Offload::None => {
                    for packet in packets() {
                        self.send(side, packet, std::iter::once(packet));
                    }
                }
            }
        }
    }

    /// Gives the link one unit, which is lost or arrives whole, and is these packets on the wire.
    #[inline]
    fn send(
        &mut self,
        side: Side,
        unit: T::Header,
        packets: impl Iterator<Item = T::Header> + Clone,
    ) {
        let host = &mut self.hosts[side];
        let before = host.traffic;
        for packet in packets.clone() {
            host.traffic.count(Header::ip_bytes(&packet.into(), self.cell.network.ip));
        }
        let count = host.traffic.packets - before.packets;
        let arrived =
            host.link.send(self.now, count, (host.traffic.ip_bytes - before.ip_bytes) as u32);
        match arrived {
            Some(time) => self.hosts[side.peer()].inbound.push_back((time, unit)),
            None => host.lost += count,
        }
        if let Some(trace) = &mut self.trace {
            let (from, sent) = (side, self.now);
            trace.extend(packets.map(|packet| Packet {
                from,
                sent,
                arrived,
                header: packet.into(),
            }));
        }
    }
}
