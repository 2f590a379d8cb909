//! What the work on all hosts shares.

use std::collections::HashMap;
use std::sync::Mutex;

use pqshake_algorithms::{Algorithm, Role};
use pqshake_model::{Error, Observer, Result, TransportKind};
use pqshake_pki::added_algorithms;
use pqshake_tls::{Client, ClientOptions, HelloShape, Offer};

use super::Request;
use super::throttle::{Throttle, lock};

/// The names of an offer's groups, signatures, chains' signatures and protocols, its shape and its transport.
type ClientKey = ([Vec<String>; 4], Option<HelloShape>, TransportKind);

pub(super) struct Prober<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) observer: &'a dyn Observer,
    pub(super) throttle: Throttle,
    /// What the client's own certificates need.
    own_sigs: Vec<&'a Algorithm>,
    /// Each is made once: loading the system's roots takes longer than a handshake.
    clients: Mutex<HashMap<ClientKey, Client>>,
}

impl<'a> Prober<'a> {
    pub(super) fn new(request: &'a Request, hosts: usize, observer: &'a dyn Observer) -> Self {
        let own_chain = request.connect.credential.as_ref().map_or(&[][..], |own| &own.chain);
        Self {
            request,
            observer,
            throttle: Throttle::new(hosts),
            own_sigs: added_algorithms(own_chain, request.catalogue),
            clients: Mutex::default(),
        }
    }

    pub(super) fn client(&self, offer: Offer, shape: Option<&HelloShape>) -> Result<Client> {
        let connect = &self.request.connect;
        let names = |all: &[&Algorithm]| all.iter().map(|each| each.name.clone()).collect();
        let lists =
            [names(offer.groups), names(offer.sigs), names(offer.chain_sigs), offer.alpn.into()];
        let key = (lists, shape.cloned(), offer.transport);
        let mut clients = lock(&self.clients);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let offer = Offer { chain_sigs: &[offer.chain_sigs, &self.own_sigs].concat(), ..offer };
        let (trust, credential) = (&connect.trust, connect.credential.as_ref());
        let client = Client::new(ClientOptions { offer, trust, credential, shape });
        let client = client.map_err(|error| Error::Failed(error.to_string()))?;
        Ok(clients.entry(key).or_insert(client).clone())
    }

    pub(super) fn check_credential(&self) -> Result<()> {
        if self.request.connect.credential.is_none() {
            return Ok(());
        }
        let client = self.client(Offer { groups: &[self.x25519()?], ..Offer::default() }, None);
        client.map(drop).map_err(|error| {
            Error::at("--client-cert", format!("{error}; give the leaf first, and its own key"))
        })
    }

    pub(super) fn x25519(&self) -> Result<&'a Algorithm> {
        self.request.catalogue.find(Role::Group, "x25519").map_err(|why| Error::Failed(why.0))
    }
}
