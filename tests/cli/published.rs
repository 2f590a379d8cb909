//! Agreement with published tables. `tests/data/README.md` credits them.

use crate::sandbox::{NO_CPU, Row, Sandbox, column, parse_csv};

#[test]
fn tzinos_medians_and_tails_come_out_of_the_model() {
    let published = parse_csv(include_str!("../data/tzinos-2022-prime256v1.csv"));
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
        let agrees = |statistic: &str| {
            let (ours, theirs) =
                (ours.number(&format!("total_ms_{statistic}")), theirs.number(statistic));
            (ours - theirs).abs() <= (0.05 * theirs).max(1.5)
        };
        assert!(loss > 14.0 || agrees("p50"), "median at {rtt} ms and {loss}%");
        assert!(!(4.0..=7.0).contains(&loss) || agrees("p95"), "p95 at {rtt} ms and {loss}%");
    }
}

#[test]
fn every_name_in_the_papers_tables_completes_a_handshake() {
    let names = parse_csv(include_str!("../data/published-names.csv"));
    for (flag, column_name) in [("groups", "group"), ("sigs", "sig")] {
        let names: Vec<&str> = names
            .iter()
            .filter(|row| row.text("flag") == flag)
            .map(|row| row.text("name"))
            .collect();
        let rows = Sandbox::new().rows(&format!(
            "run --{flag} {} --chain leaf --samples 1 --recordings 2",
            names.join(",")
        ));
        // p256 and prime256v1 are one curve, as are the two other pairs of spellings.
        assert_eq!(rows.len(), names.len() - if flag == "groups" { 3 } else { 0 });
        assert!(
            rows.iter().all(|row| row.text("failures") == "0"),
            "{:?}",
            column(&rows, column_name)
        );
    }
}

#[test]
fn round_trips_at_high_delay_are_those_of_sosnowskis_table_4() {
    let published = parse_csv(include_str!("../data/sosnowski-2023-high-delay.csv"));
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

/// How many of Kim's 216 rows that have `their_axis` agree with ours in all of `metrics`.
fn agreement_with_kim(
    link: &str,
    (their_axis, our_axis, scale): (&str, &str, f64),
    metrics: &[&str],
    (share, ms): (f64, f64),
) -> usize {
    let mut published = parse_csv(include_str!("../data/kim-2023-handshakes.csv"));
    published.retain(|row| !row.text(their_axis).is_empty());
    let group = |row: &Row| {
        format!(
            "{}{}",
            row.text("group"),
            if row.text("group").contains("hqc") { "-r3" } else { "" }
        )
    };
    let ours = Sandbox::new().rows(&format!(
        "run --engine ns3 --flush flight --chain leaf --recordings 2 {NO_CPU} {link} --groups {} --sigs {}",
        published.iter().map(group).collect::<Vec<_>>().join(","),
        column(&published, "sig").join(","),
    ));
    assert_eq!((published.len(), ours.len()), (216, 216));
    let agrees = |theirs: &&Row| {
        let is_it = |row: &&Row| {
            (row.text("group"), row.text("sig"), row.number(our_axis))
                == (&group(theirs), theirs.text("sig"), theirs.number(their_axis) * scale)
        };
        let ours = ours.iter().find(is_it).unwrap();
        metrics.iter().all(|metric| {
            (ours.number(&format!("{metric}_p50")) - theirs.number(metric)).abs()
                <= (share * theirs.number(metric)).max(ms)
        })
    };
    published.iter().filter(agrees).count()
}

#[test]
fn ns3_gives_kims_point_to_point_tables() {
    let link = "--rate 5mbit --delay 5ms,100ms,200ms --samples 1";
    let agreeing = agreement_with_kim(
        link,
        ("one_way_delay_ms", "rtt_ms", 2.0),
        &["send_a_ms", "send_b_ms"],
        (0.03, 0.5),
    );
    assert!(agreeing * 100 >= 216 * 95, "{agreeing} of 216");
}

#[test]
fn ns3_gives_kims_wifi_tables() {
    let link = "--wifi 802.11b --distance 5m,70m,140m --samples 15";
    let agreeing =
        agreement_with_kim(link, ("distance_m", "distance_m", 1.0), &["send_b_ms"], (0.15, 1.5));
    assert!(agreeing * 100 >= 216 * 95, "{agreeing} of 216");
}
