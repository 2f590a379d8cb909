//! Schemes that a plan declares by their sizes and times.

use crate::sandbox::*;

const COPIES: &str = "samples = 20\nrecordings = 4\n
[schemes.mykem]
kind = 'kem'\nlevel = 3\npublic-key = 1184\nciphertext = 1088
keygen = '10s'\nencapsulate = '20s'\ndecapsulate = '40s'
[schemes.mysig]
kind = 'signature'\nlevel = 2\npublic-key = 1312\nsignature = 2420\nsign = '1ms'\nverify = '1ms'
";

fn with_plan(plan: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", plan);
    sandbox
}

fn quick_copies() -> String {
    COPIES.replace("0s'", "0us'")
}

fn sizes(row: &Row) -> [&str; 2] {
    ["client_flight_bytes", "server_flight_bytes"].map(|column| row.text(column))
}

#[test]
fn a_declared_copy_has_the_real_ones_bytes_in_hybrids_chains_and_both_transports() {
    let sandbox = with_plan(&quick_copies());
    let rest = "--transport tcp,quic --chain web,mtc,raw --cosigner-sig sig";
    let run = |names: &str| sandbox.rows(&format!("run plan.toml {names} {rest}"));
    let real = run("--groups mlkem768,X25519MLKEM768 --sigs mldsa44");
    let copy = run("--groups mykem,x25519_mykem --sigs mysig");
    assert_eq!(real.len(), 12);
    assert_eq!(Vec::from_iter(copy.iter().map(sizes)), Vec::from_iter(real.iter().map(sizes)));
    assert_eq!(column(&copy[..2], "group_implementation"), ["declared", "openssl+declared"]);
}

#[test]
fn declared_times_fall_on_the_side_that_spends_them() {
    let row = &with_plan(COPIES).rows("run plan.toml --groups mykem --chain leaf")[0];
    let seconds = |column| (row.number(column) / 1e3).round();
    assert_eq!(["client_cpu_ms", "server_cpu_ms", "total_ms_p50"].map(seconds), [50.0, 20.0, 70.0]);
}

#[test]
fn a_declared_scheme_takes_its_time_live_and_runs_on_ns3_and_in_nginx() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let Some(_) = crate::peers::installed(crate::peers::NGINX) else { return };
    sandbox.write("plan.toml", quick_copies().replace("'20us'", "'30ms'"));
    let run = "run plan.toml --groups p256_mykem --sigs p256_mysig --rtt 10ms --samples 4";
    let rows = sandbox.rows(&format!("{run} --engine kernel,ns3 --server pqshake,nginx"));
    assert_eq!(column(&rows, "failures"), ["0"; 4]);
    assert!(rows.iter().all(|row| row.number("total_ms_min") > 50.0), "{rows:?}");
    assert!(rows[0].number("server_cpu_ms") >= 30.0);
}

#[test]
fn a_declared_scheme_says_so_in_every_output() {
    let sandbox = with_plan(&quick_copies());
    let run = "run plan.toml --groups x25519,x25519_mykem --rtt 10ms --loss 0,1%";
    let mut outputs = vec![sandbox.succeed(&format!("{run} --out a")).stdout];
    sandbox.succeed("report a");
    for command in [
        "report a --format latex",
        "report a --format markdown",
        "report a --section loss",
        "explain a --cell 1",
        "compare a a",
        "speed --schemes plan.toml --groups mykem --samples 3",
        "profile --schemes plan.toml --groups mykem --duration 20ms",
    ] {
        outputs.push(sandbox.succeed(command).stdout);
    }
    outputs.extend(["a/report.html", "a/tables.tex"].map(|file| sandbox.read(file)));
    for output in outputs {
        assert!(in_one_line(&output).contains("mykem is declared"), "{output}");
    }
    let samples = parse_csv(&sandbox.succeed("export a").stdout);
    assert!(
        samples
            .iter()
            .all(|row| (row.text("declared") == "mykem") == (row.text("group") != "x25519"))
    );
    assert!(sandbox.rows("report a")[1].text("warnings").contains("declared"));
    let listed = sandbox.rows("list groups --schemes plan.toml");
    assert_eq!(listed.last().unwrap().text("implementation"), "declared");
}

#[test]
fn a_declared_scheme_never_meets_a_network_or_a_key_file() {
    let sandbox = with_plan(COPIES);
    for command in [
        "serve --port 0 --duration 1s --groups x25519_mykem",
        "serve --port 0 --duration 1s --sigs mysig",
        "serve --port 0 --duration 1s --chain mysig>sig",
        "serve --port 0 --duration 1s --chain mtc --cosigner-sig mysig",
        "certs --sigs p256_mysig",
        "probe localhost:1 --groups mykem",
    ] {
        sandbox.refuses(&format!("{command} --schemes plan.toml"), &["declared", "no security"]);
    }
}

#[test]
fn sizes_and_times_are_swept_wherever_the_scheme_is_named() {
    let plan = quick_copies()
        .replace("= 2420", "= [1000, 3000]")
        .replace("sign = '1ms'", "sign = ['1ms', '2s']");
    let sandbox = with_plan(&plan);
    let rows = sandbox.rows("run plan.toml --sigs ed25519,mysig --chain raw --out a");
    assert_eq!(column(&rows, "sig_scheme"), ["ed25519", "mysig", "mysig", "mysig", "mysig"]);
    assert_eq!(column(&rows, "sig_signature_bytes"), ["64", "1000", "1000", "3000", "3000"]);
    assert_eq!(column(&rows, "sig_sign_ms"), ["", "1", "2000", "1", "2000"]);
    assert_eq!(rows[4].text("sig"), "mysig[signature=3000 sign=2s]");
    assert_eq!(
        rows[3].number("server_flight_bytes") - rows[1].number("server_flight_bytes"),
        2000.0
    );
    assert_eq!(
        column(&sandbox.rows("run --replay a"), "total_ms_p50"),
        column(&rows, "total_ms_p50")
    );

    let chains = sandbox.rows("run plan.toml --sigs ed25519 --chain mysig>mysig>sig");
    assert_eq!(chains.len(), 4);
    assert_eq!(
        chains[2].number("server_flight_bytes") - chains[0].number("server_flight_bytes"),
        4000.0
    );
    let baseline = "run plan.toml --sigs mysig --baseline";
    sandbox
        .refuses(&format!("{baseline} sig=mysig"), &["is swept", "mysig[signature=1000 sign=1ms]"]);
    sandbox.refuses("report a --baseline mysig", &["is swept"]);
    let rows = sandbox.rows(&format!("{baseline} 'mysig[signature=3000 sign=1ms]'"));
    assert_eq!(column(&rows, "baseline_cell"), ["2"; 4]);
}

#[test]
fn a_key_of_megabytes_fits_a_chain_and_a_hello_that_stalls_quic_is_a_result() {
    let sandbox = with_plan(&quick_copies().replace("1312", "2000000").replace("1184", "40000"));
    let row =
        &sandbox.rows("run plan.toml --sigs mysig --chain leaf --samples 2 --recordings 2")[0];
    assert!(row.number("server_flight_bytes") > 2e6);
    let row = &sandbox.rows("run plan.toml --groups mykem --transport quic --rtt 10ms")[0];
    assert!(row.text("failures") == "20" && row.text("warnings").contains("stalls"), "{row:?}");
}

#[test]
fn transcripts_of_another_definition_are_not_used() {
    let sandbox = with_plan(&quick_copies());
    sandbox.succeed("run plan.toml --groups mykem --out a");
    sandbox.write("plan.toml", quick_copies().replace("1088", "1089"));
    for flags in ["--replay a", "--resume --out a"] {
        sandbox.refuses(
            &format!("run plan.toml --groups mykem {flags}"),
            &["another definition", "mykem"],
        );
    }
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_the_fix() {
    let many = format!("public-key = {:?}", Vec::from_iter(1..=501));
    for (from, to, mentions) in [
        ("ciphertext = 1088", "", &["line 4", "lacks ciphertext"][..]),
        ("ciphertext", "cyphertext", &["line 8", "did you mean \"ciphertext\""]),
        ("ciphertext", "signature", &["only a signature has it"]),
        ("1088", "0", &["from 1"]),
        ("1088", "'1,088'", &["thousands"]),
        ("1088", "70000", &["ciphertext has 70,000 bytes"]),
        ("2420", "70000", &["65000"]),
        ("'10s'", "10", &["line 9", "needs a unit"]),
        ("'10s'", "'2h'", &["the maximum is 60s"]),
        ("level = 3", "level = [1, 3]", &["cannot be swept"]),
        ("level = 3", "library = 'x.so'", &["takes the time it takes"]),
        ("level = 3", "prefix = 'x_'", &["add library"]),
        ("'kem'", "'kex'", &["kem, signature"]),
        ("public-key = 1184", &many, &["500 variants"]),
        ("mykem]", "ML-KEM-768]", &["is taken"]),
        ("mykem]", "all]", &["is taken"]),
        ("mykem]", "'my kem']", &["rename it"]),
    ] {
        with_plan(&COPIES.replace(from, to)).refuses("run plan.toml --groups mykem", mentions);
    }
    let idle = with_plan(COPIES).succeed("run plan.toml --groups x25519").stderr;
    assert!(idle.contains("the scheme mykem is defined, and nothing uses it"), "{idle}");
}
