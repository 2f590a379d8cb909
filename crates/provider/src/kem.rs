//! provider-kem(7). Every function here is called only by OpenSSL, with what that page promises.

use std::ffi::c_int;

use pqshake_algorithms::Failed;

use crate::boundary::{bytes, copy_out, dispatch, free, object, status};
use crate::ffi::{Dispatch, Opaque, Param};
use crate::key::Key;

/// The key of an operation. OpenSSL keeps it alive for as long as the operation.
pub(crate) type Operation<'a> = Option<&'a Key<'a>>;

pub(crate) const FUNCTIONS: &[Dispatch] = dispatch![
    1 => new,
    2 => begin,
    3 => encapsulate,
    4 => begin,
    5 => decapsulate,
    6 => free::<Operation>,
];

extern "C" fn new<'a>(_context: Opaque) -> *mut Operation<'a> {
    object(|| Ok(None))
}

extern "C" fn begin<'a>(
    operation: &mut Operation<'a>,
    key: Operation<'a>,
    _params: *const Param,
) -> c_int {
    *operation = key;
    key.is_some().into()
}

/// Given no buffer, it only reports the lengths of the share and the secret.
unsafe extern "C" fn encapsulate(
    operation: &Operation,
    share: *mut u8,
    share_length: Option<&mut usize>,
    secret: *mut u8,
    secret_length: Option<&mut usize>,
) -> c_int {
    status(|| {
        let key = operation.ok_or(Failed)?;
        if share.is_null() {
            if let Some(length) = share_length {
                *length = key.slot.algorithm.output_bytes.unwrap_or(0);
            }
            if let Some(length) = secret_length {
                *length = key.shared_secret_bytes();
            }
            return Ok(());
        }
        let results = key.encapsulate()?;
        // SAFETY: each buffer has the length that comes with it.
        unsafe {
            copy_out(&results.0, share, share_length.ok_or(Failed)?)?;
            copy_out(&results.1, secret, secret_length.ok_or(Failed)?)
        }
    })
}

unsafe extern "C" fn decapsulate(
    operation: &Operation,
    secret: *mut u8,
    secret_length: Option<&mut usize>,
    share: *const u8,
    share_length: usize,
) -> c_int {
    status(|| {
        let (key, secret_length) = operation.zip(secret_length).ok_or(Failed)?;
        if secret.is_null() {
            *secret_length = key.shared_secret_bytes();
            return Ok(());
        }
        // SAFETY: each buffer has the length that comes with it.
        unsafe { copy_out(&key.decapsulate(bytes(share, share_length))?, secret, secret_length) }
    })
}
