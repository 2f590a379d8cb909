//! Other people's clients and servers, which `make test` installs, and ours, all on loopback.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::sandbox::{Output, Sandbox, skip, wait_for};

pub const PYTHON: &str = "pandas/bin/python";
pub const NGINX: &str = "nginx/sbin/nginx";
pub const OPENSSL: &str = "nginx/bin/openssl";
pub const OPENSSL_3_2: &str = "old-openssl/bin/openssl";

pub fn path(program: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("peers").join(program)
}

#[track_caller]
pub fn installed(program: &str) -> Option<PathBuf> {
    Some(path(program))
        .filter(|path| path.exists())
        .or_else(|| skip("`make test` installs this peer, given micromamba"))
}

/// Writes an `openssl.cnf` that loads our provider, as the manual does.
pub fn load_module(sandbox: &Sandbox, command: &mut Command) {
    let module = std::env::current_exe().unwrap().with_file_name("libpqshake_provider.so");
    let providers = "openssl_conf = init\n[init]\nproviders = list\n[list]\ndefault = stock\npqshake = ours\n[stock]\nactivate = 1";
    let request = "[req]\ndistinguished_name = stock";
    sandbox.write(
        "openssl.cnf",
        format!("{providers}\n[ours]\nactivate = 1\nmodule = {}\n{request}\n", module.display()),
    );
    command.env("OPENSSL_CONF", sandbox.path("openssl.cnf"));
}

/// A server process, which ends with the test.
pub struct Running {
    child: Child,
    log: PathBuf,
    pub address: String,
}

impl Running {
    /// For a server that prints `mark` and then its address.
    pub fn start(sandbox: &Sandbox, command: Command, mark: &str) -> Self {
        let mut server = Self::spawn(sandbox, command);
        server.address = wait_for(|| {
            let log = server.log_so_far();
            let line = log.split_once(mark)?.1.split_once('\n')?.0;
            line.split_whitespace().next().map(String::from)
        });
        server
    }

    pub fn serve(sandbox: &Sandbox, arguments: &str) -> Self {
        let listen = if arguments.contains("--listen") { "" } else { "--listen 0" };
        Self::start(
            sandbox,
            sandbox.command(&format!("serve {listen} --format csv {arguments}")),
            "Listening on ",
        )
    }

    /// For a server that is told its address.
    pub fn listening(sandbox: &Sandbox, command: Command, address: &str) -> Self {
        let mut server = Self::spawn(sandbox, command);
        server.address = address.into();
        wait_for(|| {
            server.log_so_far();
            TcpStream::connect(address).ok()
        });
        server
    }

    /// With the chain and key in `certs`, unless the options name others.
    pub fn s_server(sandbox: &Sandbox, options: &str) -> Option<Self> {
        let files = "-cert certs/chain.pem -cert_chain certs/issuers.pem -key certs/key.pem";
        let files = if options.contains("-cert ") { "" } else { files };
        let chain = sandbox.read("certs/chain.pem");
        sandbox
            .write("certs/issuers.pem", chain.split_once("-----END CERTIFICATE-----").unwrap().1);
        let mut command = sandbox.program(
            installed(OPENSSL)?,
            &format!("s_server -accept 127.0.0.1:0 {files} {options}"),
        );
        command.env("OPENSSL_CONF", "/dev/null");
        Some(Self::start(sandbox, command, "ACCEPT "))
    }

    /// With the chain and key in `certs`.
    pub fn nginx(sandbox: &Sandbox, directives: &str) -> Option<Self> {
        Self::nginx_with(sandbox, "", directives)
    }

    /// The directives go in its `http` block, and in its `server` block.
    pub fn nginx_with(sandbox: &Sandbox, http: &str, directives: &str) -> Option<Self> {
        let _ = std::fs::remove_file(sandbox.path("nginx.pid"));
        use std::os::fd::OwnedFd;
        let mut command = sandbox.program(installed(NGINX)?, "-p . -c nginx.conf -e stderr");
        load_module(sandbox, &mut command);
        // nginx cannot take a free port itself, but inherits a socket as it does when upgraded.
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path .;"))
            .concat();
        let server = format!(
            "listen {address} ssl; ssl_certificate certs/chain.pem; ssl_certificate_key certs/key.pem; {directives}"
        );
        sandbox.write("nginx.conf", format!(
            "user root root; daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}} http {{ access_log off; {temporary}\n{http}\nserver {{ {server} }} }}"
        ));
        command.env("NGINX", "0;").stdin(OwnedFd::from(listener));
        let mut server = Self::spawn_as_is(sandbox, command);
        server.address = address;
        wait_for(|| {
            server.log_so_far();
            sandbox.path("nginx.pid").exists().then_some(())
        });
        Some(server)
    }

    pub fn connect(&self) -> TcpStream {
        TcpStream::connect(&self.address).unwrap()
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("kill")
                .args([name, &self.child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Interrupts it, and gives all that it printed.
    pub fn stop(mut self) -> String {
        self.signal("-INT");
        assert!(self.child.wait().unwrap().success());
        std::fs::read_to_string(&self.log).unwrap()
    }

    fn spawn(sandbox: &Sandbox, mut command: Command) -> Self {
        command.stdin(Stdio::piped());
        Self::spawn_as_is(sandbox, command)
    }

    fn spawn_as_is(sandbox: &Sandbox, mut command: Command) -> Self {
        let log = (0..)
            .map(|number| sandbox.path(&format!("{number}.log")))
            .find(|log| !log.exists())
            .unwrap();
        let file = File::create(&log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { child, log, address: String::new() }
    }

    fn log_so_far(&mut self) -> String {
        let has_ended = self.child.try_wait().unwrap().is_some();
        let log = std::fs::read_to_string(&self.log).unwrap();
        assert!(!has_ended, "the server ended: {log}");
        log
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Runs a client to its end, and gives all that it printed.
#[track_caller]
pub fn succeed(mut command: Command) -> String {
    let output: Output = command.stdin(Stdio::null()).output().unwrap().into();
    assert_eq!(output.status, Some(0), "{command:?}\n{}{}", output.stdout, output.stderr);
    output.stdout + &output.stderr
}
