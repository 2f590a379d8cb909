//! `probe` on one connection beside `openssl s_time -new`, against one `serve`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use crate::process::{Folder, PQSHAKE};
use crate::{in_turns, show};

pub fn run(folder: &Folder) {
    let openssl = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("peers/nginx/bin/openssl");
    if !openssl.exists() {
        return println!(
            "probe: skipped, for want of the OpenSSL that `make bench` installs with micromamba"
        );
    }
    let mut server =
        folder.command(PQSHAKE, "serve --listen 0 --jobs 1 --root root.pem --duration 5min");
    let mut server = server.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    let address = log.next().unwrap().unwrap().split(' ').nth(2).unwrap().to_string();

    let ours = || {
        folder.measure(
            PQSHAKE,
            &format!(
                "probe {address} --cafile root.pem --control none --duration 3s --format json"
            ),
        );
        let rows: serde_json::Value = serde_json::from_str(&folder.output()).unwrap();
        assert_eq!(rows[0]["failures"], 0);
        rows[0]["handshakes_per_wall_second"].as_f64().unwrap()
    };
    // Its first key share is for X25519MLKEM768 too.
    let theirs = || {
        let usage = folder.measure(
            &openssl,
            &format!("s_time -connect {address} -new -CAfile root.pem -verify 5 -time 2"),
        );
        let count = folder
            .output()
            .lines()
            .rfind(|line| line.contains(" real seconds"))
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .parse::<f64>();
        count.unwrap() / usage.seconds
    };
    show(
        "handshakes by the wall clock: probe, s_time",
        in_turns(5, ours, theirs),
        "a second",
        "at least 1",
    );
    server.kill().and_then(|()| server.wait()).unwrap();
}
