//! A ticket from one earlier handshake, with which all the others resume.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Read, Write};
use std::rc::Rc;

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::ssl::{Ssl, SslContext, SslSession};
use pqshake_model::Side;
use pqshake_pki::error::{CryptoError, Doing, non_null};

use crate::{Progress, Session, TlsError, ffi};

const RESUME: &str = "resume a session";

pub(super) struct Ticket(SslSession);

impl Ticket {
    pub(super) fn fetch(
        server_context: &SslContext,
        open: impl Fn(Side, Pipe) -> Result<Session<Pipe>, TlsError>,
    ) -> Result<Self, TlsError> {
        // This is enough for a retry, a flight that takes several windows, and the ticket.
        const MAX_TURNS: usize = 100;
        // SAFETY: the context is live, and nothing else uses it yet.
        let issue = |count| unsafe { ffi::SSL_CTX_set_num_tickets(server_context.as_ptr(), count) };
        let (to_client, to_server): (Queue, Queue) = Default::default();
        issue(1);
        let mut server =
            open(Side::Server, Pipe(to_server.clone(), to_client.clone()))?.with_response(None);
        let mut client = open(Side::Client, Pipe(to_client, to_server))?.with_response(None);
        for _ in 0..MAX_TURNS {
            let progress = client.advance()?;
            server.advance()?;
            if progress == Progress::Done && client.poll_ticket()? {
                break;
            }
        }
        issue(0);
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

/// The writes that have not yet been read.
type Queue = Rc<RefCell<VecDeque<Vec<u8>>>>;

/// The queue to read from, and the queue to write to. A read never joins two writes, so datagrams
/// stay whole.
pub(super) struct Pipe(Queue, Queue);

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut queue = self.0.borrow_mut();
        let write = queue.pop_front().ok_or(io::ErrorKind::WouldBlock)?;
        let mut rest = &write[..];
        let count = rest.read(buffer)?;
        if !rest.is_empty() {
            queue.push_front(rest.into());
        }
        Ok(count)
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.borrow_mut().push_back(bytes.into());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
