//! A host's verdict, from the examinations of all its addresses.

use std::net::SocketAddr;

use itertools::Itertools;
use pqshake_algorithms::{Algorithm, Backend};
use pqshake_model::{Error, Keyword, Outcome, Result};
use pqshake_results::{Assessment, Finding, HostProfile, HostVerdict};
use pqshake_runner::on_threads;
use pqshake_sockets::{Attempt, Failure, Stage};
use pqshake_tls::Version;

use super::dialer::Dialer;
use super::examination::Examination;
use super::findings::{self, ADD_CERTIFICATE, MAKE_ALIKE, describe, group_name};
use super::hello::{CLASSICAL_GROUPS, Hello, POST_QUANTUM_GROUPS, TLS12_GROUPS, is_post_quantum};
use super::prober::Prober;
use super::{Target, stalls, unreachable};

pub(super) struct Host<'a> {
    pub(super) prober: &'a Prober<'a>,
    pub(super) target: &'a Target,
    pub(super) assessment: Assessment,
    /// The addresses that answer come first. It is empty if the name could not be looked up.
    pub(super) addresses: Vec<Address<'a>>,
    /// Why no address answers, if none does.
    pub(super) failure: Option<Failure>,
}

pub(super) struct Address<'a> {
    pub(super) dialer: Dialer<'a>,
    pub(super) examination: Examination,
    findings: Vec<Finding>,
}

impl<'a> Host<'a> {
    pub(super) fn examine(
        prober: &'a Prober,
        target: &'a Target,
        on_hello: &(dyn Fn() + Sync),
    ) -> Result<Self> {
        let connect = &prober.request.connect;
        let found = target.addresses(connect.family, connect.proxy.as_ref());
        let all = found.as_deref().unwrap_or_default();
        let examine =
            |index: usize| Address::examine(Dialer::new(prober, target, all[index]), on_hello);
        let mut addresses = match all.len() {
            1 => vec![examine(0)?],
            // Side by side, so that dead ones are waited for only once.
            count => on_threads(count, examine)?,
        };
        addresses
            .sort_by_key(|each| each.examination.failure().map(|it| std::cmp::Reverse(it.stage)));
        let failure = found
            .as_ref()
            .err()
            .or(addresses.first().and_then(|first| first.examination.failure()));
        let assessment = Assessment {
            verdict: HostVerdict::Ready,
            browser_groups: addresses.iter().flat_map(Address::browser_groups).unique().collect(),
            findings: Vec::new(),
            name: target.name().into(),
            addresses: all
                .iter()
                .filter(|_| connect.proxy.is_none())
                .map(SocketAddr::to_string)
                .collect(),
            transport: target.transport,
        };
        let mut host = Self { prober, target, assessment, failure: failure.cloned(), addresses };
        for finding in host.findings()? {
            host.assessment.add(finding);
        }
        Ok(host)
    }

    /// Also finds which versions and groups the host takes, so that advice can keep them.
    pub(super) fn profile(mut self) -> Result<HostProfile> {
        let (request, server) = (self.prober.request, self.target.to_string());
        let is_fatal = |it: &&Finding| {
            matches!(it.verdict, Some(HostVerdict::Unreachable | HostVerdict::Unverified))
        };
        let fatal = self.assessment.findings.iter().filter(is_fatal).join("; and ");
        let answers = self.addresses.iter().flat_map(|address| address.examination.answers());
        let weakest = answers.filter_map(Attempt::negotiated).min_by_key(|handshake| {
            (
                handshake.agreed.version,
                is_post_quantum(&handshake.agreed.group),
                !handshake.hello_retry,
            )
        });
        let Some(weakest) = weakest.filter(|_| fatal.is_empty()).cloned() else {
            return Err(Error::Failed(format!(
                "the verdict for {} is {}: {fatal}",
                self.assessment.title(server),
                self.assessment.verdict
            )));
        };

        let transport = self.target.transport;
        let mut takes = |hello: Hello| {
            if !hello.exists_over(transport) {
                return Ok(false);
            }
            let mut is_taken = false;
            for address in self.addresses.iter_mut().filter(|it| it.examination.failure().is_none())
            {
                let attempt = address.dialer.ask(hello, request.connect.timeout)?;
                let group = attempt.negotiated().map(|handshake| &handshake.agreed.group);
                // TLS 1.2 can do without a group.
                is_taken |= group
                    .is_some_and(|group| matches!(hello, Hello::Version(_)) || group != NO_GROUP);
            }
            Ok::<_, Error>(is_taken)
        };
        let (mut versions, mut groups) = (Vec::new(), Vec::new());
        for version in Version::ALL {
            versions.extend(takes(Hello::Version(*version))?.then(|| version.name()));
        }
        for group in [&POST_QUANTUM_GROUPS[..], &CLASSICAL_GROUPS, &TLS12_GROUPS].concat() {
            groups.extend(takes(Hello::Group(group))?.then_some(group));
        }
        Ok(HostProfile {
            server,
            assessment: self.assessment,
            group: group_name(&weakest.agreed.group, request.catalogue),
            hello_retry: weakest.hello_retry,
            chain: weakest.chain,
            has_staple: weakest.has_staple,
            versions,
            groups,
            uses_starttls: self.target.starttls.is_some(),
        })
    }

    fn findings(&self) -> Result<Vec<Finding>> {
        if let Some(failure) = &self.failure {
            return Ok(vec![unreachable::finding(failure, self.target)]);
        }
        let (answering, dead): (Vec<_>, Vec<_>) =
            self.addresses.iter().partition(|address| address.examination.failure().is_none());
        let mut findings = Vec::new();
        for address in &answering {
            for finding in &address.findings {
                let is_shared = answering.iter().all(|other| other.findings.contains(finding));
                let at = if is_shared {
                    String::new()
                } else {
                    format!("at {}, ", address.dialer.address)
                };
                findings.push(Finding { detail: at + &finding.detail, ..finding.clone() });
            }
        }
        if !answering.iter().map(|address| address.summary()).all_equal() {
            let mut each =
                answering.iter().map(|it| format!("{} gives {}", it.dialer.address, it.summary()));
            let detail = format!("its addresses differ: {}", each.join(", and "));
            findings.push(Finding::new(
                "addresses-differ",
                Some(HostVerdict::Inconsistent),
                detail,
                MAKE_ALIKE,
            ));
        }
        findings.extend(dead.iter().filter_map(|address| address.as_dead(&answering)));
        findings.extend(answering.first().map(|first| first.stall()).transpose()?.flatten());
        Ok(findings)
    }
}

/// What `Agreed` says of a key exchange that has no group.
const NO_GROUP: &str = "nothing";

impl<'a> Address<'a> {
    fn examine(mut dialer: Dialer<'a>, on_hello: &dyn Fn()) -> Result<Self> {
        let (request, target) = (dialer.prober.request, dialer.target);
        let is_added = |group: &&Algorithm| !matches!(group.backend, Backend::Native(_));
        let named = request.groups.iter().copied().filter(is_added).collect_vec();
        let mut own_fault = None;
        let mut ask = |hello: Hello, timeout| {
            let attempt = dialer.ask(hello, timeout)?;
            on_hello();
            if attempt.sample.outcome == Outcome::LocalError {
                own_fault = attempt.failure().cloned();
            }
            Ok(attempt)
        };
        let (offers, timeout) = (request.connect.offers, request.connect.timeout);
        let examination = Examination::of(&mut ask, target.transport, offers, timeout, &named)?;
        // The host must not be blamed for this machine's failure.
        let examination = own_fault.map_or(examination, Examination::unreachable);
        let mut findings = findings::of(&examination, target, request);
        let answer = examination.answers().find_map(Attempt::negotiated);
        findings.extend(answer.filter(|_| dialer.needs_other_sig).map(|handshake| {
            let detail = format!(
                "Chrome cannot connect, since it lacks the server's signature, {}",
                handshake.agreed.sig
            );
            Finding::new("no-browser-signature", None, detail, ADD_CERTIFICATE)
        }));
        Ok(Self { dialer, examination, findings })
    }

    fn browser_groups(&self) -> Vec<String> {
        let catalogue = self.dialer.prober.request.catalogue;
        let groups =
            self.examination.offers.iter().filter_map(|it| Some(&it.negotiated()?.agreed.group));
        let groups = groups.filter(|group| *group != NO_GROUP).unique();
        groups.map(|group| group_name(group, catalogue)).sorted().collect()
    }

    /// All that two addresses must share to be alike.
    fn summary(&self) -> String {
        let request = self.dialer.prober.request;
        let answers = self.examination.answers().map(|attempt| describe(attempt, request));
        let verdict = self.findings.iter().filter_map(|finding| finding.verdict).min();
        format!(
            "{} ({})",
            answers.sorted().dedup().join(" or "),
            verdict.unwrap_or(HostVerdict::Ready)
        )
    }

    /// Where no address of a family takes connections, this machine may lack a route, and clients
    /// fall back to the other. Any other address that fails is one answer among several.
    fn as_dead(&self, answering: &[&Address]) -> Option<Finding> {
        let (address, failure) = (self.dialer.address, self.examination.failure()?);
        let is_family_up =
            answering.iter().any(|it| it.dialer.address.is_ipv4() == address.is_ipv4());
        // QUIC has no connect, so a missing route may show only as silence.
        let is_silent = self.dialer.target.is_quic() && failure.outcome == Outcome::Timeout;
        let is_reached = failure.stage > Stage::Connect && !is_silent;
        let verdict = (is_family_up || is_reached).then_some(HostVerdict::Inconsistent);
        let detail =
            format!("at {address}, {}", unreachable::finding(failure, self.dialer.target).detail);
        let remedy = "serve on that address too, or take it out of DNS; -4 or -6 probes one family";
        Some(Finding::new("dead-address", verdict, detail, remedy))
    }

    fn stall(&self) -> Result<Option<Finding>> {
        let is_served = |attempt: &Attempt| attempt.handshake.is_ok();
        let Examination { offers, .. } = &self.examination;
        // Behind a proxy, the ACKs that the server waits for are not ours. QUIC has no Nagle's algorithm.
        if offers.is_empty()
            || self.dialer.target.is_quic()
            || !offers.iter().all(is_served)
            || self.dialer.prober.request.connect.proxy.is_some()
        {
            return Ok(None);
        }
        Ok(stalls::after_finished(&self.dialer, &self.dialer.client_for(Hello::Browser)?))
    }
}
