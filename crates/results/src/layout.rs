//! Where each file of a results folder is.

use std::fs;
use std::path::{Path, PathBuf};

use pqshake_model::Trace;

pub const FORMAT_VERSION: u64 = 2;

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const PLAN: &str = "plan.toml";
pub(crate) const CHECKSUMS: &str = "SHA256SUMS";
pub(crate) const SUMMARY: &str = "summary.csv";
pub(crate) const SPEED: &str = "speed.csv";
pub(crate) const PROFILE: &str = "profile.csv";
pub(crate) const ADVICE: &str = "advice.json";
pub(crate) const ADVICE_TABLE: &str = "advice.csv";
pub(crate) const HOSTS: &str = "hosts.csv";
pub(crate) const TALLY: &str = "tally.csv";
pub(crate) const CONNECTIONS: &str = "connections.csv";
/// Holds a copy of each recorded link, named by its fingerprint.
pub(crate) const TRACES: &str = "traces";
/// Holds a copy of the manifest and of the plan, the two files that no run can redo.
pub(crate) const BACKUP: &str = "backup";

/// The kinds of file that each cell, or each recording, has one of.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Part {
    /// Written last: a cell that has one is finished.
    Cell,
    Samples,
    Timelines,
    Capture,
    KeyLog,
    /// A folder, for an engine that writes a capture per sample.
    CaptureFolder,
    /// Numbered by the first cell that uses it.
    Transcripts,
    /// Like `Cell` and `Samples`, for an algorithm that was timed on its own.
    Primitive,
    Timings,
    Profile,
}

impl Part {
    /// In the order in which they are written.
    pub(crate) const OF_CELL: [Part; 6] = [
        Part::Capture,
        Part::KeyLog,
        Part::CaptureFolder,
        Part::Samples,
        Part::Timelines,
        Part::Cell,
    ];
    pub(crate) const OF_PRIMITIVE: [Part; 2] = [Part::Timings, Part::Primitive];

    pub(crate) fn path(self, folder: &Path, id: usize) -> PathBuf {
        let (name, extension) = self.folder_and_extension();
        folder.join(name).join(format!("{id:05}")).with_extension(extension)
    }

    fn folder_and_extension(self) -> (&'static str, &'static str) {
        match self {
            Part::Cell => ("cells", "json"),
            Part::Samples => ("samples", "parquet"),
            Part::Capture => ("captures", "pcapng"),
            Part::CaptureFolder => ("captures", ""),
            Part::KeyLog => ("captures", "keylog"),
            Part::Timelines => ("timelines", "json"),
            Part::Transcripts => ("transcripts", "json"),
            Part::Primitive => ("primitives", "json"),
            Part::Timings => ("timings", "parquet"),
            Part::Profile => ("profiles", "json"),
        }
    }
}

pub(crate) fn trace_path(folder: &Path, trace: &Trace) -> PathBuf {
    folder.join(TRACES).join(format!("{}.txt", trace.fingerprint))
}

/// The files that stand where results are stored, by their paths within the folder.
pub(crate) fn stored_files(folder: &Path) -> Vec<PathBuf> {
    let parts = Part::OF_CELL.into_iter().chain(Part::OF_PRIMITIVE);
    let parts = parts.chain([Part::Transcripts, Part::Profile]);
    let mut names: Vec<&str> = parts.map(|part| part.folder_and_extension().0).collect();
    names.dedup();
    names.extend([MANIFEST, PLAN, SUMMARY, SPEED, PROFILE, CONNECTIONS, TRACES, BACKUP]);
    let files = names.into_iter().flat_map(|name| files_at(&folder.join(name)));
    files.filter_map(|path| Some(path.strip_prefix(folder).ok()?.into())).collect()
}

/// The file itself, or all below a folder. Hidden ones are still being written, or are not ours.
pub(crate) fn files_at(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        return Vec::from_iter(path.is_file().then(|| path.into()));
    };
    let visible =
        entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    visible.flat_map(|entry| files_at(&entry.path())).collect()
}
