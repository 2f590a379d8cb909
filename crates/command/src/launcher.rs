//! Starts one program with one setup's credentials, as often as is needed.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use pqshake_model::{EngineError, Nanos, Side};
use pqshake_pki::SERVER_NAME;
use pqshake_tls::Endpoints;
use tempfile::TempDir;

use crate::cpu::CpuUsage;
use crate::files::{self, File, KEY, OPENSSL_CONF};
use crate::placeholders::Placeholders;
use crate::supervisor::{Invocation, Request, State, Supervisor};
use crate::{Namespaces, Program, Status, TIMEOUT, nginx};

/// Where a program runs, and the settings that nginx takes from its cell.
#[derive(Debug, Clone, Copy)]
pub struct Surroundings<'a> {
    /// `None` is this host.
    pub namespaces: Option<Namespaces<'a>>,
    pub nagle: bool,
    pub timeout: Nanos,
}

/// What a program that hangs has not come to.
#[derive(Debug, Clone, Copy)]
pub enum Awaited {
    /// To listen, or to connect.
    Address,
    Handshake,
    Exit,
}

/// Dropping it ends every process that it started.
pub struct Launcher {
    pub(crate) program: Arc<Program>,
    supervisor: Supervisor,
    /// Each process has a folder of its own in it.
    folder: TempDir,
    files: Vec<File>,
    module: Option<PathBuf>,
    values: Placeholders,
}

impl Launcher {
    pub fn new(
        program: Arc<Program>,
        endpoints: &Endpoints,
        surroundings: Surroundings,
    ) -> Result<Self, EngineError> {
        program.first_outcome.get().cloned().unwrap_or(Ok(()))?;
        let (identities, algorithms) = (endpoints.identities(), endpoints.server_algorithms());
        let mut values = Placeholders::default();
        let sigs =
            std::collections::BTreeSet::from_iter(algorithms[1..].iter().map(|sig| &*sig.tls_name));
        values.set("group", &algorithms[0].tls_name);
        values.set("sig", Vec::from_iter(sigs).join(":"));
        values.set("name", identities.server.name.as_deref().unwrap_or(SERVER_NAME));
        values.set("spki", identities.server.key_digest().unwrap_or_default());
        if let Some(installation) = &program.nginx {
            nginx::add_values(&mut values, installation, endpoints, surroundings)?;
        }
        let (module, configuration) = files::openssl_configuration(endpoints, &program.tools)?;
        let mut files = files::credentials(program.side, identities);
        if let Some(File { placeholder, .. }) =
            files.iter().find(|file| file.contents.is_empty() && program.mentions(file.placeholder))
        {
            return Err(EngineError(format!(
                "this chain has no {{{placeholder}}}; take that out of {}",
                program.name
            )));
        }
        files.retain(|file| !file.contents.is_empty());
        files.push(File {
            placeholder: "openssl-conf",
            name: OPENSSL_CONF,
            contents: configuration.into(),
        });
        let mut private = tempfile::Builder::new();
        private.prefix("pqshake-").permissions(fs::Permissions::from_mode(0o700));
        let folder = private.tempdir().map_err(|error| unwritable(&program, &error))?;
        // No one way of quoting suits every program's configuration.
        let is_plain = |each: char| each.is_alphanumeric() || "/._-+".contains(each);
        let is_in_config = program.config.is_some() && program.nginx.is_none();
        if !folder.path().to_str().is_some_and(|path| !is_in_config || path.chars().all(is_plain)) {
            return Err(EngineError(format!(
                "the path {:?} cannot be given to {} as it is; set TMPDIR to one with no spaces or signs",
                folder.path(),
                program.name
            )));
        }
        let supervisor = Supervisor::start(folder.path(), surroundings.namespaces).map_err(lost)?;
        Ok(Self { program, supervisor, folder, files, module, values })
    }

    /// `address` is where a server is to listen, or a client to connect.
    pub fn start(&self, id: u32, address: SocketAddr) -> Result<(), EngineError> {
        let invocation =
            self.prepare(id, address).map_err(|error| unwritable(&self.program, &error))?;
        self.supervisor.send(&Request::Start(id, invocation)).map_err(lost)
    }

    /// It gets a moment to say why it failed. Its status follows, unless that has been sent.
    pub fn stop(&self, id: u32) {
        let _ = self.supervisor.send(&Request::Stop(id, Nanos::millis(200)));
    }

    /// The status of the next process to end; `None` if none does in that time.
    pub fn next_status(&self, timeout: Nanos) -> Result<Option<Status>, EngineError> {
        let status = self.supervisor.next_status(timeout).map_err(lost)?;
        if let Some(ended) = status.as_ref().filter(|status| status.state != State::Running) {
            let _ = fs::remove_dir_all(self.folder_of(ended.id));
        }
        Ok(status)
    }

    /// The error for a problem with a process. How it ended comes first, and then what it last wrote.
    pub fn explain(&self, problem: &str, status: Option<&Status>) -> EngineError {
        let name = if problem.starts_with(&self.program.name) { "it" } else { &self.program.name };
        let ending = match status.map(|status| &status.state) {
            None | Some(State::Running | State::Stopped) => None,
            Some(State::NotStarted(error)) => Some(format!("cannot be started: {error}")),
            Some(State::Exited(code)) => Some(format!("exited with status {code}")),
            Some(State::Signalled(signal)) => Some(format!("was ended by {signal}")),
            Some(State::Daemonised) => Some(
                "forked into the background; keep it in the foreground, as HAProxy's -db does"
                    .into(),
            ),
            Some(State::Flooded) => {
                Some("flooded its output, with over 8 MiB a second; make it log less".into())
            }
        };
        let parts = [
            Some(problem.to_string()).filter(|problem| !problem.is_empty()),
            ending.map(|ending| format!("{name} {ending}")),
            self.misspelling(),
            status
                .and_then(|status| self.last_lines(&status.output))
                .map(|lines| format!("its output ends: {lines}")),
        ];
        EngineError(Vec::from_iter(parts.into_iter().flatten()).join("; "))
    }

    /// The same, for a process that has let [`TIMEOUT`] pass without doing what is `expected`.
    pub fn explain_hang(&self, expected: Awaited, status: Option<&Status>) -> EngineError {
        let give_address =
            if self.program.mentions("port") { "" } else { "; give it {host} and {port}" };
        let (expected, fix) = match expected {
            Awaited::Address if self.program.side == Side::Client => ("connect", give_address),
            Awaited::Address => ("listen on its port", give_address),
            Awaited::Handshake => ("go on with its handshake", ""),
            Awaited::Exit => (
                "exit after its handshake",
                "; it must close the connection itself, as s_client does without -quiet",
            ),
        };
        let problem = format!("{} did not {expected} within {TIMEOUT}{fix}", self.program.name);
        let error = self.explain(&problem, status);
        let _ = self.program.first_outcome.set(Err(error.clone()));
        error
    }

    /// It has made a handshake, so a later hang is only that of its cell.
    pub fn note_success(&self) {
        let _ = self.program.first_outcome.set(Ok(()));
    }

    /// The status of the only process, whether it is running or has ended unnoticed.
    pub(crate) fn inspect(&self, id: u32) -> Option<Status> {
        self.supervisor.send(&Request::Inspect(id)).ok()?;
        self.next_status(TIMEOUT).ok()?
    }

    pub(crate) fn cpu_usage(&self) -> CpuUsage {
        CpuUsage::below(self.supervisor.pid())
    }

    fn prepare(&self, id: u32, address: SocketAddr) -> io::Result<Invocation> {
        let (program, folder, mut values) =
            (&self.program, self.folder_of(id), self.values.clone());
        fs::create_dir(&folder)?;
        values.set_address(address);
        values.set("dir", folder.display());
        for File { placeholder, name, contents } in &self.files {
            fs::write(folder.join(name), contents)?;
            values.set(placeholder, folder.join(name).display());
        }
        if let Some((name, template)) = &program.config {
            values.set("config", folder.join(name).display());
            fs::write(folder.join(name), values.fill(template))?;
        }
        let mut variables: Vec<(OsString, Option<OsString>)> = vec![
            ("OPENSSL_CONF".into(), Some(folder.join(OPENSSL_CONF).into())),
            ("TMPDIR".into(), Some(folder.clone().into())),
        ];
        if let Some(module) = &self.module {
            std::os::unix::fs::symlink(module, folder.join("pqshake.so"))?;
            variables.push(("OPENSSL_MODULES".into(), Some(folder.into())));
        }
        let is_proxy =
            |name: &&OsString| name.to_ascii_lowercase().as_encoded_bytes().ends_with(b"_proxy");
        variables.extend(
            program.tools.variables.iter().filter(is_proxy).map(|name| (name.clone(), None)),
        );
        let words = program.words.iter().map(|word| values.fill(word)).collect();
        Ok(Invocation {
            program: program.path.clone().into(),
            words,
            variables,
            is_server: program.side == Side::Server,
        })
    }

    fn misspelling(&self) -> Option<String> {
        const KNOWN: &str = "{host} {port} {chain} {issuers} {key} {root} {ocsp} {group} {sig} {name} {spki} {config} {dir}";
        let mut names = self.program.names_in_braces().filter(|_| self.program.nginx.is_none());
        names
            .find(|name| !KNOWN.contains(name))
            .map(|name| format!("{name} is left as it is, since the placeholders are {KNOWN}"))
    }

    fn folder_of(&self, id: u32) -> PathBuf {
        self.folder.path().join(id.to_string())
    }

    /// Errors are saved with results, so no line of the key may be among them.
    fn last_lines(&self, output: &str) -> Option<String> {
        const MAX_LINES: usize = 6;
        let key = self.files.iter().find(|file| file.name == KEY);
        let key = String::from_utf8_lossy(key.map_or(&[], |file| &file.contents));
        let is_of_key = |line: &str| {
            key.lines().any(|own| line.contains(own)) || (line.len() > 8 && key.contains(line))
        };
        let lines =
            output.lines().map(str::trim).filter(|line| !line.is_empty() && !is_of_key(line));
        let lines = Vec::from_iter(lines.map(|line| format!("{line:.240}")));
        let text = lines[lines.len().saturating_sub(MAX_LINES)..].join(" | ");
        (!text.is_empty()).then(|| text.replace(&*self.folder.path().to_string_lossy(), "..."))
    }
}

fn unwritable(program: &Program, error: &io::Error) -> EngineError {
    EngineError(format!("cannot write the files of {}: {error}; check TMPDIR", program.name))
}

fn lost(error: io::Error) -> EngineError {
    EngineError(format!("the process that supervises commands failed: {error}"))
}
