//! Files that appear whole or not at all, by write and rename.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::ResultsError;
use crate::checksums::Journal;
use crate::error::At;

/// Its folder is made if need be. It gets no checksum, so it is not for stored results.
pub fn save_file(path: PathBuf, bytes: &[u8]) -> Result<(), ResultsError> {
    Output::create(path, None)?.write_with(|out| out.write_all(bytes))
}

/// A file that appears only when it is committed.
#[derive(Debug)]
pub struct Output {
    file: BufWriter<File>,
    path: PathBuf,
    /// Its name until then, which readers of Parquet folders pass over.
    hidden: PathBuf,
    checksum: Option<(Arc<Journal>, Sha256)>,
}

impl Output {
    pub(crate) fn create(
        path: PathBuf,
        journal: Option<&Arc<Journal>>,
    ) -> Result<Self, ResultsError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let hidden = path.with_file_name(format!(".{name}.part"));
        path.parent().map_or(Ok(()), fs::create_dir_all).writing(&path)?;
        let file = BufWriter::new(File::create(&hidden).writing(&path)?);
        let checksum = journal.map(|journal| (journal.clone(), Sha256::new()));
        Ok(Self { file, path, hidden, checksum })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn commit(mut self) -> Result<(), ResultsError> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_data()).writing(&self.path)?;
        let publish = || fs::rename(&self.hidden, &self.path).writing(&self.path);
        match self.checksum.take() {
            Some((journal, hasher)) => {
                journal.add(&self.path, hex::encode(hasher.finalize()), publish)
            }
            None => publish(),
        }
    }

    pub(crate) fn write_with(
        mut self,
        content: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> Result<(), ResultsError> {
        content(&mut self).writing(&self.path)?;
        self.commit()
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        if let Some((_, hasher)) = &mut self.checksum {
            hasher.update(&bytes[..written]);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // After a commit there is nothing to remove.
        let _ = fs::remove_file(&self.hidden);
    }
}
