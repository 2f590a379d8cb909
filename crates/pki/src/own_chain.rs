//! The user's own chain, and its twins: copies of it with other algorithms.

use itertools::Itertools;
use pqshake_algorithms::{Algorithm, Backend, Catalogue, Code, KeyParameter, Native, Role};
use pqshake_model::{Chain, Invalid};
use x509_cert::der::oid::db::rfc5912::ID_RSASSA_PSS;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, SubjectAltName, SubjectKeyIdentifier,
};
use x509_cert::{Certificate, TbsCertificate};

use crate::error::{CryptoError, Doing};
use crate::key_pair::{KeyPair, Level};
use crate::sct::{self, Log};
use crate::summary::{key_name, name_of};
use crate::{Anchor, Credential, Identity, Library, extensions, files, mtc};

const MAX_CERTIFICATES: usize = 200;
const MAX_BYTES: usize = 256 << 10;

#[derive(Debug, Clone)]
pub struct OwnChain {
    /// Ordered from the highest issuer to the leaf.
    certificates: Vec<Certificate>,
    has_root: bool,
    /// The original algorithms, from the root to the leaf.
    pub(crate) levels: Vec<Level>,
    pub(crate) logs: Vec<Log>,
    /// The leaf's private key in PKCS#8, if the chain is to be used as it is.
    key: Option<Vec<u8>>,
    /// Warnings about how the chain was read.
    pub warnings: Vec<String>,
}

impl OwnChain {
    /// The name of the signature that keeps each key's type.
    pub const SAME: &str = "same";

    /// The certificates may be in any order, and may repeat.
    pub fn new(ders: &[Vec<u8>], catalogue: &Catalogue) -> Result<Self, Invalid> {
        if ders.len() > MAX_CERTIFICATES {
            return Err(Invalid(format!(
                "it holds {} certificates; give only the server's chain",
                ders.len()
            )));
        }
        let parse = |der: &Vec<u8>| {
            Certificate::from_der(der).map_err(|error| {
                if mtc::parse_certificate(der).is_ok() {
                    return Invalid::new(
                        "it holds a Merkle Tree Certificate; give an X.509 chain with the same names, and price it with --chain mtc",
                    );
                }
                Invalid(format!(
                    "a certificate in it is not strict DER ({error}), so it can have no twin"
                ))
            })
        };
        let all = ders.iter().unique().map(parse).collect::<Result<Vec<_>, _>>()?;
        let certificates = in_order(&all)?;
        let has_root = is_self_signed(&certificates[0]);
        let (levels, logs, key, warnings) = Default::default();
        let mut chain = Self { has_root, certificates, levels, logs, key, warnings };
        if chain.depth() > Chain::MAX_LEVELS
            || chain.sent().iter().map(Vec::len).sum::<usize>() > MAX_BYTES
        {
            let levels = Chain::MAX_LEVELS;
            let problem = format!("a chain may have {levels} levels and {MAX_BYTES} bytes at most");
            return Err(Invalid(problem));
        }
        if let left @ 1.. = all.len() - chain.certificates.len() {
            chain.warnings.push(format!("{left} of its certificates are not on the leaf's way to its root, and are left out; a server that sends them pays more"));
        }
        chain.warnings.extend(chain.missing_issuer(&all));
        let roots_key = (!has_root).then(|| signers_key(&chain.certificates[0], catalogue));
        let key =
            |each: &Certificate| key_name(&each.tbs_certificate.subject_public_key_info, catalogue);
        let keys: Vec<String> =
            roots_key.into_iter().chain(chain.certificates.iter().map(key)).collect();
        for (index, key) in keys.iter().enumerate() {
            let algorithm = chain.algorithm(key, catalogue)?;
            let signed = chain.certificates.get(index + usize::from(has_root));
            let signs_with_pss = algorithm.key_type == "RSA"
                && signed.is_some_and(|each| each.signature_algorithm.oid == ID_RSASSA_PSS);
            chain.levels.push(Level { algorithm, signs_with_pss });
        }
        chain.logs = sct::logs_of(&chain.leaf().tbs_certificate, catalogue);
        Ok(chain)
    }

    /// With its key, `same` is the chain itself and not a twin.
    pub fn set_key(&mut self, der: &[u8]) -> Result<(), Invalid> {
        let leaf = &self.levels[self.levels.len() - 1].algorithm;
        let unreadable =
            |error: CryptoError| Invalid(format!("{error}; give the leaf's private key"));
        let library = Library::with_algorithms(&[leaf]).map_err(unreadable)?;
        let key = library.private_key(der).map_err(unreadable)?;
        let public = library.certificate(&self.sent()[0]).map_err(unreadable)?.public_key();
        if !public.is_ok_and(|public| public.public_eq(&key)) {
            return Err(Invalid::new(
                "it is not the key of the leaf in --cert; give the two that belong together",
            ));
        }
        self.key =
            Some(key.private_key_to_pkcs8().doing("write a private key").map_err(unreadable)?);
        Ok(())
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// Peers trust its highest certificate. Its SCTs are sent and not checked, for want of the logs' keys.
    pub(crate) fn as_it_is(&self) -> Identity {
        let credential = Credential {
            chain: self.sent(),
            paths: Vec::new(),
            private_key: self.key.clone().unwrap_or_default(),
        };
        let certificate = self.certificates[0].to_der().unwrap_or_default();
        let levels = self.levels[usize::from(!self.has_root)..].iter();
        Identity {
            credential,
            anchor: Anchor::Root { certificate, intermediates: Vec::new() },
            name: self.host_name(),
            logs: Vec::new(),
            ocsp: None,
            levels: levels.map(|level| level.algorithm.clone()).collect(),
        }
    }

    /// The number of levels, the root included.
    pub fn depth(&self) -> usize {
        self.certificates.len() + usize::from(!self.has_root)
    }

    pub fn scts(&self) -> u8 {
        self.logs.len().min(u8::MAX.into()) as u8
    }

    /// The start of the leaf's SHA-256.
    pub fn fingerprint(&self) -> String {
        hex::encode(&openssl::sha::sha256(&self.sent()[0])[..8])
    }

    /// The leaf's algorithm under the name [`Self::SAME`]. It stands for the whole chain, so it has the
    /// worst status of any level, and generic code if any level has that.
    pub fn same(&self) -> Algorithm {
        let leaf = &self.levels[self.levels.len() - 1].algorithm;
        let all = || self.levels.iter().map(|level| &level.algorithm);
        let status = all().map(|each| each.status).fold(leaf.status, Ord::max);
        let is_generic = all().any(crate::curves::has_generic_curve);
        let code = if is_generic { Code::Generic } else { leaf.code };
        Algorithm { name: Self::SAME.into(), aliases: Vec::new(), status, code, ..leaf.clone() }
    }

    /// The names of its keys' algorithms, from the root to the leaf.
    pub fn describe(&self) -> String {
        self.levels.iter().map(|level| &*level.algorithm.name).collect::<Vec<_>>().join(">")
    }

    /// The chain's certificates, without any keys that their file held.
    pub fn pem(&self) -> String {
        let ders = self.certificates.iter().rev().map(|each| each.to_der().unwrap_or_default());
        ders.map(|der| files::certificate_pem(&der)).collect()
    }

    /// The certificates that a server would send, leaf first.
    pub fn sent(&self) -> Vec<Vec<u8>> {
        let without_root =
            &self.certificates[usize::from(self.has_root && self.certificates.len() > 1)..];
        without_root.iter().rev().map(|each| each.to_der().unwrap_or_default()).collect()
    }

    pub fn host_name(&self) -> Option<String> {
        let (_, SubjectAltName(names)) = self.leaf().tbs_certificate.get().ok()??;
        let host = |name| match name {
            GeneralName::DnsName(host) => Some(host.as_str().replace('*', "www")),
            _ => None,
        };
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
        let is_label = |label: &str| !label.is_empty() && label.bytes().all(is_allowed);
        let is_plain = |host: &String| host.len() < 254 && host.split('.').all(is_label);
        names.into_iter().filter_map(host).find(is_plain)
    }

    /// The same certificates, unsigned, with new keys and valid from now.
    pub(crate) fn twin_certificates(
        &self,
        key_pairs: &[KeyPair],
    ) -> Result<Vec<TbsCertificate>, CryptoError> {
        let mut unsigned =
            Vec::from_iter((!self.has_root).then(|| self.root_tbs(&key_pairs[0])).transpose()?);
        for Certificate { tbs_certificate: original, .. } in &self.certificates {
            let (subject, issuer) =
                (&key_pairs[unsigned.len()], &key_pairs[unsigned.len().saturating_sub(1)]);
            unsigned.push(twin(original, subject, issuer)?);
        }
        Ok(unsigned)
    }

    pub(crate) fn twin_leaf(&self, key_pair: &KeyPair) -> Result<TbsCertificate, CryptoError> {
        twin(&self.leaf().tbs_certificate, key_pair, key_pair)
    }

    /// A stand-in for the missing root, which matches the highest certificate's issuer name and
    /// authority key identifier.
    fn root_tbs(&self, key_pair: &KeyPair) -> Result<TbsCertificate, CryptoError> {
        let highest = &self.certificates[0].tbs_certificate;
        let identifier = authority_key_identifier(highest).unwrap_or_default();
        let named = identifier.authority_cert_issuer.into_iter().flatten().find_map(|name| {
            if let GeneralName::DirectoryName(name) = name { Some(name) } else { None }
        });
        let extensions = extensions::root_known_as(identifier.key_identifier)?;
        let issuer_name = named.unwrap_or(highest.issuer.clone());
        let mut tbs = key_pair.tbs(issuer_name, highest.issuer.clone(), key_pair, extensions)?;
        tbs.serial_number = identifier.authority_cert_serial_number.unwrap_or(tbs.serial_number);
        Ok(tbs)
    }

    /// The highest certificate's issuer is assumed to be the root, which a server does not send.
    /// This warns if it issued the leaf itself, or if the file has a root that the chain does not
    /// reach.
    fn missing_issuer(&self, all: &[Certificate]) -> Option<String> {
        let has_gap = self.certificates.len() == 1 || all.iter().any(is_self_signed);
        let issuer = self.certificates[0].tbs_certificate.issuer.to_string();
        (has_gap && !self.has_root).then(|| {
            format!(
                "the issuer {issuer:?} is missing, and is taken for a root, which is not sent; if it is an \
                 intermediate, as with any public CA, these figures are too hopeful; give the full chain, as \
                 in fullchain.pem, or add the root if it signs directly"
            )
        })
    }

    fn leaf(&self) -> &Certificate {
        &self.certificates[self.certificates.len() - 1]
    }

    fn algorithm(&mut self, key: &str, catalogue: &Catalogue) -> Result<Algorithm, Invalid> {
        let bits = key
            .strip_prefix("rsa:")
            .and_then(|bits| bits.parse().ok())
            .filter(|bits| (1024..=8192).contains(bits));
        match (catalogue.find(Role::Sig, key), bits) {
            (Ok(known), _) => Ok(known.clone()),
            (_, Some(bits)) => {
                let parameter = Some(KeyParameter::RsaBits(bits));
                let backend = Backend::Native(Native { parameter, digest: Some("SHA256") });
                let rsa = catalogue.find(Role::Sig, "rsa:2048")?.clone();
                Ok(Algorithm { name: key.into(), backend, ..rsa })
            }
            _ => {
                let warning = format!(
                    "pqshake lacks its algorithm {key}, so under --sigs same ecdsa-p256 stands in; other signatures are not affected"
                );
                if !self.warnings.contains(&warning) {
                    self.warnings.push(warning);
                }
                catalogue.find(Role::Sig, "ecdsa-p256").cloned()
            }
        }
    }
}

fn twin(
    original: &TbsCertificate,
    subject: &KeyPair,
    issuer: &KeyPair,
) -> Result<TbsCertificate, CryptoError> {
    let TbsCertificate { serial_number, extensions, version, .. } = original.clone();
    let fresh =
        issuer.tbs(original.issuer.clone(), original.subject.clone(), subject, Vec::new())?;
    Ok(TbsCertificate { serial_number, extensions, version, ..fresh })
}

/// Orders the path from the highest issuer that is present to the only leaf.
fn in_order(all: &[Certificate]) -> Result<Vec<Certificate>, Invalid> {
    let is_authority = |each: &&Certificate| {
        each.tbs_certificate
            .get::<BasicConstraints>()
            .is_ok_and(|found| found.is_some_and(|(_, constraints)| constraints.ca))
    };
    let ends: Vec<&Certificate> = all
        .iter()
        .filter(|each| all.iter().all(|other| other == *each || !has_issued(each, other)))
        .collect();
    let leaves: Vec<&Certificate> =
        ends.iter().copied().filter(|each| !is_authority(each)).collect();
    let mut chain = match (&leaves[..], &ends[..]) {
        ([leaf], _) => vec![*leaf],
        ([], [only]) if all.len() == 1 && is_self_signed(only) => vec![*only],
        ([], _) => {
            return Err(Invalid::new(
                "it holds only authorities' certificates; add the server's own",
            ));
        }
        _ => {
            return Err(Invalid(format!(
                "it holds the certificates of {} servers; keep one, with its issuers",
                leaves.len()
            )));
        }
    };
    while let Some(lowest) = chain.last().filter(|last| !is_self_signed(last)) {
        // A server sends the cross-signed version of an issuer, and not the self-signed one.
        let issuers = all.iter().filter(|each| has_issued(each, lowest) && !chain.contains(each));
        let Some(issuer) =
            issuers.min_by_key(|each| (is_self_signed(each), each.signature.raw_bytes()))
        else {
            break;
        };
        chain.push(issuer);
    }
    Ok(chain.into_iter().rev().cloned().collect())
}

fn has_issued(issuer: &Certificate, subject: &Certificate) -> bool {
    let (issuer, subject) = (&issuer.tbs_certificate, &subject.tbs_certificate);
    let wanted = authority_key_identifier(subject).and_then(|found| found.key_identifier);
    let own =
        issuer.get::<SubjectKeyIdentifier>().ok().flatten().map(|(_, identifier)| identifier.0);
    let is_named = issuer.subject == subject.issuer
        || issuer.subject.to_string().eq_ignore_ascii_case(&subject.issuer.to_string());
    is_named && wanted.zip(own).is_none_or(|(wanted, own)| wanted == own)
}

fn authority_key_identifier(tbs: &TbsCertificate) -> Option<AuthorityKeyIdentifier> {
    tbs.get().ok().flatten().map(|(_, identifier)| identifier)
}

fn is_self_signed(certificate: &Certificate) -> bool {
    has_issued(certificate, certificate)
}

/// Infers a missing issuer's key from the algorithm and size of its signature.
fn signers_key(certificate: &Certificate, catalogue: &Catalogue) -> String {
    let name = name_of(certificate.signature_algorithm.oid, catalogue);
    let is_rsa = catalogue.find(Role::Sig, &name).is_err() && name.to_lowercase().contains("rsa");
    match certificate.signature.raw_bytes().len() {
        bytes if is_rsa => format!("rsa:{}", bytes * 8),
        ..=72 if name.starts_with("ecdsa-with") => "ecdsa-p256".into(),
        ..=104 if name.starts_with("ecdsa-with") => "ecdsa-p384".into(),
        _ if name.starts_with("ecdsa-with") => "ecdsa-p521".into(),
        _ => name,
    }
}
