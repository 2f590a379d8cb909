//! How a Merkle Tree Certificate and its CA are written in X.509.

use mtcs::TrustAnchorId;
use pqshake_model::record::vector;
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::der::asn1::{Any, BitString, OctetString, SetOfVec};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::{Decode, Encode, Tag};
use x509_cert::ext::Extension;
use x509_cert::name::{Name, RdnSequence, RelativeDistinguishedName};
use x509_cert::serial_number::SerialNumber;
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, TbsCertificate};

use super::log::{Inclusion, LOG_NUMBER};
use crate::error::CryptoError;
use crate::extensions;
use crate::key_pair::KeyPair;

type Result<T, E = x509_cert::der::Error> = std::result::Result<T, E>;

/// What summaries call the signature algorithm.
pub(crate) const NAME: &str = "mtc";
pub(crate) const PROOF_ALGORITHM: ObjectIdentifier =
    ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.6.67");
pub(super) const CA_EXTENSION: ObjectIdentifier =
    ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.1.38");
const ID_ATTRIBUTE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.25.3");
/// These two mark a certificate that has no signature (RFC 9925).
const UNSIGNED_ALGORITHM: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.6.36");
const UNSIGNED_ATTRIBUTE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.25.1");

/// A CA's ID is a RELATIVE-OID, which `x509-cert` does not know. In memory it is an OCTET STRING.
const RELATIVE_OID: u8 = 0x0d;
const OCTET_STRING: u8 = 0x04;

/// Reads any certificate, even if it has a Merkle Tree CA's name.
pub(crate) fn parse_certificate(der: &[u8]) -> Result<Certificate> {
    Certificate::from_der(der)
        .or_else(|_| Certificate::from_der(&retag_id(der.into(), RELATIVE_OID, OCTET_STRING)))
}

pub(super) fn id_in(name: &Name) -> Option<TrustAnchorId> {
    let attribute = name.0.first()?.0.get(0).filter(|each| each.oid == ID_ATTRIBUTE)?;
    TrustAnchorId::from_binary(attribute.value.value()).ok()
}

/// The leaf as the entry at `index` in that CA's log.
pub(super) fn as_entry(
    leaf: TbsCertificate,
    ca: &TrustAnchorId,
    index: u64,
) -> Result<TbsCertificate> {
    let mut extensions = leaf.extensions;
    extensions::name_authority(extensions.iter_mut().flatten(), OctetString::new(ca.as_bytes())?)?;
    Ok(TbsCertificate {
        serial_number: SerialNumber::from(serial(index)),
        signature: algorithm(PROOF_ALGORITHM),
        issuer: name(ID_ATTRIBUTE, Any::new(Tag::OctetString, ca.as_bytes())?)?,
        extensions: extensions.filter(|extensions| !extensions.is_empty()),
        ..leaf
    })
}

/// Cosignatures must be in the order of their cosigners' IDs.
pub(super) fn encode_proof(
    Inclusion { subtree, proof, .. }: &Inclusion,
    cosignatures: &[(&TrustAnchorId, Vec<u8>)],
) -> Option<Vec<u8>> {
    let mut signatures = Vec::new();
    for (id, signature) in cosignatures {
        signatures.extend([vector::<1>(id.as_bytes())?, vector::<2>(signature)?].concat());
    }
    let [start, end] = [subtree.start, subtree.end].map(|index| index.to_be_bytes()[2..].to_vec());
    let entry_extensions = vector::<2>(&[])?;
    Some(
        [entry_extensions, start, end, vector::<2>(&proof.concat())?, vector::<3>(&signatures)?]
            .concat(),
    )
}

/// The CA as a trust anchor: its ID, and its own cosigner's key.
pub(super) fn authority(ca: &TrustAnchorId, key_pair: &KeyPair) -> Result<Vec<u8>, CryptoError> {
    let (first, last) = (serial(0), serial((1 << 48) - 1));
    let fields = [key_pair.signature_algorithm()?.to_der()?, first.to_der()?, last.to_der()?];
    let extn_value = OctetString::new(Any::new(Tag::Sequence, fields.concat())?.to_der()?)?;
    let mut extensions = extensions::root_known_as(Some(OctetString::new(ca.as_bytes())?))?;
    extensions.push(Extension { extn_id: CA_EXTENSION, critical: true, extn_value });
    let issuer = name(UNSIGNED_ATTRIBUTE, Any::new(Tag::Utf8String, [])?)?;
    let subject = name(ID_ATTRIBUTE, Any::new(Tag::OctetString, ca.as_bytes())?)?;
    let tbs = key_pair.tbs(issuer, subject, key_pair, extensions)?;
    Ok(encode(TbsCertificate { signature: algorithm(UNSIGNED_ALGORITHM), ..tbs }, &[])?)
}

pub(super) fn encode(tbs: TbsCertificate, signature: &[u8]) -> Result<Vec<u8>> {
    let (signature, signature_algorithm) =
        (BitString::from_bytes(signature)?, tbs.signature.clone());
    let der = Certificate { tbs_certificate: tbs, signature_algorithm, signature }.to_der()?;
    Ok(retag_id(der, OCTET_STRING, RELATIVE_OID))
}

fn serial(index: u64) -> u64 {
    u64::from(LOG_NUMBER) << 48 | index
}

fn algorithm(oid: ObjectIdentifier) -> AlgorithmIdentifierOwned {
    AlgorithmIdentifierOwned { oid, parameters: None }
}

fn name(oid: ObjectIdentifier, value: Any) -> Result<Name> {
    let attributes = SetOfVec::try_from([AttributeTypeAndValue { oid, value }])?;
    Ok(RdnSequence(vec![RelativeDistinguishedName(attributes)]))
}

/// Changes the tag of the first ID, which is in the issuer's name or in a CA's own.
fn retag_id(mut der: Vec<u8>, from: u8, to: u8) -> Vec<u8> {
    let start = [ID_ATTRIBUTE.as_bytes(), &[from]].concat();
    if let Some(at) = der.windows(start.len()).position(|window| window == start) {
        der[at + start.len() - 1] = to;
    }
    der
}
