//! What was measured, as a results folder.

use std::collections::BTreeMap;

use itertools::Itertools;
use pqshake_algorithms::{Algorithm, Catalogue, Kind, Role};
use pqshake_model::quic::Validation;
use pqshake_model::{
    Cell, EngineKind, HandshakeKind, Metric, Nanos, Observer, Outcome, PeerKind, Result, Sample,
    TlsSetup,
};
use pqshake_pki::CertificateSummary;
use pqshake_results::{
    Environment, Experiment, FolderWriter, HostVerdict, Manifest, Negotiated, Observed, Plan,
    PlannedCell, Probed, Rates, Results, RunStatus, SentCertificate, Source,
};
use pqshake_runner::{about_algorithms, about_run, cores, describe_algorithm, thread_pool};
use pqshake_sockets::Handshake;
use rayon::prelude::*;

use super::candidate::{Candidate, Record, Retries};
use super::host::Host;
use super::survey::Survey;
use super::{Request, Workload};

/// What fits the ten datagrams of QUIC's initial window.
const INITIAL_WINDOW_HELLO_BYTES: u32 = 11_500;
/// Three times the initial RTT of 333 ms.
const FIRST_PROBE_TIMEOUT: Nanos = Nanos::millis(999);

pub(super) fn save(
    request: &Request,
    surveys: &[Survey],
    begun: Manifest,
    folder: &FolderWriter,
    observer: &dyn Observer,
) -> Result<Results> {
    let experiments = vec![Experiment { name: "probe".into(), metric: request.metric }];
    let (mut plan, mut parts) = (Plan { experiments, ..Plan::new(request.confidence) }, Vec::new());
    for survey in surveys {
        let mut baselines = BTreeMap::new();
        let first = plan.cells.len();
        for (candidate, (retries, samples)) in survey
            .candidates
            .iter()
            .flat_map(|each| by_retry(&each.record).map(move |part| (each, part)))
        {
            let planned = planned(survey, candidate, plan.cells.len(), retries, samples.len());
            if candidate.group.kind == Kind::Classical && candidate.record.works() {
                baselines.entry(baseline_key(&planned)).or_insert(planned.id);
            }
            plan.cells.push(planned);
            parts.push((survey, candidate, retries, samples));
        }
        plan.cells[first..]
            .iter_mut()
            .for_each(|planned| planned.baseline = baselines.get(&baseline_key(planned)).copied());
    }

    let save_cell = |(planned, (survey, candidate, retries, samples)): (
        &PlannedCell,
        (_, _, _, Vec<Sample>),
    )| {
        let observed = observed(survey, candidate, &samples);
        let warnings = warnings(survey, candidate, &samples, retries, &begun.environment);
        folder
            .save_observed(&plan, planned, samples.into_iter().map(Ok), observed, warnings)
            .map(Some)
    };
    // Each file waits for the disk, so there are more threads than cores.
    let threads = thread_pool(Some(parts.len().clamp(1, 4 * cores())))?;
    let cells = threads
        .install(|| plan.cells.par_iter().zip(parts).map(save_cell).collect::<Result<_, _>>())?;
    let mut manifest = Manifest { plan, ..begun };
    let groups = request.control.iter().chain(&request.groups);
    manifest.algorithms =
        groups.map(|group| describe_algorithm(group, request.catalogue)).collect();
    manifest.status =
        if observer.is_cancelled() { RunStatus::Unfinished } else { RunStatus::Finished };
    let mut results = Results { cells, ..Results::begun(folder.folder().into(), manifest) };
    results.manifest.warnings = about_run(&results);
    folder.save(&results)?;
    Ok(results)
}

/// A Retry's round trip is never put down to the group.
fn baseline_key(planned: &PlannedCell) -> (String, Validation) {
    (planned.cell.tls.sig.clone(), planned.cell.validation)
}

/// Handshakes that took a retry are never pooled with those that did not. Failures go with the first
/// kind. A candidate that was interrupted before any sample still has a cell, for its host's verdict.
fn by_retry(record: &Record) -> impl Iterator<Item = (Retries, Vec<Sample>)> {
    let first = record.handshake.as_ref().map(Retries::of).unwrap_or_default();
    let kind = move |(sample, retries): &(Sample, Retries)| {
        if sample.outcome == Outcome::Complete { *retries } else { first }
    };
    let part = move |retries: Retries| {
        let samples: Vec<Sample> = (0..)
            .zip(record.samples.iter().filter(|sample| kind(sample) == retries))
            .map(|(index, (sample, _))| Sample { index, ..*sample })
            .collect();
        (!samples.is_empty() || record.samples.is_empty()).then_some((retries, samples))
    };
    [first].into_iter().chain(record.samples.iter().map(kind)).unique().filter_map(part)
}

fn planned(
    survey: &Survey,
    candidate: &Candidate,
    id: usize,
    retries: Retries,
    samples: usize,
) -> PlannedCell {
    let request = survey.host.prober.request;
    let seen = candidate.record.handshake.as_ref().map(|first| signature(first, request.catalogue));
    let sig = seen.or(candidate.sig.map(|sig| sig.name.clone())).unwrap_or_default();
    let mutual = candidate.record.handshake.as_ref().is_some_and(|it| it.has_sent_certificate);
    let handshake = HandshakeKind { retry: retries.hello, mutual, ..HandshakeKind::default() };
    let transport = survey.host.target.transport;
    let validation = if retries.quic { Validation::Retry } else { Validation::None };
    let tls = TlsSetup { handshake, transport, ..TlsSetup::new(&candidate.group.name, &sig) };
    let (server, timeout) =
        (PeerKind::Observed(Some(survey.host.target.to_string())), request.connect.timeout);
    let cell =
        Cell { engine: EngineKind::Probe, server, tls, validation, timeout, ..Cell::default() };
    let duration =
        if let Workload::Load(_, duration) = request.workload { Some(duration) } else { None };
    PlannedCell { id, experiment: 0, samples: samples as u64, duration, baseline: None, cell }
}

/// By the leaf's key, which unlike the signature scheme tells RSA's sizes apart.
fn signature(handshake: &Handshake, catalogue: &Catalogue) -> String {
    let scheme = &handshake.agreed.sig;
    let is_named = |sig: &&Algorithm| sig.tls_name == *scheme && sig.key_type != "RSA";
    let named = || catalogue.all(Role::Sig).find(is_named);
    let leaf = handshake.chain.first().and_then(|leaf| CertificateSummary::of(leaf, catalogue));
    let key = leaf.map(|summary| summary.key);
    named().map(|sig| sig.name.clone()).or(key).unwrap_or_else(|| scheme.clone())
}

fn observed(survey: &Survey, candidate: &Candidate, samples: &[Sample]) -> Observed {
    let (record, mut outcomes) = (&candidate.record, BTreeMap::new());
    samples.iter().for_each(|sample| *outcomes.entry(sample.outcome).or_default() += 1);
    let completed = outcomes.get(&Outcome::Complete).copied().unwrap_or(0u64) as f64;
    let rates = match (survey.host.prober.request.workload, record.load) {
        (Workload::Load(load, _), Some(burst)) if burst.wall > Nanos::ZERO => Some(Rates {
            connections: load.connections,
            arrival_rate: load.arrival_rate,
            per_wall_second: completed / burst.wall.as_secs(),
            per_client_cpu_second: (burst.cpu > Nanos::ZERO)
                .then(|| completed / burst.cpu.as_secs()),
        }),
        _ => None,
    };
    let certificate = |der: &Vec<u8>| {
        let CertificateSummary { subject, key, signed_with, .. } =
            CertificateSummary::of(der, survey.host.prober.request.catalogue).unwrap_or_default();
        SentCertificate { subject, key, signed_with, bytes: der.len() }
    };
    let negotiated = record.handshake.as_ref().map(|Handshake { agreed, chain, .. }| Negotiated {
        cipher: agreed.cipher.into(),
        alpn: agreed.alpn.clone(),
        verified: agreed.verified,
        chain: chain.iter().map(certificate).collect(),
    });
    let Host { prober, addresses, assessment, .. } = &survey.host;
    let address = addresses.first().filter(|_| prober.request.connect.proxy.is_none());
    let address = address.map(|address| address.dialer.address.to_string());
    let (error, assessment) =
        (record.failure.clone().map(|(_, reason)| reason), Some(assessment.clone()));

    let probed = Probed { address, negotiated, error, rates, assessment };
    Observed { outcomes, source: Source::Probe(Box::new(probed)) }
}

fn warnings(
    survey: &Survey,
    candidate: &Candidate,
    samples: &[Sample],
    retries: Retries,
    environment: &Environment,
) -> Vec<String> {
    let (request, assessment) = (survey.host.prober.request, &survey.host.assessment);
    let (record, mut warnings) = (&candidate.record, candidate.warnings.clone());
    let group = describe_algorithm(candidate.group, request.catalogue);
    warnings.extend(about_algorithms(&[&group], Some(environment)));
    // Another control helps only where some other classical group of TLS 1.3 can be timed.
    let may_have_other_control = request.is_control(candidate.group)
        && assessment.verdict >= HostVerdict::Classical
        && !assessment.browser_groups.contains(&candidate.group.name);
    warnings.extend(record.failure.as_ref().and_then(|(outcome, reason)| match record.works() {
        true if samples.iter().any(|sample| sample.outcome != Outcome::Complete) => Some(format!("some handshakes failed, and rank above all that did not; the first was {outcome}: {reason}")),
        false if may_have_other_control && *outcome == Outcome::Alert => Some("the server refused the control; name another with --control".into()),
        _ => None,
    }));
    if record.is_mixed {
        warnings.push("the signature, cipher or protocol changed between handshakes, as behind a load balancer; probe one server by its address".into());
    }
    if retries.quic && record.handshake.as_ref().is_some_and(|it| it.hello_datagrams > 1) {
        warnings.push("after the server's Retry, this client (OpenSSL's) resends only the first datagram of its ClientHello at once, so the times and the change include a wait that is not the server's fault, usually a round trip; time it with the server's Retry off".into());
    }
    let has_stalled = |sample: &Sample| {
        (sample.outcome == Outcome::Timeout
            || sample.time(Metric::Total) > Some(FIRST_PROBE_TIMEOUT))
            && sample.flight_bytes.client > Some(INITIAL_WINDOW_HELLO_BYTES)
    };
    if survey.host.target.is_quic() && samples.iter().any(has_stalled) {
        warnings.push("OpenSSL's QUIC server, and so `pqshake serve`, stalls for a second or for good on a ClientHello of more than ten datagrams; time this group over TCP".into());
    }
    if retries.hello {
        warnings.push("the server sends a HelloRetryRequest even for the group offered, which adds a round trip; turn off its stateless cookies".into());
    }
    if let (Workload::Load(load, duration), Some(burst)) = (request.workload, record.load)
        && load.arrival_rate.is_some()
        && burst.wall > duration.scaled(1.1)
    {
        warnings.push("the handshakes fell behind their schedule, so the times grow with --duration; lower --arrival-rate, or raise --connections if the server was idle".into());
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retried_handshakes_are_kept_apart_and_failures_are_kept() {
        let [plain, hello, quic] = [(false, false), (true, false), (false, true)]
            .map(|(hello, quic)| Retries { hello, quic });
        let ends = [
            (Outcome::Complete, hello),
            (Outcome::Reset, plain),
            (Outcome::Complete, quic),
            (Outcome::Complete, plain),
        ];
        let record = Record {
            samples: ends.map(|(outcome, retry)| (Sample::new(0, 0, outcome), retry)).into(),
            ..Record::default()
        };
        let parts: Vec<_> =
            by_retry(&record).map(|(retry, samples)| (retry, samples.len())).collect();
        assert_eq!(parts, [(plain, 2), (hello, 1), (quic, 1)]);
    }
}
