//! A peer's command line and configuration, with the program that it names.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pqshake_model::{
    EngineError, Peer, PeerKind, Settings, Side, Tools, decode_text, split_command,
};
use sha2::{Digest, Sha256};

use crate::nginx;

const MAX_CONFIG_BYTES: u64 = 16 << 20;

/// Keeps each program once it is found. Finding a command runs nothing.
pub struct Programs<'a> {
    tools: &'a Tools,
    cache: Mutex<HashMap<(Side, Peer), Found>>,
}

type Found = Result<Arc<Program>, EngineError>;

#[derive(Debug)]
pub struct Program {
    pub(crate) side: Side,
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) words: Vec<String>,
    /// The file name and the text of the template of its configuration.
    pub(crate) config: Option<(String, String)>,
    pub(crate) nginx: Option<nginx::Installation>,
    pub(crate) tools: Tools,
    /// Whether it worked or hung the first time that it did either. A hang takes long to see, so it
    /// is not waited for in every cell.
    pub(crate) first_outcome: OnceLock<Result<(), EngineError>>,
}

impl<'a> Programs<'a> {
    pub fn new(tools: &'a Tools) -> Self {
        Self { tools, cache: Mutex::default() }
    }

    pub fn get(&self, side: Side, peer: &Peer) -> Found {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let find = || match peer.kind {
            PeerKind::Nginx => nginx::program(self.tools).map(Arc::new),
            _ => Program::of_command(side, peer, self.tools).map(Arc::new),
        };
        cache.entry((side, peer.clone())).or_insert_with(find).clone()
    }
}

impl Program {
    /// What a manifest calls the peer's program. A plan may have several commands.
    pub fn key(side: Side, peer: &Peer) -> String {
        let Some(line) = &peer.command else { return nginx::NAME.into() };
        let named = format!("{line}\n{}", peer.config.as_deref().unwrap_or_default());
        format!("{side} command {:.8}", digest(named.as_bytes()))
    }

    /// What tells it from another. To ask a command for its version would be to run it.
    pub fn settings(&self) -> Settings {
        if let Some(installation) = &self.nginx {
            return nginx::settings(installation);
        }
        // After a wrapper such as `env` or an interpreter, a later word names the program that counts.
        let programs =
            self.words.iter().filter_map(|word| find(word, &self.tools).or_else(|| script(word)));
        let digests = programs.filter_map(|path| {
            Some(format!(
                "{} sha256:{}",
                path.file_name()?.display(),
                digest(&std::fs::read(&path).ok()?)
            ))
        });
        let mut settings = Settings::from([("version".into(), Vec::from_iter(digests).join(", "))]);
        let config =
            self.config.iter().map(|(_, text)| format!("sha256:{}", digest(text.as_bytes())));
        settings.extend(config.map(|digest| ("config".into(), digest)));
        settings
    }

    pub(crate) fn mentions(&self, placeholder: &str) -> bool {
        let mut texts = self.words.iter().chain(self.config.iter().map(|(_, text)| text));
        texts.any(|text| text.contains(&format!("{{{placeholder}}}")))
    }

    /// The words in braces that may have been meant as placeholders.
    pub(crate) fn names_in_braces(&self) -> impl Iterator<Item = &str> {
        let texts = self.words.iter().chain(self.config.iter().map(|(_, text)| text));
        texts.flat_map(|text| {
            let openings =
                text.match_indices('{').filter(|(start, _)| !text[..*start].ends_with(['$', '%']));
            let names = openings
                .filter_map(|(start, _)| Some(&text[start..=start + text[start..].find('}')?]));
            names.filter(|name| {
                name.len() > 3 && name[1..name.len() - 1].chars().all(|it| it.is_ascii_alphabetic())
            })
        })
    }

    fn of_command(side: Side, peer: &Peer, tools: &Tools) -> Result<Self, EngineError> {
        let failed = |problem: String| EngineError(format!("--{side}-command: {problem}"));
        let words = split_command(peer.command.as_deref().unwrap_or_default())
            .map_err(|it| failed(it.0))?;
        let path = find(&words[0], tools).ok_or_else(|| {
            let name = &words[0];
            let problem = if name.contains('=') {
                "is not found; no shell runs it, so put `env` before the variable"
            } else if name.contains(['~', '$']) || ["cd", "exec", "source", "."].contains(&&**name) {
                "is not found; no shell runs it, so give a program by its full path, or use sh -c '...'"
            } else if !std::path::Path::new(name).is_file() {
                "is not found; install it, or give its path"
            } else if name.contains('/') {
                "is not executable; chmod +x it, or name its interpreter first"
            } else {
                "is not on the path; begin it with ./"
            };
            failed(format!("the program {name:?} {problem}"))
        })?;
        let read = |path: &String| {
            read_config(path).map_err(|why| EngineError(format!("--{side}-config: {path}: {why}")))
        };
        Ok(Self {
            side,
            name: format!("the {side} command"),
            path,
            words,
            config: peer.config.as_ref().map(read).transpose()?,
            nginx: None,
            tools: tools.clone(),
            first_outcome: OnceLock::new(),
        })
    }
}

fn find(name: &str, tools: &Tools) -> Option<PathBuf> {
    which::which_in(name, Some(&tools.search_path), std::env::current_dir().ok()?).ok()
}

/// Other files that a command names may be its output.
fn script(word: &str) -> Option<PathBuf> {
    const EXTENSIONS: [&str; 12] =
        ["dll", "go", "jar", "java", "js", "lua", "mjs", "php", "pl", "py", "rb", "sh"];
    let is_script = |path: &PathBuf| {
        path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own == *known))
    };
    Some(PathBuf::from(word)).filter(|path| is_script(path) && path.is_file())
}

/// The copy keeps the file's extension, by which some programs tell its format.
fn read_config(path: &str) -> Result<(String, String), String> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_CONFIG_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("cannot read it: {error}"))? as u64 > MAX_CONFIG_BYTES {
        return Err("it is over the limit of 16 MiB; name the configuration file itself".into());
    }
    let mut text = decode_text(&bytes).map_err(|problem| problem.0)?;
    if text.trim().is_empty() {
        return Err("it is empty; name the configuration file itself".into());
    }
    // HAProxy refuses a file that does not end its last line.
    text.extend((!text.ends_with('\n')).then_some('\n'));
    let extension = std::path::Path::new(path).extension().unwrap_or("txt".as_ref());
    Ok((format!("config.{}", extension.display()), text))
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
