//! `--transport quic`, simulated and live.

use pqshake_model::{Cell, EngineKind, Metric, Nanos};
use pqshake_results::{Cause, Results};

use crate::sandbox::{Output, Row, Sandbox, column, in_one_line};

/// The network alone, so that times are exact.
const AT_100_MS: &str = "run --transport quic --rtt 100ms --samples 2 --recordings 2 \
                         --client-cpu-scale 0 --server-cpu-scale 0";

fn said(output: Output) -> String {
    in_one_line(&output.stdout)
}

fn round_trips(rows: &[Row]) -> Vec<f64> {
    for row in rows {
        assert_eq!((row.number("total_ms_p50") / 100.0).floor(), row.number("total_round_trips"));
    }
    rows.iter().map(|row| row.number("total_round_trips")).collect()
}

#[test]
fn each_stack_takes_the_round_trips_that_the_real_one_does() {
    let sandbox = Sandbox::new();
    let run = |flags: &str| {
        round_trips(&sandbox.rows(&format!("{AT_100_MS} --quic openssl,quinn,quic-go {flags}")))
    };
    let hybrid = "--groups X25519MLKEM768";
    assert_eq!(run(&format!("{hybrid} --chain leaf")), [1.0; 3]);
    // OpenSSL's client resends only the first of its hello's two datagrams.
    assert_eq!(run(&format!("{hybrid} --chain leaf --validation retry")), [3.0, 2.0, 2.0]);
    assert_eq!(run("--groups x25519 --chain leaf --validation retry"), [2.0; 3]);
    assert_eq!(run(&format!("{hybrid} --sigs mldsa65")), [3.0, 3.0, 2.0]);
    // OpenSSL's send buffer is smaller than that flight.
    assert_eq!(
        run(&format!("{hybrid} --sigs mldsa65 --validation token --initcwnd 32 --pacing off")),
        [2.0, 1.0, 1.0]
    );
    assert_eq!(run("--groups x25519 --sigs mldsa44 --chain leaf"), [2.0; 3]);
}

#[test]
fn every_kind_of_handshake_works_as_over_tcp() {
    let flags = "--groups x25519 --sigs ed25519 --chain leaf --handshake full,retry,resumed,mutual --response 1KiB";
    let rows = Sandbox::new().rows(&format!("{AT_100_MS} {flags}"));
    let times = |metric| Vec::from_iter(rows.iter().map(|row| row.number(metric)));
    assert_eq!(times("connect_ms_p50"), [0.0; 4]);
    assert_eq!(times("server_done_ms_p50"), [150.0, 250.0, 150.0, 150.0]);
    assert_eq!(times("last_byte_ms_p50"), [200.0, 300.0, 200.0, 200.0]);
    assert!(rows[2].number("server_flight_bytes") < rows[0].number("server_flight_bytes"));
}

#[test]
fn a_stack_sets_the_defaults_and_a_transport_has_only_its_own_axes() {
    let sandbox = Sandbox::new();
    let both =
        "run --groups x25519 --transport tcp,quic --quic quinn,quic-go --samples 2 --recordings 2";
    let rows = sandbox.rows(&format!("{both} --cc cubic,reno --out r"));
    let settings = |rows: &[Row]| {
        let names = "transport quic cc initcwnd datagram initial_rtt_ms pacing amplification total_round_trips";
        Vec::from_iter(
            rows.iter()
                .map(|row| Vec::from_iter(names.split(' ').map(|name| row.text(name))).join(",")),
        )
    };
    assert_eq!(
        settings(&rows),
        [
            "tcp,,cubic,10,,,false,,2",
            "quic,quinn,,10,1200,333,true,3,1",
            "quic,quic-go,,32,1280,100,true,3,1",
            "tcp,,reno,10,,,false,,2"
        ]
    );
    assert_eq!(column(&sandbox.rows(&format!("{both} --initcwnd 10")), "initcwnd"), ["10"; 3]);

    std::fs::remove_file(sandbox.path("r/plan.toml")).unwrap();
    assert_eq!(settings(&sandbox.rows("run --replay r")), settings(&rows));
}

#[test]
fn one_table_compares_the_transports_and_names_each_limit_and_its_remedy() {
    let sandbox = Sandbox::new();
    let flags = "--transport tcp,quic --quic quinn --groups X25519MLKEM768 --sigs mldsa65 --rtt 100ms --samples 200";
    let table = said(
        sandbox.succeed(&format!("run {flags} --client-cpu-scale 0 --server-cpu-scale 0 --out r")),
    );
    for part in [
        "mldsa65 tcp 300.0 300.0 baseline 3",
        "mldsa65 quic 300.0 300.0 ~ 3",
        "QUIC in place of TCP makes no detectable difference",
        "as quinn, the handshake takes 3 round trips, of which 1 for the amplification limit, and 1 for the congestion window",
        "1 with --initcwnd 22 --validation token --pacing off",
    ] {
        assert!(table.contains(part), "{part}: {table}");
    }
    let explained = said(sandbox.succeed("explain r --cell 1"));
    assert!(explained.contains("full window 100.0, amplification limit 100.0"), "{explained}");
    assert!(sandbox.read("r/report.html").contains("amplification limit"));

    for (flags, causes) in [
        ("--sigs mldsa65", "amplification limit 100.0, full send buffer 100.0"),
        ("--validation retry", "QUIC's Retry 100.0, late resend after Retry 100.0"),
        ("--sigs mldsa65 --quic quic-go", "amplification limit 100.0, pacing"),
        (
            "--sigs mldsa65 --quic quic-go --validation token",
            "TLS flights under way 100.0, pacing 1",
        ),
        (
            "--sigs mldsa87 --handshake mutual --metric total_ms",
            "total_ms is 400.0: TLS flights under way 100.0, full window 100.0, amplification",
        ),
        ("--drop client:2,server:1", "probe timeout 999"),
    ] {
        sandbox.succeed(&format!("{AT_100_MS} --groups X25519MLKEM768 {flags} --out e"));
        let explained = said(sandbox.succeed("explain e"));
        assert!(explained.contains(causes), "{flags}: {explained}");
        std::fs::remove_dir_all(sandbox.path("e")).unwrap();
    }
}

#[test]
fn an_early_probe_shortens_the_wait_at_the_amplification_limit() {
    let (sandbox, run) = (Sandbox::new(), AT_100_MS.replace("100ms", "800ms"));
    let table = said(sandbox.succeed(&format!("{run} --quic quic-go --sigs mldsa44 --out r")));
    assert!(
        table.contains("1.8 round trips, of which 0.8 for the amplification limit."),
        "{table}"
    );
    assert!(said(sandbox.succeed("explain r")).contains("probe timeout 600.0"));
}

#[test]
fn quic_is_compared_with_tcp_at_the_same_window_or_else_at_each_ones_default() {
    let sandbox = Sandbox::new();
    let run = "run --transport tcp,quic --quic quic-go --groups X25519MLKEM768 --sigs mldsa65 --rtt 100ms \
               --validation token --pacing off --samples 200 --client-cpu-scale 0 --server-cpu-scale 0";
    // TCP takes three round trips at a window of 10 and two at 32, and QUIC two and one.
    for (flags, saving) in [("", 200), ("--initcwnd 32", 100), ("--initcwnd 10,32", 100)] {
        let table = said(sandbox.succeed(&format!("{run} {flags}")));
        assert!(table.contains(&format!("in place of TCP takes {saving}.0 ms off")), "{table}");
    }
}

#[test]
fn advice_for_quic_leaves_out_apache_and_tells_of_the_stacks_limits() {
    let sandbox = Sandbox::new();
    let ask = "advise --transport quic --sigs mldsa65 --pki private --rtt 100ms";
    let advice = said(sandbox.succeed(&format!("{ask} --quic quic-go")));
    for part in ["ssl_certificate mldsa65", "quic-go does not use OpenSSL", "close the connection"]
    {
        assert!(advice.contains(part), "{part}: {advice}");
    }
    assert!(!advice.contains("Apache"), "{advice}");
    sandbox.refuses(&format!("{ask} --quic quinn,quic-go"), &["give --quic one value"]);
}

#[test]
fn advice_tries_quics_remedies_and_recommends_only_what_can_be_set() {
    let sandbox = Sandbox::new();
    let ask = "advise --transport quic --sigs mldsa65 --level 3 --pki private --rtt 100ms --client-cpu-scale 0 --server-cpu-scale 0";
    let rows = sandbox.rows(&format!("{ask} --quic quinn --out a"));
    let remedied = |name: &str| rows.iter().find(|row| row.text("remedy") == name).unwrap();
    let (wider, all) = (remedied("initcwnd"), remedied("initcwnd+validation+pacing"));
    assert_eq!([wider, all].map(|row| row.number("p50_ms").round()), [200.0, 100.0]);
    assert_eq!([wider, all].map(|row| row.text("recommended")), ["true", "false"]);

    let run = all.text("run").strip_prefix("pqshake ").unwrap();
    let again = sandbox.rows(&format!("{run} --samples 2 --recordings 2"));
    assert_eq!((again[0].text("quic"), again[0].number("total_ms_p50")), ("quinn", 100.0));
    assert!(column(&sandbox.rows("report a"), "validation").contains(&"token"));
}

#[test]
fn failures_that_the_real_stacks_have_are_counted_and_explained() {
    let flags = "--groups X25519MLKEM768 --sigs mldsa65 --quic openssl,quinn --drop server:5";
    let sandbox = Sandbox::new();
    let rows = sandbox.rows(&format!("{AT_100_MS} {flags} --out r"));
    assert_eq!(column(&rows, "failures"), ["2", "0"]);
    assert!(said(sandbox.succeed("run --replay r")).contains("openssl failed failed 2"));
    assert!(said(sandbox.succeed("explain r --cell 0")).contains("CRYPTO_BUFFER_EXCEEDED"));
    assert!(rows[0].text("warnings").contains("over 16 KiB of the handshake waiting"));
    assert!(rows[1].text("warnings").contains("a real quinn can stall"));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let sandbox = Sandbox::new();
    for (flags, mentions) in [
        ("--transport quic --engine ns3", &["ns3", "no QUIC"][..]),
        ("--quic quinn", &["--quic", "add quic to --transport"]),
        ("--transport quic --cc bbr", &["--cc", "only TCP"]),
        ("--transport quic --flush push", &["--flush", "only TCP"]),
        ("--transport quic --datagram 1000", &["--datagram", "1200"]),
        ("--transport quic --quic quic-go --mtu 1280", &["raise --mtu to 1308"]),
        ("--transport quic --amplification 0.5", &["--amplification", "unlimited"]),
        ("--transport quic --initial-rtt 0", &["--initial-rtt"]),
        ("--transport quic --engine kernel --quic quinn", &["OpenSSL's", "--engine sim"]),
        ("--transport quic --engine kernel --initcwnd 20", &["--initcwnd", "--engine sim"]),
        ("--transport quic --engine kernel --validation token", &["--validation token"]),
        ("--transport quic --engine kernel --amplification 5", &["--amplification"]),
        ("--transport quic --engine kernel --server nginx", &["drop --server nginx"]),
    ] {
        sandbox.refuses(&format!("run {flags}"), mentions);
    }
}

#[test]
fn live_handshakes_take_the_round_trips_and_the_bytes_that_simulated_ones_do() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let both = "run --engine sim,kernel --transport quic --groups X25519MLKEM768 --rtt 200ms --samples 3 --recordings 2";
    for flags in [
        "--sigs ed25519,mldsa44,mldsa65 --validation none,retry",
        "--sigs mldsa87 --scts 8 --ip 6",
        "--sigs mldsa44 --handshake retry,resumed,mutual --response 20KiB",
    ] {
        let rows = sandbox.rows(&format!("{both} {flags}"));
        let (sim, kernel) = rows.split_at(rows.len() / 2);
        for name in ["round_trips", "failures", "client_flight_bytes", "connect_ms_p50"] {
            assert_eq!(column(sim, name), column(kernel, name), "{flags}: {name}");
        }
        for (sim, kernel) in sim.iter().zip(kernel) {
            let ratio = sim.number("server_bytes") / kernel.number("server_bytes");
            assert!((0.9..1.1).contains(&ratio), "{flags}: {ratio}");
        }
    }
}

#[test]
fn a_live_stacks_moment_to_answer_is_no_timer() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("{AT_100_MS} --groups X25519MLKEM768 --validation retry --out r"));
    let results = Results::open(&sandbox.path("r")).unwrap();
    let planned = &results.manifest.plan.cells[0];
    let mut timeline = results.timelines(planned).unwrap().clean.unwrap();
    // Each answer now comes a millisecond after its question.
    for packet in &mut timeline.packets {
        let lag = Nanos(packet.sent.0 / 50);
        (packet.sent, packet.arrived) = (packet.sent + lag, packet.arrived.map(|time| time + lag));
    }
    timeline.times_ms.insert(Metric::Total, 306.0);
    let waits =
        timeline.waits(Metric::Total, &Cell { engine: EngineKind::Kernel, ..planned.cell.clone() });
    let has = |cause| waits.iter().any(|wait| wait.cause == cause);
    assert!(has(Cause::Retry) && !has(Cause::Timer), "{waits:?}");
}

#[test]
fn a_hello_on_which_openssl_stalls_gets_its_own_warning() {
    let sandbox = Sandbox::new();
    let flags = "--groups frodo640aes --chain leaf --quic openssl,quinn --initcwnd 8,9";
    let rows = sandbox.rows(&format!("{AT_100_MS} {flags}"));
    let is_warned = |row: &Row| row.text("warnings").contains("stalls, for a second");
    assert_eq!(Vec::from_iter(rows.iter().map(is_warned)), [true, false, false, false]);
    assert!(rows.iter().all(|row| is_warned(row) == (row.number("total_ms_p50") > 999.0)));
    assert!(rows.iter().all(|row| is_warned(row) == row.text("round_trips").is_empty()));

    // Nothing is lost here, so it is not the buffer behind a gap that fails.
    let row = sandbox.rows(&format!("{} --groups frodo1344aes", AT_100_MS.replace("100ms", "2ms")));
    assert!(is_warned(&row[0]) && !row[0].text("warnings").contains("16 KiB"));
    assert_eq!(row[0].number("failures"), 2.0);
}

#[test]
fn a_live_stack_ends_the_connection_where_the_model_does() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let flags = "--groups X25519MLKEM768 --sigs mldsa65 --rtt 300ms --drop server:5 --samples 1 --recordings 2";
    sandbox.succeed(&format!("run --engine sim,kernel --transport quic {flags} --out r"));
    assert_eq!(column(&sandbox.rows("export r"), "outcome"), ["reset"; 2]);
}

#[test]
fn tshark_decrypts_simulated_captures_of_every_stack() {
    check_captures(&Sandbox::new(), "--quic openssl,quinn,quic-go --validation none,retry,token");
}

#[test]
fn tshark_decrypts_live_captures() {
    if let Some(sandbox) = Sandbox::with_kernel() {
        check_captures(&sandbox, "--engine kernel --validation none,retry");
    }
}

fn check_captures(sandbox: &Sandbox, flags: &str) {
    let cells = sandbox.rows(&format!(
        "run --transport quic --groups X25519MLKEM768 --sigs mldsa44 --response 30KiB --rtt 40ms --samples 1 \
         --recordings 2 --pcap --out r {flags}"
    ));
    for (number, cell) in cells.iter().enumerate() {
        let name = format!("r/captures/{number:05}");
        let fields =
            "-e ip.src -e ip.len -e tls.handshake.type -e quic.stream_data -e _ws.expert.message";
        let arguments =
            format!("-n -r {name}.pcapng -o tls.keylog_file:{name}.keylog -T fields {fields}");
        let output: Output = sandbox
            .program("tshark", &arguments)
            .output()
            .expect("`make test` installs tshark")
            .into();
        let packets =
            Vec::from_iter(output.stdout.lines().map(|line| Vec::from_iter(line.split('\t'))));
        let of_server = || packets.iter().filter(|packet| packet[0] == "10.0.0.1");

        let messages =
            of_server().flat_map(|packet| packet[2].split(',')).filter(|kind| !kind.is_empty());
        assert_eq!(Vec::from_iter(messages), ["2", "8", "11", "15", "20"], "{name}");
        let response_digits: usize = of_server().map(|packet| packet[3].len()).sum();
        assert!(response_digits / 2 > 30 << 10, "{name}");
        assert!(
            packets.iter().all(|packet| !packet[4].to_lowercase().contains("fail")),
            "{}",
            output.stdout
        );
        let bytes: f64 = of_server().map(|packet| packet[1].parse::<f64>().unwrap()).sum();
        assert_eq!(bytes, cell.number("server_bytes"), "{name}");

        let analyzed = sandbox.rows(&format!("analyze {name}.pcapng"));
        assert_eq!(
            ["transport", "group", "validation"].map(|name| column(&analyzed, name)),
            [["quic"], ["X25519MLKEM768"], [cell.text("validation")]]
        );
    }
}
