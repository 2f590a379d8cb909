//! `analyze` beside tshark, and on ten times the capture.

use crate::process::{Folder, PQSHAKE};
use crate::{in_turns, show};

pub fn run(folder: &Folder) {
    for (name, samples) in [("small", 100_000), ("large", 1_000_000)] {
        folder.measure(PQSHAKE, &format!("run --groups X25519MLKEM768 --chain leaf --rtt 20ms --loss 1% --pcap --samples {samples} --out {name}"));
    }
    let analyze = |name: &str| {
        folder.measure(PQSHAKE, &format!("analyze {name}/captures/00000.pcapng --format csv"))
    };
    let (small, large) = (analyze("small"), analyze("large"));
    let seconds = in_turns(3, || analyze("large").seconds, || analyze("small").seconds);
    let fields =
        "-T fields -e frame.time_epoch -e tcp.stream -e tls.handshake.extensions_key_share_group";
    let tshark = folder
        .measure("tshark", &format!("-n -r small/captures/00000.pcapng -Y tls.handshake {fields}"));
    show("100,000 handshakes: tshark, analyze", (tshark.seconds, seconds.1), "s", "at least 10");
    show(
        "100,000 handshakes: tshark, analyze",
        (tshark.megabytes, small.megabytes),
        "MB",
        "analyze under 200 MB",
    );
    show("analyze: 1,000,000 handshakes, 100,000", seconds, "s", "at most 11");
    show(
        "analyze: 1,000,000 handshakes, 100,000",
        (large.megabytes, small.megabytes),
        "MB",
        "about 1",
    );
}
