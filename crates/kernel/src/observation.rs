//! Makes a sample from what the relay and the two sides saw.

use std::io::ErrorKind;

use pqshake_capture::decode_connection;
use pqshake_model::{
    Disturbance, EngineError, Event, Events, Job, Nanos, Outcome, Packet, PacketKind, Sample, Side,
    Sides, Step, Traffic, Transcript, Wire,
};

use crate::relay::Seen;
use crate::schedule::Turn;
use crate::speaker::Part;
use crate::worker::{Ending, SideLog};

/// Its times count from the client's call to `connect`.
pub(crate) struct Observation {
    pub(crate) sample: Sample,
    /// What the sides did. Each step's time is all that passed between its input's arrival and
    /// its end, so that a model which plays it is left with only the network to get right.
    pub(crate) transcript: Transcript,
    pub(crate) wire: Wire,
    pub(crate) packets: Vec<Packet>,
    pub(crate) bytes: Vec<Vec<u8>>,
    /// On the campaign's clock.
    pub(crate) called: Nanos,
}

impl Observation {
    pub(crate) fn new(
        job: &Job,
        part: &Part,
        turn: Turn,
        mut logs: Sides<SideLog>,
        mut seen: Vec<Seen>,
    ) -> Result<Self, EngineError> {
        let (called, timeout) = (logs.client.called, job.cell.timeout);
        let ended = if part.has_own_server() {
            let log = if job.cell.tls.response.is_some() { &logs.client } else { &logs.server };
            log.stretches
                .last()
                .filter(|_| log.ending == Ending::Done)
                .map_or(Nanos::NEVER, |last| last.ended - called)
        } else {
            logs.server = SideLog {
                ending: Ending::Done,
                written: std::mem::take(&mut logs.client.heard),
                ..SideLog::default()
            };
            let arrivals = Arrivals::of(Side::Client, &packets(&seen, called).0);
            arrivals.time_of(logs.client.written.len() as u32).unwrap_or(Nanos::NEVER)
        };
        let outcome = outcome(&logs, ended <= timeout)?;
        seen.retain(|packet| packet.read - called <= ended.min(timeout));
        let marks = match (part, outcome) {
            (Part::Tls(endpoints, _), Outcome::Complete) => endpoints
                .find_marks(&logs.client.written, &logs.server.written)
                .map_err(|error| EngineError(error.to_string()))?,
            _ => job.recording.typical().marks,
        };
        let mut disturbance = relay_disturbance(&seen, called);
        let (packets, bytes) = packets(&seen, called);

        let mut events = Events::default();
        events.record(Event::ConnectCalled, Nanos::ZERO);
        if let Some(first) = logs.client.stretches.first() {
            events.record(Event::Connected, first.began - called);
        }

        let mut steps = Sides::<Vec<Step>>::default();
        for side in Side::BOTH {
            let input = Arrivals::of(side.peer(), &packets);
            input.0.iter().for_each(|(bytes, time)| {
                events.record_arrived(&marks, side.peer(), *bytes, *time)
            });
            let (mut written, mut free_from) = (0, Some(Nanos::ZERO));
            for stretch in &logs[side].stretches {
                let (began, ended) = (stretch.began - called, stretch.ended - called);
                let ready = free_from.map_or(began, |free| {
                    free.max(input.time_of(stretch.needs).unwrap_or_default()).min(ended)
                });
                disturbance.cpu_wait += began - ready;
                free_from = (!stretch.is_blocked).then_some(ended);
                written += stretch.writes;
                events.record_written(&marks, side, written, ended);
                events.record_computed(&marks, side, stretch.needs, ended);
                add_step(
                    &mut steps[side],
                    Step { needs: stretch.needs, compute: ended - ready, writes: stretch.writes },
                );
            }
        }

        let transcript = Transcript { round: turn.round, steps, marks, wire: 0 };
        let mut traffic = Sides::<Traffic>::default();
        for (packet, bytes) in packets.iter().zip(&bytes) {
            traffic[packet.from].count(bytes.len() as u32);
        }
        let sample = Sample {
            index: turn.index,
            round: turn.round,
            outcome,
            events,
            cpu: Sides {
                client: Some(logs.client.cpu),
                server: part.has_own_server().then_some(logs.server.cpu),
            },
            traffic: Some(traffic),
            flight_bytes: transcript.flight_bytes().map(Some),
            disturbance: Some(disturbance),
        };
        let wire = Wire {
            client: logs.client.written,
            server: logs.server.written,
            key_log: logs.client.key_log,
        };
        Ok(Self { sample, transcript, wire, packets, bytes, called })
    }
}

fn outcome(logs: &Sides<SideLog>, is_in_time: bool) -> Result<Outcome, EngineError> {
    use ErrorKind::{BrokenPipe, ConnectionReset, TimedOut};
    match (&logs.client.ending, &logs.server.ending) {
        (Ending::Done, Ending::Done) if is_in_time => Ok(Outcome::Complete),
        (Ending::Error(reason), _) | (_, Ending::Error(reason)) => Err(EngineError(reason.clone())),
        (Ending::SocketFailed(kind), _) | (_, Ending::SocketFailed(kind)) => match kind {
            TimedOut => Ok(Outcome::Timeout),
            ConnectionReset | BrokenPipe => Ok(Outcome::Reset),
            other => Err(EngineError(format!("a socket failed on this machine: {other}"))),
        },
        _ => Ok(Outcome::Timeout),
    }
}

fn relay_disturbance(seen: &[Seen], called: Nanos) -> Disturbance {
    let mut lateness: Vec<Nanos> =
        seen.iter().filter_map(|packet| Some(packet.delivered? - packet.due?)).collect();
    lateness.sort_unstable();
    // Only for the first SYN is it known exactly when a packet was sent.
    let pick_up = seen.first().map_or(Nanos::ZERO, |syn| syn.read - called);
    Disturbance {
        relay_delay: pick_up + lateness.get(lateness.len() / 2).copied().unwrap_or_default(),
        relay_late: lateness.last().copied().unwrap_or_default(),
        cpu_wait: Nanos::ZERO,
    }
}

/// A packet still on the link at the end is taken to arrive when it was due.
fn packets(seen: &[Seen], called: Nanos) -> (Vec<Packet>, Vec<Vec<u8>>) {
    let headers = decode_connection(seen.iter().map(|packet| (packet.from, &packet.bytes[..])));
    let packet = |(seen, header): (&Seen, Option<_>)| {
        let arrived = seen.delivered.or(seen.due).map(|time| time - called);
        Some((
            Packet { from: seen.from, sent: seen.read - called, arrived, segment: header? },
            seen.bytes.clone(),
        ))
    };
    seen.iter().zip(headers).filter_map(packet).unzip()
}

/// Neighbouring stretches with the same input and no write between them are one step.
fn add_step(steps: &mut Vec<Step>, step: Step) {
    match steps.last_mut().filter(|last| last.needs == step.needs && last.writes == 0) {
        Some(last) => *last = Step { compute: last.compute + step.compute, ..step },
        None => steps.push(step),
    }
}

/// How much of one side's stream had come in order, and when, from the connection's opening on.
struct Arrivals(Vec<(u32, Nanos)>);

impl Arrivals {
    fn of(sender: Side, packets: &[Packet]) -> Self {
        let (mut arrivals, mut early, mut in_order) = (Vec::new(), Vec::new(), 0);
        // The client's opening packet does not yet open the connection for the server.
        let opens =
            |packet: &&Packet| sender == Side::Server || packet.kind() != PacketKind::Opening;
        for packet in packets.iter().filter(|packet| packet.from == sender).filter(opens) {
            let Some(time) = packet.arrived else { continue };
            early.push(packet.payload());
            while let Some(index) = early.iter().position(|payload| payload.start <= in_order) {
                in_order = in_order.max(early.swap_remove(index).end);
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
