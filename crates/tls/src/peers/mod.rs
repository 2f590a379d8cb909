//! The peers that a cell can name.

pub mod nginx;
mod openssl;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use pqshake_model::{Server, Tools};

use crate::Peer;

/// Keeps each peer once it is made, so that its program is looked for only once.
pub struct Peers<'a> {
    tools: &'a Tools,
    cache: Mutex<HashMap<Server, Arc<dyn Peer>>>,
}

impl<'a> Peers<'a> {
    pub fn new(tools: &'a Tools) -> Self {
        Self { tools, cache: Mutex::default() }
    }

    pub fn get(&self, server: &Server) -> Arc<dyn Peer> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(cache.entry(server.clone()).or_insert_with(|| match server {
            Server::Own | Server::Observed(_) => Arc::new(openssl::OpenSsl),
            Server::Nginx => Arc::new(nginx::Nginx::new(self.tools)),
        }))
    }
}
