//! `sim` as a user gets it: from recordings, with nothing taken from the live handshakes.

use pqshake_link::Seed;
use pqshake_model::{Cell, Error, Job, Metric, Silent};
use pqshake_plan::Definitions;
use pqshake_runner::record_fresh;

use crate::trial::{
    Harness, LiveTrial, RECORDING_BUDGET, Trial, affordable, cpu_time, interrupted, median,
    recording_of,
};
use crate::verdict::Check;

const TOLERANCE: f64 = 0.05;
const TOLERANCE_MS: f64 = 0.3;
/// Where compute time counts, recording and live handshakes take turns, so that the machine's drift
/// hits both. It counts if it is over this part of the whole.
const COMPUTE_SHARE: f64 = 0.03;
const MAX_TURNS: u64 = 10;
const SAMPLES_PER_TURN: u64 = 11;

/// One cell's handshakes with no loss, on both engines.
#[derive(Default)]
pub(crate) struct CleanRun {
    pub(crate) live: Vec<LiveTrial>,
    unfed_ms: Vec<f64>,
}

/// Runs `samples` handshakes of each cell, or as many as its turns need.
pub(crate) fn run(
    harness: &Harness,
    definitions: &Definitions,
    cells: &[Cell],
    samples: u64,
) -> Result<Vec<CleanRun>, Error> {
    let jobs = harness.jobs(cells.iter().map(|cell| (cell, samples)))?;
    let is_compute_bound =
        |job: &Job| cpu_time(job.recording).as_ms() > COMPUTE_SHARE * median(simulate(job));
    let mut runs = Vec::new();
    for together in jobs.chunk_by(|a, b| !is_compute_bound(a) && !is_compute_bound(b)) {
        if is_compute_bound(&together[0]) {
            runs.push(in_turns(harness, definitions, &together[0])?);
        } else {
            for (job, live) in together.iter().zip(harness.run_undisturbed("No loss", together)?) {
                runs.push(CleanRun { live, unfed_ms: simulate(job) });
            }
        }
    }
    Ok(runs)
}

fn in_turns(harness: &Harness, definitions: &Definitions, job: &Job) -> Result<CleanRun, Error> {
    let each = SAMPLES_PER_TURN.min(affordable(job.recording).div_ceil(MAX_TURNS / 2));
    let turns = MAX_TURNS.min(affordable(job.recording).div_ceil(each));
    let mut run = CleanRun::default();
    for turn in 0..turns {
        let recorded = record_fresh(
            &[job.cell.setup()],
            definitions,
            RECORDING_BUDGET,
            harness.tools,
            &Silent,
        )
        .ok_or_else(interrupted)?;
        let job = Job { samples: turn * each..(turn + 1) * each, ..job.clone() };
        run.live.extend(harness.run_undisturbed("No loss", std::slice::from_ref(&job))?.concat());
        run.unfed_ms.extend(simulate(&Job {
            recording: recording_of(&recorded.recordings, job.cell)?,
            ..job
        }));
    }
    Ok(run)
}

fn simulate(job: &Job) -> Vec<f64> {
    let (cell, seed) = (job.cell, Seed::of_cell(job.seed, job.cell));
    let time = |index| {
        let sample =
            pqshake_sim::simulate(cell, job.recording.transcript_for(index), seed, index, None);
        Trial { sample, packets: Vec::new() }.ms(Metric::usual_for(&cell.tls))
    };
    job.samples.clone().map(time).collect()
}

impl CleanRun {
    pub(crate) fn check_unfed(&self, metric: Metric) -> Check {
        let kernel = median(self.live.iter().map(|live| live.trial.ms(metric)));
        Check::between(
            &format!("median {metric}, unfed"),
            kernel,
            median(self.unfed_ms.iter().copied()),
        )
        .within((kernel * TOLERANCE).max(TOLERANCE_MS))
    }
}
