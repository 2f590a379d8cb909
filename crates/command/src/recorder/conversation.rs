//! One connection between two sides, of which one or both are other programs.
//!
//! The sides take turns, and each is given the other's flight whole, so that its time to answer is its own.

use std::time::Instant;

use pqshake_model::{Nanos, Side, Sides, Step, Wire, record};
use pqshake_tls::{
    MemoryEndpoint, Peers, RecordedHandshake, TlsError, client_finished_on_wire, marks_on_wire,
    thread_cpu_time,
};

use super::Tap;
use crate::negotiation::{check_is_tls, describe_error};
use crate::{Launcher, TIMEOUT, check_hellos};

/// A program that has been silent this long is taken to have ended its flight.
const QUIET: Nanos = Nanos::millis(1);
/// A busy loop reads each write before the next is made. After this long, none is close behind.
const MAX_SPIN: Nanos = Nanos::millis(50);

pub(crate) enum Failure {
    /// The side that was waited for.
    Hung(Side),
    /// The client finished its handshake, and did not exit.
    Stayed,
    /// The server sent no ServerHello.
    Refused(String),
    Other(String),
}

#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    Plain,
    /// For when no core is free to spin on. It sleeps on the programs' core, and each write wakes it.
    SharingCore,
    /// Withholds that side's ACKs, to see whether it withholds a write.
    ProbingNagle(Side),
    /// Gives that client one record at a time, with this pause after each, to see what each costs it.
    Stepwise(&'a Launcher, Nanos),
}

enum End<'a> {
    Memory(MemoryEndpoint<'a>),
    Process(Tap),
}

pub(crate) struct Conversation<'a> {
    peers: &'a Peers<'a>,
    ends: Sides<End<'a>>,
    mode: Mode<'a>,
    /// With two programs, how long the server may be silent within its flight.
    pub(super) server_pause: Nanos,
    /// What the mode found: whether Nagle's algorithm is on, or the client's CPU time for each record.
    pub(super) nagle: Option<bool>,
    pub(super) record_costs: Vec<Nanos>,
}

impl<'a> Conversation<'a> {
    /// A side without a tap runs in memory.
    pub(crate) fn new(
        peers: &'a Peers<'a>,
        taps: Sides<Option<Tap>>,
        mode: Mode<'a>,
    ) -> Result<Self, Failure> {
        let end = |side, tap: Option<Tap>| match tap {
            Some(tap) => Ok(End::Process(tap)),
            None => MemoryEndpoint::start(peers, side, thread_cpu_time()).map(End::Memory),
        };
        let ends = Sides {
            client: end(Side::Client, taps.client)?,
            server: end(Side::Server, taps.server)?,
        };
        Ok(Self {
            peers,
            ends,
            mode,
            server_pause: Nanos::ZERO,
            nagle: None,
            record_costs: Vec::new(),
        })
    }

    /// Goes on until the server has been given the client's Finished, or a program is no longer running.
    pub(crate) fn handshake(&mut self, are_running: &dyn Fn() -> bool) -> Result<(), Failure> {
        let outcome = self.take_turns(are_running);
        let (client, server) = (self.ends.client.written().to_vec(), self.ends.server.written());
        let has_no_hello = record::hellos(server).is_empty();
        check_hellos(self.peers, &client, server).map_err(Failure::Other)?;
        outcome.map_err(|failure| match failure {
            Failure::Other(problem) if has_no_hello => Failure::Refused(problem),
            other => other,
        })
    }

    pub(crate) fn recorded(&mut self) -> Result<RecordedHandshake, Failure> {
        let key_log = match &self.ends.client {
            End::Memory(client) => client.session.confirm()?,
            End::Process(_) => String::new(),
        };
        let finished_end = self.finished_end().unwrap_or_default();
        let read_by_client = self.ends.client.taken();
        let (mut steps, client) =
            (Sides::from_fn(|side| self.ends[side].steps()), self.ends.client.written().to_vec());
        let server = self.ends.server.written().to_vec();
        let marks = marks_on_wire(
            &client[..finished_end],
            &server[..read_by_client],
            self.peers.endpoints.options().kind,
        )?;
        // It was given any ticket that came with the server's flight, and did not wait for that.
        steps
            .client
            .iter_mut()
            .for_each(|step| step.needs = step.needs.min(marks.server_finished_end));
        let wire = Wire { client, server, key_log };
        let to_read = Sides { client: wire.server.len() as u32, server: marks.client_finished_end };
        for side in Side::BOTH {
            let needs = to_read[side];
            if steps[side].last().is_none_or(|last| last.needs < needs) {
                steps[side].push(Step { needs, compute: Nanos::ZERO, writes: 0 });
            }
        }
        Ok(RecordedHandshake { steps, marks, wire, processes: Sides::default() })
    }

    pub(super) fn tap(&mut self, side: Side) -> Option<&mut Tap> {
        match &mut self.ends[side] {
            End::Process(tap) => Some(tap),
            End::Memory(_) => None,
        }
    }

    /// Ends the connection of pqshake's own client, and fails if the server has rejected its Finished.
    pub(crate) fn close(self, verdict_timeout: Nanos) -> Result<(), Failure> {
        let Sides { client: End::Memory(mut client), server: End::Process(mut tap) } = self.ends
        else {
            return Ok(());
        };
        // A ticket or an alert says that the server has judged the client's certificate.
        let wait = if self.peers.endpoints.options().kind.mutual { verdict_timeout } else { QUIET };
        Tap::sleep([&tap].into_iter(), wait);
        while tap.poll() {
            Tap::sleep([&tap].into_iter(), QUIET / 4);
        }
        let unread = &tap.received()[client.stream().received..];
        client.stream().deliver(unread);
        if let Err(alert @ TlsError::Handshake { alert: Some(1..), .. }) =
            client.session.read(&mut [0])
        {
            return Err(alert.into());
        }
        client.session.shutdown();
        let _ = tap.send(&client.stream().written[tap.sent..]);
        Tap::sleep([&tap].into_iter(), QUIET);
        Ok(())
    }

    /// Passes on what follows the handshake of another program's client, without waiting.
    pub(super) fn relay(&mut self) {
        let Sides { client: End::Process(client), server } = &mut self.ends else { return };
        while client.poll() {}
        let is_over = match server {
            End::Memory(server) => {
                let unread = &client.received()[server.stream().received..];
                server.stream().deliver(unread);
                !unread.is_empty() && server.session.answer_client() || client.is_closed
            }
            End::Process(server) => {
                let _ = server.send(&client.received()[server.sent..]);
                if client.is_closed {
                    server.shutdown();
                }
                while server.poll() {}
                server.is_closed
            }
        };
        let _ = client.send(&server.written()[client.sent..]);
        if is_over {
            client.shutdown();
        }
    }

    fn take_turns(&mut self, are_running: &dyn Fn() -> bool) -> Result<(), Failure> {
        let mut latest = Side::Client;
        loop {
            let mut has_moved = false;
            for side in Side::BOTH {
                check_is_tls(side, self.ends[side].written()).map_err(Failure::Other)?;
                if self.give(side)? {
                    (has_moved, latest) = (true, side);
                }
            }
            if self.finished_end().is_some() {
                self.collect_after_finished();
                return Ok(());
            }
            if !has_moved {
                let awaited = if self.peers.is_process(latest) { latest } else { latest.peer() };
                self.collect(awaited, are_running)?;
            }
        }
    }

    fn finished_end(&mut self) -> Option<usize> {
        match &mut self.ends {
            Sides { client: End::Memory(client), .. } => {
                client.is_done().then(|| client.stream().written.len())
            }
            Sides { server: End::Memory(server), .. } => {
                server.is_done().then(|| server.stream().received)
            }
            Sides { client, .. } => client_finished_on_wire(client.written()),
        }
    }

    /// Gives a side what the other has written, and returns whether there was anything.
    fn give(&mut self, side: Side) -> Result<bool, Failure> {
        let (finished_end, Sides { client, server }) = (self.finished_end(), &mut self.ends);
        let (own, input) = match side {
            Side::Client => (client, server.written()),
            Side::Server => (server, client.written()),
        };
        let tap = match own {
            End::Memory(endpoint) => {
                let outcome = endpoint.receive(input, thread_cpu_time());
                return Ok(outcome.inspect_err(|_| self.send_alert(side))? > 0);
            }
            End::Process(tap) => tap,
        };
        // A server's flight must not seem to wait for a ChangeCipherSpec that came while it computed.
        let end = match side {
            Side::Client => input.len(),
            Side::Server => finished_end
                .or(record::hellos(input).last().map(|hello| hello.end as usize))
                .unwrap_or(0),
        };
        let Some(new) = input.get(tap.sent..end).filter(|new| !new.is_empty()) else {
            return Ok(false);
        };
        let closed = |_| Failure::Other(format!("the {side} closed the connection"));
        match self.mode {
            Mode::ProbingNagle(probed) if probed == side && finished_end.is_none() => {
                self.nagle = super::nagle::probe(tap, new).map_err(closed)?.max(self.nagle);
            }
            Mode::Stepwise(launcher, pause) if side == Side::Client => {
                for record in record::ranges(new) {
                    let before = launcher.cpu_usage();
                    tap.send(&new[record]).map_err(closed)?;
                    Tap::sleep([&*tap].into_iter(), pause);
                    let cpu = launcher.cpu_usage().since(&before);
                    // Once it has answered, its CPU time holds what follows the handshake too.
                    let answer =
                        tap.poll().then(|| tap.steps.last().map(|step| step.compute)).flatten();
                    self.record_costs.push(answer.or(cpu).unwrap_or_default());
                    if client_finished_on_wire(tap.received()).is_some() {
                        break;
                    }
                }
            }
            mode => {
                // The scheduler favours a thread that has rested.
                if let Mode::SharingCore = mode {
                    std::thread::sleep(QUIET.into());
                }
                tap.send(new).map_err(closed)?;
                tap.set_quick_acks(true);
            }
        }
        Ok(true)
    }

    /// What a client sends next without waiting, such as its request, lets TCP see sooner that Finished was lost.
    fn collect_after_finished(&mut self) {
        const WINDOW: Nanos = Nanos::millis(5);
        let (End::Process(tap), began) = (&mut self.ends.client, Instant::now()) else { return };
        while !tap.is_closed && Nanos::from(began.elapsed()) < WINDOW {
            match self.mode {
                _ if tap.poll() => {}
                Mode::SharingCore => Tap::sleep([&*tap].into_iter(), QUIET),
                _ => std::thread::yield_now(),
            }
        }
    }

    /// The program may then say what went wrong.
    fn send_alert(&mut self, from: Side) {
        let written = self.ends[from].written().to_vec();
        if let Some(tap) = self.tap(from.peer()) {
            let _ = tap.send(&written[tap.sent..]);
        }
    }

    /// Reads until a program has written, and has then been silent.
    fn collect(&mut self, awaited: Side, are_running: &dyn Fn() -> bool) -> Result<(), Failure> {
        let quiet = if awaited == Side::Server { QUIET + self.server_pause } else { QUIET };
        let max_spin = if let Mode::SharingCore = self.mode { Nanos::ZERO } else { MAX_SPIN };
        let (Sides { client, server }, mut taps) = (&mut self.ends, Vec::new());
        for (side, end) in [(Side::Client, client), (Side::Server, server)] {
            match end {
                End::Process(tap) if tap.is_closed => {
                    return Err(Failure::Other(format!(
                        "the {side} closed the connection within the handshake"
                    )));
                }
                End::Process(tap) => taps.push(tap),
                End::Memory(_) => {}
            }
        }
        let (mut since, mut has_news) = (Instant::now(), false);
        loop {
            if taps.iter_mut().any(|tap| tap.poll()) {
                (since, has_news) = (Instant::now(), true);
                continue;
            }
            match Nanos::from(since.elapsed()) {
                silence if has_news && silence >= quiet => {
                    taps.iter_mut().for_each(|tap| tap.check_separated());
                    return Ok(());
                }
                silence if silence < max_spin => std::thread::yield_now(),
                silence if silence > TIMEOUT => return Err(Failure::Hung(awaited)),
                silence if silence > MAX_SPIN && !are_running() => {
                    return Err(Failure::Other(String::new()));
                }
                _ => Tap::sleep(
                    taps.iter().map(|tap| &**tap),
                    if has_news { quiet } else { MAX_SPIN },
                ),
            }
        }
    }
}

impl End<'_> {
    fn written(&mut self) -> &[u8] {
        match self {
            End::Memory(endpoint) => &endpoint.stream().written,
            End::Process(tap) => tap.received(),
        }
    }

    /// How much of the other side's output it has been given.
    fn taken(&mut self) -> usize {
        match self {
            End::Memory(endpoint) => endpoint.stream().received,
            End::Process(tap) => tap.sent,
        }
    }

    fn steps(&mut self) -> Vec<Step> {
        match self {
            End::Memory(endpoint) => endpoint.stream().steps.clone(),
            End::Process(tap) => tap.steps.clone(),
        }
    }
}

impl From<TlsError> for Failure {
    fn from(error: TlsError) -> Self {
        Failure::Other(describe_error(&error))
    }
}
