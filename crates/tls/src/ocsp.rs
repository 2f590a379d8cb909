//! A stapled OCSP response (RFC 6960), signed by the leaf's issuer itself.

use std::time::{Duration, SystemTime};

use openssl::pkey::{PKey, Public};
use openssl::sha::sha1;
use x509_cert::TbsCertificate;
use x509_cert::der::asn1::{Any, GeneralizedTime, OctetString};
use x509_cert::der::oid::db::rfc5912::{ID_RSASSA_PSS, ID_SHA_1};
use x509_cert::der::{Decode, Encode};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_ocsp::{
    BasicOcspResponse, CertId, CertStatus, OcspGeneralizedTime, OcspResponse, ResponderId,
    ResponseData, SingleResponse,
};

use crate::certificates::{Holder, issuers_key};
use crate::keys::KeyType;
use crate::library::Library;
use crate::{Identity, TlsError};

pub(crate) fn respond(leaf: &TbsCertificate, issuer: &Holder) -> Result<Vec<u8>, TlsError> {
    const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);
    let (time, now) = (
        |time| GeneralizedTime::from_system_time(time).map(OcspGeneralizedTime),
        SystemTime::now(),
    );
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
    let (signature, signature_algorithm) =
        (issuer.signature_of(&data)?, issuer.signature_algorithm()?);
    Ok(OcspResponse::successful(BasicOcspResponse {
        tbs_response_data: data,
        signature_algorithm,
        signature,
        certs: None,
    })?
    .to_der()?)
}

/// What a client needs to check one identity's staple.
pub(crate) struct Responder {
    keys: KeyType,
    key: PKey<Public>,
    serial_number: x509_cert::serial_number::SerialNumber,
}

impl Responder {
    pub(crate) fn of(identity: &Identity) -> Result<Self, TlsError> {
        let algorithm = &identity.levels[identity.levels.len().saturating_sub(2)];
        let (library, leaf) = (
            Library::holding(&[algorithm])?,
            x509_cert::Certificate::from_der(&identity.credential.chain[0])?,
        );
        let keys = KeyType::new(library, algorithm)
            .with_pss(leaf.signature_algorithm.oid == ID_RSASSA_PSS);
        Ok(Self {
            keys,
            key: library.public_key(&issuers_key(identity)?)?,
            serial_number: leaf.tbs_certificate.serial_number,
        })
    }

    pub(crate) fn vouches(&self, staple: &[u8]) -> bool {
        let check = || {
            let response = BasicOcspResponse::from_der(
                OcspResponse::from_der(staple).ok()?.response_bytes?.response.as_bytes(),
            )
            .ok()?;
            let is_good = |single: &SingleResponse| {
                single.cert_id.serial_number == self.serial_number
                    && single.cert_status == CertStatus::good()
            };
            let data = &response.tbs_response_data;
            Some(
                data.responses.iter().any(is_good)
                    && self.keys.verify(
                        &self.key,
                        &data.to_der().ok()?,
                        response.signature.raw_bytes(),
                    ),
            )
        };
        check().unwrap_or(false)
    }
}
