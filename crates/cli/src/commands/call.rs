//! A command that another program asks for. It goes through the command line's own parser, so it
//! has the same flags, defaults and errors.

use std::ffi::{OsStr, OsString};
use std::io::Write;

use clap::{Arg, ArgAction, CommandFactory, Parser};
use pqshake_model::{Error, Invalid, Result, parse_toggle};
use pqshake_plan::Tables;
use tempfile::NamedTempFile;

use super::{Cli, Command, execute};
use crate::Console;

pub struct Call {
    /// The command's name, and its positional arguments.
    pub words: Vec<OsString>,
    /// Each flag's name, with `_` for `-`, and its values. A switch is on or off.
    pub flags: Vec<(String, Vec<OsString>)>,
    /// What follows `--`.
    pub last: Vec<OsString>,
    /// Tables of a plan, which no flag can give.
    pub tables: Tables,
}

impl Call {
    pub fn execute(mut self, console: &dyn Console) -> Result<()> {
        let takes_plan = self.words.first().is_some_and(|name| name == "run" || name == "study");
        // The other commands read schemes from a plan file.
        let mut file = None;
        match self.tables.names().find(|name| *name != "schemes") {
            _ if takes_plan || self.tables.names().next().is_none() => {}
            Some(name) => {
                return Err(Error::at(name, "only run and study take such a table; drop it"));
            }
            None => {
                let file = file.insert(NamedTempFile::with_prefix("schemes-")?);
                file.write_all(self.tables.to_toml().as_bytes())?;
                self.flags.push(("schemes".into(), vec![file.path().into()]));
            }
        }
        let mut command = Cli::try_parse_from(self.arguments()?).map_err(usage_error)?.command;
        match &mut command {
            Command::Run(arguments) => arguments.tables = self.tables,
            Command::Study(arguments) => arguments.tables = self.tables,
            _ => {}
        }
        execute(command, console)
    }

    fn arguments(&self) -> Result<Vec<OsString>> {
        let all = Cli::command();
        let command = self.words.first().and_then(|name| all.find_subcommand(name));
        let known = Vec::from_iter(command.iter().flat_map(|command| command.get_arguments()));
        let mut arguments = [&["pqshake".into()], &self.words[..]].concat();
        for (name, values) in &self.flags {
            arguments.extend(flag_words(&known, name, values)?);
        }
        arguments.extend((!self.last.is_empty()).then(|| "--".into()));
        Ok([arguments, self.last.clone()].concat())
    }
}

fn flag_words(known: &[&Arg], given: &str, values: &[OsString]) -> Result<Vec<OsString>> {
    let name = given.replace('_', "-");
    let has_name = |flag: &&&Arg| {
        flag.get_long()
            .into_iter()
            .chain(flag.get_all_aliases().unwrap_or_default())
            .any(|own| own == name)
    };
    let Some(flag) = known.iter().find(has_name) else {
        let names = Vec::from_iter(
            known.iter().filter_map(|flag| Some(flag.get_long()?.replace('-', "_"))),
        );
        return Err(Error::Input(
            Invalid::unknown("key", given, names.iter().map(String::as_str)).0,
        ));
    };
    let (word, joined) = (format!("--{name}"), values.join(OsStr::new(",")));
    let with_value = |value: &OsString| [OsStr::new(&word), value].join(OsStr::new("="));
    Ok(match flag.get_action() {
        ArgAction::Append if !values.is_empty() => values.iter().map(with_value).collect(),
        ArgAction::Append | ArgAction::Set => vec![with_value(&joined)],
        _ => {
            let is_on = parse_toggle(&joined.to_string_lossy())
                .map_err(|problem| Error::at(&word, problem))?;
            Vec::from_iter(is_on.then(|| word.into()))
        }
    })
}

/// Without the lines on usage and `--help` that follow it on a terminal.
fn usage_error(error: clap::Error) -> Error {
    let text = error.to_string();
    let message = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    Error::Input(message.trim_end().into())
}
