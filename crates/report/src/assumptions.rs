//! What in a table is the plan's word, and neither measured nor simulated: declared schemes, and devices.

use itertools::Itertools;
use pqshake_model::{Cell, DeviceSpeed, Side, without_variant};
use pqshake_results::{AlgorithmInfo, Manifest, Results, SchemeOrigin};

use crate::{grouped, join, plural, unique};

/// Sentences about these cells, for a caption or a legend.
pub fn assumptions<'a>(
    manifest: &Manifest,
    cells: impl IntoIterator<Item = &'a Cell>,
) -> Vec<String> {
    let cells = Vec::from_iter(cells);
    let declared = declared_note(cells.iter().flat_map(|cell| &cell.tls.declared));
    declared.into_iter().chain(device_notes(manifest, cells.into_iter())).collect()
}

pub(crate) fn device_notes<'a>(
    manifest: &Manifest,
    cells: impl Iterator<Item = &'a Cell>,
) -> impl Iterator<Item = String> {
    let devices = cells.flat_map(|cell| Side::BOTH.map(|side| &cell.devices[side].name));
    unique(devices).into_iter().filter_map(|name| device_note(manifest, name))
}

/// Such as `mykem declared and sensor modelled`; empty if there is nothing of the kind.
pub(crate) fn in_brief(cells: &[&Cell]) -> String {
    let declared = unique(cells.iter().flat_map(|cell| &cell.tls.declared));
    let devices = cells.iter().flat_map(|cell| Side::BOTH.map(|side| &cell.devices[side]));
    let devices = unique(devices.filter(|device| !device.is_this()).map(|device| &device.name));
    let lists = [(declared, "declared"), (devices, "modelled")];
    let lists = lists.into_iter().filter(|(names, _)| !names.is_empty());
    lists.map(|(names, word)| format!("{} {word}", join(names, ", "))).join(" and ")
}

/// The sentences about all of a run, its primitives and profiles too.
pub(crate) fn of_run(Results { manifest, .. }: &Results) -> Vec<String> {
    let devices = manifest.plan.devices.keys().filter_map(|name| device_note(manifest, name));
    declared_among(&manifest.algorithms).into_iter().chain(devices).collect()
}

pub(crate) fn declared_among<'a>(
    all: impl IntoIterator<Item = &'a AlgorithmInfo>,
) -> Option<String> {
    let declared = all.into_iter().filter(|info| info.is_declared());
    declared_note(declared.map(|info| info.parts.last().unwrap_or(&info.name)))
}

fn device_note(manifest: &Manifest, name: &str) -> Option<String> {
    Some(format!("{name} is modelled: {}.", describe_device(manifest.plan.devices.get(name)?)))
}

fn declared_note<'a>(names: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let names = unique(names.into_iter().map(|name| without_variant(name)));
    let (verb, whose) = if names.len() == 1 { ("is", "its") } else { ("are", "their") };
    (!names.is_empty()).then(|| {
        format!(
            "{} {verb} declared: {whose} sizes and times are the plan's, not measured.",
            names.join(", ")
        )
    })
}

pub(crate) fn describe_device(device: &DeviceSpeed) -> String {
    let times = device.scale.filter(|scale| *scale != 1.0).map(|scale| format!("{scale} times "));
    let scale = format!("{}as long as on the recording machine", times.unwrap_or_default());
    match device.times.values().map(|times| times.len() as u64).sum() {
        0 => format!("everything takes {scale}"),
        count => format!(
            "it has its own times for {}, and the rest takes {scale}",
            plural(count, "operation")
        ),
    }
}

/// For the table of what ran.
pub(crate) fn describe_algorithm(info: &AlgorithmInfo) -> String {
    let AlgorithmInfo { implementation, code, level, status, .. } = info;
    let sizes = info.sizes.map(|[key, output]| {
        let name = if info.role == "group" { "ciphertext" } else { "signature" };
        format!("public key {} B, {name} {} B", grouped(key as f64), grouped(output as f64))
    });
    let details = match &info.origin {
        None => return format!("{implementation}, {code} code, level {level}, {status}"),
        Some(SchemeOrigin::Declared(times)) => times
            .iter()
            .map(|(operation, time)| format!("{} {time}", operation.in_full()))
            .join(", "),
        Some(SchemeOrigin::Library { fingerprint, .. }) => {
            fingerprint.as_ref().map_or(String::new(), |digest| format!("SHA-256 {digest:.16}"))
        }
    };
    join([format!("{implementation}, level {level}"), sizes.unwrap_or_default(), details], ", ")
}
