//! A real nginx as the server, as in Tzinos's and Souvatzidaki's experiments.

mod configuration;
mod installation;

use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use pqshake_algorithms::{Backend, Kind};
use pqshake_model::{
    Cell, Compression, CongestionControl, EngineError, Flush, Invalid, Metric, Settings, Tools,
    TransportKind,
};

use crate::command::{Listen, ServerCommand, write_credentials};
use crate::{Endpoints, Launch, Peer};
pub use installation::{Installation, MODULE, find_module};

const NAME: &str = "nginx";

pub(super) struct Nginx {
    tools: Tools,
    installation: OnceLock<Result<Installation, EngineError>>,
}

impl Peer for Nginx {
    fn check(&self, cell: &Cell) -> Result<(), Invalid> {
        let problem = if cell.tls.transport == TransportKind::Quic {
            "QUIC needs pqshake's own server; drop --server nginx"
        } else if cell.tls.handshake.resumed || cell.tls.response.is_some() {
            "resumed handshakes and responses need pqshake's own server; drop --server nginx"
        } else if !cell.tls.chain.is_signed() || cell.tls.compress != Compression::None {
            "Merkle Tree Certificates, raw keys and --compress need pqshake's own server; drop --server nginx"
        } else if cell.tls.flush != Flush::Openssl {
            "nginx always writes its flight as --flush openssl does; drop --flush, or use --server pqshake"
        } else if cell.pacing == Some(true) && cell.cc != CongestionControl::Bbr {
            "nginx has no setting that paces its sockets; use --cc bbr, or --server pqshake"
        } else {
            return Ok(());
        };
        Err(Invalid::new(problem))
    }

    fn check_metric(&self, metric: Metric) -> Result<(), Invalid> {
        let problem = "that --metric lies inside nginx, out of sight; use total_ms or tap_ms";
        match metric {
            Metric::ServerDone | Metric::SendA | Metric::SendB => Err(Invalid::new(problem)),
            _ => Ok(()),
        }
    }

    fn program(&self) -> Result<Option<(&'static str, Settings)>, EngineError> {
        let Installation { version, openssl, .. } = self.installation()?;
        let settings =
            [("version", &**version), ("openssl", openssl), ("nginx.conf", configuration::NGINX)];
        Ok(Some((NAME, settings.map(|(name, value)| (name.into(), value.into())).into())))
    }

    fn launch<'a>(
        self: Arc<Self>,
        cell: &'a Cell,
        endpoints: &'a Endpoints,
    ) -> Result<Launch<'a>, EngineError> {
        self.installation()?;
        Ok(Launch::Command(Box::new(move |listen| self.prepare(cell, endpoints, listen))))
    }
}

impl Nginx {
    pub(super) fn new(tools: &Tools) -> Self {
        Self { tools: tools.clone(), installation: OnceLock::new() }
    }

    fn installation(&self) -> Result<&Installation, EngineError> {
        let found = self.installation.get_or_init(|| Installation::find(&self.tools));
        found.as_ref().map_err(EngineError::clone)
    }

    /// Writes all the files that nginx reads as it starts.
    fn prepare(
        &self,
        cell: &Cell,
        endpoints: &Endpoints,
        listen: Listen,
    ) -> Result<ServerCommand, EngineError> {
        let (installation, algorithms) = (self.installation()?, endpoints.server_algorithms());
        if algorithms.iter().any(|algorithm| algorithm.kind != Kind::Classical) {
            installation.check_post_quantum()?;
        }
        let mut provided = Vec::new();
        for algorithm in algorithms {
            let name = &*algorithm.name;
            match algorithm.backend {
                Backend::Native(_) => {}
                Backend::Provided(_) => provided.push(name),
                Backend::External(_) => {
                    let problem = format!("nginx cannot be given {name}; use --server pqshake");
                    return Err(EngineError(problem));
                }
            }
        }
        let module = (!provided.is_empty()).then(|| find_module(&self.tools)).transpose()?;
        let write = || {
            let folder = write_credentials(NAME, endpoints.identities())?;
            let path = folder.path();
            fs::write(path.join("nginx.conf"), configuration::nginx(cell, algorithms, listen))?;
            fs::write(path.join("openssl.cnf"), configuration::openssl(&provided))?;
            if let Some(module) = module {
                std::os::unix::fs::symlink(module, path.join("pqshake.so"))?;
            }
            let mut command = Command::new(&installation.binary);
            command.arg("-p").arg(path).args(["-c", "nginx.conf", "-e", "stderr"]);
            command.env("OPENSSL_CONF", path.join("openssl.cnf")).env("OPENSSL_MODULES", path);
            Ok(ServerCommand { name: NAME, command, ready_file: path.join("nginx.pid"), folder })
        };
        write().map_err(|error: io::Error| {
            EngineError(format!("cannot write nginx's files: {error}; check TMPDIR"))
        })
    }
}
