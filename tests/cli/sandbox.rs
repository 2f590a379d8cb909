use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// Few samples and recordings, for tests that are not about statistics.
pub const QUICK: &str = "--samples 200 --recordings 10";
/// Leaves the network alone, so that times are exact.
pub const NO_CPU: &str = "--client-cpu-scale 0 --server-cpu-scale 0";

/// An empty folder to run pqshake in.
pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Output {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, PartialEq)]
pub struct Row(pub HashMap<String, String>);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With a copy of a folder under `tests/data`, called `name`.
    pub fn with_fixture(fixture: &str, name: &str) -> Self {
        let (sandbox, data) =
            (Self::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data"));
        copy_folder(&data.join(fixture), &sandbox.path(name));
        sandbox
    }

    /// `None`, with a notice, where the kernel engine cannot run.
    #[track_caller]
    pub fn with_kernel() -> Option<Self> {
        let sandbox = Self::new();
        let checks = sandbox.rows("doctor");
        let is_needed = |check: &&Row| check.text("check").starts_with("kernel");
        let Some(lacking) =
            checks.iter().filter(is_needed).find(|check| check.text("status") != "ok")
        else {
            return Some(sandbox);
        };
        skip(lacking.text("detail"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_pqshake"), arguments);
        // The ns-3 program is cached with the build, not in the user's home.
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.env("PQSHAKE_NGINX", crate::peers::path(crate::peers::NGINX));
        command
    }

    /// Arguments are split at spaces, except between single quotes.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
        let mut command = Command::new(program);
        for (index, part) in arguments.split('\'').enumerate() {
            if index % 2 == 1 {
                command.arg(part)
            } else {
                command.args(part.split_whitespace())
            };
        }
        command.current_dir(self.0.path());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> Output {
        let output = self.run(arguments);
        assert_eq!(output.status, Some(0), "pqshake {arguments}\n{}", output.stderr);
        output
    }

    #[track_caller]
    pub fn rows(&self, arguments: &str) -> Vec<Row> {
        parse_csv(&self.succeed(&format!("{arguments} --format csv")).stdout)
    }

    /// Bad input exits 2, prints no result, and says all of `mentions`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, mentions: &[&str]) {
        let output = self.run(arguments);
        assert_eq!(
            (output.status, &*output.stdout),
            (Some(2), ""),
            "pqshake {arguments}\n{}",
            output.stderr
        );
        for mention in mentions {
            assert!(
                output.stderr.contains(mention),
                "pqshake {arguments} lacks {mention}:\n{}",
                output.stderr
            );
        }
    }
}

/// Gives `None` with a notice, or fails where nothing may be skipped.
#[track_caller]
pub fn skip<T>(reason: &str) -> Option<T> {
    assert!(std::env::var_os("PQSHAKE_SKIP_NOTHING").is_none(), "{reason}");
    // Past the test runner, which hides what passing tests print.
    let notice =
        format!("SKIPPED {}: {reason}\n", std::thread::current().name().unwrap_or_default());
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
    None
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// Without line breaks and alignment.
pub fn in_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Gives up only after so long that no load on the machine can be the cause.
pub fn wait_for<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let mut attempts =
        (0..120_000).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(5)));
    attempts.find_map(|_| found()).expect("it never happened")
}

/// Their process ids.
pub fn children_of(process: u32) -> Vec<String> {
    let threads =
        std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists = threads
        .map(|thread| std::fs::read_to_string(thread.path().join("children")).unwrap_or_default());
    lists.collect::<String>().split_whitespace().map(String::from).collect()
}

/// By their paths within the folder, in order.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        match entry.path().is_dir() {
            true => files.extend(files_in(&entry.path()).iter().map(|file| name.join(file))),
            false => files.push(name),
        }
    }
    files.sort();
    files
}

pub fn copy_folder(from: &Path, to: &Path) {
    for file in files_in(from) {
        std::fs::create_dir_all(to.join(&file).parent().unwrap()).unwrap();
        std::fs::copy(from.join(&file), to.join(&file)).unwrap();
    }
}

pub fn parse_csv(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(|row| Row(row.unwrap())).collect()
}

pub fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row.text(name)).collect()
}

impl Row {
    #[track_caller]
    pub fn text(&self, column: &str) -> &str {
        self.0.get(column).unwrap_or_else(|| panic!("no column {column}"))
    }

    #[track_caller]
    pub fn number(&self, column: &str) -> f64 {
        self.text(column).parse().unwrap_or_else(|_| panic!("{column} is {:?}", self.text(column)))
    }
}
