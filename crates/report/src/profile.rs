//! What `profile` prints for people.

use pqshake_model::{Cell, Keyword, Library, Network, Side, Task, TlsSetup};
use pqshake_results::{Estimate, PlannedProfile, Results, SideProfile, Table};

use crate::labels::{OTHER_AXES, describe, naming_axes};
use crate::numbers::cpu_time;
use crate::section::text_table;
use crate::{Section, as_percent, grouped, join, significant};

/// The name of a profile, one of its sides, and that side's results.
pub(crate) type NamedSide<'a> = (String, Side, &'a SideProfile);

/// Both sides of each of the experiment's profiles.
pub(crate) fn sides(results: &Results, experiment: usize) -> Vec<NamedSide<'_>> {
    let all: Vec<Cell> = results.manifest.plan.profiles.iter().map(as_cell).collect();
    let axes = naming_axes(all.iter());
    let own = results.profiled().filter(|(planned, _)| planned.experiment == experiment);
    let sides = own.flat_map(|(planned, result)| {
        let name = describe(&as_cell(planned), &axes, &["network"]);
        [Side::Server, Side::Client].map(|side| (name.clone(), side, &result.sides[side]))
    });
    sides.collect()
}

/// The table for programs, with its rows in the order of [`sides`].
pub(crate) fn table(results: &Results) -> Table {
    let mut table = results.profile_table();
    table.rows.chunks_mut(2).for_each(<[_]>::reverse);
    table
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
    let sides = sides(results, experiment);
    let row = |(name, side, own): &NamedSide| {
        let mean = own.cpu_ms.mean.value.unwrap_or_default();
        let mut row = vec![
            ("pair", name.clone()),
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
        row
    };
    let mut legend = vec![format!(
        "+/-: the interval of the mean, at {} confidence. a second: handshakes for one core. packets: sent, as on Ethernet.",
        as_percent(results.manifest.plan.confidence)
    )];
    let own = results.profiled().filter(|(planned, _)| planned.experiment == experiment);
    let cells = Vec::from_iter(own.map(|(planned, _)| as_cell(planned)));
    legend.extend(crate::assumptions(&results.manifest, &cells));
    if sides.iter().any(|(.., own)| own.cpu_ms.mean.low.is_none()) {
        legend.push("-: none can be given at this confidence; profile again with --confidence, or a longer --duration.".into());
    }
    if sides.iter().any(|(.., own)| !own.shares_percent.is_empty()) {
        legend.push("crypto: libcrypto, with OpenSSL's own ML-KEM, ML-DSA and SLH-DSA. pq: liboqs and PQClean. own: pqshake.".into());
    }
    let steps = |(name, side, own): &NamedSide| format!("{name}, {side}: {}", steps(own));
    let profiled = results.profiled().filter(|(planned, _)| planned.experiment == experiment);
    let cells: Vec<Cell> = profiled.map(|(planned, _)| as_cell(planned)).collect();
    let setting =
        [vec![results.manifest.environment.cpu.clone()], shared_settings(&cells)].concat();
    (!cells.is_empty()).then(|| Section {
        caption: vec![format!(
            "Mean milliseconds of CPU time per handshake, measured over loopback on {}.",
            setting.join(", ")
        )],
        table: text_table(sides.iter().map(row)),
        legend,
        findings: sides.iter().map(steps).collect(),
        headings: vec![
            ("CPU", "CPU (ms)"),
            ("a second", "Handshakes a second"),
            ("user", "User (ms)"),
            ("system", "System (ms)"),
        ],
        ..Section::default()
    })
}

/// The wider side of the interval, as a percentage of the value.
fn interval(Estimate { value, low, high }: Estimate) -> String {
    let (Some(value), Some(low), Some(high)) = (value, low, high) else { return "-".into() };
    format!("{:.0}%", (100.0 * (high - value).max(value - low) / value).ceil())
}

fn steps(own: &SideProfile) -> String {
    let mut steps: Vec<(&Task, &f64)> = own.steps_ms.iter().collect();
    steps.sort_by(|a, b| b.1.total_cmp(a.1));
    let steps = steps.iter().map(|(task, ms)| format!("{} {}", step_name(**task), cpu_time(**ms)));
    let peak =
        |bytes: Option<u64>, of| Some(format!("{} kB of {of}", grouped(bytes? as f64 / 1e3)));
    let peaks = [peak(own.heap_peak_bytes, "heap"), peak(own.stack_peak_bytes, "stack")];
    format!("{} ms; at most {}.", join(steps, ", "), join(peaks.iter().flatten(), " and "))
}

pub(crate) fn step_name(task: Task) -> String {
    task.name().replace('_', " ").replace("tls", "TLS")
}
