//! OpenSSL library contexts that hold what an algorithm needs, and nothing of the host's.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString, c_long};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Mutex, Once, PoisonError};

use foreign_types::ForeignType;
use openssl::pkey::{PKey, Private, Public};

use openssl::x509::X509;
use pqshake_algorithms::{Algorithm, Backend, Catalogue, Role};
use pqshake_provider::{ALGORITHMS_SETTING, OSSL_provider_init, PROPERTY};

use crate::error::{CryptoError, check, non_null};
use crate::ffi::{self, c_name};

/// An `OSSL_LIB_CTX`. It is never freed, because every thread that used it would have to release it
/// first.
#[derive(Debug, Clone, Copy)]
pub struct Library(*mut ffi::OSSL_LIB_CTX);

// SAFETY: OpenSSL locks a library context itself, and this one lives as long as the process.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

const DEFAULT: &CStr = c"default";
const OURS: &CStr = c"pqshake";

/// What a library has beyond stock OpenSSL. Each loaded signature slows every connection's set-up,
/// the baseline's too, so a library loads only those that it needs.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Additions {
    /// The algorithms that our provider must offer.
    provided: BTreeSet<String>,
    /// Loaded groups cost no time, so one library has every listed group's default implementation.
    default_groups: bool,
    modules: BTreeSet<PathBuf>,
}

/// The version of the linked OpenSSL, such as `4.1.0`.
pub fn openssl_version() -> String {
    openssl::version::version().split(' ').nth(1).unwrap_or("unknown").to_string()
}

impl Library {
    /// A library in which each of `algorithms` runs in the implementation that its entry names.
    pub fn with_algorithms(algorithms: &[&Algorithm]) -> Result<Self, CryptoError> {
        static CACHE: Mutex<BTreeMap<Additions, Library>> = Mutex::new(BTreeMap::new());
        let mut additions = Additions::default();
        for algorithm in algorithms {
            match &algorithm.backend {
                Backend::Native(_) => {}
                Backend::Provided(_) if is_default_group(algorithm) => {
                    additions.default_groups = true
                }
                Backend::Provided(_) => additions.provided.extend([algorithm.provider_name()]),
                Backend::External(external) => additions.modules.extend([external.module.clone()]),
            }
        }
        let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        let library = match cache.get(&additions) {
            Some(library) => *library,
            None => Self::with(&additions)?,
        };
        cache.insert(additions, library);
        algorithms.iter().try_for_each(|algorithm| library.check_provider(algorithm))?;
        Ok(library)
    }

    /// A new library with a user's provider, and that provider.
    pub fn with_module(module: &Path) -> Result<(Self, *mut ffi::OSSL_PROVIDER), CryptoError> {
        let library = Self::with(&Additions::default())?;
        library.prefer_additions()?;
        Ok((library, library.load(&module_name(module))?))
    }

    /// The name of the provider that has these keys, if any has.
    pub fn provider_of(self, key_type: &str) -> Option<String> {
        let name = c_name(key_type);
        // SAFETY: the name outlives the call, and the provider's name is copied before the free.
        unsafe {
            let manager =
                non_null(ffi::EVP_KEYMGMT_fetch(self.0, name.as_ptr(), ptr::null()), "").ok()?;
            let provider =
                ffi::c_text(ffi::OSSL_PROVIDER_get0_name(ffi::EVP_KEYMGMT_get0_provider(manager)));
            ffi::EVP_KEYMGMT_free(manager);
            Some(provider)
        }
    }

    pub fn as_ptr(self) -> *mut ffi::OSSL_LIB_CTX {
        self.0
    }

    pub fn certificate(self, der: &[u8]) -> Result<X509, CryptoError> {
        // SAFETY: d2i reads `der` within its length, and frees the empty certificate if it fails.
        unsafe {
            let mut empty = non_null(ffi::X509_new_ex(self.0, ptr::null()), "make a certificate")?;
            let certificate = ffi::d2i_X509(&mut empty, &mut der.as_ptr(), der.len() as c_long);
            Ok(X509::from_ptr(non_null(certificate, "read a certificate")?))
        }
    }

    /// Decodes a DER SubjectPublicKeyInfo.
    pub fn public_key(self, der: &[u8]) -> Result<PKey<Public>, CryptoError> {
        let (mut start, length) = (der.as_ptr(), der.len() as c_long);
        // SAFETY: d2i reads `der` within its length, and `PKey` takes over the new key.
        unsafe {
            let key = ffi::d2i_PUBKEY_ex(ptr::null_mut(), &mut start, length, self.0, ptr::null());
            Ok(PKey::from_ptr(non_null(key, "read a public key")?))
        }
    }

    /// Decodes DER PKCS#8.
    pub fn private_key(self, der: &[u8]) -> Result<PKey<Private>, CryptoError> {
        use ffi::d2i_AutoPrivateKey_ex as decode;
        let (mut start, length) = (der.as_ptr(), der.len() as c_long);
        // SAFETY: d2i reads `der` within its length, and `PKey` takes over the new key.
        unsafe {
            let key = decode(ptr::null_mut(), &mut start, length, self.0, ptr::null());
            Ok(PKey::from_ptr(non_null(key, "read a private key")?))
        }
    }

    fn with(additions: &Additions) -> Result<Self, CryptoError> {
        ignore_host_configuration();
        // SAFETY: a plain constructor.
        let library = Self(non_null(unsafe { ffi::OSSL_LIB_CTX_new() }, "make a library context")?);
        library.load(DEFAULT)?;
        if *additions != Additions::default() {
            library.prefer_additions()?;
        }
        let mut names: Vec<String> = additions.provided.iter().cloned().collect();
        if additions.default_groups {
            let catalogue = Catalogue::built_in();
            let groups = catalogue.all(Role::Group).filter(|group| is_default_group(group));
            names.extend(groups.map(|group| group.name.clone()));
        }
        if !names.is_empty() {
            library.load_ours(&c_name(&names.join(",")))?;
        }
        for module in &additions.modules {
            library.load(&module_name(module))?;
        }
        Ok(library)
    }

    /// Where two providers have an algorithm, ours comes first and OpenSSL's last.
    fn prefer_additions(self) -> Result<(), CryptoError> {
        let preference = c_name(&format!("?{PROPERTY},?provider!=default"));
        // SAFETY: the text outlives the call.
        let status = unsafe { ffi::EVP_set_default_properties(self.0, preference.as_ptr()) };
        check(status, "prefer a provider")
    }

    fn load(self, provider: &CStr) -> Result<*mut ffi::OSSL_PROVIDER, CryptoError> {
        // SAFETY: the name outlives the call.
        non_null(unsafe { ffi::OSSL_PROVIDER_load(self.0, provider.as_ptr()) }, "load a provider")
    }

    fn load_ours(self, algorithms: &CStr) -> Result<(), CryptoError> {
        const DOING: &str = "load pqshake's provider";
        let (setting, init) = (ALGORITHMS_SETTING.as_ptr(), OSSL_provider_init);
        // SAFETY: the entry point is a provider's, and the parameters outlive the call.
        unsafe {
            check(ffi::OSSL_PROVIDER_add_builtin(self.0, OURS.as_ptr(), init), DOING)?;
            let mut params = [
                ffi::OSSL_PARAM_construct_utf8_string(setting, algorithms.as_ptr(), 0),
                ffi::OSSL_PARAM_construct_end(),
            ];
            non_null(ffi::OSSL_PROVIDER_load_ex(self.0, OURS.as_ptr(), params.as_mut_ptr()), DOING)
                .map(drop)
        }
    }

    fn check_provider(self, algorithm: &Algorithm) -> Result<(), CryptoError> {
        let expected = match &algorithm.backend {
            Backend::Native(_) => DEFAULT.to_string_lossy(),
            Backend::Provided(_) => OURS.to_string_lossy(),
            Backend::External(external) => external.module.to_string_lossy(),
        };
        match self.provider_of(&algorithm.key_type).unwrap_or_else(|| "none".into()) {
            got if got == expected => Ok(()),
            got => Err(CryptoError::Shadowed {
                name: algorithm.name.clone(),
                expected: expected.into(),
                got,
            }),
        }
    }
}

fn is_default_group(algorithm: &Algorithm) -> bool {
    matches!(algorithm.backend, Backend::Provided(_))
        && algorithm.role == Role::Group
        && algorithm.is_listed
        && algorithm.own.is_none()
        && !algorithm.is_alternative()
}

fn module_name(module: &Path) -> CString {
    CString::new(module.as_os_str().as_bytes()).unwrap_or_default()
}

/// The host's `openssl.cnf` could silently replace the lists of groups and signatures.
pub(crate) fn ignore_host_configuration() {
    static ONCE: Once = Once::new();
    let options = ffi::OPENSSL_INIT_NO_LOAD_CONFIG | ffi::OPENSSL_INIT_NO_ATEXIT;
    // SAFETY: the settings may be null.
    ONCE.call_once(|| unsafe {
        ffi::OPENSSL_init_ssl(options, ptr::null());
    });
}
