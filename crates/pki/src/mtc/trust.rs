//! What a client knows of a Merkle Tree CA, and how it checks that CA's certificates.

use std::fmt::Write;

use mtcs::{MtcProof, Subtree, TrustAnchorId};
use openssl::pkey::{PKey, Public};
use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::Chain;
use pqshake_model::record::vector;
use x509_cert::der::Encode;

use super::certificate::{CA_EXTENSION, PROOF_ALGORITHM, id_in, parse_certificate};
use super::log::{Hash, LOG_NUMBER};
use crate::error::CryptoError;
use crate::files::certificate_pem;
use crate::keys::KeyType;
use crate::summary::key_name;

#[derive(Debug, Clone)]
pub struct MtcTrust {
    /// The CA's own, which has no signature.
    pub certificate: Vec<u8>,
    /// The CA is the first. A standalone certificate needs the signatures of all.
    pub cosigners: Vec<Cosigner>,
    /// Only a client that is up to date has it.
    pub landmark: Option<Landmark>,
}

#[derive(Debug, Clone)]
pub struct Cosigner {
    pub id: TrustAnchorId,
    pub algorithm: Algorithm,
    /// A SubjectPublicKeyInfo.
    pub key: Vec<u8>,
}

/// A subtree of the CA's first log, whose hash the client has been given.
#[derive(Debug, Clone, Copy)]
pub struct Landmark {
    pub number: u64,
    pub subtree: Subtree,
    pub hash: Hash,
}

/// Why a certificate's subtree is trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Proven {
    ByCosignatures(usize),
    ByLandmark,
}

impl MtcTrust {
    /// What the CA's certificate alone tells; `None` for any other certificate.
    pub fn from_certificate(der: &[u8], catalogue: &Catalogue) -> Option<Self> {
        let tbs = parse_certificate(der).ok()?.tbs_certificate;
        tbs.extensions.iter().flatten().find(|extension| extension.extn_id == CA_EXTENSION)?;
        let key = &tbs.subject_public_key_info;
        let algorithm = catalogue.find(Role::Sig, &key_name(key, catalogue)).ok()?.clone();
        let id = id_in(&tbs.subject).filter(|id| id.as_bytes().len() <= 32)?;
        let ca = Cosigner { id, algorithm, key: key.to_der().ok()? };
        Some(Self { certificate: der.into(), cosigners: vec![ca], landmark: None })
    }

    /// What the client sends in `trust_anchors`. A landmark's group also stands for the CA itself.
    pub fn requested(&self) -> TrustAnchorId {
        let ca = &self.cosigners[0].id;
        self.landmark.map_or(ca.clone(), |it| ca.landmark_group_id(LOG_NUMBER, it.number))
    }

    /// How it expects the first of the server's certificates to be proven.
    pub fn expected(&self) -> Proven {
        self.landmark.map_or(Proven::ByCosignatures(self.cosigners.len()), |_| Proven::ByLandmark)
    }

    /// The draft has no format for the other cosigners and the landmark. They go in lines of text,
    /// which readers of PEM skip.
    pub(crate) fn pem(&self) -> String {
        let ca = &self.cosigners[0].id;
        let mut text = format!("ca {ca} {}\n", Chain::MTC_DRAFT);
        for Cosigner { id, algorithm, key } in &self.cosigners[1..] {
            let _ = writeln!(text, "cosigner {id} {} {}", algorithm.name, hex::encode(key));
        }
        if let Some(Landmark { number, subtree: Subtree { start, end }, hash }) = self.landmark {
            let id = ca.landmark_id(LOG_NUMBER, number);
            let _ = writeln!(text, "landmark {id} {start} {end} {}", hex::encode(hash));
        }
        text + &certificate_pem(&self.certificate)
    }
}

#[derive(Debug)]
pub struct MtcVerifier {
    cosigners: Vec<(TrustAnchorId, KeyType, PKey<Public>)>,
    landmark: Option<Landmark>,
}

impl MtcVerifier {
    pub fn new(trust: &MtcTrust) -> Result<Self, CryptoError> {
        let load = |Cosigner { id, algorithm, key }: &Cosigner| {
            let keys = KeyType::new(algorithm)?;
            let key = keys.library.public_key(key)?;
            Ok::<_, CryptoError>((id.clone(), keys, key))
        };
        let cosigners = trust.cosigners.iter().map(load).collect::<Result<_, _>>()?;
        Ok(Self { cosigners, landmark: trust.landmark })
    }

    /// It takes the place of a signature's check, so names and dates are left to the caller.
    pub fn verify(&self, der: &[u8]) -> Option<Proven> {
        let (certificate, ca) = (parse_certificate(der).ok()?, &self.cosigners[0].0);
        let tbs = &certificate.tbs_certificate;
        let is_proof = tbs.signature.oid == PROOF_ALGORITHM
            && tbs.signature.parameters.is_none()
            && tbs.signature == certificate.signature_algorithm;
        id_in(&tbs.issuer).filter(|issuer| is_proof && issuer == ca)?;
        let entry =
            mtcs::split_serial(tbs.serial_number.as_bytes()).filter(|it| it.log_number > 0)?;
        let proof = MtcProof::parse_strict(certificate.signature.as_bytes()?).ok()?;
        let subtree = Subtree::new(proof.subtree.start, proof.subtree.end)?;
        let entry_hash =
            mtcs::entry_hash_from_certificate(der, proof.entry_extensions_bytes()).ok()?;
        let hash = mtcs::evaluate_inclusion_proof(
            &proof.inclusion_proof,
            entry.entry_index,
            &entry_hash,
            subtree,
        )?;
        if let Some(landmark) =
            self.landmark.filter(|it| entry.log_number == LOG_NUMBER && it.subtree == subtree)
        {
            return (landmark.hash == hash).then_some(Proven::ByLandmark);
        }
        let log = ca.log_id(entry.log_number);
        let has_signed = |(id, keys, key): &(TrustAnchorId, KeyType, PKey<Public>)| {
            let own = proof.cosignatures.iter().find(|each| each.cosigner_id == id.as_bytes());
            own.is_some_and(|own| {
                keys.verify(key, &cosigned_message(id, &log, subtree, &hash), &own.signature)
            })
        };
        self.cosigners
            .iter()
            .all(has_signed)
            .then_some(Proven::ByCosignatures(self.cosigners.len()))
    }
}

/// The draft's CosignedMessage, with no timestamp.
pub(super) fn cosigned_message(
    cosigner: &TrustAnchorId,
    log: &TrustAnchorId,
    subtree: Subtree,
    hash: &Hash,
) -> Vec<u8> {
    const LABEL: &[u8] = b"subtree/v1\n\0";
    let name = |id| vector::<1>(format!("oid/1.3.6.1.4.1.{id}").as_bytes()).unwrap_or_default();
    let [timestamp, start, end] = [0, subtree.start, subtree.end].map(u64::to_be_bytes);
    [LABEL, &name(cosigner), &timestamp, &name(log), &start, &end, hash].concat()
}
