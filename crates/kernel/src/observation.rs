//! Makes a sample from what the relay and the two sides saw.

use std::io::ErrorKind;

use pqshake_command::check_hellos;
use pqshake_model::{
    Cell, Disturbance, Event, Events, Job, Marks, Nanos, Outcome, Packet, Sample, Side, Sides,
    Step, Traffic, Transcript, TransportKind, Wire,
};
use pqshake_tls::{Peers, client_finished_on_wire, marks_on_wire};

use crate::endpoint::Workload;
use crate::relay::TappedPacket;
use crate::schedule::SampleId;
use crate::side_log::{Ending, Interval, SideLog};
use crate::tap::Tap;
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
    ) -> Result<Self, String> {
        let (cell, is_process) = (job.cell, Sides::from_fn(|side| workload.is_process(side)));
        if is_process.client {
            logs.client.called = tapped.first().map_or(Nanos::ZERO, |first| first.read);
        }
        let (called, timeout) = (logs.client.called, cell.timeout);
        let (ended, known_marks) = match workload {
            Workload::Tls(peers) if workload.has_process() => {
                read_from_tap(peers, cell, &mut logs, &Tap::of_tcp(&tapped, called))?
            }
            _ => (end_of_sample(cell, &logs), None),
        };
        // A SYN goes with the call to connect, and an Initial once it is made.
        let first_sent = match (job.cell.tls.transport, logs.client.intervals.first()) {
            (TransportKind::Quic, Some(first)) => first.ended,
            _ => called,
        };
        let outcome = outcome(&logs, ended <= timeout)?;
        let has_loss = tapped.iter().any(|packet| packet.due.is_none());
        if workload.has_process()
            && !has_loss
            && matches!(outcome, Outcome::Closed | Outcome::Reset)
        {
            let problem =
                "the connection was closed within the handshake, though no packet was lost";
            return Err(if ended == Nanos::NEVER { problem.into() } else { String::new() });
        }
        tapped.retain(|packet| packet.read - called <= ended.min(timeout));
        let marks = match (known_marks, workload, outcome) {
            (Some(marks), ..) => marks,
            (_, Workload::Tls(peers), Outcome::Complete) => (peers.endpoints)
                .find_marks(&logs.client.written, &logs.server.written)
                .map_err(|error| error.to_string())?,
            _ => job.recording.typical().marks,
        };
        let mut disturbance = relay_disturbance(&tapped, first_sent);
        // The server has all the secrets sooner, if it keeps any.
        let key_log = Side::BOTH.map(|side| std::mem::take(&mut logs[side].key_log));
        let key_log = key_log.into_iter().max_by_key(String::len).unwrap_or_default();
        let tap = Tap::decode(&tapped, called, &marks, &key_log);

        let mut events = Events::default();
        events.record(Event::ConnectCalled, Nanos::ZERO);
        if let Some(first) = logs.client.intervals.first() {
            events.record(Event::Connected, first.began - called);
        }

        if is_process.client {
            record_client_process(&mut events, &tap, &marks, &logs.client, cell);
        }
        let mut steps = Sides::<Vec<Step>>::default();
        for side in Side::BOTH {
            let input = tap.arrivals(side.peer(), cell);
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

        let transcript = Transcript { round: id.round, steps, marks, ..Transcript::default() };
        let Tap { packets, bytes } = tap;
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
            cpu: Sides::from_fn(|side| logs[side].cpu),
            traffic: Some(traffic),
            lost: Some(lost),
            // QUIC's probes look like any other packets.
            timers: (job.cell.tls.transport == TransportKind::Tcp)
                .then(|| Sides::from_fn(|side| timers_fired(&packets, side, job.cell))),
            // The recording's marks, which stand in after a failure, are not another program's.
            flight_bytes: transcript
                .flight_bytes()
                .map(|bytes| (known_marks.is_some() || !workload.has_process()).then_some(bytes)),
            disturbance: Some(disturbance),
        };
        let Sides { client, server } = logs;
        let wire = Wire { client: client.written, server: server.written, key_log };
        Ok(Self { sample, transcript, wire, packets, bytes, called })
    }
}

/// When the last side was done, if both are in this process.
fn end_of_sample(cell: &Cell, logs: &Sides<SideLog>) -> Nanos {
    let end_of = |log: &SideLog| {
        let last = log.intervals.last().filter(|_| log.ending == Ending::Done);
        last.map_or(Nanos::NEVER, |last| last.ended - logs.client.called)
    };
    match cell.tls.response {
        // A short answer to early data arrives before the server has read Finished.
        Some(_) if cell.tls.handshake.early => end_of(&logs.client).max(end_of(&logs.server)),
        Some(_) => end_of(&logs.client),
        None => end_of(&logs.server),
    }
}

/// Gives each other program's log what it wrote in the handshake. Returns when that ended, and its marks.
fn read_from_tap(
    peers: &Peers,
    cell: &Cell,
    logs: &mut Sides<SideLog>,
    tap: &Tap,
) -> Result<(Nanos, Option<Marks>), String> {
    let [client, server] = Side::BOTH.map(|side| tap.stream(side, Nanos::NEVER));
    check_hellos(peers, &client, &server)?;
    let mut ended = None;
    match (peers.is_process(Side::Client), peers.is_process(Side::Server)) {
        (false, _) if logs.client.ending == Ending::Done => {
            logs.server.written = logs.client.received.clone()
        }
        (_, false) if logs.server.ending == Ending::Done => {
            logs.client.written = logs.server.received.clone();
            ended = logs.server.intervals.last().map(|last| last.ended - logs.client.called);
        }
        (true, true) => {
            let Some(end) = client_finished_on_wire(&client) else {
                return Ok((Nanos::NEVER, None));
            };
            let sent = tap.time_of_sending(Side::Client, end as u32).unwrap_or_default();
            (logs.client.written, logs.server.written) =
                (client[..end].into(), tap.stream(Side::Server, sent));
        }
        _ => return Ok((Nanos::NEVER, None)),
    }
    let marks = marks_on_wire(&logs.client.written, &logs.server.written, cell.tls.handshake);
    let marks = marks.map_err(|error| error.to_string())?;
    let ended = ended.or(tap.arrivals(Side::Client, cell).time_of(marks.client_finished_end));
    if peers.is_process(Side::Server) && ended.is_some() {
        logs.server.ending = Ending::Done;
    }
    Ok((ended.unwrap_or(Nanos::NEVER), Some(marks)))
}

/// It is taken to have written what it sent, and to have connected when the SYN-ACK arrived.
fn record_client_process(
    events: &mut Events,
    tap: &Tap,
    marks: &Marks,
    log: &SideLog,
    cell: &Cell,
) {
    if let Some(time) = tap.arrivals(Side::Server, cell).time_of(0) {
        events.record(Event::Connected, time);
    }
    for packet in tap.packets.iter().filter(|packet| packet.from == Side::Client) {
        events.record_written(marks, Side::Client, packet.payload().end, packet.sent);
    }
    if let Some(exit) = &log.exit {
        events.record(Event::ClientStarted, Nanos::ZERO);
        events.record(Event::ClientExited, exit.life);
    }
}

fn outcome(logs: &Sides<SideLog>, is_in_time: bool) -> Result<Outcome, String> {
    use ErrorKind::{BrokenPipe, ConnectionReset, TimedOut};
    match (&logs.client.ending, &logs.server.ending) {
        (Ending::Done, Ending::Done) if is_in_time => Ok(Outcome::Complete),
        (Ending::Error(reason), _) | (_, Ending::Error(reason)) => Err(reason.clone()),
        (Ending::GaveUp(outcome), _) | (_, Ending::GaveUp(outcome)) => Ok(*outcome),
        (Ending::SocketFailed(kind), _) | (_, Ending::SocketFailed(kind)) => match kind {
            TimedOut => Ok(Outcome::Timeout),
            ConnectionReset | BrokenPipe => Ok(Outcome::Reset),
            other => Err(format!("a socket failed on this machine: {other}")),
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

/// Adjacent intervals with the same input and no write between them are one step.
fn add_step(steps: &mut Vec<Step>, step: Step) {
    match steps.last_mut().filter(|last| last.needs == step.needs && last.writes == 0) {
        Some(last) => *last = Step { compute: last.compute + step.compute, ..step },
        None => steps.push(step),
    }
}
