//! Saves a report. It overwrites only the unedited files of an earlier report of the same run.
//!
//! The page ends with a comment that names its run and has a checksum of each of the report's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pqshake_results::{Results, ResultsError, save_file, sha256};

use crate::Report;

pub const PAGE: &str = "report.html";
const STAMP: &str = "\n<!-- pqshake report\n";

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("{0} {1}, and is never overwritten; name another place, or remove it")]
    Occupied(PathBuf, &'static str),
    #[error("{0}")]
    Drawing(String),
    #[error(transparent)]
    Results(#[from] ResultsError),
}

/// Where a report goes.
#[derive(Debug, Clone)]
pub struct Destination {
    pub page: PathBuf,
    /// Whether the figures and `tables.tex` go beside the page.
    pub has_attachments: bool,
}

#[derive(Default)]
struct Stamp {
    run: String,
    /// Each attachment's checksum, by its path relative to the page.
    checksums: BTreeMap<PathBuf, String>,
}

impl Report {
    /// Writes nothing if any file is in the way. In the run's own folder, none ever is.
    pub fn save(&self, results: &Results, to: &Destination) -> Result<(), SaveError> {
        let folder = to.page.parent().filter(|folder| *folder != Path::new(""));
        let folder = folder.unwrap_or(Path::new("."));
        let attachments = match to.has_attachments {
            true => self.attachments().map_err(SaveError::Drawing)?,
            false => Vec::new(),
        };
        let (html, run) = (self.html().map_err(SaveError::Drawing)?, identity(results));
        let is_usual = to.page.file_name() == Some(PAGE.as_ref());
        let is_home = is_usual && folder.canonicalize().ok() == results.folder.canonicalize().ok();
        let earlier = fs::read_to_string(&to.page).ok().and_then(|page| Stamp::read(&page));
        let mut stamp = match earlier {
            Some(stamp) if stamp.run == run || is_home => stamp,
            Some(_) => return Err(SaveError::Occupied(to.page.clone(), "is another run's report")),
            None if is_home => Stamp::default(),
            None if to.page.symlink_metadata().is_ok() => return Err(foreign(to.page.clone())),
            None if is_usual && Results::is_at(folder) => {
                return Err(SaveError::Occupied(folder.into(), "holds another run's results"));
            }
            None => Stamp::default(),
        };
        for (name, bytes) in &attachments {
            let (path, checksum) = (folder.join(name), sha256(bytes));
            let known = [stamp.checksums.insert(name.clone(), checksum.clone()), Some(checksum)];
            let is_known = |old: Vec<u8>| known.contains(&Some(sha256(&old)));
            if !is_home && path.symlink_metadata().is_ok() && !fs::read(&path).is_ok_and(is_known) {
                return Err(foreign(path));
            }
        }
        for (name, bytes) in &attachments {
            save_file(folder.join(name), bytes)?;
        }
        Ok(save_file(to.page.clone(), Stamp { run, ..stamp }.append_to(html).as_bytes())?)
    }
}

impl Stamp {
    /// `None` unless the page is just as pqshake wrote it.
    fn read(page: &str) -> Option<Self> {
        let (html, stamp) = page.rsplit_once(STAMP)?;
        let mut lines = stamp.lines().filter_map(|line| line.split_once("  "));
        let run = lines.next()?.0.into();
        let checksums = lines.skip(1).map(|(checksum, name)| (name.into(), checksum.into()));
        Some(Self { run, checksums: checksums.collect() })
            .filter(|stamp| stamp.append_to(html.into()) == page)
    }

    fn append_to(&self, html: String) -> String {
        let files = self.checksums.iter().map(|(name, sum)| format!("{sum}  {}\n", name.display()));
        let own = sha256(html.as_bytes());
        format!("{html}{STAMP}{}  run\n{own}  page\n{}-->\n", self.run, files.collect::<String>())
    }
}

fn foreign(path: PathBuf) -> SaveError {
    SaveError::Occupied(path, "is not from this run's report, or was edited since")
}

/// Identifies a run, finished or not. The path tells apart two that began in the same second.
fn identity(results: &Results) -> String {
    let (manifest, path) = (&results.manifest, results.folder.canonicalize().unwrap_or_default());
    sha256(format!("{} {} {}", manifest.started, manifest.seed, path.display()).as_bytes())
}

impl From<SaveError> for pqshake_model::Error {
    fn from(error: SaveError) -> Self {
        match error {
            SaveError::Occupied(..) => Self::at("--out", error),
            _ => Self::Failed(error.to_string()),
        }
    }
}
