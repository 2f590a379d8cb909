//! `serve` and `probe` over QUIC, with each other and with quic-go.

use std::net::UdpSocket;

use pqshake_capture::quic_wire::{PacketKind, Version, packets};

use crate::peers::{self, Running};
use crate::sandbox::{Row, Sandbox, column, parse_csv, skip};
use crate::servers::own_ip;

/// So long that no load on the machine makes a handshake fail.
const OVER_QUIC: &str = "--transport quic --timeout 100s --samples 2 --offers 4";

/// It has `certs`, and the server as `quic-go`.
#[track_caller]
fn with_quic_go() -> Option<Sandbox> {
    let sandbox = Sandbox::new();
    if !sandbox.program("go", "version").output().is_ok_and(|output| output.status.success()) {
        return skip("quic-go needs Go");
    }
    let module = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/quic-go");
    let program = sandbox.path("quic-go");
    let arguments =
        format!("-C '{module}' build -buildvcs=false -o '{}' ./server", program.display());
    let mut build = sandbox.program("go", &arguments);
    build.env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go")).env("CGO_ENABLED", "0");
    peers::succeed(build);
    sandbox.succeed("certs --sigs ecdsa-p256 --out certs");
    Some(sandbox)
}

fn quic_go(sandbox: &Sandbox, flags: &str) -> Running {
    let files = if flags.contains("key.pem") { "" } else { "certs/chain.pem certs/key.pem" };
    let command = sandbox.program(sandbox.path("quic-go"), &format!("{flags} {files}"));
    Running::start(sandbox, command, "Listening on ")
}

fn probe(sandbox: &Sandbox, server: &Running, flags: &str) -> Vec<Row> {
    sandbox.rows(&format!("probe {} {OVER_QUIC} {flags}", server.address))
}

/// Stops `serve`, and gives its table.
fn served(server: Running) -> Vec<Row> {
    let log = server.stop();
    parse_csv(&log[log.find("group,sig").unwrap()..])
}

#[test]
fn quic_go_gets_each_verdict() {
    let Some(sandbox) = with_quic_go() else { return };
    sandbox.succeed("certs --sigs ecdsa-p256 --out other");
    let expected = [
        ("", "ready", ""),
        ("-retry", "ready", "quic-retry"),
        ("-groups X25519,SecP384r1MLKEM1024", "not-preferred", "not-preferred"),
        ("-groups X25519", "classical", "classical"),
        ("-groups P-384", "classical", "classical | retry"),
        ("-client-root certs/root.pem", "needs-client-certificate", "needs-client-certificate"),
        ("other/chain.pem other/key.pem", "unverified", "untrusted-root"),
        ("-one-datagram", "breaks-on-large-hello", "large-hello"),
        ("-alpn doq", "unreachable", "alpn"),
        ("-version2", "unreachable", "quic-version"),
    ];
    let servers = expected.map(|(flags, ..)| quic_go(&sandbox, flags));
    let list = servers.iter().map(|server| format!("{}\n", server.address));
    sandbox.write("hosts.txt", list.collect::<String>() + &own_ip() + ":9\n");

    let flags = "--cafile certs/root.pem --per-host --require ready --format csv --out saved";
    let output = sandbox.run(&format!("probe --hosts hosts.txt {OVER_QUIC} {flags}"));
    assert_eq!(output.status, Some(3), "{}", output.stderr);
    let rows = parse_csv(&output.stdout);
    let found = rows.iter().map(|row| (row.text("verdict"), row.text("finding_kinds")));
    let expected = expected.map(|(_, verdict, kinds)| (verdict, kinds));
    assert_eq!(Vec::from_iter(found), [&expected[..], &[("unreachable", "closed-port")]].concat());
    assert_eq!(column(&rows, "transport"), ["quic"; 11]);
    assert!(rows[9].text("findings").ends_with("has 2"), "{:?}", rows[9]);
    assert_eq!(sandbox.rows("report saved --section hosts"), rows);
}

#[test]
fn quic_go_judges_a_client_certificate_after_the_client_is_done() {
    let Some(sandbox) = with_quic_go() else { return };
    for name in ["own", "other"] {
        let arguments = format!(
            "req -x509 -config /dev/null -noenc -newkey ec -pkeyopt group:P-256 -subj /CN={name} -keyout {name}.key -out {name}.pem"
        );
        let Some(openssl) = peers::installed(peers::OPENSSL) else { return };
        peers::succeed(sandbox.program(openssl, &arguments));
    }
    let server = quic_go(&sandbox, "-client-root own.pem");
    let with = |name: &str| {
        let flags = "--cafile certs/root.pem --require ready,needs-client-certificate";
        probe(
            &sandbox,
            &server,
            &format!("{flags} --client-cert {name}.pem --client-key {name}.key"),
        )
    };

    let (accepted, refused) = (with("own"), with("other"));
    assert_eq!(column(&accepted, "verdict"), ["ready"; 2]);
    assert_eq!(column(&accepted, "handshake"), ["mutual"; 2]);
    assert_eq!(column(&refused, "finding_kinds"), ["refuses-client-certificate"; 2]);
    assert_eq!(column(&refused, "outcome"), ["alert"; 2]);
}

#[test]
fn one_port_serves_both_transports_and_each_gets_its_rows() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--transport tcp,quic --sigs mldsa44 --root root.pem");
    let flags = "--transport tcp,quic --cafile root.pem --groups hqc1 --timeout 100s --out saved";
    let rows = sandbox.rows(&format!("probe {} {flags}", server.address));

    assert_eq!(column(&rows, "transport"), ["tcp", "tcp", "quic", "quic"]);
    assert_eq!(column(&rows, "baseline_cell"), ["0", "0", "2", "2"]);
    assert_eq!(column(&rows, "alpn"), ["", "", "h3", "h3"]);
    assert_eq!(column(&rows, "validation"), ["", "", "none", "none"]);
    assert_eq!(column(&rows, "verdict"), ["ready"; 4]);
    assert_eq!(column(&rows, "failures"), ["0"; 4]);
    // Chrome has ML-DSA only over TCP.
    assert_eq!(column(&rows, "finding_kinds")[1..3], ["", "no-browser-signature"]);
    for (tcp, quic) in rows.iter().zip(&rows[2..]) {
        assert_eq!(quic.number("connect_ms_p50"), 0.0);
        assert_eq!(quic.number("total_ms_p50"), quic.number("handshake_ms_p50"));
        // Transport parameters and ALPN come in the place of the records' framing.
        for bytes in ["client_flight_bytes", "server_flight_bytes"] {
            assert!((quic.number(bytes) - tcp.number(bytes)).abs() < 200.0, "{quic:?}");
        }
    }
    let tally = parse_csv(&sandbox.read("saved/tally.csv"));
    let ready = Vec::from_iter(tally.into_iter().filter(|row| row.text("hosts") == "1"));
    assert_eq!(column(&ready, "transport"), ["tcp", "quic"]);
    assert!(sandbox.read("saved/report.html").contains("1 host over QUIC: 1 ready"));

    let served =
        Vec::from_iter(served(server).into_iter().filter(|row| row.text("group") == "hqc1"));
    assert_eq!(column(&served, "transport"), ["tcp", "quic"]);
    assert_eq!(column(&served, "handshakes"), ["7"; 2]);
}

#[test]
fn a_retry_is_named_and_the_clients_own_delay_is_not_blamed_on_the_server() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--transport quic --validation retry --root root.pem");
    let rows = probe(&sandbox, &server, "--cafile root.pem");

    assert_eq!(column(&rows, "verdict"), ["ready"; 2]);
    assert_eq!(column(&rows, "finding_kinds"), ["quic-retry"; 2]);
    assert_eq!(column(&rows, "validation"), ["retry"; 2]);
    let is_warned = |row: &Row| row.text("warnings").contains("not the server's fault");
    assert_eq!((is_warned(&rows[0]), is_warned(&rows[1])), (false, true));
}

#[test]
fn a_wildcard_address_answers_from_the_one_that_was_used() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--transport quic --listen 0.0.0.0:0");
    let address = server.address.replace("0.0.0.0", &own_ip());
    let rows = sandbox.rows(&format!("probe {address} {OVER_QUIC} --insecure"));
    assert_eq!(column(&rows, "outcome"), ["complete"; 2]);
    sandbox.refuses(&format!("serve --transport quic --listen {}", server.address), &["in use"]);
}

#[test]
fn a_stall_on_a_long_hello_is_not_put_down_to_the_group() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--transport quic");
    let rows = probe(&sandbox, &server, "--insecure --groups frodo640aes,frodo976aes");
    let warned = rows.iter().filter(|row| row.text("warnings").contains("more than ten datagrams"));
    assert_eq!(Vec::from_iter(warned.map(|row| row.text("group"))), ["frodo976aes"]);
}

#[test]
fn load_and_other_protocols_work() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--transport quic --alpn doq --root root.pem");
    let refused = probe(&sandbox, &server, "--require unreachable");
    assert_eq!(column(&refused, "finding_kinds"), ["alpn"; 2]);
    // The control's hello fits a datagram, and OpenSSL on its own would leave that one waiting.
    assert_eq!(column(&refused, "outcome"), ["alert"; 2]);

    let flags = "--transport quic --alpn doq --cafile root.pem --timeout 100s";
    let load = "--arrival-rate 100 --duration 200ms";
    let rows = sandbox.rows(&format!("probe {} {flags} {load}", server.address));
    assert_eq!(
        (column(&rows, "samples"), column(&rows, "failures")),
        (vec!["20"; 2], vec!["0"; 2])
    );
}

#[test]
fn silence_points_to_the_firewall() {
    let (sandbox, socket) = (Sandbox::new(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let flags = "--transport quic --timeout 100ms --require unreachable";
    let rows = sandbox.rows(&format!("probe {} {flags}", socket.local_addr().unwrap()));
    assert_eq!(column(&rows, "finding_kinds"), ["silent"; 2]);
    assert!(rows[0].text("remedy").contains("drops UDP"));
}

#[test]
fn stray_datagrams_stall_nobody_and_other_versions_are_told_of_the_first() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--transport quic --root root.pem --jobs 1");
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(&server.address).unwrap();
    let send = |version: u32, id: u64| {
        let header =
            [&[0xc0][..], &version.to_be_bytes(), &[8], &id.to_be_bytes(), &[0, 0, 0x44, 0]];
        let mut datagram = header.concat();
        datagram.resize(1200, 1);
        socket.send(&datagram).unwrap();
    };
    // Each answer shows that the server has read all before it. In all they overfill its table.
    for batch in 0..110 {
        socket.send(&[]).and(socket.send(b"GET /")).unwrap();
        (0..20).for_each(|id| send(1, batch * 20 + id));
        send(0x1a2a_3a4a, u64::MAX);
        let mut answer = [0; 1500];
        let length = socket.recv(&mut answer).unwrap();
        let packet = packets(&answer[..length], 0).next().unwrap().unwrap();
        assert_eq!(packet.kind, PacketKind::VersionNegotiation);
        assert!(packet.listed_versions().eq([Version::V1]));
    }
    assert_eq!(column(&probe(&sandbox, &server, "--cafile root.pem"), "verdict"), ["ready"; 2]);
    assert!(server.stop().contains(" timeout"));
}

#[test]
fn what_only_one_transport_has_is_refused_over_the_other() {
    let sandbox = Sandbox::new();
    for (arguments, mentions) in [
        ("probe 127.0.0.1:9 --transport quic --starttls smtp", ["STARTTLS", "--transport tcp"]),
        ("probe imap://127.0.0.1 --transport tcp,quic", ["STARTTLS", "--transport tcp"]),
        ("probe 127.0.0.1:9 --transport quic --proxy http://127.0.0.1:9", ["--proxy", "only TCP"]),
        ("probe 127.0.0.1:9 --transport udp", ["tcp", "quic"]),
        ("serve --listen 0 --transport quic --flush push", ["--flush", "--transport tcp"]),
        ("serve --listen 0 --validation retry", ["--validation", "--transport quic"]),
        ("serve --listen 0 --transport quic --validation token", ["none", "retry"]),
    ] {
        sandbox.refuses(arguments, &mentions);
    }
}

#[test]
fn advice_for_a_quic_host_starts_from_what_it_serves() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--transport quic --groups x25519 --root root.pem");
    let flags = "--cafile root.pem --timeout 100s --sigs mldsa44";
    let rows = sandbox.rows(&format!("advise {} --transport quic {flags}", server.address));

    assert!(column(&rows, "transport").iter().all(|transport| *transport == "quic"));
    let recommended = rows.iter().find(|row| row.text("recommended") == "true").unwrap();
    assert_eq!(recommended.text("option"), "X25519MLKEM768 alone");
    // Nothing listens on TCP at that port.
    assert_eq!(sandbox.run(&format!("advise {} {flags}", server.address)).status, Some(1));
}
