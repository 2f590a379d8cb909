//! The `kernel` engine: live TLS over real Linux TCP, without root.
//!
//! Client and server sit in private network namespaces, each with a TUN device. A relay
//! between the two gives every connection a link of its own, and is also the tap.

mod campaign;
mod lab;
mod nginx;
mod observation;
mod relay;
mod schedule;
mod scheduling;
mod speaker;
mod tape;
mod worker;

use std::collections::HashMap;
use std::sync::OnceLock;

use pqshake_model::{
    Cell, Engine, EngineError, Flush, Handshake, Invalid, Job, Nanos, Sample, Server, Side, Sides,
    Sink, TlsSetup,
};
use pqshake_tls::Endpoints;

pub use nginx::{Nginx, find_module};
pub use schedule::spacing;
use speaker::Part;

pub struct Kernel<'a> {
    endpoints: &'a HashMap<TlsSetup, Endpoints>,
    /// A cap on handshakes under way at once, below the one that the CPU sets.
    concurrency: Option<usize>,
    nginx: OnceLock<Result<Nginx, EngineError>>,
}

impl<'a> Kernel<'a> {
    pub fn new(endpoints: &'a HashMap<TlsSetup, Endpoints>, concurrency: Option<usize>) -> Self {
        Self { endpoints, concurrency, nginx: OnceLock::new() }
    }

    pub fn nginx(&self) -> Result<&Nginx, EngineError> {
        self.nginx.get_or_init(Nginx::find).as_ref().map_err(EngineError::clone)
    }

    /// Builds the cell's namespaces and starts its server, as a run would, and ends both.
    pub fn try_start(&self, cell: &Cell) -> Result<(), EngineError> {
        campaign::build_lab(cell, self.part(cell)?).map(drop)
    }

    fn part(&self, cell: &Cell) -> Result<Part<'_>, EngineError> {
        let missing = || EngineError(format!("there are no endpoints for {}", cell.tls));
        let endpoints = self.endpoints.get(&cell.tls).ok_or_else(missing)?;
        Ok(if cell.server == Server::Nginx {
            Part::AgainstNginx(endpoints, self.nginx()?)
        } else {
            Part::Tls(endpoints)
        })
    }
}

/// Builds the cell's namespaces and takes them down again. The error says what to enable.
pub fn try_namespaces(cell: &Cell) -> Result<(), EngineError> {
    lab::Lab::build(lab::Profile::of(cell), None).map(drop)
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
        if cell.server == Server::Nginx
            && (cell.tls.handshake.resumed || cell.tls.response.is_some())
        {
            return Err(Invalid::new(
                "resumed handshakes and responses need pqshake's own server; drop --server nginx",
            ));
        }
        if cell.server == Server::Nginx && cell.tls.flush != Flush::Openssl {
            return Err(Invalid::new(
                "nginx always writes its flight as --flush openssl does; drop --flush, or use --server pqshake",
            ));
        }
        Ok(())
    }

    /// Real TLS cannot do without compute time, so the sockets play a transcript's writes. nginx
    /// cannot be made to, and has a count only where its compute time is far short of a round trip.
    fn round_trips(&self, jobs: &[Job<'_>]) -> Result<Vec<Option<u32>>, EngineError> {
        // Long enough that neither delayed ACKs nor a busy machine add up to a whole trip.
        const RTT: Nanos = Nanos::millis(600);
        let cells: Vec<Cell> = jobs.iter().map(|job| job.cell.unhindered(RTT)).collect();
        let jobs: Vec<Job> = jobs
            .iter()
            .zip(&cells)
            .map(|(job, cell)| Job::new(cell, job.recording, 0, 0..1))
            .collect();
        let mut parts =
            jobs.iter().map(|job| self.part(job.cell)).collect::<Result<Vec<_>, _>>()?;
        for (part, job) in parts.iter_mut().zip(&jobs).filter(|(part, _)| part.has_own_server()) {
            *part = Part::Script(job.recording.typical());
        }
        let mut samples = Samples(vec![Err(EngineError("no sample came".into())); jobs.len()]);
        campaign::run(&jobs, &parts, None, &mut samples)?;
        let count = |(sample, job): (Result<Sample, EngineError>, &Job)| {
            if job.cell.server == Server::Own {
                return sample?.round_trips(RTT).map(Some);
            }
            // What stops this one sample will stop the cell, and no other.
            let compute: Nanos =
                Side::BOTH.map(|side| job.recording.typical().compute(side)).into_iter().sum();
            Ok(sample.and_then(|sample| sample.round_trips(RTT)).ok().filter(|_| compute < RTT / 4))
        };
        samples.0.into_iter().zip(&jobs).map(count).collect()
    }

    fn run(&self, jobs: &[Job<'_>], sink: &mut dyn Sink) -> Result<(), EngineError> {
        let parts = jobs.iter().map(|job| self.part(job.cell)).collect::<Result<Vec<_>, _>>()?;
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
