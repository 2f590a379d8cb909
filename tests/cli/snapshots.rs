//! The names that scripts use. A change here may only add; review it with `INSTA_UPDATE=always`.

use crate::sandbox::{QUICK, Sandbox};

#[test]
fn help() {
    let sandbox = Sandbox::new();
    let help = |command: &str| {
        let output = sandbox.command(&format!("{command} --help")).env("COLUMNS", "100").output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let top = help("");
    let listed = top
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands = listed
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let pages: Vec<String> = commands.filter(|command| *command != "help").map(help).collect();
    insta::assert_snapshot!([top.clone(), pages.join("\n========\n")].join("\n========\n"));
}

#[test]
fn columns() {
    let sandbox = Sandbox::new();
    let run = format!(
        "run --groups x25519,mlkem768,X25519MLKEM768 --sigs ecdsa-p256,mldsa44 --rtt 9ms --loss 0,1% --flush openssl,push {QUICK} --pcap --out r"
    );
    let mut commands = vec![run];
    commands.extend(
        ["ranking", "hybrid", "loss", "independence", "flush", "amplification"]
            .map(|name| format!("report r --section {name}")),
    );
    commands.extend(
        [
            "export r",
            "compare r r",
            "analyze r/captures/00000.pcapng",
            "analyze r/captures/00000.pcapng --summary",
            "run --groups x25519 --dry-run",
            "speed --groups x25519 --samples 5 --out s",
            "export s",
            "profile --groups x25519 --duration 50ms",
            "advise",
            "list groups",
            "list sigs",
            "list networks",
            "list studies",
            "doctor",
        ]
        .map(String::from),
    );
    let header = |command: &String| {
        let csv = sandbox.run(&format!("{command} --format csv")).stdout;
        format!("$ {command}\n{}\n", csv.lines().next().unwrap().replace(',', " "))
    };
    insta::assert_snapshot!(commands.iter().map(header).collect::<Vec<_>>().join("\n"));
}
