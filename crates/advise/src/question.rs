//! What advice is asked for.

use pqshake_model::{Cell, Metric, Network, TlsSetup};
use pqshake_plan::Definitions;
use pqshake_results::HostProfile;

use crate::{Budget, Countries};

pub struct Question {
    /// The service's chain and TCP. Its network is any one of `networks`, and its group is unused.
    pub service: Cell,
    /// What the server itself showed, if it was asked.
    pub host: Option<HostProfile>,
    /// Each network has a weight, and the weights add up to 1.
    pub networks: Vec<(Network, f64)>,
    /// Where the networks come from, if from countries.
    pub countries: Option<Countries>,
    pub definitions: Definitions,
    pub level: u8,
    /// The certificates' signatures to price. If there are none, the smallest of each family are.
    pub sigs: Vec<String>,
    pub pki: Pki,
    pub resumed: f64,
    /// The share of clients that have the latest landmark.
    pub landmarks: f64,
    pub budget: Option<Budget>,
    pub metric: Metric,
    pub seed: u64,
    /// What a matching `run` needs beyond a row's own flags.
    pub run_flags: String,
    /// Warnings about the input.
    pub warnings: Vec<String>,
}

impl Question {
    /// The service, with that handshake.
    pub(crate) fn cell(&self, tls: TlsSetup) -> Cell {
        Cell { tls, ..self.service.clone() }
    }
}

pqshake_model::keywords! {
    /// Who issues the service's certificates.
    Pki, "PKI" {
        Public = "public",
        Private = "private",
    }
}
