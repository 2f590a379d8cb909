//! What `probe` and `analyze` learn beside their samples.

use std::collections::BTreeMap;

use itertools::Itertools;
use pqshake_model::{Keyword, Outcome};
use serde::{Deserialize, Serialize};

use crate::{Assessment, Value};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    /// How many samples ended in each way.
    pub outcomes: BTreeMap<Outcome, u64>,
    pub source: Source,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Probe(Box<Probed>),
    Capture(Captured),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Probed {
    pub address: Option<String>,
    /// What the first handshake that completed agreed on.
    pub negotiated: Option<Negotiated>,
    /// Why the first failed handshake failed.
    pub error: Option<String>,
    pub rates: Option<Rates>,

    /// The same in all of a host's cells over one transport.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assessment: Option<Assessment>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Negotiated {
    pub cipher: String,
    pub alpn: Option<String>,
    pub verified: bool,
    /// The chain as the server sent it, leaf first.
    pub chain: Vec<SentCertificate>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SentCertificate {
    pub subject: String,
    pub key: String,
    pub signed_with: String,
    pub bytes: usize,
}

/// Handshakes that completed under load.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub connections: usize,
    pub arrival_rate: Option<f64>,
    pub per_wall_second: f64,
    pub per_client_cpu_second: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Captured {
    pub group_id: Option<u16>,
    /// How many handshakes seem to have been captured at each vantage point.
    pub vantages: BTreeMap<String, u64>,
}

impl Observed {
    /// The commonest way to fail, if no sample completed.
    pub fn outcome(&self) -> Option<Outcome> {
        let rank = |(outcome, count): &(&Outcome, &u64)| (**outcome == Outcome::Complete, **count);
        self.outcomes.iter().max_by_key(rank).map(|(outcome, _)| *outcome)
    }

    pub(crate) fn columns(&self) -> Vec<(String, Value)> {
        let mut columns = vec![("outcome".into(), self.outcome().map(Outcome::name).into())];
        let own = match &self.source {
            Source::Probe(probed) => probed.columns(),
            Source::Capture(captured) => vec![
                ("group_id", captured.group_id.map(|id| format!("{id:#06x}")).into()),
                ("vantage", captured.vantage().into()),
            ],
        };
        columns.extend(own.into_iter().map(|(name, value)| (name.into(), value)));
        for outcome in Outcome::ALL.iter().filter(|outcome| **outcome != Outcome::Complete) {
            let count = self.outcomes.get(outcome).copied().unwrap_or(0);
            columns.push((format!("failures_{}", outcome.name().replace('-', "_")), count.into()));
        }
        if let Source::Probe(probed) = &self.source {
            let assessed = Assessment::columns(probed.assessment.as_ref());
            columns.extend(assessed.map(|(name, value)| (name.into(), value)));
        }
        columns
    }
}

impl Probed {
    fn columns(&self) -> Vec<(&'static str, Value)> {
        let (negotiated, rates) = (self.negotiated.as_ref(), self.rates);
        let chain = negotiated.map(|negotiated| &negotiated.chain);
        let each = |show: fn(&SentCertificate) -> String| {
            chain.map(|chain| chain.iter().map(show).join(" | ")).into()
        };
        vec![
            ("address", self.address.as_deref().into()),
            ("cipher", negotiated.map(|negotiated| &*negotiated.cipher).into()),
            ("alpn", negotiated.and_then(|negotiated| negotiated.alpn.as_deref()).into()),
            ("verified", negotiated.map(|negotiated| negotiated.verified).into()),
            ("chain_certificates", chain.map(Vec::len).into()),
            (
                "chain_bytes",
                chain.map(|chain| chain.iter().map(|each| each.bytes).sum::<usize>()).into(),
            ),
            ("chain_subjects", each(|certificate| certificate.subject.clone())),
            ("chain_keys", each(|certificate| certificate.key.clone())),
            ("chain_sizes", each(|certificate| certificate.bytes.to_string())),
            ("connections", rates.map(|rates| rates.connections).into()),
            ("arrival_rate", rates.and_then(|rates| rates.arrival_rate).into()),
            (
                "handshakes_per_wall_second",
                Value::rounded(rates.map(|rates| rates.per_wall_second)),
            ),
            (
                "handshakes_per_client_cpu_second",
                Value::rounded(rates.and_then(|rates| rates.per_client_cpu_second)),
            ),
            ("error", self.error.as_deref().into()),
        ]
    }
}

impl Captured {
    /// Where most of the handshakes were captured.
    pub fn vantage(&self) -> Option<&str> {
        self.vantages.iter().max_by_key(|(_, count)| **count).map(|(vantage, _)| vantage.as_str())
    }
}
