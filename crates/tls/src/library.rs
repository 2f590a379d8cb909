//! OpenSSL library contexts that hold what an algorithm needs, and nothing of the host's.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString, c_long};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Mutex, Once, PoisonError};

use foreign_types::ForeignType;
use openssl::pkey::{PKey, Private, Public};
use openssl::ssl::SslContextBuilder;
use openssl::x509::X509;
use pqshake_algorithms::{Algorithm, Backend, Catalogue, Role};

use crate::error::{check, non_null};
use crate::ffi::c_name;
use crate::{TlsError, ffi};

/// An `OSSL_LIB_CTX`. It is never freed: every thread that used it would first have to let go.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Library(*mut ffi::OSSL_LIB_CTX);

// SAFETY: OpenSSL locks a library context itself, and this one lives as long as the process.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

const DEFAULT: &CStr = c"default";
const OURS: &CStr = c"pqshake";

/// What a library has beyond stock OpenSSL. Every further signature would slow each connection's
/// set-up, and so change the baseline's times too.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Additions {
    /// By their catalogue names.
    provided: BTreeSet<String>,
    /// Groups cost nothing to have, so one library serves all listed ones but second implementations.
    usual_groups: bool,
    modules: BTreeSet<PathBuf>,
}

/// Such as `4.1.0`.
pub fn openssl_version() -> String {
    openssl::version::version().split(' ').nth(1).unwrap_or("unknown").to_string()
}

impl Library {
    /// A library in which each of `algorithms` runs in the implementation that its entry names.
    pub(crate) fn holding(algorithms: &[&Algorithm]) -> Result<Self, TlsError> {
        static MADE: Mutex<BTreeMap<Additions, Library>> = Mutex::new(BTreeMap::new());
        let mut additions = Additions::default();
        for algorithm in algorithms {
            match &algorithm.backend {
                Backend::Native(_) => {}
                Backend::Provided(_) if is_usual_group(algorithm) => additions.usual_groups = true,
                Backend::Provided(_) => additions.provided.extend([algorithm.name.clone()]),
                Backend::External(external) => additions.modules.extend([external.module.clone()]),
            }
        }
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        let library = match made.get(&additions) {
            Some(library) => *library,
            None => Self::with(&additions)?,
        };
        made.insert(additions, library);
        algorithms.iter().try_for_each(|algorithm| library.check_provider(algorithm))?;
        Ok(library)
    }

    /// A new library with a user's provider, and that provider.
    pub(crate) fn with_module(module: &Path) -> Result<(Self, *mut ffi::OSSL_PROVIDER), TlsError> {
        let library = Self::with(&Additions::default())?;
        library.prefer_additions()?;
        Ok((library, library.load(&module_name(module))?))
    }

    /// The name of the provider that has these keys, if any has.
    pub(crate) fn provider_of(self, key_type: &str) -> Option<String> {
        let name = c_name(key_type);
        // SAFETY: the name outlives the call, and the provider's name is copied before the free.
        unsafe {
            let manager =
                non_null(ffi::EVP_KEYMGMT_fetch(self.0, name.as_ptr(), ptr::null()), "").ok()?;
            let provider =
                ffi::text(ffi::OSSL_PROVIDER_get0_name(ffi::EVP_KEYMGMT_get0_provider(manager)));
            ffi::EVP_KEYMGMT_free(manager);
            Some(provider)
        }
    }

    pub(crate) fn as_ptr(self) -> *mut ffi::OSSL_LIB_CTX {
        self.0
    }

    pub(crate) fn tls_context(self) -> Result<SslContextBuilder, TlsError> {
        // SAFETY: the library is live, and the builder takes over the new context.
        unsafe {
            let context = ffi::SSL_CTX_new_ex(self.0, ptr::null(), ffi::TLS_method());
            Ok(SslContextBuilder::from_ptr(non_null(context, "make a TLS context")?))
        }
    }

    pub(crate) fn certificate(self, der: &[u8]) -> Result<X509, TlsError> {
        // SAFETY: d2i reads `der` within its length, and frees the empty certificate if it fails.
        unsafe {
            let mut empty = non_null(ffi::X509_new_ex(self.0, ptr::null()), "make a certificate")?;
            let certificate = ffi::d2i_X509(&mut empty, &mut der.as_ptr(), der.len() as c_long);
            Ok(X509::from_ptr(non_null(certificate, "read a certificate")?))
        }
    }

    /// From a DER SubjectPublicKeyInfo.
    pub(crate) fn public_key(self, der: &[u8]) -> Result<PKey<Public>, TlsError> {
        let (mut start, length) = (der.as_ptr(), der.len() as c_long);
        // SAFETY: d2i reads `der` within its length, and `PKey` takes over the new key.
        unsafe {
            let key = ffi::d2i_PUBKEY_ex(ptr::null_mut(), &mut start, length, self.0, ptr::null());
            Ok(PKey::from_ptr(non_null(key, "read a public key")?))
        }
    }

    /// From DER PKCS#8.
    pub(crate) fn private_key(self, der: &[u8]) -> Result<PKey<Private>, TlsError> {
        let (mut start, length) = (der.as_ptr(), der.len() as c_long);
        // SAFETY: d2i reads `der` within its length, and `PKey` takes over the new key.
        unsafe {
            let key = ffi::d2i_AutoPrivateKey_ex(
                ptr::null_mut(),
                &mut start,
                length,
                self.0,
                ptr::null(),
            );
            Ok(PKey::from_ptr(non_null(key, "read a private key")?))
        }
    }

    fn with(additions: &Additions) -> Result<Self, TlsError> {
        ignore_host_configuration();
        // SAFETY: a plain constructor.
        let library = Self(non_null(unsafe { ffi::OSSL_LIB_CTX_new() }, "make a library context")?);
        library.load(DEFAULT)?;
        if *additions != Additions::default() {
            library.prefer_additions()?;
        }
        let mut names: Vec<String> = additions.provided.iter().cloned().collect();
        if additions.usual_groups {
            let catalogue = Catalogue::built_in();
            let usual = catalogue.all(Role::Group).filter(|group| is_usual_group(group));
            names.extend(usual.map(|group| group.name.clone()));
        }
        if !names.is_empty() {
            library.load_ours(&c_name(&names.join(",")))?;
        }
        additions
            .modules
            .iter()
            .try_for_each(|module| library.load(&module_name(module)).map(drop))?;
        Ok(library)
    }

    /// Where two providers have an algorithm, ours comes first and OpenSSL's last.
    fn prefer_additions(self) -> Result<(), TlsError> {
        let preference = c_name(&format!("?{},?provider!=default", pqshake_provider::PROPERTY));
        // SAFETY: the text outlives the call.
        check(
            unsafe { ffi::EVP_set_default_properties(self.0, preference.as_ptr()) },
            "prefer a provider",
        )
    }

    fn load(self, provider: &CStr) -> Result<*mut ffi::OSSL_PROVIDER, TlsError> {
        // SAFETY: the name outlives the call.
        non_null(unsafe { ffi::OSSL_PROVIDER_load(self.0, provider.as_ptr()) }, "load a provider")
    }

    fn load_ours(self, algorithms: &CStr) -> Result<(), TlsError> {
        const DOING: &str = "load pqshake's provider";
        let setting = pqshake_provider::ALGORITHMS_SETTING.as_ptr();
        // SAFETY: the entry point is a provider's, and the parameters outlive the call.
        unsafe {
            check(
                ffi::OSSL_PROVIDER_add_builtin(
                    self.0,
                    OURS.as_ptr(),
                    pqshake_provider::OSSL_provider_init,
                ),
                DOING,
            )?;
            let mut params = [
                ffi::OSSL_PARAM_construct_utf8_string(setting, algorithms.as_ptr(), 0),
                ffi::OSSL_PARAM_construct_end(),
            ];
            non_null(ffi::OSSL_PROVIDER_load_ex(self.0, OURS.as_ptr(), params.as_mut_ptr()), DOING)
                .map(drop)
        }
    }

    fn check_provider(self, algorithm: &Algorithm) -> Result<(), TlsError> {
        let expected = match &algorithm.backend {
            Backend::Native(_) => DEFAULT.to_string_lossy(),
            Backend::Provided(_) => OURS.to_string_lossy(),
            Backend::External(external) => external.module.to_string_lossy(),
        };
        match self.provider_of(&algorithm.key_type).unwrap_or_else(|| "none".into()) {
            got if got == expected => Ok(()),
            got => Err(TlsError::Shadowed {
                name: algorithm.name.clone(),
                expected: expected.into(),
                got,
            }),
        }
    }
}

fn is_usual_group(algorithm: &Algorithm) -> bool {
    matches!(algorithm.backend, Backend::Provided(_))
        && algorithm.role == Role::Group
        && algorithm.is_listed
        && !algorithm.is_twin()
}

fn module_name(module: &Path) -> CString {
    CString::new(module.as_os_str().as_bytes()).unwrap_or_default()
}

/// The host's `openssl.cnf` could replace the lists of groups and signatures unseen.
pub(crate) fn ignore_host_configuration() {
    static ONCE: Once = Once::new();
    let options = ffi::OPENSSL_INIT_NO_LOAD_CONFIG | ffi::OPENSSL_INIT_NO_ATEXIT;
    // SAFETY: the settings may be null.
    ONCE.call_once(|| unsafe {
        ffi::OPENSSL_init_ssl(options, ptr::null());
    });
}
