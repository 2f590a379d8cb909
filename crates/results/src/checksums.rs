//! `SHA256SUMS`: a checksum for every stored file, in the format that `sha256sum -c` reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::Damage;
use crate::atomic::save_file;
use crate::error::{At, Result};
use crate::layout::{CHECKSUMS, stored_files};

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// By their paths within the folder. While a run goes on, a file that was rewritten has several.
#[derive(Debug, Default)]
pub(crate) struct Checksums(BTreeMap<PathBuf, Vec<String>>);

impl Checksums {
    /// `None` if the folder has none. A garbled line is skipped, which leaves its file unlisted.
    pub(crate) fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(CHECKSUMS);
        if !path.is_file() {
            return Ok(None);
        }
        let (bytes, mut all) = (fs::read(&path).reading(&path)?, Self::default());
        let text = String::from_utf8_lossy(&bytes);
        for (digest, name) in text.lines().filter_map(|line| line.split_once("  ")) {
            if Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
                all.0.entry(name.into()).or_default().push(digest.into());
            }
        }
        Ok(Some(all))
    }

    /// `digest` is `None` if there is no such file.
    pub(crate) fn judge(&self, name: &Path, digest: Option<String>) -> Option<Damage> {
        match (self.0.get(name), digest) {
            (Some(listed), Some(digest)) => (!listed.contains(&digest)).then_some(Damage::Changed),
            (Some(_), None) => Some(Damage::Missing),
            (None, Some(_)) => Some(Damage::Unlisted),
            (None, None) => None,
        }
    }

    /// Checks every file that is listed or `present`.
    pub(crate) fn audit(&self, folder: &Path, present: &[PathBuf]) -> BTreeMap<PathBuf, Damage> {
        let names: BTreeSet<&PathBuf> = self.0.keys().chain(present).collect();
        let judge = |name: &PathBuf| {
            Some((name.clone(), self.judge(name, digest_of(&folder.join(name)).ok())?))
        };
        names.into_par_iter().filter_map(judge).collect()
    }
}

/// Lists each file before it appears, so that a run that is killed leaves none without a checksum.
#[derive(Debug)]
pub(crate) struct Journal {
    folder: PathBuf,
    checksums: Mutex<Checksums>,
    /// Set once the file on disk is known to end with a whole line.
    appender: Mutex<Option<File>>,
}

impl Journal {
    /// A folder that has no checksums gets them for its files as they are.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let adopt = |name: PathBuf| {
            let path = folder.join(&name);
            Ok((name, vec![digest_of(&path).reading(&path)?]))
        };
        let checksums = match Checksums::read(folder)? {
            Some(checksums) => checksums,
            None => Checksums(stored_files(folder).into_iter().map(adopt).collect::<Result<_>>()?),
        };
        Ok(Self { folder: folder.into(), checksums: checksums.into(), appender: None.into() })
    }

    /// Lists `path` with its `digest`, and then lets `publish` put it in place.
    pub(crate) fn add(
        &self,
        path: &Path,
        digest: String,
        publish: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (name, list) = (path.strip_prefix(&self.folder).writing(path)?, self.path());
        let mut appender = locked(&self.appender);
        // A write that fails may leave half a line, so the next one starts the file anew.
        let mut file = match appender.take() {
            Some(file) => file,
            None => {
                self.rewrite()?;
                File::options().append(true).open(&list).writing(&list)?
            }
        };
        file.write_all(line(name, &digest).as_bytes()).writing(&list)?;
        // After a power cut a cell without a checksum is redone, but the manifest cannot be.
        if name.components().count() == 1 {
            file.sync_data().writing(&list)?;
        }
        *appender = Some(file);
        publish()?;
        locked(&self.checksums).0.insert(name.into(), vec![digest]);
        Ok(())
    }

    /// Lists a file that another program wrote.
    pub(crate) fn add_existing(&self, path: &Path) -> Result<()> {
        self.add(path, digest_of(path).reading(path)?, || Ok(()))
    }

    /// Drops the lines of files that were rewritten or are gone.
    pub(crate) fn compact(&self) -> Result<()> {
        let mut appender = locked(&self.appender);
        *appender = None;
        locked(&self.checksums).0.retain(|name, _| self.folder.join(name).is_file());
        self.rewrite()
    }

    fn rewrite(&self) -> Result<()> {
        let checksums = locked(&self.checksums);
        let lines =
            checksums.0.iter().flat_map(|(name, all)| all.iter().map(|each| line(name, each)));
        save_file(self.path(), lines.collect::<String>().as_bytes())
    }

    fn path(&self) -> PathBuf {
        self.folder.join(CHECKSUMS)
    }
}

fn line(name: &Path, digest: &str) -> String {
    format!("{digest}  {}\n", name.display())
}

fn digest_of(path: &Path) -> io::Result<String> {
    // Opening a pipe would wait for a writer.
    if !path.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
