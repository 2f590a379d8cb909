//! A CA and its cosigners certify one leaf.

use mtcs::TrustAnchorId;
use pqshake_algorithms::Algorithm;
use pqshake_model::{Chain, TlsSetup};
use x509_cert::TbsCertificate;
use x509_cert::der::Encode;

use super::certificate::{self, encode, encode_proof};
use super::log::{Inclusion, LANDMARK_NUMBER, LOG_NUMBER};
use super::trust::{Cosigner, Landmark, MtcTrust, cosigned_message};
use crate::error::CryptoError;
use crate::key_pair::{KeyPair, Level};
use crate::sct;
use crate::trust_anchor::{Path, pattern_from};

/// The enterprise number for examples (RFC 5612).
const ENTERPRISE: &str = "32473";
const MAX_ENTRY_BYTES: usize = 65_535;

#[derive(Debug, Clone)]
pub(crate) struct MtcSpec {
    /// Tells apart the CAs of one server.
    pub(crate) ca_number: u8,
    cosigner: Algorithm,
    cosigners: u8,
    standalone_entries: u64,
    landmark_entries: Option<u64>,
}

impl MtcSpec {
    /// A server with a landmark-relative certificate has a standalone one too, for other clients.
    pub(crate) fn of(tls: &TlsSetup, cosigner: &Algorithm) -> Self {
        let has_landmark = tls.chain == Chain::MtcLandmark;
        let usual = TlsSetup { chain: Chain::Mtc, ..TlsSetup::default() };
        Self {
            ca_number: 1,
            cosigner: cosigner.clone(),
            cosigners: tls.cosigners,
            standalone_entries: if has_landmark { &usual } else { tls }.subtree_entries(),
            landmark_entries: has_landmark.then(|| tls.subtree_entries()),
        }
    }

    /// The leaf's certificates, the standalone one last, and what a client must have to accept the first.
    pub(crate) fn certify(
        &self,
        mut leaf: TbsCertificate,
    ) -> Result<(Vec<Path>, MtcTrust), CryptoError> {
        let enterprise: TrustAnchorId = ENTERPRISE.parse()?;
        let ca = enterprise.child(self.ca_number.into());
        let other =
            |number: u8| enterprise.child(0).child(self.ca_number.into()).child(number.into());
        let mut cosigners = Vec::new();
        for id in [ca.clone()].into_iter().chain((1..self.cosigners).map(other)) {
            cosigners.push((id, KeyPair::new(&Level::of(&self.cosigner))?));
        }

        // A subtree must start at a multiple of its size, rounded up to a power of two.
        let index =
            self.standalone_entries.max(self.landmark_entries.unwrap_or(0)).next_power_of_two();
        sct::take_list(&mut leaf);
        let leaf = certificate::as_entry(leaf, &ca, index)?;
        let bytes = leaf.to_der()?.len() - leaf.subject_public_key_info.to_der()?.len();
        if bytes > MAX_ENTRY_BYTES {
            return Err(CryptoError::EntryTooLarge { bytes });
        }
        let entry_hash = mtcs::entry_hash_from_certificate(&encode(leaf.clone(), &[])?, &[])?;
        let path = |inclusion: &Inclusion, cosignatures: &[_], anchor, first_landmark| {
            let proof =
                encode_proof(inclusion, cosignatures).ok_or(CryptoError::CosignatureTooLarge)?;
            Ok::<_, CryptoError>(Path {
                chain: vec![encode(leaf.clone(), &proof)?],
                anchor,
                groups: vec![pattern_from(&ca.landmark_group_id(LOG_NUMBER, first_landmark))],
                needs_match: cosignatures.is_empty(),
            })
        };

        let (mut paths, mut landmark) = (Vec::new(), None);
        if let Some(entries) = self.landmark_entries {
            let inclusion = Inclusion::of(entry_hash, index, entries);
            let anchor = ca.landmark_id(LOG_NUMBER, LANDMARK_NUMBER);
            paths.push(path(&inclusion, &[], anchor, LANDMARK_NUMBER)?);
            let (number, subtree, hash) =
                (LANDMARK_NUMBER, inclusion.subtree, inclusion.subtree_hash);
            landmark = Some(Landmark { number, subtree, hash });
        }
        let inclusion = Inclusion::of(entry_hash, index, self.standalone_entries);
        let (log, mut cosignatures) = (ca.log_id(LOG_NUMBER), Vec::new());
        for (id, key_pair) in &cosigners {
            let message = cosigned_message(id, &log, inclusion.subtree, &inclusion.subtree_hash);
            cosignatures.push((id, key_pair.sign_bytes(&message)?));
        }
        paths.push(path(&inclusion, &cosignatures, ca.clone(), 0)?);

        let public = |(id, key_pair): &(TrustAnchorId, KeyPair)| {
            let (algorithm, key) = (self.cosigner.clone(), key_pair.public_key.to_der()?);
            Ok::<_, CryptoError>(Cosigner { id: id.clone(), algorithm, key })
        };
        let trust = MtcTrust {
            certificate: certificate::authority(&ca, &cosigners[0].1)?,
            cosigners: cosigners.iter().map(public).collect::<Result<_, _>>()?,
            landmark,
        };
        Ok((paths, trust))
    }
}
