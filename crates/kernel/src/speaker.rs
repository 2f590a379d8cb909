//! One end of a connection: real TLS, or a replay of a transcript's writes.

use std::io::{self, ErrorKind, Read, Write};

use pqshake_model::{Side, Step, Transcript};
use pqshake_tls::{Endpoints, Launch, PeerSession, Progress, Session, TlsError};

use crate::tape::Tape;

/// What both sides of a job's connections are to do.
pub(crate) enum Part<'a> {
    /// The endpoints' client makes handshakes with a peer.
    Tls(&'a Endpoints, Launch<'a>),
    Script(&'a Transcript),
}

impl Part<'_> {
    /// Whether the server runs in this process, where its steps and CPU time can be seen.
    pub(crate) fn has_own_server(&self) -> bool {
        !matches!(self, Part::Tls(_, Launch::Command(_)))
    }
}

pub(crate) enum Speaker<'a> {
    Client(&'a Endpoints, Session<Tape>),
    Server(Box<dyn PeerSession>),
    Script { tape: Tape, steps: &'a [Step], written_of_step: u32 },
}

impl<'a> Speaker<'a> {
    pub(crate) fn new(part: &Part<'a>, side: Side, tape: Tape) -> Result<Self, TlsError> {
        Ok(match (part, side) {
            (Part::Tls(_, Launch::InProcess(accept)), Side::Server) => {
                Speaker::Server(accept(Box::new(tape))?)
            }
            (Part::Tls(endpoints, _), _) => Speaker::Client(endpoints, endpoints.open(side, tape)?),
            (Part::Script(transcript), _) => {
                Speaker::Script { tape, steps: &transcript.steps[side], written_of_step: 0 }
            }
        })
    }

    pub(crate) fn advance(&mut self) -> Result<Progress, String> {
        match self {
            Speaker::Client(_, session) => session.advance().map_err(|error| error.to_string()),
            Speaker::Server(session) => session.advance().map_err(|error| error.to_string()),
            Speaker::Script { tape, steps, written_of_step } => {
                match play(tape, steps, written_of_step) {
                    Ok(()) => Ok(Progress::Done),
                    Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Progress::Waiting),
                    Err(error) => Err(error.to_string()),
                }
            }
        }
    }

    /// On a client that is done: fails unless it was the intended handshake, and gives the key log.
    pub(crate) fn confirm(&self) -> Result<String, String> {
        let Speaker::Client(endpoints, session) = self else { return Ok(String::new()) };
        endpoints.confirm(session).map_err(|error| error.to_string())
    }

    /// On a client that is done: whether a ticket has shown that the server accepted its Finished.
    pub(crate) fn is_answered(&mut self) -> Result<bool, String> {
        let Speaker::Client(_, session) = self else { return Ok(true) };
        session.read(&mut [0]).map_err(|error| error.to_string())?;
        Ok(session.has_ticket())
    }

    pub(crate) fn tape(&mut self) -> &mut Tape {
        match self {
            Speaker::Client(_, session) => session.transport(),
            Speaker::Server(session) => {
                session.transport().downcast_mut().expect("`new` gave it one")
            }
            Speaker::Script { tape, .. } => tape,
        }
    }
}

fn play(tape: &mut Tape, steps: &mut &[Step], written_of_step: &mut u32) -> io::Result<()> {
    while let [step, rest @ ..] = *steps {
        while tape.bytes_read() < step.needs {
            if tape.read(&mut vec![0; (step.needs - tape.bytes_read()) as usize])? == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
        }
        while *written_of_step < step.writes {
            *written_of_step +=
                tape.write(&vec![0; (step.writes - *written_of_step) as usize])? as u32;
        }
        (*steps, *written_of_step) = (rest, 0);
    }
    Ok(())
}
