//! What OpenSSL's callbacks saw of one connection.

use std::ffi::{c_int, c_void};
use std::sync::{LazyLock, Mutex};

use foreign_types::ForeignTypeRef;
use openssl::ex_data::Index;
use openssl::ssl::{Ssl, SslContextBuilder, SslRef};
use openssl::x509::{X509StoreContext, X509StoreContextRef};
use pqshake_model::record::{COMPRESSED_CERTIFICATE, HANDSHAKE};
use pqshake_pki::Proven;

use crate::{QuicTrace, ffi};

/// `SSL3_RT_QUIC_FRAME_FULL`, the content type under which OpenSSL reports a frame.
const QUIC_FRAME: c_int = 0x202;

#[derive(Debug, Default)]
pub(crate) struct CallbackLog {
    pub(crate) key_log: String,
    pub(crate) valid_scts: usize,
    pub(crate) has_valid_staple: bool,
    pub(crate) proven: Option<Proven>,
    /// Whether a CompressedCertificate was read, as far as messages are watched.
    pub(crate) is_compressed: bool,
    /// The rest is of use only within a QUIC stack.
    pub(crate) bytes_read: usize,
    pub(crate) messages_written: Vec<u8>,
    pub(crate) quic: QuicTrace,
}

static INDEX: LazyLock<Index<Ssl, Mutex<CallbackLog>>> =
    LazyLock::new(|| Ssl::new_ex_index().expect("OpenSSL has room for one more index"));

pub(crate) fn begin(ssl: &mut SslRef) {
    ssl.set_ex_data(*INDEX, Mutex::default());
}

/// `None` if the connection keeps no log.
pub(crate) fn with<V>(ssl: &SslRef, action: impl FnOnce(&mut CallbackLog) -> V) -> Option<V> {
    Some(action(&mut *ssl.ex_data(*INDEX)?.lock().ok()?))
}

/// The connection whose peer is being verified.
pub(crate) fn connection_of(store: &X509StoreContextRef) -> Option<&SslRef> {
    store.ex_data(X509StoreContext::ssl_idx().ok()?)
}

/// Every message callback must call this with each message that is read.
pub(crate) fn note_read(ssl: &SslRef, message_type: u8) {
    if message_type == COMPRESSED_CERTIFICATE {
        with(ssl, |log| log.is_compressed = true);
    }
}

/// OpenSSL has no other way to tell whether the peer's certificates came compressed.
pub(crate) fn log_compression(context: &mut SslContextBuilder) {
    // SAFETY: the context is live, and the callback takes no argument.
    unsafe { ffi::SSL_CTX_set_msg_callback(context.as_ptr(), at_message) };
}

pub(crate) fn log_keys(context: &mut SslContextBuilder) {
    context.set_keylog_callback(|ssl, line| {
        with(ssl, |log| log.key_log.extend([line, "\n"]));
    });
}

/// Within a QUIC stack, this is the only way to see what TLS reads and writes.
pub(crate) fn log_messages(context: &mut SslContextBuilder) {
    // SAFETY: the context is live, and the callbacks take no argument.
    unsafe {
        ffi::SSL_CTX_set_msg_callback(context.as_ptr(), at_message);
        ffi::SSL_CTX_set_new_pending_conn_cb(context.as_ptr(), at_accept, std::ptr::null_mut());
    }
}

unsafe extern "C" fn at_accept(_: *mut ffi::SSL_CTX, ssl: *mut ffi::SSL, _: *mut c_void) -> c_int {
    // SAFETY: OpenSSL passes the new connection, which nothing else uses yet.
    begin(unsafe { SslRef::from_ptr_mut(ssl) });
    1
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
    // SAFETY: OpenSSL passes a live connection, and a message of that length.
    let (ssl, message) = unsafe {
        (SslRef::from_ptr(ssl), std::slice::from_raw_parts(message.cast::<u8>(), length))
    };
    if content_type == c_int::from(HANDSHAKE) && is_written == 0 {
        note_read(ssl, message[0]);
    }
    with(ssl, |log| match (content_type, is_written) {
        (QUIC_FRAME, 0) => log.quic.handle_frame_read(message[0]),
        (QUIC_FRAME, _) => {}
        (_, 0) => {
            log.bytes_read += length;
            log.quic.handle_read(message[0], length as u32);
        }
        _ => {
            log.messages_written.extend_from_slice(message);
            log.quic.handle_written(message[0], length as u32);
        }
    });
}
