//! Runs cells in real time, interleaved, and saves each as its last sample comes in.

use std::collections::HashMap;
use std::time::Instant;

use itertools::Itertools;
use pqshake_model::{Cell, Engine, EngineError, Handshake, Job, Metric, Nanos, Sample, Sink};
use pqshake_results::{CellResult, Plan, ResultsError, Timeline, Timelines};

use crate::cell_output::{Capture, CellOutput, save_cell};
use crate::context::{ReadyCell, Run, Stop};
use crate::start_order::start_orders;
use crate::warnings;

/// A live sample cannot be run again, so the p95 timeline is chosen from this many first ones.
const TIMELINES_KEPT: usize = 500;

/// About how many nanoseconds each cell will take.
pub(crate) fn work(
    plan: &Plan,
    engine: &dyn Engine,
    cells: &[ReadyCell],
) -> impl Iterator<Item = u64> {
    let of_cell = move |(planned, recording): &ReadyCell| {
        let latency = planned.cell.network.rtt * 2;
        let spacing = engine.spacing(&Job::new(&planned.cell, recording, 0, 0..1));
        let each = spacing.max(plan.concurrency.map_or(Nanos::ZERO, |max| latency / max as u64));
        (each * planned.samples).min(planned.duration.unwrap_or(Nanos::NEVER)).0
    };
    cells.iter().map(of_cell)
}

/// Each cell's result, in order.
pub(crate) fn run_cells(run: &Run, cells: &[ReadyCell]) -> Vec<Result<CellResult, Stop>> {
    let (seed, engine) = (run.manifest.seed, run.engine);
    let lossless: Vec<Cell> = cells.iter().map(|(planned, _)| planned.cell.lossless()).collect();
    // A job of one sample per cell gives its clean timeline, and warms up its path as well.
    let clean_jobs = lossless
        .iter()
        .zip(cells)
        .map(|(cell, (_, recording))| Job::new(cell, recording, seed, 0..1));
    let clean_jobs: Vec<Job> = clean_jobs.collect();
    let jobs = cells.iter().map(|(planned, recording)| Job {
        duration: planned.duration,
        ..Job::new(&planned.cell, recording, seed, 0..planned.samples)
    });
    let jobs = jobs.collect_vec();
    let orders = start_orders(engine, &jobs);
    let jobs = jobs.into_iter().zip(&orders).map(|(job, order)| Job { order, ..job });

    let (states, outcomes, latest) = (Vec::new(), HashMap::new(), Instant::now());
    let mut collector = Collector { run, cells, states, outcomes, is_warming_up: true, latest };
    let outcome = engine.round_trips(&clean_jobs).and_then(|round_trips| {
        collector.states = round_trips
            .into_iter()
            .zip(work(&run.manifest.plan, engine, cells))
            .map(|(round_trips, work)| State { round_trips, work, ..State::default() })
            .collect();
        engine.run(&clean_jobs, &mut collector)?;
        (collector.is_warming_up, collector.latest) = (false, Instant::now());
        run.progress.restart_clock();
        engine.run(&jobs.collect_vec(), &mut collector)
    });
    let unfinished = || Err(outcome.clone().map_or_else(Stop::from, |()| Stop::Interrupted));
    (0..cells.len())
        .map(|index| collector.outcomes.remove(&index).unwrap_or_else(unfinished))
        .collect()
}

struct Collector<'a> {
    run: &'a Run<'a>,
    cells: &'a [ReadyCell<'a>],
    states: Vec<State>,
    outcomes: HashMap<usize, Result<CellResult, Stop>>,
    is_warming_up: bool,
    /// When the latest sample came.
    latest: Instant,
}

#[derive(Default)]
struct State {
    round_trips: Option<u32>,
    clean: Option<Timeline>,
    samples: Vec<Sample>,
    timelines: Vec<Timeline>,
    capture: Option<Capture>,
    /// Its share of the progress bar, and how much of that is shown as done.
    work: u64,
    shown: u64,
}

impl Sink for Collector<'_> {
    fn take(&mut self, handshake: Handshake<'_>) {
        if self.is_warming_up {
            self.states[handshake.job].clean = Some(Timeline::of(&handshake));
        } else if let Err(error) = self.add(&handshake) {
            self.outcomes.insert(handshake.job, Err(error.into()));
        }
    }

    fn end_job(&mut self, job: usize) {
        if !self.is_warming_up && !self.outcomes.contains_key(&job) {
            let outcome = self.save(job).map_err(Stop::from);
            self.outcomes.insert(job, outcome);
        }
    }

    fn fail_job(&mut self, job: usize, error: EngineError) {
        self.outcomes.insert(job, Err(error.into()));
    }

    fn wants_to_stop(&self) -> bool {
        self.run.observer.is_cancelled()
    }
}

impl Collector<'_> {
    fn add(&mut self, handshake: &Handshake) -> Result<(), ResultsError> {
        let (planned, state) = (self.cells[handshake.job].0, &mut self.states[handshake.job]);
        state.samples.push(handshake.sample);
        if handshake.sample.index < TIMELINES_KEPT as u64 {
            state.timelines.push(Timeline::of(handshake));
        }
        let waited = Nanos::from(std::mem::replace(&mut self.latest, Instant::now()).elapsed());
        let step = match planned.duration {
            Some(duration) if duration.0 == state.work => waited.0,
            _ => state.work / planned.samples,
        };
        let step = step.min(state.work - state.shown);
        state.shown += step;
        self.run.progress.advance(step);
        if self.run.manifest.plan.pcap && state.capture.is_none() {
            state.capture = Some(Capture::begin(self.run, planned)?);
        }
        state.capture.as_mut().map_or(Ok(()), |capture| capture.write(handshake))
    }

    fn save(&mut self, job: usize) -> Result<CellResult, ResultsError> {
        let ((planned, recording), plan) = (self.cells[job], &self.run.manifest.plan);
        let State { round_trips, clean, mut samples, timelines, capture, work, shown } =
            std::mem::take(&mut self.states[job]);
        self.run.progress.advance(work - shown);
        capture.map_or(Ok(()), Capture::finish)?;
        samples.sort_by_key(|sample| sample.index);
        let summary =
            self.run.folder.save_samples(plan, planned, samples.iter().copied().map(Ok))?;

        let metric = plan.experiments[planned.experiment].metric;
        let p95 = nearest(timelines, metric, summary.statistics(metric).p95.value);
        let warnings = warnings::about_disturbance(&samples);
        let output =
            CellOutput { summary, round_trips, timelines: Timelines { clean, p95 }, warnings };
        save_cell(self.run, planned, recording, output)
    }
}

/// The timeline nearest to `value`. If there is no value, it is the slowest or an unfinished one.
fn nearest(timelines: Vec<Timeline>, metric: Metric, value: Option<f64>) -> Option<Timeline> {
    const NEVER_MS: f64 = 1e12;
    let distance = |timeline: &Timeline| {
        (timeline.times_ms.get(&metric).unwrap_or(&NEVER_MS) - value.unwrap_or(NEVER_MS)).abs()
    };
    timelines.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))
}
