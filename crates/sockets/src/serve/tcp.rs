//! One thread's share of a TCP port. An HTTP request is answered with what was negotiated.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};
use pqshake_model::{Nanos, Outcome};
use pqshake_tls::{Agreed, Progress, Server, Session, thread_cpu_time};
use socket2::{Domain, Socket, Type};

use crate::tally::Counter;

const LISTENER: Token = Token(0);
/// Past this, or out of descriptors, a thread drops its oldest connection for the newest.
const MAX_CONNECTIONS: usize = 4096;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REQUEST_BYTES: usize = 1 << 16;

/// The standard library's queue of 128 would drop SYNs under load, which clients see as a second's stall.
pub(super) fn listen(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM.nonblocking(), None)?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    socket.listen(4096).map(|()| socket.into())
}

pub(super) struct Worker<'a> {
    server: &'a Server,
    poll: Poll,
    listener: TcpListener,
    /// Numbered in order of arrival.
    connections: BTreeMap<usize, Connection>,
    arrivals: usize,
    counter: Counter<'a>,
}

struct Connection {
    session: Session<TcpStream>,
    arrived: Instant,
    cpu: Nanos,
    /// `None` during the handshake.
    request: Option<Vec<u8>>,
}

impl<'a> Worker<'a> {
    pub(super) fn new(
        server: &'a Server,
        listener: &std::net::TcpListener,
        counter: Counter<'a>,
    ) -> io::Result<Self> {
        let (poll, mut listener) = (Poll::new()?, TcpListener::from_std(listener.try_clone()?));
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        Ok(Self { server, poll, listener, connections: BTreeMap::new(), arrivals: 0, counter })
    }

    pub(super) fn run(mut self, should_stop: &dyn Fn() -> bool) -> io::Result<()> {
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
            None => self.counter.add_failure(Outcome::LocalError),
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
                Ok(Progress::Done) => self.counter.add(connection.session.agreed(), connection.cpu),
                Err(error) => {
                    self.connections.remove(&number);
                    return self.counter.add_error(error);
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
            self.counter.add_failure(Outcome::Timeout);
        }
        oldest.is_some()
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
