//! One generic OpenSSL provider over the catalogue.
//!
//! It is linked into pqshake, and also built as a loadable module. Either way it carries no
//! libcrypto of its own: a hybrid's classical half calls that of the process which loads it,
//! through a child library context.

mod boundary;
mod capabilities;
mod classical;
mod codec;
mod context;
mod ffi;
mod kem;
mod key;
mod key_management;
mod params;
mod signature;

use std::ffi::{CStr, c_int, c_void};

use boundary::{dispatch, status};
use context::Context;
use ffi::{Dispatch, Param};
pub use key::operations_on_this_thread;

/// A property that only this provider's algorithms have. OpenSSL takes new names only with a dot.
pub const PROPERTY: &str = "pqshake.own=yes";
/// The provider's one setting: the catalogue names to offer, separated by commas. Without it,
/// all are offered except second implementations of what the loading OpenSSL has.
pub const ALGORITHMS_SETTING: &CStr = c"algorithms";

/// The entry point that OpenSSL looks for.
///
/// # Safety
///
/// Only OpenSSL may call this, as provider-base(7) describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OSSL_provider_init(
    core: *const c_void,
    core_functions: *const c_void,
    functions: *mut *const c_void,
    context: *mut *mut c_void,
) -> c_int {
    const FUNCTIONS: &[Dispatch] = dispatch![
        1024 => teardown,
        1026 => get_params,
        1027 => query_operation,
        1030 => capabilities::get_capabilities,
    ];
    // SAFETY: OpenSSL passes its handle, its functions, and two places for our answers.
    status(|| unsafe {
        *context = Box::into_raw(Box::new(Context::new(core, core_functions.cast())?)).cast();
        *functions = FUNCTIONS.as_ptr().cast();
        Ok(())
    })
}

unsafe extern "C" fn teardown(context: *mut Context) {
    // SAFETY: the context came from `OSSL_provider_init`.
    unsafe { boundary::free(context) }
}

unsafe extern "C" fn get_params(_context: *mut Context, params: *mut Param) -> c_int {
    // SAFETY: OpenSSL passes a parameter list to fill.
    status(|| unsafe {
        params::set_text_pointer(params, c"name", c"pqshake provider")?;
        params::set_int(params, c"status", 1)
    })
}

unsafe extern "C" fn query_operation(
    context: &Context,
    operation: c_int,
    no_cache: &mut c_int,
) -> *const ffi::AlgorithmEntry {
    *no_cache = 0;
    context.algorithms_for(operation)
}
