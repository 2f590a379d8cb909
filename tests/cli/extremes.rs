//! Input at and past the edge of what makes sense.

use std::process::Stdio;

use crate::peers::{PYTHON, installed};
use crate::sandbox::{Output, Sandbox, column, parse_csv};

const FEW: &str = "--groups X25519MLKEM768 --sigs mldsa44 --samples 3 --recordings 2";

#[test]
fn hopeless_networks_give_counted_failures_and_a_report() {
    let sandbox = Sandbox::new();
    for engine in ["sim", "ns3"] {
        for network in [
            "--loss 100%",
            "--rate 1bit",
            "--rtt 1h",
            "--rate 1bit --mtu 576 --rtt 1h --timeout 168h",
        ] {
            let output =
                sandbox.succeed(&format!("run {FEW} --engine {engine} {network} --format csv"));
            assert_eq!(column(&parse_csv(&output.stdout), "failures"), ["3"], "{engine} {network}");
            assert!(output.stderr.contains("with report.html"), "{}", output.stderr);
        }
        assert_eq!(
            sandbox.rows(&format!("run {FEW} --engine {engine} --mtu 576"))[0].text("failures"),
            "0"
        );
    }
}

#[test]
fn hopeless_networks_end_on_the_kernel_too() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    for network in ["--loss 100%", "--rate 1bit", "--rtt 1h"] {
        let rows = sandbox.rows(&format!("run {FEW} --engine kernel --timeout 200ms {network}"));
        assert_eq!(column(&rows, "failures"), ["3"], "{network}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("run {FEW} --out r"));
    for arguments in [
        &format!("run {FEW}"),
        "export r",
        "report r",
        "list sigs",
        "completions zsh",
        "study kim-2023 --print-plan",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = sandbox
            .command(arguments)
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .stdin(Stdio::null())
            .status();
        assert_eq!(status.unwrap().code(), Some(0), "{arguments}");
    }
}

#[test]
fn input_past_a_limit_is_refused_within_a_cap_on_memory_and_time() {
    let sandbox = Sandbox::new();
    let thousand: Vec<String> = (1..=1000).map(|number| number.to_string()).collect();
    sandbox.write("nested.toml", format!("rtt = {}", "[".repeat(500_000)));
    sandbox.write("dotted.toml", format!("{}b = 1", "a.".repeat(400_000)));
    sandbox.write(
        "wide.toml",
        format!(
            "groups = 'all'\nsigs = 'all'\nchain = 'leaf'\nqueue = '{0}'\ninitcwnd = '{0}'",
            thousand.join(",")
        ),
    );
    sandbox.write("many.toml", "[[experiment]]\n".repeat(60_000));
    sandbox.write("timings.toml", "[[experiment]]\nkind='speed'\n".repeat(900));
    for (arguments, mention) in [
        ("run nested.toml", "nested.toml"),
        ("run dotted.toml", "dotted.toml"),
        ("run wide.toml", "100000 cells"),
        ("run many.toml", "experiments"),
        ("run timings.toml", "100000 cells"),
        ("run /dev/zero", "over the limit"),
        ("study /dev/zero", "over the limit"),
        ("run --cert /dev/zero", "over the limit"),
        ("advise --audience /dev/zero", "over the limit"),
        ("run --samples 100000001", "100000000"),
        (&format!("run --chain {}sig", "mldsa44>".repeat(11)), "10"),
    ] {
        let capped =
            format!("--as=1000000000 --cpu=20 '{}' {arguments}", env!("CARGO_BIN_EXE_pqshake"));
        let output: Output = sandbox.program("prlimit", &capped).output().unwrap().into();
        assert!(
            output.status == Some(2) && output.stderr.contains(mention),
            "{arguments}: {output:?}"
        );
    }
}

#[test]
fn pandas_reads_the_samples_as_they_are() {
    let Some(python) = installed(PYTHON) else { return };
    let sandbox = Sandbox::new();
    let summary = sandbox.rows("run --groups x25519 --rtt 50ms --loss 0,20% --timeout 2s --samples 101 --recordings 2 --out r");
    let script = concat!("'", env!("CARGO_MANIFEST_DIR"), "/examples/tails.py' r");
    let output: Output = sandbox.program(python, script).output().unwrap().into();
    let tails = parse_csv(&output.stdout);
    assert_eq!(column(&tails, "samples"), ["101"; 2], "{}", output.stderr);
    assert_eq!(tails[1].number("p50"), summary[1].number("total_ms_p50"));
    assert_eq!(tails[1].text("p99.9"), "inf");
}
