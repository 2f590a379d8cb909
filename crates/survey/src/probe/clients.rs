use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use pqshake_algorithms::Algorithm;
use pqshake_model::{Error, Result};
use pqshake_tls::{Client, Offer};

use super::ConnectOptions;

/// A client for each offer, made once: loading the system's roots takes longer than a handshake.
pub(super) struct Clients<'a> {
    connect: &'a ConnectOptions,
    made: Mutex<HashMap<Vec<String>, Client>>,
}

impl<'a> Clients<'a> {
    pub(super) fn new(connect: &'a ConnectOptions) -> Self {
        Self { connect, made: Mutex::default() }
    }

    pub(super) fn offering(&self, groups: &[&Algorithm], sigs: &[&Algorithm]) -> Result<Client> {
        let names: Vec<String> =
            groups.iter().chain(sigs).map(|algorithm| algorithm.name.clone()).collect();
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if !made.contains_key(&names) {
            let client =
                Client::new(Offer { groups, sigs, alpn: &self.connect.alpn }, &self.connect.trust);
            made.insert(names.clone(), client.map_err(|error| Error::Failed(error.to_string()))?);
        }
        Ok(made[&names].clone())
    }
}
