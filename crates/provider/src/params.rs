//! `OSSL_PARAM` lists. A list borrows its values, so they must outlive the call that takes it.

use std::ffi::{CStr, c_int, c_uint};
use std::ptr;

use crate::boundary::{Outcome, bytes, check};
use crate::ffi::{self, Param};

const INTEGER: c_uint = 1;
const UNSIGNED: c_uint = 2;
const TEXT: c_uint = 4;
const OCTETS: c_uint = 5;
const TEXT_POINTER: c_uint = 6;

impl Param {
    pub(crate) const END: Param =
        Param { key: ptr::null(), ..Param::new(c"", 0, ptr::null::<u8>(), 0) };

    pub(crate) const fn int(key: &'static CStr, value: &c_int) -> Self {
        Self::new(key, INTEGER, value, size_of::<c_int>())
    }

    pub(crate) const fn unsigned(key: &'static CStr, value: &c_uint) -> Self {
        Self::new(key, UNSIGNED, value, size_of::<c_uint>())
    }

    pub(crate) const fn text(key: &'static CStr, value: &CStr) -> Self {
        Self::new(key, TEXT, value.as_ptr(), value.count_bytes())
    }

    pub(crate) const fn octets(key: &'static CStr, value: &[u8]) -> Self {
        Self::new(key, OCTETS, value.as_ptr(), value.len())
    }

    /// A parameter in which the core stores the address of a string.
    pub(crate) fn text_pointer(key: &'static CStr, address: &mut *const std::ffi::c_char) -> Self {
        Self::new(key, TEXT_POINTER, ptr::from_mut(address), 0)
    }

    const fn new<T>(
        key: &'static CStr,
        data_type: c_uint,
        data: *const T,
        data_size: usize,
    ) -> Self {
        let (key, data) = (key.as_ptr(), data.cast_mut().cast());
        Self { key, data_type, data, data_size, return_size: usize::MAX }
    }
}

/// # Safety
///
/// Here and below, `params` must be null or a list that OpenSSL passed in.
pub(crate) unsafe fn get_octets<'a>(params: *const Param, key: &CStr) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise; an octet string's data has its stated size.
    unsafe {
        let param = ffi::OSSL_PARAM_locate(params.cast_mut(), key.as_ptr()).as_ref()?;
        (param.data_type == OCTETS).then(|| bytes(param.data.cast(), param.data_size))
    }
}

pub(crate) unsafe fn has(params: *const Param, key: &CStr) -> bool {
    // SAFETY: the caller's promise.
    !unsafe { ffi::OSSL_PARAM_locate(params.cast_mut(), key.as_ptr()) }.is_null()
}

pub(crate) unsafe fn set_int(params: *mut Param, key: &CStr, value: usize) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe { fill(params, key, |param| check(ffi::OSSL_PARAM_set_int(param, value as c_int))) }
}

pub(crate) unsafe fn set_text(params: *mut Param, key: &CStr, value: &CStr) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        fill(params, key, |param| check(ffi::OSSL_PARAM_set_utf8_string(param, value.as_ptr())))
    }
}

pub(crate) unsafe fn set_text_pointer(
    params: *mut Param,
    key: &CStr,
    value: &'static CStr,
) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe { fill(params, key, |param| check(ffi::OSSL_PARAM_set_utf8_ptr(param, value.as_ptr()))) }
}

/// `value` is worked out only if it is asked for.
pub(crate) unsafe fn set_octets(
    params: *mut Param,
    key: &CStr,
    value: impl FnOnce() -> Outcome<Vec<u8>>,
) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        fill(params, key, |param| {
            let value = value()?;
            check(ffi::OSSL_PARAM_set_octet_string(param, value.as_ptr(), value.len()))
        })
    }
}

unsafe fn fill(params: *mut Param, key: &CStr, set: impl FnOnce(*mut Param) -> Outcome) -> Outcome {
    // SAFETY: the caller's promise.
    let param = unsafe { ffi::OSSL_PARAM_locate(params, key.as_ptr()) };
    if param.is_null() { Ok(()) } else { set(param) }
}
