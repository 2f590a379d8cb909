//! The groups and signatures of a user's own OpenSSL provider.

use std::ffi::{CStr, c_int, c_void};
use std::path::Path;
use std::ptr;

use pqshake_algorithms::{Algorithm, Backend, External, Role};
use pqshake_pki::{CryptoError, Library, c_text};

use crate::ffi;

/// The TLS 1.3 algorithms that the provider at `module`, an absolute path, announces.
pub fn read_provider(module: &Path) -> Result<Vec<Algorithm>, CryptoError> {
    let (library, provider) = Library::with_module(module)?;
    let mut found = Found { module, role: Role::Group, algorithms: Vec::new() };
    for (role, capability) in [(Role::Group, c"TLS-GROUP"), (Role::Sig, c"TLS-SIGALG")] {
        found.role = role;
        let (capability, argument) = (capability.as_ptr(), (&raw mut found).cast());
        // SAFETY: `found` outlives the call, and has the type that `add_algorithm` expects.
        unsafe {
            ffi::OSSL_PROVIDER_get_capabilities(provider, capability, add_algorithm, argument)
        };
    }
    // A provider may announce algorithms that it then leaves to OpenSSL.
    let is_its_own =
        |each: &Algorithm| library.provider_of(&each.key_type).as_deref() == module.to_str();
    Ok(found.algorithms.into_iter().filter(is_its_own).collect())
}

struct Found<'a> {
    module: &'a Path,
    role: Role,
    algorithms: Vec<Algorithm>,
}

unsafe extern "C" fn add_algorithm(params: *const ffi::OSSL_PARAM, found: *mut c_void) -> c_int {
    // SAFETY: `read_provider` passes its `Found`.
    let found = unsafe { &mut *found.cast::<Found>() };
    found.algorithms.extend(describe(&Description(params), found.role, found.module));
    1
}

fn describe(description: &Description, role: Role, module: &Path) -> Option<Algorithm> {
    let [name, key_type, code_point, bits] = match role {
        Role::Group => {
            [c"tls-group-name", c"tls-group-alg", c"tls-group-id", c"tls-group-sec-bits"]
        }
        Role::Sig => [
            c"tls-sigalg-iana-name",
            c"tls-sigalg-name",
            c"tls-sigalg-code-point",
            c"tls-sigalg-sec-bits",
        ],
    };
    let level = match description.number(bits)? {
        ..128 => 0,
        128..192 => 1,
        192..256 => 3,
        _ => 5,
    };
    let external = External {
        module: module.into(),
        is_kem: description.number(c"tls-group-is-kem") == Some(1),
        group: description.text(c"tls-group-name-internal"),
        digest: description.text(c"tls-sigalg-hash-name"),
    };
    let file_name = module.file_name()?.to_string_lossy();
    Some(Algorithm {
        key_type: description.text(c"tls-sigalg-keytype").or(description.text(key_type))?,
        code_point: Some(u16::try_from(description.number(code_point)?).ok()?),
        implementation: file_name.split('.').next()?.into(),
        ..Algorithm::new(&description.text(name)?, role, level, Backend::External(external))
    })
}

/// The parameter list that a provider gives for one algorithm.
struct Description(*const ffi::OSSL_PARAM);

impl Description {
    fn text(&self, key: &CStr) -> Option<String> {
        let (param, mut text) = (self.find(key)?, ptr::null());
        // SAFETY: the parameter is in the list, and on success `text` is a C string.
        unsafe { (ffi::OSSL_PARAM_get_utf8_string_ptr(param, &mut text) > 0).then(|| c_text(text)) }
    }

    fn number(&self, key: &CStr) -> Option<u32> {
        let (param, mut number) = (self.find(key)?, 0);
        // SAFETY: the parameter is in the list.
        (unsafe { ffi::OSSL_PARAM_get_uint(param, &mut number) } > 0).then_some(number)
    }

    fn find(&self, key: &CStr) -> Option<*const ffi::OSSL_PARAM> {
        // SAFETY: the list is live for the length of the callback.
        Some(unsafe { ffi::OSSL_PARAM_locate_const(self.0, key.as_ptr()) })
            .filter(|param| !param.is_null())
    }
}
