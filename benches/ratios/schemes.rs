//! A declared copy of ML-KEM-768 beside the real one, and a device with this machine's own times beside
//! this machine.

use std::collections::HashMap;

use crate::process::{Folder, PQSHAKE};
use crate::{median, show};

const TURNS: usize = 9;
const COLUMNS: [&str; 3] = ["total_ms_p50", "client_cpu_ms", "server_cpu_ms"];

type Row = HashMap<String, String>;

pub fn run(folder: &Folder) {
    let devices = "--groups X25519MLKEM768 --client-device same,this --server-device same,this";
    let cases = [
        ("declared, real", "--groups copy,mlkem768".to_string()),
        ("live: declared, real", "--groups copy,mlkem768 --engine kernel".into()),
        ("ECDSA: device, this", devices.into()),
        ("ML-DSA-44: device, this", format!("{devices} --sigs mldsa44")),
    ];
    for (what, flags) in cases {
        let turn = |_| {
            write_plan(folder);
            rows(folder, &format!("run plan.toml {flags} --samples 400 --recordings 400"))
        };
        let turns = Vec::from_iter((0..TURNS).map(turn));
        for column in COLUMNS {
            let pair = |rows: &Vec<Row>| {
                [&rows[0], &rows[rows.len() - 1]]
                    .map(|row| row[column].parse::<f64>().unwrap() * 1e3)
            };
            // The machine drifts between turns, so the ratio is taken within each.
            let ratio =
                median(turns.iter().map(pair).map(|[first, second]| first / second).collect());
            let second = median(turns.iter().map(|rows| pair(rows)[1]).collect());
            show(&format!("{column}, {what}"), (ratio * second, second), "µs", "0.97 to 1.03");
        }
    }
}

/// With the times that `speed` gives now.
fn write_plan(folder: &Folder) {
    let times = rows(
        folder,
        "speed --groups mlkem768,X25519MLKEM768 --sigs ecdsa-p256,mldsa44 --samples 300",
    );
    std::fs::copy(folder.path("output"), folder.path("speed.csv")).unwrap();
    let [keygen, encapsulate, decapsulate] = [0, 1, 2].map(|row| &times[row]["us_p50"]);
    let plan = format!(
        "[schemes.copy]\npublic-key = 1184\nciphertext = 1088\nkeygen = '{keygen}us'\n\
         encapsulate = '{encapsulate}us'\ndecapsulate = '{decapsulate}us'\n\
         [devices.same]\nspeed = 'speed.csv'"
    );
    std::fs::write(folder.path("plan.toml"), plan).unwrap();
}

fn rows(folder: &Folder, arguments: &str) -> Vec<Row> {
    folder.measure(PQSHAKE, &format!("{arguments} --format csv"));
    csv::Reader::from_reader(folder.output().as_bytes()).deserialize().map(Result::unwrap).collect()
}
