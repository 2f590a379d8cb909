//! The boundary between OpenSSL and Rust. A panic never crosses it, and becomes a failure status.

use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use pqshake_algorithms::Failed;

pub(crate) type Outcome<T = ()> = Result<T, Failed>;

/// A table of functions for OpenSSL, by their numbers in `core_dispatch.h`.
macro_rules! dispatch {
    ($($id:literal => $function:expr,)*) => {
        &[
            $($crate::ffi::Dispatch { id: $id, function: $function as *const std::ffi::c_void },)*
            $crate::ffi::Dispatch { id: 0, function: std::ptr::null() },
        ]
    };
}
pub(crate) use dispatch;

/// Runs `work`, and returns 1 for success or 0 for failure.
pub(crate) fn status(work: impl FnOnce() -> Outcome) -> c_int {
    matches!(catch_unwind(AssertUnwindSafe(work)), Ok(Ok(()))).into()
}

/// Returns a new object for OpenSSL to own, or null on failure.
pub(crate) fn object<T>(make: impl FnOnce() -> Outcome<T>) -> *mut T {
    match catch_unwind(AssertUnwindSafe(make)) {
        Ok(Ok(object)) => Box::into_raw(Box::new(object)),
        _ => ptr::null_mut(),
    }
}

/// # Safety
///
/// `object` must be null, or come from [`object`] and not be used again.
pub(crate) unsafe extern "C" fn free<T>(object: *mut T) {
    if !object.is_null() {
        // SAFETY: the caller's promise.
        drop(unsafe { Box::from_raw(object) });
    }
}

/// # Safety
///
/// `data` must be null or point to `length` bytes that outlive `'a`.
pub(crate) unsafe fn bytes<'a>(data: *const u8, length: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data, length) } }
}

/// Copies `value` into a caller's buffer. `length` is the buffer's size on entry, and the value's
/// on return.
///
/// # Safety
///
/// `buffer` must have room for `length` bytes.
pub(crate) unsafe fn copy_out(value: &[u8], buffer: *mut u8, length: &mut usize) -> Outcome {
    require(!buffer.is_null() && value.len() <= *length)?;
    // SAFETY: the caller's promise, and the check above.
    unsafe { buffer.copy_from_nonoverlapping(value.as_ptr(), value.len()) };
    *length = value.len();
    Ok(())
}

pub(crate) fn require(condition: bool) -> Outcome {
    if condition { Ok(()) } else { Err(Failed) }
}

/// Turns one of OpenSSL's status codes into a result.
pub(crate) fn check(status: c_int) -> Outcome {
    require(status > 0)
}

pub(crate) fn c_string(text: &str) -> Outcome<CString> {
    CString::new(text).or(Err(Failed))
}
