//! Runs jobs concurrently. The calling thread begins handshakes and collects their samples. The
//! relay and the two workers have threads of their own, so that the sink's work delays no packet.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, Scope};
use std::time::{Duration, Instant, SystemTime};

use nix::sched::CpuSet;
use pqshake_capture::{ClientId, server_address};
use pqshake_link::{Link, Seed};
use pqshake_model::{Cell, EngineError, Handshake, Job, Nanos, Side, Sides, Sink};
use pqshake_tls::{Launch, Listen};

use crate::endpoint::Workload;
use crate::lab::{Lab, LabConfig, SocketSource};
use crate::observation::Observation;
use crate::os;
use crate::relay::{Clock, Relay, TappedPacket};
use crate::schedule::{SampleId, Schedule};
use crate::side_log::{Ending, SideLog};
use crate::worker::{Local, Report, Request, Worker, WorkerHandle};

const MAX_IN_FLIGHT: usize = 4000;
/// Some signers keep megabytes on the stack.
const STACK_BYTES: usize = 64 << 20;

pub(crate) fn run<'a>(
    jobs: &'a [Job<'a>],
    workloads: &'a [Workload<'a>],
    concurrency: Option<usize>,
    sink: &mut dyn Sink,
) -> Result<(), EngineError> {
    let descriptors = os::max_descriptors();
    let (labs, lab_of_job) = build_labs(jobs, workloads);
    let (devices, (listeners, sockets)): (Vec<_>, (Vec<_>, Vec<_>)) =
        labs.into_iter().map(|lab| (lab.devices, (lab.listener, lab.sockets))).unzip();
    // Each handshake has two sockets, and the other half is left to the labs and the sink.
    let max_in_flight = concurrency.unwrap_or(MAX_IN_FLIGHT).min((descriptors / 4) as usize).max(1);

    let no_start =
        |error: io::Error| EngineError(format!("cannot start the kernel engine: {error}"));
    let (clock, began) = (Clock(Instant::now()), SystemTime::now());
    let relay = &Relay::new(devices, clock).map_err(no_start)?;
    let (reporter, reports) = channel();

    let (client, to_client) =
        Worker::new(Side::Client, reporter.clone(), clock).map_err(no_start)?;
    let (server, to_server) =
        Worker::new(Side::Server, reporter.clone(), clock).map_err(no_start)?;
    std::thread::scope(|scope| {
        let mut campaign = Campaign {
            jobs,
            workloads,
            lab_of_job,
            sockets,
            relay,
            workers: Sides { client: to_client, server: to_server },
            schedule: Schedule::new(jobs),
            in_flight: HashMap::new(),
            deadlines: BTreeSet::new(),
            failed: vec![false; jobs.len()],
            connections: 0,
            clock,
            began,
            sink,
        };
        let (relays_core, other_cores) = os::split_cores().unzip();
        spawn(scope, "relay", relays_core, &reporter, || relay.run()).map_err(no_start)?;
        spawn(scope, "client", other_cores, &reporter, || client.run(Vec::new()))
            .map_err(no_start)?;
        spawn(scope, "server", None, &reporter, || server.run(listeners)).map_err(no_start)?;
        campaign.run(&reports, max_in_flight)
    })
}

/// Returns the labs that could be built and, for each job, its lab's index or why it has none.
fn build_labs(jobs: &[Job], workloads: &[Workload]) -> (Vec<Lab>, Vec<Result<usize, EngineError>>) {
    let (mut labs, mut lab_of_job, mut built) = (Vec::new(), Vec::new(), HashMap::new());
    for (Job { cell, .. }, workload) in jobs.iter().zip(workloads) {
        // A command serves one configuration, so only cells that agree on it can share a lab.
        let server = (&cell.server, &cell.tls, cell.nagle, cell.timeout);
        let key = (LabConfig::of(cell), (!workload.is_in_process()).then_some(server));
        let lab = built.entry(key).or_insert_with(|| {
            labs.push(build_lab(cell, workload)?);
            Ok(labs.len() - 1)
        });
        lab_of_job.push(lab.clone());
    }
    (labs, lab_of_job)
}

pub(crate) fn build_lab(cell: &Cell, workload: &Workload) -> Result<Lab, EngineError> {
    let Workload::Tls(_, Launch::Command(prepare)) = workload else {
        return Lab::build(LabConfig::of(cell), None);
    };
    let listen =
        Listen { address: server_address(cell.network.ip), max_descriptors: os::max_descriptors() };
    Lab::build(LabConfig::of(cell), Some(&mut prepare(listen)?))
}

fn spawn<'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &'static str,
    cores: Option<CpuSet>,
    reporter: &Sender<Report>,
    work: impl FnOnce() -> io::Result<()> + Send + 'scope,
) -> io::Result<()> {
    let reporter = reporter.clone();
    let watched = move || {
        if let Some(cores) = &cores {
            os::pin_to(cores);
        }
        let outcome = catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(io::Error::other("it panicked")));
        if let Err(error) = outcome {
            let _ = reporter
                .send(Report::ThreadFailed(format!("the kernel engine's {name} failed: {error}")));
        }
    };
    Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn_scoped(scope, watched).map(drop)
}

struct Campaign<'a, 'b> {
    jobs: &'a [Job<'a>],
    workloads: &'a [Workload<'a>],
    lab_of_job: Vec<Result<usize, EngineError>>,
    sockets: Vec<SocketSource>,
    relay: &'b Relay,
    workers: Sides<WorkerHandle<'a>>,
    schedule: Schedule<'a>,
    in_flight: HashMap<ClientId, Attempt>,
    deadlines: BTreeSet<(Nanos, ClientId)>,
    failed: Vec<bool>,
    connections: u64,
    clock: Clock,
    began: SystemTime,
    sink: &'b mut dyn Sink,
}

struct Attempt {
    id: SampleId,
    deadline: Nanos,
    logs: Sides<Option<Box<SideLog>>>,
    /// The tapped packets, once the attempt has been ended.
    packets: Option<Vec<TappedPacket>>,
}

impl Campaign<'_, '_> {
    fn run(&mut self, reports: &Receiver<Report>, max_in_flight: usize) -> Result<(), EngineError> {
        const STOP_CHECK: Nanos = Nanos::millis(100);
        let mut has_more = true;
        while (has_more || !self.in_flight.is_empty()) && !self.sink.wants_to_stop() {
            let now = self.clock.now();
            let has_room = has_more && self.in_flight.len() < max_in_flight;
            if has_room && (self.in_flight.is_empty() || now >= self.schedule.next_start()) {
                has_more = self.begin(now)?;
                continue;
            }
            let deadline = self.deadlines.first().copied();
            if let Some((_, client)) = deadline.filter(|(deadline, _)| *deadline <= now) {
                self.end(client);
                continue;
            }
            let next_start = if has_room { self.schedule.next_start() } else { Nanos::NEVER };
            let wake = deadline.map_or(next_start, |(deadline, _)| deadline.min(next_start));
            match reports.recv_timeout((wake - now).min(STOP_CHECK).into()) {
                Ok(Report::Log(client, side, log)) => self.take_log(client, side, log),
                Ok(Report::ThreadFailed(reason)) => return Err(EngineError(reason)),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Begins the next sample, and returns whether there was one.
    fn begin(&mut self, now: Nanos) -> Result<bool, EngineError> {
        let mut ended = Vec::new();
        let id = self.schedule.begin(now, &mut ended);
        for job in ended {
            self.sink.end_job(job);
        }
        let Some(id) = id else { return Ok(false) };
        let (job, workload) = (&self.jobs[id.job], &self.workloads[id.job]);
        let lab = match self.lab_of_job[id.job].clone() {
            Ok(lab) => lab,
            Err(error) => {
                self.fail(id.job, error);
                return Ok(true);
            }
        };
        let (client, cell, socket) =
            (ClientId::of_connection(self.connections), job.cell, self.sockets[lab].next()?);
        self.connections += 1;
        let seed = Seed::of_cell(job.seed, cell).of_sample(id.index);
        let began = self.clock.now();
        self.relay.open(client, lab, Sides::from_fn(|side| Link::new(cell, side, seed, began)));
        let mut logs = Sides::default();
        if workload.is_in_process() {
            self.workers.server.send(Request::Begin {
                client,
                cell,
                workload,
                on: Local::Listener(lab),
            });
        } else {
            logs = Sides { client: None, server: Some(Box::default()) };
        }
        self.workers.client.send(Request::Begin {
            client,
            cell,
            workload,
            on: Local::Client(socket),
        });

        // The timeout counts from the client's call to `connect`, which is yet to come.
        let deadline = self.clock.now() + cell.timeout + Nanos::millis(20);
        self.deadlines.insert((deadline, client));
        self.in_flight.insert(client, Attempt { id, deadline, logs, packets: None });
        Ok(true)
    }

    fn take_log(&mut self, client: ClientId, side: Side, log: Box<SideLog>) {
        let Some(attempt) = self.in_flight.get_mut(&client) else { return };
        let has_failed = log.ending != Ending::Done;
        attempt.logs[side] = Some(log);
        let has_both = attempt.logs[side.peer()].is_some();
        if has_failed || has_both {
            self.end(client);
        }
        if has_both && let Some(Attempt { id, logs, packets, .. }) = self.in_flight.remove(&client)
        {
            let logs = logs.map(|log| *log.unwrap_or_default());
            self.deliver_sample(id, logs, packets.unwrap_or_default());
        }
    }

    /// Cuts the link first, so that closing the sockets is not part of the sample.
    fn end(&mut self, client: ClientId) {
        let Some(attempt) = self.in_flight.get_mut(&client).filter(|each| each.packets.is_none())
        else {
            return;
        };
        self.deadlines.remove(&(attempt.deadline, client));
        attempt.packets = Some(self.relay.close(client));
        Side::BOTH.into_iter().for_each(|side| self.workers[side].send(Request::End(client)));
    }

    fn deliver_sample(&mut self, id: SampleId, logs: Sides<SideLog>, packets: Vec<TappedPacket>) {
        let job = &self.jobs[id.job];
        match Observation::new(job, &self.workloads[id.job], id, logs, packets) {
            _ if self.failed[id.job] => {}
            Err(error) => self.fail(id.job, error),
            Ok(Observation { sample, transcript, wire, packets, bytes, called }) => {
                let captured = Some((self.began + Duration::from(called), &bytes[..]));
                let (transcript, wire, packets) = (&transcript, &wire, &packets[..]);
                let job = id.job;
                self.sink.take(Handshake { job, sample, transcript, wire, packets, captured });
                if self.schedule.finish(id.job, &sample) {
                    self.sink.end_job(id.job);
                }
            }
        }
    }

    fn fail(&mut self, job: usize, error: EngineError) {
        self.failed[job] = true;
        self.schedule.stop(job);
        self.sink.fail_job(job, error);
    }
}

/// The threads must stop however the campaign ends, or their scope would wait for ever.
impl Drop for Campaign<'_, '_> {
    fn drop(&mut self) {
        self.relay.stop();
        Side::BOTH.into_iter().for_each(|side| self.workers[side].send(Request::Stop));
    }
}
