use pqshake_algorithms::{Algorithm, Catalogue};
use pqshake_model::{Metric, Nanos, TransportKind};
use pqshake_pki::Credential;
use pqshake_sockets::{Load, Proxy};
use pqshake_tls::Trust;

use super::Family;

pub struct Request<'a> {
    pub groups: Vec<&'a Algorithm>,
    /// A classical group that the user did not name, and whose failure is no error.
    pub control: Option<&'a Algorithm>,
    pub sigs: Vec<&'a Algorithm>,
    /// Each host is probed over each in turn. A profile is of the first.
    pub transports: Vec<TransportKind>,
    pub connect: ConnectOptions,
    pub workload: Workload,
    pub metric: Metric,
    pub confidence: f64,
    /// How many hosts to work on at a time.
    pub jobs: usize,
    pub catalogue: &'a Catalogue,
}

/// What all connections to a server share.
pub struct ConnectOptions {
    /// `None` is HTTP/3 over QUIC. Over TCP it is HTTP's other protocols for a URL, and else none.
    pub alpn: Option<Vec<String>>,
    /// How many times a browser's offer is sent whole to each address.
    pub offers: usize,
    pub proxy: Option<Proxy>,
    /// What the client presents if it is asked for a certificate.
    pub credential: Option<Credential>,
    pub trust: Trust,
    pub family: Option<Family>,
    pub timeout: Nanos,
}

/// How many handshakes to make with each group.
#[derive(Debug, Clone, Copy)]
pub enum Workload {
    Samples(u64),
    Load(Load, Nanos),
}

impl Request<'_> {
    pub(super) fn is_control(&self, group: &Algorithm) -> bool {
        self.control.is_some_and(|control| control.name == group.name)
    }
}
