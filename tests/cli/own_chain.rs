//! `--cert`, with chains that stock OpenSSL made.

use openssl::x509::X509;

use crate::peers::{self, OPENSSL};
use crate::sandbox::{Sandbox, column};

const LEAF: &str = "-addext subjectAltName=DNS:*.shop.example,DNS:shop.example -addext basicConstraints=critical,CA:false \
                    -addext keyUsage=critical,digitalSignature -addext 1.2.3.4=critical,ASN1:UTF8String:odd";

/// Leaves `root.pem`, `ca.pem`, `leaf.pem`, their keys, and `chain.pem` with the last two.
fn issue(root: &str, ca: &str, leaf: &str) -> Option<Sandbox> {
    let (sandbox, openssl) = (Sandbox::new(), peers::installed(OPENSSL)?);
    for (name, issuer, options) in [
        ("root", "", root.into()),
        ("ca", "root", ca.into()),
        ("leaf", "ca", format!("{leaf} {LEAF}")),
    ] {
        let signing = if issuer.is_empty() {
            String::new()
        } else {
            format!("-CA {issuer}.pem -CAkey {issuer}.key")
        };
        let files = format!("-subj /O=Shop/CN={name} -noenc -keyout {name}.key -out {name}.pem");
        peers::succeed(
            sandbox.program(&openssl, &format!("req -x509 {files} {signing} -newkey {options}")),
        );
    }
    sandbox.write("chain.pem", sandbox.read("leaf.pem") + &sandbox.read("ca.pem"));
    Some(sandbox)
}

fn certificates(sandbox: &Sandbox, file: &str) -> Vec<X509> {
    X509::stack_from_pem(sandbox.read(file).as_bytes()).unwrap()
}

#[test]
fn a_twin_with_the_same_keys_has_the_size_and_names_of_each_original() {
    let curve = |name| format!("ec -pkeyopt ec_paramgen_curve:{name}");
    for (root, ca, leaf) in [
        ("rsa:3072", "rsa:2048", "rsa:2560"),
        (&*curve("P-384"), &*curve("P-521"), &*curve("P-256")),
        (
            "rsa:2048",
            "rsa:2048 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:-1",
            "ed25519 -sha384",
        ),
        ("ML-DSA-65", "ed448", "ML-DSA-44"),
    ] {
        let Some(sandbox) = issue(root, ca, leaf) else { return };
        sandbox.succeed("certs --cert chain.pem --sigs same --out twin");
        let (originals, twins) =
            (certificates(&sandbox, "chain.pem"), certificates(&sandbox, "twin/chain.pem"));
        assert_eq!(twins.len(), 2);
        for (original, twin) in originals.iter().zip(&twins) {
            let [size, twins_size] = [original, twin].map(|each| each.to_der().unwrap().len());
            assert!(
                size.abs_diff(twins_size) <= (size / 50).max(16),
                "{root} {ca} {leaf}: {size} and {twins_size}"
            );
            assert_eq!(
                original.subject_name().to_der().unwrap(),
                twin.subject_name().to_der().unwrap()
            );
        }
        assert_eq!(
            column(
                &sandbox.rows(
                    "run --cert chain.pem --sigs same,mldsa44 --ocsp --samples 2 --recordings 2"
                ),
                "failures"
            ),
            ["0"; 2]
        );
    }
}

#[test]
fn scts_are_signed_anew_with_the_swept_signature() {
    let sandbox = Sandbox::new();
    sandbox.succeed("certs --sigs ed25519 --scts 3 --out c");
    let rows =
        sandbox.rows("run --cert c/chain.pem --sigs same,mldsa44 --samples 2 --recordings 2");
    assert_eq!(column(&rows, "scts"), ["3"; 2]);
    // Two keys, and six signatures with that of the handshake; lengths and records take a little more.
    let growth = rows[1].number("server_flight_bytes") - rows[0].number("server_flight_bytes");
    assert!(
        (0.0..150.0).contains(&(growth - 2.0 * (1312.0 - 32.0) - 6.0 * (2420.0 - 64.0))),
        "{growth}"
    );
}

#[test]
fn a_chain_is_read_however_it_was_saved_and_its_key_is_never_copied() {
    let Some(sandbox) = issue("ed25519", "ed448", "ed25519") else { return };
    let [root, ca, leaf, key] =
        ["root.pem", "ca.pem", "leaf.pem", "leaf.key"].map(|name| sandbox.read(name));
    peers::succeed(
        sandbox.program(peers::path(OPENSSL), "crl2pkcs7 -nocrl -certfile chain.pem -out p7b"),
    );
    peers::succeed(sandbox.program(
        peers::path(OPENSSL),
        "crl2pkcs7 -nocrl -certfile chain.pem -outform der -out p7c",
    ));
    sandbox.write(
        "der",
        certificates(&sandbox, "chain.pem")
            .iter()
            .flat_map(|each| each.to_der().unwrap())
            .collect::<Vec<_>>(),
    );
    sandbox.write("windows", format!("\u{feff}{leaf}{ca}").replace('\n', "\r\n"));
    sandbox.write(
        "utf16",
        format!("\u{feff}{leaf}{ca}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    sandbox.write("showcerts", format!("CONNECTED(3)\n---\nCertificate chain\n 0 s:CN=leaf\n{leaf} 1 s:CN=ca\n{ca}---\nServer certificate\n{leaf}"));
    sandbox.write("jumbled", format!("{root}{key}{ca}{leaf}"));
    let summary = |file: &str| {
        let row = &sandbox.rows(&format!(
            "run --cert {file} --sigs same --samples 2 --recordings 2 --out r-{file}"
        ))[0];
        ["cert", "chain", "server_flight_bytes"].map(|name| row.text(name).to_string())
    };
    let clean = summary("chain.pem");
    for file in ["p7b", "p7c", "der", "windows", "utf16", "showcerts", "jumbled"] {
        assert_eq!(summary(file), clean, "{file}");
    }
    assert!(!sandbox.read("r-jumbled/plan.toml").contains(key.lines().nth(1).unwrap()));
    std::fs::remove_file(sandbox.path("jumbled")).unwrap();
    assert_eq!(sandbox.rows("run --replay r-jumbled --rtt 9ms")[0].text("cert"), clean[0]);

    sandbox.write("cut", format!("{leaf}{}", &ca[..ca.len() / 2]));
    sandbox.refuses("run --cert cut", &["cut", "END line"]);
    sandbox.refuses("run --cert leaf.key", &["PRIVATE KEY and no certificate"]);
    sandbox.refuses("run --cert ca.pem", &["only authorities"]);
    sandbox.refuses("run --cert chain.pem --chain 'mldsa65>sig'", &["3 levels"]);
}

#[test]
fn an_algorithm_that_we_lack_is_named_and_a_self_signed_leaf_will_do() {
    let Some(sandbox) =
        issue("ed25519", "ec -pkeyopt ec_paramgen_curve:brainpoolP256r1", "ed25519")
    else {
        return;
    };
    let output =
        sandbox.succeed("run --cert chain.pem --sigs same,mldsa44 --samples 2 --recordings 2");
    assert!(output.stderr.contains("lacks its algorithm brainpoolP256r1"), "{}", output.stderr);
    assert_eq!(
        sandbox.rows("run --cert root.pem --sigs mldsa44 --scts 1 --samples 2 --recordings 2")[0]
            .text("failures"),
        "0"
    );
}
