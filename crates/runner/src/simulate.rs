//! Runs one cell in virtual time, where samples repeat exactly and any thread may take any.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use pqshake_model::{Capabilities, Cell, Engine, EngineError, Handshake, Job, Recording, Sampler};
use pqshake_results::{Batch, CellResult, ROW_GROUP, RowGroup, Summary, Timeline, Timelines};
use rayon::prelude::*;

use crate::cell_output::{Capture, CellOutput, begin_own_captures, save_cell};
use crate::context::{ReadyCell, Run, Stop};
use crate::warnings;

/// Samples are made in chunks, which threads take one at a time.
const CHUNK: u64 = 1024;
/// On a slow engine, a whole chunk would keep Ctrl-C and the other cores waiting.
const SMALL_CHUNK: u64 = 64;
/// Enough that threads seldom wait for each other before the groups are saved.
const GROUPS_PER_THREAD: u64 = 4;

pub(crate) fn work(cells: &[ReadyCell]) -> u64 {
    cells
        .iter()
        .map(|(planned, recording)| planned.samples * sample_cost(&planned.cell, recording))
        .sum()
}

/// Each cell's result, in order.
pub(crate) fn run_cells(run: &Run, cells: &[ReadyCell]) -> Vec<Result<CellResult, Stop>> {
    let simulate = |cell: &ReadyCell| match run.observer.is_cancelled() {
        true => Err(Stop::Interrupted),
        false => simulate_cell(run, *cell),
    };
    cells.par_iter().with_max_len(1).map(simulate).collect()
}

pub(crate) fn simulate_cell(
    run: &Run,
    (planned, recording): ReadyCell,
) -> Result<CellResult, Stop> {
    let (plan, cell, engine) = (&run.manifest.plan, &planned.cell, run.engine);
    let retimed =
        recording.on_devices(cell, &plan.devices).map_err(|why| Stop::CannotRun(why.0))?;
    let job = |samples| Job::new(cell, &retimed, run.manifest.seed, samples);
    let mut writer = run.folder.begin_samples(plan, planned)?;
    let Capabilities { is_slow, writes_captures, .. } = engine.capabilities();
    let mut capture =
        (plan.pcap && !writes_captures).then(|| Capture::begin(run, planned)).transpose()?;
    let capture_folder = (plan.pcap && writes_captures)
        .then(|| begin_own_captures(run, planned, recording))
        .transpose()?;
    let whole = Job {
        trace: capture.is_some(),
        capture_folder: capture_folder.as_deref(),
        ..job(0..planned.samples)
    };
    let (samplers, encoder) =
        (Samplers { run, job: whole, idle: Mutex::default() }, writer.encoder());
    let chunks = |group: Range<u64>| split(group, if is_slow { SMALL_CHUNK } else { CHUNK });
    let mut simulate = |samples: Range<u64>| -> Result<Vec<RowGroup>, Stop> {
        let groups = split(samples, ROW_GROUP);
        let encode = |batches: Result<Vec<Batch>, Stop>| Ok(encoder.encode(&batches?)?);
        let Some(capture) = &mut capture else {
            let batches = |group| {
                let chunks = chunks(group).into_par_iter().with_max_len(1);
                chunks.map(|chunk| samplers.collect(chunk, None)).collect()
            };
            return groups.into_par_iter().with_max_len(1).map(batches).map(encode).collect();
        };
        let batches = |group| {
            chunks(group).into_iter().map(|chunk| samplers.collect(chunk, Some(capture))).collect()
        };
        groups.into_iter().map(batches).map(encode).collect()
    };
    // Some row groups are saved while the next are simulated.
    let mut save = |groups: Vec<RowGroup>| groups.iter().try_for_each(|group| writer.append(group));
    let (mut unsaved, at_once) =
        (Vec::new(), GROUPS_PER_THREAD * rayon::current_num_threads() as u64);
    for samples in split(0..planned.samples, ROW_GROUP * at_once) {
        let (next, saved) = rayon::join(|| simulate(samples), || save(unsaved));
        unsaved = saved.map_err(Stop::from).and(next)?;
    }
    save(unsaved)?;
    drop(samplers);
    capture.map_or(Ok(()), Capture::finish)?;

    let metric = plan.experiments[planned.experiment].metric;
    let (summary, at_p95) = writer.finish(|mut samples| {
        samples.sampling.recordings = Some(recording.transcripts.len());
        let (summary, at_p95) =
            rayon::join(|| Summary::of(&samples, plan.confidence), || samples.row_at(metric, 0.95));
        Ok((summary?, at_p95?.map(|row| row as u64)))
    })?;
    let timelines = Timelines {
        clean: timeline(engine, Job { cell: &cell.lossless(), ..job(0..1) })?,
        p95: at_p95.map_or(Ok(None), |index| timeline(engine, job(index..index + 1)))?,
    };
    let output = CellOutput {
        summary,
        round_trips: engine.round_trips(&[job(0..0)])?[0],
        timelines,
        warnings: [
            warnings::about_recording(cell, recording),
            warnings::about_processes(recording),
            warnings::about_devices(cell, recording, &plan.devices),
        ]
        .concat(),
    };
    Ok(save_cell(run, planned, &retimed, output)?)
}

/// Lends a sampler to each thread that works on a cell, so that what it has learned is used again.
struct Samplers<'a> {
    run: &'a Run<'a>,
    job: Job<'a>,
    idle: Mutex<Vec<Sampler<'a>>>,
}

impl Samplers<'_> {
    fn collect(&self, chunk: Range<u64>, mut capture: Option<&mut Capture>) -> Result<Batch, Stop> {
        let Self { run, job, .. } = self;
        if run.observer.is_cancelled() {
            return Err(Stop::Interrupted);
        }
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut sampler = idle().pop().unwrap_or_else(|| run.engine.sampler(job.clone()));
        let mut samples = Vec::with_capacity((chunk.end - chunk.start) as usize);
        let mut written = Ok(());
        sampler(chunk, &mut |handshake: Handshake| {
            samples.push(handshake.sample);
            if let Some(capture) = capture.as_mut().filter(|_| written.is_ok()) {
                written = capture.write(&handshake);
            }
        })?;
        idle().push(sampler);
        run.progress.advance(samples.len() as u64 * sample_cost(job.cell, job.recording));
        Ok(written.map(|()| Batch::of(&samples))?)
    }
}

/// Runs one sample again, this time keeping its packets.
fn timeline(engine: &dyn Engine, job: Job) -> Result<Option<Timeline>, EngineError> {
    let mut timeline = None;
    engine.run(&[Job { trace: true, ..job }], &mut |handshake: Handshake| {
        timeline = Some(Timeline::of(&handshake))
    })?;
    Ok(timeline)
}

fn split(range: Range<u64>, size: u64) -> Vec<Range<u64>> {
    range.clone().step_by(size as usize).map(|start| start..range.end.min(start + size)).collect()
}

/// A simulated handshake takes time in proportion to its packets.
pub(crate) fn sample_cost(cell: &Cell, recording: &Recording) -> u64 {
    const OPENING_AND_ACKS: u64 = 5;
    OPENING_AND_ACKS + recording.transcripts[0].data_packets(cell.max_payload())
}
