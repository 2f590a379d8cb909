//! The user's own schemes: declared by their numbers, or real code behind NIST's API.

mod crash;
mod declared;
mod entries;
mod nist_api;
mod trial;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use entries::{MAX_SHARE_BYTES, Own};
use pqshake_model::{Nanos, Operation};
use serde::{Deserialize, Serialize};

use crate::Role;

/// One KEM or signature. A table under `[schemes]` gives one for each combination of its lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scheme {
    pub name: String,
    pub role: Role,
    pub level: u8,
    pub public_key_bytes: usize,
    /// Of a ciphertext, or of the longest signature.
    pub output_bytes: usize,
    pub source: Source,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Declared(BTreeMap<Operation, Nanos>),
    Library(SharedLibrary),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SharedLibrary {
    pub path: PathBuf,
    /// What stands before the name of each function.
    pub prefix: String,
    /// Found by a trial if the user does not give it.
    pub secret_key_bytes: Option<usize>,
    /// `None` until the library has been loaded and has passed its trial.
    loaded: Option<trial::Loaded>,
}

impl SharedLibrary {
    pub fn new(path: PathBuf, prefix: String, secret_key_bytes: Option<usize>) -> Self {
        Self { path, prefix, secret_key_bytes, loaded: None }
    }

    /// That of the file that was loaded.
    pub fn fingerprint(&self) -> Option<&str> {
        self.loaded.as_ref().map(|loaded| &*loaded.fingerprint)
    }
}
