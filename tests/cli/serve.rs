//! `serve` and `certs`.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use crate::peers::{self, OPENSSL, Running};
use crate::sandbox::{Sandbox, column, parse_csv, skip};

#[test]
fn stock_s_client_verifies_a_hybrid_handshake() {
    let (sandbox, Some(openssl)) = (Sandbox::new(), peers::installed(OPENSSL)) else { return };
    let server = Running::serve(&sandbox, "--sigs mldsa65 --root root.pem");
    assert!(server.address.starts_with("127.0.0.1:"));
    let options = "-groups X25519MLKEM768 -CAfile root.pem -verify_return_error -verify_hostname localhost -brief";
    let said = peers::succeed(
        sandbox.program(openssl, &format!("s_client -connect {} {options}", server.address)),
    );
    assert!(
        said.contains("X25519MLKEM768")
            && said.contains("mldsa65")
            && said.contains("Verification: OK"),
        "{said}"
    );
}

#[test]
fn it_reports_cpu_by_algorithm_and_rude_clients_stall_nobody() {
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--sigs ecdsa-p256,falcon512 --root root.pem --jobs 1");
    let mut rude: Vec<_> = (0..50).map(|_| server.connect()).collect();
    rude[0].write_all(&[22, 3, 1, 2, 0, 1]).unwrap();
    rude[1].write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    let options = "--cafile root.pem --groups x25519,frodo640aes --sigs ecdsa-p256,falcon512 --samples 3 --timeout 100s";
    assert_eq!(
        column(&sandbox.rows(&format!("probe {} {options}", server.address)), "failures"),
        ["0"; 4]
    );

    let log = server.stop();
    assert!(log.contains("1 protocol-error"), "{log}");
    let rows = parse_csv(&log[log.find("group,sig").unwrap()..]);
    // The first is of the browser's offers.
    assert_eq!(
        column(&rows, "group"),
        ["X25519MLKEM768", "frodo640aes", "frodo640aes", "x25519", "x25519"]
    );
    assert_eq!(column(&rows, "sig")[1..], ["ecdsa-p256", "falcon512", "ecdsa-p256", "falcon512"]);
    assert!(
        rows.iter().all(|row| row.number("handshakes") >= 3.0 && row.number("server_cpu_ms") > 0.0),
        "{log}"
    );
}

#[test]
fn written_certificates_serve_over_ipv6_and_are_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.succeed("certs --sigs p256_dilithium2,rsa:2048 --out c");
    let key = "c/p256_dilithium2/key.pem";
    assert_eq!(std::fs::metadata(sandbox.path(key)).unwrap().permissions().mode() & 0o777, 0o600);
    sandbox.refuses("certs --sigs rsa:2048 --out c/rsa-2048", &["root.pem is there already"]);
    sandbox.refuses(&format!("serve --listen 0 --cert c/rsa-2048/chain.pem --key {key}"), &["key"]);

    let server = Running::serve(
        &sandbox,
        &format!("--listen 0 --cert c/p256_dilithium2/chain.pem --key {key}"),
    );
    let rows =
        sandbox.rows(&format!("probe {} --cafile c/p256_dilithium2/root.pem", server.address));
    assert_eq!(
        (column(&rows, "sig"), column(&rows, "verified")),
        (vec!["p256_dilithium2"; 2], vec!["true"; 2])
    );
}

#[test]
fn two_signatures_with_one_type_of_key_are_refused() {
    Sandbox::new().refuses("serve --listen 0 --sigs ecdsa-p256,ecdsa-p384", &["keep one"]);
}

#[test]
fn serve_and_probe_speak_ipv6() {
    if let Err(error) = std::net::TcpListener::bind("[::1]:0") {
        return skip(&format!("there is no IPv6 on loopback: {error}")).unwrap_or(());
    }
    let sandbox = Sandbox::new();
    let server = Running::serve(&sandbox, "--listen [::1]:0 --root root.pem");
    let rows = sandbox.rows(&format!("probe {} --cafile root.pem", server.address));
    assert!(rows[0].text("address").starts_with("[::1]:"));
    assert_eq!(column(&rows, "verified"), ["true"; 2]);
}
