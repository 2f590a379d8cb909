//! `probe`, against real servers on loopback.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::Duration;

use crate::peers::{self, OPENSSL, Running};
use crate::sandbox::{Output, Row, Sandbox, column, parse_csv, skip};

fn with_certificates(sig: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("certs --sigs {sig} --out certs"));
    sandbox
}

fn s_server(sandbox: &Sandbox, options: &str) -> Option<Running> {
    let files = "-cert certs/chain.pem -cert_chain certs/chain.pem -key certs/key.pem";
    let command = sandbox.program(
        peers::installed(OPENSSL)?,
        &format!("s_server -accept 127.0.0.1:0 {files} {options}"),
    );
    Some(Running::start(sandbox, command, "ACCEPT "))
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

/// Listens on loopback, and has `handle` deal with each connection.
fn fake_server(handle: impl Fn(TcpStream) + Send + Clone + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for (socket, handle) in listener.incoming().flatten().zip(std::iter::repeat(handle)) {
            std::thread::spawn(move || handle(socket));
        }
    });
    address
}

/// Reads once, and passes the connection on to `server` only if it likes what it got.
fn middlebox(server: &Running, likes: fn(&[u8]) -> bool) -> String {
    let address = server.address.clone();
    fake_server(move |mut client| {
        let mut first = [0; 4096];
        let length = client.read(&mut first).unwrap();
        if likes(&first[..length]) {
            let mut server = TcpStream::connect(&address).unwrap();
            server.write_all(&first[..length]).unwrap();
            let (mut from_server, mut to_client) =
                (server.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from_server, &mut to_client));
            let _ = std::io::copy(&mut client, &mut server);
            let _ = client.shutdown(Shutdown::Both);
        }
    })
}

#[test]
fn stock_s_server_is_timed() {
    let sandbox = with_certificates("ecdsa-p256");
    let Some(server) = s_server(&sandbox, "") else { return };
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
fn a_group_that_the_server_lacks_is_an_alert_with_the_retry_that_browsers_would_meet() {
    let sandbox = with_certificates("ecdsa-p256");
    let Some(server) = s_server(&sandbox, "-groups x25519") else { return };
    let (rows, stderr) = failing(&sandbox, &format!("{} --insecure", server.address));
    assert_eq!(
        (column(&rows, "outcome"), column(&rows, "total_ms_p50")[1]),
        (vec!["complete", "alert"], "")
    );
    assert!(stderr.contains("to x25519 by a HelloRetryRequest"), "{stderr}");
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

    let silent = fake_server(|mut socket| drop(std::io::copy(&mut socket, &mut std::io::sink())));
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
    sandbox.refuses("probe http://localhost:1", &["https://"]);
    sandbox.refuses("probe localhost:1 --cafile empty.pem", &["empty.pem", "empty"]);
    sandbox.refuses("probe localhost:1 --groups mlkem786", &["mlkem768"]);
    sandbox.refuses("probe localhost:1 --control mlkem768", &["classical"]);
    assert!(!sandbox.path("pqshake-results").exists());
}
