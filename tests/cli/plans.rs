use crate::sandbox::{NO_CPU, QUICK, Sandbox, column};

const PLAN: &str = r#"
rtt = "20ms"
client_cpu_scale = 0.5

[networks."<b>branch & co_1"]
rtt = "80ms"
rate = "2mbit"

[[experiment]]
name = "=key exchange"
groups = ["x25519", "mlkem768"]

[[experiment]]
groups = "mlkem512,mlkem768"
sigs = ["mldsa44", "mldsa65"]
level = [1, 3]
network = "<b>branch & co_1"
delay = "1ms"
"#;

fn with_plan(plan: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", plan);
    sandbox
}

#[test]
fn each_experiment_is_a_sweep_of_its_own_over_the_common_keys() {
    let rows = with_plan(PLAN).rows(&format!("run plan.toml {QUICK}"));
    assert_eq!(column(&rows, "group"), ["x25519", "mlkem768", "mlkem512", "mlkem768"]);
    assert_eq!(column(&rows, "sig"), ["ecdsa-p256", "ecdsa-p256", "mldsa44", "mldsa65"]);
    assert_eq!(column(&rows, "rtt_ms"), ["20", "20", "2", "2"]);
    assert_eq!(column(&rows, "rate_mbit"), ["", "", "2", "2"]);
    assert_eq!(column(&rows, "client_cpu_scale"), ["0.5"; 4]);
}

#[test]
fn flags_override_every_experiment_and_the_saved_plan_asks_for_the_same_run() {
    let sandbox = with_plan(PLAN);
    let rows = sandbox.rows(&format!("run plan.toml --rtt 7ms --out first {QUICK} {NO_CPU}"));
    assert_eq!(column(&rows, "rtt_ms"), ["7"; 4]);
    sandbox.succeed("run first/plan.toml --out second");
    assert_eq!(
        sandbox.json("first/manifest.json")["plan"],
        sandbox.json("second/manifest.json")["plan"]
    );
}

#[test]
fn users_text_stays_text_in_every_format() {
    let sandbox = with_plan(PLAN);
    for (format, escaped) in [
        ("csv", ",'=key exchange,"),
        ("markdown", r"\<b\>branch \& co\_1"),
        ("latex", r"\textless{}b\textgreater{}branch \& co\_1"),
    ] {
        let output = sandbox.succeed(&format!("run plan.toml --format {format} {QUICK}"));
        assert!(output.stdout.contains(escaped), "{}", output.stdout);
    }
}

#[test]
fn a_plan_reads_the_same_as_windows_saves_it() {
    let plan = "\u{feff}groups = \"x25519\"\r\nrtt = \"20ms\"\r\n";
    let utf16: Vec<u8> = plan.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [plan.as_bytes(), &utf16] {
        assert_eq!(
            column(&with_plan(bytes).rows(&format!("run plan.toml {QUICK}")), "rtt_ms"),
            ["20"]
        );
    }
}

#[test]
fn a_bad_plan_is_refused_by_line() {
    for (plan, fix) in [
        ("smaples = 5", "did you mean \"samples\""),
        ("rtt = 50", "\"50ms\""),
        ("rtt = 50ms", "needs quotes"),
        ("rtt = “50ms”", "curly quotes"),
        ("```toml", "Markdown fence"),
        ("samples = [1, 2]", "one value"),
        ("[experiment]", "[[experiment]]"),
        ("[[experiments]]", "did you mean \"experiment\""),
        ("experiment = [{ seed = 4 }]", "above the first table"),
        ("networks.lte.rtt = \"1ms\"", "another name"),
    ] {
        with_plan(format!("# A plan\n{plan}\n"))
            .refuses("run plan.toml", &["plan.toml, line 2", fix]);
    }
    with_plan(format!("rtt = {}", "[".repeat(100_000)))
        .refuses("run plan.toml", &["plan.toml, line 1"]);
    with_plan("").refuses("run plan.toml", &["empty"]);
    with_plan(" ".repeat(2 << 20)).refuses("run plan.toml", &["limit"]);
}
