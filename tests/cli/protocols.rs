//! `probe` through STARTTLS and a proxy, and from nmap's lists, each with the real program.

use crate::peers::{self, Running};
use crate::sandbox::{Row, Sandbox, column, parse_csv};
use crate::servers::{self, PORT, as_installed, start};

const TRUST: &str = "--cafile certs/root.pem --sni localhost";

fn host(sandbox: &Sandbox, arguments: &str) -> Row {
    let output = sandbox.run(&format!("probe {arguments} {TRUST} --per-host --format csv"));
    parse_csv(&output.stdout).pop().unwrap_or_else(|| panic!("{output:?}"))
}

#[track_caller]
fn assert_verdict(sandbox: &Sandbox, server: &Running, protocol: &str, verdict: &str) {
    let arguments =
        format!("probe {} --starttls {protocol} {TRUST} --require {verdict}", server.address);
    let control = &sandbox.rows(&arguments)[0];
    assert_eq!(
        ["samples", "failures", "verified"].map(|name| control.text(name)),
        ["6", "0", "true"]
    );
}

#[track_caller]
fn assert_lacks_tls(sandbox: &Sandbox, server: &Running, protocol: &str) {
    let row = host(sandbox, &format!("{protocol}://{}", server.address));
    assert_eq!(
        [row.text("verdict"), row.text("finding_kinds")],
        ["unreachable", "no-starttls"],
        "{row:?}"
    );
}

#[track_caller]
fn assert_is_recognised(sandbox: &Sandbox, server: &Running, protocol: &str) {
    assert_eq!(host(sandbox, &server.address).text("remedy"), format!("add --starttls {protocol}"));
}

#[test]
fn exim_speaks_smtp() {
    let Some(sandbox) = servers::sandbox() else { return };
    let exim = |hosts: &str| {
        let config = "primary_hostname = localhost\nkeep_environment =\nspool_directory = {here}/spool\n\
            log_file_path = {here}/%slog\nhost_lookup =\ntls_certificate = {here}/certs/both.pem\ntls_advertise_hosts =";
        start(
            &sandbox,
            "/usr/sbin/exim4 -C {config} -bdf -oX {ip}.{port}",
            &format!("{config} {hosts}"),
        )
    };
    // Debian builds it on GnuTLS, which has no ML-KEM before 3.8.8.
    assert_verdict(&sandbox, &exim("*"), "smtp", "classical,not-preferred,ready");
    assert_is_recognised(&sandbox, &exim("*"), "smtp");
    assert_lacks_tls(&sandbox, &exim(""), "smtp");
}

#[test]
fn dovecot_speaks_imap_and_pop3() {
    let Some(sandbox) = servers::sandbox() else { return };
    let dovecot = |protocol: &str, ssl: &str| {
        let config = "base_dir = {here}/{ip}\nstate_dir = {here}/{ip}\nimport_environment = LD_LIBRARY_PATH OPENSSL_CONF\n\
            log_path = /dev/stderr\nlisten = {ip}\ndefault_internal_user = nobody\ndefault_internal_group = nogroup\n\
            default_login_user = nobody\nssl_cert = <{here}/certs/chain.pem\nssl_key = <{here}/certs/key.pem\n\
            passdb {\ndriver = static\n}\nservice anvil {\nchroot =\n}";
        let listeners = format!(
            "inet_listener {protocol} {{\nport = {PORT}\n}}\ninet_listener {protocol}s {{\nport = 0\n}}"
        );
        let login = format!(
            "protocols = {protocol}\nssl = {ssl}\nservice {protocol}-login {{\nchroot =\n{listeners}\n}}"
        );
        start(&sandbox, "/usr/sbin/dovecot -F -c {config}", &format!("{config}\n{login}"))
    };
    for protocol in ["imap", "pop3"] {
        let server = dovecot(protocol, "yes");
        assert_verdict(&sandbox, &server, protocol, "ready");
        assert_is_recognised(&sandbox, &server, protocol);
        assert_lacks_tls(&sandbox, &dovecot(protocol, "no"), protocol);
    }
}

#[test]
fn openldap_speaks_ldap() {
    let Some(sandbox) = servers::sandbox() else { return };
    let slapd =
        |config| start(&sandbox, "/usr/sbin/slapd -d 0 -f {config} -h ldap://{ip}:{port}", config);
    let with_tls = slapd("TLSCertificateFile certs/chain.pem\nTLSCertificateKeyFile certs/key.pem");
    assert_verdict(&sandbox, &with_tls, "ldap", "classical,not-preferred,ready");
    assert_lacks_tls(&sandbox, &slapd(""), "ldap");
}

#[test]
fn postgresql_is_classical_until_its_groups_are_set() {
    let Some(sandbox) = servers::sandbox() else { return };
    let Some(programs) = peers::installed("postgres/bin") else { return };
    let programs = programs.display();
    let postgres = |folder: &str, settings: &str| {
        peers::succeed(as_installed(
            &sandbox,
            &format!("'{programs}/initdb' --no-sync --locale C -D {folder}"),
        ));
        let files = "--ssl_cert_file=../certs/chain.pem --ssl_key_file=../certs/key.pem --unix_socket_directories=";
        let memory = "--dynamic_shared_memory_type=mmap --fsync=off";
        start(
            &sandbox,
            &format!(
                "'{programs}/postgres' -D {folder} -h {{ip}} -p {PORT} {files} {memory} {settings}"
            ),
            "",
        )
    };
    assert_verdict(&sandbox, &postgres("a", "--ssl=on"), "postgres", "classical");
    assert_verdict(
        &sandbox,
        &postgres("b", "--ssl=on --ssl_groups=X25519MLKEM768/X25519:P-256"),
        "postgres",
        "ready",
    );
    assert_lacks_tls(&sandbox, &postgres("c", ""), "postgres");
}

#[test]
fn mariadb_speaks_mysql() {
    let Some(sandbox) = servers::sandbox() else { return };
    let mariadb = |folder: &str, settings: &str| {
        std::fs::create_dir(sandbox.path(folder)).unwrap();
        let empty = "--skip-grant-tables --skip-innodb --default-storage-engine=myisam --skip-name-resolve --socket=socket";
        let place = format!("--datadir={{here}}/{folder} --bind-address={{ip}} --port={PORT}");
        start(&sandbox, &format!("/usr/sbin/mariadbd --no-defaults {empty} {place} {settings}"), "")
    };
    let server = mariadb("a", "--ssl-cert={here}/certs/chain.pem --ssl-key={here}/certs/key.pem");
    assert_verdict(&sandbox, &server, "mysql", "ready");
    assert_is_recognised(&sandbox, &server, "mysql");
    assert_lacks_tls(&sandbox, &mariadb("b", "--skip-ssl"), "mysql");
}

#[test]
fn tinyproxy_tunnels_with_its_password_which_is_never_saved() {
    let Some(sandbox) = servers::sandbox() else { return };
    let config = "Listen {ip}\nPort {port}\nBasicAuth someone Sesame42";
    let proxy = start(&sandbox, "/usr/bin/tinyproxy -d -c {config}", config);
    let server = Running::nginx(&sandbox, "").unwrap();
    let right = format!("--proxy http://someone:Sesame42@{}", proxy.address);
    let rows = sandbox.rows(&format!("probe {} {right} {TRUST} --out results", server.address));
    assert_eq!(
        (column(&rows, "verdict"), column(&rows, "failures")),
        (vec!["ready"; 2], vec!["0"; 2])
    );
    for file in crate::sandbox::files_in(&sandbox.path("results")) {
        let bytes = std::fs::read(sandbox.path("results").join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("Sesame42"));
    }
    for (arguments, kind, words) in [
        (format!("{} --proxy {}", server.address, proxy.address), "proxy", "407"),
        (
            format!("{} --proxy {}:1", server.address, servers::own_ip()),
            "proxy",
            "cannot connect to the proxy",
        ),
        (format!("{}:1 {right}", servers::own_ip()), "closed-port", "the proxy answers 5"),
    ] {
        let row = host(&sandbox, &arguments);
        assert!(
            row.text("finding_kinds") == kind && row.text("findings").contains(words),
            "{row:?}"
        );
    }
}

#[test]
fn each_of_nmaps_formats_is_a_list() {
    let Some(sandbox) = servers::sandbox() else { return };
    let servers = ["", "--groups x25519"].map(|groups| Running::serve(&sandbox, groups));
    let ports = servers.each_ref().map(|server| server.address.rsplit(':').next().unwrap());
    let scan = format!("/usr/bin/nmap -sT -Pn -n -p 1,{} -oA scan 127.0.0.1", ports.join(","));
    sandbox.write("scan.txt", peers::succeed(as_installed(&sandbox, &scan)));
    for ending in ["txt", "nmap", "gnmap", "xml"] {
        let rows = sandbox.rows(&format!(
            "probe --hosts scan.{ending} --insecure --per-host --require ready,classical"
        ));
        let verdict = |server: &Running| {
            rows.iter().find(|row| row.text("server") == server.address).unwrap().text("verdict")
        };
        assert_eq!((rows.len(), servers.each_ref().map(verdict)), (2, ["ready", "classical"]));
    }
}
