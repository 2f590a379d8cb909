//! Runs jobs side by side. The calling thread begins and gathers handshakes; the relay and the
//! two workers have threads of their own, so that the sink's work delays no packet.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::net::Ipv4Addr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{Builder, Scope};
use std::time::{Duration, Instant, SystemTime};

use nix::sched::CpuSet;
use pqshake_capture::{SERVER_ADDRESS, client_address};
use pqshake_link::{Link, Luck};
use pqshake_model::{Cell, EngineError, Handshake, Job, Nanos, Side, Sides, Sink};
use pqshake_tls::{Launch, Listen};

use crate::lab::{Lab, Profile, SocketSource};
use crate::observation::Observation;
use crate::relay::{Clock, Relay, Seen};
use crate::schedule::{Schedule, Turn};
use crate::speaker::Part;
use crate::worker::{Ending, Order, Orders, Report, SideLog, Worker};

const MAX_UNDER_WAY: usize = 4000;
/// Some signers keep megabytes on the stack.
const STACK_BYTES: usize = 64 << 20;

pub(crate) fn run<'a>(
    jobs: &'a [Job<'a>],
    parts: &'a [Part<'a>],
    concurrency: Option<usize>,
    sink: &mut dyn Sink,
) -> Result<(), EngineError> {
    let descriptors = crate::scheduling::most_descriptors();
    let (labs, lab_of_job) = build_labs(jobs, parts);
    let (devices, (listeners, sockets)): (Vec<_>, (Vec<_>, Vec<_>)) =
        labs.into_iter().map(|lab| (lab.devices, (lab.listener, lab.sockets))).unzip();
    // Each handshake has two sockets, and the other half is left to the labs and the sink.
    let most_under_way =
        concurrency.unwrap_or(MAX_UNDER_WAY).min((descriptors / 4) as usize).max(1);

    let broken = |error: io::Error| EngineError(format!("cannot start the kernel engine: {error}"));
    let (clock, began) = (Clock(Instant::now()), SystemTime::now());
    let relay = &Relay::new(devices, clock).map_err(broken)?;
    let (reporter, reports) = channel();
    let listeners = listeners.into_iter().flatten().collect();
    let (client, to_client) =
        Worker::new(Side::Client, Vec::new(), reporter.clone(), clock).map_err(broken)?;
    let (server, to_server) =
        Worker::new(Side::Server, listeners, reporter.clone(), clock).map_err(broken)?;
    std::thread::scope(|scope| {
        let mut campaign = Campaign {
            jobs,
            parts,
            lab_of_job,
            sockets,
            relay,
            workers: Sides { client: to_client, server: to_server },
            schedule: Schedule::new(jobs),
            under_way: HashMap::new(),
            deadlines: BTreeSet::new(),
            failed: vec![false; jobs.len()],
            connections: 0,
            clock,
            began,
            sink,
        };
        let (relays_core, other_cores) = crate::scheduling::cores_apart().unzip();
        spawn(scope, "relay", relays_core, &reporter, || relay.run()).map_err(broken)?;
        spawn(scope, "client", other_cores, &reporter, || client.run()).map_err(broken)?;
        spawn(scope, "server", None, &reporter, || server.run()).map_err(broken)?;
        campaign.run(&reports, most_under_way)
    })
}

/// The labs that could be built, and for each job its lab's place or why it has none.
fn build_labs(jobs: &[Job], parts: &[Part]) -> (Vec<Lab>, Vec<Result<usize, EngineError>>) {
    let (mut labs, mut places) = (Vec::new(), HashMap::new());
    let lab_of_job = jobs.iter().zip(parts).map(|(Job { cell, .. }, part)| {
        let build = || {
            labs.push(build_lab(cell, part)?);
            Ok(labs.len() - 1)
        };
        // A command serves one configuration, so only cells that agree on it can share a lab.
        let server = (&cell.server, &cell.tls, cell.nagle, cell.timeout);
        let configuration = (!part.has_own_server()).then_some(server);
        places.entry((Profile::of(cell), configuration)).or_insert_with(build).clone()
    });
    let lab_of_job = lab_of_job.collect();
    (labs, lab_of_job)
}

pub(crate) fn build_lab(cell: &Cell, part: &Part) -> Result<Lab, EngineError> {
    let Part::Tls(_, Launch::Command(prepare)) = part else {
        return Lab::build(Profile::of(cell), None);
    };
    let listen = Listen {
        address: SERVER_ADDRESS.into(),
        max_descriptors: crate::scheduling::most_descriptors(),
    };
    Lab::build(Profile::of(cell), Some(&mut prepare(listen)?))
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
            crate::scheduling::keep_to(cores);
        }
        let outcome = catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(io::Error::other("it panicked")));
        if let Err(error) = outcome {
            let _ = reporter
                .send(Report::Broken(format!("the kernel engine's {name} failed: {error}")));
        }
    };
    Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn_scoped(scope, watched).map(drop)
}

struct Campaign<'a, 'b> {
    jobs: &'a [Job<'a>],
    parts: &'a [Part<'a>],
    lab_of_job: Vec<Result<usize, EngineError>>,
    sockets: Vec<SocketSource>,
    relay: &'b Relay,
    workers: Sides<Orders<'a>>,
    schedule: Schedule<'a>,
    under_way: HashMap<Ipv4Addr, Attempt>,
    deadlines: BTreeSet<(Nanos, Ipv4Addr)>,
    failed: Vec<bool>,
    connections: u64,
    clock: Clock,
    began: SystemTime,
    sink: &'b mut dyn Sink,
}

struct Attempt {
    turn: Turn,
    deadline: Nanos,
    logs: Sides<Option<Box<SideLog>>>,
    /// Once it has been ended.
    packets: Option<Vec<Seen>>,
}

impl Campaign<'_, '_> {
    fn run(
        &mut self,
        reports: &Receiver<Report>,
        most_under_way: usize,
    ) -> Result<(), EngineError> {
        const STOP_CHECK: Nanos = Nanos::millis(100);
        let mut has_more = true;
        while (has_more || !self.under_way.is_empty()) && !self.sink.wants_to_stop() {
            let now = self.clock.now();
            let has_room = has_more && self.under_way.len() < most_under_way;
            if has_room && (self.under_way.is_empty() || now >= self.schedule.next_start()) {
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
                Ok(Report::Broken(reason)) => return Err(EngineError(reason)),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Says whether there was a sample left to begin.
    fn begin(&mut self, now: Nanos) -> Result<bool, EngineError> {
        let mut ended = Vec::new();
        let turn = self.schedule.begin(now, &mut ended);
        ended.into_iter().for_each(|job| self.sink.end_job(job));
        let Some(turn) = turn else { return Ok(false) };
        let (job, part) = (&self.jobs[turn.job], &self.parts[turn.job]);
        let lab = match self.lab_of_job[turn.job].clone() {
            Ok(lab) => lab,
            Err(error) => {
                self.fail(turn.job, error);
                return Ok(true);
            }
        };
        let (client, cell, socket) =
            (client_address(self.connections), job.cell, self.sockets[lab].next()?);
        self.connections += 1;
        let luck = Luck::of_cell(job.seed, cell).of_sample(turn.index);
        self.relay.open(client, lab, Sides::from_fn(|side| Link::new(cell, side, luck)));
        let mut logs = Sides::default();
        if part.has_own_server() {
            self.workers.server.give(Order::Begin { client, cell, part, socket: None });
        } else {
            logs = Sides { client: None, server: Some(Box::default()) };
        }
        self.workers.client.give(Order::Begin { client, cell, part, socket: Some(socket) });

        // A moment later than the timeout, which counts from the client's own call.
        let deadline = self.clock.now() + cell.timeout + Nanos::millis(20);
        self.deadlines.insert((deadline, client));
        self.under_way.insert(client, Attempt { turn, deadline, logs, packets: None });
        Ok(true)
    }

    fn take_log(&mut self, client: Ipv4Addr, side: Side, log: Box<SideLog>) {
        let Some(attempt) = self.under_way.get_mut(&client) else { return };
        let is_hopeless = log.ending != Ending::Done;
        attempt.logs[side] = Some(log);
        let has_both = attempt.logs[side.peer()].is_some();
        if is_hopeless || has_both {
            self.end(client);
        }
        if let Some(Attempt {
            turn,
            logs: Sides { client: Some(client), server: Some(server) },
            packets,
            ..
        }) = has_both.then(|| self.under_way.remove(&client)).flatten()
        {
            self.gather(
                turn,
                Sides { client: *client, server: *server },
                packets.unwrap_or_default(),
            );
        }
    }

    /// Cuts the link first, so that closing the sockets is not part of the sample.
    fn end(&mut self, client: Ipv4Addr) {
        let Some(attempt) = self.under_way.get_mut(&client).filter(|each| each.packets.is_none())
        else {
            return;
        };
        self.deadlines.remove(&(attempt.deadline, client));
        attempt.packets = Some(self.relay.close(client));
        Side::BOTH.into_iter().for_each(|side| self.workers[side].give(Order::End(client)));
    }

    fn gather(&mut self, turn: Turn, logs: Sides<SideLog>, packets: Vec<Seen>) {
        let job = &self.jobs[turn.job];
        match Observation::new(job, &self.parts[turn.job], turn, logs, packets) {
            _ if self.failed[turn.job] => {}
            Err(error) => self.fail(turn.job, error),
            Ok(Observation { sample, transcript, wire, packets, bytes, called }) => {
                let captured = Some((self.began + Duration::from(called), &bytes[..]));
                let (transcript, wire, packets) = (&transcript, &wire, &packets[..]);
                self.sink.take(Handshake {
                    job: turn.job,
                    sample,
                    transcript,
                    wire,
                    packets,
                    captured,
                });
                if self.schedule.finish(turn.job, &sample) {
                    self.sink.end_job(turn.job);
                }
            }
        }
    }

    fn fail(&mut self, job: usize, error: EngineError) {
        self.failed[job] = true;
        self.schedule.withdraw(job);
        self.sink.fail_job(job, error);
    }
}

/// However the campaign ends, its threads must, or their scope would wait for ever.
impl Drop for Campaign<'_, '_> {
    fn drop(&mut self) {
        self.relay.stop();
        Side::BOTH.into_iter().for_each(|side| self.workers[side].give(Order::Stop));
    }
}
