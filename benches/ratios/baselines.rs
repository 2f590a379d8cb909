//! Each classical algorithm in `pqshake speed` beside the distribution's `openssl speed`. A slow
//! baseline would flatter all that is compared with it.

use std::collections::HashMap;

use crate::process::{Folder, PQSHAKE};
use crate::show;

const OPENSSL: &str = "/usr/bin/openssl";
const TURNS: usize = 7;

/// Median microseconds, by `ALGORITHM OPERATION`.
type Times = HashMap<String, f64>;

/// Our name, `openssl speed`'s, and a hybrid that has it for a half. The other half is the
/// quickest and steadiest there is, since its time is subtracted.
type Baseline = (&'static str, &'static str, Option<&'static str>);

const GROUPS: [Baseline; 5] = [
    ("x25519", "ecdhx25519", Some("x25519_kyber90s512")),
    ("x448", "ecdhx448", Some("x448_kyber90s512")),
    ("secp256r1", "ecdhp256", Some("p256_kyber90s512")),
    ("secp384r1", "ecdhp384", Some("p384_kyber90s512")),
    ("secp521r1", "ecdhp521", Some("p521_kyber90s512")),
];

const SIGNATURES: [Baseline; 9] = [
    ("rsa:1024", "rsa1024", None),
    ("rsa:2048", "rsa2048", None),
    ("rsa:3072", "rsa3072", Some("rsa3072_falcon512")),
    ("rsa:4096", "rsa4096", None),
    ("ecdsa-p256", "ecdsap256", Some("p256_mayo2")),
    ("ecdsa-p384", "ecdsap384", Some("p384_mayo3")),
    ("ecdsa-p521", "ecdsap521", Some("p521_falcon1024")),
    ("ed25519", "ed25519", None),
    ("ed448", "ed448", None),
];

pub fn run(folder: &Folder) {
    folder.measure(OPENSSL, "version");
    println!("baselines: beside {}", folder.output().trim());
    for baseline in GROUPS {
        compare(folder, "--groups", baseline, &["decaps"]);
    }
    for baseline in SIGNATURES {
        compare(folder, "--sigs", baseline, &["sign", "verify"]);
    }
}

/// `operations` are those that `openssl speed` times, in its order.
fn compare(folder: &Folder, flag: &str, (name, theirs, hybrid): Baseline, operations: &[&str]) {
    let halves = hybrid.map(|hybrid| [hybrid, hybrid.split_once('_').unwrap().1]);
    let names = Vec::from_iter(std::iter::once(name).chain(halves.into_iter().flatten())).join(",");
    let turns: Vec<_> = (0..TURNS)
        .map(|_| (pqshake_speed(folder, flag, &names), openssl_speed(folder, theirs)))
        .collect();
    for (index, operation) in operations.iter().enumerate() {
        let time = |ours: &Times, name: &str| ours[&format!("{name} {operation}")];
        // The machine's speed drifts from turn to turn, so only times of one turn are compared.
        let show = |what: &str, time: &dyn Fn(&Times) -> f64| {
            let mut pairs: Vec<_> =
                turns.iter().map(|(ours, theirs)| (time(ours), theirs[index])).collect();
            pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
            let what = format!("{what} {operation}: ours, openssl");
            show(&what, pairs[TURNS / 2], "µs", "at most 1.5")
        };
        show(name, &|ours| time(ours, name));
        if let Some([hybrid, post_quantum]) = halves {
            show(&format!("  in {hybrid}"), &|ours| time(ours, hybrid) - time(ours, post_quantum));
        }
    }
}

fn pqshake_speed(folder: &Folder, flag: &str, names: &str) -> Times {
    folder.measure(PQSHAKE, &format!("speed {flag} {names} --format json"));
    let rows: Vec<serde_json::Value> = serde_json::from_str(&folder.output()).unwrap();
    let time = |row: &serde_json::Value| {
        let key = ["algorithm", "operation"].map(|column| row[column].as_str().unwrap()).join(" ");
        (key, row["us_p50"].as_f64().unwrap())
    };
    rows.iter().map(time).collect()
}

/// Microseconds of CPU time for each operation. Its progress lines end in the seconds that it
/// took, after the count; their form, unlike that of its table, is the same for every algorithm.
fn openssl_speed(folder: &Folder, name: &str) -> Vec<f64> {
    let mut command = folder.command(OPENSSL, &format!("speed -mr -seconds 1 {name}"));
    let output = command.stderr(std::process::Stdio::piped()).output().unwrap();
    assert!(output.status.success(), "{command:?}");
    let time = |line: &str| {
        let numbers: Vec<f64> = line.split(':').filter_map(|field| field.parse().ok()).collect();
        1e6 * numbers[numbers.len() - 1] / numbers[0]
    };
    let progress = String::from_utf8(output.stderr).unwrap();
    progress.lines().filter(|line| line.starts_with("+R")).map(time).collect()
}
