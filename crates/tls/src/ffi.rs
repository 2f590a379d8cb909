//! The parts of OpenSSL's interface that `openssl-sys` does not declare.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uchar, c_void};

pub(crate) use openssl_sys::*;

pub(crate) const OPENSSL_INIT_NO_LOAD_CONFIG: u64 = 0x80;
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
pub(crate) type ProviderInit = unsafe extern "C" fn(
    *const c_void,
    *const c_void,
    *mut *const c_void,
    *mut *mut c_void,
) -> c_int;
pub(crate) type MessageCallback =
    unsafe extern "C" fn(c_int, c_int, c_int, *const c_void, usize, *mut SSL, *mut c_void);

unsafe extern "C" {
    pub(crate) fn SSL_CTX_new_ex(
        library: *mut OSSL_LIB_CTX,
        properties: *const c_char,
        method: *const SSL_METHOD,
    ) -> *mut SSL_CTX;
    pub(crate) fn OSSL_PROVIDER_add_builtin(
        library: *mut OSSL_LIB_CTX,
        name: *const c_char,
        init: ProviderInit,
    ) -> c_int;
    pub(crate) fn OSSL_PROVIDER_load_ex(
        library: *mut OSSL_LIB_CTX,
        name: *const c_char,
        params: *mut OSSL_PARAM,
    ) -> *mut OSSL_PROVIDER;
    pub(crate) fn OSSL_PROVIDER_get0_name(provider: *const OSSL_PROVIDER) -> *const c_char;
    pub(crate) fn OSSL_PROVIDER_get_capabilities(
        provider: *const OSSL_PROVIDER,
        capability: *const c_char,
        callback: unsafe extern "C" fn(*const OSSL_PARAM, *mut c_void) -> c_int,
        argument: *mut c_void,
    ) -> c_int;
    pub(crate) fn OSSL_PARAM_construct_utf8_string(
        key: *const c_char,
        text: *const c_char,
        length: usize,
    ) -> OSSL_PARAM;
    pub(crate) fn OSSL_PARAM_get_uint(
        param: *const OSSL_PARAM,
        value: *mut std::ffi::c_uint,
    ) -> c_int;
    pub(crate) fn EVP_set_default_properties(
        library: *mut OSSL_LIB_CTX,
        properties: *const c_char,
    ) -> c_int;
    pub(crate) fn EVP_KEYMGMT_fetch(
        library: *mut OSSL_LIB_CTX,
        name: *const c_char,
        properties: *const c_char,
    ) -> *mut c_void;
    pub(crate) fn EVP_KEYMGMT_get0_provider(manager: *const c_void) -> *const OSSL_PROVIDER;
    pub(crate) fn EVP_KEYMGMT_free(manager: *mut c_void);
    pub(crate) fn EVP_PKEY_CTX_new_from_pkey(
        library: *mut OSSL_LIB_CTX,
        key: *mut EVP_PKEY,
        properties: *const c_char,
    ) -> *mut EVP_PKEY_CTX;
    pub(crate) fn EVP_PKEY_get1_encoded_public_key(
        key: *mut EVP_PKEY,
        encoded: *mut *mut c_uchar,
    ) -> usize;
    pub(crate) fn EC_GROUP_method_of(group: *const EC_GROUP) -> *const c_void;
    pub(crate) fn EC_GFp_mont_method() -> *const c_void;
    pub(crate) fn EC_GFp_nist_method() -> *const c_void;
    pub(crate) fn SSL_SESSION_has_ticket(session: *const SSL_SESSION) -> c_int;
    pub(crate) fn SSL_SESSION_dup(session: *const SSL_SESSION) -> *mut SSL_SESSION;
    pub(crate) fn SSL_CTX_set_timeout(context: *mut SSL_CTX, seconds: c_long) -> c_long;
    pub(crate) fn SSL_set_msg_callback(ssl: *mut SSL, callback: MessageCallback);
    pub(crate) fn BIO_set_callback_ex(bio: *mut BIO, callback: BioCallback);
    pub(crate) fn BIO_set_callback_arg(bio: *mut BIO, argument: *mut c_char);
    pub(crate) fn BIO_get_callback_arg(bio: *const BIO) -> *mut c_char;
    pub(crate) fn X509_new_ex(library: *mut OSSL_LIB_CTX, properties: *const c_char) -> *mut X509;
    pub(crate) fn d2i_PUBKEY_ex(
        key: *mut *mut EVP_PKEY,
        der: *mut *const c_uchar,
        length: c_long,
        library: *mut OSSL_LIB_CTX,
        properties: *const c_char,
    ) -> *mut EVP_PKEY;
    pub(crate) fn d2i_AutoPrivateKey_ex(
        key: *mut *mut EVP_PKEY,
        der: *mut *const c_uchar,
        length: c_long,
        library: *mut OSSL_LIB_CTX,
        properties: *const c_char,
    ) -> *mut EVP_PKEY;
    pub(crate) fn EVP_PKEY_CTX_set_group_name(ctx: *mut EVP_PKEY_CTX, name: *const c_char)
    -> c_int;
    pub(crate) fn EVP_PKEY_CTX_get_params(ctx: *mut EVP_PKEY_CTX, params: *mut OSSL_PARAM)
    -> c_int;
    pub(crate) fn EVP_DigestSignInit_ex(
        ctx: *mut EVP_MD_CTX,
        key_ctx: *mut *mut EVP_PKEY_CTX,
        digest: *const c_char,
        library: *mut OSSL_LIB_CTX,
        properties: *const c_char,
        key: *mut EVP_PKEY,
        params: *const OSSL_PARAM,
    ) -> c_int;
    pub(crate) fn EVP_DigestVerifyInit_ex(
        ctx: *mut EVP_MD_CTX,
        key_ctx: *mut *mut EVP_PKEY_CTX,
        digest: *const c_char,
        library: *mut OSSL_LIB_CTX,
        properties: *const c_char,
        key: *mut EVP_PKEY,
        params: *const OSSL_PARAM,
    ) -> c_int;
}

/// A name for C. One with a NUL in it becomes empty, which OpenSSL then fails to find.
pub(crate) fn c_name(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

/// # Safety
///
/// `name` must be null or a C string.
pub(crate) unsafe fn text(name: *const c_char) -> String {
    if name.is_null() {
        return "nothing".into();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned()
}
