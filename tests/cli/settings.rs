//! Settings take effect or are refused. `src/plan/tests.rs` walks all the keys.

use crate::sandbox::{NO_CPU, Row, Sandbox, column, in_one_line, parse_csv};

const FEW: &str = "--groups x25519 --samples 5 --recordings 2";

fn with_plan(plan: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", plan);
    sandbox
}

fn network(row: &Row) -> [&str; 3] {
    ["rtt_ms", "loss_percent", "rate_mbit"].map(|name| row.text(name))
}

#[test]
fn netem_as_a_flag_overrides_what_the_plan_says_of_the_same() {
    for experiment in ["", "[[experiment]]\n"] {
        let sandbox =
            with_plan(&format!("{experiment}rtt = '20ms'\nloss = '1%'\nrate = '9mbit'\n"));
        for (flag, expected) in [
            ("--netem 'delay 100ms loss 10%'", ["200", "10", "9"]),
            ("--netem 'loss gemodel 5%'", ["20", "5", "9"]),
            // A preset is amended, wherever the amendments stand.
            ("--network lte", ["20", "1", "9"]),
        ] {
            let rows = sandbox.rows(&format!("run plan.toml {flag} {FEW}"));
            assert_eq!(network(&rows[0]), expected, "{flag}");
        }
    }
}

#[test]
fn a_flag_amends_a_plans_netem_but_one_place_cannot_say_a_thing_twice() {
    let sandbox = with_plan("netem = 'delay 100ms loss 10%'\n");
    let rows = sandbox.rows(&format!("run plan.toml --rtt 6ms --out r {FEW}"));
    assert_eq!(network(&rows[0]), ["6", "10", ""]);
    assert_eq!(network(&sandbox.rows("run r/plan.toml")[0]), ["6", "10", ""]);
    sandbox.refuses("run --netem 'delay 1ms' --rtt 6ms", &["--rtt", "--netem", "one place"]);
    sandbox.refuses("run --netem 'delay 1ms delay 2ms'", &["twice"]);
    with_plan("netem = 'loss 1%'\nloss = '2%'\n").refuses("run plan.toml", &["line 2", "line 1"]);
}

#[test]
fn an_engines_settings_for_the_whole_run_hold_beside_experiments() {
    let sandbox = with_plan(
        "when.sim = { seed = 9, recordings = 3, samples = 4 }\n\
         [[experiment]]\ngroups = 'x25519'\n[[experiment]]\nkind = 'speed'\ngroups = 'x25519'\nsamples = 6\n",
    );
    let rows = sandbox.rows("run plan.toml --out r");
    assert_eq!(["samples", "recordings"].map(|name| rows[0].text(name)), ["4", "3"]);
    assert_eq!(sandbox.json("r/manifest.json")["seed"], 9);
    assert_eq!(column(&parse_csv(&sandbox.read("r/speed.csv")), "samples"), ["6"; 3]);
    let overridden = sandbox.succeed("run plan.toml --samples 50").stderr;
    assert!(overridden.contains("warning: --samples has no effect"), "{overridden}");
}

#[test]
fn each_of_several_engines_gets_its_own_settings() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let when = "when.sim = { samples = 7, client-cpu-scale = 2 }\nwhen.kernel = { samples = 3 }\n";
    for (out, experiment) in [("a", ""), ("b", "[[experiment]]\n")] {
        sandbox
            .write("plan.toml", format!("groups = 'x25519'\nrecordings = 2\n{when}{experiment}"));
        let rows = sandbox.rows(&format!("run plan.toml --engine sim,kernel --out {out}"));
        assert_eq!(column(&rows, "engine"), ["sim", "kernel"]);
        assert_eq!(column(&rows, "samples"), ["7", "3"]);
        assert_eq!(column(&rows, "client_cpu_scale"), ["2", "1"]);
        assert_eq!(sandbox.rows(&format!("run --resume --out {out}")), rows);
    }
    sandbox.write("plan.toml", "when.sim.seed = 1\nwhen.kernel.seed = 2\n");
    sandbox.refuses("run plan.toml --engine sim,kernel", &["line 1", "line 2", "cannot differ"]);
}

#[test]
fn a_plan_refuses_what_none_of_its_experiments_takes() {
    let sandbox = with_plan("[[experiment]]\nkind = 'speed'\ngroups = 'x25519'\n");
    for flag in ["--rtt banana", "--rtt 5ms", "--seed 2", "--pcap", "--chain leaf", "--duration 1s"]
    {
        let name = flag.split(' ').next().unwrap();
        sandbox.refuses(&format!("run plan.toml {flag}"), &[name, "kind run", "drop it"]);
    }
    with_plan("response = '1KiB'\n[[experiment]]\nkind = 'profile'\n")
        .refuses("run plan.toml", &["line 1: response", "kind run"]);
    with_plan("[[experiment]]\nkind = 'speed'\nwhen.quick = { rtt = '1ms' }\n")
        .refuses("run plan.toml", &["line 3: rtt", "takes only"]);
}

#[test]
fn a_queue_and_netems_limit_are_two_networks() {
    let sandbox = Sandbox::new();
    let run =
        format!("run --sigs mldsa44 --rtt 100ms --rate 1gbit --samples 20 --recordings 2 {NO_CPU}");
    let queue = sandbox.succeed(&format!("{run} --queue 3 --out queue")).stdout;
    let limit =
        sandbox.succeed(&format!("{run} --netem 'limit 3' --offload none --out limit")).stdout;
    assert!(queue.contains("queue 3") && limit.contains("limit 3"), "{queue}{limit}");
    for (folder, model) in [("queue", "fifo"), ("limit", "netem")] {
        let sample = &sandbox.rows(&format!("export {folder}"))[0];
        assert_eq!(["queue", "queue_model"].map(|name| sample.text(name)), ["3", model]);
    }
    let apart = sandbox.run("compare queue limit");
    assert!(apart.status != Some(0) && apart.stderr.contains("queue_model"), "{apart:?}");
    assert_eq!(sandbox.rows("compare queue limit --ignore queue").len(), 1);
}

#[test]
fn a_number_may_have_an_exponent() {
    let rows = Sandbox::new().rows(&format!("run --loss 1e-3% --rtt 5e1ms {FEW}"));
    assert_eq!(network(&rows[0]), ["50", "0.001", ""]);
}

#[test]
fn a_named_baseline_holds_for_a_chain_with_no_swept_level() {
    let rows = Sandbox::new().rows(
        "run --groups x25519,mlkem768 --chain 'ed25519>ed25519' --baseline mlkem768 --samples 5 --recordings 2",
    );
    assert_eq!(column(&rows, "baseline_cell"), ["1", "1"]);
}

#[test]
fn a_browser_hello_keeps_its_x25519_share_or_is_refused() {
    Sandbox::new().refuses(
        "run --groups mlkem768 --hello browser --key-shares x448+secp256r1+secp384r1",
        &["--key-shares", "X25519"],
    );
}

const STUDY: &str = r#"
groups = "x25519"
rtt = "100ms"
client-cpu-scale = 0
server-cpu-scale = 0
samples = 5
recordings = 2

[study]
title = "Mine"
view = [{ title = "Times", rows = ["group"], values = ["total_ms_p50", "round_trips"] }]
conclusion = [{ claim = "Two trips.", value = "total_ms_p50", at-least = 200 }]
"#;

#[test]
fn a_studys_views_show_the_chosen_metric() {
    let sandbox = with_plan(STUDY);
    let output = sandbox.succeed("study plan.toml --metric handshake_ms --out r").stdout;
    let words = in_one_line(&output);
    for part in [
        "group handshake_ms_p50 round_trips",
        "x25519 100.0 1",
        "total_ms_p50 is at least 200 in 1 of 1",
    ] {
        assert!(words.contains(part), "{output}");
    }
    assert_eq!(sandbox.succeed("run --resume --out r").stdout, output);
    sandbox.succeed("report r --metric tap_ms --out page.html");
    assert!(sandbox.read("page.html").contains("The views show tap_ms."));
}

#[test]
fn a_study_refuses_flags_that_it_would_not_use() {
    let sandbox = with_plan(STUDY);
    sandbox.refuses("study plan.toml --quick", &["--quick", "when.quick"]);
    sandbox.refuses("study plan.toml --print-plan --out r", &["--out", "--print-plan"]);
}

#[test]
fn a_profile_names_its_hello() {
    let profile = "[[experiment]]\nkind = 'profile'\ngroups = 'mlkem768'\nduration = '20ms'\n";
    let sandbox = with_plan(&format!("hello = 'browser'\n{profile}"));
    let output = sandbox.succeed("run plan.toml --out r").stdout;
    assert!(output.split_whitespace().collect::<String>().contains("hellobrowser"), "{output}");
    assert_eq!(column(&parse_csv(&sandbox.read("r/profile.csv")), "hello"), ["browser"; 2]);

    sandbox.write("plan.toml", format!("{profile}hello = ['minimal', 'browser']\n"));
    let rows = sandbox.rows("run plan.toml --out both");
    assert_eq!(column(&rows, "hello"), ["minimal", "minimal", "browser", "browser"]);
    let table = sandbox.succeed("report both --section profile").stdout;
    assert!(table.contains("mlkem768 + ecdsa-p256, hello minimal"), "{table}");
}

#[test]
fn a_profiles_intervals_follow_the_confidence() {
    let sandbox = Sandbox::new();
    let ran = sandbox.succeed("profile --groups x25519 --duration 400ms --confidence 80% --out r");
    assert!(ran.stdout.contains("at 80% confidence"), "{}", ran.stdout);
    let [narrow, wide] = ["", "--confidence 99%"].map(|flag| {
        let row = &sandbox.rows(&format!("report r --section profile {flag}"))[0];
        row.number("cpu_ms_mean_high") - row.number("cpu_ms_mean")
    });
    assert!(wide > 1.5 * narrow, "{narrow} and {wide}");

    // The first release kept no handshake's time, so its interval cannot be had at another level.
    let old = Sandbox::with_fixture("format-1-kinds/profile", "old");
    let row = &old.rows("report old --section profile --confidence 99%")[0];
    assert!(row.number("cpu_ms") > 0.0 && row.text("cpu_ms_mean_high").is_empty());
    assert!(row.text("warnings").contains("profile again"));
}
