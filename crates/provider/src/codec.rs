//! Signature keys to and from DER: provider-decoder(7) and provider-encoder(7). Each function
//! with C's calling convention is called only by OpenSSL, with what those pages promise.

use std::ffi::{c_int, c_void};

use pem::{EncodeConfig, LineEnding, Pem};
use pkcs8::der::asn1::{BitStringRef, OctetStringRef};
use pkcs8::der::{Decode, Encode};
use pkcs8::{AlgorithmIdentifierRef, PrivateKeyInfo, SubjectPublicKeyInfoRef};
use pqshake_algorithms::{Construction, Failed};

use crate::boundary::{Outcome, check, dispatch, free, object, require, status};
use crate::context::{Context, Slot};
use crate::ffi::{self, Callback, Dispatch, Opaque, Param, SELECT_KEY_PAIR, SELECT_PRIVATE_KEY};
use crate::key::Key;
use crate::params;

pub(crate) type NewContext = unsafe extern "C" fn(&Context) -> *const Slot;

/// For each DER structure: its name, and the functions of its decoder and of its DER and PEM
/// encoders. OpenSSL turns PEM into DER by itself, but not the other way.
pub(crate) fn functions(new: NewContext) -> [(&'static str, [Vec<Dispatch>; 3]); 2] {
    [("SubjectPublicKeyInfo", coders::<false>(new)), ("PrivateKeyInfo", coders::<true>(new))]
}

fn coders<const PRIVATE: bool>(new: NewContext) -> [Vec<Dispatch>; 3] {
    let decoder: &[Dispatch] = dispatch![
        1 => new,
        2 => keep,
        10 => does_selection::<PRIVATE>,
        11 => decode::<PRIVATE>,
    ];
    [decoder.into(), encoder::<PRIVATE, false>(new), encoder::<PRIVATE, true>(new)]
}

fn encoder<const PRIVATE: bool, const PEM: bool>(new: NewContext) -> Vec<Dispatch> {
    let functions: &[Dispatch] = dispatch![
        1 => new,
        2 => keep,
        5 => refuse_cipher,
        10 => does_selection::<PRIVATE>,
        11 => encode::<PRIVATE, PEM>,
    ];
    functions.into()
}

pub(crate) fn identifier(slot: &Slot) -> Outcome<AlgorithmIdentifierRef<'static>> {
    let Construction::Signature { oid, .. } = &slot.provided.construction else {
        return Err(Failed);
    };
    Ok(AlgorithmIdentifierRef { oid: oid.parse().or(Err(Failed))?, parameters: None })
}

/// A coder's context is just its slot, which the provider owns.
extern "C" fn keep(_slot: Opaque) {}

extern "C" fn does_selection<const PRIVATE: bool>(_context: Opaque, selection: c_int) -> c_int {
    let wants_private = selection & SELECT_PRIVATE_KEY != 0;
    (selection == 0 || (selection & SELECT_KEY_PAIR != 0 && wants_private == PRIVATE)).into()
}

/// Encryption is not supported, and ignoring a request for it would write the key in the clear.
unsafe extern "C" fn refuse_cipher(_slot: Opaque, params: *const Param) -> c_int {
    // SAFETY: OpenSSL passes a list to read.
    (!unsafe { params::has(params, c"cipher") }).into()
}

unsafe extern "C" fn decode<const PRIVATE: bool>(
    slot: &Slot,
    input: Opaque,
    _selection: c_int,
    callback: Callback,
    argument: Opaque,
    _passphrase: Opaque,
    _passphrase_argument: Opaque,
) -> c_int {
    const OBJECT_IS_A_KEY: c_int = 2;
    status(|| {
        // SAFETY: the input is the core's BIO.
        let der = unsafe { Stream::open(slot, input) }?.read_all();
        let mut key =
            object(|| if PRIVATE { parse_private(slot, &der) } else { parse_public(slot, &der) });
        // Finding no key counts as success, so that OpenSSL tries the next decoder.
        if key.is_null() {
            return Ok(());
        }
        let (data, data_size) = ((&raw mut key).cast(), size_of::<*mut c_void>());
        let reference = Param { data, data_size, ..Param::octets(c"reference", &[]) };
        let key_type = Param::text(c"data-type", &slot.key_type);
        let found = [Param::int(c"type", &OBJECT_IS_A_KEY), key_type, reference, Param::END];
        // SAFETY: the list outlives the call. `load` leaves `key` null if it takes it over.
        unsafe {
            let accepted = check(callback(found.as_ptr(), argument));
            free(key);
            accepted
        }
    })
}

unsafe extern "C" fn encode<const PRIVATE: bool, const PEM: bool>(
    slot: &Slot,
    output: Opaque,
    key: Option<&Key>,
    _abstract_key: *const Param,
    _selection: c_int,
    _passphrase: Opaque,
    _passphrase_argument: Opaque,
) -> c_int {
    status(|| {
        let (key, algorithm) = (key.ok_or(Failed)?, identifier(slot)?);
        let der = if PRIVATE {
            let inner =
                OctetStringRef::new(&key.encode_private()?).and_then(|inner| inner.to_der());
            inner.and_then(|inner| PrivateKeyInfo::new(algorithm, &inner).to_der())
        } else {
            BitStringRef::from_bytes(&key.encode_public()?).and_then(|subject_public_key| {
                SubjectPublicKeyInfoRef { algorithm, subject_public_key }.to_der()
            })
        };
        let mut bytes = der.or(Err(Failed))?;
        if PEM {
            let block = Pem::new(if PRIVATE { "PRIVATE KEY" } else { "PUBLIC KEY" }, bytes);
            bytes = pem::encode_config(&block, EncodeConfig::new().set_line_ending(LineEnding::LF))
                .into();
        }
        // SAFETY: the output is the core's BIO.
        unsafe { Stream::open(slot, output) }?.write_all(&bytes)
    })
}

fn parse_public<'a>(slot: &'a Slot, der: &[u8]) -> Outcome<Key<'a>> {
    let info: SubjectPublicKeyInfoRef = first_value(der)?;
    require(info.algorithm == identifier(slot)?)?;
    Key::from_public(slot, info.subject_public_key.as_bytes().ok_or(Failed)?)
}

fn parse_private<'a>(slot: &'a Slot, der: &[u8]) -> Outcome<Key<'a>> {
    let info: PrivateKeyInfo = first_value(der)?;
    require(info.algorithm == identifier(slot)?)?;
    Key::from_private(slot, first_value::<OctetStringRef>(info.private_key)?.as_bytes())
}

fn first_value<'a, T: Decode<'a>>(der: &'a [u8]) -> Outcome<T> {
    pkcs8::der::SliceReader::new(der).and_then(|mut reader| T::decode(&mut reader)).or(Err(Failed))
}

/// A BIO over one of the core's.
struct Stream(Opaque);

impl Stream {
    unsafe fn open(slot: &Slot, core_bio: Opaque) -> Outcome<Self> {
        // SAFETY: the caller passes the core's BIO.
        let bio = unsafe { ffi::BIO_new_from_core_bio(slot.library, core_bio) };
        require(!bio.is_null()).map(|()| Self(bio))
    }

    fn read_all(&self) -> Vec<u8> {
        const LONGER_THAN_ANY_KEY: usize = 32 << 20;
        let (mut all, mut chunk, mut read) = (Vec::new(), [0; 4096], 0);
        // SAFETY: the BIO is live, and the length is the chunk's.
        while unsafe { ffi::BIO_read_ex(self.0, chunk.as_mut_ptr(), chunk.len(), &mut read) } > 0
            && read > 0
            && all.len() < LONGER_THAN_ANY_KEY
        {
            all.extend_from_slice(&chunk[..read]);
        }
        all
    }

    fn write_all(&self, bytes: &[u8]) -> Outcome {
        let mut written = 0;
        // SAFETY: the BIO is live, and the length is the slice's.
        check(unsafe { ffi::BIO_write_ex(self.0, bytes.as_ptr(), bytes.len(), &mut written) })?;
        require(written == bytes.len())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: this is the BIO's only owner.
        unsafe { ffi::BIO_free(self.0) };
    }
}
