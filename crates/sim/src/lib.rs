//! The `sim` engine: recorded handshakes over a packet-level model of Linux TCP.
//!
//! It does no I/O and reads no clock, so a sample depends only on its cell, its
//! transcript, the seed and its index. The rules come from the RFCs and from what
//! Linux is seen to do; each is cited where it stands.

mod application;
mod connection;
mod tcp;

use pqshake_link::Luck;
use pqshake_model::{
    Cell, CongestionControl, Engine, EngineError, Invalid, Job, Metric, Nanos, Packet, Recording,
    Sample, Sink, Transcript,
};

use connection::Connection;

#[derive(Debug, Clone, Copy)]
pub struct Sim;

impl Engine for Sim {
    fn check(&self, cell: &Cell) -> Result<(), Invalid> {
        match cell.cc {
            CongestionControl::Cubic | CongestionControl::Reno => Ok(()),
            CongestionControl::Bbr => Err(Invalid::new("sim has no model of BBR or its pacing")),
        }
    }

    fn round_trips(&self, cell: &Cell, recording: &Recording) -> Result<u32, EngineError> {
        // Short of the SYN timer, yet long enough that delayed ACKs add up to no whole trip.
        const RTT: Nanos = Nanos::millis(800);
        let cell = Cell { timeout: Nanos::LIMIT, ..cell.unhindered(RTT) };
        let sample = simulate(&cell, recording.typical(), Luck::of_cell(0, &cell), 0, None);
        let time = sample.time(Metric::Handshake).ok_or_else(|| {
            EngineError("the transcript does not finish even on a perfect link".into())
        })?;
        Ok((time.0 / RTT.0) as u32)
    }

    fn run(&self, job: &Job<'_>, sink: &mut dyn Sink) -> Result<(), EngineError> {
        let luck = Luck::of_cell(job.seed, job.cell);
        let mut packets = Vec::new();
        for index in job.samples.clone() {
            let transcript = job.recording.transcript_for(index);
            packets.clear();
            let trace = job.trace.then_some(&mut packets);
            let sample = simulate(job.cell, transcript, luck, index, trace);
            if sink.take(sample, &packets, &job.recording.wires[transcript.wire]).is_break() {
                break;
            }
        }
        Ok(())
    }
}

/// Carries one transcript as sample `index` of the cell, adding its packets to `trace`.
pub fn simulate(
    cell: &Cell,
    transcript: &Transcript,
    cell_luck: Luck,
    index: u64,
    trace: Option<&mut Vec<Packet>>,
) -> Sample {
    Connection::new(cell, transcript, cell_luck.of_sample(index), trace).run(index)
}
