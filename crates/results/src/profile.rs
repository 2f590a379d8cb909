//! The results of profiling a pair of algorithms.

use std::collections::BTreeMap;

use pqshake_model::{Keyword, Library, Nanos, Side, Sides, Task, TlsSetup};
use serde::{Deserialize, Serialize};

use crate::axes::profile_columns;
use crate::{Results, Sampling, Statistics, Table, Value};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlannedProfile {
    /// Its place in [`crate::Plan::profiles`], which also names its files.
    pub id: usize,
    pub experiment: usize,
    pub tls: TlsSetup,
    #[serde(rename = "duration_ns")]
    pub duration: Nanos,
}

/// The content of `profiles/N.json`. Times are means per handshake.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProfileResult {
    pub handshakes: u64,
    /// One after another.
    pub per_wall_second: f64,
    /// Both sides', by the kernel's account of the whole process.
    pub process_cpu_ms: f64,
    pub sides: Sides<SideProfile>,
    pub warnings: Vec<String>,
    /// The machine that made it, if that is known.
    #[serde(default)]
    pub host: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SideProfile {
    pub cpu_ms: Statistics,
    /// Each handshake's CPU time, round by round. Older folders lack it.
    #[serde(default)]
    pub rounds_ns: Vec<Vec<Nanos>>,
    pub user_ms: f64,
    pub system_ms: f64,
    pub packets: u32,
    pub steps_ms: BTreeMap<Task, f64>,
    /// Empty where sampling is forbidden.
    pub shares_percent: BTreeMap<Library, f64>,
    /// How much of the thread's CPU time the samples account for, while they were taken.
    pub sampled_percent: Option<f64>,
    /// Folded, as flame graphs take them.
    pub stacks: BTreeMap<String, u64>,
    pub heap_peak_bytes: Option<u64>,
    pub stack_peak_bytes: Option<u64>,
}

impl ProfileResult {
    /// Works out the statistics of CPU time. Without each handshake's, the intervals are emptied.
    pub fn set_confidence(&mut self, level: f64) {
        const NO_TIMES: &str = "this profile was saved without each handshake's time, so it has intervals only at the confidence that it ran with; profile again with --confidence";
        for side in Side::BOTH {
            let SideProfile { cpu_ms, rounds_ns, .. } = &mut self.sides[side];
            let rounds = (0..).zip(&*rounds_ns);
            let times: Vec<(u32, f64)> = rounds
                .flat_map(|(round, times)| times.iter().map(move |time| (round, time.as_ms())))
                .collect();
            if !times.is_empty() {
                *cpu_ms = Statistics::of_rounds(&times, level);
                continue;
            }
            let Statistics { p25, p50, p75, p95, p99, mean, stddev, .. } = cpu_ms;
            for estimate in [p25, p50, p75, p95, p99, mean, stddev] {
                (estimate.low, estimate.high) = (None, None);
            }
            if !self.warnings.iter().any(|warning| warning == NO_TIMES) {
                self.warnings.push(NO_TIMES.into());
            }
        }
    }
}

impl Results {
    pub fn profiled(&self) -> impl Iterator<Item = (&PlannedProfile, &ProfileResult)> {
        let profiles = self.manifest.plan.profiles.iter().zip(&self.profiles);
        profiles.filter_map(|(planned, result)| Some((planned, result.as_ref()?)))
    }

    /// A row per pair and side. Its column names are a contract.
    pub fn profile_table(&self) -> Table {
        Table::from_named(self.profiled().flat_map(|(planned, result)| {
            Side::BOTH.map(|side| self.profile_row(planned, result, side))
        }))
    }

    fn profile_row(
        &self,
        planned: &PlannedProfile,
        result: &ProfileResult,
        side: Side,
    ) -> Vec<(String, Value)> {
        let (tls, own) = (&planned.tls, &result.sides[side]);
        let mean = own.cpu_ms.mean.value;
        let named = |(name, value): (&str, Value)| (name.to_string(), value);
        let experiment = &self.manifest.plan.experiments[planned.experiment];
        let mut row = vec![named(("experiment", Value::text(&experiment.name)))];
        row.extend(profile_columns(tls));
        row.extend(
            [
                ("side", Value::text(side)),
                ("handshakes", result.handshakes.into()),
                ("cpu_ms", Value::rounded(mean)),
                ("user_ms", Value::rounded(Some(own.user_ms))),
                ("system_ms", Value::rounded(Some(own.system_ms))),
                ("process_cpu_ms", Value::rounded(Some(result.process_cpu_ms))),
                ("handshakes_per_cpu_second", Value::rounded(mean.map(|ms| 1e3 / ms))),
                ("handshakes_per_wall_second", Value::rounded(Some(result.per_wall_second))),
                ("packets", own.packets.into()),
            ]
            .map(named),
        );
        let share = |library| {
            (!own.shares_percent.is_empty())
                .then(|| own.shares_percent.get(library).copied().unwrap_or(0.0))
        };
        row.extend(
            Library::ALL
                .iter()
                .map(|library| (format!("{library}_percent"), Value::rounded(share(library)))),
        );
        row.extend(
            Task::ALL.iter().map(|task| {
                (format!("{task}_ms"), Value::rounded(own.steps_ms.get(task).copied()))
            }),
        );
        row.extend(
            [
                ("heap_peak_bytes", own.heap_peak_bytes.into()),
                ("stack_peak_bytes", own.stack_peak_bytes.into()),
                ("stack_samples", own.stacks.values().sum::<u64>().into()),
                ("sampled_percent", Value::rounded(own.sampled_percent)),
            ]
            .map(named),
        );
        row.extend(own.cpu_ms.columns("cpu_ms"));
        row.push(("host".into(), self.manifest.host_or_own(&result.host).into()));
        let intervals = (&own.cpu_ms, Sampling::default(), result.handshakes);
        row.push((
            "warnings".into(),
            self.row_warnings(&result.warnings, intervals, &self.partial()),
        ));
        row
    }
}
