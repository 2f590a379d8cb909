use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub const PQSHAKE: &str = env!("CARGO_BIN_EXE_pqshake");

/// An empty folder to run programs in.
pub struct Folder(tempfile::TempDir);

#[derive(Clone, Copy)]
pub struct Usage {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub megabytes: f64,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).stderr(Stdio::null());
        command
    }

    /// Runs it under GNU time. What it printed is then in [`Self::output`].
    pub fn measure(&self, program: impl AsRef<Path>, arguments: &str) -> Usage {
        let mut command = self.command("time", "-f %U,%S,%M -o usage");
        command
            .arg(program.as_ref())
            .args(arguments.split_whitespace())
            .stdout(File::create(self.path("output")).unwrap());
        let began = Instant::now();
        assert!(command.status().expect("`make bench` installs GNU time").success(), "{command:?}");
        let seconds = began.elapsed().as_secs_f64();
        let usage = std::fs::read_to_string(self.path("usage")).unwrap();
        let numbers: Vec<f64> =
            usage.trim().split(',').map(|number| number.parse().unwrap()).collect();
        Usage {
            seconds,
            cpu_seconds: numbers[0] + numbers[1],
            megabytes: numbers[2] * 1024.0 / 1e6,
        }
    }

    pub fn output(&self) -> String {
        std::fs::read_to_string(self.path("output")).unwrap()
    }
}
