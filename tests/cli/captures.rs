//! `--pcap`, as tshark reads it.

use std::process::Command;

use crate::sandbox::{Output, Sandbox};

const CLIENT_HELLO: &str = "1";
const SERVER_HELLO: &str = "2";
const FINISHED: &str = "20";

#[test]
fn tshark_decrypts_a_simulated_capture_and_sees_the_same_times() {
    check_capture(&Sandbox::new(), "sim");
}

#[test]
fn tshark_decrypts_a_live_capture_and_sees_the_same_times() {
    if let Some(sandbox) = Sandbox::with_kernel() {
        check_capture(&sandbox, "kernel");
    }
}

/// The ClientHello's first segment is lost, so the packet that completes it is not its last.
fn check_capture(sandbox: &Sandbox, engine: &str) {
    sandbox.succeed(&format!(
        "run --engine {engine} --groups mlkem1024 --sigs mldsa44 --rtt 40ms --rate 10mbit --drop client:3 \
         --samples 4 --recordings 2 --pcap --out r"
    ));
    let mut tshark = Command::new("tshark");
    tshark.current_dir(sandbox.path("r/captures")).args([
        "-n",
        "-r",
        "00000.pcapng",
        "-T",
        "fields",
    ]);
    for option in [
        "tls.keylog_file:00000.keylog",
        "tcp.reassemble_out_of_order:TRUE",
        "tcp.check_checksum:TRUE",
    ] {
        tshark.args(["-o", option]);
    }
    for field in ["ip.src", "frame.time_relative", "tls.handshake.type", "tcp.checksum.status"] {
        tshark.args(["-e", field]);
    }
    let output: Output = tshark.output().expect("`make test` installs tshark").into();
    let packets: Vec<Vec<&str>> =
        output.stdout.lines().map(|line| line.split('\t').collect()).collect();
    assert!(packets.iter().all(|packet| packet[3] == "1"), "a checksum is wrong");

    let arrivals = |from_server: bool, message: &str| -> Vec<(&str, f64)> {
        let carries = |packet: &&Vec<&str>| {
            (packet[0] == "10.0.0.1") == from_server
                && packet[2].split(',').any(|each| each == message)
        };
        packets
            .iter()
            .filter(carries)
            .map(|packet| (packet[0], packet[1].parse::<f64>().unwrap() * 1e3))
            .collect()
    };
    let (hellos, answers, ends) =
        (arrivals(false, CLIENT_HELLO), arrivals(true, SERVER_HELLO), arrivals(false, FINISHED));
    assert_eq!([hellos.len(), answers.len(), ends.len()], [4; 3], "{}", output.stdout);
    // Clients' addresses count up with their samples.
    let mut order: Vec<usize> = (0..4).collect();
    order.sort_by_key(|index| hellos[*index].0);
    for (sample, index) in sandbox.rows("export r").iter().zip(order) {
        assert!((answers[index].1 - hellos[index].1 - sample.number("tap_a_ms")).abs() < 1e-3);
        assert!((ends[index].1 - answers[index].1 - sample.number("tap_b_ms")).abs() < 1e-3);
    }
}
