//! The machine, libraries and implementations that results name.

use std::collections::BTreeMap;
use std::fs;

use pqshake_algorithms::{Algorithm, Catalogue};
use pqshake_results::{AlgorithmInfo, Environment, FORMAT_VERSION, Manifest, Plan, RunStatus};

/// Of a run that begins here and now.
pub(crate) fn new_manifest(plan: Plan, seed: u64) -> Manifest {
    Manifest {
        format_version: FORMAT_VERSION,
        started: jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        status: RunStatus::Unfinished,
        seed,
        environment: this_environment(),
        recorded_on: None,
        recorded_at: None,
        shard: None,
        other_environments: Vec::new(),
        algorithms: Vec::new(),
        ns3: BTreeMap::new(),
        nginx: BTreeMap::new(),
        connections: BTreeMap::new(),
        skipped_packets: BTreeMap::new(),
        warnings: Vec::new(),
        errors: Vec::new(),
        primitive_errors: Vec::new(),
        profile_errors: Vec::new(),
        plan,
    }
}

pub(crate) fn this_environment() -> Environment {
    let unknown = || "unknown".to_string();
    let line =
        |path| fs::read_to_string(path).map_or_else(|_| unknown(), |text| text.trim().into());
    let architecture = std::env::consts::ARCH.to_string();
    let versions = [
        ("pqshake", env!("CARGO_PKG_VERSION").into()),
        ("openssl", pqshake_tls::openssl_version()),
    ];
    Environment {
        host: pqshake_results::this_host(),
        cpu: field("/proc/cpuinfo", "model name", ':').unwrap_or_else(|| architecture.clone()),
        cores: cores(),
        architecture,
        os: field("/etc/os-release", "PRETTY_NAME", '=')
            .unwrap_or_else(|| std::env::consts::OS.into()),
        kernel: line("/proc/sys/kernel/osrelease"),
        versions: versions
            .into_iter()
            .chain(pqshake_algorithms::library_versions())
            .map(|(name, version)| (name.to_string(), version))
            .collect(),
    }
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub(crate) fn describe_algorithm(algorithm: &Algorithm, catalogue: &Catalogue) -> AlgorithmInfo {
    AlgorithmInfo {
        name: algorithm.name.clone(),
        role: algorithm.role.to_string(),
        kind: algorithm.kind.to_string(),
        level: algorithm.level,
        status: algorithm.status.to_string(),
        implementation: algorithm.implementation.clone(),
        code: algorithm.code.to_string(),
        parts: catalogue
            .parts_of(algorithm)
            .into_iter()
            .flatten()
            .map(|part| part.name.clone())
            .collect(),
    }
}

fn field(path: &str, name: &str, separator: char) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(separator));
    fields
        .find(|(key, _)| key.trim() == name)
        .map(|(_, value)| value.trim().trim_matches('"').into())
}
