//! Saving one cell, whichever engine ran it.

use std::io::Write;
use std::path::PathBuf;

use pqshake_capture::CaptureWriter;
use pqshake_model::{Handshake, Recording, TransportKind};
use pqshake_results::{
    CellResult, Diagnosis, Output, PlannedCell, ResultsError, Summary, Timeline, Timelines,
};

use crate::context::Run;
use crate::diagnosis::diagnose;
use crate::warnings;

/// A cell's capture and key log, which appear only once they are whole.
pub(crate) struct Capture {
    writer: CaptureWriter<Output>,
    path: PathBuf,
}

impl Capture {
    pub(crate) fn begin(run: &Run, planned: &PlannedCell) -> Result<Self, ResultsError> {
        let (capture, key_log) =
            (run.folder.begin_capture(planned)?, run.folder.begin_key_log(planned)?);
        let path = capture.path().to_owned();
        let writer = CaptureWriter::new(capture, key_log, &planned.cell);
        Ok(Self { writer: writer.map_err(|error| ResultsError::writing(&path, error))?, path })
    }

    pub(crate) fn write(&mut self, handshake: &Handshake) -> Result<(), ResultsError> {
        self.writer.write(handshake).map_err(|error| ResultsError::writing(&self.path, error))
    }

    pub(crate) fn finish(self) -> Result<(), ResultsError> {
        let (capture, key_log) = self.writer.finish();
        capture.commit().and(key_log.commit())
    }
}

/// Saves the key log of a cell whose engine writes its own captures, and gives their folder.
pub(crate) fn begin_own_captures(
    run: &Run,
    planned: &PlannedCell,
    recording: &Recording,
) -> Result<PathBuf, ResultsError> {
    let mut key_log = run.folder.begin_key_log(planned)?;
    let written =
        recording.wires.iter().try_for_each(|wire| key_log.write_all(wire.key_log.as_bytes()));
    written.map_err(|error| ResultsError::writing(key_log.path(), error))?;
    key_log.commit().and_then(|()| run.folder.capture_folder(planned))
}

/// All that is known of a cell whose samples are saved.
pub(crate) struct CellOutput {
    pub(crate) summary: Summary,
    pub(crate) round_trips: Option<u32>,
    pub(crate) timelines: Timelines,
    /// The warnings that only its engine can raise.
    pub(crate) warnings: Vec<String>,
}

pub(crate) fn save_cell(
    run: &Run,
    planned: &PlannedCell,
    recording: &Recording,
    output: CellOutput,
) -> Result<CellResult, ResultsError> {
    let CellOutput { summary, round_trips, timelines, warnings } = output;
    let cell = &planned.cell;
    let real_handshakes =
        if cell.is_live() { u64::MAX } else { recording.transcripts.len() as u64 };
    let flight_segments = match cell.tls.transport {
        TransportKind::Tcp if recording.setup == cell.setup() => {
            Some(recording.typical().flight_segments(cell.max_payload()))
        }
        _ => timelines.clean.as_ref().map(Timeline::flight_segments),
    };
    let recordings = summary.samples.min(real_handshakes);
    let warnings = [warnings::about_cell(run.manifest, planned, &summary), warnings].concat();
    let diagnosis = diagnose(cell, recording);
    let result = CellResult {
        round_trips: round_trips
            .filter(|_| diagnosis.as_ref().and_then(Diagnosis::stall).is_none()),
        flight_segments,
        recordings,
        diagnosis,
        compressed: recording.compressed.filter(|_| !cell.server.is_process()),
        nagle: (recording.setup.processes().next())
            .map(|_| recording.typical().processes.map(|process| Some(process?.nagle))),
        nagle_stall: timelines.clean.as_ref().and_then(|clean| clean.nagle_stall(cell)),
        ..CellResult::new(summary, warnings)
    };
    run.folder.save_cell(planned.id, &result, &timelines)?;
    Ok(result)
}
