//! The catalogue: one entry per key exchange or signature, and what implements it.

mod algorithm;
mod backend;
mod catalogue;
mod code;
mod cpu_clock;
mod libraries;
mod primitive;
mod schemes;
mod tables;

pub use algorithm::{Algorithm, Kind, Role, Status};
pub use backend::{Backend, Classical, Construction, External, KeyParameter, Native, Provided};
pub use catalogue::Catalogue;
pub use code::Code;
pub use cpu_clock::{skipped_time, skipping_declared_time, thread_cpu_time};
pub use libraries::library_versions;
pub use primitive::{Failed, Kem, KemSizes, KeyPair, Signer, SignerSizes};
pub use schemes::{MAX_SHARE_BYTES, Own, Scheme, SharedLibrary, Source};
