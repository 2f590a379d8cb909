//! The `kernel` engine: live TLS over real Linux TCP, without root.
//!
//! Client and server sit in private network namespaces, each with a TUN device. A relay
//! between the two gives every connection a link of its own, and is also the tap.

mod campaign;
mod lab;
mod observation;
mod relay;
mod schedule;
mod scheduling;
mod speaker;
mod tape;
mod worker;

use std::collections::HashMap;

use pqshake_model::{
    Cell, Engine, EngineError, Handshake, Invalid, Job, Nanos, Sample, Sides, Sink, TlsSetup,
};
use pqshake_tls::Endpoints;

use speaker::Part;

pub struct Kernel<'a> {
    pub endpoints: &'a HashMap<TlsSetup, Endpoints>,
    /// A cap on handshakes under way at once, below the one that the CPU sets.
    pub concurrency: Option<usize>,
}

/// Builds the cell's namespaces and takes them down again. The error says what to enable.
pub fn try_namespaces(cell: &Cell) -> Result<(), EngineError> {
    lab::Lab::build(lab::Profile::of(cell)).map(drop)
}

impl Engine for Kernel<'_> {
    fn check(&self, cell: &Cell) -> Result<(), Invalid> {
        cell.check_wired()?;
        if cell.cpu_scale != (Sides { client: 1.0, server: 1.0 }) {
            return Err(Invalid::new(
                "live handshakes take the CPU time they take; drop --client-cpu-scale and \
                 --server-cpu-scale, or use --engine sim",
            ));
        }
        Ok(())
    }

    /// Real TLS cannot do without compute time, so the sockets play a transcript's writes.
    fn round_trips(&self, jobs: &[Job<'_>]) -> Result<Vec<u32>, EngineError> {
        // Long enough that neither delayed ACKs nor a busy machine add up to a whole trip.
        const RTT: Nanos = Nanos::millis(600);
        let cells: Vec<Cell> = jobs.iter().map(|job| job.cell.unhindered(RTT)).collect();
        let jobs: Vec<Job> = jobs
            .iter()
            .zip(&cells)
            .map(|(job, cell)| Job::new(cell, job.recording, 0, 0..1))
            .collect();
        let parts: Vec<Part> =
            jobs.iter().map(|job| Part::Script(job.recording.typical())).collect();
        let mut samples = Samples(vec![Err(EngineError("no sample came".into())); jobs.len()]);
        campaign::run(&jobs, &parts, None, &mut samples)?;
        samples.0.into_iter().map(|sample| sample?.round_trips(RTT)).collect()
    }

    fn run(&self, jobs: &[Job<'_>], sink: &mut dyn Sink) -> Result<(), EngineError> {
        let part = |job: &Job| {
            let missing = || EngineError(format!("there are no endpoints for {}", job.cell.tls));
            self.endpoints.get(&job.cell.tls).map(Part::Tls).ok_or_else(missing)
        };
        let parts = jobs.iter().map(part).collect::<Result<Vec<_>, _>>()?;
        campaign::run(jobs, &parts, self.concurrency, sink)
    }
}

/// Each job's one sample.
struct Samples(Vec<Result<Sample, EngineError>>);

impl Sink for Samples {
    fn take(&mut self, handshake: Handshake<'_>) {
        self.0[handshake.job] = Ok(handshake.sample);
    }

    fn fail_job(&mut self, job: usize, error: EngineError) {
        self.0[job] = Err(error);
    }
}
