//! A real nginx as the server, as Tzinos and Souvatzidaki have it.

mod configuration;

use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use pqshake_algorithms::{Algorithm, Backend, Kind};
use pqshake_model::{Cell, EngineError, Settings, Tools};
use pqshake_tls::{Endpoints, Identities, Identity};
use tempfile::TempDir;

const MODULE: &str = "libpqshake_provider.so";
const GET_ONE: &str = "conda-forge has one (`micromamba create -p DIR -c conda-forge nginx`); \
                       put it on PATH, or set PQSHAKE_NGINX to DIR/sbin/nginx";

/// An installed nginx.
#[derive(Debug, Clone)]
pub struct Nginx {
    binary: PathBuf,
    tools: Tools,
    pub version: String,
    /// Of the library that it runs with.
    pub openssl: String,
}

impl Nginx {
    /// The one that `PQSHAKE_NGINX` names, or the first on the path.
    pub fn find(tools: &Tools) -> Result<Self, EngineError> {
        let binary = tools.nginx.clone().or_else(|| on_path(tools));
        let binary = binary.ok_or_else(|| EngineError(format!("there is no nginx; {GET_ONE}")))?;
        let broken = |problem: &dyn std::fmt::Display| {
            EngineError(format!("cannot use {}: {problem}; {GET_ONE}", binary.display()))
        };
        let absolute = binary.canonicalize().map_err(|error| broken(&error))?;
        // conda-forge's bin/nginx is a script that adds options of its own.
        let unwrapped = absolute.parent().map(|bin| bin.with_file_name("sbin").join("nginx"));
        let is_script = fs::read(&absolute).is_ok_and(|bytes| bytes.starts_with(b"#!"));
        let absolute = unwrapped.filter(|path| is_script && path.is_file()).unwrap_or(absolute);
        let output = Command::new(&absolute).arg("-V").output().map_err(|error| broken(&error))?;
        let text = String::from_utf8_lossy(&output.stderr);
        let after = |mark| {
            text.split_once(mark)
                .and_then(|(_, rest)| rest.split_whitespace().next())
                .map(String::from)
        };
        let versions =
            after("nginx/").zip(after("running with OpenSSL ").or(after("built with OpenSSL ")));
        let (version, openssl) = versions.ok_or_else(|| broken(&"it is no nginx with OpenSSL"))?;
        Ok(Self { binary: absolute, tools: tools.clone(), version, openssl })
    }

    /// ML-KEM and ML-DSA came with OpenSSL 3.5.
    pub fn check_post_quantum(&self) -> Result<(), EngineError> {
        let numbers: Vec<u32> =
            self.openssl.split('.').map_while(|part| part.parse().ok()).collect();
        if numbers[..] < [3, 5][..] {
            return Err(EngineError(format!(
                "{} runs with OpenSSL {}, and post-quantum cells need an nginx on 3.5 or later; {GET_ONE}",
                self.binary.display(),
                self.openssl
            )));
        }
        Ok(())
    }

    /// For the manifest.
    pub fn settings(&self) -> Settings {
        let settings = [
            ("version", &*self.version),
            ("openssl", &self.openssl),
            ("nginx.conf", configuration::NGINX),
        ];
        settings.map(|(name, value)| (name.into(), value.into())).into()
    }

    /// Writes all that nginx reads as it starts.
    pub(crate) fn prepare(&self, cell: &Cell, endpoints: &Endpoints) -> Result<Site, EngineError> {
        let algorithms = endpoints.servers_algorithms();
        if algorithms.iter().any(|algorithm| algorithm.kind != Kind::Classical) {
            self.check_post_quantum()?;
        }
        let provided = provided(algorithms)?;
        let module = (!provided.is_empty()).then(|| find_module(&self.tools)).transpose()?;
        let write = || {
            let folder = tempfile::Builder::new().prefix("pqshake-nginx-").tempdir()?;
            let Identities { server, client } = endpoints.identities();
            let credential = &server.credential;
            fs::write(folder.path().join("ocsp.der"), server.ocsp.as_deref().unwrap_or_default())?;
            for (name, content) in [
                ("nginx.conf", configuration::nginx(cell, algorithms)),
                ("openssl.cnf", configuration::openssl(&provided)),
                ("chain.pem", credential.chain_pem()),
                ("key.pem", credential.key_pem()),
                ("clients.pem", client.as_ref().map(Identity::root_pem).unwrap_or_default()),
            ] {
                fs::write(folder.path().join(name), content)?;
            }
            module.map_or(Ok(()), |module| {
                std::os::unix::fs::symlink(module, folder.path().join("pqshake.so"))
            })?;
            Ok(Site { binary: self.binary.clone(), folder })
        };
        write().map_err(|error: io::Error| {
            EngineError(format!("cannot write nginx's files: {error}; check TMPDIR"))
        })
    }
}

/// A folder from which nginx can start. It needs it no longer once it has.
pub(crate) struct Site {
    binary: PathBuf,
    folder: TempDir,
}

impl Site {
    /// In this process's namespaces. nginx runs as one process, which ends if this one does.
    pub(crate) fn start(&self) -> Result<Child, String> {
        const START_TIMEOUT: Duration = Duration::from_secs(60);
        let folder = self.folder.path();
        let spawn = || {
            let log = File::create(folder.join("log"))?;
            let mut command = Command::new(&self.binary);
            command.arg("-p").arg(folder).args(["-c", "nginx.conf", "-e", "stderr"]);
            command.env("OPENSSL_CONF", folder.join("openssl.cnf")).env("OPENSSL_MODULES", folder);
            command
                .stdin(File::open("/dev/null")?)
                .stdout(log.try_clone()?)
                .stderr(log)
                .process_group(0);
            // SAFETY: prctl is one system call.
            unsafe { command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?)) };
            command.spawn()
        };
        let (mut nginx, began) =
            (spawn().map_err(|error| format!("cannot start nginx: {error}"))?, Instant::now());
        while !folder.join("nginx.pid").exists() {
            if began.elapsed() > START_TIMEOUT || !matches!(nginx.try_wait(), Ok(None)) {
                let _ = nginx.kill().and_then(|()| nginx.wait());
                let log = fs::read_to_string(folder.join("log")).unwrap_or_default();
                return Err(format!(
                    "nginx did not start: {:.1000}",
                    log.lines().last().unwrap_or("it gave no reason")
                ));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(nginx)
    }
}

/// pqshake's provider as a loadable module.
pub fn find_module(tools: &Tools) -> Result<PathBuf, EngineError> {
    let found = tools.provider_modules.iter().find_map(|path| path.canonicalize().ok());
    found.ok_or_else(|| {
        EngineError(format!(
            "nginx needs pqshake's provider module for this algorithm; `make build` leaves it in \
         target/release/{MODULE}, so copy that beside the binary or set PQSHAKE_MODULE to it"
        ))
    })
}

/// The names of those that nginx needs our module for.
fn provided(algorithms: &[Algorithm]) -> Result<Vec<&str>, EngineError> {
    let check = |algorithm: &Algorithm| match algorithm.backend {
        Backend::External(_) => Err(EngineError(format!(
            "nginx cannot be given {}; use --server pqshake",
            algorithm.name
        ))),
        _ => Ok(()),
    };
    algorithms.iter().try_for_each(check)?;
    Ok(algorithms
        .iter()
        .filter(|each| matches!(each.backend, Backend::Provided(_)))
        .map(|each| &*each.name)
        .collect())
}

fn on_path(tools: &Tools) -> Option<PathBuf> {
    let mut folders = tools.search_path.clone();
    folders.push(":/usr/sbin");
    which::which_in_global("nginx", Some(folders)).ok()?.next()
}
