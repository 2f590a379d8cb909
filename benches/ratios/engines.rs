//! `sim` beside `ns3`, and on two cores beside one: whole commands, with every sample saved.

use crate::process::{Folder, PQSHAKE, Usage};
use crate::{in_turns, show};

pub fn run(folder: &Folder) {
    record(folder);
    let rate = |engine: &str, samples: u32| {
        f64::from(samples)
            / replay(folder, &format!("--engine {engine} --samples {samples} --jobs 1")).cpu_seconds
    };
    // The first use of ns-3 compiles its program.
    rate("ns3", 10);
    let rates = in_turns(3, || rate("sim", 1_000_000), || rate("ns3", 5_000));
    show("handshakes per CPU second: sim, ns3", rates, "", "at least 600");

    let over = |transport: &str| {
        let flags = format!("--transport {transport} --samples 1000000 --jobs 1");
        1e6 / replay_from(folder, "transports", &flags).cpu_seconds
    };
    for (chain, sig) in [("leaf", "mldsa44"), ("web", "mldsa65")] {
        let algorithms = format!("--groups X25519MLKEM768 --sigs {sig} --chain {chain}");
        folder.measure(
            PQSHAKE,
            &format!("run {algorithms} --transport tcp,quic --record-only --out transports"),
        );
        let rates = in_turns(3, || over("quic"), || over("tcp"));
        show(&format!("the same, {sig} {chain}: QUIC, TCP"), rates, "", "at least 0.5");
        std::fs::remove_dir_all(folder.path("transports")).unwrap();
    }

    for (what, cells) in [
        ("one cell", "--samples 2000000"),
        ("20 cells", &format!("--samples 100000 --queue {}", numbers(20))),
    ] {
        let seconds = |jobs: u32| replay(folder, &format!("{cells} --jobs {jobs}")).seconds;
        show(
            &format!("{what}: one core, two"),
            in_turns(5, || seconds(1), || seconds(2)),
            "s",
            "at least 1.9",
        );
    }
}

pub fn record(folder: &Folder) {
    folder.measure(
        PQSHAKE,
        "run --groups X25519MLKEM768 --sigs mldsa44 --chain leaf --record-only --out recorded",
    );
}

pub fn replay(folder: &Folder, flags: &str) -> Usage {
    replay_from(folder, "recorded", flags)
}

fn replay_from(folder: &Folder, run: &str, flags: &str) -> Usage {
    let usage = folder.measure(
        PQSHAKE,
        &format!("run --replay {run} --rtt 50ms --loss 5% {flags} --format csv --out replayed"),
    );
    std::fs::remove_dir_all(folder.path("replayed")).unwrap();
    usage
}

/// A list of queue lengths, which makes that many cells of the same cost.
pub fn numbers(count: u32) -> String {
    (0..count).map(|number| (1000 + number).to_string()).collect::<Vec<_>>().join(",")
}
