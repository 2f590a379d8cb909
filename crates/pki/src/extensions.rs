//! The extensions of each kind of certificate. A web chain has those that the CA/Browser
//! Forum's Baseline Requirements call for, so that its size is that of a real one.

use x509_cert::der::asn1::{Ia5String, OctetString};
use x509_cert::der::oid::db::rfc5280::ID_AD_CA_ISSUERS;
use x509_cert::der::oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::der::{Encode, Result};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::certpolicy::PolicyInformation;
use x509_cert::ext::pkix::crl::dp::DistributionPoint;
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralName};
use x509_cert::ext::pkix::{
    AccessDescription, AuthorityInfoAccessSyntax, AuthorityKeyIdentifier, BasicConstraints,
    CertificatePolicies, CrlDistributionPoints, ExtendedKeyUsage, KeyUsage, KeyUsages,
    SubjectAltName, SubjectKeyIdentifier,
};
use x509_cert::spki::SubjectPublicKeyInfoOwned as PublicKey;

const DOMAIN_VALIDATED: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.23.140.1.2.1");

pub(crate) fn root(key: &PublicKey) -> Result<Vec<Extension>> {
    root_known_as(Some(key_identifier(key)?))
}

pub(crate) fn root_known_as(identifier: Option<OctetString>) -> Result<Vec<Extension>> {
    let usual = [
        critical(KeyUsage(KeyUsages::KeyCertSign | KeyUsages::CRLSign)),
        critical(BasicConstraints { ca: true, path_len_constraint: None }),
    ];
    usual.into_iter().chain(identifier.map(SubjectKeyIdentifier).map(plain)).collect()
}

pub(crate) fn bare_leaf(hosts: &[&str]) -> Result<Vec<Extension>> {
    Ok(vec![names(hosts)?])
}

pub(crate) fn intermediate(
    key: &PublicKey,
    issuer: &PublicKey,
    authorities_below: u8,
    purpose: ObjectIdentifier,
) -> Result<Vec<Extension>> {
    let usage = KeyUsages::DigitalSignature | KeyUsages::KeyCertSign | KeyUsages::CRLSign;
    let mut extensions = vec![
        critical(KeyUsage(usage))?,
        critical(BasicConstraints { ca: true, path_len_constraint: Some(authorities_below) })?,
    ];
    extensions.extend(publicly_trusted(key, issuer, "root", purpose)?);
    Ok(extensions)
}

pub(crate) fn web_leaf(
    hosts: &[&str],
    key: &PublicKey,
    issuer: &PublicKey,
    purpose: ObjectIdentifier,
) -> Result<Vec<Extension>> {
    let mut extensions = vec![
        critical(KeyUsage(KeyUsages::DigitalSignature.into()))?,
        critical(BasicConstraints { ca: false, path_len_constraint: None })?,
        names(hosts)?,
    ];
    extensions.extend(publicly_trusted(key, issuer, "issuing", purpose)?);
    Ok(extensions)
}

/// Points any authority key identifier among the extensions at another issuer.
pub(crate) fn name_authority<'a>(
    extensions: impl Iterator<Item = &'a mut Extension>,
    identifier: OctetString,
) -> Result<()> {
    for extension in extensions.filter(|each| each.extn_id == AuthorityKeyIdentifier::OID) {
        *extension = authority(identifier.clone())?;
    }
    Ok(())
}

fn authority(identifier: OctetString) -> Result<Extension> {
    plain(AuthorityKeyIdentifier { key_identifier: Some(identifier), ..Default::default() })
}

fn publicly_trusted(
    key: &PublicKey,
    issuer: &PublicKey,
    issuer_file: &str,
    purpose: ObjectIdentifier,
) -> Result<[Extension; 6]> {
    let url = |ending| {
        Ia5String::new(&format!("http://ca.example.com/{issuer_file}.{ending}"))
            .map(GeneralName::UniformResourceIdentifier)
    };
    Ok([
        plain(ExtendedKeyUsage(vec![purpose]))?,
        plain(SubjectKeyIdentifier(key_identifier(key)?))?,
        authority(key_identifier(issuer)?)?,
        plain(AuthorityInfoAccessSyntax(vec![AccessDescription {
            access_method: ID_AD_CA_ISSUERS,
            access_location: url("der")?,
        }]))?,
        plain(CertificatePolicies(vec![PolicyInformation {
            policy_identifier: DOMAIN_VALIDATED,
            policy_qualifiers: None,
        }]))?,
        plain(CrlDistributionPoints(vec![DistributionPoint {
            distribution_point: Some(DistributionPointName::FullName(vec![url("crl")?])),
            reasons: None,
            crl_issuer: None,
        }]))?,
    ])
}

fn names(hosts: &[&str]) -> Result<Extension> {
    let names = hosts.iter().map(|host| match host.parse::<std::net::IpAddr>() {
        Ok(address) => Ok(address.into()),
        Err(_) => Ia5String::new(host).map(GeneralName::DnsName),
    });
    plain(SubjectAltName(names.collect::<Result<_>>()?))
}

/// RFC 7093, section 2, method 1.
fn key_identifier(key: &PublicKey) -> Result<OctetString> {
    OctetString::new(&openssl::sha::sha256(key.subject_public_key.raw_bytes())[..20])
}

fn plain<T: AssociatedOid + Encode>(value: T) -> Result<Extension> {
    let extn_value = OctetString::new(value.to_der()?)?;
    Ok(Extension { extn_id: T::OID, critical: false, extn_value })
}

fn critical<T: AssociatedOid + Encode>(value: T) -> Result<Extension> {
    Ok(Extension { critical: true, ..plain(value)? })
}
