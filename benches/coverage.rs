//! How often the printed 95% intervals cover the truth, with real recordings as the population.

#[path = "../crates/results/tests/coverage/trials.rs"]
mod trials;

use std::collections::BTreeMap;

use pqshake_model::Metric;
use trials::{Population, Tally, network};

const PLAN: &str = "groups = 'X25519MLKEM768'\nsigs = 'mldsa65'\nrecordings = 6000\nsamples = 1";
const TRIALS: u64 = 200;
/// An interval that is printed less often than this is judged only in the total.
const MIN_PRINTED: usize = 40;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    pqshake::run(PLAN, scratch.path())?;
    let results = pqshake_results::Results::open(scratch.path())?;
    let recording = results.recording(&results.manifest.plan.cells[0].cell.setup())?;
    let transcripts = recording.ok_or("nothing was recorded")?.transcripts;

    let mut by_statistic: BTreeMap<&str, Vec<(Tally, String)>> = BTreeMap::new();
    for loss in [0.0, 0.01, 0.1, 0.2, 1.0, 5.0] {
        let population = Population::new(&transcripts, network(loss), Metric::Total, 3_000_000);
        for samples in [200, 1000, 10_000] {
            for recordings in [10, 30, 200] {
                let point = format!("{loss}% loss, {samples} samples, {recordings} recordings");
                for tally in population.coverage(samples, recordings, TRIALS) {
                    by_statistic.entry(tally.statistic).or_default().push((tally, point.clone()));
                }
            }
        }
    }
    println!("statistic  both bounds  a bound  covers  at worst (aim: 90%)");
    for (statistic, points) in by_statistic {
        let sum = |count: fn(&Tally) -> usize| {
            points.iter().map(|(tally, _)| count(tally)).sum::<usize>() as f64
        };
        let coverage = |tally: &Tally| 100.0 * tally.covered as f64 / tally.printed as f64;
        let judged = points.iter().filter(|(tally, _)| tally.printed >= MIN_PRINTED);
        let worst = judged.min_by(|a, b| coverage(&a.0).total_cmp(&coverage(&b.0)));
        let (worst, point) = worst.ok_or("an interval was never printed")?;
        let (all, printed) = (points.len() as f64 * TRIALS as f64, sum(|tally| tally.printed));
        println!(
            "{statistic:9}  {:10.0}%  {:6.0}%  {:5.1}%  {:.1}%, at {point}",
            100.0 * sum(|tally| tally.bounded) / all,
            100.0 * printed / all,
            100.0 * sum(|tally| tally.covered) / printed,
            coverage(worst)
        );
    }
    Ok(())
}
