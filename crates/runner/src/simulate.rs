//! Runs one cell in virtual time, where samples repeat exactly and any thread may take any.

use std::ops::Range;

use itertools::Itertools;
use pqshake_model::{Capabilities, Cell, Engine, EngineError, Handshake, Job, Recording, Sample};
use pqshake_results::{CellResult, ROW_GROUP, Summary, Timeline, Timelines};
use rayon::prelude::*;

use crate::cell_output::{Capture, CellOutput, begin_own_captures, save_cell};
use crate::context::{ReadyCell, Run, Stop};
use crate::warnings;

/// Samples are made in chunks, which threads take one at a time.
const CHUNK: u64 = 1024;
/// On a slow engine, a whole chunk would keep Ctrl-C and the other cores waiting.
const SMALL_CHUNK: u64 = 64;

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
    let mut simulate = |group: Range<u64>| -> Result<Vec<Vec<Sample>>, Stop> {
        let chunks = split(group, if is_slow { SMALL_CHUNK } else { CHUNK }).into_iter();
        let chunks =
            chunks.map(|samples| Job { capture_folder: capture_folder.as_deref(), ..job(samples) });
        match &mut capture {
            Some(capture) => chunks.map(|job| collect(run, job, Some(capture))).collect(),
            None => {
                let jobs = chunks.collect_vec().into_par_iter().with_max_len(1);
                jobs.map(|job| collect(run, job, None)).collect()
            }
        }
    };
    // Each row group is saved while the next is simulated.
    let mut unsaved = simulate(0..planned.samples.min(ROW_GROUP))?;
    for group in split(ROW_GROUP..planned.samples, ROW_GROUP) {
        let (saved, next) = rayon::join(|| writer.append(&unsaved.concat()), || simulate(group));
        unsaved = saved.map_err(Stop::from).and(next)?;
    }
    writer.append(&unsaved.concat())?;
    capture.map_or(Ok(()), Capture::finish)?;
    let mut samples = writer.finish()?;
    samples.sampling.recordings = Some(recording.transcripts.len());

    let at_p95 = samples.sample_at(plan.experiments[planned.experiment].metric, 0.95)?;
    let timelines = Timelines {
        clean: timeline(engine, Job { cell: &cell.lossless(), ..job(0..1) })?,
        p95: at_p95.map_or(Ok(None), |index| timeline(engine, job(index..index + 1)))?,
    };
    let output = CellOutput {
        summary: Summary::of(&samples, plan.confidence)?,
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

fn collect(run: &Run, job: Job, mut capture: Option<&mut Capture>) -> Result<Vec<Sample>, Stop> {
    if run.observer.is_cancelled() {
        return Err(Stop::Interrupted);
    }
    let mut samples = Vec::with_capacity((job.samples.end - job.samples.start) as usize);
    let mut written = Ok(());
    run.engine.run(
        &[Job { trace: capture.is_some(), ..job.clone() }],
        &mut |handshake: Handshake| {
            samples.push(handshake.sample);
            if let Some(capture) = capture.as_mut().filter(|_| written.is_ok()) {
                written = capture.write(&handshake);
            }
        },
    )?;
    run.progress.advance(samples.len() as u64 * sample_cost(job.cell, job.recording));
    Ok(written.map(|()| samples)?)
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
