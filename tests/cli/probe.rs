//! `probe`, against real servers on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::peers::{self, Running};
use crate::sandbox::{Output, Row, Sandbox, column, parse_csv, skip};
use crate::servers::{fake_server, middlebox, silent_server};

fn with_certificates(sig: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("certs --sigs {sig} --out certs"));
    sandbox
}

#[track_caller]
fn assert_hybrid_works(sandbox: &Sandbox, server: &Running) -> Vec<Row> {
    let rows =
        sandbox.rows(&format!("probe https://{}/path --cafile certs/root.pem", server.address));
    assert_eq!(column(&rows, "group"), ["x25519", "X25519MLKEM768"]);
    for row in &rows {
        assert_eq!(
            ["engine", "sig", "samples", "failures", "verified"].map(|name| row.text(name)),
            ["probe", "ecdsa-p256", "6", "0", "true"]
        );
        assert!(row.number("total_ms_min") > row.number("connect_ms_min"));
        assert_eq!(["server_cpu_ms", "rtt_ms", "tap_ms_p50"].map(|name| row.text(name)), [""; 3]);
    }
    assert_eq!(
        rows[1].number("client_flight_bytes") - rows[0].number("client_flight_bytes"),
        1184.0
    );
    rows
}

/// The rows, and standard error, of a probe in which a cell fails.
#[track_caller]
fn failing(sandbox: &Sandbox, arguments: &str) -> (Vec<Row>, String) {
    let Output { status, stdout, stderr } = sandbox.run(&format!("probe {arguments} --format csv"));
    assert_eq!(status, Some(1), "{stderr}");
    (parse_csv(&stdout), stderr)
}

#[test]
fn stock_s_server_is_timed() {
    let sandbox = with_certificates("ecdsa-p256");
    let Some(server) = Running::s_server(&sandbox, "") else { return };
    assert_eq!(assert_hybrid_works(&sandbox, &server)[0].text("alpn"), "");
}

#[test]
fn stock_nginx_is_timed() {
    let sandbox = with_certificates("ecdsa-p256");
    let Some(server) = Running::nginx(&sandbox, "") else { return };
    let row = &assert_hybrid_works(&sandbox, &server)[1];
    assert_eq!(
        ["alpn", "chain_certificates", "chain_keys"].map(|name| row.text(name)),
        ["http/1.1", "2", "ecdsa-p256 | ecdsa-p256"]
    );
}

#[test]
fn a_go_server_is_timed() {
    let sandbox = with_certificates("ecdsa-p256");
    if sandbox.program("go", "version").output().is_err() {
        return skip("`make test` installs Go, given micromamba").unwrap_or(());
    }
    let mut build = sandbox.program(
        "go",
        concat!("build -o server '", env!("CARGO_MANIFEST_DIR"), "/tests/peers/server.go'"),
    );
    build.env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go")).env("CGO_ENABLED", "0");
    peers::succeed(build);
    let command = sandbox.program(sandbox.path("server"), "certs/chain.pem certs/key.pem");
    let server = Running::start(&sandbox, command, "Listening on ");
    assert_eq!(assert_hybrid_works(&sandbox, &server)[1].text("alpn"), "h2");
}

#[test]
fn nginx_with_our_module_speaks_hqc_bike_and_dilithium() {
    let sandbox = with_certificates("dilithium3");
    let Some(server) = Running::nginx(&sandbox, "ssl_ecdh_curve x25519:hqc128:bikel1;") else {
        return;
    };
    let rows = sandbox
        .rows(&format!("probe {} --cafile certs/root.pem --groups hqc128,bikel1", server.address));
    assert_eq!(column(&rows, "group"), ["x25519", "hqc128", "bikel1"]);
    assert_eq!(
        (column(&rows, "sig"), column(&rows, "failures")),
        (vec!["dilithium3"; 3], vec!["0"; 3])
    );
}

#[test]
fn a_group_that_the_server_lacks_is_an_alert_and_no_retry_is_blamed_on_it() {
    let sandbox = with_certificates("ecdsa-p256");
    let Some(server) = Running::s_server(&sandbox, "-groups x25519") else { return };
    let (rows, stderr) = failing(&sandbox, &format!("{} --insecure", server.address));
    assert_eq!(
        (column(&rows, "outcome"), column(&rows, "total_ms_p50")[1]),
        (vec!["complete", "alert"], "")
    );
    assert_eq!(column(&rows, "verdict"), ["classical"; 2]);
    assert!(!stderr.contains("HelloRetryRequest"), "{stderr}");
}

#[test]
fn a_chain_or_name_that_does_not_verify_is_an_error_unless_insecure() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--root root.pem");
    for (options, reason) in [
        ("", "unable to get local issuer"),
        ("--cafile root.pem --sni other.example", "hostname mismatch"),
    ] {
        let (rows, stderr) = failing(&sandbox, &format!("{} {options}", server.address));
        assert_eq!(column(&rows, "outcome"), ["unverified"; 2]);
        assert!(stderr.contains(reason) && stderr.contains("--insecure"), "{stderr}");
    }
    assert_eq!(
        column(&sandbox.rows(&format!("probe {} --insecure", server.address)), "verified"),
        ["false"; 2]
    );
    let mut with_system_roots =
        sandbox.command(&format!("probe {} --sni localhost", server.address));
    with_system_roots.env("SSL_CERT_FILE", "root.pem");
    assert!(peers::succeed(with_system_roots).contains("Its chain, verified,"));

    let Some(openssl) = peers::installed(peers::OPENSSL) else { return };
    std::fs::create_dir(sandbox.path("second")).unwrap();
    sandbox.write("second/root.pem", sandbox.read("root.pem"));
    peers::succeed(sandbox.program(openssl, "rehash second"));
    let mut with_two_folders =
        sandbox.command(&format!("probe {} --require ready", server.address));
    with_two_folders.env("SSL_CERT_DIR", "first:second");
    peers::succeed(with_two_folders);
}

#[test]
fn the_mixed_chains_that_advise_offers_can_be_served_and_verified() {
    let sandbox = Sandbox::new();
    let chain = "--sigs mldsa44 --chain 'falcon512>falcon512>sig'";
    sandbox.succeed(&format!("certs {chain} --out certs"));
    let from_files = "--cert certs/chain.pem --key certs/key.pem".to_string();
    for (arguments, root) in
        [(format!("{chain} --root root.pem"), "root.pem"), (from_files, "certs/root.pem")]
    {
        let server = Running::serve(&sandbox, &arguments);
        let row = &sandbox.rows(&format!("probe {} --cafile {root}", server.address))[1];
        let seen = ["verdict", "findings", "verified", "chain_keys"].map(|name| row.text(name));
        assert_eq!(seen, ["ready", "", "true", "mldsa44 | falcon512"]);
    }
}

#[test]
fn each_way_to_fail_has_its_name_and_a_fleet_goes_on_past_them() {
    let sandbox = Sandbox::new();
    fn after_hello(mut socket: TcpStream, then: fn(TcpStream)) {
        let _ = socket.read(&mut [0; 4096]);
        then(socket);
    }
    // Bound, so that no other test gets its port, but not listening.
    let deaf = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    deaf.bind(&std::net::SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let reset = |socket: TcpStream| {
        socket2::SockRef::from(&socket).set_linger(Some(Duration::ZERO)).unwrap()
    };
    let hosts = [
        deaf.local_addr().unwrap().as_socket().unwrap().to_string(),
        fake_server(move |socket| after_hello(socket, reset)),
        fake_server(|socket| after_hello(socket, drop)),
        fake_server(|socket| {
            after_hello(socket, |mut socket| socket.write_all(&[21, 3, 3, 0, 2, 2, 80]).unwrap())
        }),
        fake_server(|socket| {
            after_hello(socket, |mut socket| socket.write_all(b"HTTP/1.1 400 Bad\r\n").unwrap())
        }),
    ];
    sandbox.write(
        "hosts",
        format!("\u{feff}# the fleet\r\n{}\r\n\r\n", hosts.join(" # one more\r\n")),
    );
    let (rows, _) = failing(&sandbox, "--hosts hosts --groups x25519 --timeout 10min");
    assert_eq!(column(&rows, "server"), hosts);
    assert_eq!(
        column(&rows, "outcome"),
        ["unreachable", "reset", "closed", "alert", "protocol-error"]
    );

    let silent = silent_server();
    assert_eq!(
        column(
            &failing(&sandbox, &format!("{silent} --groups x25519 --timeout 50ms")).0,
            "outcome"
        ),
        ["timeout"]
    );
}

#[test]
fn a_server_that_cannot_take_a_split_hello_is_found_out() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "");
    let (rows, stderr) = failing(
        &sandbox,
        &format!("{} --insecure", middlebox(&server, |first| first.len() < 1000)),
    );
    assert_eq!(column(&rows, "failures"), ["0", "2"]);
    assert!(stderr.contains("fails only on a large or split ClientHello"), "{stderr}");

    let whole = sandbox.succeed(&format!("probe {} --insecure", server.address));
    assert!(!whole.stderr.contains("split"), "{}", whole.stderr);
}

#[test]
fn rates_per_wall_second_and_per_cpu_second_are_told_apart() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--sigs slh-dsa-sha2-128f --chain leaf");
    let arguments = "--insecure --groups x25519 --sigs slh-dsa-sha2-128f --connections 1 --duration 1s --timeout 10min";
    let row = &sandbox.rows(&format!("probe {} {arguments}", server.address))[0];
    // The server signs for far longer than the client verifies.
    assert!(
        row.number("handshakes_per_client_cpu_second")
            > 2.0 * row.number("handshakes_per_wall_second")
    );
    assert!(row.number("handshakes_per_wall_second") <= row.number("samples"));
}

#[test]
fn at_an_arrival_rate_the_wait_for_a_turn_counts() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "");
    let slow = middlebox(&server, |_| {
        std::thread::sleep(Duration::from_millis(50));
        true
    });
    let arguments = "--insecure --groups x25519 --connections 1 --arrival-rate 200 --duration 100ms --timeout 10min";
    let row = &sandbox.rows(&format!("probe {slow} {arguments}"))[0];
    // The last of 20 is due at 95 ms, and cannot end before 20 times 50 ms.
    assert_eq!(row.text("samples"), "20");
    assert!(row.number("total_ms_max") >= 905.0);
    assert!(row.text("warnings").contains("fell behind"));
}

#[test]
fn bad_input_is_refused_before_any_traffic() {
    let sandbox = Sandbox::new();
    sandbox.write("hosts", "localhost:1\nlocalhost 2\n");
    sandbox.write("empty.pem", "");
    sandbox.refuses("probe --hosts hosts", &["hosts, line 2"]);
    sandbox.write("two", "a.example,b.example\n");
    sandbox.refuses("probe --hosts two", &["two, line 1", "one HOST:PORT to a line"]);
    sandbox.refuses("probe localhost:1 --require redy", &["ready"]);
    sandbox.refuses("probe localhost:1 --proxy socks5://localhost:1", &["http://"]);
    sandbox.succeed("certs --sigs ed25519,ecdsa-p256 --out certs");
    let mismatched = "--client-cert certs/ed25519/chain.pem --client-key certs/ecdsa-p256/key.pem";
    sandbox.refuses(&format!("probe localhost:1 {mismatched}"), &["--client-cert", "its own key"]);
    sandbox.refuses("probe http://localhost:1", &["https://"]);
    sandbox.refuses("probe localhost:1 --cafile empty.pem", &["empty.pem", "empty"]);
    sandbox.refuses("probe localhost:1 --groups mlkem786", &["mlkem768"]);
    sandbox.refuses("probe localhost:1 --control mlkem768", &["classical"]);
    assert!(!sandbox.path("pqshake-results").exists());
}
