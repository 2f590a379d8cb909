//! One end of a connection: real TLS, or a replay of a transcript's writes.

use std::io::{self, ErrorKind, Read, Write};

use pqshake_command::describe_error;
use pqshake_model::{Outcome, Side, Step, Transcript};
use pqshake_tls::{PeerSession, Peers, Progress, TlsError};

use crate::side_log::Ending;
use crate::timed_socket::TimedSocket;

/// What both sides of a job's connections are to do.
pub(crate) enum Workload<'a> {
    Tls(Peers<'a>),
    Replay(&'a Transcript),
}

impl Workload<'_> {
    /// Whether the side is another program, whose steps cannot be seen.
    pub(crate) fn is_process(&self, side: Side) -> bool {
        matches!(self, Workload::Tls(peers) if peers.is_process(side))
    }

    pub(crate) fn has_process(&self) -> bool {
        Side::BOTH.into_iter().any(|side| self.is_process(side))
    }
}

pub(crate) enum Endpoint<'a> {
    Tls(Box<dyn PeerSession<TimedSocket> + 'a>),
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
        Ok(match workload {
            Workload::Tls(peers) => Endpoint::Tls(peers.open(side, socket)?),
            Workload::Replay(transcript) => {
                Endpoint::Replay { socket, steps: &transcript.steps[side], written: 0 }
            }
        })
    }

    pub(crate) fn advance(&mut self, meets_process: bool) -> Result<Progress, Ending> {
        match self {
            Endpoint::Tls(session) => session.advance().map_err(|error| match error {
                // Only another program closes, as it may when losses have kept it waiting.
                TlsError::Handshake { outcome: Outcome::Closed, .. } => {
                    Ending::GaveUp(Outcome::Closed)
                }
                _ if meets_process => Ending::Error(describe_error(&error)),
                _ => Ending::Error(error.to_string()),
            }),
            Endpoint::Replay { socket, steps, written } => match replay(socket, steps, written) {
                Ok(()) => Ok(Progress::Done),
                Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Progress::Waiting),
                Err(error) => Err(Ending::Error(error.to_string())),
            },
        }
    }

    /// Checks that a finished side made the intended handshake, and returns any key log.
    pub(crate) fn confirm(&self) -> Result<String, String> {
        let Endpoint::Tls(session) = self else { return Ok(String::new()) };
        session.confirm().map_err(|error| error.to_string())
    }

    pub(crate) fn socket(&mut self) -> &mut TimedSocket {
        match self {
            Endpoint::Tls(session) => session.transport(),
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
