//! What a handshake negotiated, or was meant to.

use std::fmt;
use std::io::{Read, Write};

use foreign_types::ForeignTypeRef;
use pqshake_model::Compression;
use pqshake_pki::{Anchor, Identity, Proven};

use super::HandshakeOptions;
use crate::{Session, callback_log, ffi};

pub(super) struct Negotiation {
    group: String,
    /// `None` if it was resumed.
    authentication: Option<Authentication>,
    has_early_data: bool,
}

struct Authentication {
    sig: String,
    basis: Basis,
    scts: usize,
    has_staple: bool,
    is_mutual: bool,
    is_compressed: bool,
}

/// Why the client trusts the server's key.
enum Basis {
    /// How many certificates were verified, the root included, and how many the server sent.
    Chain {
        levels: usize,
        sent: usize,
    },
    /// With how many certificates the server sent.
    MerkleTree(Proven, usize),
    PinnedKey,
}

impl Negotiation {
    /// The names are OpenSSL's for the group and the signature.
    pub(super) fn intended(
        [group, sig]: &[String; 2],
        identity: &Identity,
        options: &HandshakeOptions,
    ) -> Self {
        let authentication = Authentication {
            sig: sig.clone(),
            basis: match &identity.anchor {
                Anchor::Root { .. } => {
                    Basis::Chain { levels: identity.levels.len(), sent: identity.sent().len() }
                }
                Anchor::MerkleTree(trust) => Basis::MerkleTree(trust.expected(), 1),
                Anchor::PinnedKey(_) => Basis::PinnedKey,
            },
            scts: identity.logs.len(),
            has_staple: identity.ocsp.is_some(),
            is_mutual: options.kind.mutual,
            is_compressed: options.compress != Compression::None,
        };
        Self {
            group: group.clone(),
            authentication: (!options.kind.resumed).then_some(authentication),
            has_early_data: options.kind.early,
        }
    }

    pub(super) fn allow_certificates_of(&mut self, got: &Self) {
        if let (Some(own), Some(got)) = (&mut self.authentication, &got.authentication)
            && let (Basis::Chain { sent, .. }, Basis::Chain { sent: more, .. }) =
                (&mut own.basis, &got.basis)
        {
            *sent = *more.max(sent);
        }
    }

    /// What a server that is configured by its user most often gets wrong.
    pub(super) fn omission(&self, got: &Self) -> Option<&'static str> {
        let (own, got) = self.authentication.as_ref().zip(got.authentication.as_ref())?;
        let omissions = [
            (
                own.is_mutual && !got.is_mutual,
                "asked for no client certificate; have it require one that {root} signed",
            ),
            (
                own.is_compressed && !got.is_compressed,
                "did not compress its certificates; turn that on, or drop --compress",
            ),
            (
                matches!(got.basis, Basis::MerkleTree(_, 2..)),
                "sent both certificates of {chain}; it must pick one by the client's trust anchors",
            ),
        ];
        omissions.into_iter().find_map(|(applies, problem)| applies.then_some(problem))
    }

    pub(super) fn of<T: Read + Write>(client: &Session<T>) -> Self {
        let (ssl, agreed) = (client.ssl(), client.agreed());
        let log = callback_log::with(ssl, |log| {
            (log.valid_scts, log.has_valid_staple, log.proven, log.is_compressed)
        });
        let (scts, has_staple, proven, is_compressed) = log.unwrap_or_default();
        // SAFETY: the connection is live.
        let has_raw_key = unsafe { !ffi::SSL_get0_peer_rpk(ssl.as_ptr()).is_null() };
        let sent = ssl.peer_cert_chain().map_or(0, |chain| chain.len());
        let basis = match proven {
            Some(proven) if agreed.verified => Basis::MerkleTree(proven, sent),
            None if agreed.verified && has_raw_key => Basis::PinnedKey,
            _ => Basis::Chain {
                levels: ssl.verified_chain().filter(|_| agreed.verified).map_or(0, |it| it.len()),
                sent,
            },
        };
        let (sig, is_mutual) = (agreed.sig, client.has_signed());
        let authentication =
            Authentication { sig, basis, scts, has_staple, is_mutual, is_compressed };
        Self {
            group: agreed.group,
            authentication: (!ssl.session_reused()).then_some(authentication),
            has_early_data: ffi::has_accepted_early_data(ssl),
        }
    }
}

impl fmt::Display for Negotiation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (group, if_it) = (&self.group, |has: bool, text| if has { text } else { "" });
        let Some(Authentication { sig, basis, scts, has_staple, is_mutual, is_compressed }) =
            &self.authentication
        else {
            return write!(f, "{group}, resumed{}", if_it(self.has_early_data, " with early data"));
        };
        let basis = match basis {
            Basis::Chain { levels, sent } => format!("{levels} verified levels, {sent} sent"),
            Basis::MerkleTree(Proven::ByCosignatures(count), sent) => {
                format!("{count} cosignatures, {sent} sent")
            }
            Basis::MerkleTree(Proven::ByLandmark, sent) => format!("a landmark, {sent} sent"),
            Basis::PinnedKey => "a pinned key".into(),
        };
        let more = [
            if_it(*is_compressed, ", compression"),
            if_it(*has_staple, ", a staple"),
            if_it(*is_mutual, ", a client certificate"),
        ];
        write!(f, "{group} and {sig} with {basis}{} and {scts} SCTs", more.concat())
    }
}
