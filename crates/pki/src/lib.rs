//! Credentials: issuing and reading certificate chains, twins of the user's chain, SCTs, OCSP, Merkle
//! Tree Certificates and raw keys.
//!
//! It also owns the OpenSSL library contexts and the keys that all of these need.

// Named in this order, the provider is linked ahead of the libcrypto whose symbols it needs.
#[rustfmt::skip]
extern crate openssl_sys as _;

extern crate pqshake_provider as _;

mod chain_file;
mod compression;
mod curves;
pub mod error;
mod extensions;
mod ffi;
mod files;
mod identity;
mod issue;
mod key_pair;
mod keys;
mod library;
mod mtc;
mod ocsp;
mod own_chain;
mod sct;
mod spec;
mod summary;
mod trust_anchor;

pub use chain_file::ChainFile;
pub use compression::{check_compression, compress, compression_versions};
pub use curves::{code_of, generic_curves};
pub use error::CryptoError;
pub use ffi::c_text;
pub use files::{read_certificates, read_private_key};
pub use identity::{Anchor, Credential, Identity};
pub use keys::{KeyType, key_share, measure_sizes};
pub use library::{Library, openssl_version};
pub use mtc::{Cosigner, Landmark, MtcTrust, MtcVerifier, Proven};
pub use ocsp::StapleVerifier;
pub use own_chain::OwnChain;
pub use sct::SctVerifier;
pub use spec::{ChainSpec, SERVER_NAME};
pub use summary::{CertificateSummary, added_algorithms};
pub use trust_anchor::Path;
