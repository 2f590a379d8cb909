//! One side of a TCP connection.

use std::io;
use std::mem::take;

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
        let log = Some(SideLog { called, ..SideLog::default() });
        Self { side, clock, cell, workload, socket: None, endpoint: None, log }
    }

    /// Returns the log once the side has ended.
    pub(crate) fn handle_event(&mut self) -> Option<SideLog> {
        if self.log.as_ref()?.ending == Ending::Done {
            return match self.endpoint.as_mut().map_or(Ok(true), Endpoint::poll_ticket) {
                Ok(false) => None,
                outcome => self.finish(outcome.map_or_else(Ending::Error, |_| Ending::Done)),
            };
        }
        let before = thread_cpu_time();
        let outcome = self.advance();
        self.log.as_mut()?.cpu += thread_cpu_time() - before;
        match outcome {
            Ok(Progress::Waiting) => None,
            // A command's ticket is yet to come.
            Ok(Progress::Done) if !self.workload.is_in_process() => {
                self.complete_log(Ending::Done);
                self.log.take_if(|log| log.ending != Ending::Done)
            }
            Ok(Progress::Done) => self.finish(Ending::Done),
            Err(ending) => self.finish(ending),
        }
    }

    pub(crate) fn finish(&mut self, ending: Ending) -> Option<SideLog> {
        self.complete_log(ending);
        self.log.take()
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
        let outcome = endpoint.advance();
        endpoint.socket().pause();
        outcome.map_err(|reason| {
            endpoint.socket().failure.map_or(Ending::Error(reason), Ending::SocketFailed)
        })
    }

    /// Once a side is done, only an error changes its log again.
    fn complete_log(&mut self, ending: Ending) {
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
        if self.side == Side::Client && log.ending == Ending::Done {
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
