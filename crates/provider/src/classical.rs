//! A hybrid's classical half. It runs in OpenSSL, so that a hybrid's overhead is the true one.

use std::ffi::{CStr, c_char, c_int, c_long};
use std::ptr::{null, null_mut};

use pkcs8::der::Encode;
use pkcs8::der::asn1::{AnyRef, BitStringRef};
use pkcs8::{AlgorithmIdentifierRef, ObjectIdentifier, SubjectPublicKeyInfoRef};
use pqshake_algorithms::{Classical, Failed};

use crate::boundary::{Outcome, c_string, check, require};

use crate::ffi::{self, Opaque, Param};

type DigestInit = unsafe extern "C" fn(
    Opaque,
    *mut Opaque,
    *const c_char,
    Opaque,
    *const c_char,
    Opaque,
    *const Param,
) -> c_int;

pub(crate) struct ClassicalKey {
    kind: Classical,
    library: Opaque,
    key: Owned,
    /// The wire encoding: a point, or a DER RSAPublicKey.
    pub(crate) public: Vec<u8>,
}

impl ClassicalKey {
    pub(crate) fn generate(kind: Classical, library: Opaque) -> Outcome<Self> {
        let (name, curve) = names(kind);
        // SAFETY: each key type gets the extra argument that EVP_PKEY_Q_keygen(3) asks for.
        let key = unsafe {
            match (kind, curve) {
                (Classical::Rsa3072, _) => {
                    ffi::EVP_PKEY_Q_keygen(library, null(), name.as_ptr(), 3072usize)
                }
                (_, Some(curve)) => {
                    ffi::EVP_PKEY_Q_keygen(library, null(), name.as_ptr(), curve.as_ptr())
                }
                (_, None) => ffi::EVP_PKEY_Q_keygen(library, null(), name.as_ptr()),
            }
        };
        Self::with_public_part(kind, library, key)
    }

    pub(crate) fn from_public(kind: Classical, library: Opaque, public: &[u8]) -> Outcome<Self> {
        require(public.len() == kind.public_key_bytes())?;
        let key = match kind {
            Classical::Rsa3072 => import_rsa(library, public)?,
            _ => import_point(kind, library, public)?,
        };
        Ok(Self { kind, library, key, public: public.into() })
    }

    pub(crate) fn from_private(kind: Classical, library: Opaque, der: &[u8]) -> Outcome<Self> {
        let (mut start, length) = (der.as_ptr(), der.len() as c_long);
        // SAFETY: d2i reads `der` within its length.
        let key =
            unsafe { ffi::d2i_AutoPrivateKey_ex(null_mut(), &mut start, length, library, null()) };
        Self::with_public_part(kind, library, key)
    }

    pub(crate) fn duplicate(&self) -> Outcome<Self> {
        // SAFETY: the key is live, and the copy owns the new reference.
        check(unsafe { ffi::EVP_PKEY_up_ref(self.key.0) })?;
        let key = Owned::new(self.key.0, ffi::EVP_PKEY_free)?;
        Ok(Self { key, public: self.public.clone(), ..*self })
    }

    pub(crate) fn private_der(&self) -> Outcome<Vec<u8>> {
        to_der(ffi::i2d_PrivateKey, &self.key)
    }

    pub(crate) fn derive(&self, peer: &Self) -> Outcome<Vec<u8>> {
        let mut length = self.kind.secret_bytes();
        let mut secret = vec![0; length];
        // SAFETY: both keys are live, and `length` is the buffer's.
        unsafe {
            let context = ffi::EVP_PKEY_CTX_new_from_pkey(self.library, self.key.0, null());
            let context = Owned::new(context, ffi::EVP_PKEY_CTX_free)?;
            check(ffi::EVP_PKEY_derive_init(context.0))?;
            check(ffi::EVP_PKEY_derive_set_peer(context.0, peer.key.0))?;
            check(ffi::EVP_PKEY_derive(context.0, secret.as_mut_ptr(), &mut length))?;
        }
        require(length == secret.len()).map(|()| secret)
    }

    pub(crate) fn sign(&self, digest: &str, message: &[u8]) -> Outcome<Vec<u8>> {
        // OpenSSL wants room for a slightly longer P-521 signature than can occur.
        let mut length = self.kind.signature_bytes() + 8;
        let mut signature = vec![0; length];
        let context = self.begin(ffi::EVP_DigestSignInit_ex, digest)?;
        let (out, input) = (signature.as_mut_ptr(), message.as_ptr());
        // SAFETY: the context is live, and each length is its buffer's.
        check(unsafe { ffi::EVP_DigestSign(context.0, out, &mut length, input, message.len()) })?;
        signature.truncate(length);
        Ok(signature)
    }

    pub(crate) fn verify(&self, digest: &str, message: &[u8], signature: &[u8]) -> Outcome {
        let context = self.begin(ffi::EVP_DigestVerifyInit_ex, digest)?;
        let (signature, length, input) = (signature.as_ptr(), signature.len(), message.as_ptr());
        // SAFETY: the context is live, and each length is its buffer's.
        check(unsafe { ffi::EVP_DigestVerify(context.0, signature, length, input, message.len()) })
    }

    fn begin(&self, init: DigestInit, digest: &str) -> Outcome<Owned> {
        let (digest, library, key) = (c_string(digest)?, self.library, self.key.0);
        // SAFETY: the key is live, and the digest's name outlives the call.
        unsafe {
            let context = Owned::new(ffi::EVP_MD_CTX_new(), ffi::EVP_MD_CTX_free)?;
            check(init(context.0, null_mut(), digest.as_ptr(), library, null(), key, null()))?;
            Ok(context)
        }
    }

    fn with_public_part(kind: Classical, library: Opaque, key: Opaque) -> Outcome<Self> {
        let key = Owned::new(key, ffi::EVP_PKEY_free)?;
        let (mut public, mut length) = (vec![0; kind.public_key_bytes()], 0);
        if kind == Classical::Rsa3072 {
            public = to_der(ffi::i2d_PublicKey, &key)?;
            length = public.len();
        } else {
            let (name, out, size) =
                (c"encoded-pub-key".as_ptr(), public.as_mut_ptr(), public.len());
            // SAFETY: the key is live, and the size is the buffer's.
            check(unsafe {
                ffi::EVP_PKEY_get_octet_string_param(key.0, name, out, size, &mut length)
            })?;
        }
        require(length == kind.public_key_bytes())?;
        Ok(Self { kind, library, key, public })
    }
}

/// One of OpenSSL's objects, with the function that frees it.
struct Owned(Opaque, unsafe extern "C" fn(Opaque));

impl Owned {
    fn new(object: Opaque, free: unsafe extern "C" fn(Opaque)) -> Outcome<Self> {
        require(!object.is_null()).map(|()| Self(object, free))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `new` was given the object's own function.
        unsafe { (self.1)(self.0) }
    }
}

fn names(kind: Classical) -> (&'static CStr, Option<&'static CStr>) {
    match kind {
        Classical::X25519 => (c"X25519", None),
        Classical::X448 => (c"X448", None),
        Classical::P256 => (c"EC", Some(c"P-256")),
        Classical::P384 => (c"EC", Some(c"P-384")),
        Classical::P521 => (c"EC", Some(c"P-521")),
        Classical::Rsa3072 => (c"RSA", None),
    }
}

fn import_point(kind: Classical, library: Opaque, point: &[u8]) -> Outcome<Owned> {
    const PUBLIC_KEY_AND_PARAMETERS: c_int = 0x86;
    let (name, curve) = names(kind);
    let curve = curve.map_or(Param::END, |curve| Param::text(c"group", curve));
    let (mut params, mut key) = ([Param::octets(c"pub", point), curve, Param::END], null_mut());
    // SAFETY: the context is checked, and the parameters outlive the call.
    unsafe {
        let context = ffi::EVP_PKEY_CTX_new_from_name(library, name.as_ptr(), null());
        let context = Owned::new(context, ffi::EVP_PKEY_CTX_free)?;
        check(ffi::EVP_PKEY_fromdata_init(context.0))?;
        let selection = PUBLIC_KEY_AND_PARAMETERS;
        check(ffi::EVP_PKEY_fromdata(context.0, &mut key, selection, params.as_mut_ptr()))?;
    }
    Owned::new(key, ffi::EVP_PKEY_free)
}

/// `d2i_PublicKey` takes no library context, so the key is wrapped in a SubjectPublicKeyInfo.
fn import_rsa(library: Opaque, public: &[u8]) -> Outcome<Owned> {
    const RSA_ENCRYPTION: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");
    let info = SubjectPublicKeyInfoRef {
        algorithm: AlgorithmIdentifierRef { oid: RSA_ENCRYPTION, parameters: Some(AnyRef::NULL) },
        subject_public_key: BitStringRef::from_bytes(public).or(Err(Failed))?,
    };
    let der = info.to_der().or(Err(Failed))?;
    // SAFETY: d2i reads `der` within its length.
    let key = unsafe {
        ffi::d2i_PUBKEY_ex(null_mut(), &mut der.as_ptr(), der.len() as c_long, library, null())
    };
    Owned::new(key, ffi::EVP_PKEY_free)
}

fn to_der(
    i2d: unsafe extern "C" fn(Opaque, *mut *mut u8) -> c_int,
    key: &Owned,
) -> Outcome<Vec<u8>> {
    // SAFETY: i2d first gives the length, and then writes that many bytes.
    unsafe {
        let mut der = vec![0; usize::try_from(i2d(key.0, null_mut())).or(Err(Failed))?];
        require(!der.is_empty())?;
        check(i2d(key.0, &mut der.as_mut_ptr())).map(|()| der)
    }
}
