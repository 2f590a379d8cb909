//! Runs one cell in virtual time, where samples repeat exactly and any thread may take any.

use std::ops::{ControlFlow, Range};

use pqshake_model::{
    Cell, Drops, EngineError, Job, Loss, Network, Packet, Recording, Sample, Wire,
};
use pqshake_results::{CellResult, PlannedCell, Summary, Timeline, Timelines};
use rayon::prelude::*;

use super::engines::engine;
use super::{Run, Stop, doubts};

/// Samples are made in chunks, and saved in row groups of several chunks.
const CHUNK: u64 = 4096;
const ROW_GROUP: u64 = 16 * CHUNK;

pub(super) fn simulate_cell(
    run: &Run,
    planned: &PlannedCell,
    recording: &Recording,
) -> Result<CellResult, Stop> {
    let (plan, cell) = (&run.manifest.plan, &planned.cell);
    let job = Job { cell, recording, seed: run.manifest.seed, samples: 0..0, trace: false };
    let mut writer = run.folder.begin_samples(plan, planned)?;
    for group in split(0..planned.samples, ROW_GROUP) {
        let chunks = split(group, CHUNK).into_par_iter().map(|samples| {
            if run.interrupt.is_requested() {
                return Err(Stop::Interrupted);
            }
            let samples = collect(&Job { samples, ..job.clone() })?;
            run.progress.advance(samples.len() as u64);
            Ok(samples)
        });
        writer.append(&chunks.collect::<Result<Vec<_>, _>>()?.concat())?;
    }
    let samples = writer.finish()?;
    let summary = Summary::of(&samples, plan.confidence)?;

    let metric = plan.experiments[planned.experiment].metric;
    let network = Network { loss: Loss::NONE, ..cell.network.clone() };
    let lossless = Cell { network, drops: Drops::default(), ..cell.clone() };
    let timelines = Timelines {
        clean: timeline(&Job { cell: &lossless, ..job.clone() }, 0)?,
        p95: samples.sample_at(metric, 0.95)?.map_or(Ok(None), |index| timeline(&job, index))?,
    };
    let mut warnings = doubts::about_cell(run.manifest, planned, &summary);
    warnings.extend(doubts::about_recording(cell, recording));
    let result = CellResult {
        summary,
        round_trips: engine(cell.engine).round_trips(cell, recording)?,
        flight_segments: recording.typical().flight_segments(cell.network.segment_bytes()),
        recordings: planned.samples.min(recording.transcripts.len() as u64),
        warnings,
    };
    run.folder.save_cell(planned.id, &result, &timelines)?;
    Ok(result)
}

fn collect(job: &Job) -> Result<Vec<Sample>, EngineError> {
    let mut samples = Vec::with_capacity((job.samples.end - job.samples.start) as usize);
    engine(job.cell.engine).run(job, &mut |sample: Sample, _: &[Packet], _: &Wire| {
        samples.push(sample);
        ControlFlow::Continue(())
    })?;
    Ok(samples)
}

/// Runs one sample again, this time keeping its packets.
fn timeline(job: &Job, index: u64) -> Result<Option<Timeline>, EngineError> {
    let marks = job.recording.transcript_for(index).marks;
    let mut timeline = None;
    let job = Job { samples: index..index + 1, trace: true, ..job.clone() };
    engine(job.cell.engine).run(&job, &mut |sample: Sample, packets: &[Packet], _: &Wire| {
        timeline = Some(Timeline::new(&sample, marks, packets));
        ControlFlow::Continue(())
    })?;
    Ok(timeline)
}

fn split(range: Range<u64>, size: u64) -> Vec<Range<u64>> {
    range.clone().step_by(size as usize).map(|start| start..range.end.min(start + size)).collect()
}
