//! Debian's servers, which `make test` unpacks, and the boxes that stand before servers.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering};

use crate::peers::{self, Running};
use crate::sandbox::{Sandbox, skip};

/// The port of the servers that cannot take a free one.
pub const PORT: u16 = 10443;

/// A loopback address that no other test has.
pub fn own_ip() -> String {
    static LAST: AtomicU8 = AtomicU8::new(1);
    let [.., high, low] = std::process::id().to_be_bytes();
    format!("127.{}.{low}.{}", high | 1, LAST.fetch_add(1, Ordering::Relaxed))
}

/// `None`, with a notice, where the servers or user namespaces are missing. It has `certs`.
#[track_caller]
pub fn sandbox() -> Option<Sandbox> {
    peers::installed("debian/packages").and(peers::installed(peers::NGINX))?;
    let sandbox = Sandbox::new();
    if !as_installed(&sandbox, "true").output().is_ok_and(|output| output.status.success()) {
        return skip("Debian's servers run in user and mount namespaces, with overlayfs");
    }
    sandbox.succeed("certs --sigs ecdsa-p256 --out certs");
    sandbox
        .write("certs/both.pem", sandbox.read("certs/chain.pem") + &sandbox.read("certs/key.pem"));
    Some(sandbox)
}

pub fn as_installed(sandbox: &Sandbox, arguments: &str) -> Command {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/as-installed");
    sandbox.program(script, &format!("'{}' {arguments}", peers::path("").display()))
}

/// `{config}`, `{ip}`, `{port}` and `{here}` are filled in, in the command and its configuration.
pub fn start(sandbox: &Sandbox, command: &str, config: &str) -> Running {
    let ip = own_ip();
    let fill = |text: &str| {
        let text = text.replace("{config}", &format!("{{here}}/{ip}.conf")).replace("{ip}", &ip);
        let here = sandbox.path("").display().to_string();
        text.replace("{port}", &PORT.to_string()).replace("{here}", here.trim_end_matches('/'))
    };
    sandbox.write(&format!("{ip}.conf"), fill(config) + "\n");
    Running::listening(sandbox, as_installed(sandbox, &fill(command)), &format!("{ip}:{PORT}"))
}

pub fn apache(sandbox: &Sandbox, directives: &str) -> Running {
    let modules = ["mpm_event", "authz_core", "ssl"]
        .map(|name| format!("LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n"));
    let site = "ServerName localhost\nPidFile {ip}.pid\nErrorLog /dev/stderr\nListen {ip}:{port}\nSSLEngine on\n\
        SSLCertificateFile certs/chain.pem\nSSLCertificateKeyFile certs/key.pem";
    start(
        sandbox,
        "/usr/sbin/apache2 -X -d . -f {config}",
        &format!("{}{site}\n{directives}", modules.concat()),
    )
}

/// `proxy` is the rest of a `listen` section, after its address.
pub fn haproxy(sandbox: &Sandbox, global: &str, proxy: &str) -> Running {
    let defaults = "defaults\ntimeout client 10m\ntimeout server 10m\ntimeout connect 10m";
    let config = format!(
        "global\nmaxconn 200\n{global}\n{defaults}\nlisten only\nbind {{ip}}:{{port}} {proxy}"
    );
    start(sandbox, "/usr/sbin/haproxy -db -f {config}", &config)
}

/// Has `handle` deal with each connection, and gives the address.
pub fn handle_at(address: &str, handle: impl Fn(TcpStream) + Send + Clone + 'static) -> String {
    let listener = TcpListener::bind(address).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for (socket, handle) in listener.incoming().flatten().zip(std::iter::repeat(handle)) {
            std::thread::spawn(move || handle(socket));
        }
    });
    address
}

pub fn fake_server(handle: impl Fn(TcpStream) + Send + Clone + 'static) -> String {
    handle_at("127.0.0.1:0", handle)
}

/// Reads once, and passes the connection on to `server` only if it likes what it got.
pub fn middlebox_at(
    address: &str,
    server: &str,
    likes: impl Fn(&[u8]) -> bool + Send + Clone + 'static,
) -> String {
    let server = server.to_string();
    handle_at(address, move |mut client| {
        let mut first = [0; 4096];
        let length = client.read(&mut first).unwrap();
        if likes(&first[..length]) {
            let mut server = TcpStream::connect(&server).unwrap();
            client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
            server.write_all(&first[..length]).unwrap();
            let (mut from_client, mut to_server) =
                (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || {
                let _ = std::io::copy(&mut from_client, &mut to_server);
                to_server.shutdown(Shutdown::Write)
            });
            let _ = std::io::copy(&mut server, &mut client);
            let _ = client.shutdown(Shutdown::Both);
        }
    })
}

pub fn middlebox(
    server: &Running,
    likes: impl Fn(&[u8]) -> bool + Send + Clone + 'static,
) -> String {
    middlebox_at("127.0.0.1:0", &server.address, likes)
}

/// Takes connections, and never answers.
pub fn silent_server() -> String {
    fake_server(|mut socket| drop(std::io::copy(&mut socket, &mut std::io::sink())))
}
