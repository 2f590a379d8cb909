//! The names that scripts use. A change here may only add; review it with `INSTA_UPDATE=always`.

use crate::sandbox::{QUICK, Sandbox};

#[test]
fn help() {
    let pages = Vec::from_iter(crate::help::pages().into_iter().map(|(_, text)| text));
    insta::assert_snapshot!(pages.join("\n========\n"));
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
