//! Signed certificate timestamps (RFC 6962, section 3), embedded in a leaf.
//!
//! OpenSSL's own checks know only RSA and ECDSA, so a client here verifies them itself.

use std::time::{SystemTime, UNIX_EPOCH};

use openssl::pkey::{PKey, Public};
use openssl::sha::sha256;
use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::record::{self, split_vector};
use x509_cert::der::asn1::OctetString;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::spki::SubjectPublicKeyInfoOwned;
use x509_cert::{Certificate, TbsCertificate};

use crate::error::{CryptoError, Doing};
use crate::keys::KeyType;

const SCT_LIST: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.4.1.11129.2.4.2");
const VERSION_1: u8 = 0;
const RSA_PKCS1_SHA256: u16 = 0x0401;
/// The bytes of an SCT's length, version, log, time, extensions, scheme and signature length.
const FRAMING_BYTES: usize = 2 + 1 + 32 + 8 + 2 + 2 + 2;

/// A Certificate Transparency log that is to sign an SCT.
#[derive(Debug, Clone)]
pub(crate) struct Log {
    pub(crate) algorithm: Algorithm,
    pub(crate) extensions: Vec<u8>,
}

impl Log {
    pub(crate) fn of(algorithm: &Algorithm) -> Self {
        Self { algorithm: algorithm.clone(), extensions: Vec::new() }
    }
}

/// Verifies SCTs against the logs that a client trusts: each log's ID, key type and key.
#[derive(Debug)]
pub struct SctVerifier(Vec<([u8; 32], KeyType, PKey<Public>)>);

impl SctVerifier {
    pub fn new(logs: &[(Algorithm, Vec<u8>)]) -> Result<Self, CryptoError> {
        let known = |(algorithm, der): &(Algorithm, Vec<u8>)| {
            let keys = KeyType::new(algorithm)?;
            let key = keys.library.public_key(der)?;
            Ok((sha256(der), keys, key))
        };
        logs.iter().map(known).collect::<Result<_, _>>().map(Self)
    }

    pub fn log_count(&self) -> usize {
        self.0.len()
    }

    /// How many of the logs have a valid SCT in the leaf; `None` if it has no readable list.
    pub fn count_valid(&self, leaf: &[u8], issuer: &[u8]) -> Option<usize> {
        let mut tbs = Certificate::from_der(leaf).ok()?.tbs_certificate;
        let list = take_list(&mut tbs)?;
        let issuer = Certificate::from_der(issuer).ok()?.tbs_certificate;
        let entry = precertificate_entry(&tbs, &issuer.subject_public_key_info).ok()?;
        let scts = Sct::parse_list(&list)?;
        let has_signed = |(id, keys, key): &&([u8; 32], KeyType, PKey<Public>)| {
            let valid = |sct: &Sct| {
                signed_data(sct.time, &entry, sct.extensions)
                    .is_ok_and(|data| keys.verify(key, &data, sct.signature))
            };
            scts.iter().filter(|sct| sct.log_id == id).any(valid)
        };
        Some(self.0.iter().filter(has_signed).count())
    }
}

/// Logs with the algorithms of those that signed a real leaf. RFC 6962 allows only P-256 and RSA.
pub(crate) fn logs_of(leaf: &TbsCertificate, catalogue: &Catalogue) -> Vec<Log> {
    let list = take_list(&mut leaf.clone()).unwrap_or_default();
    let log = |sct: Sct| {
        let rsa = catalogue
            .find(Role::Sig, &format!("rsa:{}", sct.signature.len() * 8))
            .ok()
            .filter(|_| sct.scheme == RSA_PKCS1_SHA256);
        let algorithm = rsa
            .or(catalogue.with_code_point(Role::Sig, sct.scheme))
            .or(catalogue.find(Role::Sig, "ecdsa-p256").ok())?;
        Some(Log { extensions: sct.extensions.into(), ..Log::of(algorithm) })
    };
    Sct::parse_list(&list).into_iter().flatten().filter_map(log).collect()
}

pub(crate) fn take_list(tbs: &mut TbsCertificate) -> Option<Vec<u8>> {
    let extensions = tbs.extensions.as_mut()?;
    let list = extensions.remove(extensions.iter().position(|each| each.extn_id == SCT_LIST)?);
    OctetString::from_der(list.extn_value.as_bytes()).ok().map(OctetString::into_bytes)
}

/// An SCT names its algorithm by the TLS signature scheme.
fn scheme_of(sig: &Algorithm) -> u16 {
    const RSA_PSS_RSAE_SHA256: u16 = 0x0804;
    match sig.code_point {
        Some(RSA_PSS_RSAE_SHA256) => RSA_PKCS1_SHA256,
        other => other.unwrap_or(0),
    }
}

pub(crate) fn check_room(logs: &[Log]) -> Result<(), CryptoError> {
    let bytes =
        logs.iter().map(|log| FRAMING_BYTES + log.algorithm.output_bytes.unwrap_or(0)).sum();
    if bytes > usize::from(u16::MAX) { Err(CryptoError::SctsTooLarge { bytes }) } else { Ok(()) }
}

/// Replaces the certificate's SCTs with ones from newly generated logs. Returns the logs'
/// algorithms and public keys.
pub(crate) fn embed(
    tbs: &mut TbsCertificate,
    issuer: &SubjectPublicKeyInfoOwned,
    logs: &[Log],
) -> Result<Vec<(Algorithm, Vec<u8>)>, CryptoError> {
    let index = tbs.extensions.iter().flatten().take_while(|each| each.extn_id != SCT_LIST).count();
    take_list(tbs);
    if logs.is_empty() {
        return Ok(Vec::new());
    }
    tbs.version = x509_cert::Version::V3;
    tbs.extensions.get_or_insert_default();
    let entry = precertificate_entry(tbs, issuer)?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let (time, mut list, mut known) =
        ((now.as_secs() * 1000).to_be_bytes(), Vec::new(), Vec::new());
    for Log { algorithm, extensions } in logs {
        let keys = KeyType::new(algorithm)?;
        let key = keys.generate()?;
        let public_key = key.public_key_to_der().doing("write a public key")?;
        let signature = vector(&keys.sign(&key, &signed_data(&time, &entry, extensions)?)?)?;
        let (id, scheme) = (sha256(&public_key), scheme_of(algorithm).to_be_bytes());
        let sct = [&[VERSION_1][..], &id, &time, &vector(extensions)?, &scheme, &signature];
        list.extend(vector(&sct.concat())?);
        known.push((algorithm.clone(), public_key));
    }
    let extn_value = OctetString::new(OctetString::new(vector(&list)?)?.to_der()?)?;
    let extension = Extension { extn_id: SCT_LIST, critical: false, extn_value };
    tbs.extensions.get_or_insert_default().insert(index, extension);
    Ok(known)
}

struct Sct<'a> {
    log_id: &'a [u8; 32],
    time: &'a [u8; 8],
    extensions: &'a [u8],
    scheme: u16,
    signature: &'a [u8],
}

impl<'a> Sct<'a> {
    fn parse_list(list: &'a [u8]) -> Option<Vec<Self>> {
        let ((mut rest, _), mut scts) = (split_vector::<2>(list)?, Vec::new());
        while !rest.is_empty() {
            let sct;
            (sct, rest) = split_vector::<2>(rest)?;
            scts.push(Self::parse(sct)?);
        }
        Some(scts)
    }

    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (log_id, rest) = bytes.strip_prefix(&[VERSION_1])?.split_first_chunk()?;
        let (time, rest) = rest.split_first_chunk()?;
        let (extensions, rest) = split_vector::<2>(rest)?;
        let (scheme, rest) = rest.split_first_chunk()?;
        let (scheme, signature) = (u16::from_be_bytes(*scheme), split_vector::<2>(rest)?.0);
        Some(Self { log_id, time, extensions, scheme, signature })
    }
}

fn precertificate_entry(
    tbs: &TbsCertificate,
    issuer: &SubjectPublicKeyInfoOwned,
) -> x509_cert::der::Result<Vec<u8>> {
    const PRECERT_ENTRY: [u8; 2] = [0, 1];
    let tbs = tbs.to_der()?;
    let length = (tbs.len() as u32).to_be_bytes();
    Ok([&PRECERT_ENTRY, &sha256(&issuer.to_der()?)[..], &length[1..], &tbs].concat())
}

fn signed_data(time: &[u8; 8], entry: &[u8], extensions: &[u8]) -> Result<Vec<u8>, CryptoError> {
    const CERTIFICATE_TIMESTAMP: u8 = 0;
    Ok([&[VERSION_1, CERTIFICATE_TIMESTAMP][..], time, entry, &vector(extensions)?].concat())
}

fn vector(bytes: &[u8]) -> Result<Vec<u8>, CryptoError> {
    record::vector::<2>(bytes).ok_or(CryptoError::SctsTooLarge { bytes: bytes.len() })
}

#[cfg(test)]
mod tests {
    use pqshake_model::Chain;

    use super::*;
    use crate::Identity;

    #[test]
    fn an_sct_holds_only_for_its_own_signature_leaf_and_issuer() {
        let catalogue = Catalogue::built_in();
        let sig = catalogue.find(Role::Sig, "mldsa44").unwrap();
        let identity = Identity::issue(sig, Chain::Web).unwrap();
        let logs = SctVerifier::new(&identity.logs).unwrap();
        let [leaf, issuer] = &identity.credential.chain[..] else {
            panic!("a web chain has two certificates")
        };
        let flipped = |at: usize| {
            let mut leaf = leaf.clone();
            leaf[at] ^= 1;
            logs.count_valid(&leaf, issuer)
        };
        let (in_serial_number, in_last_sct) = (20, leaf.len() - 3000);
        assert_eq!(logs.count_valid(leaf, issuer), Some(2));
        assert_eq!(flipped(in_last_sct), Some(1));
        assert_eq!(flipped(in_serial_number), Some(0));
        assert_eq!(logs.count_valid(leaf, leaf), Some(0));
    }
}
