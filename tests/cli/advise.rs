use crate::peers::{self, NGINX, Running};
use crate::sandbox::{NO_CPU, Row, Sandbox, column, parse_csv};

fn matching_run(sandbox: &Sandbox, row: &Row, more: &str) -> Vec<Row> {
    sandbox.rows(&format!(
        "{} --samples 5 --recordings 2 {more}",
        row.text("run").strip_prefix("pqshake ").unwrap()
    ))
}

#[test]
fn each_remedy_is_confirmed_by_its_run_and_the_window_is_the_least_that_does() {
    let sandbox = Sandbox::new();
    let rows = sandbox.rows(&format!("advise {NO_CPU}"));
    assert_eq!(
        column(&rows, "remedy"),
        [
            "",
            "",
            "",
            "initcwnd",
            "mixed-chain",
            "resumption",
            "",
            "",
            "initcwnd",
            "mixed-chain",
            "resumption"
        ]
    );
    assert_eq!(rows.iter().filter(|row| row.text("standard") == "false").count(), 2);
    // SLH-DSA takes seconds to issue, and is the same code.
    for row in &rows[..7] {
        let run = matching_run(&sandbox, row, "");
        assert_eq!(run[0].text("round_trips"), row.text("round_trips"));
        // Most handshakes are of the last kind.
        assert!(
            (run.last().unwrap().number("total_ms_p50") - row.number("p50_ms")).abs() < 0.2,
            "{row:?}"
        );
    }
    let (window, kernel) =
        (rows[3].number("initcwnd"), Sandbox::with_kernel().map_or("", |_| ",kernel"));
    let run = matching_run(&sandbox, &rows[3], "").remove(0);
    let cell = format!(
        "--groups X25519MLKEM768 --sigs {} --hello browser --network lte --samples 1 --recordings 2",
        run.text("sig")
    );
    let runs = sandbox
        .rows(&format!("run --engine sim{kernel} {cell} --initcwnd {window},{}", window - 1.0));
    assert!(column(&runs, "round_trips").chunks(2).all(|trips| trips == ["1", "2"]));
}

#[test]
fn a_live_servers_advice_names_the_cliffs_and_its_lines_pass_nginx() {
    let sandbox = Sandbox::new();
    sandbox.succeed("certs --sigs rsa:2048 --out certs");
    let server =
        Running::serve(&sandbox, "--cert certs/chain.pem --key certs/key.pem --groups secp256r1");
    let output = sandbox.run(&format!(
        "advise {} --cafile certs/root.pem --level 3 --budget 'p95<=100ms'",
        server.address
    ));
    assert_eq!(output.status, Some(3), "{}", output.stderr);
    let text = output.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for words in [
        "secp256r1",
        "rsa:2048>rsa:2048>rsa:2048",
        "takes 2 packets",
        "no initcwnd suffices",
        "limit of Java, rustls",
        "HTTP/3",
        "not yet a standard",
    ] {
        assert!(text.contains(words), "{words}: {}", output.stdout);
    }
    assert!(
        output.stdout.lines().count() <= 45 && output.stdout.lines().all(|line| line.len() <= 100)
    );

    let directives: String =
        output.stdout.lines().filter(|line| line.starts_with("ssl_")).collect();
    if Running::nginx(&sandbox, &directives).is_some() {
        assert!(
            peers::succeed(sandbox.program(peers::path(NGINX), "-t -p . -c nginx.conf -e stderr"))
                .contains("successful")
        );
    }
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
