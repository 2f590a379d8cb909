//! What `profile` prints for people.

use pqshake_model::{Cell, Keyword, Library, Network, Side, Task, TlsSetup};
use pqshake_results::{
    Estimate, PlannedProfile, ProfileResult, Results, SideProfile, Table, Value,
};

use crate::labels::{OTHER_AXES, describe, varying, with_main_axes};
use crate::overview::cpu_time;
use crate::{Section, grouped, significant};

/// Its algorithms, and whatever else tells it from the run's other profiles.
pub(crate) fn name(results: &Results, planned: &PlannedProfile) -> String {
    let all: Vec<Cell> = results.manifest.plan.profiles.iter().map(as_cell).collect();
    describe(&as_cell(planned), &with_main_axes(varying(all.iter())), &["network"])
}

fn as_cell(planned: &PlannedProfile) -> Cell {
    Cell::new(planned.tls.clone(), Network::ideal())
}

/// What these profiles share: the chain, and whatever else is off its default.
fn shared_settings(profiles: &[Cell]) -> Vec<String> {
    let plain = Cell::new(TlsSetup::new("", ""), Network::ideal());
    let shared = OTHER_AXES.iter().filter_map(|(name, value)| {
        let own = value(profiles.first()?);
        let is_shared = profiles.iter().all(|other| value(other) == own);
        (is_shared && (*name == "chain" || own != value(&plain))).then(|| format!("{name} {own}"))
    });
    shared.collect()
}

/// `None` if the experiment profiled nothing.
pub(crate) fn overview(results: &Results, experiment: usize) -> Option<Section> {
    let profiled: Vec<_> =
        results.profiled().filter(|(planned, _)| planned.experiment == experiment).collect();
    let sides = || {
        profiled.iter().flat_map(|(planned, result)| {
            [Side::Server, Side::Client].map(|side| (*planned, *result, side))
        })
    };
    let row = |(planned, result, side): (&PlannedProfile, &ProfileResult, Side)| {
        let own = &result.sides[side];
        let mean = own.cpu_ms.mean.value.unwrap_or_default();
        let mut row = vec![
            ("pair", name(results, planned)),
            ("side", side.to_string()),
            ("CPU", cpu_time(mean)),
            ("+/-", interval(own.cpu_ms.mean)),
            ("a second", if mean > 10.0 { significant(1e3 / mean) } else { grouped(1e3 / mean) }),
            ("packets", own.packets.to_string()),
        ];
        if own.shares_percent.is_empty() {
            row.extend([("user", cpu_time(own.user_ms)), ("system", cpu_time(own.system_ms))]);
        } else {
            let headings = ["crypto", "ssl", "pq", "kernel", "libc", "own"];
            let share =
                |library| format!("{:.0}%", own.shares_percent.get(library).unwrap_or(&0.0));
            row.extend(headings.into_iter().zip(Library::ALL.iter().map(share)));
        }
        row.into_iter().map(|(name, text)| (name, Value::Text(text))).collect()
    };
    let mut legend = vec![format!(
        "+/-: the interval of the mean, at {}% confidence. a second: handshakes for one core. packets: sent, as on Ethernet.",
        (results.manifest.plan.confidence * 1e4).round() / 100.0
    )];
    if sides().any(|(_, result, side)| result.sides[side].cpu_ms.mean.low.is_none()) {
        legend.push("-: none can be given at this confidence; profile again with --confidence, or a longer --duration.".into());
    }
    legend.extend(sides().any(|(_, result, side)| !result.sides[side].shares_percent.is_empty()).then(|| {
        "crypto: libcrypto, with OpenSSL's own ML-KEM, ML-DSA and SLH-DSA. pq: liboqs and PQClean. own: pqshake.".into()
    }));
    let steps = |(planned, result, side): (&PlannedProfile, &ProfileResult, Side)| {
        format!("{}, {side}: {}", name(results, planned), steps(&result.sides[side]))
    };
    let cells: Vec<Cell> = profiled.iter().map(|(planned, _)| as_cell(planned)).collect();
    let setting =
        [vec![results.manifest.environment.cpu.clone()], shared_settings(&cells)].concat();
    (!cells.is_empty()).then(|| Section {
        caption: vec![format!(
            "Mean milliseconds of CPU time per handshake, measured over loopback on {}.",
            setting.join(", ")
        )],
        table: Table::from_named(sides().map(row)),
        legend,
        findings: sides().map(steps).collect(),
    })
}

/// As the margin on its wider side.
fn interval(Estimate { value, low, high }: Estimate) -> String {
    let (Some(value), Some(low), Some(high)) = (value, low, high) else { return "-".into() };
    format!("{:.0}%", (100.0 * (high - value).max(value - low) / value).ceil())
}

fn steps(own: &SideProfile) -> String {
    let mut steps: Vec<(&Task, &f64)> = own.steps_ms.iter().collect();
    steps.sort_by(|a, b| b.1.total_cmp(a.1));
    let steps: Vec<String> = steps
        .iter()
        .map(|(task, ms)| format!("{} {}", step_name(**task), cpu_time(**ms)))
        .collect();
    let peaks = [(own.heap_peak_bytes, "heap"), (own.stack_peak_bytes, "stack")];
    let peaks: Vec<String> = peaks
        .iter()
        .filter_map(|(bytes, what)| {
            Some(format!("{} kB of {what}", grouped((*bytes)? as f64 / 1e3)))
        })
        .collect();
    format!("{} ms; at most {}.", steps.join(", "), peaks.join(" and "))
}

pub(crate) fn step_name(task: Task) -> String {
    task.name().replace('_', " ").replace("tls", "TLS")
}
