//! Makes a sample from what the relay and the two sides saw.

use std::io::ErrorKind;

use pqshake_capture::decode_connection;

use pqshake_model::{
    Cell, Disturbance, EngineError, Event, Events, Job, Marks, Nanos, Outcome, Packet, PacketKind,
    Sample, Side, Sides, Step, Traffic, Transcript, TransportKind, Wakeup, Wire,
};

use crate::endpoint::Workload;
use crate::relay::TappedPacket;
use crate::schedule::SampleId;
use crate::side_log::{Ending, Interval, SideLog};
use crate::timers::timers_fired;

/// One finished connection. Its times count from the client's call to `connect`.
pub(crate) struct Observation {
    pub(crate) sample: Sample,
    /// What the sides did. A step's time runs from its input's arrival to its end, so that a model
    /// which replays it has only the network to get right.
    pub(crate) transcript: Transcript,
    pub(crate) wire: Wire,
    pub(crate) packets: Vec<Packet>,
    pub(crate) bytes: Vec<Vec<u8>>,
    /// When the client called `connect`, on the campaign's clock.
    pub(crate) called: Nanos,
}

impl Observation {
    pub(crate) fn new(
        job: &Job,
        workload: &Workload,
        id: SampleId,
        mut logs: Sides<SideLog>,
        mut tapped: Vec<TappedPacket>,
    ) -> Result<Self, EngineError> {
        let (called, timeout) = (logs.client.called, job.cell.timeout);
        let ended = if workload.is_in_process() {
            let end_of = |log: &SideLog| {
                let last = log.intervals.last().filter(|_| log.ending == Ending::Done);
                last.map_or(Nanos::NEVER, |last| last.ended - called)
            };
            match job.cell.tls.response {
                // A short answer to early data arrives before the server has read Finished.
                Some(_) if job.cell.tls.handshake.early => {
                    end_of(&logs.client).max(end_of(&logs.server))
                }
                Some(_) => end_of(&logs.client),
                None => end_of(&logs.server),
            }
        } else {
            logs.server.ending = Ending::Done;
            logs.server.written = std::mem::take(&mut logs.client.received);
            let packets = packets(&tapped, called, &Marks::default(), "").0;
            let arrivals = Arrivals::of(Side::Client, &packets, job.cell);
            arrivals.time_of(logs.client.written.len() as u32).unwrap_or(Nanos::NEVER)
        };
        // A SYN goes with the call to connect, and an Initial once it is made.
        let first_sent = match (job.cell.tls.transport, logs.client.intervals.first()) {
            (TransportKind::Quic, Some(first)) => first.ended,
            _ => called,
        };
        let outcome = outcome(&logs, ended <= timeout)?;
        tapped.retain(|packet| packet.read - called <= ended.min(timeout));
        let marks = match (workload, outcome) {
            (Workload::Tls(endpoints, _), Outcome::Complete) => endpoints
                .find_marks(&logs.client.written, &logs.server.written)
                .map_err(|error| EngineError(error.to_string()))?,
            _ => job.recording.typical().marks,
        };
        let mut disturbance = relay_disturbance(&tapped, first_sent);
        // The server has all the secrets sooner, if it keeps any.
        let key_log = Side::BOTH.map(|side| std::mem::take(&mut logs[side].key_log));
        let key_log = key_log.into_iter().max_by_key(String::len).unwrap_or_default();
        let (packets, bytes) = packets(&tapped, called, &marks, &key_log);

        let mut events = Events::default();
        events.record(Event::ConnectCalled, Nanos::ZERO);
        if let Some(first) = logs.client.intervals.first() {
            events.record(Event::Connected, first.began - called);
        }

        let mut steps = Sides::<Vec<Step>>::default();
        for side in Side::BOTH {
            let input = Arrivals::of(side.peer(), &packets, job.cell);
            for (bytes, time) in &input.0 {
                events.record_arrived(&marks, side.peer(), *bytes, *time);
            }
            let (mut written, mut free_from) = (0, Some(Nanos::ZERO));
            for interval in &logs[side].intervals {
                let (began, ended) = (interval.began - called, interval.ended - called);
                let ready = free_from.map_or(began, |free| {
                    free.max(input.time_of(interval.needs).unwrap_or_default()).min(ended)
                });
                disturbance.cpu_wait += began - ready;
                free_from = (!interval.is_blocked).then_some(ended);
                written += interval.writes;
                events.record_written(&marks, side, written, ended);
                events.record_computed(&marks, side, interval.needs, ended);
                let Interval { needs, writes, .. } = *interval;
                add_step(&mut steps[side], Step { needs, compute: ended - ready, writes });
            }
        }

        let transcript =
            Transcript { round: id.round, steps, marks, wire: 0, wakeup: Wakeup::default() };
        let (mut traffic, mut lost) = (Sides::<Traffic>::default(), Sides::default());
        for (packet, bytes) in packets.iter().zip(&bytes) {
            traffic[packet.from].count(bytes.len() as u32);
            lost[packet.from] += u32::from(packet.arrived.is_none());
        }
        let sample = Sample {
            index: id.index,
            round: id.round,
            outcome,
            events,
            cpu: Sides {
                client: Some(logs.client.cpu),
                server: workload.is_in_process().then_some(logs.server.cpu),
            },
            traffic: Some(traffic),
            lost: Some(lost),
            // QUIC's probes look like any other packets.
            timers: (job.cell.tls.transport == TransportKind::Tcp)
                .then(|| Sides::from_fn(|side| timers_fired(&packets, side, job.cell))),
            flight_bytes: transcript.flight_bytes().map(Some),
            disturbance: Some(disturbance),
        };
        let Sides { client, server } = logs;
        let wire = Wire { client: client.written, server: server.written, key_log };
        Ok(Self { sample, transcript, wire, packets, bytes, called })
    }
}

fn outcome(logs: &Sides<SideLog>, is_in_time: bool) -> Result<Outcome, EngineError> {
    use ErrorKind::{BrokenPipe, ConnectionReset, TimedOut};
    match (&logs.client.ending, &logs.server.ending) {
        (Ending::Done, Ending::Done) if is_in_time => Ok(Outcome::Complete),
        (Ending::Error(reason), _) | (_, Ending::Error(reason)) => Err(EngineError(reason.clone())),
        (Ending::GaveUp(outcome), _) | (_, Ending::GaveUp(outcome)) => Ok(*outcome),
        (Ending::SocketFailed(kind), _) | (_, Ending::SocketFailed(kind)) => match kind {
            TimedOut => Ok(Outcome::Timeout),
            ConnectionReset | BrokenPipe => Ok(Outcome::Reset),
            other => Err(EngineError(format!("a socket failed on this machine: {other}"))),
        },
        _ => Ok(Outcome::Timeout),
    }
}

fn relay_disturbance(tapped: &[TappedPacket], first_sent: Nanos) -> Disturbance {
    let mut lateness: Vec<Nanos> =
        tapped.iter().filter_map(|packet| Some(packet.delivered? - packet.due?)).collect();
    lateness.sort_unstable();
    // Only for the first packet is it known exactly when it was sent.
    let read_delay = tapped.first().map_or(Nanos::ZERO, |first| first.read - first_sent);
    Disturbance {
        relay_delay: read_delay + lateness.get(lateness.len() / 2).copied().unwrap_or_default(),
        relay_late: lateness.last().copied().unwrap_or_default(),
        cpu_wait: Nanos::ZERO,
    }
}

/// A packet still on the link at the end is taken to arrive when it was due.
fn packets(
    tapped: &[TappedPacket],
    called: Nanos,
    marks: &Marks,
    key_log: &str,
) -> (Vec<Packet>, Vec<Vec<u8>>) {
    let on_the_wire =
        tapped.iter().flat_map(|tapped| std::iter::repeat(tapped).zip(tapped.frame.wire_packets()));
    let on_the_wire: Vec<(&TappedPacket, Vec<u8>)> = on_the_wire.collect();
    let headers = decode_connection(
        on_the_wire.iter().map(|(tapped, bytes)| (tapped.from, &bytes[..])),
        marks,
        key_log,
    );
    let packet = |((tapped, bytes), header): ((&TappedPacket, Vec<u8>), Option<_>)| {
        let arrived = tapped.delivered.or(tapped.due).map(|time| time - called);
        let (from, sent) = (tapped.from, tapped.read - called);
        Some((Packet { from, sent, arrived, header: header? }, bytes))
    };
    on_the_wire.into_iter().zip(headers).filter_map(packet).unzip()
}

/// Adjacent intervals with the same input and no write between them are one step.
fn add_step(steps: &mut Vec<Step>, step: Step) {
    match steps.last_mut().filter(|last| last.needs == step.needs && last.writes == 0) {
        Some(last) => *last = Step { compute: last.compute + step.compute, ..step },
        None => steps.push(step),
    }
}

/// Each time that more of one side's stream had arrived in order: how many bytes, and when.
struct Arrivals(Vec<(u32, Nanos)>);

impl Arrivals {
    fn of(sender: Side, packets: &[Packet], cell: &Cell) -> Self {
        let (mut arrivals, mut queued, mut in_order) = (Vec::new(), Vec::new(), 0);
        // A SYN, or an Initial that gets a Retry, does not yet open the connection for the server.
        let opens = |packet: &&Packet| {
            sender == Side::Server
                || (packet.kind() != PacketKind::Opening && !cell.turns_back(packet))
        };
        for packet in packets.iter().filter(|packet| packet.from == sender).filter(opens) {
            let Some(time) = packet.arrived else { continue };
            queued.extend(packet.payloads());
            while let Some(index) = queued.iter().position(|payload| payload.start <= in_order) {
                in_order = in_order.max(queued.swap_remove(index).end);
            }
            if arrivals.last().is_none_or(|(before, _)| in_order > *before) {
                arrivals.push((in_order, time));
            }
        }
        Self(arrivals)
    }

    fn time_of(&self, bytes: u32) -> Option<Nanos> {
        self.0.get(self.0.partition_point(|(had, _)| *had < bytes)).map(|(_, time)| *time)
    }
}
