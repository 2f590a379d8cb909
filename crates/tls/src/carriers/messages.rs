//! TLS as a QUIC stack uses it, with no stack: plain messages on a stream (RFC 9001, section 4.1).
//!
//! It is for recording. The messages come in order, so they need no mark of their level.

use std::ffi::{c_int, c_void};
use std::io::{Read, Write};
use std::ptr::NonNull;

use foreign_types::ForeignType;
use openssl::ssl::{Ssl, SslRef};
use pqshake_model::{Side, record};
use pqshake_pki::CryptoError;
use pqshake_pki::error::check;

use super::{Carrier, Failure, unless_blocked, unless_would_block};
use crate::ffi;

/// The transport parameters of OpenSSL's own stack, so that the hellos are as large as its are:
/// each is a type, a length and a value (RFC 9000, section 18.2).
#[rustfmt::skip]
const PARAMETERS: &[&[u8]] = &[
    &[0x0c, 0],                         // disable_active_migration
    &[0x01, 4, 0x80, 0x00, 0x75, 0x30], // max_idle_timeout: 30 s
    &[0x03, 2, 0x44, 0xb0],             // max_udp_payload_size: 1,200
    &[0x0e, 1, 2],                      // active_connection_id_limit
    &[0x04, 4, 0x80, 0x0c, 0, 0],       // initial_max_data: 768 KiB
    &[0x05, 4, 0x80, 0x08, 0, 0],       // initial_max_stream_data of three kinds: 512 KiB
    &[0x06, 4, 0x80, 0x08, 0, 0],
    &[0x07, 4, 0x80, 0x08, 0, 0],
    &[0x08, 2, 0x40, 100],              // initial_max_streams of two kinds
    &[0x09, 2, 0x40, 100],
];
/// `initial_source_connection_id`, and for the server `original_destination_connection_id` too.
const CLIENT_IDS: &[u8] = &[0x0f, 0];
const SERVER_IDS: &[u8] = &[0x0f, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0x00, 8, 0, 0, 0, 0, 0, 0, 0, 0];

pub(crate) struct Messages<T> {
    ssl: Ssl,
    /// OpenSSL's callbacks reach it too, so it is no `Box`.
    state: NonNull<State<T>>,
}

struct State<T> {
    transport: T,
    /// The message that is being read. OpenSSL is given it only when it is whole.
    incoming: Vec<u8>,
    parameters: Vec<u8>,
}

impl<T: Read + Write> Messages<T> {
    pub(crate) fn new(mut ssl: Ssl, side: Side, transport: T) -> Result<Self, CryptoError> {
        const DOING: &str = "use TLS for QUIC";
        match side {
            Side::Client => ssl.set_connect_state(),
            Side::Server => ssl.set_accept_state(),
        }
        let ids = if side == Side::Client { CLIENT_IDS } else { SERVER_IDS };
        let parameters = [ids, &PARAMETERS.concat()].concat();
        let state = Box::new(State { transport, incoming: Vec::new(), parameters });
        let messages = Self { ssl, state: NonNull::from(Box::leak(state)) };
        let callbacks = [
            (2001, send::<T> as *const c_void),
            (2002, receive::<T> as _),
            (2003, release::<T> as _),
            (2004, take_secret as _),
            (2005, take_parameters as _),
            (2006, take_alert as _),
            (0, std::ptr::null()),
        ];
        let callbacks = callbacks.map(|(id, function)| ffi::Dispatch { id, function });
        // SAFETY: the callbacks have the types of `core_dispatch.h`, and OpenSSL copies their table.
        // The state and its parameters last until the last call on the connection.
        unsafe {
            let (ssl, state) = (messages.ssl.as_ptr(), messages.state.as_ptr());
            check(ffi::SSL_set_quic_tls_cbs(ssl, callbacks.as_ptr(), state.cast()), DOING)?;
            let own = &(*state).parameters;
            check(ffi::SSL_set_quic_tls_transport_params(ssl, own.as_ptr(), own.len()), DOING)?;
        }
        Ok(messages)
    }

    /// A server must do this for the ticket too, and a client only once it has that.
    pub(crate) fn enable_early_data(&mut self) -> Result<(), CryptoError> {
        // SAFETY: the connection is live.
        check(
            unsafe { ffi::SSL_set_quic_tls_early_data_enabled(self.ssl.as_ptr(), 1) },
            "enable 0-RTT",
        )
    }
}

impl<T: Read + Write> Carrier<T> for Messages<T> {
    fn handshake(&mut self) -> Result<Option<()>, Failure> {
        // SAFETY: the connection and its state are live.
        let status = unsafe { ffi::SSL_do_handshake(self.ssl.as_ptr()) };
        Ok(unless_blocked(&self.ssl, status)?.map(drop))
    }

    /// A stream's data does not pass through TLS.
    fn read(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, Failure> {
        unless_would_block(self.transport().read(buffer))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<Option<usize>, Failure> {
        unless_would_block(self.transport().write(bytes))
    }

    /// TLS must not run between the ClientHello and the request, which it would take for a message.
    fn read_early(&mut self, buffer: &mut [u8]) -> Result<Option<usize>, Failure> {
        if ffi::has_accepted_early_data(&self.ssl) {
            return self.read(buffer);
        }
        self.handshake().map(|done| done.map(|()| 0))
    }

    fn write_early(&mut self, bytes: &[u8]) -> Result<Option<usize>, Failure> {
        if !self.ssl.is_server() {
            self.handshake()?;
        }
        self.write(bytes)
    }

    fn read_ticket(&mut self) -> Result<(), Failure> {
        // SAFETY: the connection is live, and no bytes are asked for.
        let status = unsafe { ffi::SSL_read(self.ssl.as_ptr(), std::ptr::null_mut(), 0) };
        unless_blocked(&self.ssl, status).map(drop)
    }

    fn ssl(&self) -> &SslRef {
        &self.ssl
    }

    fn transport(&mut self) -> &mut T {
        // SAFETY: no callback runs while `self` is borrowed.
        unsafe { &mut self.state.as_mut().transport }
    }
}

impl<T> Drop for Messages<T> {
    fn drop(&mut self) {
        // SAFETY: `new` leaked it, and freeing a connection calls no callback.
        drop(unsafe { Box::from_raw(self.state.as_ptr()) });
    }
}

impl<T: Read> State<T> {
    /// Reads no further than the message's end, since the next may belong to another level.
    fn whole_message(&mut self) -> &[u8] {
        const HEADER_BYTES: usize = 4;
        loop {
            let header = record::message_header(&self.incoming);
            let size = HEADER_BYTES + header.map_or(0, |(_, length, _)| length);
            let missing = (size - self.incoming.len()) as u64;
            if missing == 0 {
                return &self.incoming;
            }
            if !(&mut self.transport)
                .take(missing)
                .read_to_end(&mut self.incoming)
                .is_ok_and(|count| count > 0)
            {
                return &[];
            }
        }
    }
}

unsafe extern "C" fn send<T: Write>(
    _: *mut ffi::SSL,
    bytes: *const u8,
    length: usize,
    consumed: *mut usize,
    state: *mut State<T>,
) -> c_int {
    // SAFETY: OpenSSL passes a buffer, a place for the count, and the state that it was given.
    unsafe {
        *consumed = length;
        (*state).transport.write_all(std::slice::from_raw_parts(bytes, length)).is_ok().into()
    }
}

unsafe extern "C" fn receive<T: Read>(
    _: *mut ffi::SSL,
    bytes: *mut *const u8,
    length: *mut usize,
    state: *mut State<T>,
) -> c_int {
    // SAFETY: as in `send`. The message stays where it is until `release`.
    unsafe {
        let message = (*state).whole_message();
        (*bytes, *length) = (message.as_ptr(), message.len());
    }
    1
}

unsafe extern "C" fn release<T>(_: *mut ffi::SSL, _length: usize, state: *mut State<T>) -> c_int {
    // SAFETY: it is the state that OpenSSL was given.
    unsafe { (*state).incoming.clear() };
    1
}

/// No packet is protected here, and the key log has the secrets for captures.
extern "C" fn take_secret(
    _: *mut ffi::SSL,
    _: u32,
    _: c_int,
    _: *const u8,
    _: usize,
    _: *mut c_void,
) -> c_int {
    1
}

extern "C" fn take_parameters(_: *mut ffi::SSL, _: *const u8, _: usize, _: *mut c_void) -> c_int {
    1
}

/// The side that sends an alert fails with its reason too.
extern "C" fn take_alert(_: *mut ffi::SSL, _: u8, _: *mut c_void) -> c_int {
    1
}
