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
mod registry;
mod signature;
mod upcalls;

use std::ffi::{c_int, c_void};

use boundary::{dispatch, status};
use context::Context;
pub use context::PROPERTY;
use ffi::{Dispatch, Param};
pub use key::operations_on_this_thread;
pub use registry::ALGORITHMS_SETTING;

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
        1024 => boundary::free::<Context>,
        1026 => get_params,
        1027 => query_operation,
        1030 => capabilities::get_capabilities,
    ];
    // SAFETY: OpenSSL passes its handle, its functions, and two pointers for us to write through.
    status(|| unsafe {
        let core = upcalls::Core { handle: core, functions: core_functions.cast() };
        *context = Box::into_raw(Box::new(registry::load(core)?)).cast();
        *functions = FUNCTIONS.as_ptr().cast();
        Ok(())
    })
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
