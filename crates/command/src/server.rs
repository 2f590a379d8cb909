//! A server that is running, and has shown that it makes the intended handshake.

use std::io;
use std::net::SocketAddr;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use pqshake_capture::Hellos;
use pqshake_model::{EngineError, Nanos, Sides};
use pqshake_tls::Peers;
use socket2::Socket;

use crate::cpu::CpuUsage;
use crate::negotiation::{hello_with_all_groups, names};
use crate::recorder::{Conversation, Failure, Mode, Tap};
use crate::supervisor::State;
use crate::{Awaited, Launcher, Status, TIMEOUT};

const ID: u32 = 0;

/// Makes a socket in the server's own network namespace.
pub type NewSocket<'a> = &'a mut dyn FnMut() -> io::Result<Socket>;

pub struct RunningServer {
    pub(crate) launcher: Launcher,
    address: SocketAddr,
    /// How long it took to answer a ClientHello, once warm.
    pub answer_time: Nanos,
    hello: Vec<u8>,
    ending: OnceLock<Status>,
    cpu: Mutex<CpuUsage>,
}

impl RunningServer {
    /// It is tried with pqshake's own client, which can see what another program's would not tell.
    pub fn start(
        launcher: Launcher,
        address: SocketAddr,
        peers: &Peers,
        new_socket: NewSocket,
    ) -> Result<Self, EngineError> {
        launcher.start(ID, address)?;
        let (answer_time, hello, ending, cpu) = Default::default();
        let mut server = Self { launcher, address, answer_time, hello, ending, cpu };
        let peers = &peers.with_own_client();
        let first = server.wait_until_listening(new_socket)?;
        server.try_handshake(first, peers, new_socket)?;
        let second =
            server.connect(new_socket).map_err(|error| server.explain(&error.to_string()))?;
        server.try_handshake(second, peers, new_socket)?;
        server.check_running()?;
        server.launcher.note_success();
        server.cpu_since_last_asked();
        Ok(server)
    }

    /// How many handshakes it has shown that it takes at once; `None` if it is known to take any number.
    /// `openssl s_server` takes one, and the others would be timed as they queue.
    pub fn try_capacity(&self, new_socket: NewSocket) -> Option<usize> {
        const MAX: usize = 128;
        const MAX_TIME: Nanos = Nanos::secs(1);
        if self.launcher.program.nginx.is_some() {
            return None;
        }
        let (began, mut open) = (Instant::now(), Vec::new());
        let timeout = (self.answer_time * 4).max(Nanos::millis(100));
        while open.len() < MAX && Nanos::from(began.elapsed()) < MAX_TIME {
            match self.answer_to(&self.hello, timeout, new_socket) {
                Some(tap) => open.push(tap),
                None => break,
            }
        }
        let capacity = std::mem::take(&mut open).len().max(1);
        std::thread::sleep((Nanos::millis(20) + self.answer_time).into());
        self.cpu_since_last_asked();
        Some(capacity)
    }

    /// `None` if it cannot be told apart.
    pub fn cpu_since_last_asked(&self) -> Option<Nanos> {
        let now = self.launcher.cpu_usage();
        let mut last = self.cpu.lock().unwrap_or_else(PoisonError::into_inner);
        let before = std::mem::replace(&mut *last, now);
        last.since(&before)
    }

    pub fn check_running(&self) -> Result<(), EngineError> {
        self.wait_for_ending(Nanos::ZERO)
            .map_or(Ok(()), |status| Err(self.launcher.explain("", Some(status))))
    }

    /// The error for a problem in a handshake with it. If it has ended, that is the problem.
    pub fn explain(&self, problem: &str) -> EngineError {
        match self.wait_for_ending(Nanos::millis(50)) {
            Some(status) => self.launcher.explain("", Some(status)),
            None => self.launcher.explain(problem, self.status().as_ref()),
        }
    }

    pub fn explain_hang(&self, expected: Awaited) -> EngineError {
        self.launcher.explain_hang(expected, self.status().as_ref())
    }

    pub(crate) fn connect(&self, new_socket: NewSocket) -> io::Result<Tap> {
        Tap::connect(new_socket()?, self.address)
    }

    fn wait_until_listening(&self, new_socket: NewSocket) -> Result<Tap, EngineError> {
        let began = Instant::now();
        while Nanos::from(began.elapsed()) < TIMEOUT {
            if let Some(status) = self.wait_for_ending(Nanos::millis(5)) {
                let problem = format!("{} did not start", self.launcher.program.name);
                return Err(self.launcher.explain(&problem, Some(status)));
            }
            if let Ok(tap) = self.connect(new_socket) {
                return Ok(tap);
            }
        }
        Err(self.explain_hang(Awaited::Address))
    }

    fn try_handshake(
        &mut self,
        tap: Tap,
        peers: &Peers,
        new_socket: NewSocket,
    ) -> Result<(), EngineError> {
        let taps = Sides { client: None, server: Some(tap) };
        let outcome = Conversation::new(peers, taps, Mode::Plain).and_then(|mut conversation| {
            conversation.handshake(&|| self.check_running().is_ok())?;
            let recorded = conversation.recorded()?;
            conversation.close(Nanos::secs(1)).map(|()| recorded)
        });
        match outcome {
            Ok(recorded) => {
                self.answer_time = recorded.steps.server.iter().map(|step| step.compute).sum();
                self.hello =
                    recorded.wire.client[..recorded.marks.client_hello_end as usize].into();
                Ok(())
            }
            Err(Failure::Hung(_) | Failure::Stayed) => Err(self.explain_hang(Awaited::Handshake)),
            Err(Failure::Refused(problem)) => {
                let problem = self.choice(peers, new_socket).unwrap_or(problem);
                Err(self.explain(&problem))
            }
            Err(Failure::Other(problem)) => Err(self.explain(&problem)),
        }
    }

    /// What it picks from all groups, after refusing a hello with only the intended one.
    fn choice(&self, peers: &Peers, new_socket: NewSocket) -> Option<String> {
        let (hello, group) =
            (hello_with_all_groups(peers.endpoints)?, &peers.endpoints.server_algorithms()[0]);
        let answer = self.answer_to(&hello, Nanos::secs(2), new_socket)?;
        let chosen = Hellos::read(&hello, answer.received()).chosen;
        let chosen = names(&[chosen.filter(|chosen| Some(*chosen) != group.code_point)?]);
        Some(format!(
            "the server refused {}, and when offered every group it chose {chosen}; give it {{group}}, or a TLS library that has that",
            group.name
        ))
    }

    /// A connection on which it has answered that hello.
    fn answer_to(&self, hello: &[u8], timeout: Nanos, new_socket: NewSocket) -> Option<Tap> {
        let mut tap = self.connect(new_socket).ok()?;
        tap.send(hello).ok()?;
        tap.wait_for_record(timeout).then_some(tap)
    }

    fn wait_for_ending(&self, timeout: Nanos) -> Option<&Status> {
        if self.ending.get().is_none()
            && let Ok(Some(status)) = self.launcher.next_status(timeout)
            && status.state != State::Running
        {
            let _ = self.ending.set(status);
        }
        self.ending.get()
    }

    fn status(&self) -> Option<Status> {
        let status = self.ending.get().cloned().or_else(|| self.launcher.inspect(ID))?;
        if status.state != State::Running {
            let _ = self.ending.set(status.clone());
        }
        Some(status)
    }
}
