//! Files that appear whole or not at all, by write and rename.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use crate::error::{At, Result};

/// Its folder is made if need be. It gets no checksum, so it is not for stored results.
pub fn save_file(path: PathBuf, bytes: &[u8]) -> Result<()> {
    let mut out = AtomicFile::create(path)?;
    out.file.write_all(bytes).writing(&out.path)?;
    out.sync()?;
    out.publish()
}

#[derive(Debug)]
pub(crate) struct AtomicFile {
    pub(crate) file: BufWriter<File>,
    pub(crate) path: PathBuf,
    /// Its name until it is published, which readers of Parquet folders pass over.
    pub(crate) hidden: PathBuf,
}

impl AtomicFile {
    pub(crate) fn create(path: PathBuf) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let hidden = path.with_file_name(format!(".{name}.part"));
        path.parent().map_or(Ok(()), fs::create_dir_all).writing(&path)?;
        let file = BufWriter::new(File::create(&hidden).writing(&path)?);
        Ok(Self { file, path, hidden })
    }

    pub(crate) fn sync(&mut self) -> Result<()> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_data()).writing(&self.path)
    }

    pub(crate) fn publish(&self) -> Result<()> {
        fs::rename(&self.hidden, &self.path).writing(&self.path)
    }
}

impl Drop for AtomicFile {
    fn drop(&mut self) {
        // Once it is published there is nothing to remove.
        let _ = fs::remove_file(&self.hidden);
    }
}
