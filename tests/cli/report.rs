//! `report` and `explain`.

use serde_json::json;

use crate::browser::Browser;
use crate::sandbox::{NO_CPU, QUICK, Sandbox, column};

const RUDE_NAME: &str = "<img src=x onerror=alert(1)></svg> $a_b$ & 50% \\x 網";

fn with_rude_network() -> Sandbox {
    let sandbox = Sandbox::new();
    let axes = "groups = 'x25519,X25519MLKEM768'\nsigs = 'ecdsa-p256,mldsa44'\nloss = '0,5%'\nflush = 'openssl,push'";
    sandbox.write(
        "plan.toml",
        format!("{axes}\nnetwork = '{RUDE_NAME}'\n[networks.'{RUDE_NAME}']\nrtt = '40ms'\n"),
    );
    sandbox.succeed(&format!("run plan.toml {QUICK} --out r"));
    sandbox
}

#[test]
fn the_page_works_in_a_browser_with_no_network_and_keeps_names_as_text() {
    let sandbox = with_rude_network();
    let Some(mut browser) = Browser::open(&sandbox, &sandbox.path("r/report.html")) else { return };
    assert!(browser.evaluate("document.querySelectorAll('figure svg').length").as_u64() >= Some(8));
    assert_eq!(browser.evaluate("document.images.length"), 0);
    let font = "document.fonts.ready.then(fonts => [...fonts].map(font => font.status).join())";
    let asked = json!({ "expression": font, "awaitPromise": true });
    assert_eq!(browser.call("Runtime.evaluate", asked)["result"]["value"], "loaded");
    assert!(
        browser
            .evaluate("document.querySelector('section td').textContent")
            .as_str()
            .unwrap()
            .starts_with(RUDE_NAME)
    );
    assert!(
        browser
            .evaluate("[...document.querySelectorAll('figure')].map(it => it.textContent).join()")
            .as_str()
            .unwrap()
            .contains(RUDE_NAME)
    );

    let p95 = "[...document.querySelectorAll('section th')].find(th => th.textContent == 'p95')";
    let shown = format!(
        "[...document.querySelector('tbody').rows].filter(row => !row.hidden).map(row => +row.cells[{p95}.cellIndex].textContent.replace(',', ''))"
    );
    let after = |browser: &mut Browser, action: &str| -> Vec<f64> {
        serde_json::from_value(browser.evaluate(&format!("{action}; {shown}"))).unwrap()
    };
    let click = format!("{p95}.firstChild.click()");
    assert!(!after(&mut browser, "").is_sorted());
    assert!(after(&mut browser, &click).is_sorted());
    assert!(after(&mut browser, &click).iter().rev().is_sorted());
    browser.evaluate("document.querySelector('input').focus()");
    browser.call("Input.insertText", json!({ "text": "MLDSA44 push" }));
    assert_eq!(after(&mut browser, "").len(), 4);

    for event in &browser.events {
        let method = event["method"].as_str().unwrap();
        assert!(
            !["Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"]
                .contains(&method),
            "{event}"
        );
        assert!(
            method != "Network.requestWillBeSent"
                || event["params"]["request"]["url"]
                    .as_str()
                    .is_some_and(|url| url.ends_with("r/report.html") || url.starts_with("data:")),
            "{event}"
        );
    }
}

#[test]
fn figures_come_as_svg_and_pdf_and_the_tables_compile() {
    let sandbox = with_rude_network();
    sandbox.succeed("report r --out paper");
    assert!(sandbox.read("paper/figures/phases-1.svg").contains("width=\"226.77pt\""));
    sandbox.succeed("report r --out wide --width 4in");
    assert!(sandbox.read("wide/figures/timeline-p95-1.svg").contains("width=\"288pt\""));
    for kind in [
        "tail",
        "phases",
        "loss-p50",
        "loss-p95",
        "heat-map",
        "distribution",
        "size-time",
        "timeline-clean",
        "timeline-p95",
    ] {
        assert!(sandbox.read(&format!("paper/figures/{kind}-1.svg")).contains("(ms)"), "{kind}");
        assert!(sandbox.read(&format!("paper/figures/{kind}-1.csv")).contains("simulated (sim)"));
        assert!(
            std::fs::read(sandbox.path(&format!("paper/figures/{kind}-1.pdf")))
                .unwrap()
                .starts_with(b"%PDF")
        );
    }
    crate::latex::typeset(&sandbox, "paper/tables.tex");
}

#[test]
fn each_analysis_prints_alone_and_widens_with_its_confidence() {
    let sandbox = with_rude_network();
    for (section, rows) in [
        ("independence", 4),
        ("flush", 8),
        ("ranking", 16),
        ("amplification", 8),
        ("hybrid", 8),
        ("loss", 8),
        ("summary", 16),
    ] {
        assert_eq!(sandbox.rows(&format!("report r --section {section}")).len(), rows, "{section}");
        assert!(
            sandbox
                .succeed(&format!("report r --section {section} --format markdown"))
                .stdout
                .contains("|--")
        );
    }
    let low = |level: &str| {
        sandbox.rows(&format!("report r --section flush --confidence {level}"))[0]
            .number("gain_ms_low")
    };
    assert!(low("99%") < low("95%") && low("95%") < low("80%"));
    sandbox.refuses("report r --section speed", &["needs a speed experiment"]);
}

#[test]
fn explain_names_each_wait_and_the_waits_add_up() {
    let sandbox = Sandbox::new();
    let cell = format!("run --sigs mldsa44 --rtt 100ms --samples 1 --recordings 2 {NO_CPU}");
    for (drop, breakdown) in [
        (
            "",
            "total_ms is 300.0: TCP's handshake 100.0, TLS flights under way 100.0, full window 100.0.",
        ),
        (
            "--initcwnd 20 --drop server:4",
            "TCP's handshake 100.0, TLS flights under way 100.0, repair of a loss 100.0.",
        ),
        ("--initcwnd 20 --drop client:1", ": timer after a loss 1,0"),
    ] {
        let _ = std::fs::remove_dir_all(sandbox.path("r"));
        sandbox.succeed(&format!("{cell} {drop} --out r"));
        let text = sandbox.succeed("explain r").stdout.replace("\n  ", " ");
        assert!(text.contains(breakdown), "{text}");
    }
    assert!(column(&sandbox.rows("explain r --cell 'mldsa44'"), "what").contains(&"SYN, LOST"));
    sandbox.refuses("explain r --cell 7", &["no cell", "0 (x25519 + mldsa44"]);
}

#[test]
fn under_any_loss_the_critical_path_has_no_gap() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("run --groups frodo640aes --sigs mldsa44 --rtt 0,9ms,200ms --rate 1mbit,unlimited --loss 1%,3%,8%,15% {QUICK} --out r"));
    let results = pqshake_results::Results::open(&sandbox.path("r")).unwrap();
    for (planned, _) in results.finished() {
        let timeline = results.timelines(planned).unwrap().p95.unwrap();
        let waits = timeline.waits(pqshake_model::Metric::Total, &planned.cell);
        let sum: f64 = waits.iter().map(|wait| (wait.to - wait.from).as_ms()).sum();
        assert!(
            (sum - timeline.times_ms[&pqshake_model::Metric::Total]).abs() < 1e-3,
            "{}: {waits:?}",
            planned.cell
        );
    }
}
