//! What a study says of ties, thin samples, timeouts and misses, and of what helped it to agree.

use crate::sandbox::{Row, Sandbox, column, in_one_line, parse_csv};

/// With no compute time, both groups take two round trips: 200 ms, or 9,000 ms.
const PLAN: &str = r#"
groups = ["x25519", "mlkem512"]
rtt = ["100ms", "4500ms"]
tcp = "linux-6.4"
client-cpu-scale = 0
server-cpu-scale = 0
samples = 20
recordings = 2
when.quick = { samples = 10 }

[study]
title = "Mine"
"#;

const TIED: &str = r#"value = "total_ms_p50", where = "rtt_ms=100", of = "group=mlkem512", against = "group=x25519""#;
const FAR: &str =
    r#"value = "total_ms_p50", of = "rtt_ms=4500", against = "rtt_ms=100", same = ["group"]"#;

fn judge(flags: &str, claims: &[String]) -> Vec<Row> {
    let claims = Vec::from_iter(claims.iter().map(|keys| format!("{{ claim = 'c', {keys} }}")));
    let sandbox = Sandbox::new();
    sandbox.write("mine.toml", format!("{PLAN}conclusion = [{}]", claims.join(",")));
    sandbox.succeed(&format!("study mine.toml --out r {flags}"));
    parse_csv(&sandbox.read("r/conclusions.csv"))
}

#[test]
fn a_tie_bears_out_no_order() {
    let trips = TIED.replace("total_ms_p50", "round_trips");
    let rows = judge(
        "",
        &[
            format!("{TIED}, below = 1"),
            format!("{TIED}, above = 1, depends-on = 'luck', why = 'Alas.'"),
            format!("{TIED}, at-most = 1"),
            format!("{TIED}, at-most = 1.05"),
            format!("{trips}, at-most = 1"),
            format!("{TIED}, at-most = 1.05, depends-on = 'the processor'"),
        ],
    );
    assert_eq!(
        column(&rows, "verdict"),
        [
            "does not hold",
            "does not hold here",
            "too close to call",
            "holds",
            "holds",
            "not tested"
        ]
    );
    assert!(rows[0].text("evidence").contains("0 of 1 cases (1 needed; 1 tied)"));
    assert_eq!(rows[1].text("explanation"), "It depends on luck. Alas.");
    assert!(rows[5].text("evidence").contains("the CPU scale is 0"));
}

#[test]
fn up_to_is_missed_by_too_much_as_by_too_little() {
    let rows = judge("", &[20, 45, 90].map(|figure| format!("{FAR}, up-to = {figure}")));
    assert_eq!(column(&rows, "verdict"), ["does not hold", "holds", "does not hold"]);
    assert!(rows[0].text("evidence").contains("is 45.0, where from 15 to 25 counts as about 20"));
}

#[test]
fn a_claim_says_which_of_its_subjects_the_run_lacks() {
    let rows = judge("", &[format!("{FAR}, where = 'group=x25519,hqc*', above = 2")]);
    assert!(rows[0].text("evidence").ends_with("the results have no group=hqc*."));
}

#[test]
fn one_sample_decides_nothing() {
    let bytes = TIED.replace("total_ms_p50", "client_bytes");
    let claims = [(FAR, "above"), (FAR, "below"), (&bytes, "above")];
    let rows = judge("--samples 1", &claims.map(|(keys, bound)| format!("{keys}, {bound} = 1")));
    assert_eq!(column(&rows, "verdict"), ["too few samples"; 3]);
    assert_eq!(column(&rows, "samples"), ["1"; 3]);
}

#[test]
fn a_timeout_can_refute_a_claim_but_not_prove_one() {
    let claims = [format!("{FAR}, below = 2"), format!("{FAR}, above = 2")];
    assert_eq!(column(&judge("--timeout 1s", &claims), "verdict"), ["does not hold", "not tested"]);
    let rows = judge("--timeout 10ms", &claims);
    assert_eq!(column(&rows, "verdict"), ["not tested"; 2]);
    assert!(rows[0].text("evidence").contains("2 timed out"));
}

/// ML-DSA-44's flight takes a third round trip with a window of 10, and not with one of 30.
const FITTED: &str = r#"
groups = "x25519"
sigs = "mldsa44"
rtt = ["100ms", "200ms", "300ms"]
initcwnd = [10, 30]
client-cpu-scale = 0
server-cpu-scale = 0
recordings = 2
when.quick = { samples = 10 }

[study]
title = "Mine"
published = ["""
rtt_ms,total_ms_p50,total_ms_p95,seconds
100,200,1,0.2
200,400,1,0.4
300,900,1,0.6
"""]
columns.seconds = { total_ms_p50 = 0.001 }
view = [{ title = "Times", rows = ["initcwnd"], across = "rtt_ms", values = ["total_ms_p50"] }]
conclusion = [{ claim = "Under 0.7 s.", where = "initcwnd=30", value = "total_ms_p50", below = 700 }]

[[study.agreement]]
title = "Medians"
where = "initcwnd=30"
value = "total_ms_p50"
within = "5%"
trivial = { name = "2 RTT", rtt_ms = 2 }
fitted = { columns = ["initcwnd"], without = "initcwnd=10" }

[[study.agreement]]
title = "Seconds"
where = "initcwnd=30"
value = "seconds"
within = "5%"
"#;

#[test]
fn every_output_shows_what_an_agreement_rests_on() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.toml", FITTED);
    let output = sandbox.succeed("study mine.toml --quick --out r");
    let printed = in_one_line(&output.stdout);
    for part in [
        "Medians 5% 2 of 3 2 RTT + c: 2 1.00 1.00 initcwnd 30 initcwnd 10: 1",
        "Seconds 5% 3 of 3 constant: 1",
        "beats the trivial model in 1 of 2",
        "figures of published table 1: 3 of total_ms_p95.",
        "HOLDS: Under 0.7 s.",
        "It does not hold on the published figures",
    ] {
        assert!(printed.contains(part), "{part}\n{}", output.stdout);
    }
    sandbox.succeed("report r --out again");
    for text in [printed, sandbox.read("r/report.html"), sandbox.read("again/report.html")] {
        assert!(text.contains("10 samples each, CPU scale 0, --quick"), "{text}");
        assert!(text.contains("initcwnd 10: 1"), "{text}");
    }
    let tex = sandbox.read("r/tables.tex");
    assert!(tex.contains("10 samples each, CPU scale 0") && tex.contains("quick"), "{tex}");
    let [agreement, conclusion] = ["agreement", "conclusions"]
        .map(|name| parse_csv(&sandbox.read(&format!("r/{name}.csv"))).remove(0));
    for row in [&agreement, &conclusion] {
        assert_eq!(
            ["samples", "cpu_scale", "quick"].map(|name| row.text(name)),
            ["10", "0", "true"]
        );
    }
    let names = ["trivial_agreeing", "fitted", "without", "agreeing_without"];
    assert_eq!(names.map(|name| agreement.text(name)), ["2", "initcwnd 30", "initcwnd 10", "1"]);
    sandbox.succeed("run --resume --out r");
    assert!(sandbox.succeed("report r --format csv").stderr.contains("--quick takes fewer"));
}
