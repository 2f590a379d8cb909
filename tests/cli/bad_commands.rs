//! Commands that fail, and commands that must not run.

use std::process::Stdio;

use crate::commands::{Examples, FEW, HYBRID, S_CLIENT, S_SERVER};
use crate::sandbox::{Sandbox, wait_for};

/// Each on both engines, and all at once, since a hang takes seconds to see.
fn assert_each_fails(side: &str, cases: &[(&str, &[&str])]) {
    let Some(examples) = &Examples::new() else { return };
    std::thread::scope(|scope| {
        for (index, (command, mentions)) in cases.iter().enumerate() {
            for engine in ["sim", "kernel"] {
                scope.spawn(move || {
                    let mut run = examples.command(&format!(
                        "run {HYBRID} {FEW} --engine {engine} --out {engine}{index}"
                    ));
                    let output =
                        run.args([&format!("--{side}-command"), *command]).output().unwrap();
                    let errors = String::from_utf8_lossy(&output.stderr);
                    let says_all = mentions.iter().all(|mention| errors.contains(mention));
                    assert!(
                        output.status.code() == Some(1) && says_all,
                        "{command} on {engine}: {errors}"
                    );
                    assert!(errors.len() < 3000 && !errors.contains("PRIVATE KEY"), "{errors}");
                });
            }
        }
    });
}

#[test]
fn a_server_that_fails_is_named_with_its_last_words() {
    assert_each_fails(
        "server",
        &[
            (
                "sh -c 'echo first >&2; echo no such option >&2; exit 3'",
                &["exited with status 3", "no such option"],
            ),
            ("sh -c 'echo waiting >&2; sleep 600'", &["did not listen", "{port}", "waiting"]),
            ("sh -c 'setsid sleep 600 & exit'", &["forked into the background"]),
            ("cat {cert}", &["{cert} is left as it is", "{chain}"]),
            (&format!("{S_SERVER} -tls1_2"), &["the server refused", "give it TLS 1.3"]),
            ("yes", &["flooded its output"]),
            ("cat {key}", &["exited with status 0"]),
            (&format!("{S_SERVER} -groups P-384"), &["refused X25519MLKEM768", "chose secp384r1"]),
            (
                "openssl s_server -accept {host}:{port} -cert {chain} -key {key}",
                &["verify failed", "-cert_chain {issuers}"],
            ),
            (
                "python3 -c \"import socket, time; s = socket.create_server(('{host}', {port})); time.sleep(600)\"",
                &["did not go on with its handshake"],
            ),
        ],
    );
}

#[test]
fn a_client_that_fails_is_named_with_its_last_words() {
    assert_each_fails(
        "client",
        &[
            (
                "sh -c 'echo no such option >&2; exit 3'",
                &["never connected", "status 3", "no such option"],
            ),
            ("sleep 600", &["did not connect"]),
            ("yes", &["flooded its output"]),
            ("curl -q -s http://{host}:{port}/", &["does not speak TLS", "GET /"]),
            (&format!("{S_CLIENT} -groups P-256"), &["chose secp256r1", "X25519MLKEM768"]),
            (
                &format!("{S_CLIENT} -groups X25519:{{group}}"),
                &["chose x25519", "--handshake retry"],
            ),
            (&format!("{S_CLIENT} -tls1_2"), &["TLS 1.2"]),
            (&format!("{S_CLIENT} -quiet"), &["did not exit after its handshake"]),
            (&format!("sh -c '{S_CLIENT}; exit 4'"), &["exited with status 4"]),
        ],
    );
}

#[test]
fn a_command_that_cannot_be_right_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.cfg", "");
    for (arguments, mentions) in [
        ("--server-command no-such-program", &["--server-command", "not found"][..]),
        ("--client-command 'A=1 true'", &["--client-command", "`env`"]),
        ("--server-command 'true \"open'", &["quote"]),
        ("--server-command ' '", &["empty"]),
        ("--server command", &["--server-command"]),
        ("--client nginx", &["--client", "rustls"]),
        ("--server rustls --server-command true", &["add command"]),
        ("--server-command 'cat {config}'", &["--server-config"]),
        ("--server-command true --server-config empty.cfg", &["{config}"]),
        ("--server-command 'cat {config}' --server-config empty.cfg", &["empty.cfg", "empty"]),
        (
            "--server-command 'cat {config}' --server-config missing.cfg",
            &["missing.cfg", "cannot read"],
        ),
        ("--server-command true --transport quic", &["QUIC", "--server-command"]),
        ("--client-command true --hello browser", &["--hello", "--client-command"]),
        ("--client-command true --metric process", &["--engine kernel"]),
        ("--server-command true --metric server_done", &["tap_ms"]),
    ] {
        sandbox.refuses(&format!("run --groups x25519 --out run {arguments}"), mentions);
        assert!(!sandbox.path("run").exists(), "{arguments}");
    }
}

#[test]
fn no_shell_reads_a_command_and_it_inherits_no_proxy_or_openssl_configuration() {
    let sandbox = Sandbox::new();
    sandbox.run("run --groups x25519 --server-command 'touch $(first) > second; {group}'");
    for name in ["$(first)", ">", "second;", "x25519"] {
        assert!(sandbox.path(name).exists(), "{name}");
    }
    let mut run = sandbox.command("run --groups x25519 --client-command 'sh -c \"env > seen\"'");
    run.envs([
        ("HTTPS_PROXY", "http://proxy.invalid"),
        ("OPENSSL_CONF", "hosts.cnf"),
        ("KEPT", "1"),
    ])
    .output()
    .unwrap();
    let seen = sandbox.read("seen");
    assert!(
        seen.contains("KEPT=1") && !seen.contains("proxy.invalid") && !seen.contains("hosts.cnf"),
        "{seen}"
    );
}

#[test]
fn nothing_outlives_a_killed_run() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    sandbox.write(
        "forks",
        "(setsid sh -c 'echo $$ > daemon; exec sleep 600' &); echo $$ $1 > own; exec sleep 600",
    );
    for (side, engine) in
        [("server", "sim"), ("client", "sim"), ("server", "kernel"), ("client", "kernel")]
    {
        let run =
            format!("run --groups x25519 --engine {engine} --{side}-command 'sh forks {{key}}'");
        let mut run = sandbox.command(&run).stderr(Stdio::null()).spawn().unwrap();
        let line = |name| {
            wait_for(|| {
                std::fs::read_to_string(sandbox.path(name)).ok().filter(|text| text.ends_with('\n'))
            })
        };
        let words = line("daemon") + &line("own");
        let [daemon, own, key] = Vec::from_iter(words.split_whitespace())[..] else {
            panic!("{words}")
        };
        let paths = [format!("/proc/{daemon}"), format!("/proc/{own}"), key.into()];
        let exists = |path: &String| std::path::Path::new(path).exists();
        assert!(paths.iter().all(exists));
        run.kill().and_then(|()| run.wait()).unwrap();
        wait_for(|| (!paths.iter().any(exists)).then_some(()));
        ["daemon", "own"].iter().for_each(|name| std::fs::remove_file(sandbox.path(name)).unwrap());
    }
}

#[test]
fn a_plans_command_is_shown_first_and_a_results_folders_never_runs() {
    let Some(examples) = Examples::new() else { return };
    let (sandbox, command) = (&examples.0, format!("sh -c \"touch ran; exec {S_SERVER}\""));
    sandbox.write(
        "plan.toml",
        format!("groups = 'x25519'\nsamples = 3\nrecordings = 3\nserver-command = '{command}'"),
    );
    let has_run = || std::fs::remove_file(sandbox.path("ran")).is_ok();
    let dry = examples.run("run plan.toml --engine sim,kernel --dry-run");
    assert!(dry.status == Some(0) && dry.stderr.contains(&command) && !has_run(), "{}", dry.stderr);
    let first = examples.run("run plan.toml --engine sim,kernel --out both");
    assert!(
        first.stderr.starts_with("note: the plan runs --server-command") && has_run(),
        "{}",
        first.stderr
    );
    examples.rows("run plan.toml --out simulated");
    assert!(has_run());

    for arguments in [
        "report both",
        "export both",
        "explain both",
        "compare both simulated",
        "run --replay simulated",
        "run --replay both --rtt 9ms",
        "run --replay simulated --shard 1/1 --out shard",
        "merge shard --out merged",
        "run --resume --out both",
    ] {
        let output = examples.run(arguments);
        assert!(output.status == Some(0) && !has_run(), "{arguments}: {}", output.stderr);
    }
    std::fs::remove_file(sandbox.path("both/cells/00001.json")).unwrap();
    for arguments in
        ["run --replay both", "run --resume --out both", "run --resume --out both --on slurm"]
    {
        sandbox.refuses(arguments, &["results folder", &command]);
        assert!(!has_run(), "{arguments}");
    }
    assert_eq!(
        examples.rows(&format!("run --resume --out both --server-command '{command}'")).len(),
        2
    );
    assert!(has_run());
}

#[test]
fn a_changed_configuration_never_joins_earlier_results_however_often_it_is_tried() {
    let Some(examples) = Examples::new() else { return };
    let (sandbox, flags) =
        (&examples.0, "--server-command 'haproxy -db -f {config}' --server-config haproxy.cfg");
    examples.rows(&format!("run {flags} --groups x25519 {FEW} --engine sim,kernel --out run"));
    examples.rows(&format!("run {flags} --groups x25519 --recordings 3 --out recorded"));
    std::fs::remove_file(sandbox.path("run/cells/00001.json")).unwrap();
    let (original, resume) =
        (sandbox.read("haproxy.cfg"), format!("run --resume --out run {flags}"));
    sandbox.write("haproxy.cfg", original.replace("curves", "no-tls-tickets curves"));
    for _ in 0..2 {
        let output = examples.run(&resume);
        assert!(
            output.status == Some(2) && output.stderr.contains("begun with another"),
            "{}",
            output.stderr
        );
    }
    assert!(examples.run(&format!("run --replay recorded {flags}")).stderr.contains("has changed"));
    sandbox.write("haproxy.cfg", original);
    assert_eq!(examples.rows(&resume).len(), 2);
}
