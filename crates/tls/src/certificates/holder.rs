use std::time::{Duration, SystemTime};

use openssl::pkey::{PKey, Private};
use x509_cert::der::asn1::{BitString, UtcTime};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::serial_number::SerialNumber;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};
use x509_cert::time::{Time, Validity};
use x509_cert::{Certificate, TbsCertificate, Version};

use super::recipe::Level;
use crate::TlsError;
use crate::error::Doing;
use crate::keys::KeyType;
use crate::library::Library;

/// One level of a chain, with its key pair.
pub(crate) struct Holder {
    keys: KeyType,
    pub(super) key: PKey<Private>,
    pub(crate) public_key: SubjectPublicKeyInfoOwned,
}

impl Holder {
    pub(super) fn new(Level { algorithm, signs_with_pss }: &Level) -> Result<Self, TlsError> {
        let keys =
            KeyType::new(Library::holding(&[algorithm])?, algorithm).with_pss(*signs_with_pss);
        let key = keys.generate()?;
        let public_key = Decode::from_der(&key.public_key_to_der().doing("write a public key")?)?;
        Ok(Self { keys, key, public_key })
    }

    pub(super) fn draft(
        &self,
        own_name: Name,
        name: Name,
        subject: &Holder,
        extensions: Vec<Extension>,
    ) -> Result<TbsCertificate, TlsError> {
        const DAY: Duration = Duration::from_secs(24 * 3600);
        let mut serial = [0u8; 16];
        openssl::rand::rand_bytes(&mut serial).doing("draw a serial number")?;
        // Positive, and always of the same length.
        serial[0] = serial[0] & 0x3f | 0x40;
        let (time, now) =
            (|time| UtcTime::from_system_time(time).map(Time::UtcTime), SystemTime::now());
        Ok(TbsCertificate {
            version: Version::V3,
            serial_number: SerialNumber::new(&serial)?,
            signature: self.signature_algorithm()?,
            issuer: own_name,
            validity: Validity { not_before: time(now - DAY)?, not_after: time(now + DAY * 90)? },
            subject: name,
            subject_public_key_info: subject.public_key.clone(),
            issuer_unique_id: None,
            subject_unique_id: None,
            extensions: Some(extensions),
        })
    }

    pub(super) fn sign(&self, draft: TbsCertificate) -> Result<Vec<u8>, TlsError> {
        let (signature, signature_algorithm) =
            (self.signature_of(&draft)?, draft.signature.clone());
        Ok(Certificate { tbs_certificate: draft, signature_algorithm, signature }.to_der()?)
    }

    pub(crate) fn signature_of(&self, content: &impl Encode) -> Result<BitString, TlsError> {
        Ok(BitString::from_bytes(&self.keys.sign(&self.key, &content.to_der()?)?)?)
    }

    pub(crate) fn signature_algorithm(&self) -> Result<AlgorithmIdentifierOwned, TlsError> {
        Ok(Decode::from_der(&self.keys.signature_identifier(&self.key)?)?)
    }
}
