use crate::sandbox::{NO_CPU, Sandbox, column};

const PLAN: &str =
    "--groups x25519,X25519MLKEM768 --sigs ecdsa-p256,mldsa44 --loss 0,2%,10% --samples 400";

#[test]
fn repeats_of_one_plan_seldom_differ_and_a_planted_tenth_does() {
    let sandbox = Sandbox::new();
    // With no compute time, and so the same samples on any machine.
    sandbox.succeed(&format!("run {PLAN} {NO_CPU} --rtt 50ms --jitter 5ms --recordings 2 --out a"));
    let differs = |seed: &u32| {
        sandbox.succeed(&format!("run --replay a --seed {seed} --out {seed}"));
        column(&sandbox.rows(&format!("compare a {seed}")), "verdict") != ["same"; 12]
    };
    assert!((2..22).filter(differs).count() <= 1);

    sandbox.succeed(&format!("run {PLAN} {NO_CPU} --rtt 55ms --jitter 5ms --replay a --out b"));
    sandbox.refuses("compare a b", &["--ignore rtt_ms"]);
    let rows = sandbox.rows("compare a b --ignore rtt");
    assert!(
        rows[..8].iter().all(|row| row.text("verdict") == "slower"
            && (row.number("change_percent") - 10.0).abs() < 2.0)
    );
    let gate = |arguments: &str| sandbox.run(&format!("compare {arguments} --ignore rtt"));
    assert_eq!(
        [gate("a b --fail-above 5%"), gate("a b --fail-above 50%"), gate("b a --fail-above 5%")]
            .map(|output| output.status),
        [3, 0, 0].map(Some)
    );
    assert!(gate("a b").stderr.contains("the classical baseline moved too"));
}

#[test]
fn on_one_set_of_transcripts_a_tenth_more_cpu_time_is_found() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run --groups x25519 --out a");
    sandbox.succeed("run --replay a --client-cpu-scale 1.1 --server-cpu-scale 1.1 --out b");
    let row =
        &sandbox.rows("compare a b --ignore client-cpu-scale,server-cpu-scale --statistic mean")[0];
    assert!(row.text("verdict") == "slower" && (row.number("change_percent") - 10.0).abs() < 0.1);
}

#[test]
fn a_before_and_an_after_line_up_and_differing_machines_are_named() {
    let sandbox = Sandbox::new();
    for (groups, out) in [("x25519", "before"), ("mlkem768,frodo976aes", "after")] {
        sandbox.succeed(&format!(
            "run --groups {groups} --rtt 100ms --samples 20 --recordings 2 {NO_CPU} --out {out}"
        ));
    }
    std::fs::remove_file(sandbox.path("after/SHA256SUMS")).unwrap();
    let mut manifest = sandbox.json("after/manifest.json");
    manifest["environment"]["cpu"] = "another".into();
    sandbox.write("after/manifest.json", manifest.to_string());
    let rows = sandbox.rows("compare before after --ignore group");
    assert_eq!(
        (column(&rows, "a_group"), column(&rows, "change_ms")),
        (vec!["x25519"; 2], vec!["0", "200"])
    );
    let text = sandbox.succeed("compare before after --ignore group").stdout;
    assert!(text.contains("x25519 -> mlkem768") && text.contains("another in B"), "{text}");
    sandbox.refuses("compare after before --ignore group", &["several", "group"]);
}

#[test]
fn a_capture_compares_with_the_run_that_made_it_and_timings_with_timings() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run --groups mlkem768 --rtt 30ms --samples 50 --recordings 2 --pcap --out r");
    sandbox.succeed("analyze r/captures/00000.pcapng --out c");
    let row = &sandbox.rows("compare r c")[0];
    assert_eq!(
        ["metric", "change_ms", "verdict"].map(|name| row.text(name)),
        ["tap_ms", "0", "same"]
    );
    sandbox.refuses("compare r c --metric total", &["could not see"]);

    sandbox.succeed("speed --groups x25519 --samples 30 --out s");
    assert_eq!(column(&sandbox.rows("compare s s"), "change_us"), ["0"; 3]);
}
