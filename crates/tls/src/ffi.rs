//! The parts of OpenSSL's interface for TLS that `openssl-sys` does not declare.

use std::ffi::{c_char, c_int, c_long, c_uint, c_void};

use foreign_types::ForeignTypeRef;
pub(crate) use openssl_sys::*;

pub(crate) const SSL_CTRL_SET_MSG_CALLBACK_ARG: c_int = 16;
pub(crate) const SSL_CTRL_SET_MAX_CERT_LIST: c_int = 51;
pub(crate) const SSL_CTRL_GET_SIGNATURE_NAME: c_int = 140;
pub(crate) const ERR_LIB_SSL: c_int = 20;
pub(crate) const SSL_CTRL_GET_PEER_SIGNATURE_NAME: c_int = 141;
pub(crate) const BIO_CB_CTRL: c_int = 6;
pub(crate) const BIO_CTRL_PUSH: c_int = 6;
pub(crate) const BIO_CTRL_POP: c_int = 7;

pub(crate) type BioCallback = unsafe extern "C" fn(
    *mut BIO,
    c_int,
    *const c_char,
    usize,
    c_int,
    c_long,
    c_int,
    *mut usize,
) -> c_long;
pub(crate) type MessageCallback =
    unsafe extern "C" fn(c_int, c_int, c_int, *const c_void, usize, *mut SSL, *mut c_void);

unsafe extern "C" {
    pub(crate) fn SSL_CTX_new_ex(
        library: *mut OSSL_LIB_CTX,
        properties: *const c_char,
        method: *const SSL_METHOD,
    ) -> *mut SSL_CTX;
    pub(crate) fn SSL_get_sigalgs(
        ssl: *mut SSL,
        index: c_int,
        sign: *mut c_int,
        hash: *mut c_int,
        sign_and_hash: *mut c_int,
        raw_sign: *mut u8,
        raw_hash: *mut u8,
    ) -> c_int;
    pub(crate) fn SSL_SESSION_has_ticket(session: *const SSL_SESSION) -> c_int;
    pub(crate) fn SSL_SESSION_dup(session: *const SSL_SESSION) -> *mut SSL_SESSION;
    pub(crate) fn SSL_CTX_set_timeout(context: *mut SSL_CTX, seconds: c_long) -> c_long;
    pub(crate) fn SSL_set_msg_callback(ssl: *mut SSL, callback: MessageCallback);
    pub(crate) fn BIO_set_callback_ex(bio: *mut BIO, callback: BioCallback);
    pub(crate) fn BIO_set_callback_arg(bio: *mut BIO, argument: *mut c_char);
    pub(crate) fn BIO_get_callback_arg(bio: *const BIO) -> *mut c_char;
    pub(crate) fn OSSL_PROVIDER_get_capabilities(
        provider: *const OSSL_PROVIDER,
        capability: *const c_char,
        callback: unsafe extern "C" fn(*const OSSL_PARAM, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    pub(crate) fn OSSL_PARAM_get_uint(param: *const OSSL_PARAM, value: *mut c_uint) -> c_int;
}

// Raw keys, compression and early data.

pub(crate) const SSL_CTRL_CHAIN: c_int = 88;

type TicketCallback =
    unsafe extern "C" fn(*mut SSL, *mut SSL_SESSION, *const u8, usize, c_int, *mut c_void) -> c_int;

unsafe extern "C" {
    pub(crate) fn SSL_CTX_set1_client_cert_type(
        context: *mut SSL_CTX,
        types: *const u8,
        count: usize,
    ) -> c_int;
    pub(crate) fn SSL_CTX_set1_server_cert_type(
        context: *mut SSL_CTX,
        types: *const u8,
        count: usize,
    ) -> c_int;
    pub(crate) fn SSL_get0_peer_rpk(ssl: *const SSL) -> *mut EVP_PKEY;
    pub(crate) fn X509_STORE_CTX_get0_rpk(store: *const X509_STORE_CTX) -> *mut EVP_PKEY;
    pub(crate) fn X509_STORE_CTX_set0_untrusted(
        store: *mut X509_STORE_CTX,
        chain: *mut stack_st_X509,
    );
    pub(crate) fn X509_check_private_key(leaf: *const X509, key: *const EVP_PKEY) -> c_int;
    pub(crate) fn SSL_CTX_set_cert_verify_callback(
        context: *mut SSL_CTX,
        callback: unsafe extern "C" fn(*mut X509_STORE_CTX, *mut c_void) -> c_int,
        argument: *mut c_void,
    );
    pub(crate) fn SSL_CTX_set1_cert_comp_preference(
        context: *mut SSL_CTX,
        methods: *mut c_int,
        count: usize,
    ) -> c_int;
    pub(crate) fn SSL_CTX_set1_compressed_cert(
        context: *mut SSL_CTX,
        method: c_int,
        bytes: *const u8,
        length: usize,
        plain_length: usize,
    ) -> c_int;
    pub(crate) fn SSL_set1_compressed_cert(
        ssl: *mut SSL,
        method: c_int,
        bytes: *const u8,
        length: usize,
        plain_length: usize,
    ) -> c_int;
    pub(crate) fn SSL_CTX_set_session_ticket_cb(
        context: *mut SSL_CTX,
        at_making: *mut c_void,
        at_reading: TicketCallback,
        argument: *mut c_void,
    ) -> c_int;
    pub(crate) fn SSL_SESSION_set_time_ex(
        session: *mut SSL_SESSION,
        time: libc::time_t,
    ) -> libc::time_t;
    pub(crate) fn SSL_set_quic_tls_early_data_enabled(ssl: *mut SSL, is_enabled: c_int) -> c_int;
    fn SSL_get_early_data_status(ssl: *const SSL) -> c_int;
}

pub(crate) fn has_accepted_early_data(ssl: &openssl::ssl::SslRef) -> bool {
    const ACCEPTED: c_int = 2;
    // SAFETY: the connection is live.
    unsafe { SSL_get_early_data_status(ssl.as_ptr()) == ACCEPTED }
}

// QUIC, and the datagrams under it.

pub(crate) use libc::AF_INET;

pub(crate) const BIO_CTRL_PENDING: c_int = 10;
pub(crate) const BIO_CTRL_DGRAM_SET_LOCAL_ADDR_ENABLE: c_int = 84;
pub(crate) const BIO_CTRL_DGRAM_SET_CAPS: c_int = 87;
/// It takes and gives both addresses of a datagram.
pub(crate) const BIO_DGRAM_ALL_CAPS: c_long = 0xf;
pub(crate) const SSL_LISTENER_FLAG_NO_VALIDATE: u64 = 2;
pub(crate) const SSL_ACCEPT_CONNECTION_NO_BLOCK: u64 = 1;
pub(crate) const SSL_SHUTDOWN_FLAG_RAPID: u64 = 1;
pub(crate) const SSL_SHUTDOWN_FLAG_NO_STREAM_FLUSH: u64 = 2;

pub(crate) enum BioAddress {}

#[repr(C)]
pub(crate) struct BioMessage {
    data: *mut u8,
    pub(crate) length: usize,
    peer: *mut BioAddress,
    pub(crate) local: *mut BioAddress,
    flags: u64,
}

impl BioMessage {
    pub(crate) fn of(data: *mut u8, length: usize) -> Self {
        Self { data, length, peer: std::ptr::null_mut(), local: std::ptr::null_mut(), flags: 0 }
    }
}

#[repr(C)]
pub(crate) struct Dispatch {
    pub(crate) id: c_int,
    pub(crate) function: *const c_void,
}

#[repr(C)]
#[derive(Default)]
pub(crate) struct CloseInfo {
    pub(crate) code: u64,
    frame_type: u64,
    reason: *const c_char,
    reason_length: usize,
    pub(crate) flags: u32,
}

unsafe extern "C" {
    pub(crate) fn OSSL_QUIC_client_method() -> *const SSL_METHOD;
    pub(crate) fn OSSL_QUIC_server_method() -> *const SSL_METHOD;
    pub(crate) fn SSL_CTX_set_msg_callback(context: *mut SSL_CTX, callback: MessageCallback);
    pub(crate) fn SSL_CTX_set_new_pending_conn_cb(
        context: *mut SSL_CTX,
        callback: unsafe extern "C" fn(*mut SSL_CTX, *mut SSL, *mut c_void) -> c_int,
        argument: *mut c_void,
    );
    pub(crate) fn SSL_set_quic_tls_cbs(
        ssl: *mut SSL,
        table: *const Dispatch,
        argument: *mut c_void,
    ) -> c_int;
    pub(crate) fn SSL_set_quic_tls_transport_params(
        ssl: *mut SSL,
        bytes: *const u8,
        length: usize,
    ) -> c_int;
    pub(crate) fn SSL_new_listener(context: *mut SSL_CTX, flags: u64) -> *mut SSL;
    pub(crate) fn SSL_listen(listener: *mut SSL) -> c_int;
    pub(crate) fn SSL_get_accept_connection_queue_len(listener: *mut SSL) -> usize;
    pub(crate) fn SSL_accept_connection(listener: *mut SSL, flags: u64) -> *mut SSL;
    pub(crate) fn SSL_set1_initial_peer_addr(ssl: *mut SSL, peer: *const BioAddress) -> c_int;
    pub(crate) fn SSL_set_value_uint(ssl: *mut SSL, class: u32, id: u32, value: u64) -> c_int;
    pub(crate) fn SSL_get_conn_close_info(
        ssl: *mut SSL,
        info: *mut CloseInfo,
        size: usize,
    ) -> c_int;
    pub(crate) fn BIO_ADDR_new() -> *mut BioAddress;
    pub(crate) fn BIO_ADDR_free(address: *mut BioAddress);
    pub(crate) fn BIO_ADDR_rawmake(
        address: *mut BioAddress,
        family: c_int,
        bytes: *const c_void,
        length: usize,
        port: u16,
    ) -> c_int;
    pub(crate) fn BIO_new_bio_dgram_pair(
        first: *mut *mut BIO,
        first_bytes: usize,
        second: *mut *mut BIO,
        second_bytes: usize,
    ) -> c_int;
    pub(crate) fn BIO_sendmmsg(
        bio: *mut BIO,
        messages: *mut BioMessage,
        stride: usize,
        count: usize,
        flags: u64,
        done: *mut usize,
    ) -> c_int;
    pub(crate) fn BIO_recvmmsg(
        bio: *mut BIO,
        messages: *mut BioMessage,
        stride: usize,
        count: usize,
        flags: u64,
        done: *mut usize,
    ) -> c_int;
}
