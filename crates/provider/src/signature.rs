//! provider-signature(7), for whole messages only. Every function here is called only by
//! OpenSSL, with what that page promises.

use std::ffi::{c_char, c_int};

use pkcs8::der::Encode;
use pqshake_algorithms::Failed;

use crate::boundary::{bytes, copy_out, dispatch, free, object, status};
use crate::codec::identifier;
use crate::ffi::{Dispatch, Opaque, Param};
use crate::kem::Operation;
use crate::params;

pub(crate) const FUNCTIONS: &[Dispatch] = dispatch![
    1 => new,
    8 => begin,
    11 => sign,
    12 => begin,
    15 => verify,
    16 => free::<Operation>,
    17 => duplicate,
    18 => get_params,
    19 => gettable_params,
];

extern "C" fn new<'a>(_context: Opaque, _properties: *const c_char) -> *mut Operation<'a> {
    object(|| Ok(None))
}

extern "C" fn duplicate<'a>(operation: &Operation<'a>) -> *mut Operation<'a> {
    object(|| Ok(*operation))
}

/// These algorithms sign the message itself, so naming a digest is an error.
extern "C" fn begin<'a>(
    operation: &mut Operation<'a>,
    digest: Option<&c_char>,
    key: Operation<'a>,
    _params: *const Param,
) -> c_int {
    *operation = key.or(*operation);
    (operation.is_some() && digest.is_none_or(|first| *first == 0)).into()
}

/// Given no buffer, it only reports the length of the longest signature.
unsafe extern "C" fn sign(
    operation: &Operation,
    signature: *mut u8,
    length: &mut usize,
    room: usize,
    message: *const u8,
    message_length: usize,
) -> c_int {
    status(|| {
        let key = operation.ok_or(Failed)?;
        if signature.is_null() {
            *length = key.slot.algorithm.output_bytes.ok_or(Failed)?;
            return Ok(());
        }
        *length = room;
        // SAFETY: each buffer has the length that comes with it.
        unsafe { copy_out(&key.sign(bytes(message, message_length))?, signature, length) }
    })
}

unsafe extern "C" fn verify(
    operation: &Operation,
    signature: *const u8,
    length: usize,
    message: *const u8,
    message_length: usize,
) -> c_int {
    // SAFETY: each buffer has the length that comes with it.
    let (message, signature) =
        unsafe { (bytes(message, message_length), bytes(signature, length)) };
    status(|| operation.ok_or(Failed)?.verify(message, signature))
}

unsafe extern "C" fn get_params(operation: &Operation, params: *mut Param) -> c_int {
    let der = || identifier(operation.ok_or(Failed)?.slot)?.to_der().or(Err(Failed));
    // SAFETY: OpenSSL passes a list to fill.
    status(|| unsafe { params::set_octets(params, c"algorithm-id", der) })
}

extern "C" fn gettable_params(_operation: Opaque, _context: Opaque) -> *const Param {
    const { &[Param::octets(c"algorithm-id", &[]), Param::END] }.as_ptr()
}
