//! Other machines than this one: by a scale, and operation by operation.

use serde_json::Value;

use crate::sandbox::*;

const FEW: &str = "samples = 40\nrecordings = 40\n";
/// Times of whole seconds, which no noise can blur and which cost nothing to record.
const SLOW_SCHEMES: &str = "
[schemes.k]\npublic-key = 1200\nciphertext = 1100\nkeygen = '1s'\nencapsulate = '3s'\ndecapsulate = '7s'
[schemes.other]\npublic-key = 10\nciphertext = 10\nkeygen = '2s'\nencapsulate = '0'\ndecapsulate = '0'
[schemes.s]\npublic-key = 1300\nsignature = 2400\nsign = '29s'\nverify = '13s'
[schemes.big]\npublic-key = 30\nsignature = 20000\nsign = '53s'\nverify = '5s'
[devices.chip]\ntimes.k.keygen = '1ms'
";
const SPEED: &str = "algorithm,role,operation,us_p50,stack
x25519,group,keygen,100000,pqshake
x25519,group,decaps,200000,pqshake
x25519,group,decaps,1,rustls
ML-KEM-768,group,keygen,400000,pqshake
ML-KEM-768,group,decaps,800000,pqshake
ed25519,signature,verify,1600000,pqshake
";

fn with_plan(plan: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", format!("{FEW}{plan}"));
    sandbox.write("sensor.csv", SPEED);
    sandbox
}

#[test]
fn a_scale_is_the_cpu_scale_of_its_side_and_can_be_swept() {
    let sandbox =
        with_plan("groups = 'mlkem768'\nrtt = '10ms'\nloss = '5%'\n[devices.sensor]\nscale = 40");
    for (side, engine) in [("client", "sim"), ("server", "ns3")] {
        let rows = sandbox.rows(&format!(
            "run plan.toml --engine {engine} --{side}-device this,sensor --out {side}"
        ));
        let scaled = sandbox.rows(&format!(
            "run plan.toml --engine {engine} --replay {side} --{side}-cpu-scale 40"
        ));
        assert_eq!(column(&rows, &format!("{side}_device")), ["this", "sensor"]);
        for name in ["total_ms_p50", "total_ms_mean", "client_cpu_ms", "server_cpu_ms"] {
            assert_eq!(rows[1].text(name), scaled[0].text(name), "{name}");
        }
        assert!(rows[1].number("change_ms") > 0.0);
    }
    let table = in_one_line(&sandbox.succeed("report client --format table").stdout);
    assert!(table.contains("sensor is modelled: everything takes 40 times as long"), "{table}");
}

/// A declared scheme's times show in which steps OpenSSL really calls it.
#[test]
fn every_operation_is_placed_in_the_step_that_makes_it() {
    let sandbox = with_plan(SLOW_SCHEMES);
    let common = "run plan.toml --groups k --recordings 2 --record-only";
    let runs = [
        "--sigs s,big --chain leaf,web,raw,mtc,mtc-landmark,big>s>s>sig --cosigner-sig big --transport tcp,quic --handshake full,mutual,retry+mutual",
        "--sigs s,big --chain big>s>sig --ocsp --known-intermediates on,off --compress none,zlib --flush openssl,push,flight",
        "--sigs s --handshake resumed,early,retry+resumed,full --key-shares other --transport tcp,quic",
    ];
    let seconds = |name: &str, operation: &str| match (name, operation) {
        ("k", "keygen") => 1,
        ("other", "keygen") => 2,
        ("k", "encaps") => 3,
        ("k", "decaps") => 7,
        ("s", "sign") => 29,
        ("s", "verify") => 13,
        ("big", "sign") => 53,
        ("big", "verify") => 5,
        _ => 0,
    };
    let mut checked = 0;
    for (index, flags) in runs.iter().enumerate() {
        sandbox.succeed(&format!("{common} {flags} --out {index}"));
        for file in files_in(&sandbox.path(&format!("{index}/transcripts"))) {
            let recording = sandbox.json(&format!("{index}/transcripts/{}", file.display()));
            let list = |value: &Value| value.as_array().unwrap().clone();
            let (transcript, operations) = (&recording["transcripts"][0], &recording["operations"]);
            let steps = list(&operations["steps"][transcript["wire"].as_u64().unwrap() as usize]);
            for side in ["client", "server"] {
                let recorded = list(&transcript["steps"][side]).into_iter();
                let recorded = Vec::from_iter(
                    recorded
                        .map(|step| (step["compute_ns"].as_f64().unwrap() / 1e9).round() as u64),
                );
                let mut expected = vec![0; recorded.len()];
                for (call, step) in list(&operations["calls"])
                    .iter()
                    .zip(&steps)
                    .filter(|(call, _)| call["side"] == side)
                {
                    expected[step.as_u64().unwrap() as usize] += seconds(
                        call["algorithm"].as_str().unwrap(),
                        call["operation"].as_str().unwrap(),
                    );
                }
                assert_eq!(expected, recorded, "the {side} in {}", recording["setup"]);
            }
            checked += 1;
        }
    }
    assert_eq!(checked, 72 + 24 + 8);
}

#[test]
fn a_devices_own_times_replace_this_machines_and_a_hybrid_takes_its_halves() {
    let sandbox = with_plan("sigs = 'ed25519'\n[devices.sensor]\nscale = 0\nspeed = 'sensor.csv'");
    let run = "run plan.toml --groups x25519,X25519MLKEM768 --chain raw,web --client-device sensor";
    let rows = sandbox.rows(&format!("{run} --out a"));
    // The web chain has two certificates and two SCTs to verify as well.
    assert_eq!(column(&rows, "client_cpu_ms"), ["1900", "3100", "8300", "9500"]);
    assert!(rows.iter().all(
        |row| row.number("server_cpu_ms") < 1000.0 && !row.text("warnings").contains("sensor")
    ));

    // The folder needs neither the file nor the plan.
    for file in ["sensor.csv", "a/plan.toml", "a/backup/plan.toml"] {
        std::fs::remove_file(sandbox.path(file)).unwrap();
        if file != "a/plan.toml" {
            assert_eq!(
                column(&sandbox.rows("run --replay a"), "total_ms_p50"),
                column(&rows, "total_ms_p50")
            );
        }
    }
}

#[test]
fn what_is_replaced_is_not_scaled_as_well() {
    let times = "[devices.hsm]\nscale = 3\ntimes = { 's.sign' = '2s' }";
    let sandbox = with_plan(&format!("{SLOW_SCHEMES}{times}"));
    let rows =
        sandbox.rows("run plan.toml --groups k --sigs s --chain raw --server-device this,hsm");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| (row.number("server_cpu_ms") / 1e3).round())),
        [3.0 + 29.0, 9.0 + 2.0]
    );
    assert!(rows[1].text("warnings").contains("hsm has no time for k encaps"));
}

#[test]
fn a_time_for_a_swept_scheme_holds_for_each_variant() {
    let schemes = SLOW_SCHEMES.replace("signature = 2400", "signature = [100, 200]");
    let sandbox = with_plan(&format!("{schemes}[devices.hsm]\nscale = 0\ntimes.s.sign = '2s'"));
    let rows = sandbox.rows("run plan.toml --sigs s --chain raw --server-device hsm");
    assert_eq!(column(&rows, "server_cpu_ms"), ["2000"; 2]);
}

#[test]
fn a_device_that_outlasts_quics_idle_timeout_is_told_so() {
    let sandbox = with_plan("[devices.slow]\ntimes.ed25519 = { keygen = '1s', verify = '10s' }");
    let rows =
        sandbox.rows("run plan.toml --sigs ed25519 --client-device slow --transport tcp,quic");
    assert_eq!(column(&rows, "failures"), ["0", "40"]);
    assert!(rows[1].text("warnings").contains("30 s of silence"));
}

#[test]
fn an_operation_has_the_spread_that_it_had_on_the_device() {
    let spread = "{ min = '1s', p25 = '2s', p50 = '3s', p75 = '5s', p95 = '9s', p99 = '9s' }";
    let sandbox = with_plan(&format!("[devices.card]\ntimes.ed25519.sign = {spread}"));
    let row = &sandbox
        .rows("run plan.toml --sigs ed25519 --server-device card --recordings 200 --samples 200")
        [0];
    let seconds = ["p25", "p50", "p75", "p95"]
        .map(|at| (row.number(&format!("total_ms_{at}")) / 1e3).round());
    assert_eq!(seconds, [2.0, 3.0, 5.0, 9.0]);
    assert!(row.text("warnings").contains("give it a scale too"));
}

#[test]
fn what_speed_writes_is_read_as_spreadsheets_save_it() {
    let sandbox = with_plan("sigs = 'ed25519'\n[devices.sensor]\nscale = 0\nspeed = 'sensor.csv'");
    let clean =
        sandbox.succeed("speed --groups x25519 --sigs ed25519 --samples 5 --format csv").stdout;
    let cpu = |text: String| {
        sandbox.write("sensor.csv", text);
        sandbox.rows("run plan.toml --client-device sensor")[0].number("client_cpu_ms")
    };
    let expected = cpu(clean.clone());
    assert!(expected > 0.0);
    assert_eq!(
        cpu(format!("\u{feff}Our sensor\r\n\r\n{}\r\n,,,\r\n", clean.replace('\n', "\r\n"))),
        expected
    );
    assert_eq!(cpu(clean.replace(',', "\t")), expected);
    assert_eq!(cpu(clean.repeat(2)), expected);
}

#[test]
fn a_bad_device_is_refused_with_the_fix() {
    let run = "run plan.toml --groups x25519 --client-device sensor";
    for (table, mentions) in [
        ("", &["sensor has no speed"][..]),
        ("scale = -1", &["line 4", "negative"]),
        ("scael = 2", &["did you mean \"scale\""]),
        ("speed = 'none.csv'", &["none.csv", "cannot read"]),
        ("speed = 'plan.toml'", &["no header", "pqshake speed"]),
        ("times.mlkem786.keygen = '1ms'", &["line 4", "did you mean \"mlkem768\""]),
        ("times.x25519.keygn = '1ms'", &["did you mean \"keygen\""]),
        ("times.x25519.keygen = { p50 = '2ms', p95 = '1ms' }", &["out of order"]),
    ] {
        with_plan(&format!("[devices.sensor]\n{table}")).refuses(run, mentions);
    }
    let sandbox = with_plan("[devices.sensor]\nspeed = 'sensor.csv'");
    sandbox.refuses("run --client-device sensor", &["no device", "[devices.NAME]"]);
    sandbox.refuses("run plan.toml --server-device sensr", &["did you mean \"sensor\""]);
    sandbox.refuses(&format!("{run} --engine kernel"), &["--engine sim"]);
    sandbox.refuses(&format!("{run} --server rustls"), &["only a scale"]);
    sandbox.succeed("run --groups x25519 --samples 40 --recordings 40 --out plain");
    sandbox.refuses(&format!("{run} --replay plain"), &["were not timed", "record it anew"]);
    for (row, mention) in [
        ("x25519,group,keygen,5,pqshake", "second time"),
        ("x448,group,keygen,\"1,5\",", "decimal point"),
    ] {
        sandbox.write("sensor.csv", format!("{SPEED}{row}"));
        sandbox.refuses(run, &["sensor.csv", "line 8", mention]);
    }
}
