//! The `kernel` engine: live TLS over real Linux TCP, or OpenSSL's QUIC over real UDP, without root.
//!
//! Client and server sit in private network namespaces, each with a TUN device. A relay
//! between the two gives every connection a link of its own, and is also the tap.

mod attempt;
mod campaign;
mod endpoint;
mod frame;
mod lab;
mod labs;
mod observation;
mod os;
mod pacing;
mod programs;
mod quic_connection;
mod relay;
mod schedule;
mod side_log;
mod tap;
mod tcp_connection;
mod timed_socket;
mod timers;
mod worker;

use std::collections::HashMap;

use endpoint::Workload;
use pqshake_command::Programs;
use pqshake_model::quic::{QuicStack, Validation};
use pqshake_model::{
    Capabilities, Cell, Engine, EngineError, Handshake, Invalid, Job, Metric, Nanos, Sample, Side,
    Sides, Sink, TlsSetup, Tools, TransportKind,
};
use pqshake_tls::{Endpoints, Peers};

pub struct Kernel<'a> {
    endpoints: &'a HashMap<TlsSetup, Endpoints>,
    /// The user's limit on concurrent handshakes. The schedule's spacing may keep them lower.
    concurrency: Option<usize>,
    programs: Programs<'a>,
}

impl<'a> Kernel<'a> {
    pub fn new(
        endpoints: &'a HashMap<TlsSetup, Endpoints>,
        concurrency: Option<usize>,
        tools: &'a Tools,
    ) -> Self {
        Self { endpoints, concurrency, programs: Programs::new(tools) }
    }

    fn workloads<'b>(&'b self, jobs: &[Job<'b>]) -> Result<Vec<Workload<'b>>, EngineError> {
        jobs.iter().map(|job| self.workload(job.cell)).collect()
    }

    fn workload<'b>(&'b self, cell: &'b Cell) -> Result<Workload<'b>, EngineError> {
        let missing = || EngineError(format!("there are no endpoints for {}", cell.tls));
        let endpoints = self.endpoints.get(&cell.tls).ok_or_else(missing)?;
        let peers = Peers::new(endpoints, &cell.setup().peers);
        peers.map(Workload::Tls).map_err(|error| EngineError(error.to_string()))
    }
}

/// Builds the cell's namespaces and takes them down again. The error says what to enable.
pub fn try_namespaces(cell: &Cell) -> Result<(), EngineError> {
    lab::Lab::build(lab::LabConfig::of(cell)).map(drop)
}

impl Engine for Kernel<'_> {
    fn capabilities(&self) -> Capabilities {
        let axes = "engine rtt delay jitter loss rate down-rate up-rate trace up-trace offload ip mtu \
                    queue initcwnd client-initcwnd tcp cc pacing nagle drop timeout validation";
        Capabilities { axes, activity: "Measuring", is_slow: true, writes_captures: false }
    }

    fn check_values(&self, cell: &Cell) -> Result<(), Invalid> {
        cell.check_wired()?;
        if cell.cpu_scale != (Sides { client: 1.0, server: 1.0 }) {
            return Err(Invalid::new(
                "live handshakes take the CPU time they take; drop --client-cpu-scale and \
                 --server-cpu-scale, or use --engine sim",
            ));
        }
        if cell.devices != Sides::default() {
            return Err(Invalid::new(
                "live handshakes run on this machine; drop --client-device and --server-device, or \
                 use --engine sim",
            ));
        }
        if cell.tls.transport == TransportKind::Quic {
            check_quic(cell)?;
        }
        Ok(())
    }

    fn try_start(&self, cell: &Cell) -> Result<(), EngineError> {
        labs::Labs::default().add(cell, &self.workload(cell)?, &self.programs).map(drop)
    }

    fn spacing(&self, job: &Job<'_>) -> Nanos {
        schedule::spacing(job)
    }

    /// Round trips are defined without compute time, so the sockets replay a transcript's writes. A
    /// program or a QUIC stack cannot do that, and gets a count only if its compute time is far below a round trip.
    fn round_trips<'a>(&self, jobs: &[Job<'a>]) -> Result<Vec<Option<u32>>, EngineError> {
        // Long enough that neither delayed ACKs nor a busy machine add up to a whole trip.
        const RTT: Nanos = Nanos::millis(600);
        /// Each trial of QUIC is short, so the quickest of a few counts.
        const QUIC_TRIALS: u64 = 3;
        const MAX_QUIC_TRIPS: u64 = 30;
        let compute = |job: &Job| {
            Side::BOTH.map(|side| job.recording.typical().compute(side)).into_iter().sum::<Nanos>()
        };
        let rtt = |job: &Job| job.cell.counting_rtt(RTT).max((compute(job) * 8).min(RTT));
        let unhindered = |job: &Job| {
            let mut cell = job.cell.unhindered(rtt(job));
            // QUIC may stall for good, and then has no count to wait for.
            if cell.tls.transport == TransportKind::Quic && cell.tls.response.is_none() {
                cell.timeout = cell.timeout.min(job.cell.timeout.max(rtt(job) * MAX_QUIC_TRIPS));
            }
            cell
        };
        let cells: Vec<Cell> = jobs.iter().map(unhindered).collect();
        let trial = |(job, cell): (&Job<'a>, _)| {
            let trials =
                if job.cell.tls.transport == TransportKind::Quic { QUIC_TRIALS } else { 1 };
            Job::new(cell, job.recording, 0, 0..trials)
        };
        let jobs: Vec<Job> = jobs.iter().zip(&cells).map(trial).collect();
        let mut workloads = self.workloads(&jobs)?;
        for (workload, job) in workloads.iter_mut().zip(&jobs) {
            if !workload.has_process() && job.cell.tls.transport == TransportKind::Tcp {
                *workload = Workload::Replay(job.recording.typical());
            }
        }
        let mut samples = Samples(vec![Err(EngineError("no sample came".into())); jobs.len()]);
        campaign::run(&jobs, &workloads, None, &self.programs, &mut samples)?;
        let count = |(index, sample): (usize, Result<Sample, EngineError>)| {
            let rtt = cells[index].network.rtt;
            if let Workload::Replay(_) = workloads[index] {
                return sample?.round_trips(rtt).map(Some);
            }
            // An error here will also fail the cell itself, and must not fail the others.
            let count = sample.and_then(|sample| sample.round_trips(rtt)).ok();
            Ok(count.filter(|_| compute(&jobs[index]) < rtt / 4))
        };
        samples.0.into_iter().enumerate().map(count).collect()
    }

    fn run(&self, jobs: &[Job<'_>], sink: &mut dyn Sink) -> Result<(), EngineError> {
        campaign::run(jobs, &self.workloads(jobs)?, self.concurrency, &self.programs, sink)
    }
}

fn check_quic(cell: &Cell) -> Result<(), Invalid> {
    let stock = cell.clone().over_quic(QuicStack::Openssl);
    let problem = if cell.quic != QuicStack::Openssl {
        "its QUIC is OpenSSL's; drop --quic"
    } else if cell.tls.handshake.early {
        "OpenSSL's QUIC has no 0-RTT; drop --handshake early"
    } else if cell.validation == Validation::Token {
        "OpenSSL's QUIC server answers its own tokens with a Retry; drop --validation token"
    } else if cell.initcwnd != stock.initcwnd || cell.is_paced() {
        "OpenSSL's QUIC has a window of 10 and no pacing; drop --initcwnd, --client-initcwnd and --pacing"
    } else {
        return Ok(());
    };
    Err(Invalid(format!("{problem}, or use --engine sim")))
}

/// Keeps each job's quickest sample.
struct Samples(Vec<Result<Sample, EngineError>>);

impl Sink for Samples {
    fn take(&mut self, handshake: Handshake<'_>) {
        let time = |sample: &Sample| sample.time(Metric::Total).unwrap_or(Nanos::NEVER);
        if !self.0[handshake.job].as_ref().is_ok_and(|kept| time(kept) <= time(&handshake.sample)) {
            self.0[handshake.job] = Ok(handshake.sample);
        }
    }

    fn fail_job(&mut self, job: usize, error: EngineError) {
        self.0[job] = Err(error);
    }
}
