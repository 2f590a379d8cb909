//! A certificate's subject and algorithms, for display.

use std::collections::BTreeSet;

use openssl::asn1::Asn1Object;
use pqshake_algorithms::{Algorithm, Backend, Catalogue, Construction, Role};
use x509_cert::der::Decode;
use x509_cert::der::asn1::UintRef;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc5912::{ID_EC_PUBLIC_KEY, RSA_ENCRYPTION};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::spki::SubjectPublicKeyInfoOwned;

use crate::mtc;

/// Algorithms are named as in the catalogue, or else as in OpenSSL, or else by their OIDs.
#[derive(Debug, Clone, Default)]
pub struct CertificateSummary {
    pub subject: String,
    pub issuer: String,
    pub key: String,
    pub signed_with: String,
    /// The first and the last moment of its validity, in UTC.
    pub validity: [String; 2],
    pub has_alternative_names: bool,
}

impl CertificateSummary {
    /// `None` unless the certificate is strict DER.
    pub fn of(der: &[u8], catalogue: &Catalogue) -> Option<Self> {
        let certificate = mtc::parse_certificate(der).ok()?;
        let tbs = &certificate.tbs_certificate;
        Some(Self {
            subject: tbs.subject.to_string(),
            issuer: tbs.issuer.to_string(),
            has_alternative_names: !matches!(tbs.get::<SubjectAltName>(), Ok(None)),
            key: key_name(&tbs.subject_public_key_info, catalogue),
            signed_with: name_of(certificate.signature_algorithm.oid, catalogue),
            validity: [tbs.validity.not_before, tbs.validity.not_after]
                .map(|time| time.to_string()),
        })
    }

    pub fn is_mtc(&self) -> bool {
        self.signed_with == mtc::SIGNATURE_NAME
    }
}

/// The name of the algorithm of a SubjectPublicKeyInfo.
pub(crate) fn raw_key_name(der: &[u8], catalogue: &Catalogue) -> Option<String> {
    Some(key_name(&Decode::from_der(der).ok()?, catalogue))
}

/// The algorithms of a chain's keys and signatures that stock OpenSSL lacks. An endpoint needs them
/// all in order to use or verify the chain.
pub fn added_algorithms<'a>(chain: &[Vec<u8>], catalogue: &'a Catalogue) -> Vec<&'a Algorithm> {
    let summaries = chain.iter().filter_map(|der| CertificateSummary::of(der, catalogue));
    let names: BTreeSet<String> = summaries.flat_map(|each| [each.key, each.signed_with]).collect();
    let known = names.iter().filter_map(|name| catalogue.lookup(Role::Sig, name));
    known.filter(|sig| !matches!(sig.backend, Backend::Native(_))).collect()
}

pub(crate) fn key_name(key: &SubjectPublicKeyInfoOwned, catalogue: &Catalogue) -> String {
    let special = match key.algorithm.oid {
        RSA_ENCRYPTION => modulus_bits(key).map(|bits| format!("rsa:{bits}")),
        ID_EC_PUBLIC_KEY => {
            let curve = key.algorithm.parameters.as_ref().and_then(|curve| curve.decode_as().ok());
            curve.map(|curve| name_of(curve, catalogue))
        }
        _ => None,
    };
    special.unwrap_or_else(|| name_of(key.algorithm.oid, catalogue))
}

fn modulus_bits(key: &SubjectPublicKeyInfoOwned) -> Option<usize> {
    let numbers = Vec::<UintRef>::from_der(key.subject_public_key.raw_bytes()).ok()?;
    let modulus = numbers.first()?.as_bytes();
    Some(modulus.len() * 8 - modulus.first()?.leading_zeros() as usize)
}

pub(crate) fn name_of(oid: ObjectIdentifier, catalogue: &Catalogue) -> String {
    if oid == mtc::PROOF_ALGORITHM {
        return mtc::SIGNATURE_NAME.into();
    }
    let dotted = oid.to_string();
    let name =
        Asn1Object::from_str(&dotted).map_or_else(|_| dotted.clone(), |known| known.to_string());
    let provided = catalogue.all(Role::Sig).find(|sig| match &sig.backend {
        Backend::Provided(provided) => {
            matches!(&provided.construction, Construction::Signature { oid, .. } if *oid == dotted)
        }
        _ => false,
    });
    let known_sig =
        provided.filter(|sig| !sig.is_alternative()).or(catalogue.lookup(Role::Sig, &name));
    known_sig.map_or(name, |sig| sig.name.clone())
}
