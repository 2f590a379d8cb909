//! The `sim` engine: recorded handshakes over a model of a transport, in virtual time.
//!
//! It does no I/O and reads no clock, so a sample depends only on its cell, its
//! transcript, the seed and its index.

mod application;
mod connection;
mod memo;
mod player;

use connection::{Connection, Log};
use player::Player;
use pqshake_link::Seed;
use pqshake_model::{
    Capabilities, Cell, Engine, EngineError, Invalid, Job, Nanos, Packet, Sample, Sampler, Sink,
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
        for (number, job) in jobs.iter().enumerate() {
            if Player::new(job.clone()).run(number, job.samples.clone(), sink).is_break() {
                break;
            }
        }
        Ok(())
    }

    fn sampler<'a>(&'a self, job: Job<'a>) -> Sampler<'a> {
        let mut player = Player::new(job);
        Box::new(move |samples, sink| {
            let _ = player.run(0, samples, sink);
            Ok(())
        })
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
    let mut log = Log { packets: trace.is_some().then(Vec::new), ..Log::default() };
    let sample = play(cell, transcript, seeds, index, &mut log);
    if let Some((trace, packets)) = trace.zip(log.packets) {
        trace.extend(packets);
    }
    sample
}

fn play(cell: &Cell, transcript: &Transcript, seeds: Seeds, index: u64, log: &mut Log) -> Sample {
    match cell.tls.transport {
        TransportKind::Tcp => {
            let timer_phase = seeds.hosts.rng().fraction();
            let socket =
                |side| Socket::new(cell, side, transcript.has_nagle(side, cell), timer_phase);
            Connection::new(cell, transcript, seeds.links, log, socket).run(index)
        }
        TransportKind::Quic => {
            let end = |side| pqshake_quic::Connection::new(cell, side, &transcript.marks);
            Connection::new(cell, transcript, seeds.links, log, end).run(index)
        }
    }
}
