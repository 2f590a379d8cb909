//! What `profile` prints for people.

use pqshake_model::{Keyword, Library, Side, Task, TlsSetup};
use pqshake_results::{PlannedProfile, ProfileResult, Results, SideProfile, Table, Value};

use crate::overview::cpu_time;
use crate::{Section, grouped, significant};

pub(crate) fn name(results: &Results, planned: &PlannedProfile) -> String {
    let (tls, all) = (&planned.tls, &results.manifest.plan.profiles);
    let is_plain = all.iter().all(|other| {
        TlsSetup { group: tls.group.clone(), sig: tls.sig.clone(), ..other.tls.clone() } == *tls
    });
    if is_plain { format!("{} + {}", tls.group, tls.sig) } else { tls.to_string() }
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
    let mut legend =
        vec!["a second: handshakes for one core. packets: sent, as on Ethernet.".to_string()];
    legend.extend(sides().any(|(_, result, side)| !result.sides[side].shares_percent.is_empty()).then(|| {
        "crypto: libcrypto, with OpenSSL's own ML-KEM, ML-DSA and SLH-DSA. pq: liboqs and PQClean. own: pqshake.".into()
    }));
    let steps = |(planned, result, side): (&PlannedProfile, &ProfileResult, Side)| {
        format!("{}, {side}: {}", name(results, planned), steps(&result.sides[side]))
    };
    Some(Section {
        caption: vec![format!(
            "Mean milliseconds of CPU time per handshake, measured over loopback on {}, chain {}.",
            results.manifest.environment.cpu,
            profiled.first()?.0.tls.chain
        )],
        table: Table::from_named(sides().map(row)),
        legend,
        findings: sides().map(steps).collect(),
    })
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
