use crate::sandbox::{Output, QUICK, Row, Sandbox, column, parse_csv};

#[test]
fn results_say_which_implementation_ran() {
    let rows = Sandbox::new().rows(&format!(
        "run --groups mlkem768,mlkem768@liboqs,p256_hqc128-r3 --sigs mldsa44@liboqs {QUICK}"
    ));
    assert_eq!(column(&rows, "group_implementation"), ["openssl", "liboqs", "openssl+pqclean"]);
    assert_eq!(column(&rows, "sig"), ["mldsa44@liboqs"; 3]);
    assert_eq!(rows[2].text("group_code"), "portable");
    assert!(rows[2].text("warnings").contains("for comparison only"));
}

#[test]
fn mceliece_is_refused_as_a_group_but_can_be_timed() {
    let sandbox = Sandbox::new();
    sandbox.refuses(
        "run --groups Classic-McEliece-348864",
        &["--groups", "261,120 bytes", "pqshake speed"],
    );
    assert_eq!(sandbox.rows("speed --groups Classic-McEliece-348864f --samples 1").len(), 3);
    let count = |listing| {
        sandbox.rows(listing).iter().filter(|row| row.text("name").contains("mceliece")).count()
    };
    assert_eq!((count("list groups"), count("list kems")), (0, 10));
}

#[test]
fn speed_gives_a_row_per_operation_and_saves_every_timing() {
    let sandbox = Sandbox::new();
    let rows =
        sandbox.rows("speed --groups x25519,p256_kyber512 --sigs falcon512 --samples 25 --out r");
    let operations =
        ["keygen", "encaps", "decaps", "keygen", "encaps", "decaps", "keygen", "sign", "verify"];
    assert_eq!(column(&rows, "operation"), operations);
    assert_eq!(parse_csv(&sandbox.read("r/summary.csv")), rows);
    let timings = sandbox.rows("export r");
    for (row, timings) in rows.iter().zip(timings.chunks(25)) {
        let mut times: Vec<f64> = timings.iter().map(|timing| timing.number("us")).collect();
        times.sort_by(f64::total_cmp);
        assert_eq!(
            (row.number("us_p50"), row.text("algorithm")),
            (times[12], timings[24].text("algorithm"))
        );
        assert!((row.number("ops_per_second") * row.number("us_mean") / 1e6 - 1.0).abs() < 1e-3);
    }
}

#[test]
fn a_plan_may_mix_speed_and_handshake_experiments() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "plan.toml",
        "groups = 'saber'\n[[experiment]]\nkind = 'speed'\nsamples = 50\n[[experiment]]\nrtt = '5ms'\n",
    );
    let output = sandbox.succeed(&format!("run plan.toml --out r {QUICK}"));
    assert!(output.stdout.contains("Microseconds") && output.stdout.contains("total_ms"));
    assert_eq!(parse_csv(&sandbox.read("r/speed.csv")).len(), 3);
    assert_eq!(
        (sandbox.rows("export r").len(), sandbox.rows("export r --speed").len()),
        (200, 150)
    );
    sandbox.write("plan.toml", "[[experiment]]\nkind = 'speed'\nrtt = '5ms'\n");
    sandbox.refuses("run plan.toml", &["line 3", "takes only"]);
}

/// pqshake's own provider, built as a module, stands in for a user's. It takes its libcrypto
/// from the process, so the system's is loaded for it.
fn with_module(arguments: &str) -> Vec<Row> {
    with_module_in(&Sandbox::new(), arguments)
}

fn with_module_in(sandbox: &Sandbox, arguments: &str) -> Vec<Row> {
    let module = std::env::current_exe().unwrap().with_file_name("libpqshake_provider.so");
    std::fs::copy(module, sandbox.path("mine.so")).unwrap();
    let mut command = sandbox.command(&format!("{arguments} --provider mine.so --format csv"));
    let output: Output = command.env("LD_PRELOAD", "libcrypto.so.3").output().unwrap().into();
    assert_eq!(output.status, Some(0), "{}", output.stderr);
    parse_csv(&output.stdout)
}

#[test]
fn a_users_provider_is_named_like_any_other() {
    let rows = with_module(&format!(
        "run --groups p384_saber@mine,p384_saber --sigs falcon512@mine,falcon512 {QUICK}"
    ));
    assert_eq!(
        column(&rows, "group_implementation"),
        ["mine", "mine", "openssl+pqclean", "openssl+pqclean"]
    );
    assert_eq!(column(&rows, "sig_implementation"), ["mine", "liboqs", "mine", "liboqs"]);
    assert_eq!(
        with_module("speed --groups saber@mine --sigs p256_mayo1@mine --samples 2").len(),
        6
    );
    let listed = with_module("list groups");
    let saber = listed.iter().find(|row| row.text("name") == "saber@mine").unwrap();
    assert_eq!(
        ["level", "public_key_bytes", "ciphertext_bytes"].map(|name| saber.text(name)),
        ["3", "992", "1088"]
    );
}

#[test]
fn a_replay_names_a_providers_algorithms_without_loading_it() {
    let sandbox = Sandbox::new();
    let rows = with_module_in(&sandbox, &format!("run --groups saber@mine,saber {QUICK} --out a"));
    sandbox.write("mine.so", "no library");
    let again = sandbox.rows("run --replay a");
    for name in ["group_implementation", "total_ms_p50"] {
        assert_eq!(column(&again, name), column(&rows, name));
    }
}

#[test]
fn a_file_that_is_no_provider_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.so", "not a library");
    sandbox.refuses("run --provider notes.so", &["--provider", "notes.so", "shared library"]);
    sandbox.refuses("list sigs --provider missing.so", &["--provider", "missing.so"]);
}
