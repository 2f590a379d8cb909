//! The made-up links that the built-in plan names.

use pqshake_model::Trace;

/// Each lasts a second: fast at first, then slow, then out.
pub fn built_in_traces() -> Vec<Trace> {
    let trace = |name, fast_ms: usize, slow_ms: usize| {
        let times = (0..400).step_by(fast_ms).chain((400..700).step_by(slow_ms)).chain([1000]);
        let lines: Vec<String> = times.map(|time| time.to_string()).collect();
        Trace::parse(name, &lines.join("\n")).expect("the times ascend")
    };
    vec![trace("fading.down", 1, 6), trace("fading.up", 4, 15)]
}
