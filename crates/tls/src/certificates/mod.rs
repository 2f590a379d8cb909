//! Certificate chains, made on the fly with one signature algorithm throughout.

mod extensions;
mod files;
mod outline;

use std::str::FromStr;
use std::time::{Duration, SystemTime};

use openssl::pkey::{PKey, Private};
use pqshake_algorithms::Algorithm;
use pqshake_model::Chain;
use x509_cert::der::asn1::{BitString, UtcTime};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::serial_number::SerialNumber;
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};
use x509_cert::time::{Time, Validity};
use x509_cert::{Certificate, TbsCertificate, Version};

use crate::error::Doing;
use crate::keys::KeyType;
use crate::library::Library;
use crate::{TlsError, sct};

pub use files::read_certificates;
pub use outline::Outline;

pub(crate) const SERVER_NAME: &str = "www.example.com";
const SCTS_PER_LEAF: usize = 2;

/// What a server presents, and what a client needs to trust it. All of it is DER.
#[derive(Debug, Clone)]
pub struct Identity {
    pub credential: Credential,
    pub root: Vec<u8>,
    /// The public keys of the logs that must each have signed an SCT in the leaf.
    pub logs: Vec<Vec<u8>>,
}

/// What an endpoint proves itself with, in DER.
#[derive(Debug, Clone)]
pub struct Credential {
    /// What it sends, leaf first.
    pub chain: Vec<Vec<u8>>,
    /// The leaf's.
    pub private_key: Vec<u8>,
}

impl Identity {
    /// For the name that pqshake's own client asks for.
    pub fn issue(sig: &Algorithm, chain: Chain) -> Result<Self, TlsError> {
        let names = [SERVER_NAME, "example.com"];
        Self::issue_for(&names[..if chain == Chain::Web { 2 } else { 1 }], sig, chain)
    }

    /// Each of `names` is a host name or an IP address, and the first is also the subject.
    pub fn issue_for(names: &[&str], sig: &Algorithm, chain: Chain) -> Result<Self, TlsError> {
        if chain == Chain::Web {
            sct::check_room(SCTS_PER_LEAF, sig.output_bytes.unwrap_or(0))?;
        }
        let keys = KeyType::new(Library::holding(&[sig])?, sig);
        let root = Holder::new(&keys, "CN=Example Root,O=Example,C=US")?;
        let leaf =
            Holder::new(&keys, &format!("CN={:.64}", names.first().unwrap_or(&SERVER_NAME)))?;
        let (chain, logs) = match chain {
            Chain::Leaf => {
                (vec![root.sign(root.draft(&leaf, extensions::bare_leaf(names)?)?)?], Vec::new())
            }
            Chain::Web => web_chain(&root, &leaf, names, sct::scheme_of(sig))?,
        };
        let private_key = leaf.key.private_key_to_pkcs8().doing("write a private key")?;
        Ok(Self {
            credential: Credential { chain, private_key },
            root: root.sign(root.draft(&root, extensions::root(&root.public_key)?)?)?,
            logs,
        })
    }
}

type Ders = Vec<Vec<u8>>;

/// The leaf and the intermediate, and the keys of the logs.
fn web_chain(
    root: &Holder,
    leaf: &Holder,
    names: &[&str],
    scheme: u16,
) -> Result<(Ders, Ders), TlsError> {
    let keys = root.keys;
    let issuer = Holder::new(keys, "CN=Example Issuing CA,O=Example,C=US")?;
    let intermediate =
        root.draft(&issuer, extensions::intermediate(&issuer.public_key, &root.public_key)?)?;
    let mut draft =
        issuer.draft(leaf, extensions::web_leaf(names, &leaf.public_key, &issuer.public_key)?)?;
    let logs = (0..SCTS_PER_LEAF).map(|_| keys.generate()).collect::<Result<Vec<_>, _>>()?;
    sct::embed(&mut draft, &issuer.public_key, keys, scheme, &logs)?;
    let log_keys = logs.iter().map(|log| log.public_key_to_der().doing("write a public key"));
    Ok((vec![issuer.sign(draft)?, root.sign(intermediate)?], log_keys.collect::<Result<_, _>>()?))
}

/// A name with its key pair.
struct Holder<'a> {
    keys: &'a KeyType,
    name: Name,
    key: PKey<Private>,
    public_key: SubjectPublicKeyInfoOwned,
}

impl<'a> Holder<'a> {
    fn new(keys: &'a KeyType, name: &str) -> Result<Self, TlsError> {
        let key = keys.generate()?;
        let public_key = Decode::from_der(&key.public_key_to_der().doing("write a public key")?)?;
        Ok(Self { keys, name: Name::from_str(name)?, key, public_key })
    }

    fn draft(
        &self,
        subject: &Holder,
        extensions: Vec<Extension>,
    ) -> Result<TbsCertificate, TlsError> {
        const DAY: Duration = Duration::from_secs(24 * 3600);
        let mut serial = [0u8; 16];
        openssl::rand::rand_bytes(&mut serial).doing("draw a serial number")?;
        // Positive, and always of the same length.
        serial[0] = serial[0] & 0x3f | 0x40;
        let time = |time| UtcTime::from_system_time(time).map(Time::UtcTime);
        let now = SystemTime::now();
        Ok(TbsCertificate {
            version: Version::V3,
            serial_number: SerialNumber::new(&serial)?,
            signature: AlgorithmIdentifierOwned::from_der(
                &self.keys.signature_identifier(&self.key)?,
            )?,
            issuer: self.name.clone(),
            validity: Validity { not_before: time(now - DAY)?, not_after: time(now + DAY * 90)? },
            subject: subject.name.clone(),
            subject_public_key_info: subject.public_key.clone(),
            issuer_unique_id: None,
            subject_unique_id: None,
            extensions: Some(extensions),
        })
    }

    fn sign(&self, draft: TbsCertificate) -> Result<Vec<u8>, TlsError> {
        let signature = BitString::from_bytes(&self.keys.sign(&self.key, &draft.to_der()?)?)?;
        let signature_algorithm = draft.signature.clone();
        Ok(Certificate { tbs_certificate: draft, signature_algorithm, signature }.to_der()?)
    }
}
