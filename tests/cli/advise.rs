use crate::peers::Running;
use crate::sandbox::{NO_CPU, Row, Sandbox, column, in_one_line, parse_csv};
use crate::servers::middlebox;

/// SLH-DSA takes seconds to issue, so most tests leave it out.
const ML_DSA: &str = "--sigs mldsa44";

fn matching_run(sandbox: &Sandbox, row: &Row, more: &str) -> Vec<Row> {
    let run = row.text("run").strip_prefix("pqshake ").unwrap();
    sandbox.rows(&format!("{run} --samples 5 --recordings 2 {more}"))
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(in_one_line(text).contains(phrase), "{phrase}:\n{text}");
    }
}

/// The option and remedy of each recommended row.
fn recommended(rows: &[Row]) -> Vec<String> {
    let rows = rows.iter().filter(|row| row.text("recommended") == "true");
    rows.map(|row| format!("{} {}", row.text("option"), row.text("remedy")).trim().into()).collect()
}

#[test]
fn each_row_is_confirmed_by_its_run_and_the_window_holds_on_a_small_mtu() {
    let sandbox = Sandbox::new();
    let rows = sandbox.rows(&format!("advise --sigs mldsa44,falcon512 {NO_CPU}"));
    assert_eq!(
        column(&rows, "remedy"),
        ["", "", "", "initcwnd", "mixed-chain", "known-intermediates", "raw", "", "", ""]
    );
    let standing =
        |row: &Row| ["standard", "deployable", "rests_on"].map(|name| row.text(name)).join(",");
    assert_eq!(
        [1, 3, 4, 6, 9].map(|index| standing(&rows[index])),
        [
            "true,public-web,RFC 10024",
            "true,private-pki,RFC 10024; FIPS 204",
            "false,not-yet,RFC 10024; falcon512 (selected, not yet a standard); FIPS 204",
            "true,private-pki,RFC 10024; FIPS 204; RFC 7250",
            "false,not-yet,RFC 10024; FIPS 204; draft-ietf-plants-merkle-tree-certs-07",
        ]
    );
    assert_eq!(recommended(&rows), ["X25519MLKEM768 alone"]);
    for row in &rows {
        let run = &matching_run(&sandbox, row, "")[0];
        assert_eq!(run.text("round_trips"), row.text("round_trips"));
        assert!((run.number("total_ms_p50") - row.number("p50_ms")).abs() < 0.2, "{row:?}");
    }
    let runs = matching_run(&sandbox, &rows[3], "--mtu 1500,1400,1260");
    assert_eq!(column(&runs, "round_trips"), ["1"; 3]);
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let cell = "--groups X25519MLKEM768 --sigs mldsa44 --hello browser --network lte --samples 1 --recordings 2";
    let runs = sandbox.rows(&format!(
        "run --engine kernel {cell} --mtu 1400 --initcwnd 10,{}",
        rows[3].text("initcwnd")
    ));
    assert_eq!(column(&runs, "round_trips"), ["2", "1"]);
}

#[test]
fn clients_that_are_out_of_date_pay_for_the_standalone_certificate() {
    let sandbox = Sandbox::new();
    let flags = "--landmarks 80% --network 3g --ocsp --pki private --out advice";
    let rows = sandbox.rows(&format!("advise {ML_DSA} {NO_CPU} {flags}"));
    let [.., standalone, blend] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!(
        [standalone.text("option"), blend.text("option")],
        ["mldsa44 mtc", "mldsa44 mtc-landmark"]
    );
    let runs = matching_run(&sandbox, blend, "");
    assert_eq!(column(&runs, "chain"), ["mtc-landmark", "mtc"]);
    assert!((blend.number("p50_ms") - runs[0].number("total_ms_p50")).abs() < 0.01);
    assert!((blend.number("p95_ms") - standalone.number("p95_ms")).abs() < 0.01);
    assert!(blend.number("p95_ms") > blend.number("p50_ms") + 20.0);
    assert_eq!(recommended(&rows), ["mldsa44 certificates initcwnd"]);
    assert!(column(&rows, "remedy").contains(&"compress"));
}

#[test]
fn early_data_is_shown_but_never_recommended() {
    let sandbox = Sandbox::new();
    let rows = sandbox.rows(&format!("advise {ML_DSA} {NO_CPU} --resumed 70% --response 1kB"));
    assert_eq!(rows[2].text("remedy"), "early");
    assert!((rows[1].number("p50_ms") - rows[2].number("p50_ms") - 70.0).abs() < 1.0);
    assert_eq!(column(&matching_run(&sandbox, &rows[2], ""), "handshake"), ["full", "early"]);
    assert_eq!(recommended(&rows), ["X25519MLKEM768 alone"]);
}

#[test]
fn today_a_browser_sends_the_hybrid_share_already() {
    let rows = Sandbox::new().rows(&format!("advise --network edge {ML_DSA} {NO_CPU}"));
    assert!(
        (rows[0].number("client_flight_bytes") - rows[1].number("client_flight_bytes")).abs() < 3.0
    );
    // Only the server's share is new: 1,088 bytes and one more packet's headers, at 240 kbit/s.
    assert!((36.0..40.0).contains(&rows[1].number("added_p50_ms")), "{:?}", rows[1]);
}

#[test]
fn the_screen_leads_with_the_decision_and_names_each_obstacle() {
    let text = Sandbox::new().succeed("advise --ocsp --network fibre --budget 'p95<=+5ms'").stdout;
    assert!(text.starts_with("Recommended: turn on X25519MLKEM768 now, which "), "{text}");
    let phrases = [
        "To do now",
        "To prepare for",
        "takes 2 packets",
        "over the default limit of Java",
        "cannot serve such a leaf",
    ];
    assert_says(
        &text,
        &[
            &phrases[..],
            &[
                "a wider one saves nothing",
                "ssl_ecdh_curve",
                "SSLOpenSSLConfCmd",
                "ssl-default-bind-curves",
            ],
        ]
        .concat(),
    );
    assert!(!text.contains("route") && !text.contains("ssl_session"), "{text}");
    assert!(text.lines().count() <= 55 && text.lines().all(|line| line.len() <= 100), "{text}");
}

#[test]
fn a_budget_decides_the_recommendation_and_the_exit_status() {
    let sandbox = Sandbox::new();
    let advise = |more: &str| {
        let output =
            sandbox.run(&format!("advise {ML_DSA} {NO_CPU} --resumed 25% --format csv {more}"));
        let rows = parse_csv(&output.stdout);
        assert!(column(&rows, "resumed_percent").iter().all(|share| *share == "25"));
        (output.status.unwrap(), recommended(&rows).concat())
    };
    // The hybrid adds 0.8 ms to 142, and ML-DSA 71, or 11 with a wider window.
    for (more, status, row) in [
        ("--budget 'p95<=+5ms'", 0, "X25519MLKEM768 alone"),
        ("--budget 'p95<=+0.1%'", 3, ""),
        (
            "--budget 'p95<=+5%' --only 'mldsa44 certificates' --pki private",
            3,
            "X25519MLKEM768 alone",
        ),
        ("--budget 'p95<=+10%' --only mldsa44 --pki private", 0, "mldsa44 certificates initcwnd"),
    ] {
        assert_eq!(advise(more), (status, row.into()), "{more}");
    }
    sandbox
        .refuses("advise --budget 'p95<=+5ms' --only mldsa87", &["--only", "mldsa44 certificates"]);
    // Most handshakes resume, so only the tail tells the rows apart.
    let rows = sandbox.rows(&format!("advise {ML_DSA} {NO_CPU} --resumed 60% --pki private"));
    assert_eq!(recommended(&rows), ["mldsa44 certificates initcwnd"]);
    sandbox.succeed("certs --sigs mldsa44 --out own");
    let rows =
        sandbox.rows(&format!("advise {ML_DSA} --cert own/chain.pem --initcwnd 20 --pki private"));
    assert_eq!(recommended(&rows), ["X25519MLKEM768 alone"]);
    sandbox.refuses("advise --only today", &["--budget"]);
    sandbox.refuses("advise --sigs all", &["--sigs", "at most"]);
}

#[test]
fn advice_for_a_host_starts_from_its_verdict() {
    let sandbox = Sandbox::new();
    sandbox.succeed("certs --sigs rsa:2048 --out certs");
    let advise = |address: &str| {
        sandbox
            .succeed(&format!("advise {address} --cafile certs/root.pem {ML_DSA} {NO_CPU}"))
            .stdout
    };
    for (options, phrases) in [
        ("", &["Recommended: keep X25519MLKEM768", "is ready", "rsa:2048>rsa:2048>rsa:2048"][..]),
        (
            "-groups X25519:X25519MLKEM768 -serverpref",
            &["rank X25519MLKEM768 first", "a browser gets x25519"],
        ),
        (
            "-groups P-384",
            &["ms off today's median", "secp384r1 after a retry", "ssl_ecdh_curve X25519MLKEM768/"],
        ),
        ("-groups SecP256r1MLKEM768:X25519", &["turn on X25519MLKEM768"]),
        ("-groups P-521", &["no browser can connect"]),
        ("-tls1_2", &["turn on TLS 1.3 and", "ssl_protocols TLSv1.2 TLSv1.3;"]),
        (
            "-cert certs/chain.pem -cert_chain certs/chain.pem -key certs/key.pem",
            &["keep X25519MLKEM768", "remove the duplicate"],
        ),
    ] {
        let Some(server) = Running::s_server(&sandbox, &format!("-www {options}")) else { return };
        assert_says(&advise(&server.address), phrases);
    }
    let server =
        Running::serve(&sandbox, "--cert certs/chain.pem --key certs/key.pem --groups x25519");
    let text = advise(&middlebox(&server, |hello| hello.len() < 1000));
    assert_says(&text, &["repair the path first", "the hybrid would break this path"]);
    assert!(!text.contains("ssl_ecdh_curve"), "{text}");

    let output = sandbox.run(&format!("advise {}", server.address));
    assert!(output.status == Some(1) && output.stderr.contains("--cafile"), "{output:?}");
}

#[test]
fn countries_give_the_tables_percentiles_and_the_folder_keeps_the_advice() {
    let sandbox = Sandbox::new();
    let text =
        sandbox.succeed(&format!("advise --countries IN {ML_DSA} {NO_CPU} --out advice")).stdout;
    assert_says(&text, &["Measurement Lab", "nearest test server"]);
    let (rows, cells) =
        (parse_csv(&sandbox.read("advice/advice.csv")), sandbox.rows("report advice"));
    // Two round trips of India's median RTT, 25.45 ms, and about 2 kB each way, at 29.9 and 9 Mbit/s.
    assert!((53.1..53.6).contains(&rows[0].number("p50_ms")), "{:?}", rows[0]);
    let median = cells.iter().find(|cell| cell.text("network") == "IN p50").unwrap();
    assert!((median.number("total_ms_p50") - rows[0].number("p50_ms")).abs() < 0.01);
    for _ in 0..2 {
        assert_says(
            &sandbox.read("advice/report.html"),
            &["Recommended: turn on X25519MLKEM768", "<pre>", "<svg"],
        );
        sandbox.succeed("report advice");
    }
    // The steps between the networks are no uncertainty.
    let rows = sandbox
        .rows(&format!("advise --countries IN:50%,BR:50% {ML_DSA} {NO_CPU} --budget 'p95<=+10%'"));
    assert_eq!(recommended(&rows), ["X25519MLKEM768 alone"]);
    sandbox.refuses("advise --out advice", &["--out"]);
    sandbox.refuses("advise --countries IN:60%,XX:40%", &["XX"]);
    sandbox.refuses("advise --countries IN --budget 'p99<=1s'", &["p95"]);
}

#[test]
fn an_audience_is_weighted_into_one_distribution() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "users.csv",
        "Name;RTT;Loss;Rate;Share\r\nnear;10,5ms;0;;90%\r\nfar;200ms;0;;10%\r\n",
    );
    let output = sandbox.succeed(&format!("advise --audience users.csv --chain leaf --budget 'p50<30ms' --resumed 25% --format csv {NO_CPU}"));
    let rows = parse_csv(&output.stdout);
    assert_eq!(
        ["p50_ms", "p95_ms", "meets_budget", "resumed_percent"].map(|name| rows[0].text(name)),
        ["21", "400", "true", "25"]
    );
    assert!(column(&rows, "meets_budget").contains(&"false"));

    sandbox.write("users.csv", "name,rtt,loss,rate,share\nnear,10,0,,1\n");
    sandbox.refuses("advise --audience users.csv", &["users.csv, line 2", "rtt", "unit"]);
    sandbox.refuses("advise --budget 300ms", &["p95<=300ms"]);
    sandbox.refuses("advise --initcwnd 10,20", &["one value"]);
}
