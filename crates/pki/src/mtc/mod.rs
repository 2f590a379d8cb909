//! Merkle Tree Certificates, as in [`Chain::MTC_DRAFT`](pqshake_model::Chain::MTC_DRAFT).
//!
//! The `mtcs` crate hashes entries and evaluates proofs. Cosignatures go through OpenSSL, so that they
//! can have any algorithm, and take the time that a chain's signatures do.

mod certificate;
mod issue;
mod log;
mod trust;

pub(crate) use certificate::{NAME as SIGNATURE_NAME, PROOF_ALGORITHM, parse_certificate};
pub(crate) use issue::MtcSpec;
pub use trust::{Cosigner, Landmark, MtcTrust, MtcVerifier, Proven};
