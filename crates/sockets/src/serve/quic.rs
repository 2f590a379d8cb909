//! One thread's share of a QUIC port. It makes handshakes, and serves nothing after them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::net::UdpSocket;
use std::time::{Duration, Instant};

use nix::sys::socket::SockaddrStorage;
use pqshake_capture::quic_wire::{PacketKind, Version, packets};
use pqshake_model::{Nanos, Outcome};
use pqshake_tls::{Progress, Server, Session, TlsError, thread_cpu_time};

use super::datagrams::Datagrams;
use super::udp::{self, Path};
use crate::tally::Counter;

/// Each takes a quarter of a megabyte. Past its share, a thread drops its oldest connection for the
/// newest, so forged hellos cannot fill memory.
const MAX_CONNECTIONS: usize = 2048;
const MIN_SHARE: usize = 32;
/// It is QUIC's usual idle timeout.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);
/// The length of the connection IDs that OpenSSL's server chooses.
const OWN_ID_BYTES: usize = 8;
/// A server drops a smaller datagram that would begin a connection (RFC 9000, section 14.1).
const MIN_FIRST_DATAGRAM: usize = 1200;

/// A client's address and a connection ID, since a port may be reused or shared.
type Route = (SockaddrStorage, Vec<u8>);

pub(super) struct Worker<'a> {
    server: &'a Server,
    socket: &'a UdpSocket,
    /// Numbered in order of arrival.
    connections: BTreeMap<usize, Connection<'a>>,
    routes: HashMap<Route, usize>,
    timers: BTreeSet<(Instant, usize)>,
    arrivals: usize,
    share: usize,
    counter: Counter<'a>,
}

struct Connection<'a> {
    session: Session<Datagrams<'a>>,
    arrived: Instant,
    timer: Option<Instant>,
    cpu: Nanos,
    has_handshake: bool,
}

impl<'a> Worker<'a> {
    pub(super) fn new(
        server: &'a Server,
        socket: &'a UdpSocket,
        threads: usize,
        counter: Counter<'a>,
    ) -> Self {
        let share = (MAX_CONNECTIONS / threads).max(MIN_SHARE);
        let (connections, routes, timers) = Default::default();
        Self { server, socket, connections, routes, timers, arrivals: 0, share, counter }
    }

    pub(super) fn run(mut self, should_stop: &dyn Fn() -> bool) -> io::Result<()> {
        let mut buffer = vec![0; u16::MAX.into()];
        while !should_stop() {
            let before = thread_cpu_time();
            match udp::receive(self.socket, &mut buffer)? {
                Some((length, path)) => {
                    self.handle_datagram(&buffer[..length], path, thread_cpu_time() - before);
                }
                None => udp::wait(self.socket, self.time_to_wait())?,
            }
            self.handle_timeouts();
        }
        Ok(())
    }

    fn time_to_wait(&self) -> Duration {
        let timer =
            self.timers.first().map(|(due, _)| due.saturating_duration_since(Instant::now()));
        timer.unwrap_or(Duration::MAX).min(Duration::from_millis(50))
    }

    /// `cpu` is what it took to read the datagram.
    fn handle_datagram(&mut self, datagram: &[u8], path: Path, cpu: Nanos) {
        let Some(Ok(packet)) = packets(datagram, OWN_ID_BYTES).next() else { return };
        let route = (path.client, packet.destination_id.to_vec());
        let number = match (self.routes.get(&route), packet.version) {
            (Some(number), _) => Some(*number),
            _ if datagram.len() < MIN_FIRST_DATAGRAM => None,
            (None, Some(Version::V1)) if packet.kind == PacketKind::Initial => {
                self.accept(path, route)
            }
            (None, None | Some(Version::V1 | Version::NEGOTIATION)) => None,
            (None, Some(_)) => return self.negotiate_version(datagram, path),
        };
        let Some((number, connection)) =
            number.and_then(|number| Some((number, self.connections.get_mut(&number)?)))
        else {
            return;
        };
        connection.session.transport().deliver(datagram);
        connection.cpu += cpu;
        self.advance(number);
    }

    /// Its CPU time is not counted: it makes a listener, of which other servers have one in all.
    fn accept(&mut self, path: Path, route: Route) -> Option<usize> {
        if self.connections.len() >= self.share {
            self.drop_oldest();
        }
        let datagrams = Datagrams::new(self.socket, path, &route.1);
        let session = self.server.open(datagrams).map_err(|error| self.counter.add_error(error));
        let connection = Connection {
            session: session.ok()?,
            arrived: Instant::now(),
            timer: None,
            cpu: Nanos::ZERO,
            has_handshake: false,
        };
        self.arrivals += 1;
        self.connections.insert(self.arrivals, connection);
        self.routes.insert(route, self.arrivals);
        Some(self.arrivals)
    }

    /// The stack answers with its versions, and there is nothing to keep.
    fn negotiate_version(&self, datagram: &[u8], path: Path) {
        let mut datagrams = Datagrams::new(self.socket, path, &[]);
        datagrams.deliver(datagram);
        let _ = self.server.open(datagrams).and_then(|mut session| session.advance());
    }

    fn handle_timeouts(&mut self) {
        // A timer that is set meanwhile waits for the next turn, so that none can keep out the input.
        let due = Vec::from_iter(self.timers.range(..(Instant::now(), 0)).map(|timer| timer.1));
        for number in due {
            self.advance(number);
        }
        while let Some((_, oldest)) = self.connections.first_key_value()
            && oldest.arrived.elapsed() > CONNECTION_TIMEOUT
        {
            self.drop_oldest();
        }
    }

    fn advance(&mut self, number: usize) {
        let Some(connection) = self.connections.get_mut(&number) else { return };
        let known_ids = connection.session.transport().ids.len();
        if connection.advance(self.counter) == Progress::Done {
            return self.close(number);
        }
        let Datagrams { path, ids, .. } = connection.session.transport();
        self.routes.extend(ids[known_ids..].iter().map(|id| ((path.client, id.clone()), number)));
        let next = connection.session.next_timeout().map(|timeout| Instant::now() + timeout);
        if let Some(earlier) = std::mem::replace(&mut connection.timer, next) {
            self.timers.remove(&(earlier, number));
        }
        self.timers.extend(next.map(|next| (next, number)));
    }

    fn drop_oldest(&mut self) {
        let Some((&number, oldest)) = self.connections.first_key_value() else { return };
        if !oldest.has_handshake {
            self.counter.add_failure(Outcome::Timeout);
        }
        self.close(number);
    }

    fn close(&mut self, number: usize) {
        let Some(mut connection) = self.connections.remove(&number) else { return };
        connection.session.shutdown();
        if let Some(timer) = connection.timer {
            self.timers.remove(&(timer, number));
        }
        let Datagrams { path, ids, .. } = connection.session.transport();
        for id in ids.drain(..) {
            self.routes.remove(&(path.client, id));
        }
    }
}

impl Connection<'_> {
    /// It is done when it fails, when the client closes it, or when the client asks for anything.
    fn advance(&mut self, counter: Counter) -> Progress {
        if !self.has_handshake {
            let (before, progress) = (thread_cpu_time(), self.session.advance());
            self.cpu += thread_cpu_time() - before;
            match progress {
                Ok(Progress::Waiting) => return Progress::Waiting,
                Ok(Progress::Done) => counter.add(self.session.agreed(), self.cpu),
                Err(error) => {
                    if let TlsError::Handshake { outcome: Outcome::ProtocolError, .. } = error {
                        self.session.transport().refuse();
                    }
                    counter.add_error(error);
                    return Progress::Done;
                }
            }
            self.has_handshake = true;
        }
        match self.session.read(&mut [0]) {
            Ok(None) => Progress::Waiting,
            _ => Progress::Done,
        }
    }
}
