//! Folders that hold less than their plan, and where reports may go.

use std::fs;

use crate::sandbox::{NO_CPU, Sandbox, column, parse_csv};

const RUN: &str =
    "run --groups x25519,mlkem512 --sigs ed25519 --rtt 9ms,50ms --samples 20 --recordings 2";

#[test]
fn a_partial_folder_says_so_in_every_output() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("{RUN} --out whole"));
    sandbox.succeed("run --replay whole --shard 1/2 --out shard");
    sandbox.succeed("run --replay whole --out cut");
    fs::remove_file(sandbox.path("cut/cells/00003.json")).unwrap();
    for (folder, reason) in [("shard", "shard 1/2"), ("cut", "3 of 4 cells"), ("whole", "")] {
        let says = |text: &str| {
            let text = text.replace('\n', " ").replace("&#x2f;", "/");
            text.contains("partial results") && text.contains(reason)
        };
        let mut outputs = Vec::new();
        for flags in ["table", "markdown", "latex", "csv", "json", "table --section amplification"]
        {
            outputs.push(sandbox.succeed(&format!("report {folder} --format {flags}")).stdout);
        }
        outputs.extend(
            ["explain", "compare whole"]
                .map(|command| sandbox.succeed(&format!("{command} {folder}")).stdout),
        );
        outputs.extend(
            ["export", "report"]
                .map(|command| sandbox.succeed(&format!("{command} {folder}")).stderr),
        );
        outputs.extend(
            ["report.html", "tables.tex"].map(|file| sandbox.read(&format!("{folder}/{file}"))),
        );
        outputs.push(pqshake::Results::open(sandbox.path(folder)).unwrap().warnings().concat());
        for output in outputs {
            assert_eq!(says(&output), folder != "whole", "{folder}: {output}");
        }
        let figure = sandbox.read(&format!("{folder}/figures/phases-1.svg"));
        assert_eq!(figure.contains("Partial results"), folder != "whole");
    }
}

#[test]
fn merge_refuses_a_shard_that_lacks_a_cell_and_keeps_the_shards_warnings() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", "[networks.unused]\nrtt = '1ms'\n");
    sandbox.succeed(&format!("{RUN} plan.toml --out whole"));
    for index in [1, 2] {
        sandbox.succeed(&format!("run --replay whole --shard {index}/2 --out s{index}"));
    }
    fs::remove_file(sandbox.path("s2/cells/00003.json")).unwrap();
    sandbox.refuses("merge s1 s2 --out m", &["cells/00003.json", "--resume"]);
    fs::remove_file(sandbox.path("s2/SHA256SUMS")).unwrap();
    sandbox.refuses("merge s1 s2 --out m", &["2/2", "lost a cell"]);
    sandbox.succeed("run --resume --out s2");
    assert!(sandbox.succeed("merge s1 s2 --out m").stderr.contains("\"unused\""));
    let warnings =
        |folder: &str| sandbox.json(&format!("{folder}/manifest.json"))["warnings"].clone();
    assert_eq!(warnings("m"), warnings("whole"));
    assert_eq!(column(&parse_csv(&sandbox.read("m/summary.csv")), "cell"), ["0", "1", "2", "3"]);
}

#[test]
fn a_report_replaces_only_its_own_runs_files() {
    let sandbox = Sandbox::new();
    for run in ["a", "b"] {
        sandbox.succeed(&format!("{RUN} {NO_CPU} --out {run}"));
    }
    fs::create_dir(sandbox.path("paper")).unwrap();
    for (file, out) in [("paper/tables.tex", "paper"), ("index.html", "index.html")] {
        sandbox.write(file, "mine");
        sandbox.refuses(&format!("report a --out {out}"), &[file, "never overwritten"]);
        assert_eq!(sandbox.read(file), "mine");
        fs::remove_file(sandbox.path(file)).unwrap();
    }
    assert_eq!(fs::read_dir(sandbox.path("paper")).unwrap().count(), 0);

    for flags in ["paper", "paper/report.html --metric tap", "paper --confidence 99%"] {
        sandbox.succeed(&format!("report a --out {flags}"));
    }
    assert!(sandbox.read("paper/tables.tex").contains("99\\%"));
    for out in ["paper", "paper/report.html", "a"] {
        sandbox.refuses(&format!("report b --out {out}"), &["another run's"]);
    }
    fs::remove_file(sandbox.path("a/report.html")).unwrap();
    sandbox.refuses("report b --out a", &["another run's results"]);
    sandbox.write("paper/tables.tex", sandbox.read("paper/tables.tex") + "% mine now");
    sandbox.refuses("report a --out paper", &["tables.tex", "edited"]);
}
