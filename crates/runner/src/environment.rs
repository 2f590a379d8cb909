//! The machine, libraries and implementations that results name.

use std::collections::BTreeMap;
use std::fs;

use pqshake_algorithms::{Algorithm, Catalogue, Code, Source};
use pqshake_model::{Chain, Keyword, PeerKind};
use pqshake_pki::{code_of, generic_curves};
use pqshake_results::{
    AlgorithmInfo, Environment, FORMAT_VERSION, Manifest, Plan, RunStatus, SchemeOrigin,
};
use pqshake_tls::rustls;
use procfs::Current;

use crate::cores;

/// Among the versions: the code of P-384 and P-521. Results that lack it had the generic one.
const CURVES: &str = "openssl-curves";
const MTC: &str = "mtc";

/// The manifest of a run that begins here and now.
pub fn new_manifest(plan: Plan, seed: u64) -> Manifest {
    Manifest {
        format_version: FORMAT_VERSION,
        started: jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        status: RunStatus::Unfinished,
        seed,
        environment: environment_for(&plan),
        recorded_on: None,
        recorded_at: None,
        shard: None,
        other_environments: Vec::new(),
        algorithms: Vec::new(),
        // Every release writes this key, even where ns-3 did not run.
        programs: [("ns3".into(), BTreeMap::new())].into(),
        connections: BTreeMap::new(),
        skipped_packets: BTreeMap::new(),
        warnings: Vec::new(),
        errors: Vec::new(),
        primitive_errors: Vec::new(),
        profile_errors: Vec::new(),
        plan,
    }
}

/// It leaves out what the plan does not use, so that a change in that does not stop a run from resuming.
fn environment_for(plan: &Plan) -> Environment {
    let cells = plan.cells.iter().map(|planned| &planned.cell.tls);
    let setups = Vec::from_iter(cells.chain(plan.profiles.iter().map(|planned| &planned.tls)));
    let peers = plan.cells.iter().flat_map(|planned| [&planned.cell.client, &planned.cell.server]);
    let has_rustls = peers
        .chain(plan.primitives.iter().map(|planned| &planned.stack))
        .any(|peer| *peer == PeerKind::Rustls);
    let is_used = |name: &str| {
        setups.iter().any(|tls| tls.compress.name() == name || (tls.chain.is_mtc() && name == MTC))
            || (has_rustls && name == rustls::NAME)
    };
    let mut environment = this_environment();
    for (name, _) in optional_versions().filter(|(name, _)| !is_used(name)) {
        environment.versions.remove(name);
    }
    environment
}

fn optional_versions() -> impl Iterator<Item = (&'static str, String)> {
    pqshake_pki::compression_versions()
        .into_iter()
        .chain([(MTC, Chain::MTC_DRAFT.into()), (rustls::NAME, rustls::VERSIONS.into())])
}

pub fn this_environment() -> Environment {
    let architecture = std::env::consts::ARCH.to_string();
    let versions = [
        ("pqshake", env!("CARGO_PKG_VERSION").into()),
        ("openssl", pqshake_pki::openssl_version()),
        (CURVES, if generic_curves().is_empty() { Code::Tuned } else { Code::Generic }.to_string()),
    ];
    let versions = versions
        .into_iter()
        .chain(pqshake_algorithms::library_versions())
        .chain(optional_versions());
    let release = fs::read_to_string("/proc/sys/kernel/osrelease");
    Environment {
        host: pqshake_results::this_host(),
        cpu: cpu_model().unwrap_or_else(|| architecture.clone()),
        cores: cores(),
        architecture,
        os: os_name().unwrap_or_else(|| std::env::consts::OS.into()),
        kernel: release.map_or("unknown".into(), |text| text.trim().into()),
        versions: versions.map(|(name, version)| (name.to_string(), version)).collect(),
    }
}

/// Whether numbers made here and now may join those of the run. A library that it does not name
/// came later, so it used none of that.
pub(crate) fn has_same_libraries(manifest: &Manifest) -> bool {
    let (then, now) = (&manifest.environment, this_environment());
    let curves_differ =
        |info: &AlgorithmInfo| ran_generic_curve(info, then) != ran_generic_curve(info, &now);
    then.versions.iter().all(|(name, version)| now.versions.get(name) == Some(version))
        && !manifest.algorithms.iter().any(curves_differ)
}

/// Whether the algorithm, or a half of it, ran in OpenSSL's code for any curve.
pub(crate) fn ran_generic_curve(info: &AlgorithmInfo, environment: &Environment) -> bool {
    const AFFECTED: [&str; 4] = ["secp384r1", "secp521r1", "ecdsa-p384", "ecdsa-p521"];
    let is_affected = |name: &String| AFFECTED.contains(&name.as_str());
    match environment.versions.get(CURVES) {
        Some(code) if code != Code::Generic.name() => false,
        _ => {
            info.code.starts_with(Code::Generic.name())
                || info.parts.iter().chain([&info.name]).any(is_affected)
        }
    }
}

pub fn describe_algorithm(algorithm: &Algorithm, catalogue: &Catalogue) -> AlgorithmInfo {
    let parts = catalogue.parts_of(algorithm).into_iter().flatten();
    AlgorithmInfo {
        name: algorithm.name.clone(),
        role: algorithm.role.to_string(),
        kind: algorithm.kind.to_string(),
        level: algorithm.level,
        status: algorithm.status.to_string(),
        implementation: algorithm.implementation.clone(),
        code: code_of(algorithm),
        parts: parts.map(|part| part.name.clone()).collect(),
        sizes: algorithm.public_key_bytes.zip(algorithm.output_bytes).map(Into::into),
        origin: algorithm.own.as_ref().map(|own| match &own.scheme.source {
            Source::Declared(times) => SchemeOrigin::Declared(times.clone()),
            Source::Library(library) => SchemeOrigin::Library {
                prefix: library.prefix.clone(),
                fingerprint: library.fingerprint().map(String::from),
            },
        }),
    }
}

fn cpu_model() -> Option<String> {
    Some(procfs::CpuInfo::current().ok()?.model_name(0)?.into())
}

/// os-release(5) is written as a shell's assignments.
fn os_name() -> Option<String> {
    let assignments = shlex::split(&fs::read_to_string("/etc/os-release").ok()?)?;
    assignments.iter().find_map(|each| Some(each.strip_prefix("PRETTY_NAME=")?.into()))
}

#[cfg(test)]
mod tests {
    use pqshake_algorithms::Role;

    use super::*;

    #[test]
    fn a_run_with_generic_curves_goes_on_only_if_it_used_none() {
        let catalogue = Catalogue::built_in();
        let goes_on = |group: &str| {
            let mut manifest = new_manifest(Plan::new(0.95), 0);
            let group = catalogue.find(Role::Group, group).unwrap();
            manifest.algorithms = vec![describe_algorithm(group, &catalogue)];
            assert!(has_same_libraries(&manifest));
            // As the first release wrote it.
            manifest.environment.versions.retain(|name, _| name != CURVES && name != "hqc-kem");
            has_same_libraries(&manifest)
        };
        assert_eq!(["x25519", "secp521r1", "p384_bikel3"].map(goes_on), [true, false, false]);
    }
}
