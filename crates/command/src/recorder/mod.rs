//! Records handshakes with other programs, over this host's loopback.

mod conversation;
mod nagle;
mod tap;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, ppoll};
use pqshake_model::{EngineError, Nagle, Nanos, Process, Setup, Side, Sides, Step, record};
use pqshake_tls::{Peers, RecordedHandshake};
use socket2::{Domain, Socket, Type};

use crate::scheduling::SharedCore;
use crate::{
    Awaited, Launcher, NEVER_CONNECTED, Programs, RunningServer, Status, Surroundings, TIMEOUT,
};
pub(crate) use conversation::{Conversation, Failure, Mode};
pub(crate) use tap::Tap;

/// How long a handshake is made anew because two writes were read as one, or a probe showed nothing.
const MAX_RETRYING: Duration = Duration::from_secs(3);
const MAX_TRIES: usize = 100;

/// Dropping it ends the programs.
pub struct LoopbackRecorder<'a> {
    peers: Peers<'a>,
    server: Option<RunningServer>,
    client: Option<Launcher>,
    nagle: Sides<Nagle>,
    /// What each of the server's records costs the client, as a measure of its share in the answer's time.
    record_costs: Vec<Nanos>,
    /// Whether it has proved possible to read each write on its own.
    can_separate: bool,
    clients_started: std::cell::Cell<u32>,
}

/// One connection, and what its mode found.
struct Trial {
    handshake: RecordedHandshake,
    has_merged_writes: bool,
    nagle: Option<bool>,
    record_costs: Vec<Nanos>,
}

impl<'a> LoopbackRecorder<'a> {
    /// Starts any server, and makes the few handshakes that show how the programs behave.
    pub fn start(
        setup: &Setup,
        peers: Peers<'a>,
        programs: &Programs,
    ) -> Result<Self, EngineError> {
        let mut launchers = Sides::<Option<Launcher>>::default();
        for (side, peer) in setup.processes() {
            let surroundings = Surroundings { namespaces: None, nagle: false, timeout: TIMEOUT };
            launchers[side] =
                Some(Launcher::new(programs.get(side, peer)?, peers.endpoints, surroundings)?);
        }
        let start = |launcher| {
            let address = listen().map_err(no_loopback)?.1;
            RunningServer::start(launcher, address, &peers, &mut new_socket)
        };
        let (server, client) = (launchers.server.map(start).transpose()?, launchers.client);
        let (nagle, record_costs, clients_started) = Default::default();
        let mut recorder = Self {
            peers,
            server,
            client,
            nagle,
            record_costs,
            can_separate: true,
            clients_started,
        };
        let first = recorder.separated()?;
        recorder.can_separate = !first.has_merged_writes;
        for (side, _) in setup.processes().filter(|(_, peer)| peer.command.is_some()) {
            recorder.nagle[side] = recorder.probe_nagle(side, &first)?;
        }
        if let Some(client) = &recorder.client {
            let answer = first.handshake.steps.client.iter().filter(|step| step.needs > 0);
            let pause = answer.map(|step| step.compute).sum::<Nanos>() * 2 + Nanos::millis(1);
            recorder.record_costs = recorder.connect(Mode::Stepwise(client, pause))?.record_costs;
        }
        Ok(recorder)
    }

    pub fn record(&self) -> Result<RecordedHandshake, EngineError> {
        let mut handshake = self.separated()?.handshake;
        self.spread_over_records(&mut handshake);
        Ok(handshake)
    }

    fn separated(&self) -> Result<Trial, EngineError> {
        let mut trial = self.connect(Mode::Plain)?;
        for mode in
            retries().map(|number| if number % 3 < 2 { Mode::SharingCore } else { Mode::Plain })
        {
            if !trial.has_merged_writes || !self.can_separate {
                break;
            }
            trial = self.connect(mode)?;
        }
        Ok(trial)
    }

    fn probe_nagle(&self, side: Side, first: &Trial) -> Result<Nagle, EngineError> {
        let writes =
            Vec::from_iter(first.handshake.steps[side].iter().filter(|step| step.writes > 0));
        let has_second_write = writes.windows(2).any(|pair| pair[0].needs == pair[1].needs);
        if !has_second_write && !first.has_merged_writes {
            return Ok(Nagle::Off);
        }
        for _ in retries() {
            if let Some(is_on) = self.connect(Mode::ProbingNagle(side))?.nagle {
                return Ok(if is_on { Nagle::On } else { Nagle::Off });
            }
        }
        Ok(if has_second_write { Nagle::Unknown } else { Nagle::Off })
    }

    /// A client works on each record as it comes, so on a network it has less left to do after the last.
    fn spread_over_records(&self, handshake: &mut RecordedHandshake) {
        let RecordedHandshake { steps: Sides { client: steps, .. }, marks, wire, .. } = handshake;
        let flight = marks.flights().server;
        let records =
            record::ranges(&wire.server[..flight.end as usize]).map(|record| record.end as u32);
        let answer = steps.iter().position(|step| step.needs == flight.end);
        let (records, costs) = (Vec::from_iter(records), &self.record_costs);
        let Some(index) = answer.filter(|_| records.len() == costs.len()) else { return };
        let given = steps[..index].last().map_or(0, |step| step.needs);
        let costs = Vec::from_iter(records.into_iter().zip(costs).filter(|(end, _)| *end > given));
        let (whole, total) = (steps[index], costs.iter().map(|(_, cost)| cost.0).sum::<u64>());
        let part = |(needs, cost): &(u32, &Nanos)| Step {
            needs: *needs,
            compute: whole.compute.scaled(cost.0 as f64 / total as f64),
            writes: if *needs == flight.end { whole.writes } else { 0 },
        };
        if total > 0 {
            steps.splice(index..=index, costs.iter().map(part));
        }
    }

    fn connect(&self, mode: Mode) -> Result<Trial, EngineError> {
        let id = self.clients_started.replace(self.clients_started.get() + 1);
        let client = self.client.as_ref().map(|launcher| accept(launcher, id)).transpose()?;
        let server = self.server.as_ref().map(|server| {
            server.cpu_since_last_asked();
            server.connect(&mut new_socket).map_err(|error| server.explain(&error.to_string()))
        });
        let (listener, client) = client.unzip();
        let taps = Sides { client, server: server.transpose()? };
        let mut exit = None;
        let outcome = self.converse(taps, mode, &mut exit);
        drop(listener);
        let mut trial = outcome.map_err(|failure| self.explain(failure, id, exit.take()))?;
        if let Some((launcher, status)) = self.client.as_ref().zip(exit.as_ref()) {
            if !status.is_success() {
                return Err(launcher.explain("", Some(status)));
            }
            launcher.note_success();
        }
        let cpu = Sides {
            client: exit.map(|status| status.cpu),
            server: self.server.as_ref().and_then(RunningServer::cpu_since_last_asked),
        };
        let has_merged_writes = trial.has_merged_writes;
        let process = |side| Process { nagle: self.nagle[side], cpu: cpu[side], has_merged_writes };
        trial.handshake.processes =
            Sides::from_fn(|side| self.peers.is_process(side).then(|| process(side)));
        Ok(trial)
    }

    fn converse(
        &self,
        taps: Sides<Option<Tap>>,
        mode: Mode,
        exit: &mut Option<Status>,
    ) -> Result<Trial, Failure> {
        let mut conversation = Conversation::new(&self.peers, taps, mode)?;
        if let Some(server) = self.server.as_ref().filter(|_| self.client.is_some()) {
            conversation.server_pause = server.answer_time;
        }
        let launchers = self.client.iter().chain(self.server.iter().map(|server| &server.launcher));
        let threads = launchers.flat_map(|launcher| launcher.cpu_usage().threads());
        let shared_core = matches!(mode, Mode::SharingCore).then(|| SharedCore::with(threads));
        conversation
            .handshake(&|| self.server.iter().all(|server| server.check_running().is_ok()))?;
        drop(shared_core);
        let handshake = conversation.recorded()?;
        let has_merged_writes = Side::BOTH
            .into_iter()
            .any(|side| conversation.tap(side).is_some_and(|tap| tap.has_merged_writes));
        let (nagle, record_costs) =
            (conversation.nagle, std::mem::take(&mut conversation.record_costs));
        let began = Instant::now();
        while let Some(client) = self.client.as_ref().filter(|_| exit.is_none()) {
            if Nanos::from(began.elapsed()) > TIMEOUT {
                return Err(Failure::Stayed);
            }
            conversation.relay();
            *exit =
                client.next_status(Nanos::micros(500)).map_err(|error| Failure::Other(error.0))?;
        }
        conversation.close(Nanos::millis(200)).map(|()| Trial {
            handshake,
            has_merged_writes,
            nagle,
            record_costs,
        })
    }

    fn explain(&self, failure: Failure, id: u32, exit: Option<Status>) -> EngineError {
        let status = self.client.as_ref().and_then(|client| exit.or_else(|| stop(client, id)));
        match (failure, &self.client, &self.server) {
            (Failure::Hung(Side::Server), _, Some(server)) => {
                server.explain_hang(Awaited::Handshake)
            }
            (Failure::Hung(_), Some(client), _) => {
                client.explain_hang(Awaited::Handshake, status.as_ref())
            }
            (Failure::Stayed, Some(client), _) => {
                client.explain_hang(Awaited::Exit, status.as_ref())
            }
            (Failure::Refused(problem) | Failure::Other(problem), client, server) => {
                match (client, server) {
                    (Some(client), None) => client.explain(&problem, status.as_ref()),
                    (Some(client), Some(server)) if server.check_running().is_ok() => {
                        client.explain(&problem, status.as_ref())
                    }
                    (_, Some(server)) => server.explain(&problem),
                    (None, None) => EngineError(problem),
                }
            }
            (Failure::Hung(_) | Failure::Stayed, ..) => {
                EngineError("the handshake did not finish".into())
            }
        }
    }
}

/// Starts a client, and gives its first connection. Any others wait in the listener's queue.
fn accept(launcher: &Launcher, id: u32) -> Result<(Socket, Tap), EngineError> {
    let (listener, address) = listen().map_err(no_loopback)?;
    launcher.start(id, address)?;
    let began = Instant::now();
    while Nanos::from(began.elapsed()) < TIMEOUT {
        let mut watched = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
        if ppoll(&mut watched, Some(Duration::from_millis(20).into()), None) == Ok(1) {
            let tap = Tap::new(listener.accept().map_err(no_loopback)?.0);
            return Ok((listener, tap));
        }
        if let Some(status) = launcher.next_status(Nanos::ZERO)? {
            return Err(launcher.explain(NEVER_CONNECTED, Some(&status)));
        }
    }
    Err(launcher.explain_hang(Awaited::Address, stop(launcher, id).as_ref()))
}

fn retries() -> impl Iterator<Item = usize> {
    let began = Instant::now();
    (0..MAX_TRIES).take_while(move |_| began.elapsed() < MAX_RETRYING)
}

fn stop(launcher: &Launcher, id: u32) -> Option<Status> {
    launcher.stop(id);
    launcher.next_status(TIMEOUT).ok()?
}

fn new_socket() -> io::Result<Socket> {
    Socket::new(Domain::IPV4, Type::STREAM, None)
}

/// On a port that is free.
fn listen() -> io::Result<(Socket, SocketAddr)> {
    let listener = new_socket()?;
    Tap::prepare(&listener)?;
    listener.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
    listener.listen(16)?;
    let address = listener.local_addr()?.as_socket().ok_or(io::ErrorKind::AddrNotAvailable)?;
    Ok((listener, address))
}

fn no_loopback(error: io::Error) -> EngineError {
    EngineError(format!("cannot listen on loopback, which recording a command needs: {error}"))
}
