//! One side of a QUIC connection: OpenSSL's stack on a UDP socket.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::rc::Rc;

use mio::net::UdpSocket;
use pqshake_model::quic::Validation;
use pqshake_model::{Cell, Nanos, Outcome, Side, record};
use pqshake_tls::{Endpoints, Progress, Session, TlsError, Transferred, thread_cpu_time};

use crate::relay::Clock;
use crate::side_log::{Ending, Interval, SideLog};

/// A client's own socket, or the one that a server has for all its clients.
pub(crate) struct DatagramSocket {
    socket: UdpSocket,
    /// The kernel's buffer would overflow behind a busy thread, with losses that no link has made.
    queue: std::cell::RefCell<VecDeque<(SocketAddr, Vec<u8>)>>,
}

impl DatagramSocket {
    pub(crate) fn new(socket: UdpSocket) -> Rc<Self> {
        Rc::new(Self { socket, queue: Default::default() })
    }

    /// Takes all that has come, and returns the oldest with its sender.
    pub(crate) fn next(&self) -> Option<(SocketAddr, Vec<u8>)> {
        let (mut queue, mut buffer) = (self.queue.borrow_mut(), [0; 1500]);
        while let Ok((length, sender)) = self.socket.recv_from(&mut buffer) {
            queue.push_back((sender, buffer[..length].into()));
        }
        queue.pop_front()
    }
}

pub(crate) struct QuicConnection<'a> {
    side: Side,
    endpoints: &'a Endpoints,
    session: Session<Path>,
    progress: Transferred,
    /// `None` once it is reported. The stack runs on, to acknowledge and to retransmit.
    log: Option<SideLog>,
}

/// One connection's use of a socket.
struct Path {
    socket: Rc<DatagramSocket>,
    peer: Option<SocketAddr>,
    incoming: Option<Vec<u8>>,
    clock: Clock,
    /// When the stack first sent, in this turn.
    first_sent: Option<Nanos>,
}

impl<'a> QuicConnection<'a> {
    /// A client has the server's address, and a server learns the client's.
    pub(crate) fn new(
        endpoints: &'a Endpoints,
        cell: &Cell,
        socket: Rc<DatagramSocket>,
        peer: Option<SocketAddr>,
        clock: Clock,
    ) -> Result<Self, TlsError> {
        let side = if peer.is_some() { Side::Client } else { Side::Server };
        let (called, cpu) = (clock.now(), thread_cpu_time());
        let path = Path { socket, peer, incoming: None, clock, first_sent: None };
        let session =
            endpoints.open_validating(side, path, cell.validation == Validation::Retry)?;
        // A real server makes its listener once, and not for each client.
        let cpu = if side == Side::Client { thread_cpu_time() - cpu } else { Nanos::ZERO };
        let log = Some(SideLog { called, cpu: Some(cpu), ..SideLog::default() });
        Ok(Self { side, endpoints, session, progress: Transferred::default(), log })
    }

    pub(crate) fn socket(&mut self) -> Rc<DatagramSocket> {
        Rc::clone(&self.session.transport().socket)
    }

    pub(crate) fn next_timer(&mut self) -> Option<Nanos> {
        let wait = self.session.next_timeout()?;
        Some(self.session.transport().clock.now() + wait.into())
    }

    /// Runs the stack on a datagram, or on its timers. Returns the log once the side has ended.
    pub(crate) fn advance(&mut self, datagram: Option<(SocketAddr, Vec<u8>)>) -> Option<SideLog> {
        let path = self.session.transport();
        if let Some((sender, bytes)) = datagram {
            (path.peer, path.incoming) = (Some(sender), Some(bytes));
        }
        let (began, cpu) = (path.clock.now(), thread_cpu_time());
        let outcome = self.session.advance();
        let path = self.session.transport();
        let ended = path.first_sent.take().unwrap_or(path.clock.now());
        *self.log.as_mut()?.cpu.get_or_insert_default() += thread_cpu_time() - cpu;
        self.log_interval(began, ended);
        match outcome {
            Ok(Progress::Waiting) => None,
            Ok(Progress::Done) if self.side == Side::Server => self.finish(Ending::Done),
            Ok(Progress::Done) => {
                let confirmed = self.endpoints.confirm(&self.session);
                self.finish(
                    confirmed
                        .map_or_else(|error| Ending::Error(error.to_string()), |_| Ending::Done),
                )
            }
            Err(TlsError::Handshake {
                outcome: outcome @ (Outcome::Timeout | Outcome::Reset),
                ..
            }) => self.finish(Ending::GaveUp(outcome)),
            Err(error) => self.finish(Ending::Error(error.to_string())),
        }
    }

    pub(crate) fn finish(&mut self, ending: Ending) -> Option<SideLog> {
        let log = self.log.take()?;
        let (written, key_log) = self.session.messages_and_keys();
        Some(SideLog { ending, written, key_log, ..log })
    }

    /// A turn in which the application neither read nor wrote is the stack's, as it would be the kernel's.
    fn log_interval(&mut self, began: Nanos, ended: Nanos) {
        let (now, Some(log)) = (self.session.transferred(), &mut self.log) else { return };
        let before = std::mem::replace(&mut self.progress, now);
        if now == before {
            return;
        }
        let began =
            if log.intervals.is_empty() && self.side == Side::Client { log.called } else { began };
        let mut messages = now.messages_written - before.messages_written;
        let data = now.written - before.written - messages;
        if let Some(last) = log.intervals.last_mut().filter(|last| last.needs == now.read) {
            // The first of these messages was made in that earlier turn, and has waited for room.
            let written = self.session.messages_and_keys().0;
            let waiting = record::messages(&written[before.messages_written as usize..]).next();
            let waiting = waiting.map_or(0, |(_, message)| message.len() as u32);
            (last.writes, last.is_blocked) = (last.writes + waiting, true);
            messages -= waiting;
        }
        let interval =
            Interval { needs: now.read, began, ended, writes: messages, is_blocked: false };
        log.intervals.push(interval);
        log.intervals.extend((data > 0).then_some(Interval {
            began: ended,
            writes: data,
            ..interval
        }));
    }
}

impl Read for Path {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.incoming.take().ok_or(ErrorKind::WouldBlock)?.as_slice().read(buffer)
    }
}

impl Write for Path {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.first_sent.get_or_insert_with(|| self.clock.now());
        self.socket.socket.send_to(bytes, self.peer.ok_or(ErrorKind::NotConnected)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
