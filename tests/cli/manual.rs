//! The manual's commands work as typed, and its links lead somewhere.
//!
//! A page's `sh` blocks run in order, in a folder of their own. Any other block that begins with
//! a comment such as `# plan.toml` is written to that file. `tests/peers/as-reader` supplies the
//! reader's own files and servers, and lowers the numbers of samples.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use crate::sandbox::{Output, Sandbox, files_in};
use crate::{help, peers, servers};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Programs that build or install, and so are not run.
const INSTALLERS: [&str; 6] = ["make", "cargo", "pip", "sudo", "git", "tar"];

/// The commands of pqshake that are only parsed.
const ONLY_PARSED: [fn(&str) -> bool; 4] = [
    // It takes minutes to hours. `studies.rs` runs each one.
    |command| command.starts_with("pqshake study") && !command.contains("--print-plan"),
    // Its built-in cells take minutes.
    |command| command.starts_with("pqshake verify") && !command.contains("--groups"),
    // The provider is the reader's own.
    |command| command.contains(" --provider "),
    // Capturing needs root.
    |command| command.starts_with("tcpdump "),
];

/// With these, status 3 is an answer, and a few samples may give either.
const GATES: [&str; 3] = ["--budget", "--fail-above", "pqshake verify"];

enum Step {
    Command(String),
    File { name: String, text: String },
}

#[test]
fn the_commands_of_every_page_work() {
    assert_all_work(pages().map(|(path, text)| (path.display().to_string(), steps(&text))));
}

#[test]
fn the_examples_of_every_help_work() {
    let pages = help::pages().into_iter();
    assert_all_work(pages.map(|(command, text)| (format!("{command} --help"), examples(&text))));
}

#[test]
fn a_wrong_command_is_noticed() {
    if reader().is_none() {
        return;
    }
    for (command, complaint) in [
        ("pqshake run --groups x25519 --rrt 5ms", "--rrt"),
        ("pqshake report missing | cat", "missing"),
        ("pqshake probe 192.0.2.7:8444 --require ready", "unreachable"),
        ("pqshake serve --sigs mldsa66", "mldsa66"),
        ("pqshake study tzinos-2022 --engine kernal", "kernal"),
        ("pqshake verify --quik", "--quik"),
    ] {
        let output = follow(&steps(&format!("```sh\n{command}\n```\n")));
        let (_, said) = output.stderr.split_once("ended with status").unwrap_or_default();
        assert!(output.status == Some(1) && said.contains(complaint), "{output:?}");
    }
}

#[test]
fn every_reason_to_only_parse_is_needed() {
    let in_help = help::pages().into_iter().flat_map(|(_, text)| examples(&text));
    let steps = pages().flat_map(|(_, text)| steps(&text)).chain(in_help);
    let commands = Vec::from_iter(steps.filter_map(|step| match step {
        Step::Command(command) => Some(command),
        Step::File { .. } => None,
    }));
    for (index, applies) in ONLY_PARSED.iter().enumerate() {
        assert!(commands.iter().any(|command| applies(command)), "exception {index}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for (page, text) in pages() {
        let prose = prose(&text).join("\n");
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let target = Path::new(ROOT).join(target);
            let has_anchor =
                || anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            let is_found = target.exists() && (anchor.is_empty() || has_anchor());
            if !is_found {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = std::fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    for (page, _) in pages().filter(|(page, _)| page.starts_with("docs")) {
        assert!(readme.contains(&format!("]({})", page.display())), "{}", page.display());
    }
}

/// Each page's path within the repository, and its text.
fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let within = |folder: &'static str| {
        let files = files_in(&Path::new(ROOT).join(folder));
        files.into_iter().map(move |file| Path::new(folder).join(file))
    };
    let files = within("docs").chain(within("examples")).chain(["README.md".into()]);
    files.filter(|path| path.extension().is_some_and(|ending| ending == "md")).map(|path| {
        let text = std::fs::read_to_string(Path::new(ROOT).join(&path)).unwrap();
        (path, text)
    })
}

/// What is outside the fenced blocks.
fn prose(page: &str) -> Vec<&str> {
    page.split("```").step_by(2).collect()
}

/// As GitHub makes them from the headings.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    let lines = prose(page).into_iter().flat_map(str::lines);
    lines.filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn steps(page: &str) -> Vec<Step> {
    let steps_of = |block: &str| {
        let (language, text) = block.split_once('\n').unwrap();
        if ["sh", "bash", "shell", "console"].contains(&language) {
            return commands(text);
        }
        let name = text.lines().next().and_then(|line| line.strip_prefix("# "));
        let name = name.filter(|name| name.contains('.') && !name.contains(' '));
        Vec::from_iter(name.map(|name| Step::File { name: name.into(), text: text.into() }))
    };
    page.split("```").skip(1).step_by(2).flat_map(steps_of).collect()
}

fn examples(text: &str) -> Vec<Step> {
    commands(&help::section(text, "Examples:").join("\n"))
}

fn commands(block: &str) -> Vec<Step> {
    let joined = block.replace("\\\n", " ");
    let lines = joined.lines().map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let without_comments = lines.filter_map(|line| line.split(" # ").next());
    without_comments.map(|command| Step::Command(command.into())).collect()
}

/// `None`, with a notice, where something that the pages use is missing.
fn reader() -> Option<Sandbox> {
    peers::installed(peers::PYTHON)?;
    servers::sandbox().and_then(|_| Sandbox::with_kernel())
}

fn assert_all_work(pages: impl Iterator<Item = (String, Vec<Step>)>) {
    if reader().is_none() {
        return;
    }
    let pages = Vec::from_iter(pages.filter(|(_, steps)| !steps.is_empty()));
    assert!(pages.len() > 10, "only {} pages have commands", pages.len());
    let failure = |(name, steps): &(String, Vec<Step>)| {
        let output = follow(steps);
        println!("{name}\n{}", output.stdout);
        (output.status != Some(0)).then(|| format!("In {name}:\n{}", output.stderr))
    };
    let failures: Vec<String> = pages.par_iter().with_max_len(1).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn follow(steps: &[Step]) -> Output {
    let sandbox = Sandbox::new();
    sandbox.write("page.sh", steps.iter().filter_map(script_line).join("\n"));
    let mut reader = sandbox.program(Path::new(ROOT).join("tests/peers/as-reader"), "");
    reader.arg(peers::path("")).args([env!("CARGO_BIN_EXE_pqshake"), "page.sh"]);
    // The ns-3 program is cached with the build, not in the user's home.
    reader.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    reader.output().unwrap().into()
}

/// A call of one of `as-reader`'s functions.
fn script_line(step: &Step) -> Option<String> {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let command = match step {
        Step::File { name, text } => return Some(format!("show {name} {}", quoted(text))),
        Step::Command(command) => command,
    };
    if INSTALLERS.iter().any(|program| command.starts_with(&format!("{program} "))) {
        return None;
    }
    if ONLY_PARSED.iter().any(|applies| applies(command)) {
        return Some(format!("parse {}", quoted(&command[command.find("pqshake ").unwrap()..])));
    }
    let statuses = if GATES.iter().any(|gate| command.contains(gate)) { "0 3" } else { "0" };
    Some(format!("run '{statuses}' {}", quoted(command)))
}
