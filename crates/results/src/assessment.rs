//! What `probe` concludes about a host.

use itertools::Itertools;
use pqshake_model::{Keyword, TransportKind};
use serde::{Deserialize, Serialize};

use crate::Value;

pqshake_model::keywords! {
    /// What a browser gets from a host. The first that applies is its verdict.
    HostVerdict, "verdict" {
        Unreachable = "unreachable",
        BreaksOnLargeHello = "breaks-on-large-hello",
        Inconsistent = "inconsistent",
        Tls12Only = "tls1.2-only",
        Unverified = "unverified",
        NeedsClientCertificate = "needs-client-certificate",
        Classical = "classical",
        NotPreferred = "not-preferred",
        Ready = "ready",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub verdict: HostVerdict,
    /// Each group that the host picked from a browser's offer.
    pub browser_groups: Vec<String>,
    /// Those that bear on the verdict come first.
    pub findings: Vec<Finding>,
    /// The name that the certificate had to be for.
    pub name: String,
    pub addresses: Vec<String>,
    /// A host has an assessment for each transport that it was probed over.
    #[serde(default)]
    pub transport: TransportKind,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    /// A short name, such as `expired`.
    pub kind: String,
    /// The verdict that it would give on its own.
    pub verdict: Option<HostVerdict>,
    pub detail: String,
    pub remedy: String,
}

/// What advice for a host starts from.
#[derive(Debug, Clone, PartialEq)]
pub struct HostProfile {
    pub server: String,
    pub assessment: Assessment,
    /// The chain in DER, as it was sent.
    pub chain: Vec<Vec<u8>>,
    pub has_staple: bool,
    /// The weakest group that a browser gets, or would get if its hello came through.
    pub group: String,
    pub hello_retry: bool,
    /// The versions and the groups that it takes, by OpenSSL's names.
    pub versions: Vec<&'static str>,
    pub groups: Vec<&'static str>,

    pub uses_starttls: bool,
}

impl HostProfile {
    /// Whether some finding would give this verdict.
    pub fn has(&self, verdict: HostVerdict) -> bool {
        self.assessment.findings.iter().any(|finding| finding.verdict == Some(verdict))
    }
}

impl HostVerdict {
    /// Completes "The host".
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Unreachable => "finishes no hello of any kind",
            Self::BreaksOnLargeHello => "works only when the ClientHello is small or arrives whole",
            Self::Inconsistent => "answers the same offer in different ways",
            Self::Tls12Only => "speaks nothing newer than TLS 1.2",
            Self::Unverified => "has a chain or name that does not verify",
            Self::NeedsClientCertificate => "refuses a client without a certificate that it trusts",
            Self::Classical => "has no standard post-quantum group",
            Self::NotPreferred => "has a post-quantum group, but browsers miss it or pay a retry",
            Self::Ready => "gives browsers a post-quantum group, with no retry",
        }
    }
}

impl Assessment {
    /// The host's name for a sentence, in which TCP goes without saying.
    pub fn title(&self, server: impl std::fmt::Display) -> String {
        match self.transport {
            TransportKind::Tcp => server.to_string(),
            other => format!("{server} over {}", other.title()),
        }
    }

    /// Adds the finding in its place, unless it is known.
    pub fn add(&mut self, finding: Finding) {
        self.verdict = self.verdict.min(finding.verdict.unwrap_or(HostVerdict::Ready));
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
        self.findings.sort_by_key(|finding| finding.verdict.unwrap_or(HostVerdict::Ready));
    }

    /// They are empty for results from before there were verdicts.
    pub(crate) fn columns(assessment: Option<&Self>) -> [(&'static str, Value); 6] {
        let each = |part: fn(&Finding) -> &String| {
            let findings = assessment.iter().flat_map(|assessment| &assessment.findings);
            Value::unless_empty(findings.map(part).unique().join(" | "))
        };
        let groups = assessment.map(|assessment| assessment.browser_groups.join(" | "));
        [
            ("verdict", assessment.map(|assessment| assessment.verdict.name()).into()),
            ("browser_group", Value::unless_empty(groups.unwrap_or_default())),
            ("finding_kinds", each(|finding| &finding.kind)),
            ("findings", each(|finding| &finding.detail)),
            ("remedy", each(|finding| &finding.remedy)),
            ("server_name", assessment.map(|assessment| &*assessment.name).into()),
        ]
    }
}

impl Finding {
    pub fn new(
        kind: &str,
        verdict: Option<HostVerdict>,
        detail: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self { kind: kind.into(), verdict, detail: detail.into(), remedy: remedy.into() }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}; {}", self.detail, self.remedy)
    }
}
