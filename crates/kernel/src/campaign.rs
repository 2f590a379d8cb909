//! Runs jobs concurrently. The calling thread begins handshakes and collects their samples. The
//! relay and the two workers have threads of their own, so that the sink's work delays no packet.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, Scope};
use std::time::{Duration, Instant, SystemTime};

use nix::sched::CpuSet;
use pqshake_capture::{ClientId, server_address};
use pqshake_command::{Launcher, Programs};
use pqshake_link::{Link, Seed};
use pqshake_model::{EngineError, Handshake, Job, Nanos, Side, Sides, Sink};

use crate::attempt::{Attempt, Review};
use crate::endpoint::Workload;
use crate::lab::{PROCESS_ADDRESS_BITS, SocketSource};
use crate::labs::Labs;
use crate::observation::Observation;
use crate::os;
use crate::programs::{Fault, LabPrograms};
use crate::relay::{Clock, Relay};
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
    programs: &Programs,
    sink: &mut dyn Sink,
) -> Result<(), EngineError> {
    let descriptors = os::max_descriptors();
    let Labs { of_job: lab_of_job, ends, listeners, sockets, programs } =
        Labs::build(jobs, workloads, programs);
    // Each handshake has two sockets, and the other half is left to the labs and the sink.
    let max_in_flight = concurrency.unwrap_or(MAX_IN_FLIGHT).min((descriptors / 4) as usize).max(1);

    let no_start =
        |error: io::Error| EngineError(format!("cannot start the kernel engine: {error}"));
    let (clock, began) = (Clock(Instant::now()), SystemTime::now());
    let ((reporter, reports), is_over) = (channel(), &AtomicBool::new(false));
    let relay = &Relay::new(ends, reporter.clone(), clock).map_err(no_start)?;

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
            programs: &programs,
            loads: programs.iter().map(|programs| Load::new(programs, max_in_flight)).collect(),
            waiting: None,
            is_over,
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
        for launcher in programs.iter().flat_map(|programs| &programs.client) {
            let watch = || LabPrograms::watch_clients(launcher, &reporter, is_over);
            spawn(scope, "watcher", None, &reporter, watch).map_err(no_start)?;
        }
        campaign.run(&reports, max_in_flight)
    })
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
    programs: &'b [LabPrograms],
    loads: Vec<Load>,
    /// The next sample, while its lab has no room for it.
    waiting: Option<SampleId>,
    is_over: &'b AtomicBool,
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

/// How many handshakes one lab has under way, and may have.
struct Load {
    in_flight: usize,
    limit: usize,
    /// Until one client's process has run, nobody knows how far apart they must start.
    is_client_untried: bool,
}

impl Load {
    fn new(programs: &LabPrograms, max_in_flight: usize) -> Self {
        const MAX_CLIENT_PROCESSES: usize = 64;
        let of_clients = programs.client.as_ref().map(|_| MAX_CLIENT_PROCESSES);
        let limit = programs.capacity.into_iter().chain(of_clients).fold(max_in_flight, usize::min);
        Self { in_flight: 0, limit, is_client_untried: programs.client.is_some() }
    }

    fn has_room(&self) -> bool {
        self.in_flight < if self.is_client_untried { 1 } else { self.limit }
    }
}

impl Campaign<'_, '_> {
    fn run(&mut self, reports: &Receiver<Report>, max_in_flight: usize) -> Result<(), EngineError> {
        const STOP_CHECK: Nanos = Nanos::millis(100);
        let mut has_more = true;
        while (has_more || !self.in_flight.is_empty()) && !self.sink.wants_to_stop() {
            let now = self.clock.now();
            let has_room = has_more
                && self.in_flight.len() < max_in_flight
                && self.waiting.is_none_or(|id| self.has_room_for(id));
            if has_room && (self.in_flight.is_empty() || now >= self.schedule.next_start()) {
                has_more = self.begin_next(now)?;
                continue;
            }
            let deadline = self.deadlines.first().copied();
            if let Some((_, client)) = deadline.filter(|(deadline, _)| *deadline <= now) {
                self.review(client);
                continue;
            }
            let next_start = if has_room { self.schedule.next_start() } else { Nanos::NEVER };
            let wake = deadline.map_or(next_start, |(deadline, _)| deadline.min(next_start));
            match reports.recv_timeout((wake - now).min(STOP_CHECK).into()) {
                Ok(Report::Log(client, side, log)) => self.take_log(client, side, log),
                Ok(Report::Arrival(client))
                    if self.in_flight.get(&client).is_some_and(|it| it.logs.client.is_some()) =>
                {
                    self.review(client)
                }
                Ok(Report::ThreadFailed(reason)) => return Err(EngineError(reason)),
                Ok(Report::Arrival(_)) | Err(_) => {}
            }
        }
        Ok(())
    }

    fn has_room_for(&self, id: SampleId) -> bool {
        self.lab_of_job[id.job].as_ref().ok().is_none_or(|lab| self.loads[*lab].has_room())
    }

    /// Begins the next sample or has it wait, and returns whether there was one.
    fn begin_next(&mut self, now: Nanos) -> Result<bool, EngineError> {
        let mut ended = Vec::new();
        let id = match self.waiting.take() {
            Some(id) => {
                self.schedule.space_after(id.job, now);
                Some(id)
            }
            None => self.schedule.begin(now, &mut ended),
        };
        for job in ended {
            self.sink.end_job(job);
        }
        let Some(id) = id else { return Ok(false) };
        match self.lab_of_job[id.job].clone() {
            _ if self.failed[id.job] => {}
            Err(error) => self.fail(id.job, error),
            Ok(lab) if self.loads[lab].has_room() => self.begin(id, lab)?,
            Ok(_) => self.waiting = Some(id),
        }
        Ok(true)
    }

    fn begin(&mut self, id: SampleId, lab: usize) -> Result<(), EngineError> {
        let (job, workload, programs) =
            (&self.jobs[id.job], &self.workloads[id.job], &self.programs[lab]);
        let (client, cell) = (self.next_client(workload), job.cell);
        let socket =
            programs.client.is_none().then(|| self.sockets[lab].next(Side::Client)).transpose()?;
        self.loads[lab].in_flight += 1;
        let seed = Seed::of_cell(job.seed, cell).of_sample(id.index);
        let began = self.clock.now();
        self.relay.open(client, lab, Sides::from_fn(|side| Link::new(cell, side, seed, began)));
        if programs.server.is_none() {
            self.workers.server.send(Request::Begin {
                client,
                cell,
                workload,
                on: Local::Listener(lab),
            });
        }
        if let Some(socket) = socket {
            self.workers.client.send(Request::Begin {
                client,
                cell,
                workload,
                on: Local::Client(socket),
            });
        }
        if let Some(launcher) = &programs.client {
            let ip = cell.network.ip;
            launcher
                .start(client.0, SocketAddr::new(client.address(ip), server_address(ip).port()))?;
        }
        // The timeout counts from the client's call to `connect`, which is yet to come.
        let wait = if workload.has_process() {
            Nanos::millis(250)
        } else {
            cell.timeout + Nanos::millis(20)
        };
        let deadline = self.clock.now() + wait;
        self.deadlines.insert((deadline, client));
        let (logs, packets, fault) = Default::default();
        self.in_flight.insert(client, Attempt { id, lab, began, deadline, logs, packets, fault });
        Ok(())
    }

    fn next_client(&mut self, workload: &Workload) -> ClientId {
        let addresses =
            if workload.has_process() { (1 << PROCESS_ADDRESS_BITS) - 2 } else { u64::MAX };
        loop {
            let client = ClientId::of_connection(self.connections % addresses);
            self.connections += 1;
            if !self.in_flight.contains_key(&client) {
                return client;
            }
        }
    }

    /// Ends an attempt whose time is up, or whose packets show that it is over.
    fn review(&mut self, client: ClientId) {
        let Some(attempt) = self.in_flight.get_mut(&client).filter(|each| each.packets.is_none())
        else {
            return;
        };
        let (cell, workload) = (self.jobs[attempt.id.job].cell, &self.workloads[attempt.id.job]);
        let review = match workload.has_process() {
            true => attempt.review(cell, workload, &self.relay.packets(client), self.clock.now()),
            false => Review::End,
        };
        match review {
            Review::Again(deadline) => {
                self.deadlines
                    .remove(&(std::mem::replace(&mut attempt.deadline, deadline), client));
                self.deadlines.insert((deadline, client));
                return;
            }
            Review::Fail(fault) => attempt.fault = Some(fault),
            Review::End => {}
        }
        self.end(client);
    }

    fn take_log(&mut self, client: ClientId, side: Side, log: Box<SideLog>) {
        let Some(attempt) = self.in_flight.get_mut(&client) else { return };
        let has_failed = log.ending != Ending::Done;
        attempt.logs[side] = Some(log);
        if has_failed || attempt.logs[side.peer()].is_some() {
            self.end(client);
        } else if self.workloads[attempt.id.job].has_process() {
            self.review(client);
        }
    }

    /// Cuts the link first, so that closing the sockets is not part of the sample. The sample follows
    /// once both sides have reported.
    fn end(&mut self, client: ClientId) {
        let Some(attempt) = self.in_flight.get_mut(&client) else { return };
        if attempt.packets.is_none() {
            self.deadlines.remove(&(attempt.deadline, client));
            attempt.packets = Some(self.relay.close(client));
            Side::BOTH.into_iter().for_each(|side| self.workers[side].send(Request::End(client)));
            let programs = &self.programs[attempt.lab];
            if let Some(launcher) =
                programs.client.as_ref().filter(|_| attempt.logs.client.is_none())
            {
                launcher.stop(client.0);
            }
            if let Some(server) = &programs.server {
                // Its CPU time belongs to one handshake only if it has one at a time.
                let cpu =
                    (self.loads[attempt.lab].limit == 1).then(|| server.cpu_since_last_asked());
                attempt.logs.server =
                    Some(SideLog { cpu: cpu.flatten(), ..SideLog::default() }.into());
            }
        }
        if attempt.logs.client.is_some()
            && attempt.logs.server.is_some()
            && let Some(attempt) = self.in_flight.remove(&client)
        {
            self.deliver_sample(attempt);
        }
    }

    fn deliver_sample(&mut self, Attempt { id, lab, began, logs, packets, fault, .. }: Attempt) {
        let (job, programs, load) = (&self.jobs[id.job], &self.programs[lab], &mut self.loads[lab]);
        (load.in_flight, load.is_client_untried) = (load.in_flight - 1, false);
        let (logs, packets) =
            (logs.map(|log| *log.unwrap_or_default()), packets.unwrap_or_default());
        let (exit, has_connected) = (logs.client.exit.clone(), !packets.is_empty());
        let observation = match fault {
            _ if self.failed[id.job] => return,
            None if exit.is_some() && !has_connected => Err(Fault::never_connected()),
            None => Observation::new(job, &self.workloads[id.job], id, logs, packets)
                .map_err(Fault::Other),
            Some(fault) => Err(fault),
        };
        match observation {
            Err(fault) => self.fail(id.job, programs.explain(fault, exit.as_ref())),
            Ok(Observation { sample, transcript, wire, packets, bytes, called }) => {
                programs.client.iter().for_each(Launcher::note_success);
                // The time that a client took to start shows what its children cost too.
                let of_client = exit.map_or(Nanos::ZERO, |exit| exit.cpu.max(called - began));
                let of_server =
                    programs.server.as_ref().map_or(Nanos::ZERO, |server| server.answer_time);
                self.schedule.expect_cpu(id.job, of_client + of_server);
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
        self.is_over.store(true, Ordering::Relaxed);
        Side::BOTH.into_iter().for_each(|side| self.workers[side].send(Request::Stop));
    }
}
