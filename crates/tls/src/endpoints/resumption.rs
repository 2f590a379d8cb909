//! A ticket from one earlier handshake, with which all the others resume.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::fmt;
use std::io::{self, Read, Write};
use std::ptr::null_mut;
use std::rc::Rc;

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::ssl::{Ssl, SslContext, SslContextBuilder, SslOptions, SslSession};
use pqshake_model::record::MAX_PLAINTEXT_BYTES;
use pqshake_model::{Side, TransportKind};
use pqshake_pki::error::{CryptoError, Doing, check, non_null};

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
            open(Side::Server, Pipe(to_server.clone(), to_client.clone()))?.with_exchange(None);
        let mut client = open(Side::Client, Pipe(to_client, to_server))?.with_exchange(None);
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
        let session = copy(&self.0)?;
        // SAFETY: the session is live, and comes from a connection of the same context.
        unsafe {
            renew(session.as_ptr());
            ssl.set_session(&session).doing(RESUME)
        }
    }
}

/// One ticket serves every handshake, so the server checks neither for replays nor its age. It would
/// otherwise reject the early data of a ClientHello that losses have delayed by ten seconds.
pub(super) fn accept_early_data(
    context: &mut SslContextBuilder,
    transport: TransportKind,
) -> Result<(), CryptoError> {
    const NO_ANTI_REPLAY: u64 = 1 << 24;
    context.set_options(SslOptions::from_bits_retain(NO_ANTI_REPLAY));
    // QUIC has a limit of its own, which is set for each connection.
    if transport == TransportKind::Tcp {
        context.set_max_early_data(MAX_PLAINTEXT_BYTES as u32).doing(RESUME)?;
    }
    // SAFETY: the context is live, and the callback takes no argument.
    check(
        unsafe {
            ffi::SSL_CTX_set_session_ticket_cb(context.as_ptr(), null_mut(), at_ticket, null_mut())
        },
        RESUME,
    )
}

/// The numbers are OpenSSL's `SSL_TICKET_STATUS` and `SSL_TICKET_RETURN`.
unsafe extern "C" fn at_ticket(
    _: *mut ffi::SSL,
    session: *mut ffi::SSL_SESSION,
    _key_name: *const u8,
    _key_name_length: usize,
    status: c_int,
    _: *mut c_void,
) -> c_int {
    const DECRYPTED: [c_int; 2] = [5, 6];
    const IGNORE: c_int = 1;
    const USE: c_int = 3;
    if !DECRYPTED.contains(&status) {
        return IGNORE;
    }
    // SAFETY: a ticket that was decrypted has a session.
    unsafe { renew(session) };
    USE
}

/// # Safety
///
/// The session must be live, and not shared.
unsafe fn renew(session: *mut ffi::SSL_SESSION) {
    // SAFETY: the caller's promise.
    unsafe { ffi::SSL_SESSION_set_time_ex(session, libc::time(null_mut())) };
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
