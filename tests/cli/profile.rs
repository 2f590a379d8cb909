use pqshake_model::{Keyword, Library, Task};

use crate::sandbox::{Row, Sandbox, skip};

fn sum(row: &Row, columns: impl Iterator<Item = String>) -> f64 {
    columns.filter_map(|name| row.text(&name).parse::<f64>().ok()).sum()
}

/// Signing takes a hundred times as long as the rest, so no load on the machine can hide it.
#[test]
fn a_sphincs_server_spends_its_time_signing_and_the_parts_add_up() {
    let sandbox = Sandbox::new();
    let rows = sandbox.rows(
        "profile --groups x25519 --sigs sphincssha2192fsimple --chain leaf --duration 2s --out r",
    );
    let [client, server] = &rows[..] else { panic!("{rows:?}") };
    assert!(server.number("sign_ms") > 0.9 * server.number("cpu_ms"));
    assert!(
        client.number("verify_chain_ms") > client.number("keygen_ms")
            && client.text("sign_ms").is_empty()
    );
    // The process's clock runs whenever either thread's does. `make bench` shows how near they are.
    assert!(server.number("process_cpu_ms") >= server.number("sign_ms"));
    for row in &rows {
        assert!(
            (sum(row, Task::ALL.iter().map(|task| format!("{task}_ms"))) / row.number("cpu_ms")
                - 1.0)
                .abs()
                < 1e-3
        );
        assert!(
            row.number("heap_peak_bytes") > 35_664.0 && row.number("stack_peak_bytes") > 1000.0
        );
    }
    // Two signatures of 35,664 bytes.
    assert!(server.number("packets") >= 49.0);

    if server.text("warnings").contains("perf events are not allowed") {
        return skip(server.text("warnings")).unwrap_or(());
    }
    assert!(
        (sum(server, Library::ALL.iter().map(|library| format!("{library}_percent"))) - 100.0)
            .abs()
            < 1e-3
    );
    assert!(server.number("pq_libraries_percent") > 75.0);
    // The signer realigns its stack, which a walk must see through to reach libssl.
    let stacks = sandbox.read("r/figures/flame-server-1.txt");
    let samples_in = |function: &str| -> f64 {
        let lines = stacks.lines().filter(|line| line.contains(function));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };
    assert!(samples_in("tls_construct_cert_verify") > 0.75 * samples_in(""));
    assert!(sandbox.read("r/figures/flame-server-1.svg").contains("tls_construct_cert_verify"));
}

#[test]
fn a_plan_may_hold_a_profile() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "plan.toml",
        "[[experiment]]\nkind = 'profile'\ngroups = 'mlkem768'\nduration = '20ms'\n",
    );
    assert!(sandbox.succeed("run plan.toml --out r").stdout.contains("mlkem768 + ecdsa-p256"));
    assert_eq!(sandbox.rows("report r --section profile").len(), 2);
}
