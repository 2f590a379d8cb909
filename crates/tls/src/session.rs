//! One side of one handshake, over any transport.

use std::ffi::c_char;
use std::io::{Read, Write};
use std::ptr;
use std::sync::Mutex;

use foreign_types::ForeignTypeRef;
use openssl::ssl::{ErrorCode, Ssl, SslStream};
use openssl::x509::X509VerifyResult;
use pqshake_model::{Flush, Side};

use crate::endpoints::{NOTES, Notes};
use crate::error::{Doing, reasons};
use crate::flush::{Gate, PushHook};
use crate::{TlsError, ffi};

pub struct Session<'a, T> {
    stream: SslStream<Gate<T>>,
    /// After `stream`, so that it is dropped later.
    _push: Option<PushHook>,
    side: Side,
    intent: &'a Intent,
}

/// The handshake that a sample must be, to count.
#[derive(Debug, PartialEq)]
pub(crate) struct Intent {
    pub(crate) group: String,
    pub(crate) sig: String,
    pub(crate) certificates: usize,
    pub(crate) scts: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// The transport would block.
    Waiting,
}

impl<'a, T: Read + Write> Session<'a, T> {
    pub(crate) fn new(
        ssl: Ssl,
        side: Side,
        flush: Flush,
        intent: &'a Intent,
        transport: T,
    ) -> Result<Self, TlsError> {
        let gate =
            if flush == Flush::Flight { Gate::holding(transport) } else { Gate::open(transport) };
        let stream = SslStream::new(ssl, gate).doing("begin a connection")?;
        let pushes = flush == Flush::Push && side == Side::Server;
        // SAFETY: the stream is new, and the order of the fields frees it before the hook.
        let push = pushes.then(|| unsafe { PushHook::install(stream.ssl()) });
        Ok(Self { stream, _push: push, side, intent })
    }

    /// Takes the handshake as far as the transport allows.
    pub fn advance(&mut self) -> Result<Progress, TlsError> {
        let error = match self.stream.do_handshake() {
            Ok(()) => return Ok(Progress::Done),
            Err(error) if [ErrorCode::WANT_READ, ErrorCode::WANT_WRITE].contains(&error.code()) => {
                return Ok(Progress::Waiting);
            }
            Err(error) => error,
        };
        let mut reasons = error.ssl_error().map_or_else(|| error.to_string(), reasons);
        let verdict = self.stream.ssl().verify_result();
        if verdict != X509VerifyResult::OK {
            reasons += &format!(" ({verdict})");
        }
        Err(TlsError::Handshake { side: self.side, reasons })
    }

    pub fn transport(&mut self) -> &mut T {
        &mut self.stream.get_mut().transport
    }

    /// On a client that is done: fails unless this was the intended handshake, and gives its key log.
    pub fn confirm(&self) -> Result<String, TlsError> {
        let ssl = self.stream.ssl();
        let notes = ssl.ex_data(*NOTES).map(Mutex::lock).and_then(Result::ok);
        let notes: Notes = notes.map(|mut notes| std::mem::take(&mut *notes)).unwrap_or_default();
        let mut sig: *const c_char = ptr::null();
        // SAFETY: the connection is live, and both names are null or belong to its context.
        let (group, sig) = unsafe {
            ffi::SSL_ctrl(
                ssl.as_ptr(),
                ffi::SSL_CTRL_GET_PEER_SIGNATURE_NAME,
                0,
                (&raw mut sig).cast(),
            );
            (ffi::text(ffi::SSL_get0_group_name(ssl.as_ptr())), ffi::text(sig))
        };
        let verified = ssl.verify_result() == X509VerifyResult::OK && !ssl.session_reused();
        let chain = ssl.verified_chain().filter(|_| verified);
        // The verified chain ends in the root, which is not sent.
        let certificates = chain.map_or(0, |chain| chain.len().saturating_sub(1));
        let got = Intent { group, sig, certificates, scts: notes.valid_scts }.describe();
        let expected = self.intent.describe();
        if !got.eq_ignore_ascii_case(&expected) {
            return Err(TlsError::Unintended { expected, got });
        }
        Ok(notes.key_log)
    }
}

impl Intent {
    fn describe(&self) -> String {
        let Self { group, sig, certificates, scts } = self;
        format!("{group} and {sig} with {certificates} verified certificates and {scts} SCTs")
    }
}
