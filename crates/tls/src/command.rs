//! A server that runs as a process, from a temporary folder of its own.

use std::fs::{self, File};
use std::io;
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use pqshake_pki::Identity;
use tempfile::TempDir;

use crate::Identities;

const START_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy)]
pub struct Listen {
    pub address: SocketAddr,
    /// The limit on open files that the server will inherit.
    pub max_descriptors: u64,
}

/// Dropping it removes the folder, which the server no longer needs once it has started.
pub struct ServerCommand {
    pub(crate) name: &'static str,
    pub(crate) command: Command,
    pub(crate) folder: TempDir,
    /// The server creates this file when it is listening.
    pub(crate) ready_file: PathBuf,
}

impl ServerCommand {
    /// Starts the server in the caller's namespaces, and waits until it is listening. It is killed
    /// if the calling thread ends.
    pub fn start(&mut self) -> Result<Child, String> {
        let (name, log_file) = (self.name, self.folder.path().join("log"));
        let spawn = |command: &mut Command| {
            let log = File::create(&log_file)?;
            command.stdin(File::open("/dev/null")?).stdout(log.try_clone()?).stderr(log);
            // SAFETY: prctl is one system call.
            unsafe { command.pre_exec(|| Ok(set_pdeathsig(Signal::SIGKILL)?)) };
            command.process_group(0).spawn()
        };
        let mut child =
            spawn(&mut self.command).map_err(|error| format!("cannot start {name}: {error}"))?;
        let began = Instant::now();
        while !self.ready_file.exists() {
            if began.elapsed() > START_TIMEOUT || !matches!(child.try_wait(), Ok(None)) {
                let _ = child.kill().and_then(|()| child.wait());
                let log = fs::read_to_string(log_file).unwrap_or_default();
                let reason = log.lines().last().unwrap_or("it gave no reason");
                return Err(format!("{name} did not start: {reason:.1000}"));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(child)
    }
}

/// Makes a folder with the server's chain, key and OCSP response, and the root of its clients.
pub(crate) fn write_credentials(name: &str, identities: &Identities) -> io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix(&format!("pqshake-{name}-")).tempdir()?;
    let (Identities { server, client }, path) = (identities, folder.path());
    fs::write(path.join("chain.pem"), server.chain_pem())?;
    fs::write(path.join("key.pem"), server.credential.key_pem())?;
    fs::write(path.join("ocsp.der"), server.ocsp.as_deref().unwrap_or_default())?;
    let clients = client.as_ref().map(Identity::root_pem);
    fs::write(path.join("clients.pem"), clients.unwrap_or_default())?;
    Ok(folder)
}
