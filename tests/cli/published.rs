//! The model alone, with no compute time, against published tables.

use crate::sandbox::{NO_CPU, Row, Sandbox, column, parse_csv};

#[test]
fn tzinos_medians_and_tails_come_out_of_the_model() {
    let mut published =
        parse_csv(include_str!("../../crates/study/published/tzinos-2022-handshakes.csv"));
    published.retain(|row| row.text("group") == "prime256v1");
    let list = |name, unit| column(&published, name).join(&format!("{unit},")) + unit;
    let ours = Sandbox::new().rows(&format!(
        "run --groups prime256v1 --sigs ecdsa-p256 --chain leaf --tcp linux-6.4 --samples 20000 \
         --recordings 10 {NO_CPU} --rtt {} --loss {}",
        list("rtt_ms", "ms"),
        list("loss_percent", "%"),
    ));
    assert_eq!(ours.len(), 80);
    for (ours, theirs) in ours.iter().zip(&published) {
        let (rtt, loss) = (theirs.number("rtt_ms"), theirs.number("loss_percent"));
        assert_eq!((ours.number("rtt_ms"), ours.number("loss_percent")), (rtt, loss));
        let agrees = |column: &str| {
            (ours.number(column) - theirs.number(column)).abs()
                <= (0.05 * theirs.number(column)).max(1.5)
        };
        assert!(loss > 14.0 || agrees("total_ms_p50"), "median at {rtt} ms and {loss}%");
        assert!(
            !(4.0..=7.0).contains(&loss) || agrees("total_ms_p95"),
            "p95 at {rtt} ms and {loss}%"
        );
    }
}

#[test]
fn round_trips_at_high_delay_are_those_of_sosnowskis_table_4() {
    let mut published =
        parse_csv(include_str!("../../crates/study/published/sosnowski-2023-handshakes.csv"));
    published.retain(|row| row.text("network") == "high-delay");
    let mut plan =
        "flush = 'push'\nnetwork = 'high-delay'\nchain = 'leaf'\nsamples = 51\nrecordings = 2\n"
            .to_string();
    for row in &published {
        let round_3 = if row.text("group").contains("hqc") { "-r3" } else { "" };
        plan += &format!(
            "[[experiment]]\ngroups = '{}{round_3}'\nsigs = '{}'\n",
            row.text("group"),
            row.text("sig")
        );
    }
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", plan);
    let ours = sandbox.rows(&format!("run plan.toml {NO_CPU}"));
    let trips = |rows: &[Row]| {
        rows.iter().map(|row| (row.number("tap_ms_p50") / 1000.0).round()).collect::<Vec<_>>()
    };
    assert_eq!(trips(&ours), trips(&published));
}
