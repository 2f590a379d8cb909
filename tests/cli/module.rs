//! The provider as a module in other people's programs, and nginx as the kernel engine's server.

use crate::peers::{self, NGINX, OPENSSL, OPENSSL_3_2, Running};
use crate::sandbox::{Sandbox, children_of, column, wait_for};

#[test]
fn stock_openssl_makes_its_own_keys_and_shakes_hands_with_the_module() {
    for (program, group, sig) in [
        (OPENSSL, "p256_kyber768", "falcon512"),
        (OPENSSL_3_2, "hqc128", "dilithium3"),
        (OPENSSL_3_2, "X25519MLKEM768", "mldsa44"),
    ] {
        let (sandbox, Some(openssl)) = (Sandbox::new(), peers::installed(program)) else { return };
        let with_module = |arguments: String| {
            let mut command = sandbox.program(&openssl, &arguments);
            peers::load_module(&sandbox, &mut command);
            command
        };
        peers::succeed(with_module(format!(
            "req -x509 -newkey {sig} -noenc -subj /CN=a -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem"
        )));
        let command = with_module(format!(
            "s_server -accept 127.0.0.1:0 -cert cert.pem -key key.pem -groups {group}"
        ));
        let server = Running::start(&sandbox, command, "ACCEPT ");
        let rows = sandbox.rows(&format!(
            "probe {} --cafile cert.pem --sni localhost --groups {group} --control none",
            server.address
        ));
        assert_eq!(["group", "sig", "failures"].map(|name| rows[0].text(name)), [group, sig, "0"]);
    }
}

#[test]
fn the_kernel_engine_meets_a_real_nginx() {
    let Some((sandbox, _)) = Sandbox::with_kernel().zip(peers::installed(NGINX)) else { return };
    let cells = "--groups X25519MLKEM768,bikel1 --sigs dilithium3 --chain leaf --rtt 100ms --samples 4 --recordings 2";
    let rows = sandbox.rows(&format!("run --engine kernel --server pqshake,nginx {cells} --out r"));
    assert_eq!(
        (column(&rows, "server"), column(&rows, "failures")),
        (vec!["pqshake", "pqshake", "nginx", "nginx"], vec!["0"; 4])
    );
    for (own, nginx) in rows.iter().zip(&rows[2..]) {
        assert!(nginx.number("total_ms_min") >= 200.0 && nginx.number("tap_ms_min") >= 100.0);
        // nginx also acknowledges the server's name.
        assert!(
            (nginx.number("server_flight_bytes") - own.number("server_flight_bytes")).abs() <= 4.0
        );
        assert_eq!(
            ["server_cpu_ms", "server_done_ms_p50", "send_a_ms_p50"].map(|name| nginx.text(name)),
            [""; 3]
        );
    }
    assert!(sandbox.json("r/manifest.json")["nginx"]["openssl"].is_string());
}

#[test]
fn against_nginx_a_lost_finished_is_waited_for() {
    let Some((sandbox, _)) = Sandbox::with_kernel().zip(peers::installed(NGINX)) else { return };
    let cell = "run --engine kernel --server nginx --groups x25519 --chain leaf --rtt 50ms --samples 2 --recordings 2";
    let finished = sandbox.rows(cell)[0].number("client_packets");
    assert!(
        sandbox.rows(&format!("{cell} --drop client:{finished}"))[0].number("tap_b_ms_min")
            >= 150.0
    );
    assert_eq!(
        sandbox.rows(&format!("{cell} --loss 100% --timeout 100ms"))[0].text("failures"),
        "2"
    );
}

#[test]
fn nginx_does_not_outlive_a_killed_run() {
    let Some((sandbox, _)) = Sandbox::with_kernel().zip(peers::installed(NGINX)) else { return };
    let mut command = sandbox
        .command("run --engine kernel --server nginx --groups x25519 --duration 1h --recordings 2");
    let mut run = command
        .env("TMPDIR", sandbox.path(""))
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let nginx = wait_for(|| {
        children_of(run.id()).iter().find_map(|lab| children_of(lab.parse().unwrap()).pop())
    });
    run.kill().and_then(|()| run.wait()).unwrap();
    wait_for(|| std::fs::read_link(format!("/proc/{nginx}/exe")).err());
}

#[test]
fn what_nginx_cannot_do_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.refuses("run --server nginx --handshake resumed", &["resumed", "drop --server nginx"]);
    sandbox.refuses("run --engine kernel --server nginx --flush push", &["--flush"]);
    sandbox.refuses("run --engine kernel --server nginx --metric send_a", &["total_ms"]);
    sandbox.refuses("run --engine probe", &["sim, kernel, ns3"]);
}
