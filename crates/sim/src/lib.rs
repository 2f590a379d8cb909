//! The `sim` engine: recorded handshakes over a model of a transport, in virtual time.
//!
//! It does no I/O and reads no clock, so a sample depends only on its cell, its
//! transcript, the seed and its index.

mod application;
mod connection;

use connection::Connection;
use pqshake_link::Seed;
use pqshake_model::{
    Capabilities, Cell, Engine, EngineError, Handshake, Invalid, Job, Nanos, Packet, Sample, Sink,
    Transcript, TransportKind,
};
use pqshake_tcp::Socket;

#[derive(Debug, Clone, Copy)]
pub struct Sim;

impl Engine for Sim {
    fn capabilities(&self) -> Capabilities {
        let axes = "engine rtt delay jitter loss rate down-rate up-rate trace up-trace offload ip mtu queue \
                    initcwnd client-initcwnd tcp cc pacing nagle drop client-cpu-scale server-cpu-scale timeout client-device server-device \
                    quic datagram initial-rtt amplification validation";
        Capabilities { axes, activity: "Simulating", is_slow: false, writes_captures: false }
    }

    fn check_values(&self, cell: &Cell) -> Result<(), Invalid> {
        cell.check_wired()
    }

    fn round_trips(&self, jobs: &[Job<'_>]) -> Result<Vec<Option<u32>>, EngineError> {
        let count = |job: &Job| {
            let cell = unhindered(job.cell);
            let sample = simulate(&cell, job.recording.typical(), Seed::of_cell(0, &cell), 0, None);
            match sample.round_trips(cell.network.rtt) {
                // A QUIC stack may stall for good, and the samples then show that.
                Err(_) if cell.tls.transport == TransportKind::Quic => Ok(None),
                count => count.map(Some),
            }
        };
        jobs.iter().map(count).collect()
    }

    fn run(&self, jobs: &[Job<'_>], sink: &mut dyn Sink) -> Result<(), EngineError> {
        let mut packets = Vec::new();
        for (number, job) in jobs.iter().enumerate() {
            let seed = Seed::of_cell(job.seed, job.cell);
            for index in job.samples.clone() {
                if sink.wants_to_stop() {
                    return Ok(());
                }
                let transcript = job.recording.transcript_for(index);
                packets.clear();
                let sample =
                    simulate(job.cell, transcript, seed, index, job.trace.then_some(&mut packets));
                let wire = &job.recording.wires[transcript.wire];
                sink.take(Handshake {
                    job: number,
                    sample,
                    transcript,
                    wire,
                    packets: &packets,
                    captured: None,
                });
            }
            sink.end_job(number);
        }
        Ok(())
    }
}

/// The cell on which round trips are counted.
pub fn unhindered(cell: &Cell) -> Cell {
    // Shorter than the SYN timeout, but so long that delayed ACKs never add up to a whole RTT.
    const LONG_RTT: Nanos = Nanos::millis(800);
    cell.unhindered(cell.counting_rtt(LONG_RTT))
}

/// Plays one transcript as sample `index` of the cell, adding its packets to `trace`.
pub fn simulate(
    cell: &Cell,
    transcript: &Transcript,
    cell_seed: Seed,
    index: u64,
    trace: Option<&mut Vec<Packet>>,
) -> Sample {
    let seed = cell_seed.of_sample(index);
    simulate_with(cell, transcript, Seeds { links: seed, hosts: seed }, index, trace)
}

/// The randomness of one sample.
#[derive(Debug, Clone, Copy)]
pub struct Seeds {
    pub links: Seed,
    /// For the phase of their timers.
    pub hosts: Seed,
}

/// Like [`simulate`], for a caller that varies the hosts over the same links.
pub fn simulate_with(
    cell: &Cell,
    transcript: &Transcript,
    seeds: Seeds,
    index: u64,
    trace: Option<&mut Vec<Packet>>,
) -> Sample {
    match cell.tls.transport {
        TransportKind::Tcp => {
            let timer_phase = seeds.hosts.rng().fraction();
            let socket =
                |side| Socket::new(cell, side, transcript.has_nagle(side, cell), timer_phase);
            Connection::new(cell, transcript, seeds.links, trace, socket).run(index)
        }
        TransportKind::Quic => {
            let end = |side| pqshake_quic::Connection::new(cell, side, &transcript.marks);
            Connection::new(cell, transcript, seeds.links, trace, end).run(index)
        }
    }
}
