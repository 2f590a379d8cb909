//! Warnings about numbers that may mislead. Each names its remedy, and is saved with the number.

use itertools::{Itertools, chain};
use pqshake_algorithms::{Role, Status};
use pqshake_model::quic::QuicStack;
use pqshake_model::{
    Cell, Devices, Keyword, Metric, Nagle, Nanos, Offload, PeerKind, Recording, Sample, Side,
    TlsSetup, TransportKind, Wakeup,
};
use pqshake_report::{join, network_label, plural};
use pqshake_results::{
    AlgorithmInfo, CellError, Environment, Estimate, Manifest, OperationResult, PlannedCell,
    PlannedPrimitive, Results, Sampling, Summary,
};
use pqshake_tls::DEFAULT_CERTIFICATE_LIMIT;

use crate::environment::ran_generic_curve;

pub const GENERIC_CURVES: &str = "P-384 and P-521 are timed in OpenSSL's generic code, several times \
    slower than in distributions' builds, which flatters what they are compared with; measure with a \
    pqshake from `make build`, or from `cargo install --locked --path` of a checkout";

/// quinn stalls once its flight fills the window that a loss leaves.
const QUINN_STALLS_FROM_BYTES: f64 = 7_000.0;
/// The headers and tag around an Initial's part of a hello.
const INITIAL_OVERHEAD_BYTES: u32 = 43;

/// The wording is the same for every cell, so that a run can give each warning once.
pub(crate) fn about_cell(
    manifest: &Manifest,
    planned: &PlannedCell,
    summary: &Summary,
) -> Vec<String> {
    let cell = &planned.cell;
    let metric = manifest.plan.experiments[planned.experiment].metric;
    let flight_bytes = summary.medians.server.flight_bytes.unwrap_or_default();
    let never_sent = |side: Side| {
        let last_drop = cell.drops.0[side].last().copied().map(f64::from);
        last_drop.zip(summary.medians[side].packets).is_some_and(|(last, sent)| last > sent)
    };
    let is_lossy = *cell != cell.lossless();
    let is_quic = cell.tls.transport == TransportKind::Quic;
    let stalls_on_hello = is_quic
        && cell.quic == QuicStack::Openssl
        && summary.medians.client.flight_bytes
            > Some(f64::from(cell.initcwnd.server * (cell.datagram - INITIAL_OVERHEAD_BYTES)));
    let overruns_buffer = summary.failures > 0
        && is_quic
        && (is_lossy || !stalls_on_hello)
        && Side::BOTH
            .iter()
            .filter_map(|side| summary.medians[*side].flight_bytes)
            .any(|bytes| cell.quic.can_overrun(bytes));
    let is_slowed = |side| !cell.devices[side].is_this() || cell.cpu_scale[side] > 1.0;
    let computes_slowly = !stalls_on_hello
        && (Side::BOTH.into_iter().any(is_slowed) || !cell.tls.declared.is_empty());
    let mut warnings = raised([
        (
            summary.failures > 0 && cell.has_live_command(),
            "some handshakes did not finish, so the statistics that depend on them are empty; in `pqshake export`, \
             the outcome closed or reset is the program giving up, which its own timeout decides, and timeout is --timeout",
        ),
        (
            summary.failures > 0
                && !overruns_buffer
                && !stalls_on_hello
                && !cell.has_live_command(),
            "some handshakes did not finish, so the statistics that depend on them are empty; \
             unless the link is dead, a longer --timeout lets more finish",
        ),
        (
            summary.failures > 0 && is_quic && computes_slowly,
            "whatever --timeout says, QUIC gives up after 30 s of silence, and quic-go's handshake after 5 s, \
             which slow computing can outlast; see --transport tcp",
        ),
        (
            cell.network.jitter > cell.network.one_way_delay(),
            "the jitter exceeds the one-way delay, and no delay can be negative, so the mean RTT is \
             longer than named; lower --jitter",
        ),
        (
            Side::BOTH.into_iter().any(never_sent),
            "--drop names a packet that most handshakes never send; see the columns client_packets \
             and server_packets",
        ),
        (
            cell.quic == QuicStack::Quinn && is_lossy && flight_bytes > QUINN_STALLS_FROM_BYTES,
            "a real quinn can stall for good when its ServerHello is lost, and needs its crypto_buffer_size raised for \
             a flight over 16 KiB; the model recovers, so quote its tail as the best that quinn can do",
        ),
        (
            is_quic && cell.quic == QuicStack::Openssl && cell.tls.handshake.early,
            "OpenSSL's own QUIC stack has no 0-RTT, so this is what it would take if it had; for a stack that has it, \
             use --quic quinn or quic-go",
        ),
        (
            stalls_on_hello,
            "OpenSSL's QUIC server stalls, for a second or for good, on a ClientHello of more datagrams than its \
             initial window, so this time is the stack's and not the group's; see --quic quinn, or --transport tcp",
        ),
        (
            overruns_buffer,
            "OpenSSL's QUIC and quic-go close a connection when a loss leaves over 16 KiB of the handshake waiting, \
             which counts as a failure and leaves empty the statistics that depend on it; send less, or see --quic quinn",
        ),
        (
            cell.quic != QuicStack::Openssl && is_lossy && cell.network.offload == Offload::Gso,
            "the model's QUIC loses each datagram on its own, though quinn and quic-go can send bursts that netem \
             loses as one; say --offload none",
        ),
        (
            cell.client == PeerKind::Rustls && cell.tls.sct_count() > 0,
            "rustls checks no SCTs, which pqshake's own client does, so its times lack those verifications; to \
             compare the stacks alone, add --scts 0",
        ),
        (
            flight_bytes > DEFAULT_CERTIFICATE_LIMIT as f64,
            "the server's flight passes 102,400 bytes, and stock OpenSSL clients refuse a chain that \
             does; they would need SSL_CTX_set_max_cert_list",
        ),
    ]);
    let has_compute_time = cell.cpu_scale.client != 0.0 || cell.cpu_scale.server != 0.0;
    let timed_on = match cell.is_live() {
        true => Some(&manifest.environment),
        false => has_compute_time.then(|| manifest.recording_environment()),
    };
    warnings.extend(about_algorithms(&algorithms_of(&cell.tls, manifest), timed_on));
    warnings.extend(about_precision(cell, summary, metric));
    warnings
}

pub(crate) fn about_profile(manifest: &Manifest, tls: &TlsSetup) -> Vec<String> {
    about_algorithms(&algorithms_of(tls, manifest), Some(&manifest.environment))
}

/// `timed_on` is where their compute time was taken, if that counts.
pub fn about_algorithms(
    algorithms: &[&AlgorithmInfo],
    timed_on: Option<&Environment>,
) -> Vec<String> {
    let is_generic = |info: &&AlgorithmInfo| timed_on.is_some_and(|on| ran_generic_curve(info, on));
    raised([
        (
            algorithms.iter().any(|info| info.status == Status::Superseded.name()),
            "a superseded algorithm is for comparison only; deploy one from the set `standard`",
        ),
        (
            algorithms.iter().any(|info| info.is_declared()),
            "a declared scheme's sizes and times are the plan's, not measured, and its times do not vary; \
             quote it as declared, or give its code as a library",
        ),
        (algorithms.iter().any(is_generic), GENERIC_CURVES),
    ])
}

pub(crate) fn about_recording(cell: &Cell, recording: &Recording) -> Vec<String> {
    const ENOUGH_RECORDINGS: usize = 30;
    /// Beyond this, sockets are under 3% of a handshake.
    const SHORT_RTT: Nanos = Nanos::millis(20);
    if cell.cpu_scale.client == 0.0 && cell.cpu_scale.server == 0.0 {
        return Vec::new();
    }
    raised([
        (
            recording.transcripts.len() < ENOUGH_RECORDINGS,
            "compute times come from under 30 real handshakes (see the column `recordings`); \
             --recordings 100 takes longer and says more",
        ),
        (
            cell.network.rtt < SHORT_RTT
                && recording.transcripts.iter().all(|each| each.wakeup == Wakeup::default()),
            "the transcripts lack the cost of sockets, so times are up to a millisecond too short; older releases \
             left it out, as does a machine with no loopback, so record them anew",
        ),
        (
            is_unsteady(recording),
            "the machine's speed changed by over a third between rounds of recording, which widens the \
             intervals; close other programs and run again",
        ),
    ])
}

/// About the work for which a device that has times of its own has none.
pub(crate) fn about_devices(cell: &Cell, recording: &Recording, devices: &Devices) -> Vec<String> {
    /// Beyond this, the rest of the handshake is clearly not as quick there as here.
    const MAX_SLOWDOWN: f64 = 3.0;
    let mut warnings = Vec::new();
    let Some(operations) = &recording.operations else { return warnings };
    for (name, speed) in devices.iter().filter(|(_, speed)| !speed.times.is_empty()) {
        let sides = || Side::BOTH.into_iter().filter(|side| cell.devices[*side].name == *name);
        let lacked = sides().flat_map(|side| operations.lacked_by(side, speed));
        let lacked = lacked.sorted().dedup().chunk_by(|(algorithm, _)| *algorithm);
        let lacked = lacked
            .into_iter()
            .map(|(name, all)| format!("{name} {}", all.map(|it| it.1).join("/")));
        let (lacked, scale) = (join(lacked, ", "), speed.scale.unwrap_or(1.0));
        warnings.extend((!lacked.is_empty()).then(|| {
            format!(
                "{name} has no time for {lacked}, so its scale of {scale} stands in; add that to \
             the device's `pqshake speed`"
            )
        }));
        let is_slow = |side| operations.slowdown(side, speed) > Some(MAX_SLOWDOWN);
        if speed.scale.is_none() && sides().any(is_slow) {
            warnings.push(format!(
                "{name} is slow at its own operations and has no scale, so the rest of TLS is as quick there \
                 as here; give it a scale too"
            ));
        }
    }
    warnings
}

/// About what could not be seen of other programs as they were recorded.
pub(crate) fn about_processes(recording: &Recording) -> Vec<String> {
    let all =
        recording.transcripts.iter().flat_map(|each| Side::BOTH.map(|side| each.processes[side]));
    let all = all.flatten().collect_vec();
    raised([
        (
            all.iter().filter(|process| process.has_merged_writes).count() * 20 > all.len(),
            "some of the program's writes were recorded as one, so a flight may take a segment or a stall less \
             here than live; record on a quiet machine with two cores or more, or use --engine kernel",
        ),
        (
            all.iter().any(|process| process.nagle == Nagle::Unknown),
            "the program's writes are too far apart to show whether it leaves Nagle's algorithm on, so that is \
             taken to be off; check with --engine kernel",
        ),
    ])
}

pub(crate) fn about_disturbance(samples: &[Sample]) -> Vec<String> {
    let is_disturbed = |sample: &&Sample| {
        let Some((disturbance, total)) = sample.disturbance.zip(sample.time(Metric::Total)) else {
            return false;
        };
        disturbance.relay_late + disturbance.cpu_wait > (total / 20).max(Nanos::millis(1))
    };
    raised([(
        samples.iter().filter(is_disturbed).count() * 20 > samples.len(),
        "the run was disturbed: the machine held up over 5% of the handshakes by more than 5% and 1 ms \
         (see the columns relay_late_ms and cpu_wait_ms); close other programs, or lower --concurrency",
    )])
}

pub(crate) fn about_operation(
    manifest: &Manifest,
    planned: &PlannedPrimitive,
    result: &OperationResult,
) -> Vec<String> {
    let algorithm = manifest.algorithm(&planned.role, &planned.algorithm);
    let mut warnings = about_algorithms(algorithm.as_slice(), Some(&manifest.environment));
    let Estimate { value, low, high } = result.us.p50;
    let width = low.zip(high).zip(value).map(|((low, high), value)| (high - low) / value);
    warnings.extend(raised([
        (
            width.is_none(),
            "there are too few samples to bound the median; use --samples 30 or more",
        ),
        (
            width.is_some_and(|width| width > 0.5),
            "the interval of the median is over half its value; close other programs, or raise --samples",
        ),
    ]));
    warnings
}

/// Each distinct warning once, with how many cells have it and the first of them.
pub fn about_run(results: &Results) -> Vec<String> {
    let cells =
        results.finished().map(|(planned, result)| (cell_name(&planned.cell), &result.warnings));
    let operations = results.timed().flat_map(|(planned, result)| {
        let name = |each: &OperationResult| format!("{} {}", planned.name(), each.operation);
        result.operations.iter().map(move |each| (name(each), &each.warnings))
    });
    let profiles = results.profiled().map(|(planned, result)| {
        (format!("{} + {}", planned.tls.group, planned.tls.sig), &result.warnings)
    });
    let all = cells.chain(operations).chain(profiles);
    let all =
        all.flat_map(|(name, warnings)| warnings.iter().map(move |each| (name.clone(), each)));
    [once_each(all.collect()), about_hosts(&results.manifest)].concat()
}

/// The group and every other key share, and the signature of each level of the chain.
fn algorithms_of<'a>(tls: &TlsSetup, manifest: &'a Manifest) -> Vec<&'a AlgorithmInfo> {
    let groups = tls.groups().map(|name| (Role::Group, name));
    let sigs = tls.sigs().map(|name| (Role::Sig, name));
    groups.chain(sigs).filter_map(|(role, name)| manifest.algorithm(role.name(), name)).collect()
}

fn about_hosts(manifest: &Manifest) -> Vec<String> {
    let is_mixed =
        manifest.other_environments.iter().any(|other| other.cpu != manifest.environment.cpu);
    raised([(
        is_mixed && manifest.plan.has_live_cells(),
        "the shards ran on different processors, so compare live cells only within one network \
         (see the column `host`); ask the scheduler for one kind of node",
    )])
}

fn cell_name(cell: &Cell) -> String {
    let over = if cell.tls.transport == TransportKind::Quic { " over QUIC" } else { "" };
    match cell.server.name() {
        Some(server) if cell.engine.only_observes() => {
            format!("{}{over} with {server}", cell.tls.group)
        }
        None => format!(
            "{}{over} ({})",
            if cell.tls.group.is_empty() { "no group" } else { &cell.tls.group },
            cell.tls.handshake
        ),
        _ => format!(
            "{} + {}{over} on {}{}",
            cell.tls.group,
            cell.tls.sig,
            network_label(&cell.network),
            cell.setup().describe_peers()
        ),
    }
}

/// Each distinct message once, after the first cell that has it and how many others do.
fn once_each(messages: Vec<(String, &String)>) -> Vec<String> {
    let counts = messages.iter().map(|(_, message)| *message).counts();
    let describe = |(first, message): (String, &String)| match counts[message] as u64 {
        1 => format!("{first}: {message}"),
        count => format!("{first}, and {}: {message}", plural(count - 1, "more cell")),
    };
    messages.into_iter().unique_by(|(_, message)| *message).map(describe).collect()
}

fn about_precision(cell: &Cell, summary: &Summary, metric: Metric) -> Vec<String> {
    let statistics = summary.statistics(metric);
    let is_wide = |Estimate { value, low, high }| {
        let bounds = value.zip(low.zip(high));
        bounds.is_some_and(|(value, (low, high))| high - low > (value / 2.0).max(5.0))
    };
    let lacks_p95 = summary.failures == 0 && statistics.p95.high.is_none();
    let sampling = Sampling { loss: cell.network.loss, ..Sampling::default() };
    raised([
        (
            lacks_p95 && summary.samples < 200,
            "there are too few samples to bound the p95; use --samples 200 or more",
        ),
        (
            lacks_p95 && summary.samples >= 200,
            "there are too few recordings to bound the p95; use --recordings 100 or more",
        ),
        (
            statistics.mean.value.is_some() && sampling.has_few_losses(summary.samples),
            "loss is too rare in so few samples to give the mean and the deviation an interval, and \
             they may be far too low; use --samples of 10 divided by the loss, as 10000 at 0.1%",
        ),
        (
            is_wide(statistics.p50) || is_wide(statistics.p95),
            "the interval of the median or the p95 is over half its value, as happens near a step of \
             the distribution; raise --samples, or quote the interval",
        ),
    ])
}

/// Compares each round's quickest handshake, which a signature's own randomness hardly moves.
fn is_unsteady(recording: &Recording) -> bool {
    const MIN_PER_ROUND: usize = 5;
    let mut rounds: std::collections::BTreeMap<u32, Vec<u64>> = Default::default();
    for transcript in &recording.transcripts {
        let total = transcript.compute(Side::Client) + transcript.compute(Side::Server);
        rounds.entry(transcript.round).or_default().push(total.0);
    }
    let full_rounds = rounds.values().filter(|round| round.len() >= MIN_PER_ROUND);
    let quickest: Vec<u64> = full_rounds.filter_map(|round| round.iter().min().copied()).collect();
    let extremes = quickest.iter().min().zip(quickest.iter().max());
    extremes.is_some_and(|(min, max)| *max > min + min / 3)
}

fn raised<const N: usize>(warnings: [(bool, &str); N]) -> Vec<String> {
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()).collect()
}

/// Each distinct reason for which cells could not run, once.
pub fn describe_errors(manifest: &Manifest) -> Vec<String> {
    let name = |error: &CellError| cell_name(&manifest.plan.cells[error.cell].cell);
    let cells = once_each(manifest.errors.iter().map(|each| (name(each), &each.message)).collect());
    let of_primitive = |error: &CellError| {
        format!("{}: {}", manifest.plan.primitives[error.cell].algorithm, error.message)
    };
    let of_profile = |error: &CellError| {
        format!("{}: {}", manifest.plan.profiles[error.cell].tls, error.message)
    };
    let primitives = manifest.primitive_errors.iter().map(of_primitive);
    chain!(cells, primitives, manifest.profile_errors.iter().map(of_profile)).collect()
}
