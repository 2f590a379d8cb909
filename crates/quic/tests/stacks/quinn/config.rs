//! quinn's stock settings, with room for large flights.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::{
    ClientConfig, ServerConfig, TokenLog, TokenReuseError, TokenStore, TransportConfig,
};
use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::{self, kx_group};
use rustls::pki_types::PrivatePkcs8KeyDer;

use super::counting::{Counting, CryptoBytes};
use crate::case::Case;
use crate::credentials::Credentials;

const ALPN: &[u8] = b"h3";
/// The default of 16 KiB fails large flights.
const CRYPTO_BUFFER_BYTES: usize = 1 << 20;

pub struct Configs {
    provider: Arc<CryptoProvider>,
    roots: RootCertStore,
    /// rustls resumes only with the very verifier that it began with, so early clients share all of it.
    early_client: Option<Arc<QuicClientConfig>>,
    server_tls: Arc<QuicServerConfig>,
    /// Kept between connections, since it holds the key of the tokens.
    server: ServerConfig,
}

impl Configs {
    pub fn new(credentials: Credentials, case: &Case) -> Self {
        // Offered P-384 as well, the server would ask for it in a HelloRetryRequest.
        let mut kx_groups = vec![kx_group::X25519];
        if case.hybrid {
            kx_groups.insert(0, kx_group::X25519MLKEM768);
        }
        let provider = Arc::new(CryptoProvider { kx_groups, ..aws_lc_rs::default_provider() });
        let mut roots = RootCertStore::empty();
        roots.add(credentials.root.to_der().unwrap().into()).unwrap();

        let key = PrivatePkcs8KeyDer::from(credentials.key.private_key_to_pkcs8().unwrap());
        let mut tls = rustls::ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![credentials.leaf.to_der().unwrap().into()], key.into())
            .unwrap();
        tls.alpn_protocols = vec![ALPN.into()];
        tls.max_early_data_size = if case.early { u32::MAX } else { 0 };
        let server_tls = Arc::new(QuicServerConfig::try_from(tls).unwrap());
        let mut server = ServerConfig::with_crypto(server_tls.clone());
        server.transport_config(transport());
        // quinn's default feature `bloom`, which this build lacks, sends two tokens and takes them.
        server.validation_token.sent(2).log(Arc::new(AcceptTokens));
        let configs = Self { provider, roots, early_client: None, server_tls, server };
        Self { early_client: case.early.then(|| configs.client_tls(true)), ..configs }
    }

    /// Unless it is early, each client has an empty session cache of its own, and so never resumes.
    pub fn client(&self, tokens: Arc<dyn TokenStore>) -> (ClientConfig, CryptoBytes) {
        let (tls, bytes) =
            Counting::new(self.early_client.clone().unwrap_or_else(|| self.client_tls(false)));
        let mut config = ClientConfig::new(tls);
        config.transport_config(transport()).token_store(tokens);
        (config, bytes)
    }

    fn client_tls(&self, is_early: bool) -> Arc<QuicClientConfig> {
        let mut tls = rustls::ClientConfig::builder_with_provider(self.provider.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .unwrap()
            .with_root_certificates(self.roots.clone())
            .with_no_client_auth();
        tls.alpn_protocols = vec![ALPN.into()];
        tls.enable_early_data = is_early;
        Arc::new(QuicClientConfig::try_from(tls).unwrap())
    }

    pub fn server(&self) -> (ServerConfig, CryptoBytes) {
        let (tls, bytes) = Counting::new(self.server_tls.clone());
        let mut config = self.server.clone();
        config.crypto = tls;
        (config, bytes)
    }
}

fn transport() -> Arc<TransportConfig> {
    let mut transport = TransportConfig::default();
    transport.crypto_buffer_size(CRYPTO_BUFFER_BYTES);
    Arc::new(transport)
}

struct AcceptTokens;

impl TokenLog for AcceptTokens {
    fn check_and_insert(&self, _: u128, _: SystemTime, _: Duration) -> Result<(), TokenReuseError> {
        Ok(())
    }
}
