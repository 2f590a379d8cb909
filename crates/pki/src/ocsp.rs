//! A stapled OCSP response (RFC 6960), signed by the leaf's issuer itself.

use std::time::{Duration, SystemTime};

use openssl::pkey::{PKey, Public};
use openssl::sha::sha1;

use x509_cert::der::asn1::{Any, GeneralizedTime, OctetString};
use x509_cert::der::oid::db::rfc5912::{ID_RSASSA_PSS, ID_SHA_1};
use x509_cert::der::{Decode, Encode};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, TbsCertificate};
use x509_ocsp::{
    BasicOcspResponse, CertId, CertStatus, OcspGeneralizedTime, OcspResponse, ResponderId,
    ResponseData, SingleResponse,
};

use crate::error::CryptoError;
use crate::identity::Identity;
use crate::key_pair::KeyPair;
use crate::keys::KeyType;

pub(crate) fn respond(leaf: &TbsCertificate, issuer: &KeyPair) -> Result<Vec<u8>, CryptoError> {
    const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);
    let time = |time| GeneralizedTime::from_system_time(time).map(OcspGeneralizedTime);
    let now = SystemTime::now();
    let key_hash = OctetString::new(sha1(issuer.public_key.subject_public_key.raw_bytes()))?;
    let cert_id = CertId {
        hash_algorithm: AlgorithmIdentifierOwned { oid: ID_SHA_1, parameters: Some(Any::null()) },
        issuer_name_hash: OctetString::new(sha1(&leaf.issuer.to_der()?))?,
        issuer_key_hash: key_hash.clone(),
        serial_number: leaf.serial_number.clone(),
    };
    let good = SingleResponse {
        cert_id,
        cert_status: CertStatus::good(),
        this_update: time(now)?,
        next_update: Some(time(now + WEEK)?),
        single_extensions: None,
    };
    let data = ResponseData {
        version: Default::default(),
        responder_id: ResponderId::ByKey(key_hash),
        produced_at: time(now)?,
        responses: vec![good],
        response_extensions: None,
    };
    let (signature, signature_algorithm) = (issuer.sign(&data)?, issuer.signature_algorithm()?);
    let response =
        BasicOcspResponse { tbs_response_data: data, signature_algorithm, signature, certs: None };
    Ok(OcspResponse::successful(response)?.to_der()?)
}

/// Verifies the OCSP response that is stapled to one identity's leaf.
pub struct StapleVerifier {
    keys: KeyType,
    issuer_key: PKey<Public>,
    serial_number: x509_cert::serial_number::SerialNumber,
}

impl StapleVerifier {
    pub fn new(identity: &Identity) -> Result<Self, CryptoError> {
        let leaf = Certificate::from_der(&identity.credential.chain[0])?;
        let issuer = Certificate::from_der(identity.issuer().map_or(&[], Vec::as_slice))?;
        let issuer = issuer.tbs_certificate;
        let algorithm = &identity.levels[identity.levels.len().saturating_sub(2)];
        let keys = KeyType::new(algorithm)?.with_pss(leaf.signature_algorithm.oid == ID_RSASSA_PSS);
        let issuer_key = keys.library.public_key(&issuer.subject_public_key_info.to_der()?)?;
        Ok(Self { keys, issuer_key, serial_number: leaf.tbs_certificate.serial_number })
    }

    /// Whether the issuer signed the response, and it says that the leaf is good.
    pub fn is_valid(&self, staple: &[u8]) -> bool {
        let check = || {
            let basic = OcspResponse::from_der(staple).ok()?.response_bytes?.response;
            let BasicOcspResponse { tbs_response_data: data, signature, .. } =
                Decode::from_der(basic.as_bytes()).ok()?;
            let is_good = |single: &SingleResponse| {
                single.cert_id.serial_number == self.serial_number
                    && single.cert_status == CertStatus::good()
            };
            let is_signed =
                self.keys.verify(&self.issuer_key, &data.to_der().ok()?, signature.raw_bytes());
            Some(is_signed && data.responses.iter().any(is_good))
        };
        check().unwrap_or(false)
    }
}
