//! The thread that runs one side of every connection.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::mem::take;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::Duration;

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token, Waker};
use pqshake_capture::{ClientId, server_address};
use pqshake_model::{Cell, IpVersion, Keyword, Nanos, Side};
use pqshake_tls::{Progress, thread_cpu_time};
use socket2::{SockRef, Socket};

use crate::endpoint::{Endpoint, Workload};
use crate::pacing;
use crate::relay::Clock;
use crate::timed_socket::{Interval, TimedSocket};

/// Connections are known by the client's address, which is also their token. The listeners
/// have the lowest tokens.
const WAKE: Token = Token(usize::MAX);

pub(crate) enum Request<'a> {
    /// The client connects on `socket`. The server gets none, and waits to accept the connection.
    Begin {
        client: ClientId,
        cell: &'a Cell,
        workload: &'a Workload<'a>,
        socket: Option<OwnedFd>,
    },
    /// Closes the connection, and reports it if that has not yet been done.
    End(ClientId),
    Stop,
}

pub(crate) enum Report {
    /// Each side sends one for each connection.
    Log(ClientId, Side, Box<SideLog>),
    /// A thread has ended, and the campaign cannot go on.
    ThreadFailed(String),
}

/// What one side did.
#[derive(Debug, Default)]
pub(crate) struct SideLog {
    pub(crate) ending: Ending,
    /// When the client called `connect`.
    pub(crate) called: Nanos,
    pub(crate) intervals: Vec<Interval>,
    pub(crate) written: Vec<u8>,
    pub(crate) received: Vec<u8>,
    pub(crate) key_log: String,
    pub(crate) cpu: Nanos,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) enum Ending {
    Done,
    #[default]
    Cancelled,
    SocketFailed(ErrorKind),
    /// A failure that the network did not cause, which yields no sample.
    Error(String),
}

/// The other threads' handle on a worker.
pub(crate) struct WorkerHandle<'a> {
    requests: Sender<Request<'a>>,
    waker: Arc<Waker>,
}

impl<'a> WorkerHandle<'a> {
    /// Errors are ignored, because a worker that has ended has already reported why.
    pub(crate) fn send(&self, request: Request<'a>) {
        let _ = self.requests.send(request);
        let _ = self.waker.wake();
    }
}

pub(crate) struct Worker<'a> {
    side: Side,
    poll: Poll,
    /// A wake-up is lost if its waker is dropped before it is seen.
    _waker: Arc<Waker>,
    listeners: Vec<TcpListener>,
    requests: Receiver<Request<'a>>,
    reports: Sender<Report>,
    clock: Clock,
}

struct Connection<'a> {
    cell: &'a Cell,
    workload: &'a Workload<'a>,
    /// The socket is here until the connection is open, and in `endpoint` afterwards.
    socket: Option<TcpStream>,
    endpoint: Option<Endpoint<'a>>,
    /// `None` once it is reported.
    log: Option<SideLog>,
}

type Connections<'a> = HashMap<ClientId, Connection<'a>>;

impl<'a> Worker<'a> {
    pub(crate) fn new(
        side: Side,
        listeners: Vec<std::net::TcpListener>,
        reports: Sender<Report>,
        clock: Clock,
    ) -> io::Result<(Self, WorkerHandle<'a>)> {
        let poll = Poll::new()?;
        let mut listeners: Vec<TcpListener> =
            listeners.into_iter().map(TcpListener::from_std).collect();
        for (number, listener) in listeners.iter_mut().enumerate() {
            poll.registry().register(listener, Token(number), Interest::READABLE)?;
        }
        let (sender, requests) = channel();
        let waker = Arc::new(Waker::new(poll.registry(), WAKE)?);
        let handle = WorkerHandle { requests: sender, waker: Arc::clone(&waker) };
        Ok((Self { side, poll, _waker: waker, listeners, requests, reports, clock }, handle))
    }

    /// Works until told to stop.
    pub(crate) fn run(mut self) -> io::Result<()> {
        crate::os::run_as_batch();
        let (mut connections, mut events) = (Connections::new(), Events::with_capacity(256));
        loop {
            match self.poll.poll(&mut events, None) {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            if !self.handle_requests(&mut connections)? {
                return Ok(());
            }
            for event in events.iter().filter(|event| event.token() != WAKE) {
                let Token(number) = event.token();
                match self.listeners.get(number) {
                    Some(listener) => self.accept(listener, &mut connections)?,
                    None => self.handle_event(ClientId(number as u32), &mut connections),
                }
            }
        }
    }

    /// Handles all waiting requests, and returns `false` if told to stop.
    fn handle_requests(&self, connections: &mut Connections<'a>) -> io::Result<bool> {
        loop {
            match self.requests.try_recv() {
                Ok(Request::Begin { client, cell, workload, socket }) => {
                    let mut log = SideLog::default();
                    let socket = match socket {
                        Some(socket) => {
                            Some(self.connect(socket.into(), client, cell.network.ip, &mut log)?)
                        }
                        None => None,
                    };
                    let (endpoint, log) = (None, Some(log));
                    connections
                        .insert(client, Connection { cell, workload, socket, endpoint, log });
                }
                Ok(Request::End(client)) => {
                    if let Some(mut connection) = connections.remove(&client) {
                        self.report(client, &mut connection, Ending::Cancelled);
                    }
                }
                Err(TryRecvError::Empty) => return Ok(true),
                Ok(Request::Stop) | Err(TryRecvError::Disconnected) => return Ok(false),
            }
        }
    }

    fn connect(
        &self,
        socket: Socket,
        client: ClientId,
        ip: IpVersion,
        log: &mut SideLog,
    ) -> io::Result<TcpStream> {
        socket.bind(&SocketAddr::new(client.address(ip), 0).into())?;
        log.called = self.clock.now();
        match socket.connect(&server_address(ip).into()) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
            _ => self.register(TcpStream::from_std(socket.into()), client),
        }
    }

    fn accept(&self, listener: &TcpListener, connections: &mut Connections<'a>) -> io::Result<()> {
        loop {
            let (socket, client) = match listener.accept() {
                Ok((socket, peer)) => (socket, ClientId::at(peer.ip())),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) if error.kind() != ErrorKind::ConnectionAborted => return Err(error),
                _ => continue,
            };
            let socket = self.register(socket, client)?;
            // The request for this connection may have come while an earlier one was being handled.
            if !connections.contains_key(&client) && !self.handle_requests(connections)? {
                return Err(ErrorKind::Interrupted.into());
            }
            if let Some(connection) = connections.get_mut(&client) {
                connection.socket = Some(socket);
                self.handle_event(client, connections);
            }
        }
    }

    fn register(&self, mut socket: TcpStream, client: ClientId) -> io::Result<TcpStream> {
        // Closing then leaves nothing in TIME_WAIT.
        SockRef::from(&socket).set_linger(Some(Duration::ZERO))?;
        let token = Token(client.0 as usize);
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(&mut socket, token, interest)?;
        Ok(socket)
    }

    fn handle_event(&self, client: ClientId, connections: &mut Connections<'a>) {
        let Some(connection) = connections.get_mut(&client).filter(|each| each.log.is_some())
        else {
            return;
        };
        if connection.awaits_ticket() {
            let outcome = connection.endpoint.as_mut().map_or(Ok(true), Endpoint::poll_ticket);
            if outcome != Ok(false) {
                let ending = outcome.map_or_else(Ending::Error, |_| Ending::Done);
                self.report(client, connection, ending);
            }
            return;
        }
        let before = thread_cpu_time();
        let outcome = self.advance(connection);
        if let Some(log) = &mut connection.log {
            log.cpu += thread_cpu_time() - before;
        }
        match outcome {
            Ok(Progress::Waiting) => {}
            Ok(Progress::Done) if !connection.workload.is_in_process() => {
                connection.finish_log(self.side, Ending::Done);
                if !connection.awaits_ticket() {
                    self.report(client, connection, Ending::Done);
                }
            }
            Ok(Progress::Done) => self.report(client, connection, Ending::Done),
            Err(ending) => self.report(client, connection, ending),
        }
    }

    fn advance(&self, connection: &mut Connection<'a>) -> Result<Progress, Ending> {
        if let Some(socket) = connection.socket.take() {
            let timed = TimedSocket::new(socket, self.clock);
            configure(&timed.socket, connection.cell)?;
            let endpoint = Endpoint::new(connection.workload, self.side, timed);
            connection.endpoint = Some(endpoint.map_err(|error| Ending::Error(error.to_string()))?);
        } else if let Some(endpoint) = &mut connection.endpoint {
            endpoint.socket().resume();
        }
        let Some(endpoint) = &mut connection.endpoint else { return Ok(Progress::Waiting) };
        let outcome = endpoint.advance();
        endpoint.socket().pause();
        outcome.map_err(|reason| {
            endpoint.socket().failure.map_or(Ending::Error(reason), Ending::SocketFailed)
        })
    }

    fn report(&self, client: ClientId, connection: &mut Connection, ending: Ending) {
        connection.finish_log(self.side, ending);
        if let Some(log) = connection.log.take() {
            // Nobody listens once the campaign is over.
            let _ = self.reports.send(Report::Log(client, self.side, Box::new(log)));
        }
    }
}

impl Connection<'_> {
    fn awaits_ticket(&self) -> bool {
        self.log.as_ref().is_some_and(|log| log.ending == Ending::Done)
    }

    /// Completes the log. Once a side is done, only an error changes its log again.
    fn finish_log(&mut self, side: Side, ending: Ending) {
        let Some(log) = &mut self.log else { return };
        if log.ending != Ending::Cancelled {
            if let Ending::Error(_) = ending {
                log.ending = ending;
            }
            return;
        }
        log.ending = ending;
        let Some(endpoint) = &mut self.endpoint else { return };
        let timed = endpoint.socket();
        (log.intervals, log.written, log.received) =
            (take(&mut timed.intervals), take(&mut timed.written), take(&mut timed.received));
        if side == Side::Client && log.ending == Ending::Done {
            match endpoint.confirm() {
                Ok(key_log) => log.key_log = key_log,
                Err(reason) => log.ending = Ending::Error(reason),
            }
        }
    }
}

/// Checks that the socket connected with the cell's congestion control, and sets `TCP_NODELAY` and pacing.
fn configure(socket: &TcpStream, cell: &Cell) -> Result<(), Ending> {
    let failed = |error: io::Error| Ending::SocketFailed(error.kind());
    if let Some(error) = socket.take_error().map_err(failed)? {
        return Err(failed(error));
    }
    socket.set_nodelay(!cell.nagle).map_err(failed)?;
    if cell.pacing == Some(true) {
        pacing::turn_on(socket).map_err(failed)?;
    }
    let name = SockRef::from(socket).tcp_congestion().map_err(failed)?;
    let name = String::from_utf8_lossy(&name);
    let (name, cc) = (name.trim_end_matches('\0'), cell.cc);
    if name == cc.name() {
        return Ok(());
    }
    Err(Ending::Error(format!("the kernel used the congestion control {name}, not {cc}")))
}
