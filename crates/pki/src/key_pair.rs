//! The key pair at one level of a chain, and the certificates that it signs.

use std::time::{Duration, SystemTime};

use openssl::pkey::{PKey, Private};
use pqshake_algorithms::Algorithm;
use x509_cert::der::asn1::{BitString, UtcTime};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::serial_number::SerialNumber;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};
use x509_cert::time::{Time, Validity};
use x509_cert::{Certificate, TbsCertificate, Version};

use crate::error::{CryptoError, Doing};
use crate::keys::{KeyType, public_key_info};

/// The algorithm at one level of a chain.
#[derive(Debug, Clone)]
pub(crate) struct Level {
    pub(crate) algorithm: Algorithm,
    pub(crate) signs_with_pss: bool,
}

impl Level {
    pub(crate) fn of(algorithm: &Algorithm) -> Self {
        Self { algorithm: algorithm.clone(), signs_with_pss: false }
    }
}

#[derive(Clone)]
pub(crate) struct KeyPair {
    keys: KeyType,
    pub(crate) key: PKey<Private>,
    pub(crate) public_key: SubjectPublicKeyInfoOwned,
}

impl KeyPair {
    pub(crate) fn new(Level { algorithm, signs_with_pss }: &Level) -> Result<Self, CryptoError> {
        let keys = KeyType::new(algorithm)?.with_pss(*signs_with_pss);
        let key = keys.generate()?;
        Ok(Self { public_key: public_key_info(&key)?, keys, key })
    }

    /// An unsigned certificate that this key is to issue, valid for the next 90 days.
    pub(crate) fn tbs(
        &self,
        issuer_name: Name,
        subject_name: Name,
        subject: &KeyPair,
        extensions: Vec<Extension>,
    ) -> Result<TbsCertificate, CryptoError> {
        const DAY: Duration = Duration::from_secs(24 * 3600);
        let mut serial = [0u8; 16];
        openssl::rand::rand_bytes(&mut serial).doing("draw a serial number")?;
        // This keeps the serial number positive, and its encoding at a fixed length.
        serial[0] = serial[0] & 0x3f | 0x40;
        let (time, now) =
            (|time| UtcTime::from_system_time(time).map(Time::UtcTime), SystemTime::now());
        Ok(TbsCertificate {
            version: Version::V3,
            serial_number: SerialNumber::new(&serial)?,
            signature: self.signature_algorithm()?,
            issuer: issuer_name,
            validity: Validity { not_before: time(now - DAY)?, not_after: time(now + DAY * 90)? },
            subject: subject_name,
            subject_public_key_info: subject.public_key.clone(),
            issuer_unique_id: None,
            subject_unique_id: None,
            extensions: Some(extensions),
        })
    }

    pub(crate) fn certify(&self, tbs: TbsCertificate) -> Result<Vec<u8>, CryptoError> {
        let (signature, signature_algorithm) = (self.sign(&tbs)?, tbs.signature.clone());
        Ok(Certificate { tbs_certificate: tbs, signature_algorithm, signature }.to_der()?)
    }

    pub(crate) fn sign(&self, content: &impl Encode) -> Result<BitString, CryptoError> {
        Ok(BitString::from_bytes(&self.sign_bytes(&content.to_der()?)?)?)
    }

    pub(crate) fn sign_bytes(&self, message: &[u8]) -> Result<Vec<u8>, CryptoError> {
        self.keys.sign(&self.key, message)
    }

    pub(crate) fn signature_algorithm(&self) -> Result<AlgorithmIdentifierOwned, CryptoError> {
        Ok(Decode::from_der(&self.keys.signature_identifier(&self.key)?)?)
    }
}
