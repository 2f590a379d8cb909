//! Compiles the embedded program once per ns-3, into the user's cache.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use pqshake_model::{EngineError, Tools};

use crate::Installation;

const SOURCES: [(&str, &str); 4] = [
    ("main.cc", include_str!("../program/main.cc")),
    ("batch.h", include_str!("../program/batch.h")),
    ("network.h", include_str!("../program/network.h")),
    ("player.h", include_str!("../program/player.h")),
];
const PROGRAM: &str = "pqshake-ns3";

pub(crate) fn cached_program(
    installation: &Installation,
    tools: &Tools,
) -> Result<PathBuf, EngineError> {
    let cache = tools.cache_dir.as_ref().ok_or_else(|| {
        EngineError("there is nowhere to keep the ns-3 program; set XDG_CACHE_HOME".into())
    })?;
    let folder = cache.join(format!("pqshake/ns3-{:016x}", fingerprint(installation)));
    let program = folder.join(PROGRAM);
    if program.exists() {
        return Ok(program);
    }
    let cannot_write = |error: io::Error| {
        EngineError(format!(
            "cannot write {}: {error}; set XDG_CACHE_HOME to a folder of yours",
            folder.display()
        ))
    };
    // Two runs may start at once. The lock saves the second one's work; the private folder and
    // the rename keep both safe even where locks do not work.
    let lock =
        fs::create_dir_all(&folder).and_then(|()| File::open(&folder)).map_err(cannot_write)?;
    let _ = lock.lock();
    if !program.exists() {
        let work = folder.join(format!("work-{}", std::process::id()));
        let written = fs::create_dir_all(&work).and_then(|()| {
            SOURCES.iter().try_for_each(|(name, text)| fs::write(work.join(name), text))
        });
        let outcome =
            written.map_err(cannot_write).and_then(|()| compile(installation, tools, &work));
        let outcome =
            outcome.and_then(|()| fs::rename(work.join(PROGRAM), &program).map_err(cannot_write));
        let _ = fs::remove_dir_all(&work);
        outcome?;
    }
    Ok(program)
}

/// Changes with the program, and with an upgrade of ns-3 in place.
fn fingerprint(installation: &Installation) -> u64 {
    let modified = |library| fs::metadata(library).and_then(|file| file.modified()).ok();
    let mut hasher = DefaultHasher::new();
    (SOURCES, installation, installation.libraries.iter().map(modified).collect::<Vec<_>>())
        .hash(&mut hasher);
    hasher.finish()
}

fn compile(installation: &Installation, tools: &Tools, work: &Path) -> Result<(), EngineError> {
    // Older headers are not valid C++20, and newer ones need it.
    let is_old = installation
        .version
        .strip_prefix("3.")
        .and_then(|minor| minor.parse().ok())
        .is_some_and(|minor: u32| minor < 41);
    let standard = if is_old { "-std=c++17" } else { "-std=c++20" };
    let mut command = Command::new(tools.cxx.clone().unwrap_or("c++".into()));
    command
        .current_dir(work)
        .args([standard, "-O1", "main.cc", "-o", PROGRAM, "-I"])
        .arg(&installation.include);
    // A module that is only named in a string must still be loaded.
    command.arg("-Wl,--no-as-needed").args(&installation.libraries);
    if let Some(folder) = installation.libraries[0].parent() {
        command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder);
    }
    let output = command.output().map_err(|error| {
        EngineError(format!(
            "cannot run the C++ compiler: {error}; install Debian's g++, or set CXX"
        ))
    })?;
    if output.status.success() {
        return Ok(());
    }
    let complaints = String::from_utf8_lossy(&output.stderr);
    let first_error =
        complaints.lines().find(|line| line.contains("error")).unwrap_or("no reason given");
    Err(EngineError(format!(
        "the program does not compile against ns-3 {} ({first_error}); it is tested with Debian's \
         libns3-dev 3.37, libgsl-dev and libsqlite3-dev",
        installation.version
    )))
}
