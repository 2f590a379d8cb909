//! The network's axes as users give them: offloads, IPv6, two rates, pacing and traces.

use std::fs;

use itertools::Itertools;

use crate::sandbox::{NO_CPU, Row, Sandbox, column, parse_csv};

const RUN: &str = "run --groups X25519MLKEM768 --sigs mldsa44 --recordings 3";

fn lines(times: impl Iterator<Item = u32>) -> String {
    times.map(|time| format!("{time}\n")).collect()
}

fn numbers(rows: &[Row], name: &str) -> Vec<f64> {
    rows.iter().map(|row| row.number(name)).collect()
}

fn samples(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.succeed(&format!("export {folder}")).stdout
}

#[test]
fn each_flag_sets_its_own_directions_rate() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", "up-rate = '1mbit'\ndown-rate = '2mbit'\n");
    sandbox.write("named.toml", "network = 'x'\nnetworks.x.trace = 'unread'\n");
    for (flags, up_and_down) in [
        ("--network dsl", ["0.384", "1.5"]),
        ("--network dsl --rate 2mbit", ["2", "2"]),
        ("--network dsl --up-rate same", ["1.5", "1.5"]),
        ("--network lte --down-rate 2mbit", ["12", "2"]),
        ("--down-rate 2mbit", ["", "2"]),
        ("--rate 2mbit --up-rate unlimited", ["", "2"]),
        ("--up-rate 1mbit", ["1", ""]),
        ("plan.toml --rate 3mbit", ["3", "3"]),
        ("named.toml --down-rate 3mbit", ["", "3"]),
        ("plan.toml --netem 'rate 3mbit'", ["3", "3"]),
    ] {
        let row = &sandbox.rows(&format!("{RUN} --samples 1 {flags}"))[0];
        assert_eq!(
            ["up_rate_mbit", "down_rate_mbit"].map(|name| row.text(name)),
            up_and_down,
            "{flags}"
        );
        assert_eq!(row.text("rate_mbit"), row.text("down_rate_mbit"));
    }
}

#[test]
fn a_slow_uplink_shows_the_cost_of_a_hybrid_share() {
    let run = format!(
        "run --engine sim,ns3 --groups x25519,X25519MLKEM768 --network dsl --up-rate 384kbit,same --samples 1 --recordings 2 {NO_CPU}"
    );
    let rows = Sandbox::new().rows(&run);
    // 1,176 more bytes go up, and 1,088 more come down at 1.5 Mbit/s.
    for (pair, up_kbit) in rows.chunks(2).zip([384.0, 1500.0].repeat(2)) {
        let added = pair[1].number("total_ms_p50") - pair[0].number("total_ms_p50");
        assert!((added - 8.0 * (1176.0 / up_kbit + 1088.0 / 1500.0)).abs() < 1.0, "{added}");
    }
}

#[test]
fn compare_lines_up_what_an_ignored_flag_sets() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("{RUN} --samples 9 --rate 1mbit --out a"));
    sandbox.succeed(&format!("{RUN} --samples 9 --rate 2mbit --cc bbr --out b"));
    assert_eq!(sandbox.rows("compare a b --ignore rate,cc").len(), 1);
}

#[test]
fn ipv6_has_smaller_segments_on_every_engine_and_in_captures() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    // The flight is between 12 segments of 1,428 bytes and 12 of 1,448.
    let rows = sandbox.rows(&format!(
        "{RUN} --engine sim,kernel,ns3 --ip 4,6 --flush flight --initcwnd 12 --rtt 20ms --samples 2 --pcap --out r"
    ));
    assert_eq!(column(&rows, "ip"), ["4", "6"].repeat(3));
    assert_eq!(column(&rows, "server_flight_segments"), ["12", "13"].repeat(3));
    assert_eq!(column(&rows, "total_round_trips"), ["2", "3"].repeat(3));
    for cell in [1, 3] {
        let connections = sandbox.rows(&format!("analyze r/captures/0000{cell}.pcapng"));
        assert_eq!(column(&connections, "server"), ["[fd00::a00:1]:443"; 2]);
    }
    sandbox.refuses(&format!("{RUN} --ip 6 --mtu 1279"), &["--mtu", "1280"]);
}

#[test]
fn with_gso_a_burst_is_lost_as_one_on_both_engines() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let rows = sandbox.rows(&format!(
        "{RUN} --engine sim,kernel --offload none,gso --ip 4,6 --flush flight --rtt 100ms --drop server:5 --samples 3 --pcap --out r"
    ));
    assert_eq!(column(&rows, "server_lost"), ["1", "1", "2", "2"].repeat(2));
    assert_eq!(column(&rows, "client_lost"), ["0"; 8]);
    // A capture has what would be on the wire.
    let sizes = sandbox.program("tshark", "-r r/captures/00006.pcapng -o tcp.check_checksum:TRUE -T fields -e ip.len -e tcp.checksum.status").output().unwrap();
    let sizes = String::from_utf8(sizes.stdout).unwrap();
    let sizes = sizes.lines().map(|line| line.strip_suffix("\t1").unwrap().parse::<u32>().unwrap());
    assert_eq!(sizes.max(), Some(1500));
}

#[test]
fn samples_count_the_losses_and_the_timers_that_made_them_slow() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    // The SYN, the ClientHello and its probe; and of the server's, only the ACK of the ClientHello.
    sandbox.succeed("run --engine sim,kernel,ns3 --groups x25519 --chain leaf --rtt 200ms --drop client:1,client:4,client:5,server:2 --samples 1 --recordings 2 --out r");
    let rows = sandbox.rows("export r");
    let names = [
        "client_lost",
        "server_lost",
        "client_timeouts",
        "client_probes",
        "server_timeouts",
        "server_probes",
    ];
    let counts = |row: &Row| names.map(|name| row.text(name)).join(",");
    assert_eq!(rows.iter().map(counts).collect_vec(), ["3,1,2,1,0,0", "3,1,2,1,0,0", "3,1,,,,"]);
}

#[test]
fn netem_implies_gso_and_its_limit_except_on_ns3() {
    let sandbox = Sandbox::new();
    let output = sandbox.succeed(&format!(
        "{RUN} --engine sim,ns3 --netem 'delay 5ms loss 1% seed 7' --samples 1 --out r --format csv"
    ));
    let rows = parse_csv(&output.stdout);
    assert_eq!(column(&rows, "offload"), ["gso", "none"]);
    assert_eq!(
        (column(&rows, "queue_model"), column(&rows, "queue")),
        (vec!["netem", "fifo"], vec!["1000"; 2])
    );
    assert!(
        output.stderr.contains("use --seed") && output.stderr.contains("on its own"),
        "{}",
        output.stderr
    );
    for plan in ["r/plan.toml", "r/backup/plan.toml"] {
        fs::remove_file(sandbox.path(plan)).unwrap();
    }
    assert_eq!(column(&sandbox.rows("run --replay r"), "offload"), ["gso", "none"]);
    let rows = sandbox.rows(&format!("{RUN} --netem 'delay 5ms' --offload none --samples 1"));
    assert_eq!(column(&rows, "offload"), ["none"]);
    sandbox.refuses(&format!("{RUN} --engine ns3 --offload gso"), &["--offload"]);
    sandbox.refuses(&format!("{RUN} --netem 'delay 100'"), &["100ms", "nanoseconds"]);
}

#[test]
fn pacing_spreads_a_wide_initial_window_on_both_engines() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let run = "run --engine sim,kernel --sigs mldsa87 --initcwnd 30 --rtt 200ms --samples 3 --recordings 3";
    let rows = sandbox.rows(&format!("{run} --cc cubic,bbr --pacing auto,on --out r"));
    assert_eq!(column(&rows, "pacing"), ["false", "true", "true", "true"].repeat(2));
    assert!(rows[1].number("handshake_ms_p50") > rows[0].number("handshake_ms_p50") + 20.0);
    // Eleven segments or more wait their turn, at 60 or 86 to a round trip.
    for row in rows.iter().filter(|row| row.text("pacing") == "true") {
        assert!(row.number("handshake_ms_min") > 220.0);
    }
    let explained = |cell| sandbox.succeed(&format!("explain r --cell {cell}")).stdout;
    assert!(
        explained(1).contains("(pacing: ") && !explained(0).contains("(pacing: "),
        "{}",
        explained(1)
    );
    sandbox.refuses(&format!("{run} --cc bbr --pacing off"), &["BBR always paces"]);
}

#[test]
fn a_long_response_takes_as_long_on_ns3_as_on_sim() {
    let run = format!(
        "run --engine sim,ns3 --groups x25519 --response 4MiB --rtt 50ms --rate 100mbit --samples 1 --recordings 2 {NO_CPU}"
    );
    let times = numbers(&Sandbox::new().rows(&run), "last_byte_ms_p50");
    assert!((times[1] / times[0] - 1.0).abs() < 0.05, "{times:?}");
}

#[test]
fn a_steady_trace_gives_what_its_rate_gives() {
    let sandbox = Sandbox::new();
    sandbox.write("12mbit", "1\n");
    let run = format!("{RUN} --rtt 40ms --response 1MiB --samples 20 {NO_CPU}");
    let [by_rate, by_trace] = ["--rate 12mbit", "--trace 12mbit --up-trace 12mbit"]
        .map(|link| sandbox.rows(&format!("{run} {link}")).remove(0));
    assert_eq!((by_trace.text("trace"), by_trace.text("down_rate_mbit")), ("12mbit", ""));
    for name in ["total_ms_p50", "last_byte_ms_p50"] {
        assert!((by_trace.number(name) / by_rate.number(name) - 1.0).abs() < 0.01, "{name}");
    }
}

#[test]
fn an_outage_stalls_a_response_for_as_long_as_it_lasts_on_both_engines() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    // The response needs more opportunities than lie between two outages, and fewer than twice as many.
    sandbox.write("outage", lines((1..=500).chain([1300])));
    sandbox.succeed("run --engine sim,kernel --groups x25519 --trace outage --response 1MB --samples 4 --recordings 2 --out r");
    for cell in 0..2 {
        let timeline = sandbox.json(&format!("r/timelines/0000{cell}.json"));
        let packets = timeline["p95"]["packets"].as_array().unwrap();
        let arrivals = packets
            .iter()
            .filter(|packet| packet["from"] == "server")
            .filter_map(|packet| packet["arrived_ns"].as_f64());
        let stall = arrivals.tuple_windows().map(|(a, b)| (b - a) / 1e6).fold(0.0, f64::max);
        // A busy machine may deliver a live packet late.
        assert!((stall - 800.0).abs() <= [1.0, 300.0][cell], "{stall}");
    }
    let times = numbers(&sandbox.rows("export r"), "last_byte_ms");
    assert!(times.iter().all(|time| *time > 690.0 + 800.0), "{times:?}");
}

#[test]
fn a_bad_trace_is_refused_with_its_file_and_line() {
    let sandbox = Sandbox::new();
    sandbox.write("back.up", "1\n5\n4\n");
    sandbox.write("good", "1\n");
    sandbox.refuses(&format!("{RUN} --up-trace back.up"), &["back.up", "line 3"]);
    sandbox.refuses(&format!("{RUN} --trace absent"), &["absent", "cannot read"]);
    let idle = sandbox.succeed(&format!("{RUN} --trace good --down-rate 1mbit --samples 1"));
    assert!(idle.stderr.contains("--down-rate has no effect"), "{}", idle.stderr);
    sandbox.refuses(&format!("{RUN} --trace good --engine ns3"), &["--trace"]);
}

#[test]
fn results_keep_their_traces_so_that_runs_repeat_without_the_files() {
    let sandbox = Sandbox::new();
    sandbox.write("link", lines((0..300).step_by(3).chain([500])));
    sandbox.succeed(&format!("{RUN} --trace none,link --rtt 20ms --samples 30 --out a"));
    fs::remove_file(sandbox.path("link")).unwrap();
    sandbox.succeed("run --replay a --out replayed");
    sandbox.succeed("run a/plan.toml --replay a --out planned");
    for shard in 1..=2 {
        sandbox.succeed(&format!("run --replay a --shard {shard}/2 --out {shard}"));
    }
    sandbox.succeed("merge 1 2 --out merged");
    for lost in ["cells/00001.json", "plan.toml", "backup/plan.toml"] {
        fs::remove_file(sandbox.path("merged").join(lost)).unwrap();
    }
    sandbox.succeed("run --resume --out merged");
    for folder in ["replayed", "planned", "merged"] {
        assert!(samples(&sandbox, folder) == samples(&sandbox, "a"), "{folder}");
    }

    fs::remove_dir_all(sandbox.path("planned/traces")).unwrap();
    sandbox.refuses("run --replay planned", &["lost its copy of the trace link"]);

    // A flag names the file as it is now.
    sandbox.write("link", "7\n");
    sandbox.refuses("run --resume --out a --trace none,link", &["another plan"]);
    sandbox.succeed(&format!("{RUN} --trace link --rtt 20ms --samples 30 --out changed"));
    let apart = sandbox.run("compare a changed");
    assert!(apart.status != Some(0) && apart.stderr.contains("trace_fingerprint"), "{apart:?}");
}

#[test]
fn simulated_times_gain_the_measured_cost_of_sockets_and_older_transcripts_a_warning() {
    let sandbox = Sandbox::with_fixture("format-2-kinds/sim", "old");
    let rows = sandbox.rows("run --engine sim,ns3 --groups x25519 --flush flight --rtt 10ms --samples 2 --recordings 2 --out r");
    let recording = sandbox.json("r/transcripts/00000.json");
    // With one write a flight, all that a side computes before its last write is on the critical path.
    let expected_ms = |transcript: &serde_json::Value| {
        let time = |value: &serde_json::Value| value.as_f64().unwrap() / 1e6;
        let until_last_write = |side: &str| -> f64 {
            let steps = transcript["steps"][side].as_array().unwrap().iter().rev();
            steps.skip_while(|step| step["writes"] == 0).map(|step| time(&step["compute_ns"])).sum()
        };
        let wakeup =
            time(&transcript["wakeup"]["cold_ns"]).max(time(&transcript["wakeup"]["warm_ns"]));
        // The server opens its session while the client computes.
        let opening = time(&transcript["steps"]["server"][0]["compute_ns"]);
        (20.0 + until_last_write("client") + until_last_write("server") - opening, wakeup)
    };
    let expected =
        recording["transcripts"].as_array().unwrap().iter().map(expected_ms).collect_vec();
    let (in_memory, wakeup) =
        expected.iter().fold((0.0, 0.0), |sum, each| (sum.0 + each.0 / 2.0, sum.1 + each.1 / 2.0));
    assert!(wakeup > 0.0);
    for row in &rows {
        let added = row.number("total_ms_mean") - in_memory;
        assert!(added > 2.0 * wakeup - 0.01, "{added} for {wakeup}");
    }
    let replay = sandbox.succeed("run --replay old --rtt 1ms --samples 9");
    assert!(replay.stderr.contains("lack the cost of sockets"), "{}", replay.stderr);
}
