//! Results folders that were damaged after they were written.

use std::fs;
use std::path::{Path, PathBuf};

use pqshake_link::Seed;
use pqshake_model::{Cell, Network, TlsSetup};

use crate::sandbox::{Sandbox, copy_folder, files_in};

const PLAN: &str = "groups = 'x25519,mlkem512'\nsamples = 20\nrecordings = 4\npcap = true\n\
    [[experiment]]\nsigs = 'ed25519'\nchain = 'leaf'\nrtt = '50ms'\nloss = '10%'\n\
    [[experiment]]\nkind = 'speed'\nsamples = 5\n";

fn with_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("plan.toml", PLAN);
    sandbox.succeed("run plan.toml --out r");
    sandbox
}

fn replace(sandbox: &Sandbox, file: &str, from: &str, to: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(from), "{file} has no {from}");
    sandbox.write(file, text.replacen(from, to, 1));
}

/// Flips a bit of one of the files, cuts it, puts another in its place, or removes it. Says which.
fn inflict(seed: u64, folder: &Path, files: &[PathBuf]) -> (PathBuf, &'static str) {
    let mut random = Seed::of_cell(seed, &Cell::new(TlsSetup::new("", ""), Network::ideal())).rng();
    let mut below = |count: usize| (random.fraction() * count as f64) as usize;
    let name = &files[below(files.len())];
    let (path, mut bytes) = (folder.join(name), fs::read(folder.join(name)).unwrap());
    let (index, kind) = (below(bytes.len()), ["flip", "flip", "cut", "swap", "removal"][below(5)]);
    match kind {
        "flip" => bytes[index] ^= 1 << below(8),
        "cut" => bytes.truncate(index),
        "swap" => {
            let siblings =
                files.iter().filter(|other| other.parent() == name.parent() && *other != name);
            let siblings: Vec<&PathBuf> = siblings.chain([&files[0]]).collect();
            bytes = fs::read(folder.join(siblings[below(siblings.len())])).unwrap();
        }
        _ => {}
    }
    if kind == "removal" { fs::remove_file(path) } else { fs::write(path, bytes) }.unwrap();
    (name.clone(), kind)
}

#[test]
fn each_of_a_thousand_faults_is_named_or_changes_nothing() {
    let sandbox = with_run();
    let (folder, intact) = (sandbox.path("r"), sandbox.path("intact"));
    copy_folder(&folder, &intact);
    let commands =
        ["export r", "export r --speed", "report r --format csv", "explain r", "compare intact r"];
    let (files, expected) = (files_in(&folder), commands.map(|each| sandbox.succeed(each).stdout));
    let mut named = 0;
    for seed in 0..1000 {
        let (file, kind) = inflict(seed, &folder, &files);
        let turn = seed as usize % commands.len();
        let output = sandbox.run(commands[turn]);
        let context =
            format!("{} after a {kind} of {}: {}", commands[turn], file.display(), output.stderr);
        let is_named = output.stderr.contains(file.to_str().unwrap());
        match output.status {
            Some(0) => assert!(is_named || output.stdout == expected[turn], "{context}"),
            status => {
                assert!(status == Some(2) && is_named && output.stdout.is_empty(), "{context}")
            }
        }
        named += usize::from(is_named);
        fs::copy(intact.join(&file), folder.join(&file)).unwrap();
    }
    assert!(named > 900, "{named}");
}

#[test]
fn no_fault_in_a_folder_without_checksums_ends_in_a_panic() {
    let sandbox = Sandbox::with_fixture("format-1", "intact");
    let (folder, intact) = (sandbox.path("old"), sandbox.path("intact"));
    copy_folder(&intact, &folder);
    let commands = [
        "export old",
        "report old --confidence 99% --format csv",
        "explain old --cell 0",
        "compare intact old",
    ];
    let files = files_in(&folder);
    for seed in 0..400 {
        let (file, kind) = inflict(seed, &folder, &files);
        let output = sandbox.run(commands[seed as usize % commands.len()]);
        let is_calm = matches!(output.status, Some(0 | 2)) && !output.stderr.contains("panicked");
        assert!(is_calm, "seed {seed}, a {kind} of {}: {}", file.display(), output.stderr);
        fs::copy(intact.join(&file), folder.join(&file)).unwrap();
    }
    let mut bytes = fs::read(folder.join("samples/00000.parquet")).unwrap();
    bytes[328] = 6;
    sandbox.write("old/samples/00000.parquet", bytes);
    let output = sandbox.run("export old");
    assert!(output.status == Some(2) && !output.stderr.contains("panicked"), "{output:?}");
    assert!(output.stderr.contains("00000.parquet") && output.stderr.contains("damaged"));
    fs::copy(intact.join("samples/00001.parquet"), folder.join("samples/00000.parquet")).unwrap();
    sandbox.refuses("export old", &["00000.parquet", "not those of its cell"]);
}

#[test]
fn a_changed_digit_is_not_believed() {
    for (file, from, to, command) in [
        ("cells/00001.json", "\"samples\":20", "\"samples\":21", "report r --format csv"),
        ("manifest.json", "\"seed\": 1", "\"seed\": 2", "export r"),
        ("transcripts/00000.json", "\"compute_ns\":", "\"compute_ns\":1", "run --replay r"),
        ("plan.toml", "50ms", "60ms", "run --replay r"),
    ] {
        let sandbox = with_run();
        replace(&sandbox, &format!("r/{file}"), from, to);
        sandbox.refuses(command, &[file, "checksum", "--resume"]);
    }
}

#[test]
fn sha256sum_checks_every_stored_file() {
    let sandbox = with_run();
    let output = sandbox
        .program("sha256sum", "--check SHA256SUMS")
        .current_dir(sandbox.path("r"))
        .output()
        .unwrap();
    assert!(output.status.success());
    let checked = String::from_utf8(output.stdout).unwrap();
    let files = files_in(&sandbox.path("r"));
    let unchecked =
        files.iter().filter(|file| !checked.contains(&format!("{}: OK", file.display())));
    assert_eq!(Vec::from_iter(unchecked), ["SHA256SUMS", "report.html"].map(Path::new));

    let samples = sandbox.succeed("export r").stdout;
    fs::remove_file(sandbox.path("r/SHA256SUMS")).unwrap();
    let output = sandbox.succeed("export r");
    assert!(output.stdout == samples && output.stderr.contains("SHA256SUMS is missing"));
}

#[test]
fn resuming_redoes_what_is_damaged_or_missing_and_nothing_else() {
    let sandbox = with_run();
    let (folder, intact) = (sandbox.path("r"), sandbox.path("intact"));
    copy_folder(&folder, &intact);
    let samples = sandbox.succeed("export r").stdout;
    for file in files_in(&intact).iter().filter(|file| !file.ends_with("00000.json")) {
        for is_removed in [false, true] {
            fs::remove_dir_all(&folder).unwrap();
            copy_folder(&intact, &folder);
            let mut bytes = fs::read(intact.join(file)).unwrap();
            bytes[40] ^= 1;
            let path = folder.join(file);
            if is_removed { fs::remove_file(path) } else { fs::write(path, bytes) }.unwrap();
            sandbox.succeed("run --resume --out r");
            let output = sandbox.succeed("export r");
            assert_eq!(output.stderr, "", "{}", file.display());
            assert_eq!(files_in(&folder), files_in(&intact), "{}", file.display());
            // A new recording has other compute times, and its cell is redone with it.
            assert_eq!(
                output.stdout == samples,
                !file.starts_with("transcripts"),
                "{}",
                file.display()
            );
            let first = "samples/00000.parquet";
            assert!(fs::read(folder.join(first)).unwrap() == fs::read(intact.join(first)).unwrap());
            if file.starts_with("transcripts") {
                sandbox.succeed(&format!("run --replay r --out again-{is_removed}"));
                assert!(
                    sandbox.succeed(&format!("export again-{is_removed}")).stdout == output.stdout
                );
            }
        }
    }
}
