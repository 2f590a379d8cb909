use pqshake_results::Results;

use crate::claims;
use crate::commands::Examples;
use crate::sandbox::{Row, Sandbox, column, parse_csv};

/// Runs all of a study at a small size, and gives its agreements. `exceptions` are the claims that
/// do not hold on the paper's own figures, by their first words, with what those figures say.
fn run_small(name: &str, conclusions: usize, exceptions: &[(&str, &str)]) -> Vec<Row> {
    let sandbox = Sandbox::new();
    let output = sandbox.succeed(&format!("study {name} --quick --recordings 2 --out r"));
    crate::latex::typeset(&sandbox, "r/tables.tex");
    let mut page = sandbox.read("r/report.html");
    // Where perf events are forbidden, a profile has no shares by library.
    if page.contains("NOT TESTED: With SPHINCS+, the server") {
        page = page.replace("NOT TESTED: With SPHINCS+, the server", "");
        page = page.replace("agreement, are figures of sosnowski-2023-libraries", "");
    }
    for flaw in ["not shown", "not compared", "NOT TESTED", "agreement, are figures of", "not run"]
    {
        assert!(!page.contains(flaw), "{name}: {flaw}\n{}", output.stdout);
    }
    let plan = sandbox.succeed(&format!("study {name} --print-plan")).stdout;
    assert_eq!(
        page.matches("<h2 id=\"chapter-").count(),
        plan.matches("[[study.view]]").count() + if name == "standards" { 2 } else { 3 }
    );
    let rows = parse_csv(&sandbox.read("r/conclusions.csv"));
    assert_eq!(rows.len(), conclusions);
    for row in rows.iter().filter(|_| name != "standards") {
        let exception = exceptions.iter().find(|(start, _)| row.text("claim").starts_with(start));
        let expected = exception.map_or("holds", |(_, verdict)| verdict);
        assert_eq!(row.text("published_verdict"), expected, "{row:?}");
    }
    let refuted = exceptions.iter().filter(|(_, verdict)| *verdict == REFUTED).count();
    assert_eq!(page.matches("It does not hold on the published figures").count(), refuted);
    claims::assert_each_can_fail(&Results::open(&sandbox.path("r")).unwrap());
    std::fs::read_to_string(sandbox.path("r/agreement.csv"))
        .map_or(Vec::new(), |csv| parse_csv(&csv))
}

const REFUTED: &str = "does not hold";
/// The paper has only a plot.
const NO_FIGURES: &str = "not tested";

fn agreement<'a>(agreements: &'a [Row], table: &str) -> &'a Row {
    agreements.iter().find(|row| row.text("table") == table).unwrap()
}

/// How many of the table's cells agree, and how many there are.
fn tally(agreements: &[Row], table: &str) -> (f64, f64) {
    let row = agreement(agreements, table);
    (row.number("agreeing"), row.number("cells"))
}

#[test]
fn tzinos_has_every_published_cell() {
    let exceptions = [
        ("At level 1, Kyber, Saber and NTRU", REFUTED),
        ("At level 1, LightSaber", NO_FIGURES),
        ("NTRU's handshakes", NO_FIGURES),
        ("With the KEM times", NO_FIGURES),
        ("At level 5, FireSaber", NO_FIGURES),
    ];
    let agreements = run_small("tzinos-2022", 10, &exceptions);
    assert_eq!(
        column(&agreements, "cells").join(" "),
        "80 1040 1020 432 2160 69 520 69 23 23 23 23 23"
    );
    assert_eq!(tally(&agreements, "Sizes, public keys"), (23.0, 23.0));
    assert_eq!(agreement(&agreements, "Medians, P-256").text("trivial_agreeing"), "80");
}

#[test]
fn sosnowski_has_every_published_cell() {
    let exceptions = [
        ("Even the fastest SPHINCS+", REFUTED),
        ("Of the 36 variants", NO_FIGURES),
        ("Group and signature are not independent", NO_FIGURES),
        ("Pushing the ServerHello", NO_FIGURES),
    ];
    let mut agreements = run_small("sosnowski-2023", 18, &exceptions);
    agreements.retain(|row| !row.text("table").contains("share of"));
    assert_eq!(column(&agreements, "cells").join(" "), "46 46 16 47 47 47 47 47 47 46 8 16 39 23");
    assert!(tally(&agreements, "Table 2, server").0 >= 42.0);
    // The client's bytes agree only if a burst gets one ACK.
    let client = agreement(&agreements, "Table 2, client");
    assert!(client.number("agreeing") >= 42.0 && client.number("agreeing_without") < 40.0);
}

#[test]
fn ns3_gives_kims_tables() {
    let agreements = run_small("kim-2023", 12, &[("Among hybrid groups", REFUTED)]);
    assert_eq!(
        column(&agreements, "cells").join(" "),
        "42 17 51 216 216 216 51 216 9 18 18 18 9 9 9"
    );
    for table in ["Tables 7 to 9, first phase", "Tables 7 to 9, second phase", "Tables 10 to 12"] {
        let (agreeing, cells) = tally(&agreements, table);
        assert!(agreeing >= 0.95 * cells, "{table}: {agreeing} of {cells}");
    }
    assert_eq!(tally(&agreements, "Tables 1 and 2, secret keys"), (18.0, 18.0));
    let hybrids = agreement(&agreements, "Tables 5 and 6");
    assert_eq!(
        ["fitted", "without", "cpu_scale"].map(|name| hybrids.text(name)),
        ["mtu 588", "mtu 1500", "0"]
    );
    assert!(hybrids.number("agreeing") >= 30.0 && hybrids.number("agreeing_without") <= 6.0);
}

#[test]
fn souvatzidaki_has_every_published_cell() {
    let exceptions = [("BIKE's median", REFUTED), ("At 10% loss, Kyber's", "too close to call")];
    assert_eq!(
        column(&run_small("souvatzidaki-2025", 8, &exceptions), "cells").join(" "),
        "22 88 66 264 198 44 110 110 110 110 110"
    );
}

#[test]
fn souvatzidakis_method_times_a_whole_process() {
    let Some(examples) = Examples::new() else { return };
    let cells = examples.rows(
        "study souvatzidaki-2025-process --groups secp256r1,hqc128 --loss 0 --samples 3 --out r",
    );
    assert_eq!(column(&cells, "server"), ["nginx"; 2]);
    assert_eq!(column(&cells, "failures"), ["0"; 2]);
    crate::latex::typeset(&examples.0, "r/tables.tex");
    let agreements = parse_csv(&examples.0.read("r/agreement.csv"));
    let row =
        |table| ["value", "cells", "fitted"].map(|name| agreement(&agreements, table).text(name));
    assert_eq!(row("Medians with no loss"), ["process_ms_p50", "2", "polling"]);
    assert_eq!(row("Deviations"), ["process_ms_stddev", "2", ""]);
}

#[test]
fn the_standards_have_no_published_figures() {
    assert_eq!(run_small("standards", 11, &[]), []);
}

#[test]
fn every_study_can_be_planned_for_the_kernel() {
    let sandbox = Sandbox::new();
    for name in column(&sandbox.rows("list studies"), "name") {
        let plan = sandbox.succeed(&format!("study {name} --engine kernel --print-plan")).stdout;
        assert_eq!(
            plan.contains("engine = [\"ns3\"]"),
            name == "kim-2023",
            "only Wi-Fi stays on ns-3"
        );
        sandbox.write("plan.toml", &plan);
        assert_eq!(sandbox.succeed("study plan.toml --print-plan").stdout, plan);
    }
}

#[test]
fn tzinoss_devices_stay_on_sim_whatever_the_peers() {
    for flags in ["--engine kernel --server nginx", "--server-command 'haproxy -db'"] {
        Sandbox::new().succeed(&format!("study tzinos-2022 {flags} --print-plan"));
    }
}

/// With no compute time, a handshake takes two round trips, or three past the initial window.
const OWN: &str = r#"
groups = "x25519"
sigs = ["ecdsa-p256", "mldsa44"]
rtt = ["100ms", "200ms"]
client-cpu-scale = 0
server-cpu-scale = 0
samples = 50
recordings = 2
when.quick = { samples = 20 }

[study]
title = "<b>Mine</b>"
names = { theirs = "ML-DSA-44" }
published = ["""
sig,rtt_ms,total_ms_p50
theirs,100.0,290
theirs,200,500
"""]
view = [{ title = "Times", rows = ["sig"], across = "rtt_ms", values = ["total_ms_p50"] }]
agreement = [{ title = "Theirs", value = "total_ms_p50", within = "5%" }]
conclusion = [
  { claim = "a", value = "total_ms_p50", of = "sig=mldsa*", against = "sig!=mldsa*", same = ["rtt_ms"], at-least = 1.4 },
  { claim = "b", value = "total_ms_p50", of = "sig=mldsa*", against = "sig!=mldsa*", at-least = 1.4, why = "Because." },
  { claim = "c", value = "total_ms_p50", of = "sig=mldsa*", against = "sig!=mldsa*", at-least = 1.4, share = "75%" },
  { claim = "d", value = "round_trips", at-most = 1, depends-on = "luck" },
  { claim = "e", value = "round_trips", where = "rtt_ms>=300", at-most = 1 },
  { claim = "f", value = "no_such_column", at-most = 1 },
]
"#;

#[test]
fn a_users_study_is_shown_compared_and_judged() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.toml", OWN);
    let output = sandbox.succeed("study mine.toml --quick --out r");
    assert!(output.stdout.contains("300.0 (290.0)  600.0 (500.0)"), "{}", output.stdout);
    assert_eq!(column(&parse_csv(&sandbox.read("r/summary.csv")), "samples"), ["20"; 4]);
    assert_eq!(tally(&parse_csv(&sandbox.read("r/agreement.csv")), "Theirs"), (1.0, 2.0));
    let conclusions = parse_csv(&sandbox.read("r/conclusions.csv"));
    assert_eq!(
        column(&conclusions, "verdict"),
        ["holds", "does not hold", "holds", "does not hold here", "not tested", "not tested"]
    );
    assert_eq!(column(&conclusions, "within_bounds")[..4], ["2", "3", "3", "2"]);
    assert_eq!(conclusions[1].text("explanation"), "Because.");
    assert!(conclusions[5].text("evidence").contains("no_such_column"));

    sandbox.succeed("report r --out page.html");
    let page = sandbox.read("page.html");
    assert!(
        page.contains("DOES NOT HOLD: b")
            && page.contains("&lt;b&gt;Mine")
            && !page.contains("<b>Mine")
    );
    assert_eq!(sandbox.succeed("run --resume --out r").stdout, output.stdout);

    sandbox.write("mine.toml", OWN.replace("sig,rtt_ms,total_ms_p50", "sig,rtt_ms,total_p50"));
    let repaired = sandbox.succeed("study mine.toml --quick --resume --out r").stdout;
    assert!(repaired.contains("not compared") && repaired.contains("total_p50"), "{repaired}");
}

#[test]
fn a_cell_that_times_out_counts_against_a_conclusion() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.toml", OWN);
    sandbox.succeed("study mine.toml --timeout 600ms --out r");
    let first = &parse_csv(&sandbox.read("r/conclusions.csv"))[0];
    assert_eq!((first.text("within_bounds"), first.text("comparisons")), ("1", "2"));
    assert!(first.text("verdict") != "holds" && first.text("evidence").contains("a timeout"));
}

#[test]
fn samples_for_handshakes_leave_the_primitives_alone() {
    let plan = Sandbox::new().succeed("study tzinos-2022 --samples 200000 --print-plan").stdout;
    assert!(plan.contains("samples = \"200000\"") && plan.contains("samples = \"30\""));
}

#[test]
fn a_miswritten_study_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    sandbox.refuses("study tzinos", &["tzinos-2022"]);
    for (good, bad, mention) in [
        ("at-most = 1, depends", "at_mots = 1, depends", "line 25"),
        ("rtt_ms>=300", "rtt_ms >= 300", "without spaces"),
        ("theirs,200,500", "theirs,200,slow", "\"slow\""),
        ("theirs,200,", "theirs,100,", "two rows"),
        ("when.quick", "when.slow", "quick, sim, kernel or ns3"),
        (", at-least = 1.4, why", ", why", "at-least or at-most"),
        ("at-least = 1.4, why", "at-least = 1.4, above = 1, why", "two bounds on one side"),
        ("at-least = 1.4, share", "up-to = 2, share", "no other bound and no share"),
        ("within = \"5%\"", "within = \"5%\", trivial = { rtt_ms = 2 }", "name"),
        ("names = ", "timer = { metric = 'total_ms', polls-ms = [2, 1] }\nnames = ", "rise"),
    ] {
        sandbox.write("mine.toml", OWN.replace(good, bad));
        sandbox.refuses("study mine.toml", &["mine.toml", mention]);
    }
    sandbox.write("plain.toml", "samples = 5");
    sandbox.refuses("study plain.toml", &["no [study]"]);
}
