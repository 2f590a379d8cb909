//! What pqshake takes from the environment.

use std::env;
use std::path::PathBuf;

use pqshake_command::MODULE;
use pqshake_model::Tools;

/// For any program that runs pqshake's operations.
pub fn from_environment() -> Tools {
    of_installation(None, modules_beside_program())
}

/// Only the command line knows that the running program takes pqshake's commands.
pub fn of_command_line() -> Tools {
    of_installation(env::current_exe().ok(), modules_beside_program())
}

/// A build leaves the module beside the program, and a package puts it under lib.
fn modules_beside_program() -> Vec<PathBuf> {
    let program = env::current_exe().unwrap_or_default();
    ["deps", "", "../lib/pqshake"].map(|folder| program.with_file_name(folder).join(MODULE)).into()
}

/// With the `pqshake` command and the provider module at these paths.
pub fn of_installation(pqshake: Option<PathBuf>, modules: Vec<PathBuf>) -> Tools {
    let path = |name| env::var_os(name).map(PathBuf::from);
    let absolute = |name| path(name).filter(|path| path.is_absolute());
    Tools {
        pqshake,
        search_path: env::var_os("PATH").unwrap_or_default(),
        nginx: path("PQSHAKE_NGINX"),
        provider_modules: path("PQSHAKE_MODULE").map_or(modules, |path| vec![path]),
        ns3_dir: path("NS3_DIR").filter(|dir| !dir.as_os_str().is_empty()),
        cxx: env::var_os("CXX"),
        cache_dir: absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache"))),
        variables: env::vars_os().map(|(name, _)| name).collect(),
    }
}
