//! The parts of OpenSSL's interface for TLS that `openssl-sys` does not declare.

use std::ffi::{c_char, c_int, c_long, c_uint, c_void};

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
