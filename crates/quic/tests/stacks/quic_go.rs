//! Runs stock quic-go in virtual time, through the program in `tests/peers/quic-go`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::{Value, json};

use crate::case::{Case, Observed, REQUEST_BYTES, TIME_LIMIT};
use crate::credentials::{Credentials, SERVER_NAME};

static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(build);

/// Runs all cases in one process. Gives `None` if the test must be skipped for lack of Go.
pub fn run(cases: &[Case]) -> Option<Vec<Observed>> {
    let Some(program) = &*PROGRAM else {
        return skip("Go is not installed");
    };
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("cases.json"), folder.path().join("observed.json"));
    fs::write(&input, cases.iter().map(to_json).collect::<Value>().to_string()).unwrap();
    succeed(
        Command::new(program)
            .arg("-test.timeout=10m")
            // GODEBUG and quic-go's own variables would change what is sent.
            .env_clear()
            .env("PQSHAKE_CASES", &input)
            .env("PQSHAKE_OBSERVED", &output),
    );
    Some(serde_json::from_slice(&fs::read(output).unwrap()).unwrap())
}

fn build() -> Option<PathBuf> {
    Command::new("go").arg("version").output().ok()?;
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/peers/quic-go");
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("quic-go");
    succeed(Command::new("go").current_dir(source).args(["test", "-c", "-o"]).arg(&program));
    Some(program)
}

fn to_json(case: &Case) -> Value {
    let Credentials { root, leaf, key } = Credentials::new(case.certificate_bytes).unwrap();
    let [root, leaf, key] = [root.to_pem(), leaf.to_pem(), key.private_key_to_pem_pkcs8()]
        .map(|pem| String::from_utf8(pem.unwrap()).unwrap());
    json!({
        "rtt": case.rtt.as_nanos(),
        "rate_bits": case.rate_bits,
        "hybrid": case.hybrid,
        "validation": case.validation,
        "early": case.early,
        "request_bytes": REQUEST_BYTES,
        "response_bytes": case.response_bytes,
        "client_drops": case.drops.client,
        "server_drops": case.drops.server,
        "time_limit": TIME_LIMIT.as_nanos(),
        "server_name": SERVER_NAME,
        "root": root,
        "leaf": leaf,
        "key": key,
    })
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
}

/// Gives `None` with a notice, or fails where nothing may be skipped.
fn skip<T>(reason: &str) -> Option<T> {
    assert!(env::var_os("PQSHAKE_SKIP_NOTHING").is_none(), "{reason}");
    // The test runner hides what passing tests print, unless they write to the stream itself.
    let notice =
        format!("SKIPPED {}: {reason}\n", std::thread::current().name().unwrap_or_default());
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
    None
}
