//! The results of profiling a pair of algorithms.

use std::collections::BTreeMap;

use pqshake_model::{Library, Nanos, Side, Sides, Task};
use serde::{Deserialize, Serialize};

use crate::Statistics;

/// The content of `profiles/N.json`. Times are means per handshake.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProfileResult {
    pub handshakes: u64,
    /// The rate of handshakes made one after another.
    pub per_wall_second: f64,
    /// Both sides' CPU time, by the kernel's account of the whole process.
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
    /// Sample counts by folded stack, as flame graphs take them.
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
