//! The trial of cells: some of their samples are simulated and saved, as the run would.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use pqshake_model::{
    Capabilities, Cell, EngineKind, Job, Keyword, Metric, Observer, Recording, Result, Setup,
    Silent, TlsSetup, Tools,
};
use pqshake_plan::Request;
use pqshake_results::{FolderWriter, PlannedCell, ROW_GROUP, Results, Summary};
use pqshake_tls::Endpoints;

use super::estimate::{Cost, Forecast, extrapolate, interrupted};
use crate::context::{Run, Stop};
use crate::engines::{Engines, STAND_IN};
use crate::simulate::sample_cost;
use crate::{prepare, simulate};

/// The first of a cell's two trials, which shows what it costs whatever its size.
const FEW_SAMPLES: u64 = 16;
/// The most packets that the second trial may have.
const SIM_PACKETS: u64 = 500_000;
const CAPTURED_PACKETS: u64 = 20_000;
const SLOW_ENGINE_PACKETS: u64 = 2_000;
/// A cell's entries in the manifest and its backup, its checksums, and its row of the summary.
const LISTING_BYTES: f64 = 4e3;
/// No two live times are alike, so each takes eight bytes and an entry in its column's dictionary.
const LIVE_TIME_BYTES: f64 = 10.0;
/// Beside its metrics, a live sample has two CPU times and three disturbances.
const OTHER_LIVE_TIMES: usize = 5;

pub(super) struct CellTrials<'a> {
    pub(super) results: &'a Results,
    pub(super) request: &'a Request,
    pub(super) engines: &'a Engines<'a>,
    pub(super) tools: &'a Tools,
    pub(super) recordings: HashMap<Setup, Recording>,
    pub(super) observer: &'a dyn Observer,
}

/// The time and disk that a trial of some samples took.
struct Usage {
    samples: f64,
    seconds: f64,
    sample_bytes: f64,
    capture_bytes: f64,
    other_bytes: f64,
    summary: Summary,
}

impl CellTrials<'_> {
    /// Tries cells whose pair was recorded. If there are none, they borrow another pair's transcripts.
    pub(super) fn try_some(
        &self,
        engine: EngineKind,
        cores: f64,
        endpoints: &mut HashMap<TlsSetup, Endpoints>,
    ) -> Result<Forecast> {
        let mut cells = self.results.pending();
        cells.retain(|planned| planned.cell.engine == engine);
        let has_own = cells
            .iter()
            .any(|planned| self.recordings.contains_key(&planned.cell.recorded_setup()));
        let stand_in =
            self.recordings.values().min_by_key(|each| each.setup.to_string()).filter(|_| !has_own);
        let mut slowest = 0.0;
        let mut forecast = extrapolate(&format!("cells on {engine}"), &cells, |planned| {
            let Some(recording) = self.recordings.get(&planned.cell.recorded_setup()).or(stand_in)
            else {
                return Ok(None);
            };
            match self.cost(planned, recording, endpoints, &mut slowest) {
                Ok(cost) => Ok(Some(Ok(cost))),
                Err(Stop::CannotRun(reason)) => Ok(Some(Err(reason))),
                Err(Stop::Interrupted) => Err(interrupted()),
                Err(Stop::CannotSave(error)) => Err(error.into()),
            }
        })?;
        // Live handshakes overlap, and the slowest begins early, unless its cell ends on time.
        forecast.seconds = match cells.iter().any(|planned| planned.duration.is_some()) {
            true => forecast.seconds + slowest,
            false => forecast.seconds.max(slowest),
        };
        if cells.iter().all(|planned| !planned.cell.is_live()) {
            forecast.seconds /= cores;
        }
        let is_counted = cells.iter().all(|planned| planned.duration.is_none());
        forecast.samples = is_counted.then(|| cells.iter().map(|planned| planned.samples).sum());
        Ok(forecast)
    }

    fn cost(
        &self,
        planned: &PlannedCell,
        recording: &Recording,
        endpoints: &mut HashMap<TlsSetup, Endpoints>,
        slowest: &mut f64,
    ) -> Result<Cost, Stop> {
        let is_live = planned.cell.is_live();
        // A cluster's nodes may be able to run what this machine cannot.
        if is_live && self.request.cluster.is_none() && !planned.cell.has_live_command() {
            self.try_start(&planned.cell, endpoints)?;
        }
        let few = self.try_samples(planned, recording, FEW_SAMPLES)?;
        // The second is as near a whole row group as is quick, since each is compressed on its own.
        let packets = match self.engines.get(trial_engine(&planned.cell)).capabilities() {
            Capabilities { is_slow: true, .. } => SLOW_ENGINE_PACKETS,
            _ if self.results.manifest.plan.pcap => CAPTURED_PACKETS,
            _ => SIM_PACKETS,
        };
        let size =
            (packets / sample_cost(&planned.cell, recording)).clamp(2 * FEW_SAMPLES, ROW_GROUP);
        let many = self.try_samples(planned, recording, size)?;
        let group = planned.samples.min(ROW_GROUP) as f64;
        let at = |samples: f64, part: fn(&Usage) -> f64| match many.samples > few.samples {
            true => {
                let slope = (part(&many) - part(&few)).max(0.0) / (many.samples - few.samples);
                part(&many) + slope * (samples - many.samples)
            }
            false => part(&few) * samples / few.samples,
        };

        let mut samples = planned.samples as f64;
        let mut seconds = at(samples, |usage| usage.seconds);
        let mut sample_bytes = at(group, |usage| usage.sample_bytes) * samples / group;
        if is_live {
            let each = self.live_seconds(planned, recording, &many.summary);
            samples = planned.duration.map_or(samples, |time| samples.min(time.as_secs() / each));
            seconds = samples * each;
            let has = |metric: &&Metric| many.summary.statistics(**metric).min.is_some();
            let times = Metric::ALL.iter().filter(has).count() + OTHER_LIVE_TIMES;
            sample_bytes = few.sample_bytes + samples * times as f64 * LIVE_TIME_BYTES;
            let last = many.summary.statistics(last_metric(planned)).p99.value;
            *slowest = slowest.max(last.map_or(planned.cell.timeout.as_secs(), |ms| ms / 1e3));
        }
        let capture_bytes = many.capture_bytes * samples / many.samples;
        Ok(Cost { seconds, bytes: sample_bytes + capture_bytes + many.other_bytes + LISTING_BYTES })
    }

    /// Its server may refuse the cell's algorithms or certificates, so it is really started.
    fn try_start(
        &self,
        cell: &Cell,
        endpoints: &mut HashMap<TlsSetup, Endpoints>,
    ) -> Result<(), Stop> {
        // A pair that was stored, replayed or not tried has none yet.
        if !endpoints.contains_key(&cell.tls) {
            let issued = prepare::endpoints(&[&cell.tls], &self.request.definitions, self.observer)
                .remove(0);
            if self.observer.is_cancelled() {
                return Err(Stop::Interrupted);
            }
            endpoints.insert(cell.tls.clone(), issued.map_err(Stop::CannotRun)?);
        }
        Ok(Engines::new(endpoints, None, self.tools).get(cell.engine).try_start(cell)?)
    }

    fn try_samples(
        &self,
        planned: &PlannedCell,
        recording: &Recording,
        max: u64,
    ) -> Result<Usage, Stop> {
        let engine = trial_engine(&planned.cell);
        let cell = Cell { engine, tls: recording.setup.tls.clone(), ..planned.cell.clone() };
        let trial = PlannedCell { samples: planned.samples.min(max), cell, ..planned.clone() };
        let scratch = tempfile::tempdir().map_err(|error| {
            pqshake_results::ResultsError::writing(&std::env::temp_dir(), error)
        })?;
        let (manifest, folder) = (&self.results.manifest, &FolderWriter::create(scratch.path())?);
        let engine = self.engines.get(engine);
        let run = Run { manifest, folder, engine, observer: self.observer, progress: &Silent };
        let began = Instant::now();
        let summary = simulate::simulate_cell(&run, (&trial, recording))?.summary;
        let seconds = began.elapsed().as_secs_f64();
        let [sample_bytes, capture_bytes, all] =
            ["samples", "captures", "."].map(|part| bytes_in(&scratch.path().join(part)) as f64);
        let (samples, other_bytes) = (trial.samples as f64, all - sample_bytes - capture_bytes);
        Ok(Usage { samples, seconds, sample_bytes, capture_bytes, other_bytes, summary })
    }

    /// The time from the start of one live handshake to that of the next.
    fn live_seconds(&self, planned: &PlannedCell, recording: &Recording, summary: &Summary) -> f64 {
        let mean = summary.statistics(last_metric(planned)).mean.value;
        let mean = mean.map_or(planned.cell.timeout.as_secs(), |ms| ms / 1e3);
        let queueing = self.results.manifest.plan.concurrency.map_or(0.0, |max| mean / max as f64);
        let job = Job::new(&planned.cell, recording, 0, 0..1);
        let spacing = self.engines.get(planned.cell.engine).spacing(&job);
        // On an idle machine the next handshake need not wait for its turn.
        spacing.as_secs().min(mean + 1e-3).max(queueing)
    }
}

fn trial_engine(cell: &Cell) -> EngineKind {
    if cell.is_live() { STAND_IN } else { cell.engine }
}

/// The metric at which a handshake of the cell is over.
fn last_metric(planned: &PlannedCell) -> Metric {
    Metric::usual_for(&planned.cell.tls).max(Metric::ServerDone)
}

fn bytes_in(path: &Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_in(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}
