//! `analyze` beside tshark, on ten times the capture, and with many servers kept apart.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;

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

    spread_over_servers(
        &folder.path("large/captures/00000.pcapng"),
        &folder.path("servers.pcapng"),
    );
    let [apart, pooled] = ["--per-server", ""]
        .map(|flag| folder.measure(PQSHAKE, &format!("analyze servers.pcapng --summary {flag}")));
    show(
        "1,000,000 handshakes with 512 servers: --per-server, pooled",
        (apart.megabytes, pooled.megabytes),
        "MB",
        "about 1",
    );
}

/// Copies the simulator's capture, with the last 9 bits of each client's address in its server's.
fn spread_over_servers(from: &Path, to: &Path) {
    const PACKET_BLOCK: u32 = 6;
    const SERVER: [u8; 4] = [10, 0, 0, 1];
    let mut input = BufReader::new(File::open(from).unwrap());
    let (mut output, mut header) = (BufWriter::new(File::create(to).unwrap()), [[0; 4]; 2]);
    while input.read_exact(header.as_flattened_mut()).is_ok() {
        let [kind, length] = header.map(u32::from_ne_bytes);
        let mut body = vec![0; length as usize - 8];
        input.read_exact(&mut body).unwrap();
        if kind == PACKET_BLOCK {
            // After the block's own 20 bytes, and 12 of the IP header.
            let (source, destination) = body[32..40].split_at_mut(4);
            let (server, client) =
                if source == SERVER { (source, destination) } else { (destination, source) };
            server[2..].copy_from_slice(&[client[2] & 1, client[3]]);
        }
        output.write_all(header.as_flattened()).and_then(|()| output.write_all(&body)).unwrap();
    }
    output.flush().unwrap();
}
