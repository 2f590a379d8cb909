//! The libcrypto interface that the provider uses, all of it in OpenSSL 3.0 and later.
//! No library is named: the symbols come from whichever libcrypto the process has.

use std::ffi::{c_char, c_int, c_long, c_uint, c_void};

pub(crate) type Opaque = *mut c_void;
pub(crate) type Callback = unsafe extern "C" fn(*const Param, Opaque) -> c_int;

/// `OSSL_DISPATCH`. The numbers are those of `core_dispatch.h`, which never change.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Dispatch {
    pub(crate) id: c_int,
    pub(crate) function: *const c_void,
}

/// `OSSL_ALGORITHM`.
#[repr(C)]
pub(crate) struct AlgorithmEntry {
    pub(crate) names: *const c_char,
    pub(crate) properties: *const c_char,
    pub(crate) functions: *const Dispatch,
    pub(crate) description: *const c_char,
}

/// `OSSL_PARAM`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Param {
    pub(crate) key: *const c_char,
    pub(crate) data_type: c_uint,
    pub(crate) data: Opaque,
    pub(crate) data_size: usize,
    pub(crate) return_size: usize,
}

pub(crate) const SELECT_PRIVATE_KEY: c_int = 1;
pub(crate) const SELECT_PUBLIC_KEY: c_int = 2;
pub(crate) const SELECT_KEY_PAIR: c_int = SELECT_PRIVATE_KEY | SELECT_PUBLIC_KEY;

unsafe extern "C" {
    pub(crate) fn OSSL_LIB_CTX_new_child(core: *const c_void, functions: *const Dispatch)
    -> Opaque;
    pub(crate) fn OSSL_LIB_CTX_free(library: Opaque);

    pub(crate) fn OSSL_PARAM_locate(params: *mut Param, key: *const c_char) -> *mut Param;
    pub(crate) fn OSSL_PARAM_set_int(param: *mut Param, value: c_int) -> c_int;
    pub(crate) fn OSSL_PARAM_set_utf8_ptr(param: *mut Param, value: *const c_char) -> c_int;
    pub(crate) fn OSSL_PARAM_set_utf8_string(param: *mut Param, value: *const c_char) -> c_int;
    pub(crate) fn OSSL_PARAM_set_octet_string(
        param: *mut Param,
        value: *const u8,
        length: usize,
    ) -> c_int;

    pub(crate) fn BIO_new_from_core_bio(library: Opaque, core_bio: Opaque) -> Opaque;
    pub(crate) fn BIO_read_ex(bio: Opaque, data: *mut u8, length: usize, read: *mut usize)
    -> c_int;
    pub(crate) fn BIO_write_ex(
        bio: Opaque,
        data: *const u8,
        length: usize,
        written: *mut usize,
    ) -> c_int;
    pub(crate) fn BIO_free(bio: Opaque) -> c_int;

    pub(crate) fn EVP_PKEY_Q_keygen(
        library: Opaque,
        properties: *const c_char,
        name: *const c_char,
        ...
    ) -> Opaque;
    pub(crate) fn EVP_PKEY_up_ref(key: Opaque) -> c_int;
    pub(crate) fn EVP_PKEY_free(key: Opaque);
    pub(crate) fn EVP_PKEY_get_octet_string_param(
        key: Opaque,
        name: *const c_char,
        buffer: *mut u8,
        size: usize,
        length: *mut usize,
    ) -> c_int;
    pub(crate) fn i2d_PublicKey(key: Opaque, out: *mut *mut u8) -> c_int;
    pub(crate) fn i2d_PrivateKey(key: Opaque, out: *mut *mut u8) -> c_int;
    pub(crate) fn d2i_PUBKEY_ex(
        reuse: *mut Opaque,
        der: *mut *const u8,
        length: c_long,
        library: Opaque,
        properties: *const c_char,
    ) -> Opaque;
    pub(crate) fn d2i_AutoPrivateKey_ex(
        reuse: *mut Opaque,
        der: *mut *const u8,
        length: c_long,
        library: Opaque,
        properties: *const c_char,
    ) -> Opaque;

    pub(crate) fn EVP_PKEY_CTX_new_from_name(
        library: Opaque,
        name: *const c_char,
        properties: *const c_char,
    ) -> Opaque;
    pub(crate) fn EVP_PKEY_CTX_new_from_pkey(
        library: Opaque,
        key: Opaque,
        properties: *const c_char,
    ) -> Opaque;
    pub(crate) fn EVP_PKEY_CTX_free(context: Opaque);
    pub(crate) fn EVP_PKEY_fromdata_init(context: Opaque) -> c_int;
    pub(crate) fn EVP_PKEY_fromdata(
        context: Opaque,
        key: *mut Opaque,
        selection: c_int,
        params: *mut Param,
    ) -> c_int;
    pub(crate) fn EVP_PKEY_derive_init(context: Opaque) -> c_int;
    pub(crate) fn EVP_PKEY_derive_set_peer(context: Opaque, peer: Opaque) -> c_int;
    pub(crate) fn EVP_PKEY_derive(context: Opaque, secret: *mut u8, length: *mut usize) -> c_int;

    pub(crate) fn EVP_MD_CTX_new() -> Opaque;
    pub(crate) fn EVP_MD_CTX_free(context: Opaque);
    pub(crate) fn EVP_DigestSignInit_ex(
        context: Opaque,
        key_context: *mut Opaque,
        digest: *const c_char,
        library: Opaque,
        properties: *const c_char,
        key: Opaque,
        params: *const Param,
    ) -> c_int;
    pub(crate) fn EVP_DigestVerifyInit_ex(
        context: Opaque,
        key_context: *mut Opaque,
        digest: *const c_char,
        library: Opaque,
        properties: *const c_char,
        key: Opaque,
        params: *const Param,
    ) -> c_int;
    pub(crate) fn EVP_DigestSign(
        context: Opaque,
        signature: *mut u8,
        length: *mut usize,
        message: *const u8,
        message_length: usize,
    ) -> c_int;
    pub(crate) fn EVP_DigestVerify(
        context: Opaque,
        signature: *const u8,
        length: usize,
        message: *const u8,
        message_length: usize,
    ) -> c_int;
}
