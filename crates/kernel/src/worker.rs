//! The thread that runs one side of every connection.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::mem::take;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::Duration;

use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token, Waker};
use pqshake_capture::SERVER_ADDRESS;
use pqshake_model::{Cell, Keyword, Nanos, Side};
use pqshake_tls::{Progress, thread_cpu_time};
use socket2::{SockRef, Socket};

use crate::relay::Clock;
use crate::speaker::{Part, Speaker};
use crate::tape::{Stretch, Tape};

/// Connections are known by the client's address, which is also their token. The listeners
/// have the lowest tokens.
const WAKE: Token = Token(usize::MAX);

pub(crate) enum Order<'a> {
    /// The client connects on the socket; the server, given none, waits for it.
    Begin {
        client: Ipv4Addr,
        cell: &'a Cell,
        part: &'a Part<'a>,
        socket: Option<OwnedFd>,
    },
    /// Report now if not yet done, and close.
    End(Ipv4Addr),
    Stop,
}

pub(crate) enum Report {
    /// Each side sends one for each connection.
    Log(Ipv4Addr, Side, Box<SideLog>),
    /// A thread has ended, and the campaign cannot go on.
    Broken(String),
}

/// What one side did.
#[derive(Debug, Default)]
pub(crate) struct SideLog {
    pub(crate) ending: Ending,
    /// The client's call to `connect`.
    pub(crate) called: Nanos,
    pub(crate) stretches: Vec<Stretch>,
    pub(crate) written: Vec<u8>,
    pub(crate) heard: Vec<u8>,
    pub(crate) key_log: String,
    pub(crate) cpu: Nanos,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) enum Ending {
    Done,
    #[default]
    CutOff,
    SocketFailed(ErrorKind),
    /// Not the network's doing, so no sample.
    Error(String),
}

/// The other threads' handle on a worker.
pub(crate) struct Orders<'a> {
    orders: Sender<Order<'a>>,
    waker: Arc<Waker>,
}

impl<'a> Orders<'a> {
    /// A worker that has ended has already reported why.
    pub(crate) fn give(&self, order: Order<'a>) {
        let _ = self.orders.send(order);
        let _ = self.waker.wake();
    }
}

pub(crate) struct Worker<'a> {
    side: Side,
    poll: Poll,
    /// A wake-up is lost if its waker is dropped before it is seen.
    _waker: Arc<Waker>,
    listeners: Vec<TcpListener>,
    orders: Receiver<Order<'a>>,
    reports: Sender<Report>,
    clock: Clock,
}

struct Connection<'a> {
    cell: &'a Cell,
    part: &'a Part<'a>,
    /// Until the connection is open.
    socket: Option<TcpStream>,
    speaker: Option<Speaker<'a>>,
    /// `None` once it is reported.
    log: Option<SideLog>,
}

type Connections<'a> = HashMap<Ipv4Addr, Connection<'a>>;

impl<'a> Worker<'a> {
    pub(crate) fn new(
        side: Side,
        listeners: Vec<std::net::TcpListener>,
        reports: Sender<Report>,
        clock: Clock,
    ) -> io::Result<(Self, Orders<'a>)> {
        let poll = Poll::new()?;
        let mut listeners: Vec<TcpListener> =
            listeners.into_iter().map(TcpListener::from_std).collect();
        for (number, listener) in listeners.iter_mut().enumerate() {
            poll.registry().register(listener, Token(number), Interest::READABLE)?;
        }
        let (sender, orders) = channel();
        let waker = Arc::new(Waker::new(poll.registry(), WAKE)?);
        let handle = Orders { orders: sender, waker: Arc::clone(&waker) };
        Ok((Self { side, poll, _waker: waker, listeners, orders, reports, clock }, handle))
    }

    /// Works until told to stop.
    pub(crate) fn run(mut self) -> io::Result<()> {
        crate::scheduling::give_way();
        let (mut connections, mut events) = (Connections::new(), Events::with_capacity(256));
        loop {
            match self.poll.poll(&mut events, None) {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            if !self.obey(&mut connections)? {
                return Ok(());
            }
            for event in events.iter().filter(|event| event.token() != WAKE) {
                let Token(number) = event.token();
                match self.listeners.get(number) {
                    Some(listener) => self.accept(listener, &mut connections)?,
                    None => self.attend(Ipv4Addr::from_bits(number as u32), &mut connections),
                }
            }
        }
    }

    /// Says whether to go on.
    fn obey(&self, connections: &mut Connections<'a>) -> io::Result<bool> {
        loop {
            match self.orders.try_recv() {
                Ok(Order::Begin { client, cell, part, socket }) => {
                    let mut log = SideLog::default();
                    let socket = socket
                        .map(|socket| self.connect(socket.into(), client, &mut log))
                        .transpose()?;
                    connections.insert(
                        client,
                        Connection { cell, part, socket, speaker: None, log: Some(log) },
                    );
                }
                Ok(Order::End(client)) => {
                    if let Some(mut connection) = connections.remove(&client) {
                        self.report(client, &mut connection, Ending::CutOff);
                    }
                }
                Err(TryRecvError::Empty) => return Ok(true),
                Ok(Order::Stop) | Err(TryRecvError::Disconnected) => return Ok(false),
            }
        }
    }

    fn connect(
        &self,
        socket: Socket,
        client: Ipv4Addr,
        log: &mut SideLog,
    ) -> io::Result<TcpStream> {
        socket.bind(&SocketAddrV4::new(client, 0).into())?;
        log.called = self.clock.now();
        match socket.connect(&SERVER_ADDRESS.into()) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => Err(error),
            _ => self.watch(TcpStream::from_std(socket.into()), client),
        }
    }

    fn accept(&self, listener: &TcpListener, connections: &mut Connections<'a>) -> io::Result<()> {
        loop {
            let (socket, client) = match listener.accept() {
                Ok((socket, SocketAddr::V4(peer))) => (socket, *peer.ip()),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) if error.kind() != ErrorKind::ConnectionAborted => return Err(error),
                _ => continue,
            };
            let socket = self.watch(socket, client)?;
            // The order to expect this one may have come while an earlier one was attended to.
            if !connections.contains_key(&client) && !self.obey(connections)? {
                return Err(ErrorKind::Interrupted.into());
            }
            if let Some(connection) = connections.get_mut(&client) {
                connection.socket = Some(socket);
                self.attend(client, connections);
            }
        }
    }

    fn watch(&self, mut socket: TcpStream, client: Ipv4Addr) -> io::Result<TcpStream> {
        // Closing then leaves nothing in TIME_WAIT.
        SockRef::from(&socket).set_linger(Some(Duration::ZERO))?;
        let token = Token(client.to_bits() as usize);
        self.poll.registry().register(
            &mut socket,
            token,
            Interest::READABLE | Interest::WRITABLE,
        )?;
        Ok(socket)
    }

    fn attend(&self, client: Ipv4Addr, connections: &mut Connections<'a>) {
        let Some(connection) = connections.get_mut(&client).filter(|each| each.log.is_some())
        else {
            return;
        };
        if connection.awaits_ticket() {
            let outcome = connection.speaker.as_mut().map_or(Ok(true), Speaker::is_answered);
            if outcome != Ok(false) {
                self.report(
                    client,
                    connection,
                    outcome.map_or_else(Ending::Error, |_| Ending::Done),
                );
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
            Ok(Progress::Done) if !connection.part.has_own_server() => {
                connection.conclude(self.side, Ending::Done);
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
            let tape = Tape::new(socket, self.clock);
            prepare(&tape.socket, connection.cell)?;
            let speaker = Speaker::new(connection.part, self.side, tape);
            connection.speaker = Some(speaker.map_err(|error| Ending::Error(error.to_string()))?);
        } else if let Some(speaker) = &mut connection.speaker {
            speaker.tape().resume();
        }
        let Some(speaker) = &mut connection.speaker else { return Ok(Progress::Waiting) };
        let outcome = speaker.advance();
        speaker.tape().pause();
        outcome.map_err(|reason| {
            speaker.tape().failure.map_or(Ending::Error(reason), Ending::SocketFailed)
        })
    }

    fn report(&self, client: Ipv4Addr, connection: &mut Connection, ending: Ending) {
        connection.conclude(self.side, ending);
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

    /// Completes the log. Of a side that is done, only an error changes it again.
    fn conclude(&mut self, side: Side, ending: Ending) {
        let Some(log) = &mut self.log else { return };
        if log.ending != Ending::CutOff {
            if let Ending::Error(_) = ending {
                log.ending = ending;
            }
            return;
        }
        log.ending = ending;
        let Some(speaker) = &mut self.speaker else { return };
        let tape = speaker.tape();
        (log.stretches, log.written, log.heard) =
            (take(&mut tape.stretches), take(&mut tape.written), take(&mut tape.heard));
        if side == Side::Client && log.ending == Ending::Done {
            match speaker.confirm() {
                Ok(key_log) => log.key_log = key_log,
                Err(reason) => log.ending = Ending::Error(reason),
            }
        }
    }
}

/// On a socket whose opening has just ended, one way or the other.
fn prepare(socket: &TcpStream, cell: &Cell) -> Result<(), Ending> {
    let failed = |error: io::Error| Ending::SocketFailed(error.kind());
    socket.take_error().map_err(failed)?.map_or(Ok(()), |error| Err(failed(error)))?;
    socket.set_nodelay(!cell.nagle).map_err(failed)?;
    let name = SockRef::from(socket).tcp_congestion().map_err(failed)?;
    let name = String::from_utf8_lossy(&name);
    match name.trim_end_matches('\0') {
        name if name == cell.cc.name() => Ok(()),
        name => Err(Ending::Error(format!(
            "the kernel used the congestion control {name}, not {}",
            cell.cc
        ))),
    }
}
