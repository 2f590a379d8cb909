//! The whole Tzinos study, by stage. With `PQSHAKE_BASELINE` naming another build, beside that too.

use std::path::Path;
use std::time::SystemTime;

use crate::process::{Folder, PQSHAKE};
use crate::show;

const STAGES: [&str; 3] = ["timing operations", "recording", "simulating, and the report"];

pub fn run(folder: &Folder) {
    let ours = stages(folder, PQSHAKE.as_ref(), "ours");
    let whole: f64 = ours.iter().sum();
    let Some(baseline) = std::env::var_os("PQSHAKE_BASELINE") else {
        for (stage, seconds) in STAGES.iter().zip(ours) {
            show(&format!("Tzinos: {stage}, all"), (seconds, whole), "s", "");
        }
        return;
    };
    let theirs = stages(folder, baseline.as_ref(), "theirs");
    show("Tzinos: this build, the baseline", (whole, theirs.iter().sum()), "s", "at most 0.5");
    for (stage, seconds) in STAGES.iter().zip(ours.into_iter().zip(theirs)) {
        show(&format!("  {stage}"), seconds, "s", "");
    }
}

/// The first two stages each end by saving their files, so those files' times part them.
fn stages(folder: &Folder, program: &Path, out: &str) -> [f64; 3] {
    let began = SystemTime::now();
    let whole = folder.measure(program, &format!("study tzinos-2022 --out {out}")).seconds;
    let [timed, recorded] = ["primitives", "transcripts"].map(|part| {
        let saved = folder.path(out).join(part).metadata().unwrap().modified().unwrap();
        saved.duration_since(began).unwrap().as_secs_f64()
    });
    [timed, recorded - timed, whole - recorded]
}
