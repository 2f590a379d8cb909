//! The order in which live samples begin.
//!
//! A run would end by waiting for its last unlucky handshakes, up to a whole timeout. But a sample's
//! losses follow from its number, so the simulator can tell which those will be, and they begin
//! early enough to end with the rest. The samples are the same in any order.

use pqshake_model::{Engine, Handshake, Job, Metric, Nanos};
use pqshake_sim::Sim;

/// Only so many of a job's last samples are foreseen, so that the run begins promptly.
const MAX_FORESEEN: u64 = 50_000;

/// Each job's [`Job::order`]. Only those of the last network need one, since they end the run.
pub(crate) fn start_orders(engine: &dyn Engine, jobs: &[Job]) -> Vec<Vec<u64>> {
    let same_network = |a: &Job, b: &Job| a.cell.network == b.cell.network;
    let last = jobs.chunk_by(same_network).next_back().unwrap_or_default();
    let spacing = last.iter().map(|job| engine.spacing(job)).sum();
    let mut orders = vec![Vec::new(); jobs.len() - last.len()];
    orders.extend(last.iter().map(|job| slow_ones_early(job, spacing)));
    orders
}

fn slow_ones_early(job: &Job, spacing: Nanos) -> Vec<u64> {
    // A job that ends on time would get too many of the slow samples.
    if job.duration.is_some() {
        return Vec::new();
    }
    let count = (job.cell.timeout.0 / spacing.0.max(1)).min(MAX_FORESEEN);
    let samples = job.samples.end.saturating_sub(count).max(job.samples.start)..job.samples.end;
    let mut foreseen = Vec::new();
    let _ = Sim.run(&[Job { samples, ..job.clone() }], &mut |handshake: Handshake| {
        let sample = handshake.sample;
        let time = sample.time(Metric::LastByte).or(sample.time(Metric::ServerDone));
        foreseen.push((sample.index, time.unwrap_or(job.cell.timeout)));
    });
    ending_together(foreseen, spacing)
}

/// Moves each sample no further than it must to end by when the last would, were that a quick one.
fn ending_together(mut times: Vec<(u64, Nanos)>, spacing: Nanos) -> Vec<u64> {
    let quickest = times.iter().map(|(_, time)| *time).min().unwrap_or_default();
    let end = times.last().map_or(Nanos::ZERO, |(last, _)| spacing * *last + quickest);
    times.sort_by_key(|&(index, time)| (spacing * index).min(end - time));
    times.into_iter().map(|(index, _)| index).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(times_ms: &[u64]) -> Vec<u64> {
        let times = (0..).zip(times_ms.iter().copied().map(Nanos::millis));
        ending_together(times.collect(), Nanos::millis(10))
    }

    #[test]
    fn only_a_sample_that_would_end_late_is_moved() {
        assert_eq!(order(&[100, 100, 100, 100, 100]), [0, 1, 2, 3, 4]);
        assert_eq!(order(&[100, 125, 100, 100, 125]), [0, 1, 4, 2, 3]);
        assert_eq!(order(&[100, 100, 100, 8000, 100]), [0, 3, 1, 2, 4]);
        assert_eq!(order(&[]), [0; 0]);
    }
}
