//! A ticket from one earlier handshake, with which all the others resume.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Read, Write};

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::ssl::{Ssl, SslSession};
use pqshake_model::{Flush, Side};

use super::Endpoints;
use crate::error::{Doing, check, non_null};
use crate::{Session, TlsError, ffi};

const RESUME: &str = "resume a session";

pub(super) struct Ticket(SslSession);

impl Ticket {
    pub(super) fn fetch(endpoints: &Endpoints) -> Result<Self, TlsError> {
        // A retry, the flights, and the ticket.
        const TURNS: usize = 4;
        let (to_client, to_server) = Default::default();
        let issuing = endpoints.connection(Side::Server)?;
        // SAFETY: the connection is live.
        check(unsafe { ffi::SSL_set_num_tickets(issuing.as_ptr(), 1) }, RESUME)?;
        let mut server = Session::new(
            issuing,
            Side::Server,
            Flush::Openssl,
            Pipe(&to_server, &to_client),
            None,
        )?;
        let mut client = Session::new(
            endpoints.connection(Side::Client)?,
            Side::Client,
            Flush::Openssl,
            Pipe(&to_client, &to_server),
            None,
        )?;
        for _ in 0..TURNS {
            client.advance()?;
            server.advance()?;
        }
        client.read(&mut [0])?;
        let session = client.ssl().session().filter(|_| client.has_ticket());
        let session = session.ok_or_else(|| TlsError::Unintended {
            expected: "a ticket".into(),
            got: "none".into(),
        })?;
        copy(session).map(Self)
    }

    /// OpenSSL spoils a session once it has been used, so each connection gets a copy.
    pub(super) fn offer(&self, ssl: &mut Ssl) -> Result<(), TlsError> {
        // SAFETY: the session comes from a connection of the same context.
        unsafe { ssl.set_session(&*copy(&self.0)?) }.doing(RESUME)
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ticket")
    }
}

fn copy(session: &openssl::ssl::SslSessionRef) -> Result<SslSession, TlsError> {
    // SAFETY: the session is live, and `SslSession` takes over the copy.
    unsafe { Ok(SslSession::from_ptr(non_null(ffi::SSL_SESSION_dup(session.as_ptr()), RESUME)?)) }
}

/// What to read, and where to write.
struct Pipe<'a>(&'a RefCell<VecDeque<u8>>, &'a RefCell<VecDeque<u8>>);

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Some(self.0.borrow_mut().read(buffer)?)
            .filter(|count| *count > 0)
            .ok_or(io::ErrorKind::WouldBlock.into())
    }
}

impl Write for Pipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
