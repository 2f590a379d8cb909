//! Finding ns-3: under `NS3_DIR`, or where the system keeps it.

use std::fs;
use std::path::{Path, PathBuf};

use pqshake_model::{EngineError, Tools};

const MODULES: [&str; 8] = [
    "core",
    "network",
    "internet",
    "point-to-point",
    "traffic-control",
    "wifi",
    "mobility",
    "propagation",
];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Installation {
    pub version: String,
    pub(crate) include: PathBuf,
    pub(crate) libraries: Vec<PathBuf>,
}

impl Installation {
    pub fn find(tools: &Tools) -> Result<Self, EngineError> {
        let Some(own) = &tools.ns3_dir else {
            return ["/usr", "/usr/local"].into_iter().find_map(|prefix| Self::under(Path::new(prefix))).ok_or_else(|| {
                EngineError(
                    "ns-3 is not installed; install Debian's libns3-dev, libgsl-dev and libsqlite3-dev, \
                     or set NS3_DIR to a build of it"
                        .into(),
                )
            });
        };
        Self::under(own).or_else(|| Self::under(&own.join("build"))).ok_or_else(|| {
            EngineError(format!(
                "NS3_DIR is {}, which holds no ns-3 with the modules {}; set it to ns-3's prefix or built \
                 source folder, or unset it and install Debian's libns3-dev",
                own.display(),
                MODULES.join(", ")
            ))
        })
    }

    fn under(prefix: &Path) -> Option<Self> {
        let prefix = prefix.canonicalize().ok()?;
        let include = Some(prefix.join("include"))
            .filter(|include| include.join("ns3/core-module.h").exists())?;
        let folders =
            ["lib".into(), "lib64".into(), format!("lib/{}-linux-gnu", std::env::consts::ARCH)];
        let files =
            folders.iter().flat_map(|folder| fs::read_dir(prefix.join(folder))).flatten().flatten();
        let mut files: Vec<PathBuf> = files.map(|entry| entry.path()).collect();
        files.sort();
        let library = |module| files.iter().find(|file| is_library_of(file, module)).cloned();
        let libraries: Vec<PathBuf> = MODULES.into_iter().map(library).collect::<Option<_>>()?;
        Some(Self { version: version(&include, &libraries[0]), include, libraries })
    }
}

/// Debian's is `libns3-core.so`, and ns-3's own build's is like `libns3.41-core-default.so`.
fn is_library_of(file: &Path, module: &str) -> bool {
    let rest = || file.file_name()?.to_str()?.strip_prefix("libns3")?.strip_suffix(".so");
    let rest = rest().map(|rest| rest.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit()));
    let profile = rest
        .and_then(|rest| rest.trim_start_matches("-dev").strip_prefix('-')?.strip_prefix(module));
    profile.is_some_and(|profile| {
        ["", "-default", "-optimized", "-release", "-debug"].contains(&profile)
    })
}

/// Reads the version from the header that has it, or else from a library's name.
fn version(include: &Path, library: &Path) -> String {
    let header = fs::read_to_string(include.join("ns3/version-defines.h")).unwrap_or_default();
    let minor = header.lines().find_map(|line| line.strip_prefix("#define NS3_VERSION_MINOR"));
    let name = library.file_name().unwrap_or_default().to_string_lossy();
    let from_name = || name.strip_prefix("libns3.")?.split('-').next();
    minor.map(str::trim).or_else(from_name).map_or("unknown".into(), |minor| format!("3.{minor}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_are_known_by_debians_names_and_by_ns3s_own() {
        let is_wanted = |name| is_library_of(Path::new(name), "point-to-point");
        assert!(
            [
                "libns3-point-to-point.so",
                "libns3.41-point-to-point-default.so",
                "libns3-dev-point-to-point-debug.so"
            ]
            .map(is_wanted)
                == [true; 3]
        );
        assert!(
            ["libns3-point-to-point-layout.so", "libns3-point-to-point.so.37"].map(is_wanted)
                == [false; 2]
        );
    }
}
