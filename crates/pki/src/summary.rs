//! A certificate's subject and algorithms, for display.

use openssl::asn1::Asn1Object;
use pqshake_algorithms::{Backend, Catalogue, Construction, Role};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::asn1::UintRef;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc5912::{ID_EC_PUBLIC_KEY, RSA_ENCRYPTION};
use x509_cert::spki::SubjectPublicKeyInfoOwned;

/// Algorithms are named as in the catalogue, or else as in OpenSSL, or else by their OIDs.
#[derive(Debug, Clone, Default)]
pub struct CertificateSummary {
    pub subject: String,
    pub key: String,
    pub signed_with: String,
}

impl CertificateSummary {
    /// `None` unless the certificate is strict DER.
    pub fn of(der: &[u8], catalogue: &Catalogue) -> Option<Self> {
        let certificate = Certificate::from_der(der).ok()?;
        Some(Self {
            subject: certificate.tbs_certificate.subject.to_string(),
            key: key_name(&certificate.tbs_certificate.subject_public_key_info, catalogue),
            signed_with: name_of(certificate.signature_algorithm.oid, catalogue),
        })
    }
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
        provided.filter(|sig| !sig.is_alternative()).or(catalogue.find(Role::Sig, &name).ok());
    known_sig.map_or(name, |sig| sig.name.clone())
}
