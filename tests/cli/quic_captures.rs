//! `analyze`, on QUIC captures that are built here. `crates/capture/tests` has the hard cases.

#[allow(dead_code)]
#[path = "../../crates/capture/tests/analysis/builders/mod.rs"]
mod builders;

use builders::quic::{Dialogue, HYBRID, close};
use pqshake_capture::quic_wire::Version;
use pqshake_model::Side;

use crate::sandbox::{Output, Row, Sandbox, column};
use crate::user_files::with_cases;

const X25519: u16 = 0x1d;

fn client(serial: u32) -> Dialogue {
    Dialogue::new(serial).with(|it| it.client_port += serial as u16)
}

/// Version 1, version 2 with a classical group, and a Retry.
fn finished() -> Vec<Dialogue> {
    vec![
        client(0).whole(),
        client(1).with(|it| it.version = Version::V2).ask(30).reply(35, X25519).finish(40),
        client(2).ask(50).retry(55, b"retry id").ask(60).reply(70, HYBRID).finish(80),
    ]
}

fn write_capture(sandbox: &Sandbox, dialogues: Vec<Dialogue>) {
    let packets = dialogues.into_iter().flat_map(|dialogue| dialogue.packets);
    sandbox.write("quic.pcap", builders::pcap(builders::RAW_IP, packets));
}

fn fields(rows: &[Row], names: &str) -> Vec<String> {
    let line = |row: &Row| Vec::from_iter(names.split(' ').map(|name| row.text(name))).join(",");
    rows.iter().map(line).collect()
}

#[test]
fn a_row_has_what_the_initials_show_and_nothing_that_is_encrypted() {
    let sandbox = with_cases();
    write_capture(&sandbox, finished());
    let rows = sandbox.rows("analyze quic.pcap");
    assert_eq!(
        fields(&rows, "transport quic_version validation outcome version group offered tap_a_ms"),
        [
            "quic,1,none,complete,1.3,X25519MLKEM768,X25519MLKEM768,12",
            "quic,2,none,complete,1.3,x25519,X25519MLKEM768,5",
            "quic,1,retry,complete,1.3,X25519MLKEM768,X25519MLKEM768,20",
        ]
    );
    for name in ["tap_b_ms", "tap_ms", "rtt_ms", "server_flight_bytes", "client_bytes"] {
        assert_eq!(column(&rows, name), [""; 3], "{name}");
    }
    let over_tcp = sandbox.rows("analyze plain.pcap");
    assert_eq!(fields(&over_tcp, "transport quic_version validation"), ["tcp,,"]);
}

#[test]
fn tshark_reads_the_same_names_groups_and_times() {
    let sandbox = Sandbox::new();
    write_capture(&sandbox, finished());
    let rows = sandbox.rows("analyze quic.pcap");
    assert_eq!(rows.len(), 3);
    for row in rows {
        let port = row.text("client").rsplit(':').next().unwrap();
        let first = |message: u8, field: &str| {
            let arguments = format!(
                "-n -r quic.pcap -Y 'udp.port == {port} && tls.handshake.type == {message}' \
                 -T fields -e frame.time_epoch -e tls.handshake.extensions_{field}"
            );
            let tshark: Output = sandbox.program("tshark", &arguments).output().unwrap().into();
            let (time, value) = tshark.stdout.lines().next().unwrap().split_once('\t').unwrap();
            (time.parse::<f64>().unwrap(), value.to_string())
        };
        let ((asked, name), (answered, group)) =
            (first(1, "server_name"), first(2, "key_share_group"));
        assert_eq!(row.text("server_name"), name);
        assert_eq!(row.text("group_id"), format!("{:#06x}", group.parse::<u16>().unwrap()));
        assert!((row.number("tap_a_ms") - (answered - asked) * 1e3).abs() < 1e-6, "{port}");
    }
}

#[test]
fn a_summary_keeps_transports_and_retries_apart() {
    let sandbox = with_cases();
    write_capture(&sandbox, finished());
    let summary = sandbox.rows("analyze quic.pcap plain.pcap --summary --out a");
    assert_eq!(
        fields(&summary, "transport validation group samples failures tap_a_ms_p50 tap_ms_p50"),
        [
            "quic,none,X25519MLKEM768,1,0,12,",
            "quic,none,x25519,1,0,5,",
            "quic,retry,X25519MLKEM768,1,0,20,",
            "tcp,,X25519MLKEM768,1,0,10.591,27.383",
        ]
    );
    assert_eq!(
        fields(&sandbox.rows("export a")[..1], "transport tap_a_ms tap_ms client_bytes"),
        ["quic,12,,"]
    );
    assert_eq!(column(&summary, "metric"), ["tap_a_ms", "tap_a_ms", "tap_a_ms", "tap_ms"]);
    sandbox.succeed("compare a a");
    let table = sandbox.succeed("analyze quic.pcap plain.pcap --summary").stdout;
    assert!(table.contains("full after Retry") && table.contains("over QUIC"), "{table}");
}

#[test]
fn a_capture_that_ends_at_the_clients_finished_says_why_it_has_no_samples() {
    let sandbox = Sandbox::new();
    let analyze = |name: &str, flags: &str| {
        let run =
            "run --transport quic --groups x25519 --rtt 10ms --samples 3 --recordings 2 --pcap";
        sandbox.succeed(&format!("{run} {flags} --out {name}"));
        sandbox.succeed(&format!("analyze {name}/captures/00000.pcapng")).stderr
    };
    assert!(analyze("bare", "").contains("3 handshakes: no 1-RTT packet shows"));
    let stderr = analyze("asking", "--response 1KiB");
    assert!(stderr.contains("3 complete") && !stderr.contains("1-RTT"), "{stderr}");
}

#[test]
fn adoption_counts_quic_and_tells_of_what_cannot_be_read() {
    let refused = client(3).ask(90).initial(95, Side::Server, &close(0x128));
    let only_the_server = client(4).reply(100, HYBRID);
    let sandbox = Sandbox::new();
    write_capture(&sandbox, [finished(), vec![refused, only_the_server]].concat());
    let names = "server server_name connections quic_connections offered_percent negotiated_percent \
                 negotiated_unknown";
    assert_eq!(
        fields(&sandbox.rows("analyze quic.pcap --adoption"), names),
        ["1.1.1.1:443,a.example,4,4,100,50,0", "1.1.1.1:443,,1,1,,,1"]
    );
    let stderr = sandbox.succeed("analyze quic.pcap").stderr;
    assert!(stderr.contains("1 QUIC that cannot be read"), "{stderr}");
    assert!(stderr.contains("capture both directions"), "{stderr}");
}
