//! OpenSSL's own QUIC stack, on a transport that reads and writes one datagram at a time.
//!
//! The stack answers each datagram before it gets the next. Given several at once it would send
//! fewer ACKs, and a handshake's course would depend on a race.

use std::io::{Read, Write};
use std::ptr::null_mut;
use std::time::Duration;

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::ssl::{Ssl, SslContext, SslRef};
use pqshake_model::Outcome;
use pqshake_pki::CryptoError;
use pqshake_pki::error::{check, non_null};

use super::datagram_bio::DatagramBio;
use super::{Carrier, Failure, unless_blocked, unless_would_block};
use crate::{alert_name, ffi};

const DOING: &str = "begin a QUIC connection";
/// A peer may send no more than the 1,200 bytes that the stack announces, once it knows of them.
const MAX_DATAGRAM: usize = 9000;

pub(crate) struct Quic<T> {
    /// A server has none until it has accepted an Initial.
    connection: Option<Ssl>,
    listener: Option<Ssl>,
    network: DatagramBio,
    transport: T,
    /// Whether the application has read or written since the stack last ran.
    has_news: bool,
}

impl<T: Read + Write> Quic<T> {
    pub(crate) fn connect(ssl: Ssl, transport: T) -> Result<Self, CryptoError> {
        let network = DatagramBio::attach(&ssl)?;
        // SAFETY: the connection is live, and copies the address.
        check(unsafe { ffi::SSL_set1_initial_peer_addr(ssl.as_ptr(), network.peer) }, DOING)?;
        run_only_when_told(&ssl);
        Ok(Self { connection: Some(ssl), listener: None, network, transport, has_news: false })
    }

    /// A listener for this one client.
    pub(crate) fn accept(
        context: &SslContext,
        sends_retry: bool,
        transport: T,
    ) -> Result<Self, CryptoError> {
        let flags = if sends_retry { 0 } else { ffi::SSL_LISTENER_FLAG_NO_VALIDATE };
        // SAFETY: the context is live, and `Ssl` takes over the listener.
        let listener = unsafe {
            Ssl::from_ptr(non_null(ffi::SSL_new_listener(context.as_ptr(), flags), DOING)?)
        };
        let network = DatagramBio::attach(&listener)?;
        // SAFETY: the listener is live.
        unsafe {
            ffi::SSL_set_blocking_mode(listener.as_ptr(), 0);
            check(ffi::SSL_listen(listener.as_ptr()), DOING)?;
        }
        Ok(Self { connection: None, listener: Some(listener), network, transport, has_news: false })
    }

    /// Tries a call on the connection, and runs the stack until it succeeds or there is no more input.
    fn drive(
        &mut self,
        mut call: impl FnMut(*mut ffi::SSL) -> i32,
    ) -> Result<Option<usize>, Failure> {
        loop {
            if let Some(connection) = &self.connection {
                let outcome = unless_blocked(connection, call(connection.as_ptr()));
                let outcome = outcome.map_err(|failure| explain(connection, failure));
                let sent = self.send();
                if outcome.as_ref().map_or(true, Option::is_some) {
                    return outcome;
                }
                sent?;
            }
            if !self.take_input()? {
                return Ok(None);
            }
        }
    }

    /// Runs the stack on the application's news, a datagram or a timer. Returns whether there was any.
    fn take_input(&mut self) -> Result<bool, Failure> {
        if !std::mem::take(&mut self.has_news) {
            let mut buffer = [0; MAX_DATAGRAM];
            match unless_would_block(self.transport.read(&mut buffer))? {
                Some(length) => self.network.push(&buffer[..length]),
                None if self.next_timeout() == Some(Duration::ZERO) => {
                    self.run()?;
                    // A timer that stays due is left to the caller, so that this cannot spin.
                    return Ok(self.next_timeout() != Some(Duration::ZERO));
                }
                None => return Ok(false),
            }
        }
        self.run().map(|()| true)
    }

    fn run(&mut self) -> Result<(), Failure> {
        loop {
            // SAFETY: both are live, and `Ssl` takes over a new connection.
            unsafe {
                ffi::SSL_handle_events(self.ssl().as_ptr());
                if let (None, Some(listener)) = (&self.connection, &self.listener)
                    && ffi::SSL_get_accept_connection_queue_len(listener.as_ptr()) > 0
                {
                    let accepted = ffi::SSL_accept_connection(
                        listener.as_ptr(),
                        ffi::SSL_ACCEPT_CONNECTION_NO_BLOCK,
                    );
                    self.connection = (!accepted.is_null()).then(|| Ssl::from_ptr(accepted));
                    self.connection.iter().for_each(|connection| run_only_when_told(connection));
                }
            }
            self.send()?;
            // SAFETY: it is live.
            if unsafe { ffi::SSL_net_write_desired(self.ssl().as_ptr()) } <= 0 {
                return Ok(());
            }
        }
    }

    /// A datagram for which the transport has no room is lost.
    fn send(&mut self) -> Result<(), Failure> {
        let mut buffer = [0; 1500];
        while let Some(datagram) = self.network.pop(&mut buffer) {
            unless_would_block(self.transport.write(datagram))?;
        }
        Ok(())
    }
}

impl<T: Read + Write> Carrier<T> for Quic<T> {
    fn handshake(&mut self) -> Result<Option<()>, Failure> {
        // SAFETY: `drive` passes a live connection.
        Ok(self.drive(|ssl| unsafe { ffi::SSL_do_handshake(ssl) })?.map(drop))
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, Failure> {
        let length = buffer.len().min(i32::MAX as usize) as i32;
        // SAFETY: the connection and the buffer are live.
        let count =
            self.drive(|ssl| unsafe { ffi::SSL_read(ssl, buffer.as_mut_ptr().cast(), length) })?;
        self.has_news |= count.is_some();
        Ok(count)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<Option<usize>, Failure> {
        let length = bytes.len().min(i32::MAX as usize) as i32;
        // SAFETY: the connection and the bytes are live.
        let count =
            self.drive(|ssl| unsafe { ffi::SSL_write(ssl, bytes.as_ptr().cast(), length) })?;
        self.has_news |= count.is_some();
        Ok(count)
    }

    fn serve(&mut self) -> Result<(), Failure> {
        while self.take_input()? {}
        Ok(())
    }

    fn next_timeout(&self) -> Option<Duration> {
        let (mut time, mut is_infinite) = (libc::timeval { tv_sec: 0, tv_usec: 0 }, 1);
        // SAFETY: it is live, and the call writes only these two.
        unsafe {
            ffi::SSL_get_event_timeout(self.ssl().as_ptr(), &raw mut time, &raw mut is_infinite)
        };
        (is_infinite == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
    }

    fn shutdown(&mut self) {
        if let Some(connection) = &self.connection {
            let flags = ffi::SSL_SHUTDOWN_FLAG_RAPID | ffi::SSL_SHUTDOWN_FLAG_NO_STREAM_FLUSH;
            // SAFETY: the connection is live, and there are no arguments.
            unsafe { ffi::SSL_shutdown_ex(connection.as_ptr(), flags, null_mut(), 0) };
            let _ = self.run();
            openssl::error::ErrorStack::get();
        }
    }

    fn ssl(&self) -> &SslRef {
        self.connection.as_ref().or(self.listener.as_ref()).expect("it was made with one of them")
    }

    fn transport(&mut self) -> &mut T {
        &mut self.transport
    }
}

/// Otherwise every call would run the stack, and each write would go in a packet of its own.
fn run_only_when_told(connection: &SslRef) {
    const EVENT_HANDLING_MODE: u32 = 6;
    const EXPLICIT: u64 = 2;
    let ssl = connection.as_ptr();
    // SAFETY: the connection is live, and these take only numbers.
    unsafe {
        ffi::SSL_set_blocking_mode(ssl, 0);
        ffi::SSL_set_value_uint(ssl, 0, EVENT_HANDLING_MODE, EXPLICIT);
        ffi::SSL_ctrl(ssl, ffi::SSL_CTRL_MODE, ffi::SSL_MODE_ENABLE_PARTIAL_WRITE as _, null_mut());
    }
}

/// Adds what the CONNECTION_CLOSE says, which is where QUIC has TLS's alerts (RFC 9001, section 4.8).
fn explain(connection: &SslRef, failure: Failure) -> Failure {
    const IS_LOCAL: u32 = 1;
    const IS_TRANSPORT: u32 = 2;
    const CRYPTO_BUFFER_EXCEEDED: u64 = 0x0d;
    const IDLE_TIMEOUT: u64 = u64::MAX;
    const CRYPTO_ERRORS: std::ops::Range<u64> = 0x100..0x200;
    let mut close = ffi::CloseInfo::default();
    // SAFETY: the connection is live, and the call fills only this.
    if unsafe {
        ffi::SSL_get_conn_close_info(connection.as_ptr(), &raw mut close, size_of_val(&close))
    } <= 0
    {
        return failure;
    }
    let (outcome, alert, reasons) = match close.code {
        IDLE_TIMEOUT => {
            (Outcome::Timeout, None, "the peer was silent for QUIC's idle timeout".into())
        }
        CRYPTO_BUFFER_EXCEEDED if close.flags & IS_TRANSPORT != 0 => (
            Outcome::Reset,
            None,
            "a lost packet left more of the handshake waiting than QUIC's buffer holds".into(),
        ),
        _ if close.flags & IS_LOCAL != 0 => return failure,
        code if close.flags & IS_TRANSPORT != 0 && CRYPTO_ERRORS.contains(&code) => (
            Outcome::Alert,
            Some(code as u8),
            format!("the peer sent the alert {}", alert_name(code as u8)),
        ),
        0 => (Outcome::Closed, None, Failure::CLOSED.into()),
        code => (Outcome::Closed, None, format!("{} with the error {code:#x}", Failure::CLOSED)),
    };
    Failure { outcome, alert, reasons }
}
