//! One side of a TCP connection.

use std::io;
use std::mem::take;
use std::net::Shutdown;

use mio::net::TcpStream;
use pqshake_model::{Cell, Keyword, Nanos, Side};
use pqshake_tls::{Progress, thread_cpu_time};
use socket2::SockRef;

use crate::endpoint::{Endpoint, Workload};
use crate::pacing;
use crate::relay::Clock;
use crate::side_log::{Ending, SideLog};
use crate::timed_socket::TimedSocket;

pub(crate) struct TcpConnection<'a> {
    side: Side,
    clock: Clock,
    cell: &'a Cell,
    workload: &'a Workload<'a>,
    /// The socket is here until the connection is open, and in `endpoint` afterwards.
    pub(crate) socket: Option<TcpStream>,
    endpoint: Option<Endpoint<'a>>,
    /// `None` once it is reported.
    log: Option<SideLog>,
}

impl<'a> TcpConnection<'a> {
    /// `called` is when the client called `connect`.
    pub(crate) fn new(
        side: Side,
        clock: Clock,
        cell: &'a Cell,
        workload: &'a Workload<'a>,
        called: Nanos,
    ) -> Self {
        let log = Some(SideLog { called, cpu: Some(Nanos::ZERO), ..SideLog::default() });
        Self { side, clock, cell, workload, socket: None, endpoint: None, log }
    }

    /// Returns the log once the side has ended.
    pub(crate) fn handle_event(&mut self) -> Option<SideLog> {
        let log = self.log.is_some().then(|| self.handshake()).flatten();
        // Another program's client goes on to its own end, which is part of `process_ms`.
        if self.log.is_none()
            && self.workload.is_process(Side::Client)
            && let Some(Endpoint::Tls(session)) = &mut self.endpoint
            && session.is_established()
            && session.answer_client()
        {
            let _ = session.transport().socket.shutdown(Shutdown::Write);
        }
        log
    }

    pub(crate) fn finish(&mut self, ending: Ending) -> Option<SideLog> {
        let mut log = SideLog { ending, ..self.log.take()? };
        let Some(endpoint) = &mut self.endpoint else { return Some(log) };
        let timed = endpoint.socket();
        (log.intervals, log.written, log.received) =
            (take(&mut timed.intervals), take(&mut timed.written), take(&mut timed.received));
        if log.ending == Ending::Done {
            match endpoint.confirm() {
                Ok(key_log) => log.key_log = key_log,
                Err(reason) => log.ending = Ending::Error(reason),
            }
        }
        Some(log)
    }

    fn handshake(&mut self) -> Option<SideLog> {
        let before = thread_cpu_time();
        let outcome = self.advance();
        *self.log.as_mut()?.cpu.get_or_insert_default() += thread_cpu_time() - before;
        match outcome {
            Ok(Progress::Waiting) => None,
            Ok(Progress::Done) => self.finish(Ending::Done),
            Err(ending) => self.finish(ending),
        }
    }

    fn advance(&mut self) -> Result<Progress, Ending> {
        if let Some(socket) = self.socket.take() {
            let timed = TimedSocket::new(socket, self.clock);
            configure(&timed.socket, self.cell)?;
            let endpoint = Endpoint::new(self.workload, self.side, timed);
            self.endpoint = Some(endpoint.map_err(|error| Ending::Error(error.to_string()))?);
        } else if let Some(endpoint) = &mut self.endpoint {
            endpoint.socket().resume();
        }
        let Some(endpoint) = &mut self.endpoint else { return Ok(Progress::Waiting) };
        let outcome = endpoint.advance(self.workload.has_process());
        endpoint.socket().pause();
        outcome.map_err(|ending| endpoint.socket().failure.map_or(ending, Ending::SocketFailed))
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
