//! What a QUIC client's handshake consisted of. Its transport sees only encrypted packets.

use std::ffi::{c_int, c_void};
use std::sync::{LazyLock, Mutex};

use foreign_types::ForeignTypeRef;
use openssl::ex_data::Index;
use openssl::ssl::{Ssl, SslContextBuilder, SslRef};
use pqshake_model::record::{CLIENT_HELLO, FINISHED, HANDSHAKE, SERVER_HELLO};

use crate::ffi;

/// `SSL3_RT_QUIC_FRAME_FULL`, the content type under which OpenSSL reports a frame.
const QUIC_FRAME: c_int = 0x202;
/// RFC 9000, section 19.20.
const HANDSHAKE_DONE: u8 = 0x1e;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct QuicTrace {
    /// The size of the first ClientHello.
    pub hello_bytes: Option<u32>,
    pub has_hello_retry: bool,
    /// The server's messages from its last ServerHello to Finished, once that has come.
    pub flight_bytes: Option<u32>,
    /// The server has accepted the client's Finished (RFC 9001, section 4.1.2).
    pub is_confirmed: bool,
    bytes_since_server_hello: u32,
}

static TRACE: LazyLock<Index<Ssl, Mutex<QuicTrace>>> =
    LazyLock::new(|| Ssl::new_ex_index().expect("OpenSSL has room for one more index"));

pub(crate) fn install(context: &mut SslContextBuilder) {
    // SAFETY: the context is live, and the callback takes no argument.
    unsafe { ffi::SSL_CTX_set_msg_callback(context.as_ptr(), at_message) };
}

pub(crate) fn begin(ssl: &mut SslRef) {
    ssl.set_ex_data(*TRACE, Mutex::default());
}

pub(crate) fn of(ssl: &SslRef) -> QuicTrace {
    ssl.ex_data(*TRACE).and_then(|trace| Some(*trace.lock().ok()?)).unwrap_or_default()
}

impl QuicTrace {
    fn handle_written(&mut self, message_type: u8, bytes: u32) {
        if message_type == CLIENT_HELLO {
            self.has_hello_retry = self.hello_bytes.is_some();
            self.hello_bytes.get_or_insert(bytes);
        }
    }

    fn handle_read(&mut self, message_type: u8, bytes: u32) {
        let earlier = if message_type == SERVER_HELLO { 0 } else { self.bytes_since_server_hello };
        self.bytes_since_server_hello = earlier.saturating_add(bytes);
        if message_type == FINISHED {
            self.flight_bytes = Some(self.bytes_since_server_hello);
        }
    }
}

unsafe extern "C" fn at_message(
    is_written: c_int,
    _version: c_int,
    content_type: c_int,
    message: *const c_void,
    length: usize,
    ssl: *mut ffi::SSL,
    _: *mut c_void,
) {
    if length == 0 || ![HANDSHAKE.into(), QUIC_FRAME].contains(&content_type) {
        return;
    }
    // SAFETY: OpenSSL passes a live connection, and a message of at least one byte.
    let (ssl, kind) = unsafe { (SslRef::from_ptr(ssl), *message.cast::<u8>()) };
    let Some(Ok(mut trace)) = ssl.ex_data(*TRACE).map(Mutex::lock) else { return };
    match (content_type, is_written) {
        (QUIC_FRAME, 0) => trace.is_confirmed |= kind == HANDSHAKE_DONE,
        (QUIC_FRAME, _) => {}
        (_, 0) => trace.handle_read(kind, length as u32),
        _ => trace.handle_written(kind, length as u32),
    }
}
