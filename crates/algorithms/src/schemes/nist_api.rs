//! A KEM or signature in a shared library, behind the C functions that NIST asked of its candidates.

use std::error::Error;
use std::ffi::{c_int, c_ulonglong, c_void};
use std::sync::{Mutex, PoisonError};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use pqshake_model::Invalid;
use serde::{Deserialize, Serialize};

use super::{Scheme, SharedLibrary, crash};
use crate::Role;
use crate::primitive::{Failed, Kem, KemSizes, KeyPair, Signer, SignerSizes, require};

/// Room past the end of each output, since a variable length may pass what the trial saw.
const SLACK_BYTES: usize = 4096;

/// Reference code often keeps its state in globals, so one call runs at a time.
static CALLS: Mutex<()> = Mutex::new(());

type Generate = unsafe extern "C" fn(*mut u8, *mut u8) -> c_int;
type Encapsulate = unsafe extern "C" fn(*mut u8, *mut u8, *const u8) -> c_int;
type Decapsulate = unsafe extern "C" fn(*mut u8, *const u8, *const u8) -> c_int;
/// Both `crypto_sign` and `crypto_sign_open`: an output and its length, an input and its length, and a key.
type Transform =
    unsafe extern "C" fn(*mut u8, *mut c_ulonglong, *const u8, c_ulonglong, *const u8) -> c_int;

#[derive(Debug, Clone, Copy)]
pub(super) enum Functions {
    Kem(Generate, Encapsulate, Decapsulate),
    Signature(Generate, Transform, Transform),
}

/// Where `crypto_sign` puts the message. TLS sends the rest alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum MessagePlace {
    #[default]
    Last,
    /// After so many bytes, as Falcon has it between its nonce and its signature.
    After(usize),
}

/// What the API leaves to a header file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Layout {
    pub(super) secret_key_bytes: usize,
    pub(super) shared_secret_bytes: usize,
    pub(super) message: MessagePlace,
}

#[derive(Debug)]
pub(super) struct NistApi {
    /// `None` if the library has not been loaded. Every operation then fails.
    functions: Option<Functions>,
    layout: Layout,
    public_key_bytes: usize,
    output_bytes: usize,
    if_it_crashes: String,
}

impl Functions {
    pub(super) fn names(role: Role, prefix: &str) -> [String; 3] {
        let names = match role {
            Role::Group => ["crypto_kem_keypair", "crypto_kem_enc", "crypto_kem_dec"],
            Role::Sig => ["crypto_sign_keypair", "crypto_sign", "crypto_sign_open"],
        };
        names.map(|name| format!("{prefix}{name}"))
    }

    /// The library stays loaded for as long as the process runs.
    pub(super) fn open(shared: &SharedLibrary) -> Result<&'static Library, Invalid> {
        // SAFETY: the user named this library, and so trusts its initialisers.
        let opened = unsafe { Library::open(Some(&shared.path), RTLD_NOW | RTLD_LOCAL) };
        Ok(Box::leak(opened.map_err(|error| cannot_load(&error))?.into()))
    }

    pub(super) fn find(
        library: &'static Library,
        role: Role,
        prefix: &str,
    ) -> Result<Self, Invalid> {
        let names = Self::names(role, prefix);
        // SAFETY: these are the types that NIST's API gives the three names.
        unsafe {
            let first = symbol(library, &names[0])?;
            Ok(match role {
                Role::Group => {
                    Self::Kem(first, symbol(library, &names[1])?, symbol(library, &names[2])?)
                }
                Role::Sig => {
                    Self::Signature(first, symbol(library, &names[1])?, symbol(library, &names[2])?)
                }
            })
        }
    }
}

/// # Safety
///
/// `F` must be the type of the function.
unsafe fn symbol<F: Copy>(library: &Library, name: &str) -> Result<F, Invalid> {
    // SAFETY: any symbol's address can be read as a pointer.
    let address = unsafe { library.get::<*mut c_void>(name.as_bytes()) }.ok().map(|found| *found);
    let address = address.filter(|address| !address.is_null()).ok_or_else(|| {
        Invalid(format!(
            "it has no function {name}; set prefix and kind to match the names that `nm -D` lists"
        ))
    })?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}

fn cannot_load(error: &libloading::Error) -> Invalid {
    let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
    let fix = match cause.contains("undefined symbol") {
        true => "link in the code that defines it, as NIST's rng.c does randombytes",
        false => "build it for this machine, with cc -shared -fPIC",
    };
    Invalid(format!("cannot load it ({cause}); {fix}"))
}

impl NistApi {
    pub(super) fn of(scheme: &Scheme, library: &SharedLibrary) -> Result<Self, Invalid> {
        let loaded = library.loaded.as_ref();
        let find = |_| Functions::find(Functions::open(library)?, scheme.role, &library.prefix);
        Ok(Self {
            functions: loaded.map(find).transpose()?,
            layout: loaded.map(|loaded| loaded.layout).unwrap_or_default(),
            public_key_bytes: scheme.public_key_bytes,
            output_bytes: scheme.output_bytes,
            if_it_crashes: format!(
                "\nerror: {} crashed in an operation of {}; fix its code. Finished cells are kept\n",
                library.path.display(),
                scheme.name
            ),
        })
    }

    fn key_pair(&self) -> Result<KeyPair, Failed> {
        let (Functions::Kem(generate, ..) | Functions::Signature(generate, ..)) =
            self.functions.ok_or(Failed)?;
        let sizes = [self.public_key_bytes, self.layout.secret_key_bytes];
        // SAFETY: the trial showed that the keys fit these sizes.
        let [public, secret] =
            self.call(sizes, |[public, secret]| unsafe { generate(public, secret) })?;
        Ok(KeyPair { public, secret })
    }

    /// Gives `function` outputs of these sizes, and returns them if it succeeds.
    fn call<const N: usize>(
        &self,
        sizes: [usize; N],
        function: impl FnOnce([*mut u8; N]) -> c_int,
    ) -> Result<[Vec<u8>; N], Failed> {
        let mut outputs = sizes.map(|size| vec![0; size + SLACK_BYTES]);
        let _one_at_a_time = CALLS.lock().unwrap_or_else(PoisonError::into_inner);
        let pointers = outputs.each_mut().map(Vec::as_mut_ptr);
        require(crash::explained(&self.if_it_crashes, || function(pointers)) == 0)?;
        outputs.iter_mut().zip(sizes).for_each(|(output, size)| output.truncate(size));
        Ok(outputs)
    }

    /// Where the message stands among the bytes of this signature.
    fn message_offset(&self, signature_bytes: usize) -> Result<usize, Failed> {
        match self.layout.message {
            MessagePlace::Last => Ok(signature_bytes),
            MessagePlace::After(offset) => require(offset <= signature_bytes).map(|()| offset),
        }
    }
}

impl Kem for NistApi {
    fn sizes(&self) -> KemSizes {
        KemSizes {
            public_key: self.public_key_bytes,
            secret_key: self.layout.secret_key_bytes,
            ciphertext: self.output_bytes,
            shared_secret: self.layout.shared_secret_bytes,
        }
    }

    fn generate(&self) -> Result<KeyPair, Failed> {
        self.key_pair()
    }

    fn encapsulate(&self, public_key: &[u8]) -> Result<(Vec<u8>, Vec<u8>), Failed> {
        let Some(Functions::Kem(_, encapsulate, _)) = self.functions else { return Err(Failed) };
        require(public_key.len() == self.public_key_bytes)?;
        let sizes = [self.output_bytes, self.layout.shared_secret_bytes];
        // SAFETY: the key has its size, and the trial showed that the outputs fit theirs.
        self.call(sizes, |[out, secret]| unsafe { encapsulate(out, secret, public_key.as_ptr()) })
            .map(Into::into)
    }

    fn decapsulate(&self, secret_key: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>, Failed> {
        let Some(Functions::Kem(.., decapsulate)) = self.functions else { return Err(Failed) };
        require(secret_key.len() == self.layout.secret_key_bytes)?;
        require(ciphertext.len() == self.output_bytes)?;
        // SAFETY: the inputs have their sizes, and the trial showed that the secret fits its own.
        let [secret] = self.call([self.layout.shared_secret_bytes], |[secret]| unsafe {
            decapsulate(secret, ciphertext.as_ptr(), secret_key.as_ptr())
        })?;
        Ok(secret)
    }
}

impl Signer for NistApi {
    fn sizes(&self) -> SignerSizes {
        let (public_key, signature) = (self.public_key_bytes, self.output_bytes);
        SignerSizes { public_key, secret_key: self.layout.secret_key_bytes, signature }
    }

    fn generate(&self) -> Result<KeyPair, Failed> {
        self.key_pair()
    }

    fn sign(&self, secret_key: &[u8], message: &[u8]) -> Result<Vec<u8>, Failed> {
        let Some(Functions::Signature(_, sign, _)) = self.functions else { return Err(Failed) };
        require(secret_key.len() == self.layout.secret_key_bytes)?;
        let mut length = 0;
        // SAFETY: the key has its size, and the output has room for the longest signature.
        let [mut signed] = self.call([self.output_bytes + message.len()], |[out]| unsafe {
            sign(out, &mut length, message.as_ptr(), message.len() as _, secret_key.as_ptr())
        })?;
        require((message.len()..=signed.len()).contains(&(length as usize)))?;
        signed.truncate(length as usize);
        let offset = self.message_offset(signed.len() - message.len())?;
        signed.drain(offset..offset + message.len());
        Ok(signed)
    }

    fn verify(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), Failed> {
        let Some(Functions::Signature(.., open)) = self.functions else { return Err(Failed) };
        require(public_key.len() == self.public_key_bytes && signature.len() <= self.output_bytes)?;
        let (before, after) = signature.split_at(self.message_offset(signature.len())?);
        let (signed, mut length) = ([before, message, after].concat(), 0);
        // SAFETY: the key has its size, and the API asks for an output as long as the input.
        let [opened] = self.call([signed.len()], |[out]| unsafe {
            open(out, &mut length, signed.as_ptr(), signed.len() as _, public_key.as_ptr())
        })?;
        require(opened.get(..length as usize) == Some(message))
    }
}
