//! provider-keymgmt(7). Every function here is called only by OpenSSL, with what that page promises.

use std::ffi::{c_int, c_void};
use std::ptr;

use pqshake_algorithms::{Failed, Role};

use crate::boundary::{check, dispatch, free, object, require, status};
use crate::context::{Context, Slot};
use crate::ffi::{
    Callback, Dispatch, Opaque, Param, SELECT_KEY_PAIR, SELECT_PRIVATE_KEY, SELECT_PUBLIC_KEY,
};
use crate::key::Key;
use crate::params;

pub(crate) type New = for<'a> unsafe extern "C" fn(&'a Context) -> *mut Key<'a>;
pub(crate) type BeginGeneration =
    for<'a> unsafe extern "C" fn(&'a Context, c_int, *const Param) -> *mut Generation<'a>;

pub(crate) struct Generation<'a> {
    slot: &'a Slot,
    /// A TLS server first asks for a key with no parts, to put the client's share in.
    wants_key_pair: bool,
}

pub(crate) fn functions(new_key: New, begin_generation: BeginGeneration) -> Vec<Dispatch> {
    let functions: &[Dispatch] = dispatch![
        1 => new_key,
        2 => begin_generation,
        4 => set_generation_params,
        5 => generation_params,
        6 => generate,
        7 => free::<Generation>,
        8 => load,
        10 => free::<Key>,
        11 => get_params,
        12 => gettable_params,
        13 => set_params,
        14 => settable_params,
        21 => has,
        22 => validate,
        23 => matches,
        40 => import,
        41 => key_params,
        42 => export,
        43 => key_params,
        44 => duplicate,
    ];
    functions.into()
}

pub(crate) unsafe extern "C" fn new<const SLOT: usize>(context: &Context) -> *mut Key<'_> {
    object(|| context.slots.get(SLOT).map(Key::empty).ok_or(Failed))
}

pub(crate) unsafe extern "C" fn begin_generation<const SLOT: usize>(
    context: &Context,
    selection: c_int,
    _params: *const Param,
) -> *mut Generation<'_> {
    let wants_key_pair = selection & SELECT_KEY_PAIR != 0;
    object(|| Ok(Generation { slot: context.slots.get(SLOT).ok_or(Failed)?, wants_key_pair }))
}

/// libssl sets the group, which can be ignored because each key type here has only one.
extern "C" fn set_generation_params(_generation: Opaque, _params: *const Param) -> c_int {
    1
}

extern "C" fn generation_params(_generation: Opaque, _context: Opaque) -> *const Param {
    const { &[Param::text(c"group", c""), Param::END] }.as_ptr()
}

extern "C" fn generate<'a>(
    generation: &Generation<'a>,
    _progress: Opaque,
    _argument: Opaque,
) -> *mut Key<'a> {
    object(|| match generation.wants_key_pair {
        true => Key::generate(generation.slot),
        false => Ok(Key::empty(generation.slot)),
    })
}

/// Takes over the key that a decoder refers to.
unsafe extern "C" fn load(reference: *mut *mut c_void, size: usize) -> *mut c_void {
    if reference.is_null() || size != size_of::<*mut c_void>() {
        return ptr::null_mut();
    }
    // SAFETY: the reference is the address of the decoder's pointer to its key.
    unsafe { reference.replace(ptr::null_mut()) }
}

unsafe extern "C" fn get_params(key: &Key, params: *mut Param) -> c_int {
    let algorithm = &key.slot.algorithm;
    // SAFETY: OpenSSL passes a list to fill.
    status(|| unsafe {
        params::set_int(params, c"bits", 8 * algorithm.public_key_bytes.unwrap_or(0))?;
        params::set_int(params, c"security-bits", key.slot.security_bits() as usize)?;
        params::set_int(params, c"max-size", algorithm.output_bytes.unwrap_or(0))?;
        if algorithm.role == Role::Sig {
            params::set_text(params, c"mandatory-digest", c"")?;
        }
        params::set_octets(params, c"encoded-pub-key", || key.encode_public())?;
        params::set_octets(params, c"pub", || key.encode_public())
    })
}

extern "C" fn gettable_params(_context: Opaque) -> *const Param {
    const LIST: &[Param] = &[
        Param::int(c"bits", &0),
        Param::int(c"security-bits", &0),
        Param::int(c"max-size", &0),
        Param::text(c"mandatory-digest", c""),
        Param::octets(c"encoded-pub-key", &[]),
        Param::octets(c"pub", &[]),
        Param::END,
    ];
    LIST.as_ptr()
}

unsafe extern "C" fn set_params(key: &mut Key, params: *const Param) -> c_int {
    status(|| {
        // SAFETY: OpenSSL passes a list to read.
        if let Some(share) = unsafe { params::get_octets(params, c"encoded-pub-key") } {
            *key = Key::from_public(key.slot, share)?;
        }
        Ok(())
    })
}

extern "C" fn settable_params(_context: Opaque) -> *const Param {
    const { &[Param::octets(c"encoded-pub-key", &[]), Param::END] }.as_ptr()
}

extern "C" fn has(key: Option<&Key>, selection: c_int) -> c_int {
    let holds = |key: &Key| {
        (selection & SELECT_PUBLIC_KEY == 0 || key.has_public())
            && (selection & SELECT_PRIVATE_KEY == 0 || key.has_private())
    };
    key.is_some_and(holds).into()
}

/// Lengths were checked when the key was made, and the libraries check no more.
extern "C" fn validate(key: Option<&Key>, selection: c_int, _depth: c_int) -> c_int {
    has(key, selection)
}

extern "C" fn matches(first: &Key, second: &Key, selection: c_int) -> c_int {
    status(|| {
        require(ptr::eq(first.slot, second.slot))?;
        require(
            selection & SELECT_KEY_PAIR == 0 || first.encode_public()? == second.encode_public()?,
        )
    })
}

/// A private key comes in two parts, as OpenSSL's own ML-DSA exports it.
unsafe extern "C" fn import(key: &mut Key, selection: c_int, params: *const Param) -> c_int {
    status(|| {
        // SAFETY: OpenSSL passes a list to read.
        let (public, private) =
            unsafe { (params::get_octets(params, c"pub"), params::get_octets(params, c"priv")) };
        let public = public.ok_or(Failed)?;
        *key = match private.filter(|_| selection & SELECT_PRIVATE_KEY != 0) {
            Some(private) => Key::from_private(key.slot, &[private, public].concat())?,
            None => Key::from_public(key.slot, public)?,
        };
        Ok(())
    })
}

/// Exports only the public part, so that no other provider can sign in place of this one.
unsafe extern "C" fn export(
    key: &Key,
    selection: c_int,
    callback: Callback,
    argument: Opaque,
) -> c_int {
    status(|| {
        require(selection & SELECT_PRIVATE_KEY == 0 || !key.has_private())?;
        let public = key.encode_public()?;
        // SAFETY: the callback goes with its argument, and the list outlives the call.
        check(unsafe { callback([Param::octets(c"pub", &public), Param::END].as_ptr(), argument) })
    })
}

extern "C" fn key_params(_selection: c_int) -> *const Param {
    const { &[Param::octets(c"pub", &[]), Param::octets(c"priv", &[]), Param::END] }.as_ptr()
}

extern "C" fn duplicate<'a>(key: &Key<'a>, selection: c_int) -> *mut Key<'a> {
    object(|| match selection {
        _ if selection & SELECT_PRIVATE_KEY != 0 => key.duplicate(),
        _ if selection & SELECT_PUBLIC_KEY != 0 && key.has_public() => {
            Key::from_public(key.slot, &key.encode_public()?)
        }
        _ => Ok(Key::empty(key.slot)),
    })
}
