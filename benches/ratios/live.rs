//! The kernel engine's handshakes side by side, against eight at a time and one at a time.

use pqshake_results::{Results, quantile};

use crate::process::{Folder, PQSHAKE};
use crate::show;

const CELL: &str = "run --engine kernel --groups secp256r1 --sigs ecdsa-p256 --chain leaf \
                    --rtt 78ms --loss 10% --timeout 8s --seed 1";
const TIMEOUT_MS: f64 = 8000.0;

pub fn run(folder: &Folder) {
    if !folder.command(PQSHAKE, &format!("{CELL} --dry-run")).output().unwrap().status.success() {
        return println!("live: skipped; `pqshake doctor` says what the kernel engine lacks");
    }
    let usage = folder.measure(PQSHAKE, &format!("{CELL} --samples 4000 --out many"));
    let many = times(folder, "many");
    let eight_at_a_time = many.iter().map(|ms| ms.min(TIMEOUT_MS)).sum::<f64>() / 8e3;
    let seconds = (eight_at_a_time, usage.seconds);
    show("4,000 live: their times over 8, the command", seconds, "s", "at least 15");

    folder.measure(PQSHAKE, &format!("{CELL} --samples 200 --concurrency 1 --out single"));
    let quartile = |times: &[f64]| quantile(times, 0.25).unwrap();
    let quartiles = (quartile(&many), quartile(&times(folder, "single")));
    let aim = format!("{:+.2} ms; within 1", quartiles.0 - quartiles.1);
    show("their lower quartile, and with --concurrency 1", quartiles, "ms", &aim);
}

fn times(folder: &Folder, run: &str) -> Vec<f64> {
    let results = Results::open(&folder.path(run)).unwrap();
    let samples = results.samples(&results.manifest.plan.cells[0]).unwrap();
    samples.sorted(pqshake_model::Metric::Total).unwrap()
}
