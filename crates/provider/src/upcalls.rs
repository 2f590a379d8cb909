//! The functions that OpenSSL's core offers a provider (provider-base(7)).

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use pqshake_algorithms::Failed;

use crate::boundary::{Outcome, check};
use crate::ffi::{Dispatch, Param};

pub(crate) struct Core {
    pub(crate) handle: *const c_void,
    pub(crate) functions: *const Dispatch,
}

type Register =
    unsafe extern "C" fn(*const c_void, *const c_char, *const c_char, *const c_char) -> c_int;
type GetParams = unsafe extern "C" fn(*const c_void, *mut Param) -> c_int;

impl Core {
    pub(crate) unsafe fn setting(&self, name: &'static CStr) -> Outcome<Option<String>> {
        const GET_PARAMS: c_int = 2;
        let mut value = ptr::null();
        let mut params = [Param::text_pointer(name, &mut value), Param::END];
        // SAFETY: that number has this signature, and leaves `value` null or a C string.
        unsafe {
            check(self.function::<GetParams>(GET_PARAMS)?(self.handle, params.as_mut_ptr()))?;
            Ok((!value.is_null()).then(|| CStr::from_ptr(value).to_string_lossy().into_owned()))
        }
    }

    /// Certificates name a signature and its keys by one OID, with no digest.
    pub(crate) unsafe fn register_signature(&self, oid: &CStr, name: &CStr) -> Outcome {
        const ADD_SIGNATURE_ID: c_int = 11;
        const CREATE_OBJECT: c_int = 12;
        let (oid, name) = (oid.as_ptr(), name.as_ptr());
        // SAFETY: both numbers have this signature.
        unsafe {
            check(self.function::<Register>(CREATE_OBJECT)?(self.handle, oid, name, name))?;
            check(self.function::<Register>(ADD_SIGNATURE_ID)?(self.handle, oid, c"".as_ptr(), oid))
        }
    }

    /// `F` must be the type of the function with that number.
    unsafe fn function<F: Copy>(&self, id: c_int) -> Outcome<F> {
        // SAFETY: the table ends in an entry numbered 0.
        let entries = (0..).map(|index| unsafe { *self.functions.add(index) });
        let entry =
            entries.take_while(|entry| entry.id != 0).find(|entry| entry.id == id).ok_or(Failed)?;
        // SAFETY: the caller's promise.
        Ok(unsafe { std::mem::transmute_copy(&entry.function) })
    }
}
