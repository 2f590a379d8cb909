//! Checks that depend on live timing, which no test may.

use crate::process::{Folder, PQSHAKE};
use crate::show;

pub fn profile(folder: &Folder) {
    folder.measure(
        PQSHAKE,
        "profile --groups x25519 --sigs sphincssha2192fsimple --chain leaf --format json",
    );
    let sides: serde_json::Value = serde_json::from_str(&folder.output()).unwrap();
    let number = |side: usize, column: &str| sides[side][column].as_f64().unwrap();
    let times = (number(0, "cpu_ms") + number(1, "cpu_ms"), number(0, "process_cpu_ms"));
    show("profile's CPU time: both sides, the process", times, "ms", "0.85 to 1.15");
}

pub fn verify(folder: &Folder) {
    let output = folder.command(PQSHAKE, "verify --quick --format json").output().unwrap();
    let Ok(checks) = serde_json::from_slice::<Vec<serde_json::Value>>(&output.stdout) else {
        return println!("verify: skipped; `pqshake doctor` says what the kernel engine lacks");
    };
    let count =
        |verdict: &str| checks.iter().filter(|check| check["verdict"] == verdict).count() as f64;
    show(
        "sim against the kernel: checks passed, made",
        (count("ok"), count("ok") + count("FAILED")),
        "",
        "1",
    );
}
