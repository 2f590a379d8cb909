//! Signed certificate timestamps (RFC 6962, section 3), embedded in a leaf.
//!
//! OpenSSL's own checks know only RSA and ECDSA, so a client here verifies them itself.

use std::time::{SystemTime, UNIX_EPOCH};

use openssl::pkey::{PKey, Private, Public};
use openssl::sha::sha256;
use pqshake_algorithms::Algorithm;
use x509_cert::der::asn1::OctetString;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::spki::SubjectPublicKeyInfoOwned;
use x509_cert::{Certificate, TbsCertificate};

use crate::TlsError;
use crate::error::Doing;
use crate::keys::KeyType;
use crate::library::Library;

const SCT_LIST: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.11129.2.4.2");
const VERSION_1: u8 = 0;
const NO_EXTENSIONS: [u8; 2] = [0, 0];
/// An entry's length, version, log, time, extensions, scheme and signature length.
const FRAMING_BYTES: usize = 2 + 1 + 32 + 8 + 2 + 2 + 2;

/// The logs that a client knows.
#[derive(Debug)]
pub(crate) struct Logs {
    keys: KeyType,
    by_id: Vec<([u8; 32], PKey<Public>)>,
}

impl Logs {
    pub(crate) fn new(
        library: Library,
        sig: &Algorithm,
        logs: &[Vec<u8>],
    ) -> Result<Self, TlsError> {
        let by_id = logs.iter().map(|der| Ok((sha256(der), library.public_key(der)?)));
        Ok(Self {
            keys: KeyType::new(library, sig),
            by_id: by_id.collect::<Result<_, TlsError>>()?,
        })
    }

    pub(crate) fn count(&self) -> usize {
        self.by_id.len()
    }

    /// How many of the logs have a valid SCT in the leaf; `None` if it has no readable list.
    pub(crate) fn count_vouching(&self, leaf: &[u8], issuer: &[u8]) -> Option<usize> {
        let mut draft = Certificate::from_der(leaf).ok()?.tbs_certificate;
        let extensions = draft.extensions.as_mut()?;
        let list = extensions.remove(extensions.iter().position(|each| each.extn_id == SCT_LIST)?);
        let list = OctetString::from_der(list.extn_value.as_bytes()).ok()?;
        let issuer = Certificate::from_der(issuer).ok()?.tbs_certificate;
        let entry = precertificate_entry(&draft, &issuer.subject_public_key_info).ok()?;

        let (mut rest, _) = split_vector(list.as_bytes())?;
        let mut scts = Vec::new();
        while !rest.is_empty() {
            let sct;
            (sct, rest) = split_vector(rest)?;
            scts.push(Sct::parse(sct)?);
        }
        let vouches = |(id, key): &&([u8; 32], PKey<Public>)| {
            let valid =
                |sct: &Sct| self.keys.verify(key, &signed_data(sct.time, &entry), sct.signature);
            scts.iter().filter(|sct| sct.log_id == id).any(valid)
        };
        Some(self.by_id.iter().filter(vouches).count())
    }
}

/// The two bytes that name an SCT's algorithm, which are its TLS signature scheme.
pub(crate) fn scheme_of(sig: &Algorithm) -> u16 {
    const RSA_PSS_RSAE_SHA256: u16 = 0x0804;
    const RSA_PKCS1_SHA256: u16 = 0x0401;
    match sig.code_point {
        Some(RSA_PSS_RSAE_SHA256) => RSA_PKCS1_SHA256,
        other => other.unwrap_or(0),
    }
}

pub(crate) fn check_room(scts: usize, signature_bytes: usize) -> Result<(), TlsError> {
    let bytes = scts * (FRAMING_BYTES + signature_bytes);
    if bytes > usize::from(u16::MAX) { Err(TlsError::SctsTooLarge { bytes }) } else { Ok(()) }
}

/// Has each log sign the draft, and adds their SCTs to it.
pub(crate) fn embed(
    draft: &mut TbsCertificate,
    issuer: &SubjectPublicKeyInfoOwned,
    keys: &KeyType,
    scheme: u16,
    logs: &[PKey<Private>],
) -> Result<(), TlsError> {
    let entry = precertificate_entry(draft, issuer)?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let time = (now.as_secs() * 1000).to_be_bytes();
    let mut list = Vec::new();
    for log in logs {
        let id = sha256(&log.public_key_to_der().doing("write a public key")?);
        let signature = vector(&keys.sign(log, &signed_data(&time, &entry))?)?;
        let scheme = scheme.to_be_bytes();
        list.extend(vector(
            &[&[VERSION_1], &id[..], &time, &NO_EXTENSIONS, &scheme, &signature].concat(),
        )?);
    }
    let extn_value = OctetString::new(OctetString::new(vector(&list)?)?.to_der()?)?;
    let extension = Extension { extn_id: SCT_LIST, critical: false, extn_value };
    draft.extensions.get_or_insert_default().push(extension);
    Ok(())
}

struct Sct<'a> {
    log_id: &'a [u8; 32],
    time: &'a [u8; 8],
    signature: &'a [u8],
}

impl<'a> Sct<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (log_id, rest) = bytes.strip_prefix(&[VERSION_1])?.split_first_chunk()?;
        let (time, rest) = rest.split_first_chunk()?;
        let (_scheme, rest) = rest.strip_prefix(&NO_EXTENSIONS)?.split_first_chunk::<2>()?;
        Some(Self { log_id, time, signature: split_vector(rest)?.0 })
    }
}

fn precertificate_entry(
    draft: &TbsCertificate,
    issuer: &SubjectPublicKeyInfoOwned,
) -> x509_cert::der::Result<Vec<u8>> {
    const PRECERT_ENTRY: [u8; 2] = [0, 1];
    let draft = draft.to_der()?;
    let length = (draft.len() as u32).to_be_bytes();
    Ok([&PRECERT_ENTRY, &sha256(&issuer.to_der()?)[..], &length[1..], &draft].concat())
}

fn signed_data(time: &[u8; 8], entry: &[u8]) -> Vec<u8> {
    const CERTIFICATE_TIMESTAMP: u8 = 0;
    [&[VERSION_1, CERTIFICATE_TIMESTAMP], &time[..], entry, &NO_EXTENSIONS].concat()
}

/// The bytes behind a two-byte length.
fn vector(bytes: &[u8]) -> Result<Vec<u8>, TlsError> {
    let length =
        u16::try_from(bytes.len()).map_err(|_| TlsError::SctsTooLarge { bytes: bytes.len() })?;
    Ok([&length.to_be_bytes(), bytes].concat())
}

fn split_vector(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(usize::from(u16::from_be_bytes(*length)))
}

#[cfg(test)]
mod tests {
    use pqshake_algorithms::{Catalogue, Role};
    use pqshake_model::Chain;

    use super::*;
    use crate::Identity;

    #[test]
    fn an_sct_holds_only_for_its_own_signature_leaf_and_issuer() {
        let catalogue = Catalogue::built_in();
        let sig = catalogue.find(Role::Sig, "mldsa44").unwrap();
        let identity = Identity::issue(sig, Chain::Web).unwrap();
        let logs = Logs::new(Library::holding(&[sig]).unwrap(), sig, &identity.logs).unwrap();
        let [leaf, issuer] = &identity.credential.chain[..] else {
            panic!("a web chain has two certificates")
        };
        let flipped = |at: usize| {
            let mut leaf = leaf.clone();
            leaf[at] ^= 1;
            logs.count_vouching(&leaf, issuer)
        };
        let (in_serial_number, in_last_sct) = (20, leaf.len() - 3000);
        assert_eq!(logs.count_vouching(leaf, issuer), Some(2));
        assert_eq!(flipped(in_last_sct), Some(1));
        assert_eq!(flipped(in_serial_number), Some(0));
        assert_eq!(logs.count_vouching(leaf, &identity.root), Some(0));
    }
}
