//! rustls, configured as OpenSSL's endpoints are.

use std::io::{Read, Write};
use std::sync::Arc;

use pqshake_model::Side;
use pqshake_pki::{Anchor, Identity, SERVER_NAME};
use rustls::client::{KeyShareSelection, KeyShareSelector, Resumption};
use rustls::crypto::{CryptoProvider, SupportedKxGroup};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{
    ClientConfig, ClientConnection, NamedGroup, RootCertStore, ServerConfig, ServerConnection,
};

use super::algorithms::{group, provider, verifying};
use super::session::{Session, ThreadKeyLog};
use crate::exchange::Exchange;
use crate::{Endpoints, TlsError};

#[derive(Debug)]
pub(crate) struct Config {
    role: Role,
    group: NamedGroup,
    exchange: Option<Exchange>,
}

#[derive(Debug)]
enum Role {
    Client(Arc<ClientConfig>, ServerName<'static>),
    Server(Arc<ServerConfig>),
}

impl Config {
    pub(crate) fn new(endpoints: &Endpoints, side: Side) -> Result<Self, TlsError> {
        let algorithms = endpoints.server_algorithms();
        let intended = group(&algorithms[0])?;
        // Before a retry, the wrong guess goes first.
        let guesses = endpoints.options().key_shares.iter().filter(|_| side == Side::Client);
        let provider = Arc::new(CryptoProvider {
            kx_groups: guesses.map(group).chain([Ok(intended)]).collect::<Result<_, _>>()?,
            signature_verification_algorithms: verifying(&algorithms[1])?,
            ..provider()
        });
        let role = match side {
            Side::Client => client(endpoints, provider)?,
            Side::Server => server(endpoints, provider)?,
        };
        Ok(Self { role, group: intended.name(), exchange: endpoints.exchange() })
    }

    pub(crate) fn open<T: Read + Write>(&self, stream: T) -> Result<Session<T>, TlsError> {
        let connection = match &self.role {
            Role::Client(config, name) => {
                ClientConnection::new(Arc::clone(config), name.clone()).map_err(failed)?.into()
            }
            Role::Server(config) => {
                ServerConnection::new(Arc::clone(config)).map_err(failed)?.into()
            }
        };
        Ok(Session::new(connection, stream, self.group, self.exchange))
    }
}

fn client(endpoints: &Endpoints, provider: Arc<CryptoProvider>) -> Result<Role, TlsError> {
    let identities = endpoints.identities();
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])
        .map_err(failed)?
        .with_root_certificates(roots(&identities.server)?);
    let mut config = match &identities.client {
        Some(own) => builder.with_client_auth_cert(chain(own), key(own)).map_err(failed)?,
        None => builder.with_no_client_auth(),
    };
    (config.resumption, config.key_log) = (Resumption::disabled(), Arc::new(ThreadKeyLog));
    config.kx_selector = &FirstGroup;
    let name = identities.server.name.as_deref().unwrap_or(SERVER_NAME);
    Ok(Role::Client(config.into(), ServerName::try_from(name).map_err(failed)?.to_owned()))
}

fn server(endpoints: &Endpoints, provider: Arc<CryptoProvider>) -> Result<Role, TlsError> {
    let identities = endpoints.identities();
    let verifier = match &identities.client {
        Some(client) => WebPkiClientVerifier::builder_with_provider(
            roots(client)?.into(),
            Arc::clone(&provider),
        )
        .clear_root_hint_subjects()
        .build()
        .map_err(failed)?,
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let own = &identities.server;
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])
        .map_err(failed)?
        .with_client_cert_verifier(verifier)
        .with_single_cert_with_ocsp(chain(own), key(own), own.ocsp.clone().unwrap_or_default())
        .map_err(failed)?;
    // A sample ends before any ticket.
    (config.send_tls13_tickets, config.session_storage) = (0, Arc::new(NoServerSessionStorage {}));
    Ok(Role::Server(config.into()))
}

/// By itself, rustls sends both a classical and a post-quantum share if it has such groups.
#[derive(Debug)]
struct FirstGroup;

impl KeyShareSelector for FirstGroup {
    fn select_key_shares(
        &self,
        _: Option<usize>,
        _: &[&'static dyn SupportedKxGroup],
    ) -> KeyShareSelection {
        KeyShareSelection::new().with(0)
    }
}

fn roots(identity: &Identity) -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    if let Anchor::Root { certificate, .. } = &identity.anchor {
        roots.add(certificate[..].into()).map_err(failed)?;
    }
    Ok(roots)
}

fn chain(identity: &Identity) -> Vec<CertificateDer<'static>> {
    identity.credential.chain.iter().cloned().map(Into::into).collect()
}

fn key(identity: &Identity) -> PrivateKeyDer<'static> {
    PrivateKeyDer::Pkcs8(identity.credential.private_key.clone().into())
}

pub(super) fn failed(error: impl ToString) -> TlsError {
    TlsError::Rustls(error.to_string())
}
