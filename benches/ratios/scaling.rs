//! Ten times the work beside once, and how soon the binary answers.

use crate::engines::{numbers, record, replay};
use crate::process::{Folder, PQSHAKE};
use crate::{in_turns, show};

pub fn run(folder: &Folder) {
    record(folder);
    let samples = |count: u32| replay(folder, &format!("--samples {count}"));
    let (mut large, mut small) = (0.0, 0.0);
    let seconds = in_turns(
        3,
        || {
            let usage = samples(10_000_000);
            large = usage.megabytes;
            usage.seconds
        },
        || {
            let usage = samples(1_000_000);
            small = usage.megabytes;
            usage.seconds
        },
    );
    show("samples: 10,000,000, 1,000,000", seconds, "s", "at most 11");
    show("samples: 10,000,000, 1,000,000", (large, small), "MB", "the first under 1,000");

    let cells =
        |count: u32| replay(folder, &format!("--samples 1000 --queue {}", numbers(count))).seconds;
    show("cells: 6,000, 600", in_turns(3, || cells(6000), || cells(600)), "s", "at most 11");
}

pub fn start(folder: &Folder) {
    let ms = |program: &str, arguments: &str| folder.measure(program, arguments).seconds * 1e3;
    for arguments in ["--help", "list groups", "list sigs", "list studies"] {
        let times = in_turns(21, || ms(PQSHAKE, arguments), || ms("true", ""));
        show(&format!("`pqshake {arguments}`, `true`"), times, "ms", "the first under 50");
    }
}
