use crate::sandbox::Sandbox;

#[test]
fn a_bad_flag_is_named_with_its_mend_before_any_work() {
    let sandbox = Sandbox::new();
    for (flags, fix) in [
        ("--groups mlkem786", "\"mlkem768\""),
        ("--sigs mldsa45", "\"mldsa"),
        ("--network hihg-loss", "\"high-loss\""),
        ("--rtt 50", "\"50ms\""),
        ("--rtt -5ms", "negative"),
        ("--rtt 5ms,", "stray comma"),
        ("--rtt --loss 1%", "needs a value"),
        ("--delay 1ms --rtt 2ms", "keep one"),
        ("--loss 101%", "0% to 100%"),
        ("--rate 10", "\"10mbit\""),
        ("--mtu 40", "576"),
        ("--flush psuh", "\"push\""),
        ("--metric totl_ms", "\"total_ms\""),
        ("--drop cleint:1", "\"client\""),
        ("--netem 'dealy 5ms'", "\"delay\""),
        ("--samples 0", "from 1"),
        ("--baseline ed448", "not among"),
        ("--format yaml", "csv"),
        ("--resume", "--out"),
        ("--tcp linux,linux-6.4", "one value"),
        ("--recordings 50 --replay earlier", "records nothing"),
        ("--replay nowhere", "no manifest.json"),
        ("--cc bbr --pacing off", "BBR"),
        ("--engine sim --wifi 802.11b", "--engine ns3"),
        ("--engine ns3 --wifi 802.11b --loss 1%", "--distance"),
        ("--engine ns3 --jitter 1ms", "no jitter"),
        ("--distance 70 --wifi b", "\"70m\""),
        ("--distance 70m", "--wifi"),
        ("--engine sim --duration 1s", "--samples"),
        ("--engine sim --concurrency 8", "--engine kernel"),
        ("--engine kernel --client-cpu-scale 8", "--engine sim"),
        ("--engine kernel --replay earlier", "drop --replay"),
    ] {
        let flag = flags.split(' ').next().unwrap();
        sandbox.refuses(&format!("run {flags}"), &[flag, fix]);
    }
    assert!(!sandbox.path("pqshake-results").exists());
}

#[test]
fn a_sweep_past_the_limit_is_refused_at_once() {
    let hundred: Vec<String> = (1..=100).map(|number| number.to_string()).collect();
    let (list, times) = (hundred.join(","), hundred.join("ms,") + "ms");
    Sandbox::new()
        .refuses(&format!("run --rtt {times} --queue {list} --initcwnd {list}"), &["100000 cells"]);
}

#[test]
fn an_occupied_or_unwritable_folder_is_refused_and_left_alone() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("mine")).unwrap();
    sandbox.write("mine/manifest.json", "my own");
    sandbox.refuses("run --out mine", &["--out", "never overwritten"]);
    sandbox.refuses("run --out mine --resume --rtt 1ms", &["--out", "never overwritten"]);
    sandbox.refuses("run --out mnie --resume", &["--out", "no run to resume"]);
    sandbox.refuses("run --out mine/manifest.json", &["--out", "is a file"]);
    sandbox.refuses("run --out mine/manifest.json/below", &["--out", "cannot write"]);
    assert_eq!(sandbox.read("mine/manifest.json"), "my own");
    assert_eq!(std::fs::read_dir(sandbox.path("mine")).unwrap().count(), 1);
}
