//! One handshake, packet by packet, with the cause of each wait.

use std::ops::Range;

use pqshake_model::{Metric, Nanos, Outcome, Packet, Side, TransportKind};
use pqshake_results::{Cause, PlannedCell, Results, ResultsError, Timeline, Wait};

use crate::section::text_table;
use crate::transports::describe_diagnosis;
use crate::{Section, grouped, join, or_dash, plural, significant};

/// With more packets than this, consecutive ones of one kind share a line.
const MAX_UNMERGED_PACKETS: usize = 30;
const MAX_LINES: usize = 70;

pub(crate) struct Explanation {
    /// `clean` or `p95`.
    pub(crate) kind: &'static str,
    pub(crate) metric: Metric,
    /// `None` if it did not finish.
    pub(crate) total_ms: Option<f64>,
    /// Whether a QUIC stack closed the connection.
    is_closed: bool,
    pub(crate) lines: Vec<Line>,
    pub(crate) waits: Vec<Wait>,
}

/// A packet or a burst of them, or a wait with no packet in flight on the critical path.
pub(crate) struct Line {
    pub(crate) from: Nanos,
    /// `None` for a packet that was lost.
    pub(crate) to: Option<Nanos>,
    pub(crate) side: Option<Side>,
    pub(crate) text: String,
    /// `None` if it is off the critical path.
    pub(crate) cause: Option<Cause>,
}

/// The cell's clean handshake and the one at its p95; none for a cell that has no packets.
pub fn explain(
    results: &Results,
    planned: &PlannedCell,
    name: &str,
) -> Result<Vec<Section>, ResultsError> {
    let section = |explanation: &Explanation| {
        let row = |line: &Line| {
            let arrow = |side| if side == Side::Client { "client ->" } else { "<- server" };
            vec![
                ("handshake", explanation.kind.into()),
                ("from", significant(line.from.as_ms())),
                ("to", or_dash(line.to.map(Nanos::as_ms))),
                ("sender", line.side.map_or("", arrow).into()),
                ("what", line.text.clone()),
                ("critical path", join(line.cause, "")),
            ]
        };
        let engine = planned.cell.engine;
        let caption = vec![format!(
            "{name}: {}, {} by the {engine} engine. Times are in milliseconds.",
            explanation.title(),
            engine.provenance()
        )];
        Section {
            caption,
            table: text_table(explanation.lines.iter().map(row)),
            legend: crate::assumptions(&results.manifest, [&planned.cell]),
            headings: vec![("from", "From (ms)"), ("to", "To (ms)")],
            findings: vec![explanation.breakdown()],
            ..Section::default()
        }
    };
    let mut sections = Vec::from_iter(explanations(results, planned)?.iter().map(section));
    let diagnosis = results.cells[planned.id].as_ref().and_then(|result| result.diagnosis.as_ref());
    if let Some((first, diagnosis)) = sections.first_mut().zip(diagnosis) {
        first.findings.push(format!(
            "Over QUIC as {}, {}",
            planned.cell.quic,
            describe_diagnosis(diagnosis)
        ));
    }
    Ok(sections)
}

pub(crate) fn explanations(
    results: &Results,
    planned: &PlannedCell,
) -> Result<Vec<Explanation>, ResultsError> {
    let timelines = results.timelines(planned)?;
    let explanation = |(kind, timeline): (&'static str, Option<Timeline>)| {
        let timeline = timeline.filter(|timeline| !timeline.packets.is_empty())?;
        let metric = timeline.explained_metric(results.experiment(planned).metric);
        let waits = timeline.waits(metric, &planned.cell);
        Some(Explanation {
            kind,
            metric,
            total_ms: timeline.times_ms.get(&metric).copied(),
            is_closed: planned.cell.tls.transport == TransportKind::Quic
                && timeline.outcome == Some(Outcome::Reset),
            lines: lines(&timeline, &waits),
            waits,
        })
    };
    Ok([("clean", timelines.clean), ("p95", timelines.p95)]
        .into_iter()
        .filter_map(explanation)
        .collect())
}

impl Explanation {
    pub(crate) fn title(&self) -> &'static str {
        match (self.kind, self.lines.iter().any(|line| line.side.is_some() && line.to.is_none())) {
            ("clean", false) => "a handshake that loses nothing",
            ("clean", true) => "a handshake that loses only what overflows the queue",
            _ => "the handshake at the 95th percentile",
        }
    }

    pub(crate) fn breakdown(&self) -> String {
        if self.is_closed {
            return "It did not finish: the loss left over 16 KiB of the handshake waiting, so the stack closed with CRYPTO_BUFFER_EXCEEDED.".into();
        }
        let Some(total) = self.total_ms else { return "It did not finish.".into() };
        let mut sums = std::collections::BTreeMap::<Cause, Nanos>::new();
        for wait in &self.waits {
            *sums.entry(wait.cause).or_default() += wait.to - wait.from;
        }
        let mut sums =
            Vec::from_iter(sums.into_iter().filter(|(_, time)| time.as_ms() >= total / 2000.0));
        sums.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
        let parts =
            sums.iter().map(|(cause, time)| format!("{cause} {}", significant(time.as_ms())));
        join([format!("{} is {}", self.metric, significant(total)), join(parts, ", ")], ": ") + "."
    }
}

fn lines(timeline: &Timeline, waits: &[Wait]) -> Vec<Line> {
    let is_idle = |wait: &&Wait| {
        matches!(
            wait.cause,
            Cause::ClientCompute
                | Cause::ServerCompute
                | Cause::Timer
                | Cause::ProbeTimeout
                | Cause::DelayedAck
                | Cause::Pacing
        )
    };
    let cause_of = |index: usize| {
        Some(waits.iter().rfind(|wait| wait.packet == Some(index) && !is_idle(wait))?.cause)
    };
    let (mut lines, mut index) = (Vec::new(), 0);
    while let Some(packet) = timeline.packets.get(index) {
        let text = content(timeline, index);
        let joins = |other: &usize| {
            let same = |other: &Packet| {
                other.from == packet.from && other.arrived.is_some() == packet.arrived.is_some()
            };
            timeline.packets.len() > MAX_UNMERGED_PACKETS
                && same(&timeline.packets[*other])
                && content(timeline, *other) == text
                && waits
                    .iter()
                    .all(|wait| wait.cause != Cause::Timer || wait.packet != Some(*other))
        };
        let burst =
            index..index + 1 + (index + 1..timeline.packets.len()).take_while(joins).count();
        let bytes: f64 = timeline.packets[burst.clone()]
            .iter()
            .map(|each| each.payloads().iter().map(Range::len).sum::<usize>() as f64)
            .sum();
        let details = [
            (bytes > 0.0).then(|| format!("{} B", grouped(bytes))),
            (burst.len() > 1).then(|| plural(burst.len() as u64, "packet")),
            packet.arrived.is_none().then(|| "LOST".into()),
        ];
        let text = join([text].into_iter().chain(details.into_iter().flatten()), ", ");
        lines.push(Line {
            from: packet.sent,
            to: timeline.packets[burst.end - 1].arrived,
            side: Some(packet.from),
            text,
            cause: burst.clone().find_map(cause_of),
        });
        index = burst.end;
    }
    for wait in waits.iter().filter(is_idle) {
        // Packets may leave during a wait. A timer is listed where it ends, the rest where they begin.
        let is_later = |line: &Line| {
            if matches!(wait.cause, Cause::Timer | Cause::ProbeTimeout) {
                line.from >= wait.to
            } else {
                line.from > wait.from
            }
        };
        lines.insert(lines.iter().position(is_later).unwrap_or(lines.len()), idle_line(wait));
    }
    if lines.len() > MAX_LINES {
        lines.retain(|line| line.cause.is_some() || line.to.is_none());
        lines.truncate(MAX_LINES);
    }
    lines
}

fn idle_line(wait: &Wait) -> Line {
    let text = format!("({}: {} ms)", wait.cause, significant((wait.to - wait.from).as_ms()));
    Line { from: wait.from, to: Some(wait.to), side: None, text, cause: Some(wait.cause) }
}

fn content(timeline: &Timeline, index: usize) -> String {
    let (packet, marks) = (&timeline.packets[index], &timeline.marks);
    let Range { start, end } = packet.payload();
    let name = packet.control_name().unwrap_or(match packet.from {
        Side::Client if start < marks.client_hello_end && end == marks.early_data_end => {
            "ClientHello, early request"
        }
        Side::Client if start < marks.client_hello_end => "ClientHello",
        Side::Client if start < marks.early_data_end => "early request",
        Side::Client if end < marks.client_finished_end => "client's next flight",
        Side::Client if start < marks.client_finished_end => "Finished",
        Side::Client => "request",
        Side::Server if start < marks.retry_end => "HelloRetryRequest",
        Side::Server if start < marks.server_hello_end => "ServerHello",
        Side::Server if start < marks.server_finished_end => "server's flight",
        Side::Server => "response",
    });
    format!("{name}{}", if timeline.is_retransmission(index) { " again" } else { "" })
}
