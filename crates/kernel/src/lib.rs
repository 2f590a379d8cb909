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

pub use nginx::{Nginx, find_module};
use pqshake_model::{
    Capabilities, Cell, Engine, EngineError, Flush, Handshake, Invalid, Job, Metric, Nanos,
    Observer, Sample, Server, Settings, Side, Sides, Sink, TlsSetup, Tools,
};
use pqshake_tls::Endpoints;
use speaker::Part;

pub struct Kernel<'a> {
    endpoints: &'a HashMap<TlsSetup, Endpoints>,
    /// A cap on handshakes under way at once, below the one that the CPU sets.
    concurrency: Option<usize>,
    tools: &'a Tools,
    nginx: OnceLock<Result<Nginx, EngineError>>,
}

impl<'a> Kernel<'a> {
    pub fn new(
        endpoints: &'a HashMap<TlsSetup, Endpoints>,
        concurrency: Option<usize>,
        tools: &'a Tools,
    ) -> Self {
        Self { endpoints, concurrency, tools, nginx: OnceLock::new() }
    }

    fn nginx(&self) -> Result<&Nginx, EngineError> {
        self.nginx.get_or_init(|| Nginx::find(self.tools)).as_ref().map_err(EngineError::clone)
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
    fn capabilities(&self) -> Capabilities {
        Capabilities { activity: "Measuring", is_slow: true, writes_captures: false }
    }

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

    fn check_metric(&self, cell: &Cell, metric: Metric) -> Result<(), Invalid> {
        let is_inside_server = [Metric::ServerDone, Metric::SendA, Metric::SendB].contains(&metric);
        if cell.server == Server::Nginx && is_inside_server {
            return Err(Invalid::new(
                "that --metric lies inside nginx, out of sight; use total_ms or tap_ms",
            ));
        }
        Ok(())
    }

    fn check_installed(&self, cell: &Cell) -> Result<(), EngineError> {
        if cell.server == Server::Nginx { self.nginx().map(drop) } else { Ok(()) }
    }

    fn program(&self, cell: &Cell, _: &dyn Observer) -> Option<(&'static str, Settings)> {
        if cell.server == Server::Nginx {
            Some(("nginx", self.nginx().ok()?.settings()))
        } else {
            None
        }
    }

    fn try_start(&self, cell: &Cell) -> Result<(), EngineError> {
        campaign::build_lab(cell, self.part(cell)?).map(drop)
    }

    fn spacing(&self, job: &Job<'_>) -> Nanos {
        schedule::spacing(job)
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
