//! Tables for print, through real pdfLaTeX.

use itertools::Itertools;

use crate::sandbox::{NO_CPU, Sandbox, column, in_one_line, skip};

const FEW: &str = "--samples 20 --recordings 2";

/// Compiles a document in the sandbox, and fails if anything sticks out of its page. Gives each
/// page's text.
#[track_caller]
pub fn typeset(sandbox: &Sandbox, file: &str) -> Option<Vec<String>> {
    let flags = format!("-interaction=nonstopmode -halt-on-error -jobname=typeset {file}");
    let Ok(latex) = sandbox.program("pdflatex", &flags).output() else {
        return skip("`make test` installs pdflatex");
    };
    let log = String::from_utf8_lossy(&latex.stdout);
    assert!(latex.status.success(), "{log}");
    for flaw in ["Overfull", "too large", "too wide", "multiply", "not allowed"] {
        assert!(!log.contains(flaw), "{file}: {flaw}\n{log}");
    }
    let Ok(text) = sandbox.program("pdftotext", "-layout typeset.pdf -").output() else {
        return skip("`make test` installs pdftotext");
    };
    Some(String::from_utf8_lossy(&text.stdout).split_terminator('\x0c').map(in_one_line).collect())
}

/// With `packages` in its preamble.
fn paper(sandbox: &Sandbox, options: &str, packages: &str, body: &str) -> Option<Vec<String>> {
    let preamble = format!("\\documentclass[{options}]{{article}}\\usepackage{{{packages}}}");
    sandbox.write(
        "paper.tex",
        format!("{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"),
    );
    typeset(sandbox, "paper.tex")
}

fn save(sandbox: &Sandbox, file: &str, arguments: &str) -> String {
    let table = sandbox.succeed(&format!("{arguments} --format latex")).stdout;
    sandbox.write(file, &table);
    table
}

#[test]
fn a_table_is_a_float_of_its_own_or_fits_in_the_papers() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("run --groups x25519,mlkem768 --rtt 50ms {FEW} {NO_CPU} --out r"));
    let table = save(&sandbox, "t.tex", "report r --columns group,median,trips,server_bytes");
    assert!(table.contains("\\label{tab:summary}") && table.contains("\\midrule"), "{table}");
    assert!(save(&sandbox, "other.tex", "report r --label lte-times").contains("{tab:lte-times}"));

    let Some(pages) = paper(&sandbox, "twocolumn", "booktabs", "Text. \\input{t} More.") else {
        return;
    };
    for words in
        ["Table 1: Milliseconds", "simulated", "(ms)", "(bytes)", "x25519 100.0 1", "trips: round"]
    {
        assert!(pages[0].contains(words), "{words}: {}", pages[0]);
    }
    assert!(!pages[0].contains("of the median from"), "{}", pages[0]);

    // These were written for a bare tabular, and load no booktabs.
    let around_a_tabular = r"\begin{table}\centering\input{t}\caption{Mine}\end{table}
        \begin{table}\caption{Scaled}\resizebox{\linewidth}{!}{\input{t}}\end{table}
        \noindent\begin{minipage}{\linewidth}\input{t}\end{minipage}";
    let text = paper(&sandbox, "twocolumn", "graphicx", around_a_tabular).unwrap().concat();
    assert_eq!(
        (text.matches("mlkem768").count(), text.matches("Table ").count()),
        (3, 2),
        "{text}"
    );
    let in_columns =
        r"\begin{multicols}{2}Text. \begin{center}\input{t}\end{center}\end{multicols}";
    assert!(paper(&sandbox, "12pt", "multicol", in_columns).unwrap().concat().contains("mlkem768"));
}

#[test]
fn a_wide_and_long_table_loses_nothing_and_each_part_has_its_caption_and_legend() {
    let sandbox = Sandbox::new();
    let rtts = (1001..=1070).map(|ms| format!("{ms}ms")).join(",");
    sandbox
        .succeed(&format!("run --groups x25519 --rtt {rtts} --timeout 60s {FEW} {NO_CPU} --out r"));
    let statistics = ["total_ms", "handshake_ms", "connect_ms"]
        .iter()
        .cartesian_product(["min", "p25", "p50", "p75", "max", "mean"]);
    let columns = statistics.map(|(metric, statistic)| format!("{metric}_{statistic}")).join(",");
    save(&sandbox, "t.tex", &format!("report r --columns rtt_ms,trips,{columns}"));
    let Some(pages) = paper(&sandbox, "twocolumn", "booktabs", "\\input{t}") else { return };
    let text = pages.concat();
    for ms in 1..=70 {
        let [one_trip, two_trips] = [format!("1,{ms:03}"), format!("2,{:03}", 2 * ms)];
        assert_eq!([one_trip, two_trips].map(|time| text.matches(&time).count()), [12, 6], "{ms}");
    }
    sandbox.succeed("report r");
    for page in pages.iter().chain(&typeset(&sandbox, "r/tables.tex").unwrap()) {
        assert_eq!(
            page.matches("(total ms), simulated").count(),
            page.matches("trips: round").count(),
            "{page}"
        );
    }
    assert!(text.matches("(total ms), simulated").count() >= 4, "{text}");
}

#[test]
fn awkward_text_stays_text_and_on_the_page() {
    let sandbox = Sandbox::new();
    let names = [
        "W".repeat(200),
        "9".repeat(200),
        "網".repeat(60),
        r#"[*] \x{ $a_b$ & 5% #1 ~^<>| --x ?` "é" µ"#.into(),
    ];
    let networks = names.iter().map(|name| format!("[networks.'{name}']\nrtt = '40ms'\n")).join("");
    let experiment = |name: &String| {
        format!("[[experiment]]\nname = '{name}'\nnetwork = ['{}']\n", names.join("', '"))
    };
    let experiments = names.iter().map(experiment).join("");
    sandbox.write("plan.toml", format!("groups = 'x25519,mlkem768'\n{networks}{experiments}"));
    sandbox.succeed(&format!("run plan.toml {FEW} --out r"));
    sandbox.succeed("report r");
    let Some(pages) = typeset(&sandbox, "r/tables.tex") else { return };
    assert!(pages.concat().contains("& 5% #1"), "{pages:?}");

    let commands = [
        "report r",
        "report r --columns group,warnings --label warnings",
        "report r --section method",
        "report r --section ranking",
        "explain r",
        "compare r r",
        "list sigs",
        "list networks",
        "export r --columns cell,sample,network,total_ms",
    ];
    for (number, command) in commands.iter().enumerate() {
        save(&sandbox, &format!("t{number}.tex"), command);
    }
    let body = (0..commands.len()).map(|number| format!("\\input{{t{number}}}")).join("\n");
    paper(&sandbox, "twocolumn", "booktabs", &body);
}

#[test]
fn every_format_prints_the_chosen_columns() {
    let sandbox = Sandbox::with_fixture("format-2-kinds", "f");
    let chosen = "--columns total_ms_p99,group";
    let all = sandbox.rows("report f/sim");
    let csv = sandbox.succeed(&format!("report f/sim {chosen} --format csv")).stdout;
    let rows =
        all.iter().map(|row| format!("{},{}\n", row.text("total_ms_p99"), row.text("group")));
    assert_eq!(csv, format!("total_ms_p99,group\n{}", rows.collect::<String>()));
    for (format, heading) in [
        ("json", "{\"total_ms_p99\":"),
        ("markdown", "| total\\_ms\\_p99 | group |"),
        ("table", "total_ms_p99 group"),
    ] {
        let text = sandbox.succeed(&format!("report f/sim {chosen} --format {format}")).stdout;
        assert!(in_one_line(&text).contains(heading), "{text}");
    }
    assert_eq!(column(&sandbox.rows("export f/sim --columns sample"), "sample")[..2], ["0", "1"]);
    assert!(
        sandbox.succeed("report f/sim --columns median").stderr.contains("some rows differ in")
    );
    assert!(
        !sandbox.succeed("report f/sim --columns cell,median").stderr.contains("some rows differ")
    );
    sandbox.refuses("report f/sim --columns group,medain", &["--columns", "\"median\""]);
    sandbox.refuses("export f/sim --columns total", &["--columns", "\"total_ms\""]);

    let output = sandbox.run(&format!("run --groups x25519 {FEW} --columns medain --out r"));
    assert!(output.status == Some(2) && output.stderr.contains("Results are in r"), "{output:?}");
}

/// Each pair is a column for people and one for programs that must say the same.
#[test]
fn columns_for_programs_join_the_right_rows_for_people() {
    let sandbox = Sandbox::with_fixture("format-2-kinds", "f");
    sandbox.succeed(&format!("run --groups x25519,mlkem768 --rtt 10ms,90ms {FEW} --out r"));
    for (command, columns) in [
        ("report r", "median,total_ms_p50"),
        ("report f/study", "median,total_ms_p50"),
        ("report f/speed", "median,us_p50"),
        ("report f/profile", "CPU,cpu_ms"),
        ("report f/probe", "median,total_ms_p50"),
        ("compare r r", "A,a_ms"),
        ("list groups", "key,public_key_bytes"),
    ] {
        let text =
            sandbox.succeed(&format!("{command} --columns {columns} --format markdown")).stdout;
        let numbers = |line: &str| {
            line.split('|')
                .filter_map(|cell| cell.trim().replace(',', "").parse::<f64>().ok())
                .collect_tuple()
        };
        let pairs: Vec<(f64, f64)> = text.lines().filter_map(numbers).collect();
        assert!(
            pairs.len() > 1 && pairs.iter().all(|(a, b)| (a - b).abs() < 0.011),
            "{command}\n{text}"
        );
    }
}
