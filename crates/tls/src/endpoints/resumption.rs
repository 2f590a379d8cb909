//! A ticket from one earlier handshake, with which all the others resume.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Read, Write};

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::ssl::{Ssl, SslSession};
use pqshake_model::{Flush, Side};
use pqshake_pki::error::{CryptoError, Doing, check, non_null};

use crate::{Session, TlsError, ffi};

const RESUME: &str = "resume a session";

pub(super) struct Ticket(SslSession);

impl Ticket {
    pub(super) fn fetch(client: Ssl, server: Ssl) -> Result<Self, TlsError> {
        // This is enough for a retry, both flights and the ticket.
        const TURNS: usize = 4;
        let (to_client, to_server) = Default::default();
        // SAFETY: the connection is live.
        check(unsafe { ffi::SSL_set_num_tickets(server.as_ptr(), 1) }, RESUME)?;
        let open = |ssl, side, pipe| Session::new(ssl, side, Flush::Openssl, pipe, None);
        let mut server = open(server, Side::Server, Pipe(&to_server, &to_client))?;
        let mut client = open(client, Side::Client, Pipe(&to_client, &to_server))?;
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
        Ok(Self(copy(session)?))
    }

    /// OpenSSL will not resume a session twice, so each connection gets a copy.
    pub(super) fn offer(&self, ssl: &mut Ssl) -> Result<(), CryptoError> {
        // SAFETY: the session comes from a connection of the same context.
        unsafe { ssl.set_session(&*copy(&self.0)?) }.doing(RESUME)
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ticket")
    }
}

fn copy(session: &openssl::ssl::SslSessionRef) -> Result<SslSession, CryptoError> {
    // SAFETY: the session is live, and `SslSession` takes over the copy.
    unsafe { Ok(SslSession::from_ptr(non_null(ffi::SSL_SESSION_dup(session.as_ptr()), RESUME)?)) }
}

/// The queue to read from, and the queue to write to.
struct Pipe<'a>(&'a RefCell<VecDeque<u8>>, &'a RefCell<VecDeque<u8>>);

impl Read for Pipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.borrow_mut().read(buffer)? {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            count => Ok(count),
        }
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
