//! Keys and signatures of any algorithm, through OpenSSL's EVP interface.

use std::ffi::{CString, c_int};
use std::ptr;

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::error::ErrorStack;
use openssl::md_ctx::MdCtx;
use openssl::pkey::{HasPublic, PKey, PKeyRef, Private};
use openssl::pkey_ctx::PkeyCtx;
use pqshake_algorithms::{Algorithm, Backend, KeyParameter, Native};

use crate::TlsError;
use crate::error::{Doing, check, non_null};
use crate::ffi::{self, c_name};
use crate::library::Library;

/// One algorithm in one library context.
#[derive(Debug, Clone)]
pub(crate) struct KeyType {
    library: Library,
    name: CString,
    group: Option<CString>,
    rsa_bits: Option<u32>,
    digest: Option<CString>,
    uses_pss: bool,
}

impl KeyType {
    pub(crate) fn new(library: Library, algorithm: &Algorithm) -> Self {
        let (group, rsa_bits, digest) = match &algorithm.backend {
            Backend::Native(Native { parameter, digest }) => match *parameter {
                Some(KeyParameter::Curve(curve)) => (Some(curve), None, *digest),
                Some(KeyParameter::RsaBits(bits)) => (None, Some(bits), *digest),
                None => (None, None, *digest),
            },
            Backend::Provided(_) => (None, None, None),
            Backend::External(external) => {
                (external.group.as_deref(), None, external.digest.as_deref())
            }
        };
        let name = c_name(&algorithm.key_type);
        Self {
            library,
            name,
            group: group.map(c_name),
            rsa_bits,
            digest: digest.map(c_name),
            uses_pss: false,
        }
    }

    /// For RSA, in place of PKCS#1's older padding.
    pub(crate) fn with_pss(self, uses_pss: bool) -> Self {
        Self { uses_pss, ..self }
    }

    pub(crate) fn generate(&self) -> Result<PKey<Private>, TlsError> {
        const DOING: &str = "generate a key";
        // SAFETY: the name outlives the call, and `PkeyCtx` takes over the new context.
        let mut context: PkeyCtx<()> = unsafe {
            let context = ffi::EVP_PKEY_CTX_new_from_name(
                self.library.as_ptr(),
                self.name.as_ptr(),
                ptr::null(),
            );
            PkeyCtx::from_ptr(non_null(context, DOING)?)
        };
        context.keygen_init().doing(DOING)?;
        if let Some(bits) = self.rsa_bits {
            context.set_rsa_keygen_bits(bits).doing(DOING)?;
        }
        if let Some(group) = &self.group {
            // SAFETY: both arguments outlive the call.
            let status =
                unsafe { ffi::EVP_PKEY_CTX_set_group_name(context.as_ptr(), group.as_ptr()) };
            check(status, DOING)?;
        }
        context.keygen().doing(DOING)
    }

    pub(crate) fn sign(&self, key: &PKeyRef<Private>, message: &[u8]) -> Result<Vec<u8>, TlsError> {
        let (mut context, _) = self.begin(ffi::EVP_DigestSignInit_ex, key)?;
        let mut signature = Vec::new();
        context.digest_sign_to_vec(message, &mut signature).doing("sign")?;
        Ok(signature)
    }

    pub(crate) fn verify<T: HasPublic>(
        &self,
        key: &PKeyRef<T>,
        message: &[u8],
        signature: &[u8],
    ) -> bool {
        let context = self.begin(ffi::EVP_DigestVerifyInit_ex, key);
        let valid = context.is_ok_and(|(mut context, _)| {
            context.digest_verify(message, signature).unwrap_or(false)
        });
        if !valid {
            drop(ErrorStack::get());
        }
        valid
    }

    /// Gives the ciphertext and the shared secret.
    pub(crate) fn encapsulate(
        &self,
        key: &PKeyRef<Private>,
    ) -> Result<(Vec<u8>, Vec<u8>), TlsError> {
        const DOING: &str = "encapsulate";
        let owner = self.context_for(key)?;
        let (context, null) = (owner.as_ptr(), ptr::null_mut());
        let (mut length, mut secret_length) = (0, 0);
        // SAFETY: the first call gives the lengths of the buffers that the second fills.
        unsafe {
            check(ffi::EVP_PKEY_encapsulate_init(context, ptr::null()), DOING)?;
            check(
                ffi::EVP_PKEY_encapsulate(context, null, &mut length, null, &mut secret_length),
                DOING,
            )?;
            let (mut ciphertext, mut secret) = (vec![0; length], vec![0; secret_length]);
            let (out, secret_out) = (ciphertext.as_mut_ptr(), secret.as_mut_ptr());
            check(
                ffi::EVP_PKEY_encapsulate(
                    context,
                    out,
                    &mut length,
                    secret_out,
                    &mut secret_length,
                ),
                DOING,
            )?;
            ciphertext.truncate(length);
            secret.truncate(secret_length);
            Ok((ciphertext, secret))
        }
    }

    pub(crate) fn decapsulate(
        &self,
        key: &PKeyRef<Private>,
        ciphertext: &[u8],
    ) -> Result<Vec<u8>, TlsError> {
        const DOING: &str = "decapsulate";
        let owner = self.context_for(key)?;
        let (context, input, mut length) = (owner.as_ptr(), ciphertext.as_ptr(), 0);
        // SAFETY: the first call gives the length of the buffer that the second fills.
        unsafe {
            check(ffi::EVP_PKEY_decapsulate_init(context, ptr::null()), DOING)?;
            check(
                ffi::EVP_PKEY_decapsulate(
                    context,
                    ptr::null_mut(),
                    &mut length,
                    input,
                    ciphertext.len(),
                ),
                DOING,
            )?;
            let mut secret = vec![0; length];
            check(
                ffi::EVP_PKEY_decapsulate(
                    context,
                    secret.as_mut_ptr(),
                    &mut length,
                    input,
                    ciphertext.len(),
                ),
                DOING,
            )?;
            secret.truncate(length);
            Ok(secret)
        }
    }

    /// Diffie-Hellman, with the checks of the peer's key that libssl makes.
    pub(crate) fn derive(
        &self,
        own: &PKeyRef<Private>,
        peer: &PKeyRef<Private>,
    ) -> Result<Vec<u8>, TlsError> {
        const DOING: &str = "agree on a secret";
        let (mut context, mut secret) = (self.context_for(own)?, Vec::new());
        context.derive_init().doing(DOING)?;
        context.derive_set_peer(peer).doing(DOING)?;
        context.derive_to_vec(&mut secret).doing(DOING)?;
        Ok(secret)
    }

    /// The DER AlgorithmIdentifier of this key's signatures in a certificate.
    pub(crate) fn signature_identifier(&self, key: &PKeyRef<Private>) -> Result<Vec<u8>, TlsError> {
        let (_owner, key_context) = self.begin(ffi::EVP_DigestSignInit_ex, key)?;
        let mut der = vec![0u8; 256];
        // SAFETY: `key_context` lives as long as `_owner`, and the parameter points into `der`.
        let length = unsafe {
            let name = c"algorithm-id".as_ptr();
            let mut params = [
                ffi::OSSL_PARAM_construct_octet_string(name, der.as_mut_ptr().cast(), der.len()),
                ffi::OSSL_PARAM_construct_end(),
            ];
            check(
                ffi::EVP_PKEY_CTX_get_params(key_context, params.as_mut_ptr()),
                "name a signature",
            )?;
            params[0].return_size
        };
        der.truncate(length);
        Ok(der)
    }

    fn context_for(&self, key: &PKeyRef<Private>) -> Result<PkeyCtx<Private>, TlsError> {
        // SAFETY: the key is live, and `PkeyCtx` takes over the new context.
        unsafe {
            let context =
                ffi::EVP_PKEY_CTX_new_from_pkey(self.library.as_ptr(), key.as_ptr(), ptr::null());
            Ok(PkeyCtx::from_ptr(non_null(context, "use a key")?))
        }
    }

    fn begin<T>(
        &self,
        init: Init,
        key: &PKeyRef<T>,
    ) -> Result<(MdCtx, *mut ffi::EVP_PKEY_CTX), TlsError> {
        const DOING: &str = "begin a signature operation";
        let context = MdCtx::new().doing(DOING)?;
        let digest = self.digest.as_ref().map_or(ptr::null(), |digest| digest.as_ptr());
        let mut key_context = ptr::null_mut();
        let library = self.library.as_ptr();
        // SAFETY: every pointer is live, or null where OpenSSL allows it.
        let status = unsafe {
            init(
                context.as_ptr(),
                &mut key_context,
                digest,
                library,
                ptr::null(),
                key.as_ptr(),
                ptr::null(),
            )
        };
        check(status, DOING)?;
        if self.uses_pss {
            const AS_LONG_AS_THE_DIGEST: c_int = -1;
            // SAFETY: the key's context lives as long as `context`.
            unsafe {
                check(
                    ffi::EVP_PKEY_CTX_set_rsa_padding(key_context, ffi::RSA_PKCS1_PSS_PADDING),
                    DOING,
                )?;
                check(
                    ffi::EVP_PKEY_CTX_set_rsa_pss_saltlen(key_context, AS_LONG_AS_THE_DIGEST),
                    DOING,
                )?;
            }
        }
        Ok((context, key_context))
    }
}

type Init = unsafe extern "C" fn(
    *mut ffi::EVP_MD_CTX,
    *mut *mut ffi::EVP_PKEY_CTX,
    *const std::ffi::c_char,
    *mut ffi::OSSL_LIB_CTX,
    *const std::ffi::c_char,
    *mut ffi::EVP_PKEY,
    *const ffi::OSSL_PARAM,
) -> c_int;
