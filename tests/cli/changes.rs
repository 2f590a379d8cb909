//! The baseline that changes are measured from, on any axis.

use crate::sandbox::*;

const ONE_PAIR: &str = "run --groups mlkem768 --sigs mldsa65 --rtt 100ms";

fn baselines(sandbox: &Sandbox, command: &str) -> String {
    let rows = sandbox.rows(&format!("{command} --samples 20 --recordings 2"));
    let ids =
        column(&rows, "baseline_cell").into_iter().map(|id| if id.is_empty() { "-" } else { id });
    Vec::from_iter(ids).join(" ")
}

#[test]
fn one_pair_is_measured_from_the_first_swept_value_on_each_network() {
    let (sandbox, run) = (Sandbox::new(), format!("{ONE_PAIR} --initcwnd 10,20"));
    let table = in_one_line(&sandbox.succeed(&format!("{run} {QUICK} {NO_CPU}")).stdout);
    assert!(table.contains("from that with initcwnd 10"), "{table}");
    assert!(table.contains("initcwnd 20 takes 100.0 ms off the median"), "{table}");
    assert_eq!(baselines(&sandbox, &format!("{run} --loss 0,1%")), "0 0 2 2");
    assert_eq!(baselines(&sandbox, &format!("{ONE_PAIR} --loss 0,1%")), "- -");
}

#[test]
fn any_axis_can_be_named_by_its_flag_or_its_column() {
    let sandbox = Sandbox::new();
    for (flags, expected) in [
        ("--rtt 10ms,20ms --baseline rtt=0.02s", "2 3 2 3"),
        ("--rtt 10ms,20ms --baseline rtt_ms=20", "2 3 2 3"),
        ("--rtt 10ms,20ms --baseline x448,rtt=20ms", "3 3 3 3"),
        ("--rtt 10ms,20ms --baseline group=X448", "1 1 3 3"),
        ("--network lte,5g --loss 0,1% --baseline network=5g", "4 5 6 7 4 5 6 7"),
        ("--transport quic,tcp --quic openssl,quic-go --baseline transport=tcp", "2 3 2 3 2 3"),
        ("--chain mtc,web --cosigners 1,2 --baseline chain=web", "4 5 4 5 4 5"),
        ("--engine sim,ns3 --rtt 10ms --baseline engine=ns3", "2 3 2 3"),
        ("--server pqshake,rustls --groups x25519 --baseline server=rustls", "2 - 2"),
    ] {
        assert_eq!(
            baselines(&sandbox, &format!("run --groups x25519,x448 {flags}")),
            expected,
            "{flags}"
        );
    }
}

#[test]
fn a_baseline_that_fits_no_cell_or_several_is_refused() {
    let sandbox = Sandbox::new();
    for (flags, mention) in [
        ("--initcwnd 10,20 --baseline initcwnd=30", "not among"),
        ("--baseline initcwn=10", "did you mean \"initcwnd\""),
        ("--baseline quic=quinn", "not among"),
        ("--baseline 10", "AXIS=VALUE"),
        ("--baseline rtt=10", "needs a unit"),
        ("--baseline rtt=100ms,rtt=5ms", "twice"),
        (
            "--transport tcp,quic --quic openssl,quinn --baseline transport=quic",
            "add ,quic=openssl",
        ),
    ] {
        sandbox.refuses(&format!("{ONE_PAIR} {flags}"), &["--baseline", mention]);
    }
}

#[test]
fn a_report_can_choose_another_and_gives_what_the_run_would_have() {
    let sandbox = Sandbox::new();
    let run = format!(
        "run --groups x25519,mlkem768 --sigs ed25519,mldsa65 --rtt 50ms --initcwnd 10,20 {QUICK}"
    );
    let usual = sandbox.rows(&format!("{run} --out a"));
    let chosen = sandbox.rows("report a --baseline initcwnd=20");
    let rerun = sandbox.rows("run --replay a --baseline initcwnd=20 --out b");
    assert_eq!(column(&chosen, "baseline_cell"), ["4", "5", "6", "7", "4", "5", "6", "7"]);
    assert_eq!(column(&chosen, "change_ms"), column(&rerun, "change_ms"));
    assert_eq!(sandbox.rows("report a"), usual);
    sandbox.refuses("report a --baseline initcwnd=5", &["no cell has those values"]);

    for file in ["b/plan.toml", "b/backup/plan.toml"] {
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }
    assert_eq!(column(&sandbox.rows("run --replay b"), "change_ms"), column(&rerun, "change_ms"));
}
