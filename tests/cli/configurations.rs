//! The lines that `advise` prints, loaded into the real programs.

use crate::peers::{self, OPENSSL, Running};
use crate::sandbox::{NO_CPU, Sandbox};
use crate::servers::{self, apache, haproxy};

const TRUST: &str = "--cafile roots.pem --sni localhost";

#[derive(Debug, Clone, Copy)]
enum Program {
    Nginx,
    Apache,
    Haproxy,
}

const PROGRAMS: [Program; 3] = [Program::Nginx, Program::Apache, Program::Haproxy];

impl Program {
    /// The settings go where the advice says that those of the key exchange do.
    fn start(self, sandbox: &Sandbox, settings: &str) -> Running {
        match self {
            Program::Nginx => Running::nginx_with(sandbox, settings, "").unwrap(),
            Program::Apache => apache(sandbox, settings),
            Program::Haproxy => haproxy(sandbox, settings, "ssl crt certs/both.pem\nmode http"),
        }
    }

    /// The lines under its comments.
    fn lines(self, advice: &str) -> String {
        let heading = ["# nginx", "# Apache", "# HAProxy"][self as usize];
        let blocks = advice.split(heading).skip(1);
        let lines = blocks
            .flat_map(|block| block.lines().skip(1).take_while(|line| !line.starts_with('#')));
        lines.map(|line| format!("{line}\n")).collect()
    }
}

fn sandbox() -> Option<Sandbox> {
    let sandbox = servers::sandbox()?;
    sandbox.write("roots.pem", sandbox.read("certs/root.pem"));
    Some(sandbox)
}

fn advise(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.succeed(&format!("advise --sigs mldsa44 {NO_CPU} {arguments}")).stdout
}

fn connect(sandbox: &Sandbox, server: &Running, options: &str) -> Option<String> {
    let arguments = format!("s_client -brief -no_ign_eof -connect {} {options}", server.address);
    let mut client = sandbox.program(peers::path(OPENSSL), &arguments);
    let output = client.env("OPENSSL_CONF", "/dev/null").output().unwrap();
    Some(String::from_utf8_lossy(&output.stderr).into_owned())
        .filter(|said| said.contains("CONNECTION ESTABLISHED"))
}

/// The clients that the server serves, of one for each group that OpenSSL has and each older version.
fn served(sandbox: &Sandbox, server: &Running) -> Vec<String> {
    let groups = peers::succeed(sandbox.program(peers::path(OPENSSL), "list -tls-groups"));
    let groups = groups.trim().split(':').map(|group| format!("-groups {group}"));
    let versions = [
        "-tls1_2",
        "-tls1_2 -groups P-256",
        "-tls1_1 -cipher ALL:@SECLEVEL=0",
        "-tls1 -cipher ALL:@SECLEVEL=0",
    ];
    groups
        .chain(versions.map(String::from))
        .filter(|client| connect(sandbox, server, client).is_some())
        .collect()
}

#[track_caller]
fn assert_is_ready_and_loses_no_client(sandbox: &Sandbox, before: &Running, after: &Running) {
    sandbox.succeed(&format!("probe {} {TRUST} --require ready", after.address));
    let (before, after) = (served(sandbox, before), served(sandbox, after));
    assert!(
        !before.is_empty() && before.iter().all(|client| after.contains(client)),
        "{before:?}\n{after:?}"
    );
}

#[test]
fn at_any_level_they_make_a_server_ready_and_keep_its_default_clients() {
    let Some(sandbox) = sandbox() else { return };
    for (level, strongest) in [(1, "X25519MLKEM768"), (5, "SecP384r1MLKEM1024")] {
        let advice = advise(&sandbox, &format!("--level {level}"));
        for program in PROGRAMS {
            let (before, after) =
                (program.start(&sandbox, ""), program.start(&sandbox, &program.lines(&advice)));
            assert_is_ready_and_loses_no_client(&sandbox, &before, &after);
            let said =
                connect(&sandbox, &after, "-groups X25519:X25519MLKEM768:SecP384r1MLKEM1024")
                    .unwrap();
            assert!(said.contains(strongest), "{program:?}: {said}");
        }
    }
}

#[test]
fn for_a_host_they_keep_its_own_groups_and_versions() {
    let Some(sandbox) = sandbox() else { return };
    let unusual = "X25519:X25519MLKEM768:ffdhe4096:brainpoolP256r1tls13:MLKEM1024";
    // What the advice replaces, and what stays.
    for (program, old, kept) in [
        (Program::Nginx, format!("ssl_ecdh_curve {unusual};"), "ssl_prefer_server_ciphers on;"),
        (
            Program::Nginx,
            "ssl_protocols TLSv1 TLSv1.1 TLSv1.2;".into(),
            "ssl_ciphers ALL:@SECLEVEL=0;",
        ),
        (Program::Apache, "SSLOpenSSLConfCmd Groups P-384".into(), ""),
        (Program::Apache, "SSLProtocol TLSv1.2".into(), "SSLHonorCipherOrder on"),
        (Program::Haproxy, "ssl-default-bind-curves P-256:P-521".into(), ""),
        (Program::Haproxy, "ssl-default-bind-options ssl-max-ver TLSv1.2".into(), ""),
    ] {
        let before = program.start(&sandbox, &format!("{old}\n{kept}"));
        assert_eq!(
            sandbox.run(&format!("probe {} {TRUST} --require ready", before.address)).status,
            Some(3)
        );
        let lines = program.lines(&advise(&sandbox, &format!("{} {TRUST}", before.address)));
        assert_is_ready_and_loses_no_client(
            &sandbox,
            &before,
            &program.start(&sandbox, &format!("{lines}\n{kept}")),
        );
    }
}

#[test]
fn new_certificates_are_served_beside_todays() {
    let Some(sandbox) = sandbox() else { return };
    sandbox.succeed("certs --sigs mldsa44 --out mldsa44");
    sandbox.write("roots.pem", sandbox.read("certs/root.pem") + &sandbox.read("mldsa44/root.pem"));
    let advice = advise(&sandbox, "--pki private");
    let after = [
        Running::nginx(&sandbox, &Program::Nginx.lines(&advice)).unwrap(),
        apache(&sandbox, &Program::Apache.lines(&advice)),
    ];
    for (program, after) in PROGRAMS.iter().zip(after) {
        assert_is_ready_and_loses_no_client(&sandbox, &program.start(&sandbox, ""), &after);
        for sig in ["mldsa44", "ecdsa-p256"] {
            let rows = sandbox.rows(&format!("probe {} {TRUST} --sigs {sig}", after.address));
            assert_eq!([rows[1].text("sig"), rows[1].text("verified")], [sig, "true"]);
        }
    }
}

#[test]
fn the_initial_window_reaches_every_kind_of_route() {
    let Some(sandbox) = Sandbox::with_kernel() else { return };
    let advice = advise(&sandbox, "--pki private");
    let lines = advice.split_once("# Linux").unwrap().1.split_once('\n').unwrap().1;
    let network = "link add eth0 type veth peer name eth1\nlink set eth0 up\nlink set eth1 up
        link add macsec type veth peer name eth2\nlink set macsec up
        address add 192.0.2.1/24 dev eth0\naddress add 198.51.100.1/24 dev eth1\naddress add 10.9.0.1/24 dev macsec
        address add 2001:db8:a::1/64 dev eth0 nodad\naddress add 2001:db8:b::1/64 dev eth1 nodad
        route add default nexthop via 192.0.2.9 nexthop via 198.51.100.9 weight 2
        route add 10.1.0.0/16 via 192.0.2.9 mtu lock 1400 rto_min 50ms initcwnd 4\nroute append 10.1.0.0/16 via 198.51.100.9
        route add 10.3.0.0/16 via 192.0.2.9 initcwnd 99\nroute add blackhole 10.2.0.0/16\nroute add ::/0 via fe80::9 dev eth0 proto ra expires 1800
        route add 2001:db8:c::/48 nexthop via 2001:db8:a::9 nexthop via 2001:db8:b::9\n";
    sandbox.write("network", network);
    let peers = [
        "203.0.113.1",
        "192.0.2.7",
        "10.1.0.1",
        "10.9.0.7",
        "2001:db8:a::7",
        "2001:db8:c::7",
        "2001:db8:f::7",
    ];
    let (show, get) = (
        "(ip -o -4 route; ip -o -6 route)",
        peers.map(|peer| format!("ip -o route get {peer}")).join(";"),
    );
    // Twice, since a user may run it again.
    sandbox.write("script", format!("set -e\nPATH=$PATH:/usr/sbin:/sbin\nip -batch network\n{show} >before\n{lines}{lines}{show} >after\n{get}"));
    let routes = peers::succeed(sandbox.program("unshare", "-Urn sh script"));
    let window = lines.split("initcwnd ").last().unwrap().split(' ').next().unwrap();
    let with_window = routes.lines().filter(|route| route.contains(&format!("initcwnd {window}")));
    assert_eq!(
        (with_window.count(), routes.lines().count()),
        (peers.len(), peers.len()),
        "{routes}"
    );
    assert!(
        sandbox.read("after").contains("initcwnd 99")
            && lines.lines().all(|line| line.len() <= 100)
    );
    // Nothing else has changed. The kernel may add a link-local route at any time.
    let hops = |file| {
        let text = sandbox.read(file);
        let routes = text.lines().filter(|route| !route.starts_with("fe80::"));
        let words = Vec::from_iter(routes.flat_map(str::split_whitespace));
        let is_kept = |pair: &&[&str]| {
            ["via", "dev", "weight", "lock", "blackhole", "metric"].contains(&pair[0])
        };
        Vec::from_iter(words.windows(2).filter(is_kept).map(|pair| pair.join(" ")))
    };
    assert_eq!(hops("after"), hops("before"));
}
