//! The thread that runs one side of every connection.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::time::Duration;

use mio::net::{TcpListener, TcpStream, UdpSocket};
use mio::{Events, Interest, Poll, Token, Waker};
use pqshake_capture::{ClientId, server_address};
use pqshake_model::{Cell, Nanos, Side, TransportKind};
use socket2::{SockRef, Socket, Type};

use crate::endpoint::Workload;
use crate::quic_connection::{DatagramSocket, QuicConnection};
use crate::relay::Clock;
use crate::side_log::{Ending, SideLog};
use crate::tcp_connection::TcpConnection;

/// Connections are known by the client's address, which is also their token. The listeners
/// have the lowest tokens.
const WAKE: Token = Token(usize::MAX);

pub(crate) enum Request<'a> {
    Begin {
        client: ClientId,
        cell: &'a Cell,
        workload: &'a Workload<'a>,
        on: Local,
    },
    /// Closes the connection, and reports it if that has not yet been done.
    End(ClientId),
    Stop,
}

/// The socket on which a side begins.
pub(crate) enum Local {
    Client(OwnedFd),
    /// The index of the server's listener.
    Listener(usize),
}

pub(crate) enum Report {
    /// Each side sends one for each connection.
    Log(ClientId, Side, Box<SideLog>),
    /// Data has reached a server that is another program.
    Arrival(ClientId),
    /// A thread has ended, and the campaign cannot go on.
    ThreadFailed(String),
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
    requests: Receiver<Request<'a>>,
    reports: Sender<Report>,
    clock: Clock,
}

/// What a worker has once it runs, and no other thread may touch.
#[derive(Default)]
struct Sockets<'a> {
    listeners: Vec<Listener>,
    connections: HashMap<ClientId, Connection<'a>>,
    /// When QUIC's connections need to run.
    timers: BTreeSet<(Nanos, ClientId)>,
}

enum Listener {
    /// Another program listens by itself.
    None,
    Tcp(TcpListener),
    Udp(Rc<DatagramSocket>),
}

enum Connection<'a> {
    Tcp(Box<TcpConnection<'a>>),
    /// With the timer that it has in `timers`.
    Quic(Box<QuicConnection<'a>>, Option<Nanos>),
}

impl<'a> Worker<'a> {
    pub(crate) fn new(
        side: Side,
        reports: Sender<Report>,
        clock: Clock,
    ) -> io::Result<(Self, WorkerHandle<'a>)> {
        let (poll, (sender, requests)) = (Poll::new()?, channel());
        let waker = Arc::new(Waker::new(poll.registry(), WAKE)?);
        let handle = WorkerHandle { requests: sender, waker: Arc::clone(&waker) };
        Ok((Self { side, poll, _waker: waker, requests, reports, clock }, handle))
    }

    /// Works until told to stop. A server has an entry in `listeners` for each lab.
    pub(crate) fn run(mut self, listeners: Vec<Option<Socket>>) -> io::Result<()> {
        crate::os::run_as_batch();
        let listeners =
            listeners.into_iter().enumerate().map(|(lab, socket)| self.listen(lab, socket));
        let mut sockets =
            Sockets { listeners: listeners.collect::<io::Result<_>>()?, ..Sockets::default() };
        let mut events = Events::with_capacity(256);
        loop {
            let wait = sockets.timers.first().map(|(time, _)| (*time - self.clock.now()).into());
            match self.poll.poll(&mut events, wait) {
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            if !self.handle_requests(&mut sockets)? {
                return Ok(());
            }
            for event in events.iter().filter(|event| event.token() != WAKE) {
                match event.token() {
                    Token(lab) if lab < sockets.listeners.len() => {
                        self.accept(lab, &mut sockets)?
                    }
                    Token(client) => self.handle_event(ClientId(client as u32), &mut sockets),
                }
            }
            let due =
                sockets.timers.range(..(self.clock.now(), ClientId(0))).map(|(_, client)| *client);
            for client in Vec::from_iter(due) {
                self.advance_quic(client, None, &mut sockets);
            }
        }
    }

    fn listen(&self, lab: usize, socket: Option<Socket>) -> io::Result<Listener> {
        let Some(socket) = socket else { return Ok(Listener::None) };
        if socket.r#type()? == Type::DGRAM {
            return self.register_udp(socket, Token(lab)).map(Listener::Udp);
        }
        let mut listener = TcpListener::from_std(socket.into());
        self.poll.registry().register(&mut listener, Token(lab), Interest::READABLE)?;
        Ok(Listener::Tcp(listener))
    }

    /// Handles all waiting requests, and returns `false` if told to stop.
    fn handle_requests(&self, sockets: &mut Sockets<'a>) -> io::Result<bool> {
        loop {
            match self.requests.try_recv() {
                Ok(Request::Begin { client, cell, workload, on }) => {
                    if let Local::Client(socket) = &on {
                        SockRef::from(socket)
                            .bind(&SocketAddr::new(client.address(cell.network.ip), 0).into())?;
                    }
                    match cell.tls.transport {
                        TransportKind::Tcp => {
                            self.begin_tcp(client, cell, workload, on, sockets)?
                        }
                        TransportKind::Quic => {
                            self.begin_quic(client, cell, workload, on, sockets)?
                        }
                    }
                }
                Ok(Request::End(client)) => {
                    let log = match sockets.connections.remove(&client) {
                        Some(Connection::Tcp(mut connection)) => {
                            connection.finish(Ending::Cancelled)
                        }
                        Some(Connection::Quic(mut connection, timer)) => {
                            sockets.timers.remove(&(timer.unwrap_or_default(), client));
                            connection.finish(Ending::Cancelled)
                        }
                        None => None,
                    };
                    self.report(client, log);
                }
                Err(TryRecvError::Empty) => return Ok(true),
                Ok(Request::Stop) | Err(TryRecvError::Disconnected) => return Ok(false),
            }
        }
    }

    fn begin_tcp(
        &self,
        client: ClientId,
        cell: &'a Cell,
        workload: &'a Workload<'a>,
        on: Local,
        sockets: &mut Sockets<'a>,
    ) -> io::Result<()> {
        let mut connection =
            TcpConnection::new(self.side, self.clock, cell, workload, self.clock.now());
        if let Local::Client(socket) = on {
            match SockRef::from(&socket).connect(&server_address(cell.network.ip).into()) {
                Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => return Err(error),
                _ => {
                    connection.socket =
                        Some(self.register_tcp(TcpStream::from_std(socket.into()), client)?)
                }
            }
        }
        sockets.connections.insert(client, Connection::Tcp(Box::new(connection)));
        Ok(())
    }

    fn begin_quic(
        &self,
        client: ClientId,
        cell: &Cell,
        workload: &'a Workload<'a>,
        on: Local,
        sockets: &mut Sockets<'a>,
    ) -> io::Result<()> {
        let Workload::Tls(peers) = workload else { unreachable!("QUIC is never replayed") };
        let (socket, peer) = match on {
            Local::Client(socket) => (
                self.register_udp(socket.into(), Token(client.0 as usize))?,
                Some(server_address(cell.network.ip)),
            ),
            Local::Listener(lab) => {
                let Listener::Udp(socket) = &sockets.listeners[lab] else {
                    unreachable!("the lab is QUIC's")
                };
                (Rc::clone(socket), None)
            }
        };
        let connection = QuicConnection::new(peers.endpoints, cell, socket, peer, self.clock)
            .map_err(io::Error::other)?;
        sockets.connections.insert(client, Connection::Quic(Box::new(connection), None));
        if self.side == Side::Client {
            self.advance_quic(client, None, sockets);
        }
        Ok(())
    }

    /// Takes the lab's new connections, or its datagrams.
    fn accept(&self, lab: usize, sockets: &mut Sockets<'a>) -> io::Result<()> {
        loop {
            let (peer, stream, datagram) = match &sockets.listeners[lab] {
                Listener::None => return Ok(()),
                Listener::Udp(socket) => match socket.next() {
                    Some((peer, bytes)) => (peer, None, Some((peer, bytes))),
                    None => return Ok(()),
                },
                Listener::Tcp(listener) => match listener.accept() {
                    Ok((stream, peer)) => {
                        (peer, Some(self.register_tcp(stream, ClientId::at(peer.ip()))?), None)
                    }
                    Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                    Err(error) if error.kind() != ErrorKind::ConnectionAborted => {
                        return Err(error);
                    }
                    _ => continue,
                },
            };
            // The request for this connection may have come while an earlier one was being handled.
            let client = ClientId::at(peer.ip());
            if !sockets.connections.contains_key(&client) && !self.handle_requests(sockets)? {
                return Err(ErrorKind::Interrupted.into());
            }
            match sockets.connections.get_mut(&client) {
                Some(Connection::Tcp(connection)) => {
                    connection.socket = stream;
                    self.report(client, connection.handle_event());
                }
                _ => self.advance_quic(client, datagram, sockets),
            }
        }
    }

    fn register_tcp(&self, mut socket: TcpStream, client: ClientId) -> io::Result<TcpStream> {
        // Closing then leaves nothing in TIME_WAIT.
        SockRef::from(&socket).set_linger(Some(Duration::ZERO))?;
        let token = Token(client.0 as usize);
        let interest = Interest::READABLE | Interest::WRITABLE;
        self.poll.registry().register(&mut socket, token, interest)?;
        Ok(socket)
    }

    fn register_udp(&self, socket: Socket, token: Token) -> io::Result<Rc<DatagramSocket>> {
        // The kernel gives as much of this as it allows.
        socket.set_recv_buffer_size(64 << 20)?;
        let mut socket = UdpSocket::from_std(socket.into());
        self.poll.registry().register(&mut socket, token, Interest::READABLE)?;
        Ok(DatagramSocket::new(socket))
    }

    fn handle_event(&self, client: ClientId, sockets: &mut Sockets<'a>) {
        match sockets.connections.get_mut(&client) {
            Some(Connection::Tcp(connection)) => self.report(client, connection.handle_event()),
            Some(Connection::Quic(connection, _)) => {
                let socket = connection.socket();
                while let Some(datagram) = socket.next() {
                    self.advance_quic(client, Some(datagram), sockets);
                }
            }
            None => {}
        }
    }

    fn advance_quic(
        &self,
        client: ClientId,
        datagram: Option<(SocketAddr, Vec<u8>)>,
        sockets: &mut Sockets<'a>,
    ) {
        let Some(Connection::Quic(connection, timer)) = sockets.connections.get_mut(&client) else {
            return;
        };
        self.report(client, connection.advance(datagram));
        sockets.timers.remove(&(timer.unwrap_or_default(), client));
        *timer = connection.next_timer();
        sockets.timers.extend(timer.map(|time| (time, client)));
    }

    fn report(&self, client: ClientId, log: Option<SideLog>) {
        if let Some(log) = log {
            // Nobody listens once the campaign is over.
            let _ = self.reports.send(Report::Log(client, self.side, Box::new(log)));
        }
    }
}
