//! How the numbers came about.

use pqshake_model::EngineKind;
use pqshake_results::{Environment, Results, Table, Value};

use crate::Section;
use crate::numbers::as_percent;

pub(crate) fn section(results: &Results) -> Section {
    let manifest = &results.manifest;
    let engines: std::collections::BTreeSet<EngineKind> =
        manifest.plan.cells.iter().map(|planned| planned.cell.engine).collect();
    let mut caption: Vec<String> =
        engines.into_iter().map(|engine| describe_engine(engine).into()).collect();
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
    let row = |(name, value): (String, String)| {
        vec![("what", Value::Text(name)), ("value", Value::Text(value))]
    };
    Section { caption, table: Table::from_named(facts.into_iter().map(row)), ..Section::default() }
}

/// The machine, the versions, and whose code ran for each algorithm.
pub(crate) fn setting(results: &Results) -> Vec<(String, String)> {
    let manifest = &results.manifest;
    let mut facts = environment(&manifest.environment, "");
    facts.extend(
        manifest
            .recorded_on
            .iter()
            .filter(|other| **other != manifest.environment)
            .flat_map(|other| environment(other, "recordings' ")),
    );
    for other in &manifest.other_environments {
        facts.push((
            format!("also on {}", other.host),
            format!("{}, {} cores, Linux {}", other.cpu, other.cores, other.kernel),
        ));
    }
    for (program, settings) in manifest.programs_run() {
        for (key, name) in
            [("version", program.clone()), ("openssl", format!("{program}'s openssl"))]
        {
            facts.extend(settings.get(key).map(|version| (name, version.clone())));
        }
    }
    facts.extend(manifest.algorithms.iter().map(|info| {
        (
            info.name.clone(),
            format!(
                "{}, {} code, level {}, {}",
                info.implementation, info.code, info.level, info.status
            ),
        )
    }));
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
    machine
        .into_iter()
        .chain(versions)
        .map(|(name, value)| (format!("{prefix}{name}"), value.clone()))
        .collect()
}

fn describe_engine(engine: EngineKind) -> &'static str {
    match engine {
        EngineKind::Sim => {
            "Simulated by sim: real OpenSSL handshakes, recorded in memory, are carried over a packet-level model of Linux TCP."
        }
        EngineKind::Ns3 => {
            "Simulated by ns3: real OpenSSL handshakes, recorded in memory, are carried over ns-3."
        }
        EngineKind::Kernel => {
            "Measured by kernel: live handshakes run over Linux TCP, through a relay that emulates the link."
        }
        EngineKind::Probe => {
            "Measured by probe: a client times live handshakes with a real server."
        }
        EngineKind::Capture => {
            "Measured from a capture: handshakes are timed where their packets passed the tap."
        }
    }
}
