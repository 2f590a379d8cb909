//! A server in which no connection waits for another's client: each thread has an event loop.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::Builder;
use std::time::{Duration, Instant};

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use pqshake_model::{Nanos, Outcome};
use pqshake_tls::{Progress, Server, Session, TlsError, thread_cpu_time};

use crate::Tally;
use crate::load::STACK_BYTES;

const LISTENER: Token = Token(0);
/// Past this, or out of descriptors, a thread drops its oldest connection for the newest.
const MAX_CONNECTIONS: usize = 4096;
const LIFETIME: Duration = Duration::from_secs(120);
const MAX_REQUEST_BYTES: usize = 1 << 16;

/// Serves until told to stop. An HTTP request is answered with what was negotiated.
pub fn serve(
    server: &Server,
    listener: &std::net::TcpListener,
    threads: usize,
    tally: &Mutex<Tally>,
    should_stop: &(dyn Fn() -> bool + Sync),
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let worker = |_| {
        let (poll, mut listener) = (Poll::new()?, TcpListener::from_std(listener.try_clone()?));
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        Ok((poll, listener))
    };
    let loops = (0..threads).map(worker).collect::<io::Result<Vec<_>>>()?;
    std::thread::scope(|scope| {
        let spawn = |(poll, listener)| {
            let work = move || {
                Worker { server, poll, listener, guests: BTreeMap::new(), arrivals: 0, tally }
                    .run(should_stop)
            };
            Builder::new().name("serve".into()).stack_size(STACK_BYTES).spawn_scoped(scope, work)
        };
        let workers = loops.into_iter().map(spawn).collect::<io::Result<Vec<_>>>()?;
        workers.into_iter().try_for_each(|worker| {
            worker.join().unwrap_or(Err(io::Error::other("a thread panicked")))
        })
    })
}

struct Worker<'a> {
    server: &'a Server,
    poll: Poll,
    listener: TcpListener,
    /// Numbered in order of arrival.
    guests: BTreeMap<usize, Guest>,
    arrivals: usize,
    tally: &'a Mutex<Tally>,
}

struct Guest {
    session: Session<TcpStream>,
    arrived: Instant,
    cpu: Nanos,
    /// `None` during the handshake.
    request: Option<Vec<u8>>,
}

impl Worker<'_> {
    fn run(mut self, should_stop: &dyn Fn() -> bool) -> io::Result<()> {
        let (mut events, mut may_accept) = (Events::with_capacity(256), false);
        while !should_stop() {
            let patience = if may_accept { Duration::ZERO } else { Duration::from_millis(50) };
            match self.poll.poll(&mut events, Some(patience)) {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            for event in &events {
                may_accept |= event.token() == LISTENER;
                self.attend(event.token().0);
            }
            // One at a time, so that the other threads get their share.
            may_accept = may_accept && self.accept();
            while self
                .guests
                .first_key_value()
                .is_some_and(|(_, oldest)| oldest.arrived.elapsed() > LIFETIME)
            {
                self.drop_oldest();
            }
        }
        Ok(())
    }

    /// Says whether there may be more.
    fn accept(&mut self) -> bool {
        let mut socket = match self.listener.accept() {
            Ok((socket, _)) => socket,
            Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
                return self.drop_oldest();
            }
            Err(error) => return error.kind() != ErrorKind::WouldBlock,
        };
        if self.guests.len() >= MAX_CONNECTIONS {
            self.drop_oldest();
        }
        self.arrivals += 1;
        let interest = Interest::READABLE | Interest::WRITABLE;
        let ready = socket.set_nodelay(true).and_then(|()| {
            self.poll.registry().register(&mut socket, Token(self.arrivals), interest)
        });
        let before = thread_cpu_time();
        match ready.ok().and_then(|()| self.server.open(socket).ok()) {
            Some(session) => {
                let guest = Guest {
                    session,
                    arrived: Instant::now(),
                    cpu: thread_cpu_time() - before,
                    request: None,
                };
                self.guests.insert(self.arrivals, guest);
                self.attend(self.arrivals);
            }
            None => self.count_failure(Outcome::LocalError),
        }
        true
    }

    fn attend(&mut self, number: usize) {
        let Some(guest) = self.guests.get_mut(&number) else { return };
        if guest.request.is_none() {
            let (before, progress) = (thread_cpu_time(), guest.session.advance());
            guest.cpu += thread_cpu_time() - before;
            match progress {
                Ok(Progress::Waiting) => return,
                Ok(Progress::Done) => {
                    let agreed = guest.session.agreed();
                    lock(self.tally)
                        .served
                        .entry((agreed.group, agreed.sig))
                        .or_default()
                        .add(guest.cpu);
                }
                Err(error) => {
                    self.guests.remove(&number);
                    let TlsError::Handshake { outcome, .. } = error else {
                        return self.count_failure(Outcome::LocalError);
                    };
                    return self.count_failure(outcome);
                }
            }
        }
        if guest.converse() == Progress::Done {
            guest.session.shutdown();
            self.guests.remove(&number);
        }
    }

    /// Says whether there was one.
    fn drop_oldest(&mut self) -> bool {
        let oldest = self.guests.pop_first();
        if oldest.as_ref().is_some_and(|(_, guest)| guest.request.is_none()) {
            self.count_failure(Outcome::Timeout);
        }
        oldest.is_some()
    }

    fn count_failure(&self, outcome: Outcome) {
        *lock(self.tally).failures.entry(outcome).or_default() += 1;
    }
}

impl Guest {
    fn converse(&mut self) -> Progress {
        let (request, mut chunk) = (self.request.get_or_insert_default(), [0; 4096]);
        while !request.ends_with(b"\r\n\r\n") && !request.ends_with(b"\n\n") {
            match self.session.read(&mut chunk) {
                Ok(None) => return Progress::Waiting,
                Ok(Some(count)) if request.len() < MAX_REQUEST_BYTES => {
                    request.extend_from_slice(&chunk[..count])
                }
                _ => return Progress::Done,
            }
        }
        let agreed = self.session.agreed();
        let body = format!(
            "group: {}\nsignature: {}\ncipher: {}\n",
            agreed.group, agreed.sig, agreed.cipher
        );
        let head = format!(
            "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close",
            body.len()
        );
        match self.session.write(format!("{head}\r\n\r\n{body}").as_bytes()) {
            Ok(None) => Progress::Waiting,
            _ => Progress::Done,
        }
    }
}

fn lock(tally: &Mutex<Tally>) -> MutexGuard<'_, Tally> {
    tally.lock().unwrap_or_else(PoisonError::into_inner)
}
