//! An interval that a run cannot support is left empty, with a warning.

use crate::sandbox::{NO_CPU, Sandbox, parse_csv};

#[test]
fn the_mean_has_an_interval_only_with_samples_enough_for_the_loss() {
    let sandbox = Sandbox::new();
    for (flags, has_one) in [("0.1% --samples 200", false), ("0.01%", false), ("0.2%", true)] {
        let run = format!(
            "run --groups x25519 --rtt 50ms --recordings 2 {NO_CPU} --format csv --loss {flags}"
        );
        let output = sandbox.succeed(&run);
        let row = parse_csv(&output.stdout).remove(0);
        for bound in ["mean_low", "mean_high", "stddev_low", "stddev_high"] {
            assert_eq!(row.text(&format!("total_ms_{bound}")).is_empty(), !has_one, "{flags}");
        }
        assert_eq!(output.stderr.contains("loss is too rare"), !has_one, "{flags}");
        assert_eq!(row.text("warnings").contains("mean, stddev"), !has_one, "{flags}");
    }
}

#[test]
fn few_recordings_bound_the_median_and_not_the_tail() {
    let sandbox = Sandbox::new();
    let run = sandbox.succeed("run --sigs mldsa65 --recordings 10 --out r --format csv");
    assert!(run.stderr.contains("too few recordings to bound the p95"));
    for row in
        [parse_csv(&run.stdout).remove(0), sandbox.rows("report r --confidence 90%").remove(0)]
    {
        assert!(row.number("total_ms_p50_low") < row.number("total_ms_p50_high"));
        let bounds =
            ["p95", "p99", "stddev"].map(|name| row.text(&format!("total_ms_{name}_high")));
        assert_eq!(bounds, [""; 3]);
        assert!(row.text("warnings").contains("p95, p99, stddev; that takes more --recordings"));
    }
}
