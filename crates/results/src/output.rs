use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::atomic::AtomicFile;
use crate::checksums::Journal;
use crate::error::{At, Result};

/// A stored file. It appears, with its checksum, only when it is committed.
#[derive(Debug)]
pub struct Output {
    out: AtomicFile,
    journal: Arc<Journal>,
    hasher: Sha256,
}

impl Output {
    pub(crate) fn create(path: PathBuf, journal: Arc<Journal>) -> Result<Self> {
        Ok(Self { out: AtomicFile::create(path)?, journal, hasher: Sha256::new() })
    }

    pub fn path(&self) -> &Path {
        &self.out.path
    }

    /// Where all that is written so far can be read, until it is committed.
    pub(crate) fn flushed(&mut self) -> Result<&Path> {
        self.flush().writing(self.path())?;
        Ok(&self.out.hidden)
    }

    pub fn commit(mut self) -> Result<()> {
        self.out.sync()?;
        self.journal.add(&self.out.path, hex::encode(self.hasher.finalize()), || self.out.publish())
    }

    pub(crate) fn write_with(
        mut self,
        content: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> Result<()> {
        content(&mut self).writing(self.path())?;
        self.commit()
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.file.flush()
    }
}
