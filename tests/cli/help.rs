//! Every `--help` leads with what a newcomer needs. `manual.rs` runs its examples.

use crate::sandbox::{Sandbox, in_one_line};

const MAX_COMMON_FLAGS: usize = 10;
/// Our own words, each with a word that its explanation has.
const TERMS: [(&str, &str); 3] = [("cell", "combination"), ("twin", "copy"), ("shard", "part")];

/// Each command's name and help. The program's own comes first, with an empty name.
pub fn pages() -> Vec<(String, String)> {
    let sandbox = Sandbox::new();
    let page = |command: &str| {
        let output = sandbox.command(&format!("{command} --help")).env("COLUMNS", "100").output();
        (command.to_string(), String::from_utf8(output.unwrap().stdout).unwrap())
    };
    let (_, top) = page("");
    let commands = section(&top, "Commands:")
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|command| *command != "help");
    let pages = Vec::from_iter([""].into_iter().chain(commands).map(page));
    assert!(pages.iter().any(|(command, _)| command == "run"), "{top}");
    pages
}

/// The lines under a heading.
pub fn section<'a>(help: &'a str, heading: &'a str) -> impl Iterator<Item = &'a str> {
    help.lines()
        .skip_while(move |line| *line != heading)
        .skip(1)
        .take_while(|line| !line.is_empty())
}

fn is_flag(line: &str) -> bool {
    line.starts_with("  -") || line.starts_with("      --")
}

#[test]
fn an_example_and_a_few_common_flags_come_first() {
    for (command, help) in pages().iter().skip(1) {
        let (_, after_usage) = help.split_once("\nUsage: ").unwrap();
        let headings = after_usage.lines().filter(|line| !line.starts_with(' '));
        let headings = headings.filter(|line| line.ends_with(':') && *line != "Arguments:");
        let headings = Vec::from_iter(headings);
        assert_eq!(headings[..2], ["Examples:", "Common options:"], "{help}");
        assert!(!headings.contains(&"Options:"), "{help}");

        let own = format!("pqshake {command}");
        assert!(section(help, "Examples:").any(|line| line.contains(&own)), "{help}");
        let flags = |heading| {
            section(help, heading).filter(|line| is_flag(line) && !line.contains("--help")).count()
        };
        let common = flags("Common options:");
        assert!(common <= MAX_COMMON_FLAGS && (common > 0 || headings.len() == 2), "{help}");
    }
}

#[test]
fn our_words_are_explained_where_they_first_appear() {
    for (command, help) in pages() {
        // A passage is a paragraph, or a flag with its text.
        let mut passages = vec![String::new()];
        for line in help.lines() {
            if line.is_empty() || is_flag(line) {
                passages.push(String::new());
            }
            passages.last_mut().unwrap().extend([line, " "]);
        }
        for (term, explanation) in TERMS {
            let first = passages.iter().find(|passage| passage.contains(&format!(" {term}")));
            let unexplained = first.filter(|passage| !passage.contains(explanation));
            assert_eq!(unexplained.map(|text| in_one_line(text)), None, "{term} in {command}");
        }
    }
}
