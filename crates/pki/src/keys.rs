//! Keys and signatures of any algorithm, through OpenSSL's EVP interface.

use std::ffi::{CString, c_int};
use std::ptr::{null, null_mut};

use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::error::ErrorStack;
use openssl::md_ctx::MdCtx;
use openssl::pkey::{HasPublic, PKey, PKeyRef, Private};
use openssl::pkey_ctx::{PkeyCtx, PkeyCtxRef};
use pqshake_algorithms::{Algorithm, Backend, KeyParameter, Native, Role};
use x509_cert::der::Decode;
use x509_cert::spki::SubjectPublicKeyInfoOwned;

use crate::error::{CryptoError, Doing, check, non_null};
use crate::ffi::{self, c_name};
use crate::library::Library;

/// The operations of one algorithm, in a library context that has it.
#[derive(Debug, Clone)]
pub struct KeyType {
    pub(crate) library: Library,
    name: CString,
    group: Option<CString>,
    rsa_bits: Option<u32>,
    digest: Option<CString>,
    uses_pss: bool,
}

impl KeyType {
    pub fn new(algorithm: &Algorithm) -> Result<Self, CryptoError> {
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
        let (library, name) =
            (Library::with_algorithms(&[algorithm])?, c_name(&algorithm.key_type));
        let (group, digest) = (group.map(c_name), digest.map(c_name));
        Ok(Self { library, name, group, rsa_bits, digest, uses_pss: false })
    }

    /// Makes RSA sign with PSS instead of PKCS#1 v1.5.
    pub(crate) fn with_pss(self, uses_pss: bool) -> Self {
        Self { uses_pss, ..self }
    }

    pub fn generate(&self) -> Result<PKey<Private>, CryptoError> {
        const DOING: &str = "generate a key";
        let mut context = self.generator(PkeyCtxRef::keygen_init)?;
        if let Some(bits) = self.rsa_bits {
            context.set_rsa_keygen_bits(bits).doing(DOING)?;
        }
        context.keygen().doing(DOING)
    }

    fn generator(
        &self,
        init: fn(&mut PkeyCtxRef<()>) -> Result<(), ErrorStack>,
    ) -> Result<PkeyCtx<()>, CryptoError> {
        const DOING: &str = "make a key";
        let (library, name) = (self.library.as_ptr(), self.name.as_ptr());
        // SAFETY: the name outlives the call, and `PkeyCtx` takes over the new context.
        let mut context: PkeyCtx<()> = unsafe {
            PkeyCtx::from_ptr(non_null(
                ffi::EVP_PKEY_CTX_new_from_name(library, name, null()),
                DOING,
            )?)
        };
        init(&mut context).doing(DOING)?;
        if let Some(group) = &self.group {
            // SAFETY: both arguments outlive the call.
            let status =
                unsafe { ffi::EVP_PKEY_CTX_set_group_name(context.as_ptr(), group.as_ptr()) };
            check(status, DOING)?;
        }
        Ok(context)
    }

    pub fn sign(&self, key: &PKeyRef<Private>, message: &[u8]) -> Result<Vec<u8>, CryptoError> {
        let (mut context, _) = self.begin(ffi::EVP_DigestSignInit_ex, key)?;
        let mut signature = Vec::new();
        context.digest_sign_to_vec(message, &mut signature).doing("sign")?;
        Ok(signature)
    }

    pub fn verify<T: HasPublic>(&self, key: &PKeyRef<T>, message: &[u8], signature: &[u8]) -> bool {
        let context = self.begin(ffi::EVP_DigestVerifyInit_ex, key);
        let valid = context.is_ok_and(|(mut context, _)| {
            context.digest_verify(message, signature).unwrap_or(false)
        });
        if !valid {
            drop(ErrorStack::get());
        }
        valid
    }

    /// Returns the ciphertext and the shared secret. It starts from a key share, as a server does:
    /// OpenSSL's ML-KEM does much of its work as it reads one.
    pub fn encapsulate(&self, share: &[u8]) -> Result<(Vec<u8>, Vec<u8>), CryptoError> {
        use ffi::EVP_PKEY_encapsulate as encapsulate;
        const DOING: &str = "encapsulate";
        let key = self.generator(PkeyCtxRef::paramgen_init)?.paramgen().doing(DOING)?;
        // SAFETY: the key is live, and the share is read within its length.
        let status = unsafe {
            ffi::EVP_PKEY_set1_encoded_public_key(key.as_ptr(), share.as_ptr(), share.len())
        };
        check(status, DOING)?;
        let owner = self.context_for(&key)?;
        let (context, mut length, mut secret_length) = (owner.as_ptr(), 0, 0);
        // SAFETY: the first call gives the lengths of the buffers that the second fills.
        unsafe {
            check(ffi::EVP_PKEY_encapsulate_init(context, null()), DOING)?;
            check(
                encapsulate(context, null_mut(), &mut length, null_mut(), &mut secret_length),
                DOING,
            )?;
            let (mut ciphertext, mut secret) = (vec![0; length], vec![0; secret_length]);
            let (out, secret_out) = (ciphertext.as_mut_ptr(), secret.as_mut_ptr());
            check(encapsulate(context, out, &mut length, secret_out, &mut secret_length), DOING)?;
            ciphertext.truncate(length);
            secret.truncate(secret_length);
            Ok((ciphertext, secret))
        }
    }

    pub fn decapsulate(
        &self,
        key: &PKeyRef<Private>,
        ciphertext: &[u8],
    ) -> Result<Vec<u8>, CryptoError> {
        use ffi::EVP_PKEY_decapsulate as decapsulate;
        const DOING: &str = "decapsulate";
        let (owner, mut length) = (self.context_for(key)?, 0);
        let (context, input, input_length) =
            (owner.as_ptr(), ciphertext.as_ptr(), ciphertext.len());
        // SAFETY: the first call gives the length of the buffer that the second fills.
        unsafe {
            check(ffi::EVP_PKEY_decapsulate_init(context, null()), DOING)?;
            check(decapsulate(context, null_mut(), &mut length, input, input_length), DOING)?;
            let mut secret = vec![0; length];
            check(
                decapsulate(context, secret.as_mut_ptr(), &mut length, input, input_length),
                DOING,
            )?;
            secret.truncate(length);
            Ok(secret)
        }
    }

    /// Diffie-Hellman, with the checks of the peer's key that libssl makes.
    pub fn derive(
        &self,
        own: &PKeyRef<Private>,
        peer: &PKeyRef<Private>,
    ) -> Result<Vec<u8>, CryptoError> {
        const DOING: &str = "agree on a secret";
        let (mut context, mut secret) = (self.context_for(own)?, Vec::new());
        context.derive_init().doing(DOING)?;
        context.derive_set_peer(peer).doing(DOING)?;
        context.derive_to_vec(&mut secret).doing(DOING)?;
        Ok(secret)
    }

    /// The DER AlgorithmIdentifier of this key's signatures in a certificate.
    pub(crate) fn signature_identifier(
        &self,
        key: &PKeyRef<Private>,
    ) -> Result<Vec<u8>, CryptoError> {
        let (_owner, key_context) = self.begin(ffi::EVP_DigestSignInit_ex, key)?;
        let mut der = vec![0u8; 256];
        // SAFETY: `key_context` lives as long as `_owner`, and the parameter points into `der`.
        let length = unsafe {
            let name = c"algorithm-id".as_ptr();
            let mut params = [
                ffi::OSSL_PARAM_construct_octet_string(name, der.as_mut_ptr().cast(), der.len()),
                ffi::OSSL_PARAM_construct_end(),
            ];
            let status = ffi::EVP_PKEY_CTX_get_params(key_context, params.as_mut_ptr());
            check(status, "name a signature")?;
            params[0].return_size
        };
        der.truncate(length);
        Ok(der)
    }

    fn context_for<T>(&self, key: &PKeyRef<T>) -> Result<PkeyCtx<T>, CryptoError> {
        // SAFETY: the key is live, and `PkeyCtx` takes over the new context.
        unsafe {
            let context =
                ffi::EVP_PKEY_CTX_new_from_pkey(self.library.as_ptr(), key.as_ptr(), null());
            Ok(PkeyCtx::from_ptr(non_null(context, "use a key")?))
        }
    }

    fn begin<T>(
        &self,
        init: Init,
        key: &PKeyRef<T>,
    ) -> Result<(MdCtx, *mut ffi::EVP_PKEY_CTX), CryptoError> {
        const DOING: &str = "begin a signature operation";
        let context = MdCtx::new().doing(DOING)?;
        let digest = self.digest.as_ref().map_or(null(), |digest| digest.as_ptr());
        let mut key_context = null_mut();
        let (library, key) = (self.library.as_ptr(), key.as_ptr());
        // SAFETY: every pointer is live, or null where OpenSSL allows it. The key's context lives
        // as long as `context`.
        unsafe {
            let status =
                init(context.as_ptr(), &mut key_context, digest, library, null(), key, null());
            check(status, DOING)?;
            if self.uses_pss {
                const SALT_AS_LONG_AS_DIGEST: c_int = -1;
                let (padding, salt) = (ffi::RSA_PKCS1_PSS_PADDING, SALT_AS_LONG_AS_DIGEST);
                check(ffi::EVP_PKEY_CTX_set_rsa_padding(key_context, padding), DOING)?;
                check(ffi::EVP_PKEY_CTX_set_rsa_pss_saltlen(key_context, salt), DOING)?;
            }
        }
        Ok((context, key_context))
    }
}

/// The bytes of a public key, and of its ciphertext or longest signature. A user's provider does
/// not announce them, so this generates a key and measures it.
pub fn measure_sizes(algorithm: &Algorithm) -> Result<(usize, usize), CryptoError> {
    let keys = KeyType::new(algorithm)?;
    let key = keys.generate()?;
    if algorithm.role == Role::Sig {
        return Ok((public_key_info(&key)?.subject_public_key.raw_bytes().len(), key.size()));
    }
    let share = key_share(&key)?;
    let reply_bytes =
        if algorithm.is_kem() { keys.encapsulate(&share)?.0.len() } else { share.len() };
    Ok((share.len(), reply_bytes))
}

/// A group's public key as a hello carries it.
pub fn key_share(key: &PKeyRef<Private>) -> Result<Vec<u8>, CryptoError> {
    let mut start = null_mut();
    // SAFETY: the key is live, and the share that OpenSSL allocates is copied and freed at once.
    unsafe {
        let length = ffi::EVP_PKEY_get1_encoded_public_key(key.as_ptr(), &mut start);
        let share =
            std::slice::from_raw_parts(non_null(start, "write a key share")?, length).to_vec();
        ffi::OPENSSL_free(start.cast());
        Ok(share)
    }
}

pub(crate) fn public_key_info(
    key: &PKeyRef<Private>,
) -> Result<SubjectPublicKeyInfoOwned, CryptoError> {
    Ok(Decode::from_der(&key.public_key_to_der().doing("write a public key")?)?)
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
