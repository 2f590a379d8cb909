//! What the post-quantum algorithms are compared with is fair, or the results say that it is not.

use std::io::Read;
use std::net::TcpListener;
use std::process::Stdio;

use crate::peers::{self, NGINX, OPENSSL, Running};
use crate::sandbox::{NO_CPU, Row, Sandbox, column, skip, wait_for};

const FEW: &str = "--network ideal --samples 5 --recordings 2";
const SUPERSEDED: &str = "for comparison only";
const GENERIC: &str = "generic code";

fn warned(rows: &[Row], warning: &str) -> Vec<bool> {
    rows.iter().map(|row| row.text("warnings").contains(warning)).collect()
}

#[test]
fn results_and_doctor_say_that_the_curves_have_their_own_code() {
    let sandbox = Sandbox::new();
    let rows = sandbox.rows(&format!("run --groups secp521r1 --sigs ecdsa-p384 {FEW} --out r"));
    assert_eq!([rows[0].text("group_code"), rows[0].text("sig_code")], ["tuned"; 2]);
    assert_eq!(warned(&rows, GENERIC), [false]);
    assert_eq!(
        sandbox.json("r/manifest.json")["environment"]["versions"]["openssl-curves"],
        "tuned"
    );
    let checks = sandbox.rows("doctor");
    let check = checks.iter().find(|check| check.text("check") == "tuned curves").unwrap();
    assert_eq!(check.text("status"), "ok");
}

/// The first release had the generic curves, and made these recordings.
#[test]
fn recordings_of_generic_curves_are_warned_of_wherever_their_time_counts() {
    let sandbox = Sandbox::new();
    let replay = concat!(
        "run --replay '",
        env!("CARGO_MANIFEST_DIR"),
        "/tests/cli/fixtures/generic-curves' --out"
    );
    let rows = sandbox.rows(&format!("{replay} r"));
    assert_eq!(column(&rows, "group"), ["x25519", "secp521r1", "p384_kyber768"]);
    assert_eq!(warned(&rows, GENERIC), [false, true, true]);
    assert!(sandbox.json("r/manifest.json")["warnings"].to_string().contains("make build"));
    assert_eq!(warned(&sandbox.rows(&format!("{replay} untimed {NO_CPU}")), GENERIC), [false; 3]);
}

#[test]
fn todays_hqc_is_selected_and_that_of_2023_is_warned_of() {
    let rows = Sandbox::new().rows(&format!("run --groups hqc1,hqc3,hqc5,p256_hqc1,hqc128 {FEW}"));
    assert_eq!(
        column(&rows, "group_implementation"),
        ["hqc-kem", "hqc-kem", "hqc-kem", "openssl+hqc-kem", "liboqs"]
    );
    assert_eq!(warned(&rows, SUPERSEDED), [false, false, false, false, true]);
    let hello = |row: usize| rows[row].number("client_flight_bytes");
    assert_eq!(hello(4) - hello(0), 2249.0 - 2241.0);
}

#[test]
fn a_superseded_algorithm_is_warned_of_wherever_it_is() {
    let sandbox = Sandbox::new();
    let run = |options: &str| warned(&sandbox.rows(&format!("run {options} {FEW}")), SUPERSEDED);
    let chains = "--chain 'mldsa65>sig>sig,dilithium3>sig>sig,sig>rsa:1024>sig'";
    assert_eq!(run(&format!("--sigs mldsa44 {chains}")), [false, true, true]);
    assert_eq!(run("--groups x25519 --key-shares mlkem768,kyber768"), [false, true]);

    sandbox.succeed("certs --sigs ecdsa-p256 --chain 'sig>rsa:1024>sig' --out c");
    let own = "--cert c/chain.pem --groups x25519 --sigs same,mldsa44";
    assert_eq!(run(own), [true, false]);

    let speed = sandbox.rows("speed --groups mlkem512,kyber512 --samples 2");
    assert_eq!(warned(&speed, SUPERSEDED), [false, false, false, true, true, true]);
    let profile = sandbox.succeed("profile --groups kyber512 --sigs ed25519 --duration 50ms");
    assert!(profile.stderr.contains(SUPERSEDED), "{}", profile.stderr);
}

#[test]
fn an_unlisted_hybrid_runs_replays_is_timed_and_is_named_in_a_capture() {
    let sandbox = Sandbox::new();
    let groups = ["p384_bikel1", "p256_kyber90s768", "x448_kyber512@pqclean"];
    let named = "--groups secp384r1_bikel1,p256_kyber90s768,x448_kyber512@pqclean";
    let rows = sandbox.rows(&format!("run {named} {FEW} --pcap --out r"));
    assert_eq!((column(&rows, "group"), column(&rows, "failures")), (groups.into(), vec!["0"; 3]));
    assert_eq!(
        column(&rows, "group_implementation"),
        ["openssl+liboqs", "openssl+pqclean", "openssl+pqclean"]
    );
    assert_eq!(warned(&rows, SUPERSEDED), [false, true, true]);

    sandbox.succeed("run --replay r --out again");
    assert_eq!(sandbox.succeed("export again").stdout, sandbox.succeed("export r").stdout);
    let speed = sandbox.rows(&format!("speed {named} --samples 2"));
    assert_eq!(column(&speed, "algorithm"), groups.map(|group| [group; 3]).concat());
    let captured = sandbox.rows("analyze r/captures/00000.pcapng");
    assert_eq!(captured[0].text("group"), "p384_bikel1");
}

#[test]
fn an_unlisted_hybrid_is_only_in_its_own_listing_and_is_not_timed_unasked() {
    let sandbox = Sandbox::new();
    let shows = |listing| column(&sandbox.rows(listing), "name").contains(&"p384_bikel1");
    assert_eq!(["list groups", "list kems", "list hybrids"].map(shows), [false, false, true]);
    // Only recorded, the plan is expanded and nothing is timed.
    sandbox
        .write("plan.toml", "[[experiment]]\nkind = 'speed'\n[[experiment]]\ngroups = 'x25519'\n");
    sandbox.succeed("run plan.toml --record-only --recordings 2 --out r");
    assert_eq!(
        sandbox.json("r/manifest.json")["plan"]["primitives"].as_array().unwrap().len(),
        sandbox.rows("list kems").len() + sandbox.rows("list sigs").len()
    );
}

#[test]
fn serve_and_probe_speak_unlisted_hybrids() {
    let sandbox = Sandbox::new();
    let groups = "--groups p384_bikel1,p256_kyber90s768,x25519_hqc5";
    let server = Running::serve(&sandbox, &format!("--root root.pem {groups}"));
    let options = "--cafile root.pem --control none --samples 2 --timeout 100s";
    let rows = sandbox.rows(&format!("probe {} {groups} {options}", server.address));
    assert_eq!(column(&rows, "failures"), ["0"; 3]);
    assert_eq!(warned(&rows, SUPERSEDED), [false, true, false]);
}

#[test]
fn the_module_brings_unlisted_hybrids_to_stock_openssl() {
    let (sandbox, Some(openssl)) = (Sandbox::new(), peers::installed(OPENSSL)) else { return };
    let server = Running::serve(&sandbox, "--root root.pem --groups p384_bikel1,x448_hqc1");
    for group in ["p384_bikel1", "x448_hqc1"] {
        let options = format!("-connect {} -groups {group} -brief", server.address);
        let mut client = sandbox.program(&openssl, &format!("s_client {options}"));
        peers::load_module(&sandbox, &mut client);
        let said = peers::succeed(client);
        assert!(said.contains(group), "{said}");
    }
}

#[test]
fn the_kernel_engine_gives_nginx_an_unlisted_hybrid() {
    let Some((sandbox, _)) = Sandbox::with_kernel().zip(peers::installed(NGINX)) else { return };
    let cell = "--groups p384_bikel1 --rtt 2ms --samples 2 --recordings 2";
    let rows = sandbox.rows(&format!("run --engine kernel --server pqshake,nginx {cell}"));
    assert_eq!(column(&rows, "failures"), ["0"; 2]);
}

#[test]
fn a_browsers_hello_is_as_long_as_chromiums() {
    let sandbox = Sandbox::new();
    let rows = sandbox.rows(&format!("run --groups X25519MLKEM768 --hello browser {FEW}"));
    let ours = rows[0].number("client_flight_bytes");
    assert!((1900.0..=2000.0).contains(&ours), "{ours}");
    let Some(chromiums) = chromiums_hello_bytes(&sandbox) else { return };
    // Chromium's varies by up to 96 bytes from one connection to the next.
    assert!((ours - chromiums).abs() < 128.0, "ours has {ours} bytes, Chromium's {chromiums}");
}

/// With its record's header, to a listener on loopback. No other name resolves.
fn chromiums_hello_bytes(sandbox: &Sandbox) -> Option<f64> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let arguments = format!(
        "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run \
         --no-proxy-server '--host-resolver-rules=MAP www.example.com 127.0.0.1,MAP * ~NOTFOUND' \
         --user-data-dir=profile --dump-dom https://www.example.com:{}/",
        listener.local_addr().unwrap().port()
    );
    let mut command = sandbox.program("chromium", &arguments);
    let Ok(mut chromium) = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn() else {
        return skip("`make test` installs Chromium");
    };
    let mut header = [0; 5];
    wait_for(|| {
        assert!(chromium.try_wait().unwrap().is_none(), "Chromium ended with no hello");
        listener.accept().and_then(|(mut stream, _)| stream.read_exact(&mut header)).ok()
    });
    // Refused from now on, it gives up.
    drop(listener);
    chromium.wait().unwrap();
    Some(5.0 + f64::from(u16::from_be_bytes([header[3], header[4]])))
}

#[test]
fn quic_pads_each_datagram_of_a_hello() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("run --groups x25519,X25519MLKEM768 --sigs rsa:4096 {FEW} --out r"));
    let rows = sandbox.rows("report r --section amplification");
    let ratio = |row: &Row| format!("{:.2}", row.number("quic_ratio"));
    assert_eq!(Vec::from_iter(rows.iter().map(ratio)), ["4.21", "2.56"]);
    assert_eq!(column(&rows, "over_quic_limit"), ["true", "false"]);
}
