//! The verdicts of 1,000 hosts on loopback, with and without a tenth that never answer.

use std::net::{TcpListener, TcpStream};
use std::path::Path;

use crate::process::{Folder, PQSHAKE};
use crate::show;

const HOSTS: usize = 1000;

pub fn run(folder: &Folder) {
    let nginx = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("peers/nginx/sbin/nginx");
    if !nginx.exists() {
        return println!(
            "fleet: skipped, for want of the nginx that `make bench` installs with micromamba"
        );
    }
    let address =
        |port: u16, host: usize| format!("127.1.{}.{}:{port}", host / 250, 1 + host % 250);
    let silent = Vec::from_iter(
        (0..HOSTS).step_by(10).map(|host| TcpListener::bind(address(10444, host)).unwrap()),
    );
    let listens =
        String::from_iter((0..HOSTS).map(|host| format!("listen {} ssl;\n", address(10443, host))));
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path .;"))
        .concat();
    let config = format!(
        "user root root; daemon off; master_process off; pid pid; error_log stderr; events {{ worker_connections 4000; }} \
         http {{ access_log off; {temporary} server {{ {listens} ssl_certificate chain.pem; ssl_certificate_key key.pem; }} }}"
    );
    std::fs::write(folder.path("nginx.conf"), config).unwrap();
    folder.measure(PQSHAKE, "certs --sigs ecdsa-p256 --out .");
    let mut server = folder.command("prlimit", "--nofile=4096");
    let mut server =
        server.arg(nginx).args("-p . -c nginx.conf -e stderr".split(' ')).spawn().unwrap();
    while TcpStream::connect(address(10443, HOSTS - 1)).is_err() {
        assert!(server.try_wait().unwrap().is_none(), "nginx did not start");
        std::thread::sleep(std::time::Duration::from_millis(50));
    }

    let seconds = |has_silent: bool| {
        let port = |host: usize| if has_silent && host.is_multiple_of(10) { 10444 } else { 10443 };
        std::fs::write(
            folder.path("list"),
            String::from_iter((0..HOSTS).map(|host| address(port(host), host) + "\n")),
        )
        .unwrap();
        let usage = folder.measure(
            PQSHAKE,
            "probe --hosts list --sni localhost --cafile root.pem --require ready,unreachable",
        );
        let ready = folder.output().lines().filter(|line| line.contains("  ready  ")).count();
        assert_eq!(ready, HOSTS - usize::from(has_silent) * silent.len());
        usage.seconds
    };
    show(
        "1,000 hosts: a tenth silent, none",
        (seconds(true), seconds(false)),
        "s",
        "the first under a minute",
    );
    server.kill().and_then(|()| server.wait()).unwrap();
}
