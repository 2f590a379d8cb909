//! One end of a connection: real TLS, or a replay of a transcript's writes.

use std::io::{self, ErrorKind, Read, Write};

use pqshake_model::{Side, Step, Transcript};
use pqshake_tls::{Endpoints, Launch, PeerSession, Progress, Session, TlsError};

use crate::timed_socket::TimedSocket;

/// What both sides of a job's connections are to do.
pub(crate) enum Workload<'a> {
    /// The endpoints' client makes handshakes with a peer.
    Tls(&'a Endpoints, Launch<'a>),
    Replay(&'a Transcript),
}

impl Workload<'_> {
    /// Whether the server runs in this process, where its steps and CPU time can be seen.
    pub(crate) fn is_in_process(&self) -> bool {
        !matches!(self, Workload::Tls(_, Launch::Command(_)))
    }
}

pub(crate) enum Endpoint<'a> {
    Client(&'a Endpoints, Session<TimedSocket>),
    Server(Box<dyn PeerSession>),
    /// `written` is how much of the first remaining step has been written.
    Replay {
        socket: TimedSocket,
        steps: &'a [Step],
        written: u32,
    },
}

impl<'a> Endpoint<'a> {
    pub(crate) fn new(
        workload: &Workload<'a>,
        side: Side,
        socket: TimedSocket,
    ) -> Result<Self, TlsError> {
        Ok(match (workload, side) {
            (Workload::Tls(_, Launch::InProcess(accept)), Side::Server) => {
                Endpoint::Server(accept(Box::new(socket))?)
            }
            (Workload::Tls(endpoints, _), _) => {
                Endpoint::Client(endpoints, endpoints.open(side, socket)?)
            }
            (Workload::Replay(transcript), _) => {
                Endpoint::Replay { socket, steps: &transcript.steps[side], written: 0 }
            }
        })
    }

    pub(crate) fn advance(&mut self) -> Result<Progress, String> {
        match self {
            Endpoint::Client(_, session) => session.advance().map_err(|error| error.to_string()),
            Endpoint::Server(session) => session.advance().map_err(|error| error.to_string()),
            Endpoint::Replay { socket, steps, written } => match replay(socket, steps, written) {
                Ok(()) => Ok(Progress::Done),
                Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Progress::Waiting),
                Err(error) => Err(error.to_string()),
            },
        }
    }

    /// Checks that a finished client made the intended handshake, and returns its key log.
    pub(crate) fn confirm(&self) -> Result<String, String> {
        let Endpoint::Client(endpoints, session) = self else { return Ok(String::new()) };
        endpoints.confirm(session).map_err(|error| error.to_string())
    }

    /// Whether a ticket has come, which shows that the server accepted the client's Finished.
    pub(crate) fn poll_ticket(&mut self) -> Result<bool, String> {
        let Endpoint::Client(_, session) = self else { return Ok(true) };
        session.poll_ticket().map_err(|error| error.to_string())
    }

    pub(crate) fn socket(&mut self) -> &mut TimedSocket {
        match self {
            Endpoint::Client(_, session) => session.transport(),
            Endpoint::Server(session) => {
                session.transport().downcast_mut().expect("`new` gave it one")
            }
            Endpoint::Replay { socket, .. } => socket,
        }
    }
}

fn replay(socket: &mut TimedSocket, steps: &mut &[Step], written: &mut u32) -> io::Result<()> {
    while let [step, rest @ ..] = *steps {
        while socket.bytes_read() < step.needs {
            if socket.read(&mut vec![0; (step.needs - socket.bytes_read()) as usize])? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        while *written < step.writes {
            *written += socket.write(&vec![0; (step.writes - *written) as usize])? as u32;
        }
        (*steps, *written) = (rest, 0);
    }
    Ok(())
}
