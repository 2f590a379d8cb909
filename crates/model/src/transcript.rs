//! A recorded handshake. TLS reads its input in order, so a transcript holds under any loss.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Cell, Nanos, Operations, Sample, Setup, Side, Sides, Wakeup};

/// All the handshakes recorded for one [`Setup`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub setup: Setup,
    /// Interleaved by round, so that even a few samples cover every round.
    pub transcripts: Vec<Transcript>,
    /// Transcripts whose records have the same sizes share one handshake's bytes.
    pub wires: Vec<Wire>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compressed: Option<Compressed>,
    /// Only if the plan has a device with times of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operations: Option<Operations>,
}

/// What became of a Certificate message that the server compressed, once for all its handshakes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compressed {
    /// Negative if the message grew.
    pub saved_bytes: i64,
    #[serde(rename = "cpu_ns")]
    pub cpu: Nanos,
}

impl Recording {
    pub fn transcript_for(&self, sample: u64) -> &Transcript {
        &self.transcripts[self.turn_of(sample)]
    }

    /// Which of the transcripts that sample plays.
    #[inline]
    pub fn turn_of(&self, sample: u64) -> usize {
        (sample % self.transcripts.len() as u64) as usize
    }

    /// The transcript with the median size of server flight, which varies for some signatures.
    pub fn typical(&self) -> &Transcript {
        let mut by_size: Vec<&Transcript> = self.transcripts.iter().collect();
        by_size.sort_by_key(|transcript| transcript.flight_bytes().server);
        by_size[by_size.len() / 2]
    }

    /// Whether it is consistent. One that was read from a file may be damaged.
    pub fn is_sound(&self) -> bool {
        let sound = |transcript: &Transcript| {
            self.wires.get(transcript.wire).is_some_and(|wire| transcript.is_sound(wire))
        };
        !self.transcripts.is_empty()
            && self.transcripts.iter().all(sound)
            && self.operations.as_ref().is_none_or(|operations| operations.is_sound(self))
    }
}

/// What each side of one handshake waited for, computed and wrote.
///
/// A *position* is an offset into a side's output: all that it writes, in the order of writing.
/// It is not a sequence number. TCP carries the output as one stream; a transport with a stream
/// per encryption level cuts it at the [`Marks`], and reports how much has arrived with no gap.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub round: u32,
    pub steps: Sides<Vec<Step>>,
    pub marks: Marks,
    /// Its index in [`Recording::wires`].
    pub wire: usize,
    /// To be added to the steps. It is zero if they were timed on sockets, and in older results.
    #[serde(default)]
    pub wakeup: Wakeup,
    /// For each side that is another program. Its steps were timed on a socket, by the wall clock.
    #[serde(default, skip_serializing_if = "has_no_process")]
    pub processes: Sides<Option<Process>>,
}

/// What was seen of another program, beside its steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub nagle: Nagle,
    /// For the whole connection; `None` if it could not be told apart.
    #[serde(rename = "cpu_ns")]
    pub cpu: Option<Nanos>,
    /// Whether some of its writes came so close together that they were recorded as one.
    #[serde(default)]
    pub has_merged_writes: bool,
}

crate::keywords! {
    /// Whether a program leaves Nagle's algorithm on.
    #[derive(Default)]
    Nagle, "Nagle's algorithm" {
        /// It is configured as the cell says.
        #[default]
        AsCell = "as-cell",
        On = "on",
        /// Or it writes each flight at once, so that it makes no difference.
        Off = "off",
        /// It is taken to be off.
        Unknown = "unknown",
    }
}

fn has_no_process(processes: &Sides<Option<Process>>) -> bool {
    *processes == Sides::default()
}

impl Transcript {
    pub fn has_nagle(&self, side: Side, cell: &Cell) -> bool {
        match self.processes[side].map(|process| process.nagle).unwrap_or_default() {
            Nagle::AsCell => cell.nagle,
            seen => seen == Nagle::On,
        }
    }

    /// What the side loses whenever it has had to wait. A process's steps hold the shortest wait's loss.
    #[inline]
    pub fn wakeup(&self, side: Side, cell: &Cell) -> Nanos {
        let included = self.processes[side].map_or(Nanos::ZERO, |_| self.wakeup.warm);
        let scale = cell.cpu_scale[side] * cell.devices[side].scale;
        (self.wakeup.at_rtt(cell.network.rtt) - included).scaled(scale)
    }

    /// Makes a simulated sample show of each process only what a live one would.
    #[inline]
    pub fn mask_processes(&self, sample: &mut Sample, cell: &Cell) {
        for side in Side::BOTH {
            if let Some(Process { cpu, .. }) = self.processes[side] {
                sample.cpu[side] = cpu.map(|cpu| cpu.scaled(cell.cpu_scale[side]));
            }
        }
        if self.processes.server.is_some() {
            sample.events.hide_server();
        }
    }

    pub fn compute(&self, side: Side) -> Nanos {
        self.steps[side].iter().map(|step| step.compute).sum()
    }

    /// A process's own CPU time, where that is known, and otherwise the time of the side's steps.
    pub fn cpu(&self, side: Side) -> Nanos {
        self.processes[side].and_then(|process| process.cpu).unwrap_or_else(|| self.compute(side))
    }

    pub fn writes(&self, side: Side) -> impl Iterator<Item = u32> {
        self.steps[side].iter().map(|step| step.writes).filter(|bytes| *bytes > 0)
    }

    pub fn flight_bytes(&self) -> Sides<u32> {
        self.marks.flights().map(|flight| flight.len() as u32)
    }

    /// The data packets of both sides, if each write starts a new packet and none is lost.
    pub fn data_packets(&self, max_payload: u32) -> u64 {
        let writes = Side::BOTH.into_iter().flat_map(|side| self.writes(side));
        writes.map(|bytes| u64::from(bytes.div_ceil(max_payload))).sum()
    }

    /// The packets that each first flight takes when no window holds it back.
    pub fn flight_segments(&self, max_payload: u32) -> Sides<u32> {
        Sides::from_fn(|side| {
            let (flight, mut start, mut packets) = (&self.marks.flights()[side], 0, 0);
            for bytes in self.writes(side) {
                let in_flight =
                    flight.end.min(start + bytes).saturating_sub(flight.start.max(start));
                packets += in_flight.div_ceil(max_payload);
                start += bytes;
            }
            packets
        })
    }

    pub fn is_sound(&self, wire: &Wire) -> bool {
        let total = Sides::from_fn(|side| self.writes(side).map(u64::from).sum::<u64>());
        // Another program's client may go on writing after Finished, and the sample does not wait for that.
        let of_client =
            self.processes.client.map_or(total.client, |_| self.marks.client_finished_end.into());
        let to_read = Sides { client: total.server, server: of_client };
        let side_is_sound = |side: Side| {
            let last_need = self.steps[side].last().map(|step| u64::from(step.needs));
            total[side] == wire.stream(side).len() as u64
                && self.steps[side].is_sorted_by_key(|step| step.needs)
                && last_need == Some(to_read[side])
        };
        let marks = &self.marks;
        Side::BOTH.into_iter().all(side_is_sound)
            && [1, marks.client_hello_end, marks.client_finished_end].is_sorted()
            && marks.second_hello_end.max(marks.early_data_end) <= marks.client_finished_end
            && (marks.early_data_end == 0 || marks.early_data_end > marks.client_hello_end)
            && [marks.retry_end.max(1), marks.server_hello_end, marks.server_finished_end]
                .is_sorted()
            && u64::from(marks.client_finished_end) <= total.client
            && u64::from(marks.server_finished_end) <= total.server
    }
}

/// Wait until this much has come from the peer, compute this long, then write this much at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// A position in the peer's output.
    pub needs: u32,
    #[serde(rename = "compute_ns")]
    pub compute: Nanos,
    pub writes: u32,
}

/// The positions at which the messages that define the metrics end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    pub client_hello_end: u32,
    pub server_hello_end: u32,
    pub server_finished_end: u32,
    pub client_finished_end: u32,
    /// Where the final ServerHello begins: after a HelloRetryRequest, or else at 0.
    #[serde(default)]
    pub retry_end: u32,
    /// Where the ClientHello that answers a HelloRetryRequest ends, or 0. Only QUIC's transcripts have it.
    #[serde(default)]
    pub second_hello_end: u32,
    /// Where a request that is sent as 0-RTT data ends, or 0. It lies between ClientHello and Finished.
    #[serde(default)]
    pub early_data_end: u32,
    #[serde(default)]
    pub response: Option<ResponseMarks>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResponseMarks {
    pub header_end: u32,
    pub end: u32,
}

impl Marks {
    /// The first ClientHello, and the server's flight from its final ServerHello to its Finished.
    pub fn flights(&self) -> Sides<Range<u32>> {
        Sides { client: 0..self.client_hello_end, server: self.retry_end..self.server_finished_end }
    }
}

/// The bytes of one handshake, and its secrets. Over TCP they are records, and over QUIC plain messages.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wire {
    #[serde(with = "hex")]
    pub client: Vec<u8>,
    #[serde(with = "hex")]
    pub server: Vec<u8>,
    /// In the SSLKEYLOGFILE format.
    pub key_log: String,
}

impl Wire {
    pub fn stream(&self, side: Side) -> &[u8] {
        match side {
            Side::Client => &self.client,
            Side::Server => &self.server,
        }
    }
}
