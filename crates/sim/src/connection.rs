//! Two hosts and the links between them, stepped from event to event in virtual time.

use std::collections::VecDeque;

use pqshake_link::{Link, Seed};
use pqshake_model::{
    Cell, Event, Events, Nanos, Offload, Outcome, Packet, Sample, Side, Sides, Step, Traffic,
    Transcript, Transport,
};

use crate::application::Application;

/// What a run leaves beside its sample.
#[derive(Debug, Default)]
pub(crate) struct Log {
    /// `None` unless they are wanted.
    pub(crate) packets: Option<Vec<Packet>>,
    /// Whether the same losses would give the same sample at any phase of the timers. The senders
    /// are kept only for as long as that holds.
    pub(crate) is_repeatable: bool,
    pub(crate) senders: Vec<Side>,
}

impl Log {
    pub(crate) fn restart(&mut self, wants_senders: bool) {
        self.packets.iter_mut().for_each(Vec::clear);
        self.senders.clear();
        self.is_repeatable = wants_senders;
    }
}

pub(crate) struct Connection<'a, T: Transport> {
    hosts: Sides<Host<'a, T>>,
    transcript: &'a Transcript,
    cell: &'a Cell,
    max_payload: u32,
    now: Nanos,
    events: Events,
    log: &'a mut Log,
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
    /// When its transport's timer is due. Only its own events move that.
    timer: Nanos,
}

impl<'a, T: Transport> Host<'a, T> {
    /// It is large, and inlining spares a copy.
    #[inline(always)]
    fn new(cell: &Cell, transcript: &'a Transcript, side: Side, seed: Seed, transport: T) -> Self {
        Self {
            application: Application::new(transcript, side, cell),
            timer: transport.next_timer(),
            transport,
            link: Link::new(cell, side, seed, Nanos::ZERO),
            inbound: VecDeque::with_capacity(12),
            traffic: Traffic::default(),
            lost: 0,
            written: 0,
        }
    }

    /// The times of its next events, in the order of [`HostEvent`].
    #[inline(always)]
    fn next_events(&self) -> [Nanos; 3] {
        let wake = self.application.next_wake();
        if T::SHARES_THREAD && self.application.is_computing() {
            return [Nanos::NEVER, Nanos::NEVER, wake];
        }
        [self.timer, self.inbound.front().map_or(Nanos::NEVER, |(time, _)| *time), wake]
    }
}

/// Simultaneous events are handled in this order, and the client's first.
#[derive(Clone, Copy)]
enum HostEvent {
    Timer,
    Arrival,
    ComputeDone,
}

impl<'a, T: Transport> Connection<'a, T> {
    #[inline(always)]
    pub(crate) fn new(
        cell: &'a Cell,
        transcript: &'a Transcript,
        seed: Seed,
        log: &'a mut Log,
        transport: impl Fn(Side) -> T,
    ) -> Self {
        let mut events = Events::default();
        events.record(Event::ConnectCalled, Nanos::ZERO);
        let (client, server) = (Side::Client, Side::Server);
        Self {
            hosts: Sides {
                client: Host::new(cell, transcript, client, seed, transport(client)),
                server: Host::new(cell, transcript, server, seed, transport(server)),
            },
            transcript,
            cell,
            max_payload: cell.max_payload(),
            now: Nanos::ZERO,
            events,
            log,
        }
    }

    pub(crate) fn run(&mut self, index: u64) -> Sample {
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
            self.hosts[side].timer = self.hosts[side].transport.next_timer();
            let (time, event);
            (time, event, side) = self.next_event();
            // What was due while a shared thread computed has had to wait.
            self.now = self.now.max(time);
            self.check_phase(side);
            match event {
                _ if self.now > self.cell.timeout => break Outcome::Timeout,
                HostEvent::Timer => self.hosts[side].transport.handle_timer(self.now),
                HostEvent::Arrival => self.deliver(side),
                HostEvent::ComputeDone => self.write(side),
            }
        };
        Side::BOTH.into_iter().for_each(|side| self.check_phase(side));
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

    /// A side changes only at its own events, so it is enough to ask before each, and at the end.
    fn check_phase(&mut self, side: Side) {
        if self.log.is_repeatable && self.hosts[side].transport.depends_on_phase(self.now) {
            self.log.is_repeatable = false;
        }
    }

    fn is_done(&self) -> bool {
        self.hosts.server.application.is_done() && self.hosts.client.application.is_done()
    }

    fn next_event(&self) -> (Nanos, HostEvent, Side) {
        let (client, server) = (self.hosts.client.next_events(), self.hosts.server.next_events());
        let mut next = (client[0], HostEvent::Timer, Side::Client);
        let mut consider = |time: Nanos, event, side| {
            if time < next.0 {
                next = (time, event, side);
            }
        };
        consider(server[0], HostEvent::Timer, Side::Server);
        consider(client[1], HostEvent::Arrival, Side::Client);
        consider(server[1], HostEvent::Arrival, Side::Server);
        consider(client[2], HostEvent::ComputeDone, Side::Client);
        consider(server[2], HostEvent::ComputeDone, Side::Server);
        next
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

    /// After most events there is nothing to send.
    #[inline(always)]
    fn transmit(&mut self, side: Side) {
        if self.hosts[side].transport.may_transmit() {
            self.transmit_all(side);
        }
    }

    fn transmit_all(&mut self, side: Side) {
        while let Some(mut burst) = self.hosts[side].transport.poll_transmit(self.now) {
            if self.cell.network.offload == Offload::None {
                while let Some(packet) = T::split_off(&mut burst, self.max_payload) {
                    self.send(side, &packet);
                }
            }
            self.send(side, &burst);
        }
    }

    /// Gives the link a packet or a burst, which is lost or arrives whole.
    #[inline(always)]
    fn send(&mut self, side: Side, unit: &T::Header) {
        let (host, ip) = (&mut self.hosts[side], self.cell.network.ip);
        let (packets, ip_bytes) = T::wire_size(unit, self.max_payload, ip);
        host.traffic.packets += packets;
        host.traffic.ip_bytes += u64::from(ip_bytes);
        let arrived = host.link.send(self.now, packets, ip_bytes);
        match arrived {
            Some(time) => self.hosts[side.peer()].inbound.push_back((time, *unit)),
            None => host.lost += packets,
        }
        if self.log.is_repeatable {
            self.log.senders.push(side);
        }
        if let Some(trace) = &mut self.log.packets {
            let (from, sent) = (side, self.now);
            let mut rest = *unit;
            while let Some(packet) = T::split_off(&mut rest, self.max_payload) {
                trace.push(Packet { from, sent, arrived, header: packet.into() });
            }
            trace.push(Packet { from, sent, arrived, header: rest.into() });
        }
    }
}
