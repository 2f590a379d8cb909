//! A server with an event loop on each thread, so that a slow client delays no other.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::Builder;
use std::time::{Duration, Instant};

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use pqshake_model::{Nanos, Outcome};
use pqshake_tls::{Agreed, Progress, Server, Session, TlsError, thread_cpu_time};

use crate::Tally;
use crate::load::STACK_BYTES;

const LISTENER: Token = Token(0);
/// Past this, or out of descriptors, a thread drops its oldest connection for the newest.
const MAX_CONNECTIONS: usize = 4096;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(120);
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
                Worker { server, poll, listener, connections: BTreeMap::new(), arrivals: 0, tally }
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
    connections: BTreeMap<usize, Connection>,
    arrivals: usize,
    tally: &'a Mutex<Tally>,
}

struct Connection {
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
            let timeout = if may_accept { Duration::ZERO } else { Duration::from_millis(50) };
            match self.poll.poll(&mut events, Some(timeout)) {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            for event in &events {
                may_accept |= event.token() == LISTENER;
                self.advance(event.token().0);
            }
            // Accepting one connection at a time lets the other threads get their share.
            if may_accept {
                may_accept = self.accept();
            }
            while let Some((_, oldest)) = self.connections.first_key_value()
                && oldest.arrived.elapsed() > CONNECTION_TIMEOUT
            {
                self.drop_oldest();
            }
        }
        Ok(())
    }

    /// Accepts one connection, and returns whether more may be waiting.
    fn accept(&mut self) -> bool {
        let mut socket = match self.listener.accept() {
            Ok((socket, _)) => socket,
            Err(error) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
                return self.drop_oldest();
            }
            Err(error) => return error.kind() != ErrorKind::WouldBlock,
        };
        if self.connections.len() >= MAX_CONNECTIONS {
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
                let (arrived, cpu) = (Instant::now(), thread_cpu_time() - before);
                self.connections
                    .insert(self.arrivals, Connection { session, arrived, cpu, request: None });
                self.advance(self.arrivals);
            }
            None => self.count_failure(Outcome::LocalError),
        }
        true
    }

    fn advance(&mut self, number: usize) {
        let Some(connection) = self.connections.get_mut(&number) else { return };
        if connection.request.is_none() {
            let (before, progress) = (thread_cpu_time(), connection.session.advance());
            connection.cpu += thread_cpu_time() - before;
            match progress {
                Ok(Progress::Waiting) => return,
                Ok(Progress::Done) => {
                    let Agreed { group, sig, .. } = connection.session.agreed();
                    lock(self.tally).served.entry((group, sig)).or_default().add(connection.cpu);
                }
                Err(error) => {
                    self.connections.remove(&number);
                    let TlsError::Handshake { outcome, .. } = error else {
                        return self.count_failure(Outcome::LocalError);
                    };
                    return self.count_failure(outcome);
                }
            }
        }
        if connection.respond() == Progress::Done {
            connection.session.shutdown();
            self.connections.remove(&number);
        }
    }

    /// Returns whether there was a connection to drop.
    fn drop_oldest(&mut self) -> bool {
        let oldest = self.connections.pop_first();
        if oldest.as_ref().is_some_and(|(_, connection)| connection.request.is_none()) {
            self.count_failure(Outcome::Timeout);
        }
        oldest.is_some()
    }

    fn count_failure(&self, outcome: Outcome) {
        *lock(self.tally).failures.entry(outcome).or_default() += 1;
    }
}

impl Connection {
    fn respond(&mut self) -> Progress {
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
        let Agreed { group, sig, cipher, .. } = self.session.agreed();
        let body = format!("group: {group}\nsignature: {sig}\ncipher: {cipher}\n");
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
