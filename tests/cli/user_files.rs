//! Audience tables and certificate files as people really save them.

use crate::sandbox::{NO_CPU, Output, Sandbox, in_one_line, parse_csv};

/// With a copy of `tests/cases`.
pub fn with_cases() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        let file = file.unwrap();
        std::fs::copy(file.path(), sandbox.path("").join(file.file_name())).unwrap();
    }
    sandbox
}

fn advise(sandbox: &Sandbox, options: &str) -> Output {
    sandbox.succeed(&format!("advise {options} {NO_CPU} --format csv"))
}

#[test]
fn a_point_that_may_mark_thousands_is_refused() {
    let mentions = ["line 2", "\"50.000\"", "thousands separator", "write 50000 or"];
    with_cases().refuses("advise --audience audience-dot-thousands.tsv", &mentions);
}

#[test]
fn a_total_is_no_network_and_a_name_may_span_lines() {
    for file in ["audience-total-row.csv", "audience-quoted-newline.csv"] {
        let options = format!("advise --audience {file} --chain leaf");
        let advice = with_cases().succeed(&options).stdout;
        let words = in_one_line(&advice);
        assert!(words.contains("a blend of 2 networks"), "{advice}");
    }
}

#[test]
fn a_network_that_looks_like_a_comment_is_not_skipped_unseen() {
    let stderr = advise(&with_cases(), "--audience audience-hash-name.csv --chain leaf").stderr;
    assert!(stderr.contains("line 2: \"# 1 office\" is skipped"), "{stderr}");
}

#[test]
fn a_leaf_without_its_issuer_is_called_too_hopeful() {
    let sandbox = with_cases();
    let is_warned =
        |text: &str| text.contains("Example Issuing CA") && text.contains("too hopeful");
    assert!(is_warned(&advise(&sandbox, "--cert leaf-only.pem").stderr));

    let run = |file: &str| {
        let options =
            format!("--cert {file}.pem --sigs mldsa44 --samples 2 --recordings 2 --out {file}");
        let Output { stdout, stderr, .. } = sandbox.succeed(&format!("run {options} --format csv"));
        let saved = sandbox.json(&format!("{file}/manifest.json"))["warnings"].to_string();
        (
            parse_csv(&stdout)[0].number("server_flight_bytes"),
            [is_warned(&stderr), is_warned(&saved)],
        )
    };
    let (alone, whole) = (run("leaf-only"), run("leaf-and-intermediate"));
    assert_eq!((alone.1, whole.1), ([true; 2], [false; 2]));
    assert!(whole.0 - alone.0 > 1312.0 + 2420.0, "a key and a signature are missing");
}

#[test]
fn a_root_that_signs_directly_needs_no_warning_and_one_beyond_a_gap_gets_it() {
    let sandbox = Sandbox::new();
    let is_warned = |chain: &str, kept: usize| {
        let out = format!("c{kept}");
        sandbox.succeed(&format!("certs --sigs ed25519 --chain {chain} --out {out}"));
        let sent = sandbox.read(&format!("{out}/chain.pem"));
        let sent: String = sent.split_inclusive("END CERTIFICATE-----\n").take(kept).collect();
        sandbox.write("file.pem", sent + &sandbox.read(&format!("{out}/root.pem")));
        let twin = sandbox.succeed(&format!("certs --cert file.pem --sigs same --out twin{kept}"));
        twin.stderr.contains("too hopeful")
    };
    assert_eq!((is_warned("leaf", 1), is_warned("sig>sig>sig>sig", 2)), (false, true));
}
