//! The catalogue: one entry per key exchange or signature, and what implements it.

mod algorithm;
mod backend;
mod catalogue;
mod libraries;
mod tables;

pub use algorithm::{Algorithm, Code, Kind, Role, Status};
pub use backend::{Backend, Classical, Construction, External, KeyParameter, Native, Provided};
pub use catalogue::Catalogue;
pub use libraries::{Failed, Kem, KemSizes, KeyPair, Signer, SignerSizes, library_versions};
