//! The kernel engine. A busy machine can only add time, so no test sets a tight upper bound.

use std::process::{Command, Stdio};

use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::Pid;

use crate::sandbox::{Output, Sandbox, children_of, column, parse_csv, skip, wait_for};

const KERNEL: &str = "run --engine kernel --recordings 10";

#[test]
fn both_engines_count_the_same_round_trips_and_flights() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let rows = sandbox.rows(
        "run --engine sim,kernel --groups X25519MLKEM768 --sigs mldsa44 --flush flight --rtt 100ms \
         --initcwnd 10,20 --mtu 1500,576 --samples 5 --recordings 10",
    );
    let (sim, kernel) = rows.split_at(4);
    assert_eq!(column(kernel, "engine"), ["kernel"; 4]);
    assert_eq!(column(kernel, "round_trips"), ["2", "1", "3", "2"]);
    for (sim, kernel) in sim.iter().zip(kernel) {
        for name in ["round_trips", "client_flight_bytes", "server_flight_bytes", "failures"] {
            assert_eq!(sim.text(name), kernel.text(name), "{name}");
        }
        assert!(kernel.number("handshake_ms_min") >= 100.0 * kernel.number("round_trips"));
        assert!(kernel.number("server_bytes") > kernel.number("server_flight_bytes"));
        assert!(kernel.number("relay_delay_ms") > 0.0 && sim.text("relay_delay_ms").is_empty());
    }
}

#[test]
fn the_link_loses_the_named_packets_and_keeps_its_rate() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let run = format!("{KERNEL} --sigs mldsa44 --rate 1mbit --drop client:1,client:2 --samples 2");
    let today = &sandbox.rows(&format!("{run} --out r"))[0];
    assert!(today.number("connect_ms_min") >= 2000.0);
    assert!(today.number("handshake_ms_min") >= today.number("server_flight_bytes") * 8.0 / 1000.0);
    let packets = &sandbox.json("r/timelines/00000.json")["p95"]["packets"];
    let lost = packets.as_array().unwrap().iter().filter(|packet| packet["arrived_ns"].is_null());
    assert_eq!(
        lost.map(|packet| packet["kind"].as_str().unwrap()).collect::<Vec<_>>(),
        ["syn", "syn"]
    );
    assert!(sandbox.rows(&format!("{run} --tcp linux-6.4"))[0].number("connect_ms_min") >= 3000.0);
}

#[test]
fn nagle_holds_back_a_pushed_flight_under_any_congestion_control() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let run = format!(
        "{KERNEL} --sigs ed25519 --chain leaf --flush push --cc cubic,reno,bbr --samples 2"
    );
    assert_eq!(column(&sandbox.rows(&run), "round_trips"), ["1"; 3]);
    assert_eq!(column(&sandbox.rows(&format!("{run} --nagle")), "round_trips"), ["2"; 3]);
}

#[test]
fn a_dead_link_gives_counted_timeouts() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let row = &sandbox
        .rows(&format!("{KERNEL} --groups x25519 --loss 100% --timeout 300ms --samples 7"))[0];
    assert_eq!(["samples", "failures", "total_ms_p50"].map(|name| row.text(name)), ["7", "7", ""]);
}

#[test]
fn a_duration_ends_each_cell_and_samples_are_interleaved() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let rows = sandbox.rows(&format!("{KERNEL} --groups x25519,mlkem768 --duration 500ms --out r"));
    let samples = sandbox.rows("export r");
    assert_eq!(samples.len() as f64, rows.iter().map(|row| row.number("samples")).sum::<f64>());
    for cell in samples.chunk_by(|a, b| a.text("cell") == b.text("cell")) {
        assert!(cell.iter().enumerate().all(|(index, row)| row.number("sample") == index as f64));
        assert!(cell.is_sorted_by_key(|row| row.number("round") as u32));
    }
}

#[test]
fn many_handshakes_need_few_descriptors() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let run = format!(
        "ulimit -n 128 && exec \"$0\" {KERNEL} --groups x25519 --chain leaf --rtt 50ms --samples 600 --format csv"
    );
    let mut shell = Command::new("sh");
    let output: Output = shell
        .args(["-c", &run, env!("CARGO_BIN_EXE_pqshake")])
        .current_dir(sandbox.path(""))
        .output()
        .unwrap()
        .into();
    assert_eq!(output.status, Some(0), "{}", output.stderr);
    assert_eq!(column(&parse_csv(&output.stdout), "failures"), ["0"]);
}

#[test]
fn nothing_is_left_after_sigkill_and_the_hosts_network_is_untouched() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let mut command =
        sandbox.command(&format!("{KERNEL} --groups x25519 --rtt 1h --timeout 9h --samples 1"));
    let mut run = command.stderr(Stdio::null()).spawn().unwrap();
    let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
    let namespace = |process: &str| std::fs::read_link(format!("/proc/{process}/ns/net")).ok();
    let helper = wait_for(|| {
        children_of(run.id())
            .into_iter()
            .find(|child| read(format!("/proc/{child}/net/dev")).contains("pqshake0"))
    });
    assert_ne!(namespace(&helper), namespace("self"));
    assert!(!read("/proc/self/net/dev".into()).contains("pqshake0"));
    run.kill().unwrap();
    run.wait().unwrap();
    // Only these two processes held the namespaces.
    wait_for(|| namespace(&helper).is_none().then_some(()));
}

#[test]
fn the_client_is_kept_off_the_relays_core() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    if std::thread::available_parallelism().unwrap().get() < 2 {
        return skip("there is only one core").unwrap_or(());
    }
    let mut command =
        sandbox.command(&format!("{KERNEL} --groups x25519 --rtt 1h --timeout 9h --samples 1"));
    let mut run = command.stderr(Stdio::null()).spawn().unwrap();
    let cores_of = |name: &str| {
        let thread = std::fs::read_dir(format!("/proc/{}/task", run.id())).ok()?.flatten().find(
            |thread| {
                std::fs::read_to_string(thread.path().join("comm"))
                    .is_ok_and(|own| own.trim() == name)
            },
        )?;
        let set =
            sched_getaffinity(Pid::from_raw(thread.file_name().to_str()?.parse().ok()?)).ok()?;
        Some((0..CpuSet::count()).filter(|core| set.is_set(*core) == Ok(true)).collect::<Vec<_>>())
    };
    wait_for(|| {
        let (relay, client) = (cores_of("relay")?, cores_of("client")?);
        relay.iter().all(|core| !client.contains(core)).then_some(())
    });
    run.kill().unwrap();
    run.wait().unwrap();
}

#[test]
fn without_namespaces_the_fix_is_named_and_sim_still_runs() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    // The limit is set inside a user namespace of the test's own, and holds only there.
    let forbidden = |arguments: &str| -> Output {
        let script =
            format!("echo 0 > /proc/sys/user/max_user_namespaces && exec \"$0\" {arguments}");
        let mut command = Command::new("unshare");
        command.args([
            "--user",
            "--map-root-user",
            "sh",
            "-c",
            &script,
            env!("CARGO_BIN_EXE_pqshake"),
        ]);
        command.current_dir(sandbox.path("")).output().unwrap().into()
    };
    let fix = "sysctl -w user.max_user_namespaces=";
    assert!(forbidden("doctor --format csv").stdout.contains(fix));
    let run = forbidden(
        "run --engine sim,kernel --groups x25519 --samples 9 --recordings 2 --format csv",
    );
    assert_eq!((run.status, run.stderr.contains(fix)), (Some(1), true), "{}", run.stderr);
    assert_eq!(column(&parse_csv(&run.stdout), "engine"), ["sim"]);
}

#[test]
fn verify_judges_each_kind_of_check_and_its_exit_status_follows() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let output = sandbox.run("verify --groups mlkem1024 --sigs mldsa44 --chain leaf --rtt 400ms --loss 2% --samples 60 --pairs 10 --format csv");
    let checks = parse_csv(&output.stdout);
    let verdict = |name: &str| {
        let mut judged = checks.iter().filter(|check| !check.text("verdict").is_empty());
        judged.find(|check| check.text("check").starts_with(name)).expect(name).text("verdict")
    };
    // These two are counts. The others compare live times, so `make bench` shows them.
    assert_eq!(["round trips", "loss %"].map(verdict), ["ok"; 2], "{}", output.stdout);
    for name in ["median total_ms", "loss cases", "share done"] {
        assert!(["ok", "FAILED"].contains(&verdict(name)), "{}", output.stdout);
    }
    let any_failed = column(&checks, "verdict").contains(&"FAILED");
    assert_eq!(output.status, Some(if any_failed { 3 } else { 0 }));
}
