//! The parts of libcrypto's interface that `openssl-sys` does not declare.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uchar, c_void};

pub(crate) use openssl_sys::*;

pub(crate) const OPENSSL_INIT_NO_LOAD_CONFIG: u64 = 0x80;

pub(crate) type ProviderInit = unsafe extern "C" fn(
    *const c_void,
    *const c_void,
    *mut *const c_void,
    *mut *mut c_void,
) -> c_int;

unsafe extern "C" {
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
    pub(crate) fn OSSL_PARAM_construct_utf8_string(
        key: *const c_char,
        text: *const c_char,
        length: usize,
    ) -> OSSL_PARAM;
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
    pub(crate) fn EVP_PKEY_set1_encoded_public_key(
        key: *mut EVP_PKEY,
        encoded: *const c_uchar,
        length: usize,
    ) -> c_int;
    pub(crate) fn EVP_PKEY_get1_encoded_public_key(
        key: *mut EVP_PKEY,
        encoded: *mut *mut c_uchar,
    ) -> usize;
    pub(crate) fn EC_GROUP_method_of(group: *const EC_GROUP) -> *const c_void;
    pub(crate) fn EC_GFp_mont_method() -> *const c_void;
    pub(crate) fn EC_GFp_nist_method() -> *const c_void;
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

/// A name with a NUL in it becomes empty, which OpenSSL then fails to find.
pub(crate) fn c_name(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

/// # Safety
///
/// `name` must be null or a C string.
pub unsafe fn c_text(name: *const c_char) -> String {
    if name.is_null() {
        return "nothing".into();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned()
}
