//! Other programs as peers, from the examples that pqshake ships.

use std::path::Path;
use std::process::Command;

use crate::peers::{self, NGINX, OPENSSL, installed};
use crate::sandbox::{
    NO_CPU, Output, Row, Sandbox, column, copy_folder, files_in, in_one_line, parse_csv, skip,
};

pub const HYBRID: &str = "--groups X25519MLKEM768";
pub const FEW: &str = "--samples 3 --recordings 3";
pub const S_SERVER: &str =
    "openssl s_server -accept {host}:{port} -cert {chain} -cert_chain {issuers} -key {key} -quiet";
pub const S_CLIENT: &str =
    "openssl s_client -connect {host}:{port} -CAfile {root} -verify_return_error -brief";

/// A copy of `examples/peers`, where `openssl`, `curl` and `haproxy` have an OpenSSL with ML-KEM.
pub struct Examples(pub Sandbox);

impl Examples {
    #[track_caller]
    pub fn new() -> Option<Self> {
        let (haproxy, openssl) = (installed("debian/usr/sbin/haproxy")?, installed(OPENSSL)?);
        let sandbox = Sandbox::with_kernel()?;
        copy_folder(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/peers"),
            &sandbox.path(""),
        );
        let libraries =
            ["ssl", "crypto"].map(|name| peers::path(&format!("nginx/lib/lib{name}.so.3")));
        std::fs::create_dir_all(sandbox.path("system")).unwrap();
        for file in [haproxy, openssl].iter().chain(&libraries) {
            std::os::unix::fs::symlink(
                file,
                sandbox.path("system").join(file.file_name().unwrap()),
            )
            .unwrap();
        }
        Some(Self(sandbox))
    }

    pub fn command(&self, arguments: &str) -> Command {
        let (mut command, system) = (self.0.command(arguments), self.0.path("system"));
        let debians = ["lib", "usr/lib"]
            .map(|lib| peers::path(&format!("debian/{lib}/{}-linux-gnu", std::env::consts::ARCH)));
        command.env(
            "LD_LIBRARY_PATH",
            std::env::join_paths([&system].into_iter().chain(&debians)).unwrap(),
        );
        command.env("PATH", format!("{}:{}", system.display(), std::env::var("PATH").unwrap()));
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn rows(&self, arguments: &str) -> Vec<Row> {
        let output = self.run(&format!("{arguments} --format csv"));
        assert_eq!(output.status, Some(0), "pqshake {arguments}\n{}", output.stderr);
        parse_csv(&output.stdout)
    }

    /// For a flight that fits the window and one that does not. Returns the live rows.
    #[track_caller]
    fn assert_engines_agree(&self, arguments: &str) -> Vec<Row> {
        let mut sim =
            self.rows(&format!("run {arguments} {HYBRID} {FEW} --rtt 80ms --engine sim,kernel"));
        let kernel = sim.split_off(2);
        for rows in [&sim, &kernel] {
            assert_eq!(column(rows, "round_trips"), ["1", "2"]);
            assert_eq!(column(rows, "failures"), ["0", "0"]);
            assert!(rows[0].number("tap_ms_min") > 80.0 && rows[1].number("tap_ms_min") > 160.0);
        }
        for (sim, kernel) in sim.iter().zip(&kernel) {
            assert_eq!(sim.text("client_flight_bytes"), kernel.text("client_flight_bytes"));
            // An ECDSA signature's size varies.
            assert!(
                (sim.number("server_flight_bytes") - kernel.number("server_flight_bytes")).abs()
                    <= 3.0
            );
        }
        kernel
    }
}

const TWO_SIGS: &str = "--sigs ecdsa-p256,mldsa65";

#[test]
fn s_server_agrees_on_both_engines_and_is_given_one_handshake_at_a_time() {
    let Some(examples) = Examples::new() else { return };
    let live = examples.assert_engines_agree(&format!("s_server.toml {TWO_SIGS}"));
    assert_eq!(column(&live, "server"), ["command"; 2]);
    // Only a server that has one connection at a time has a CPU time.
    assert!(live[0].number("server_cpu_ms") > 0.0);
    assert_eq!(column(&live, "server_done_ms_p50"), [""; 2]);
}

#[test]
fn haproxy_agrees_on_both_engines_and_results_name_it() {
    let Some(examples) = Examples::new() else { return };
    let live = examples.assert_engines_agree(&format!("haproxy.toml {TWO_SIGS} --out run"));
    assert_eq!(column(&live, "server_config"), ["haproxy.cfg"; 2]);
    assert_eq!(column(&live, "sig_implementation"), ["openssl/command"; 2]);
    let sum = peers::succeed(examples.0.program("sha256sum", "system/haproxy"));
    assert!(
        examples.0.read("run/manifest.json").contains(&format!("haproxy sha256:{}", &sum[..64]))
    );
    assert!(examples.0.read("run/report.html").contains(&sum[..64]));
}

#[test]
fn a_go_server_agrees_on_both_engines() {
    let Some(examples) = Examples::new() else { return };
    if Command::new("go").arg("version").output().is_err() {
        return skip::<()>("`make test` installs Go").unwrap_or_default();
    }
    peers::succeed(examples.0.program("go", "build -C go-server"));
    examples.assert_engines_agree("go-server.toml --chain web,mldsa87>mldsa87>mldsa87>sig");
}

#[test]
fn s_client_and_curl_agree_on_both_engines_and_their_whole_life_is_timed() {
    let Some(examples) = Examples::new() else { return };
    for plan in ["s_client.toml", "curl.toml"] {
        for row in examples.assert_engines_agree(&format!("{plan} {TWO_SIGS}")) {
            assert_eq!(row.text("client"), "command");
            assert!(row.number("process_ms_min") > row.number("total_ms_min"));
            assert!(row.number("client_cpu_ms") > 0.0);
        }
    }
}

#[test]
fn what_a_client_sends_after_finished_is_simulated_since_it_speeds_recovery() {
    let Some(examples) = Examples::new() else { return };
    // Its fifth packet is Finished, which without the request would wait over 200 ms for a probe.
    let run = format!("run --groups x25519 --chain leaf --rtt 80ms --drop client:5 {FEW} {NO_CPU}");
    let [own, curl] = ["", "curl.toml"]
        .map(|plan| examples.rows(&format!("{run} {plan}"))[0].number("tap_ms_min"));
    assert!(own > 300.0 && (160.0..200.0).contains(&curl), "{own} {curl}");
}

#[test]
fn commands_meet_each_other_nginx_and_rustls_over_ipv6_too() {
    let Some(examples) = Examples::new() else { return };
    examples.assert_engines_agree(&format!(
        "haproxy.toml --client-command '{S_CLIENT}' {TWO_SIGS} --ip 6"
    ));
    examples.assert_engines_agree(&format!("haproxy.toml --client rustls {TWO_SIGS}"));
    for server in ["nginx", "rustls"] {
        examples.assert_engines_agree(&format!("s_client.toml --server {server} {TWO_SIGS}"));
    }
}

#[test]
fn retries_and_client_certificates_work_with_a_command_on_either_side() {
    let Some(examples) = Examples::new() else { return };
    let server =
        format!("--server-command '{S_SERVER} -groups {{group}} -Verify 3 -verify_return_error");
    let client = format!(
        "--client-command '{S_CLIENT} -groups X25519:{{group}} -cert {{chain}} -cert_chain {{issuers}} -key {{key}}'"
    );
    let run = format!("run {HYBRID} {FEW} --engine sim,kernel --handshake retry+mutual");
    for peer in [format!("{server} -CAfile {{root}}'"), client] {
        assert_eq!(
            column(&examples.rows(&format!("{run} {peer}")), "round_trips"),
            ["2"; 2],
            "{peer}"
        );
    }
    let distrustful = examples.run(&format!("{run} {server}'"));
    assert_eq!(
        (distrustful.status, distrustful.stderr.contains("2 cells could not run")),
        (Some(1), true)
    );
    assert!(distrustful.stderr.contains("unknown CA"), "{}", distrustful.stderr);
}

#[test]
fn a_server_that_leaves_nagle_on_stalls_on_every_engine_and_explain_names_it() {
    let Some(examples) = Examples::new() else { return };
    let config = |nodelay| {
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path .;"));
        format!(
            "user root; daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {} tcp_nodelay {nodelay};
             server {{ listen {{host}}:{{port}} ssl; ssl_certificate {{chain}}; ssl_certificate_key {{key}}; }} }}",
            temporary.concat()
        )
    };
    let nginx = format!("{} -p {{dir}} -c {{config}} -e stderr", peers::path(NGINX).display());
    let run = format!(
        "run --server-command '{nginx}' --server-config own.conf {HYBRID} {FEW} --sigs mldsa44 --chain leaf --rtt 80ms"
    );
    examples.0.write("own.conf", config("on"));
    let rows = examples.rows(&format!("{run} --engine sim,kernel"));
    assert_eq!(
        (column(&rows, "round_trips"), column(&rows, "nagle_stall")),
        (vec!["1"; 2], vec![""; 2])
    );
    examples.0.write("own.conf", config("off"));
    let larger = examples.run(&run.replace("leaf", "web")).stdout;
    assert!(
        in_one_line(&larger)
            .contains("would hold it, but the server also leaves Nagle's algorithm on"),
        "{larger}"
    );
    for engine in ["sim", "kernel"] {
        // A live timeline is one handshake, whose timing a busy machine can blur.
        let names_it = (0..5).any(|attempt| {
            let rows = examples.rows(&format!("{run} --engine {engine} --out {engine}{attempt}"));
            assert_eq!(rows[0].text("round_trips"), "2");
            let explanation = examples.0.succeed(&format!("explain {engine}{attempt}")).stdout;
            rows[0].text("nagle_stall") == "server"
                && in_one_line(&explanation).contains("Nagle's algorithm 8")
        });
        assert!(names_it, "{engine}");
    }
}

#[test]
fn chromium_completes_a_hybrid_handshake() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    if sandbox.program("chromium", "--version").output().is_err() {
        return skip::<()>("`make test` installs Chromium").unwrap_or_default();
    }
    let plan = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/peers/chromium.toml");
    let rows = sandbox.rows(&format!("run '{plan}' {HYBRID} --engine kernel --samples 1"));
    assert_eq!((rows[0].text("group"), rows[0].text("failures")), ("X25519MLKEM768", "0"));
    assert!(rows[0].number("client_flight_bytes") > 1700.0);
}

#[test]
fn a_recording_needs_no_namespaces_and_is_replayed_without_its_program() {
    let Some(examples) = Examples::new() else { return };
    // In a user namespace that may make no others, as in a container.
    let inner = examples.command("");
    let script =
        "echo 0 > /proc/sys/user/max_user_namespaces; \"$0\" run haproxy.toml --groups x25519 $1";
    let confined = |arguments: &str| -> Output {
        let mut command = examples.0.program("unshare", "--user --map-root-user sh -c");
        command.args([script, env!("CARGO_BIN_EXE_pqshake"), arguments]);
        command
            .envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .output()
            .unwrap()
            .into()
    };
    assert!(confined("--engine kernel").stderr.contains("cannot make user and network namespaces"));
    assert_eq!(confined("--record-only --recordings 3 --out recorded").status, Some(0));
    std::fs::remove_file(examples.0.path("haproxy.cfg")).unwrap();
    let rows =
        examples.0.rows("run --replay recorded --rtt 50ms --loss 0,5% --samples 500 --out again");
    assert_eq!(
        (column(&rows, "server"), column(&rows, "samples")),
        (vec!["command"; 2], vec!["500"; 2])
    );
    assert!(examples.0.read("again/manifest.json").contains("haproxy sha256:"));
}

#[test]
fn the_users_own_chain_and_key_are_served_as_they_are_and_the_key_stays_out_of_results() {
    let Some(examples) = Examples::new() else { return };
    let sandbox = &examples.0;
    sandbox.succeed("certs --sigs rsa:2048 --out own");
    sandbox.succeed("certs --sigs rsa:2048 --out other");
    sandbox.write("own.pem", sandbox.read("own/chain.pem") + &sandbox.read("own/key.pem"));
    sandbox.write("haproxy.cfg", sandbox.read("haproxy.cfg").replace("{chain}", "own.pem"));
    let run = format!("run haproxy.toml {HYBRID} {FEW} --engine sim,kernel --cert own.pem --pcap");
    assert!(examples.run(&run).stderr.contains("name its own with --cert and --key"));
    assert_eq!(
        column(&examples.rows(&format!("{run} --key own.pem --out run")), "failures"),
        ["0"; 2]
    );
    let key = sandbox.read("own/key.pem");
    for file in files_in(&sandbox.path("run")) {
        let bytes = std::fs::read(sandbox.path("run").join(&file)).unwrap();
        assert!(
            !String::from_utf8_lossy(&bytes).contains(key.lines().nth(12).unwrap()),
            "{file:?}"
        );
    }
    sandbox.refuses(
        &format!("{run} --key other/key.pem"),
        &["other/key.pem", "not the key of the leaf"],
    );
    sandbox.refuses(&format!("{run} --key own.pem --sigs mldsa44"), &["--key", "--sigs same"]);
    sandbox.refuses("run --key own.pem", &["--key", "--cert"]);
}

#[test]
fn a_server_that_sends_both_merkle_tree_certificates_is_not_taken_for_one_with_landmarks() {
    let Some(examples) = Examples::new() else { return };
    let output = examples.run(&format!(
        "run haproxy.toml {FEW} --sigs mldsa44 --chain mtc,mtc-landmark --format csv"
    ));
    assert_eq!(column(&parse_csv(&output.stdout), "chain"), ["mtc"]);
    assert!(output.stderr.contains("sent both certificates"), "{}", output.stderr);
}

#[test]
fn a_server_that_forks_for_each_connection_has_intervals_but_no_cpu_time() {
    let Some(examples) = Examples::new() else { return };
    let server = "import socketserver, ssl, sys
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(*sys.argv[3:])
class Handler(socketserver.BaseRequestHandler):
    def handle(self): context.wrap_socket(self.request, server_side=True).close()
class Server(socketserver.ForkingTCPServer):
    def handle_error(self, *_): pass
Server((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()";
    examples.0.write("forking.py", server);
    let run = "run --server-command 'python3 forking.py {host} {port} {chain} {key}' --groups x25519 --rtt 50ms";
    let row = &examples.rows(&format!("{run} --recordings 20 --samples 200"))[0];
    assert_eq!(row.text("server_cpu_ms"), "");
    assert!(
        row.number("total_ms_p50_low") < row.number("total_ms_p50")
            && row.number("total_ms_p50") < row.number("total_ms_p50_high")
    );
}

#[test]
fn advise_prices_what_the_users_server_can_do_and_says_what_it_cannot() {
    let Some(examples) = Examples::new() else { return };
    let rows = examples.rows(&format!(
        "advise --server-command '{S_SERVER}' --sigs mldsa44 --rtt 50ms --out advice"
    ));
    let recommended = rows.iter().filter(|row| row.text("recommended") == "true");
    assert_eq!(Vec::from_iter(recommended.map(|row| row.text("option"))), ["X25519MLKEM768 alone"]);
    assert!(column(&rows, "option").contains(&"mldsa44 certificates"));
    assert!(!column(&rows, "option").contains(&"mldsa44 mtc"));
    let cells = parse_csv(&examples.0.read("advice/summary.csv"));
    assert!(column(&cells, "server").iter().all(|server| *server == "command"));
    assert!(examples.0.read("advice/manifest.json").contains("openssl sha256:"));
}
