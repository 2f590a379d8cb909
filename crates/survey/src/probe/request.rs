use pqshake_algorithms::{Algorithm, Catalogue};
use pqshake_model::{Metric, Nanos};
use pqshake_sockets::Load;
use pqshake_tls::Trust;

use super::Family;

pub struct Request<'a> {
    pub groups: Vec<&'a Algorithm>,
    /// A classical group that the user did not name, and whose failure is no error.
    pub control: Option<&'a Algorithm>,
    pub sigs: Vec<&'a Algorithm>,
    pub connect: ConnectOptions,
    pub workload: Workload,
    pub metric: Metric,
    pub confidence: f64,
    pub jobs: usize,
    pub catalogue: &'a Catalogue,
}

/// What all connections to a server share.
pub struct ConnectOptions {
    pub sni: Option<String>,
    pub alpn: Vec<String>,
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
