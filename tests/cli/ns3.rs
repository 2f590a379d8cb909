//! The ns3 engine, on the real ns-3.

use std::process::{Command, Stdio};

use crate::sandbox::{NO_CPU, Output, Sandbox, children_of, column, parse_csv, wait_for};

const NS3: &str = "run --engine ns3 --recordings 10";

#[test]
fn with_no_loss_ns3_and_sim_agree_on_round_trips() {
    let rows = Sandbox::new().rows(&format!(
        "run --engine sim,ns3 --groups X25519MLKEM768,hqc256 --sigs ed25519,mldsa44,sphincs128 --flush flight \
         --initcwnd 10,20 --mtu 1500,1280 --rtt 100ms --samples 1 --recordings 2 {NO_CPU}"
    ));
    let (sim, ns3) = rows.split_at(rows.len() / 2);
    assert_eq!(column(ns3, "engine"), ["ns3"; 24]);
    assert_eq!(column(sim, "round_trips"), column(ns3, "round_trips"));
}

#[test]
fn the_same_seed_and_transcripts_give_the_same_samples_for_any_jobs() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "plan.toml",
        "groups = 'mlkem1024'\nsamples = 150\n[[experiment]]\nrtt = '20ms'\nloss = '10%'\n[[experiment]]\nwifi = 'b,n'\n",
    );
    sandbox.succeed(&format!("{NS3} plan.toml --jobs 1 --out first"));
    sandbox.succeed("run --replay first --jobs 3 --out again");
    sandbox.succeed("run --replay first --seed 2 --out reseeded");
    let samples = |folder| sandbox.succeed(&format!("export {folder}")).stdout;
    assert!(samples("first") == samples("again") && samples("first") != samples("reseeded"));
}

#[test]
fn a_lost_syn_waits_for_ns3s_own_timer_which_the_manifest_names() {
    let sandbox = Sandbox::new();
    let row = &sandbox.rows(&format!(
        "{NS3} --groups x25519 --rtt 100ms --drop client:1 --samples 1 --out r {NO_CPU}"
    ))[0];
    assert_eq!((row.number("total_ms_p50").round(), row.text("tcp")), (3200.0, "ns-3"));
    let settings = &sandbox.json("r/manifest.json")["ns3"];
    assert_eq!(settings["ns3::TcpSocket::ConnTimeout"], "+3e+09ns");
    assert!(settings["version"].as_str().unwrap().starts_with("3."));
    let packets = &sandbox.json("r/timelines/00000.json")["p95"]["packets"];
    assert!(packets[0]["arrived_ns"].is_null() && packets[1]["arrived_ns"].is_number());
}

#[test]
fn every_wifi_standard_runs_and_out_of_range_is_a_counted_failure() {
    let rows = Sandbox::new().rows(&format!(
        "{NS3} --groups x25519 --wifi a,b,g,p,n,ac,ax --distance 5m,50km --samples 3"
    ));
    assert_eq!(column(&rows, "failures"), ["0", "3"].repeat(7));
}

#[test]
fn tshark_decrypts_ns3s_own_captures() {
    let sandbox = Sandbox::new();
    for (link, out) in [("--rtt 10ms", "wire"), ("--wifi 802.11b", "air")] {
        sandbox.succeed(&format!(
            "{NS3} --groups X25519MLKEM768 --sigs mldsa44 {link} --samples 2 --pcap --out {out}"
        ));
        let mut tshark = Command::new("tshark");
        tshark.args([
            "-n",
            "-r",
            "00000/1-server.pcap",
            "-o",
            "tls.keylog_file:00000.keylog",
            "-Y",
            "tls.handshake.type == 20",
        ]);
        let output: Output =
            tshark.current_dir(sandbox.path(out).join("captures")).output().unwrap().into();
        assert_eq!(output.stdout.lines().count(), 2, "each side's Finished: {output:?}");
    }
}

#[test]
fn without_ns3_the_package_is_named_and_the_rest_works() {
    let sandbox = Sandbox::new();
    let without = |arguments| -> Output {
        sandbox.command(arguments).env("NS3_DIR", sandbox.path("")).output().unwrap().into()
    };
    assert!(without("doctor --format csv").stdout.contains("libns3-dev"));
    let run =
        without("run --engine sim,ns3 --groups x25519 --samples 9 --recordings 2 --format csv");
    assert_eq!((run.status, run.stderr.contains("libns3-dev")), (Some(1), true), "{}", run.stderr);
    assert_eq!(column(&parse_csv(&run.stdout), "engine"), ["sim"]);
}

#[test]
fn a_crash_fails_its_cell_and_loses_no_other() {
    let sandbox = Sandbox::new();
    let cell = |samples| format!("[[experiment]]\nsamples = {samples}\n");
    sandbox.write(
        "plan.toml",
        format!("groups = 'x25519'\n{}{}{}", cell(5), cell(100_000_000), cell(5)),
    );
    let mut command = sandbox.command(&format!("{NS3} plan.toml --jobs 1 --out r --format csv"));
    let run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_for(|| sandbox.path("r/samples/.00001.parquet.part").exists().then_some(()));
    let child = wait_for(|| children_of(run.id()).pop());
    assert!(Command::new("kill").args(["-KILL", &child]).status().unwrap().success());
    let output: Output = run.wait_with_output().unwrap().into();
    assert_eq!(
        (output.status, output.stderr.contains("ns-3 ended early (signal: 9")),
        (Some(1), true),
        "{}",
        output.stderr
    );
    assert_eq!(column(&parse_csv(&output.stdout), "cell"), ["0", "2"]);
}

#[test]
fn two_first_runs_at_once_share_one_program() {
    let sandbox = Sandbox::new();
    let start = |_| {
        let mut command = sandbox.command(&format!("{NS3} --groups x25519 --samples 1"));
        command
            .env("XDG_CACHE_HOME", sandbox.path("cache"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    assert_eq!([0, 1].map(start).map(|mut run| run.wait().unwrap().success()), [true; 2]);
    let only = |folder| {
        let entries: Vec<_> =
            std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        <[_; 1]>::try_from(entries).unwrap()[0].clone()
    };
    assert!(only(only(sandbox.path("cache/pqshake"))).is_file());
}
