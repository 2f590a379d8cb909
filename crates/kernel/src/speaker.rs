//! What speaks on a socket: real TLS, or the bare writes of a transcript.

use std::io::{self, ErrorKind, Read, Write};

use pqshake_model::{Side, Step, Transcript};
use pqshake_tls::{Endpoints, Progress, Session};

use crate::Nginx;
use crate::tape::Tape;

/// What both sides of a job's connections are to do.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Part<'a> {
    Tls(&'a Endpoints),
    /// Only the client is ours.
    AgainstNginx(&'a Endpoints, &'a Nginx),
    Script(&'a Transcript),
}

impl Part<'_> {
    pub(crate) fn has_own_server(self) -> bool {
        !matches!(self, Part::AgainstNginx(..))
    }
}

pub(crate) enum Speaker<'a> {
    Tls(&'a Endpoints, Session<Tape>),
    Script { tape: Tape, steps: &'a [Step], written_of_step: u32 },
}

impl<'a> Speaker<'a> {
    pub(crate) fn new(part: Part<'a>, side: Side, tape: Tape) -> Result<Self, String> {
        match part {
            Part::Tls(endpoints) | Part::AgainstNginx(endpoints, _) => {
                let session = endpoints.open(side, tape).map_err(|error| error.to_string())?;
                Ok(Speaker::Tls(endpoints, session))
            }
            Part::Script(transcript) => {
                Ok(Speaker::Script { tape, steps: &transcript.steps[side], written_of_step: 0 })
            }
        }
    }

    pub(crate) fn advance(&mut self) -> Result<Progress, String> {
        match self {
            Speaker::Tls(_, session) => session.advance().map_err(|error| error.to_string()),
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
        match self {
            Speaker::Tls(endpoints, session) => {
                endpoints.confirm(session).map_err(|error| error.to_string())
            }
            Speaker::Script { .. } => Ok(String::new()),
        }
    }

    /// On a client that is done: whether a ticket has shown that the server accepted its Finished.
    pub(crate) fn is_answered(&mut self) -> Result<bool, String> {
        let Speaker::Tls(_, session) = self else { return Ok(true) };
        session.read(&mut [0]).map_err(|error| error.to_string())?;
        Ok(session.has_ticket())
    }

    pub(crate) fn tape(&mut self) -> &mut Tape {
        match self {
            Speaker::Tls(_, session) => session.transport(),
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
