use std::ffi::OsString;
use std::path::PathBuf;

/// Where to find the programs and files that engines need. Operations never read the environment,
/// so their caller fills this in.
#[derive(Debug, Clone, Default)]
pub struct Tools {
    /// The `pqshake` command, which a cluster's tasks run. The running program may be another.
    pub pqshake: Option<PathBuf>,
    /// Folders to look for programs in, written like `PATH`.
    pub search_path: OsString,
    pub nginx: Option<PathBuf>,
    /// The paths at which pqshake's provider module may be, best first.
    pub provider_modules: Vec<PathBuf>,
    pub ns3_dir: Option<PathBuf>,
    pub cxx: Option<OsString>,
    pub cache_dir: Option<PathBuf>,
    /// The names of the variables that child processes inherit.
    pub variables: Vec<OsString>,
}
