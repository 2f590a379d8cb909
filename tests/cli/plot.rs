//! `plot`.

use itertools::Itertools;

use crate::latex::typeset;
use crate::sandbox::{NO_CPU, QUICK, Row, Sandbox, column, files_in, in_one_line, parse_csv};

fn with_sweep() -> Sandbox {
    let sandbox = Sandbox::new();
    let axes = "--groups x25519,mlkem768 --sigs ecdsa-p256 --rtt 20ms,80ms --loss 0,2%,10%";
    sandbox.succeed(&format!("run {axes} {QUICK} --out r"));
    sandbox
}

fn data(sandbox: &Sandbox, arguments: &str) -> Vec<Row> {
    sandbox.succeed(&format!("plot {arguments}"));
    parse_csv(&sandbox.read("plot.csv"))
}

fn distinct<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    column(rows, name).into_iter().unique().collect()
}

#[test]
fn with_no_flags_it_draws_the_longest_sweep_with_the_summarys_numbers() {
    let sandbox = with_sweep();
    let (points, summary) = (data(&sandbox, "r"), sandbox.rows("report r"));
    assert_eq!(points.len(), summary.len());
    assert_eq!(distinct(&points, "series"), ["x25519", "mlkem768"]);
    assert_eq!(distinct(&points, "panel"), ["20 ms RTT", "80 ms RTT"]);
    assert_eq!(distinct(&points, "provenance"), ["simulated (sim)"]);
    for point in &points {
        let cell = &summary[point.number("cell") as usize];
        assert_eq!(
            ["x", "y", "y_low", "y_high"].map(|name| point.text(name)),
            ["loss_percent", "total_ms_p50", "total_ms_p50_low", "total_ms_p50_high"]
                .map(|name| cell.text(name))
        );
    }
    let svg = sandbox.read("plot.svg");
    for text in [">Packet loss (%)<", ">Median total time (ms)<", "@font-face", "Simulated (sim)"] {
        assert!(svg.contains(text), "{text}");
    }
    assert!(!svg.contains("total_ms"));
}

#[test]
fn every_kind_has_the_numbers_of_the_samples() {
    let sandbox = with_sweep();
    let only = "r --where 'group=mlkem768 rtt=80 loss=10'";
    let summary = sandbox.rows("report r");
    let boxes = data(&sandbox, &format!("{only} --kind boxes"));
    let cell = &summary[boxes[0].number("cell") as usize];
    for name in ["min", "p25", "p75", "p95", "p99"] {
        assert_eq!(boxes[0].text(name), cell.text(&format!("total_ms_{name}")));
    }
    for kind in ["bars", "stack", "dots", "heat", "scatter"] {
        let points = data(&sandbox, &format!("{only} --kind {kind} --y p95"));
        assert_eq!(column(&points, "y"), [cell.text("total_ms_p95")], "{kind}");
    }
    let samples = sandbox.rows("export r");
    let samples = samples.iter().filter(|sample| sample.text("cell") == cell.text("cell"));
    let times = Vec::from_iter(samples.map(|sample| sample.number("total_ms")));
    for (kind, is_tail) in [("cdf", false), ("ccdf", true)] {
        let steps = data(&sandbox, &format!("{only} --kind {kind}"));
        assert!(steps.len() > 10);
        for step in steps {
            let count =
                times.iter().filter(|ms| (**ms > step.number("x") + 1e-7) == is_tail).count();
            assert_eq!(step.number("y"), count as f64 / 2.0, "{kind}");
        }
    }
}

#[test]
fn several_columns_become_series_or_panels() {
    let sandbox = with_sweep();
    let points = data(&sandbox, "r --where 'rtt=20' --y p50,p95");
    assert_eq!(distinct(&points, "panel"), ["median", "p95"]);
    assert_eq!(distinct(&points, "y_label"), ["Total time (ms)"]);
    let points = data(&sandbox, "r --where 'rtt=20 loss=0' --kind stack --y connect,handshake");
    assert_eq!(distinct(&points, "series"), ["connect time", "TLS handshake time"]);
    assert_eq!(distinct(&points, "x"), ["x25519", "mlkem768"]);
    assert_eq!(distinct(&data(&sandbox, "r --y change_ms"), "group"), ["mlkem768"]);
}

#[test]
fn many_pairs_make_a_heat_map_of_groups_by_signatures() {
    let sandbox = Sandbox::new();
    let groups = "--groups x25519,secp256r1,mlkem512,mlkem768,mlkem1024";
    let sigs = "--sigs ecdsa-p256,ed25519,mldsa44,mldsa65,mldsa87";
    sandbox.succeed(&format!(
        "run {groups} {sigs} --rtt 1ms,2ms,3ms --samples 4 --recordings 2 --out r"
    ));
    let points = data(&sandbox, "r");
    assert_eq!(["x", "series", "panel"].map(|name| distinct(&points, name).len()), [5, 5, 3]);
    sandbox
        .refuses("plot r --kind cdf --series group,sig,rtt", &["75 values", "holds 30", "--where"]);
}

#[test]
fn a_timeout_is_shown_and_is_no_number() {
    let sandbox = Sandbox::new();
    let axes = "--groups x25519 --sigs ecdsa-p256 --rtt 10ms,20ms,900ms --timeout 1s";
    sandbox.succeed(&format!("run {axes} {QUICK} {NO_CPU} --out r"));
    for kind in ["lines", "bars", "boxes", "heat", "cdf", "ccdf"] {
        let points = data(&sandbox, &format!("r --kind {kind}"));
        let unfinished = points.iter().filter(|point| point.text("unfinished") == "true");
        assert_eq!(Vec::from_iter(unfinished.map(|point| point.text("rtt_ms"))), ["900"], "{kind}");
        assert!(sandbox.read("plot.svg").contains(">did not finish<"), "{kind}");
        assert!(sandbox.read("plot.tex").contains("200 in all did not finish"), "{kind}");
    }
}

#[test]
fn a_swept_scheme_is_one_line_that_crosses_its_rivals_and_is_called_declared() {
    let sandbox = Sandbox::new();
    let scheme = "kind = 'signature'\nlevel = 1\npublic-key = 100\nsignature = [500, 2000, 6000]\nkeygen = '1ms'\nsign = '1ms'\nverify = '1ms'";
    let axes =
        "groups = 'x25519'\nsigs = 'ecdsa-p256,mysig'\nrtt = '50ms'\nclient-device = 'sensor'";
    sandbox.write(
        "plan.toml",
        format!("{axes}\n[schemes.mysig]\n{scheme}\n[devices.sensor]\nscale = 4"),
    );
    sandbox.succeed(&format!("run plan.toml {QUICK} --out r"));
    let points = data(&sandbox, "r");
    assert_eq!(distinct(&points, "x_label"), ["Signature size (bytes)"]);
    assert_eq!(column(&points, "series"), ["ecdsa-p256", "mysig", "mysig", "mysig"]);
    assert_eq!(column(&points, "x")[1..], ["500", "2000", "6000"]);
    assert_eq!(
        distinct(&points, "provenance"),
        ["simulated (sim), with mysig declared and sensor modelled"]
    );
    let svg = sandbox.read("plot.svg");
    for text in [">mysig†<", "A level line", "takes 4 times as long"] {
        assert!(svg.contains(text), "{text}");
    }
    assert_eq!(
        distinct(&data(&sandbox, "r --y change_ms --baseline ecdsa-p256"), "series"),
        ["mysig"]
    );
    let points =
        data(&sandbox, "r --y change_ms --baseline 'mysig[signature=500]' --where sig=ecdsa*");
    assert!(points[0].text("provenance").contains("mysig declared"));
    // The sizes now make the series, and the rival has no declared time to stand at.
    let points = data(&sandbox, "r --x sig_sign_ms --kind lines");
    assert_eq!(distinct(&points, "panel"), [""]);
    assert_eq!(distinct(&points, "series")[0], "mysig, signature size 500 bytes");
    assert!(sandbox.read("plot.tex").contains("Left out: 1 point with no signing time"));
    sandbox.succeed("plot r --kind bars --rename mysig=Ours");
    assert!(sandbox.read("plot.svg").contains(">Ours†[signature=500]<"));
}

#[test]
fn the_caption_names_the_baseline_and_whatever_differs_unseen() {
    let sandbox = Sandbox::new();
    let experiment =
        |name, rtt| format!("[[experiment]]\nname = '{name}'\ngroups = '{name}'\nrtt = '{rtt}'\n");
    let common = "sigs = 'ecdsa-p256'\ninitcwnd = [4, 10]\n";
    sandbox.write(
        "plan.toml",
        [common.into(), experiment("x25519", "10ms"), experiment("mlkem768", "90ms")].concat(),
    );
    sandbox.succeed(&format!("run plan.toml {QUICK} --out r"));
    let said = |flags: &str| in_one_line(&sandbox.succeed(&format!("plot r {flags}")).stderr);
    assert!(said("").contains("only the experiment x25519") && !said("").contains("also differ"));
    assert!(said("--x group").contains("The cells also differ in round-trip time."));
    assert!(said("--y change_ms --baseline initcwnd=4").contains("The change is from initcwnd 4,"));
    assert!(said("--y client_cpu_ms").contains("no interval for client CPU time"));
}

#[test]
fn bad_choices_get_their_cause_and_their_fix() {
    let sandbox = with_sweep();
    for (flags, mentions) in [
        ("--x loss --series group", &["2 rows would fall on one point", "--where 'rtt_ms=20'"][..]),
        ("--y total_ms_p59", &["--y", "did you mean \"total_ms_p"]),
        ("--series gruop", &["--series", "did you mean \"group\""]),
        ("--where rtt=50", &["--where", "rtt_ms is 20, 80"]),
        ("--where 'rtt > 5'", &["no term such as"]),
        ("--y group", &["not a result"]),
        ("--y first_byte", &["none of these rows has a first_byte_ms_p50"]),
        ("--y total,server_bytes", &["differ in their units"]),
        ("--kind lines --x group", &["numbers"]),
        ("--kind cdf --y server_bytes", &["no distribution"]),
        ("--kind pie", &["choose from lines"]),
        ("--x-scale log", &["log scale cannot show 0"]),
        ("--y-range 5:1", &["lower end first"]),
        ("--width 80", &["84mm"]),
        ("--font-size 6", &["from 8"]),
        ("--font-size 30", &["--width of 188mm"]),
        ("--from speed", &["lacks"]),
        ("--out figures/", &["figures/latency"]),
    ] {
        sandbox.refuses(&format!("plot r {flags}"), mentions);
    }
    assert!(!sandbox.path("plot.pdf").exists());
}

#[test]
fn only_an_unedited_plot_is_replaced_and_the_same_plot_has_the_same_bytes() {
    let sandbox = with_sweep();
    let files = || {
        ["pdf", "svg", "png", "csv", "tex"]
            .map(|it| std::fs::read(sandbox.path(&format!("f/a.{it}"))).unwrap())
    };
    sandbox.succeed("plot r --out f/a.pdf");
    let first = files();
    sandbox.succeed("plot r --y p95 --out f/a");
    assert_ne!(files(), first);
    sandbox.succeed("plot r --out f/a");
    assert!(files() == first);
    sandbox.write("f/a.tex", "my own caption");
    sandbox.refuses("plot r --y p95 --out f/a", &["a.tex", "never overwritten"]);
    assert!(files()[..4] == first[..4] && sandbox.read("f/a.tex") == "my own caption");
    sandbox.refuses("plot r --out r/summary", &["summary.csv"]);
}

#[test]
fn every_folder_that_a_release_stored_can_be_drawn() {
    let data = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    let manifests = files_in(&data).into_iter().filter(|file| file.ends_with("manifest.json"));
    let folders =
        Vec::from_iter(manifests.filter_map(|file| Some(data.join(file).parent()?.to_owned())));
    assert!(folders.len() > 25);
    for folder in folders.iter().filter(|folder| !folder.ends_with("backup")) {
        let sandbox = Sandbox::new();
        let caption = sandbox.succeed(&format!("plot '{}'", folder.display())).stderr;
        let caption = in_one_line(&caption);
        assert!(caption.contains(". Simulated") || caption.contains(". Measured"), "{caption}");
    }
}

#[test]
fn real_servers_are_told_apart_by_their_names() {
    let sandbox = Sandbox::with_fixture("format-2-verdicts/hosts", "r");
    let (points, summary) = (data(&sandbox, "r"), sandbox.rows("report r"));
    assert_eq!(distinct(&points, "x"), distinct(&summary, "server"));
}

#[test]
fn figures_fit_two_columns_at_their_natural_size_with_their_font_embedded() {
    let sandbox = with_sweep();
    sandbox.succeed("plot r --out narrow_1 --caption '50% of #1 & {more}'");
    sandbox.succeed("plot r --out wide --width page --kind ccdf");
    sandbox.succeed("plot r --out exact --width 229.5pt");
    let body = r"\input{narrow_1}\input{wide}\input{exact}\noindent\includegraphics{narrow_1.png}";
    let class = r"\documentclass[twocolumn]{article}\usepackage{graphicx}";
    sandbox.write("paper.tex", format!(r"{class}\begin{{document}}{body}\end{{document}}"));
    let Some(pages) = typeset(&sandbox, "paper.tex") else { return };
    assert!(pages.concat().contains("50% of #1 & {more}. Simulated (sim)."), "{pages:?}");
    let log = sandbox.read("typeset.log");
    assert!(
        log.matches("Requested size: 227.").count() == 2 && !log.contains("pdfTeX warning"),
        "{log}"
    );
    let fonts = sandbox.program("pdffonts", "wide.pdf").output().unwrap().stdout;
    let fonts = String::from_utf8(fonts).unwrap();
    let fonts = Vec::from_iter(fonts.lines().skip(2).map(in_one_line));
    assert!(
        fonts.len() == 1
            && fonts[0].contains("DejaVuSansCondensed")
            && fonts[0].contains("yes yes yes"),
        "{fonts:?}"
    );
}
