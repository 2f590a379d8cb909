//! `probe`'s verdicts, on a fleet with a real server for each verdict and each fault.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::peers::{self, OPENSSL, Running};
use crate::sandbox::{Output, Sandbox, column, in_one_line, parse_csv};
use crate::servers::{self, haproxy, middlebox, middlebox_at, own_ip, silent_server};

/// A host's line in the list, its verdict, the kinds of its findings, and words of its remedy.
type Expected = (String, &'static str, &'static str, &'static str);

struct Fleet<'a> {
    sandbox: &'a Sandbox,
    running: Vec<Running>,
    expected: Vec<Expected>,
}

impl Fleet<'_> {
    fn keep(&mut self, server: Running) -> String {
        self.running.push(server);
        self.running[self.running.len() - 1].address.clone()
    }

    fn s_server(&mut self, options: &str) -> String {
        self.keep(Running::s_server(self.sandbox, &format!("-www {options}")).unwrap())
    }

    fn nginx(&mut self, directives: &str) -> String {
        self.keep(Running::nginx(self.sandbox, directives).unwrap())
    }

    fn haproxy(&mut self, rules: &str) -> String {
        self.keep(haproxy(self.sandbox, "", &format!("\n{rules}")))
    }

    /// The host is given the certificates' name.
    fn expect(
        &mut self,
        address: &str,
        verdict: &'static str,
        kinds: &'static str,
        remedy: &'static str,
    ) {
        self.expected.push((format!("{address} localhost"), verdict, kinds, remedy));
    }
}

/// Adds `expired.pem` and `certs/weak`, and puts all the roots in `roots.pem`.
fn issue_faulty_certificates(sandbox: &Sandbox) {
    let new = "req -x509 -config /dev/null -noenc -newkey ec -pkeyopt group:P-256";
    let past = "-not_before 20200101000000Z -not_after 20200401000000Z";
    for arguments in [
        "-subj /CN=Root -addext basicConstraints=CA:true -keyout ca.key -out ca.pem".to_string(),
        format!(
            "-subj /CN=a -addext subjectAltName=DNS:localhost -CA ca.pem -CAkey ca.key {past} -keyout expired.key -out expired.pem"
        ),
    ] {
        peers::succeed(sandbox.program(peers::path(OPENSSL), &format!("{new} {arguments}")));
    }
    sandbox.succeed("certs --sigs rsa:1024 --chain leaf --out certs/weak");
    sandbox.write(
        "roots.pem",
        ["ca.pem", "certs/root.pem", "certs/weak/chain.pem"]
            .map(|file| sandbox.read(file))
            .concat(),
    );
}

fn add_servers(fleet: &mut Fleet) {
    const EXPIRED: &str = "-cert expired.pem -key expired.key";
    const KEY: &str = "-key certs/key.pem";
    for (options, verdict, kinds, remedy) in [
        ("-groups X25519:X25519MLKEM768", "ready", "", ""),
        ("-verify 1", "ready", "asks-for-client-certificate", "--client-cert"),
        (
            &format!("-cert certs/chain.pem -cert_chain certs/chain.pem {KEY}"),
            "ready",
            "repeated-certificate",
            "duplicate",
        ),
        (
            "-groups X25519:X25519MLKEM768 -serverpref",
            "not-preferred",
            "not-preferred",
            "rank the hybrid first",
        ),
        (
            "-groups SecP384r1MLKEM1024:X25519",
            "not-preferred",
            "not-preferred",
            "rank the hybrid first",
        ),
        ("-groups MLKEM1024", "not-preferred", "no-browser-group", "add X25519MLKEM768"),
        ("-groups X25519:P-256", "classical", "classical", "turn on X25519MLKEM768"),
        ("-groups P-384", "classical", "classical | retry", "turn on X25519MLKEM768"),
        ("-groups P-521", "classical", "classical | no-browser-group", "turn on X25519MLKEM768"),
        ("-Verify 1", "needs-client-certificate", "needs-client-certificate", "--client-cert"),
        (EXPIRED, "unverified", "expired", "renew"),
        (
            &format!("{EXPIRED} -groups X25519"),
            "unverified",
            "expired | classical",
            "renew the certificate | turn on",
        ),
        (
            &format!("-cert certs/chain.pem {KEY}"),
            "unverified",
            "incomplete-chain",
            "send the intermediate",
        ),
        (
            "-cert certs/weak/chain.pem -key certs/weak/key.pem -cipher ALL:@SECLEVEL=1",
            "ready",
            "weak-key",
            "2,048",
        ),
        ("-tls1_2", "tls1.2-only", "tls1.2-only", "turn on TLS 1.3"),
        (
            "-tls1_2 -Verify 1",
            "tls1.2-only",
            "tls1.2-only | needs-client-certificate",
            "turn on TLS 1.3",
        ),
        (
            "-tls1 -cipher ALL:@SECLEVEL=0",
            "tls1.2-only",
            "refuses-browsers | tls1.2-only",
            "turn on TLS 1.3",
        ),
    ] {
        let address = fleet.s_server(options);
        fleet.expect(&address, verdict, kinds, remedy);
    }
    for (directives, verdict, kinds, remedy) in [
        (
            "ssl_verify_client on; ssl_client_certificate roots.pem;",
            "ready",
            "asks-for-client-certificate",
            "--client-cert",
        ),
        (
            "ssl_ecdh_curve X25519:X25519MLKEM768; ssl_prefer_server_ciphers on;",
            "not-preferred",
            "not-preferred",
            "slash",
        ),
        ("ssl_protocols TLSv1.2;", "tls1.2-only", "tls1.2-only", "turn on TLS 1.3"),
        ("ssl_reject_handshake on;", "unreachable", "unknown-name", "--sni"),
    ] {
        let address = fleet.nginx(directives);
        fleet.expect(&address, verdict, kinds, remedy);
    }
    let plain = fleet.haproxy("mode http");
    fleet.expect(&plain, "unreachable", "plain-http", "HTTPS port");
    fleet.expect(&format!("{}:1", own_ip()), "unreachable", "closed-port", "server is running");
    fleet.expect(&silent_server(), "unreachable", "silent", "--timeout");
}

fn add_middleboxes(fleet: &mut Fleet, hybrid: &str, classical: &str) {
    const UPDATE: &str = "update the middlebox";
    let wait = "tcp-request inspect-delay 10m";
    let accept = "tcp-request content accept if { req.ssl_hello_type 1 }";
    let resets = fleet.haproxy(&format!(
        "{wait}\ntcp-request content reject if {{ req.payload(3,2),hex,hex2i gt 1500 }}\n{accept}\nserver a {hybrid}"
    ));
    fleet.expect(&resets, "breaks-on-large-hello", "large-hello", UPDATE);
    let stalls = fleet.haproxy(&format!("{wait}\n{accept} {{ req.len le 1500 }}\ntcp-request content reject if WAIT_END\nserver a {hybrid}"));
    fleet.expect(&stalls, "breaks-on-large-hello", "large-hello", UPDATE);
    let is_whole = |first: &[u8]| {
        first.len() >= 5 && first.len() == 5 + usize::from(u16::from_be_bytes([first[3], first[4]]))
    };
    fleet.expect(
        &middlebox_at("127.0.0.1:0", classical, is_whole),
        "breaks-on-large-hello",
        "split-hello | classical",
        UPDATE,
    );

    let balancer = fleet.haproxy(&format!(
        "balance roundrobin\nserver a {classical}\nserver b {classical}\nserver c {hybrid}"
    ));
    fleet.expect(&balancer, "inconsistent", "inconsistent | classical", "each backend");
    // Every other connection, and one in five.
    for period in [2, 5] {
        let count = Arc::new(AtomicUsize::new(0));
        let flaky = middlebox_at("127.0.0.1:0", hybrid, move |_| {
            !count.fetch_add(1, Ordering::Relaxed).is_multiple_of(period)
        });
        fleet.expect(&flaky, "inconsistent", "inconsistent", "each backend");
    }

    let has = |hello: &[u8], bytes: &[u8]| hello.windows(bytes.len()).any(|window| window == bytes);
    // A key share's group and length.
    let closes = middlebox_at("127.0.0.1:0", classical, move |hello| {
        has(hello, &[0, 0x1d, 0, 32]) || hello.len() > 1460
    });
    fleet.expect(&closes, "classical", "classical", "turn on X25519MLKEM768");
    let chokes =
        middlebox_at("127.0.0.1:0", hybrid, move |hello| !has(hello, &[0x11, 0xec, 0x04, 0xc0]));
    fleet.expect(&chokes, "classical", "breaks-on-hybrid", UPDATE);
    // Rate limits, which run out after a browser's offers.
    for server in [classical, hybrid] {
        let count = Arc::new(AtomicUsize::new(0));
        let limited = middlebox_at("127.0.0.1:0", server, move |_| {
            count.fetch_add(1, Ordering::Relaxed) < 16
        });
        fleet.expect(&limited, "inconsistent", "inconsistent", "rate limit");
    }
}

/// Gives the hosts file that the names are in.
fn add_names(fleet: &mut Fleet, hybrid: &str, classical: &str) -> String {
    let mut hosts = String::new();
    let mut name = |name: &str, on_ipv6: Option<&str>, on_ipv4: &[Option<&str>]| {
        let pass = |address: String, server| middlebox_at(&address, server, |_| true);
        let ipv6 = on_ipv6.map(|server| pass("[::1]:0".into(), server));
        let port = ipv6.as_ref().map_or("1024", |address| address.rsplit(':').next().unwrap());
        hosts += &format!("::1 {name}\n");
        for (ip, server) in on_ipv4.iter().map(|server| (own_ip(), server)) {
            hosts += &format!("{ip} {name}\n");
            if let Some(server) = server {
                pass(format!("{ip}:{port}"), server);
            }
        }
        format!("{name}:{port}")
    };
    let (hybrid, classical) = (Some(hybrid), Some(classical));
    let differ = "addresses-differ | classical";
    fleet.expect(
        &name("families.test", classical, &[hybrid]),
        "inconsistent",
        differ,
        "same TLS settings",
    );
    fleet.expect(
        &name("backends.test", hybrid, &[classical, classical]),
        "inconsistent",
        differ,
        "same TLS settings",
    );
    fleet.expect(
        &name("one-down.test", hybrid, &[hybrid, None]),
        "inconsistent",
        "dead-address",
        "DNS",
    );
    fleet.expect(&name("no-ipv6.test", None, &[hybrid]), "ready", "dead-address", "DNS");
    let alike = name("alike.test", hybrid, &[hybrid, hybrid]);
    fleet.expect(&alike, "ready", "", "");
    fleet.expect(&alike.replace("alike.test", "[::1%lo]"), "ready", "", "");
    fleet.expected.push((alike, "unverified", "wrong-name", "--sni"));
    fleet.expect("unknown.test:443", "unreachable", "unknown-host", "spelling");
    hosts
}

#[test]
fn each_host_gets_its_verdict_findings_and_remedy() {
    let Some(sandbox) = servers::sandbox() else { return };
    issue_faulty_certificates(&sandbox);
    let mut fleet = Fleet { sandbox: &sandbox, running: Vec::new(), expected: Vec::new() };
    let (hybrid, classical) = (fleet.nginx(""), fleet.nginx("ssl_ecdh_curve X25519:P-256;"));
    fleet.expect(&hybrid, "ready", "", "");
    add_servers(&mut fleet);
    add_middleboxes(&mut fleet, &hybrid, &classical);
    sandbox.write("etc-hosts", add_names(&mut fleet, &hybrid, &classical));
    sandbox.write("nsswitch", "hosts: files\n");
    sandbox.write(
        "list",
        fleet.expected.iter().map(|(line, ..)| format!("{line}\n")).collect::<String>(),
    );

    let mounts = "mount --bind etc-hosts /etc/hosts && mount --bind nsswitch /etc/nsswitch.conf";
    let probe = "probe --hosts list --cafile roots.pem --timeout 8s --out results --require ready";
    let pqshake = env!("CARGO_BIN_EXE_pqshake");
    let mut command = sandbox.program(
        "unshare",
        &format!("-Urm sh -c '{mounts} && exec \"$0\" \"$@\"' '{pqshake}' {probe}"),
    );
    let Output { status, stdout, stderr } =
        command.env("RESOLV_MULTI", "on").output().unwrap().into();
    println!("{stdout}{stderr}");
    assert_eq!(status, Some(3));

    let rows = parse_csv(&sandbox.read("results/hosts.csv"));
    assert_eq!(rows.len(), fleet.expected.len());
    for (row, (line, verdict, kinds, remedy)) in rows.iter().zip(&fleet.expected) {
        // s_server leaves Nagle's algorithm on, which a busy machine may hide.
        let found = row.text("finding_kinds").split(" | ").filter(|kind| *kind != "nagle-stall");
        let found = Vec::from_iter(found).join(" | ");
        assert_eq!(
            [row.text("server"), row.text("verdict"), &found],
            [line, *verdict, *kinds],
            "{row:?}"
        );
        assert!(row.text("remedy").contains(remedy), "{row:?}");
        assert!(stdout.lines().any(|shown| shown.starts_with(line) && shown.contains(verdict)));
    }
    let summary = sandbox.read("results/summary.csv");
    for cell in parse_csv(&summary) {
        let host = rows.iter().find(|row| row.text("server") == cell.text("server")).unwrap();
        let columns = ["verdict", "findings", "remedy", "browser_group"];
        assert_eq!(columns.map(|name| cell.text(name)), columns.map(|name| host.text(name)));
        assert!(
            !cell.text("warnings").contains("--control")
                || ["classical", "not-preferred"].contains(&cell.text("verdict")),
            "{cell:?}"
        );
    }
    assert!(!summary.contains("--insecure"));
    assert_eq!(
        column(&rows, "browser_group")[..5],
        ["X25519MLKEM768", "X25519MLKEM768", "X25519MLKEM768", "X25519MLKEM768", "x25519"]
    );

    let tally = sandbox.rows("report results --section tally");
    for row in &tally {
        let hosts = fleet
            .expected
            .iter()
            .filter(|(_, verdict, ..)| *verdict == row.text("verdict"))
            .count();
        let words = format!("{hosts} {}", row.text("verdict"));
        assert!(hosts > 0 && row.number("hosts") == hosts as f64, "{row:?}");
        assert!(in_one_line(&stdout).contains(&words));
        assert!(sandbox.read("results/report.html").contains(&words));
    }
}

#[test]
fn require_alone_decides_the_exit_status() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--groups x25519 --root root.pem");
    let status = |more: &str| {
        sandbox.run(&format!("probe {} --cafile root.pem {more}", server.address)).status
    };
    assert_eq!(
        ["", "--require ready", "--require ready,classical"].map(status),
        [1, 3, 0].map(Some)
    );
}

#[test]
fn a_client_certificate_gets_past_the_refusal_if_the_server_trusts_it() {
    let Some(sandbox) = servers::sandbox() else { return };
    let new = "req -x509 -config /dev/null -noenc -newkey ec -pkeyopt group:P-256 -subj /CN=client";
    peers::succeed(
        sandbox.program(peers::path(OPENSSL), &format!("{new} -keyout own.key -out own.pem")),
    );
    let server =
        Running::s_server(&sandbox, "-www -Verify 1 -verify_return_error -CAfile own.pem").unwrap();
    let probe = |more: &str| {
        let output = sandbox
            .run(&format!("probe {} --cafile certs/root.pem --format csv {more}", server.address));
        let row = parse_csv(&output.stdout).remove(1);
        (
            output.status.unwrap(),
            ["verdict", "outcome", "handshake"].map(|name| row.text(name)).join(" "),
            row,
        )
    };
    for (more, status, expected, finding) in [
        ("", 1, "needs-client-certificate alert full", "certificate required"),
        (
            "--client-cert certs/both.pem",
            1,
            "needs-client-certificate alert full",
            "refuses the given",
        ),
        ("--client-cert own.pem --client-key own.key", 0, "ready complete mutual", ""),
    ] {
        let (got_status, got, row) = probe(more);
        assert_eq!((got_status, &*got), (status, expected));
        assert!(row.text("findings").contains(finding));
    }
}

#[test]
fn a_stall_after_finished_is_named_only_where_nagle_is_on() {
    let Some(sandbox) = servers::sandbox() else { return };
    let has_stall = |server: &Running, scheme: &str| {
        let rows = sandbox
            .rows(&format!("probe {scheme}{} --cafile certs/root.pem --per-host", server.address));
        rows[0].text("findings").contains("Nagle") && rows[0].text("remedy").contains("TCP_NODELAY")
    };
    let (prompt, stalling) =
        (Running::nginx(&sandbox, ""), Running::nginx(&sandbox, "tcp_nodelay off;"));
    for scheme in ["", "https://"] {
        assert!(!has_stall(prompt.as_ref().unwrap(), scheme));
        // A busy machine may hide the stall, but cannot make one up.
        assert!((0..30).any(|_| has_stall(stalling.as_ref().unwrap(), scheme)), "{scheme}");
    }
}

#[test]
fn each_entry_of_a_list_has_its_own_protocols_and_name() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--name a.test --root root.pem");
    let hellos = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&hellos);
    let watched = middlebox(&server, move |hello| {
        seen.lock().unwrap().push(String::from_utf8_lossy(hello).into_owned());
        true
    });
    let mut probe = sandbox.command(
        "probe --hosts - --sni a.test --cafile root.pem --format csv --require ready,unverified",
    );
    let mut probe =
        probe.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    write!(
        probe.stdin.take().unwrap(),
        "https://{0}/\n{watched}\n{watched}\tb.test\n{0}\n{watched}\n",
        server.address
    )
    .unwrap();
    let output = Output::from(probe.wait_with_output().unwrap());
    let rows = Vec::from_iter(parse_csv(&output.stdout).into_iter().step_by(2));
    assert_eq!((output.status, column(&rows, "alpn")), (Some(0), vec!["http/1.1", "", "", ""]));
    assert_eq!(column(&rows, "server_name"), ["a.test", "a.test", "b.test", "a.test"]);
    assert_eq!(column(&rows, "verdict"), ["ready", "ready", "unverified", "ready"]);
    assert_eq!(rows[0].text("server"), format!("https://{}", rows[3].text("server")));
    let hellos = hellos.lock().unwrap();
    assert!(
        hellos.iter().any(|hello| hello.contains("b.test"))
            && hellos.iter().all(|hello| !hello.contains("http/1.1"))
    );
}

#[test]
fn a_browsers_offer_has_chromes_size() {
    let sandbox = Sandbox::new();
    let (server, largest) = (Running::serve(&sandbox, ""), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&largest);
    let watched = middlebox(&server, move |hello| {
        seen.fetch_max(hello.len(), Ordering::Relaxed);
        true
    });
    sandbox.succeed(&format!(
        "probe https://{watched} --insecure --sni www.example.com --require ready"
    ));
    assert_eq!(largest.load(Ordering::Relaxed), 1955);
}
