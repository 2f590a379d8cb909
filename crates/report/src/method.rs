//! How the numbers were produced, and on which machine.

use pqshake_model::EngineKind;
use pqshake_results::{Environment, Results};

use crate::assumptions::{describe_algorithm, describe_device};
use crate::labels::engines;
use crate::section::text_table;
use crate::{Section, as_percent};

pub(crate) fn section(results: &Results) -> Section {
    let manifest = &results.manifest;
    let engines = engines(manifest.plan.cells.iter().map(|planned| &planned.cell));
    let mut caption: Vec<String> = engines.map(|engine| describe_engine(engine).into()).collect();
    caption.push(format!(
        "Intervals are at {} confidence, and include the variation of CPU time between recordings and between rounds of interleaving. A handshake \
         that did not finish ranks above all that did. No interval can show that a whole run was slow.",
        as_percent(manifest.plan.confidence)
    ));
    let mut facts = vec![
        ("started".to_string(), manifest.started.clone()),
        ("seed".into(), manifest.seed.to_string()),
    ];
    facts.extend(setting(results));
    let row = |(name, value)| vec![("what", name), ("value", value)];
    Section { caption, table: text_table(facts.into_iter().map(row)), ..Section::default() }
}

/// The machine, the versions, and whose code ran for each algorithm.
pub(crate) fn setting(results: &Results) -> Vec<(String, String)> {
    let manifest = &results.manifest;
    let mut facts = environment(&manifest.environment, "");
    for other in manifest.recorded_on.iter().filter(|other| **other != manifest.environment) {
        facts.extend(environment(other, "recordings' "));
    }
    for Environment { host, cpu, cores, kernel, .. } in &manifest.other_environments {
        facts.push((format!("also on {host}"), format!("{cpu}, {cores} cores, Linux {kernel}")));
    }
    for (program, settings) in manifest.programs_run() {
        let name_of_version = if settings.contains_key("command") {
            format!("{program}'s program")
        } else {
            program.clone()
        };
        for (key, name) in [
            ("command", program.clone()),
            ("version", name_of_version),
            ("config", format!("{program}'s configuration")),
            ("openssl", format!("{program}'s openssl")),
        ] {
            facts.extend(settings.get(key).map(|version| (name, version.clone())));
        }
    }
    facts.extend(
        manifest.algorithms.iter().map(|info| (info.name.clone(), describe_algorithm(info))),
    );
    facts
        .extend(manifest.plan.devices.iter().map(|(name, it)| (name.clone(), describe_device(it))));
    facts
}

fn environment(environment: &Environment, prefix: &str) -> Vec<(String, String)> {
    let Environment { host, cpu, cores, architecture, os, kernel, versions } = environment;
    let machine = [
        ("host", host),
        ("processor", cpu),
        ("cores", &cores.to_string()),
        ("architecture", architecture),
        ("system", os),
        ("kernel", kernel),
    ];
    let versions = versions.iter().map(|(name, version)| (name.as_str(), version));
    let facts = machine.into_iter().chain(versions);
    facts.map(|(name, value)| (format!("{prefix}{name}"), value.clone())).collect()
}

fn describe_engine(engine: EngineKind) -> &'static str {
    match engine {
        EngineKind::Sim => {
            "Simulated by sim: real handshakes, recorded in memory or from another program over loopback, are carried over a packet-level model of Linux TCP, or of a QUIC stack."
        }
        EngineKind::Ns3 => {
            "Simulated by ns3: real handshakes, recorded in memory or from another program over loopback, are carried over ns-3."
        }
        EngineKind::Kernel => {
            "Measured by kernel: live handshakes run over Linux TCP, or OpenSSL's QUIC, through a relay that emulates the link."
        }
        EngineKind::Probe => {
            "Measured by probe: a client times live handshakes with a real server."
        }
        EngineKind::Capture => {
            "Measured from a capture: handshakes are timed where their packets passed the tap."
        }
    }
}
