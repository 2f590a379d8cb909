//! Values that several commands take.

use std::path::PathBuf;

use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::{Error, Invalid, Result};
use pqshake_plan::{Definitions, fit_for_tls};

use crate::Console;

pub(super) const BASELINE_HELP: &str = "The rows that changes are measured from: GROUP+SIG, either alone, or any other settings, as in initcwnd=10 [default: the run's]";

pub(super) fn parse_protocol(text: &str) -> Result<String, Invalid> {
    let name = Some(text.to_string()).filter(|name| (1..=255).contains(&name.len()));
    name.ok_or_else(|| Invalid::new("a protocol's name has 1 to 255 bytes, as h2 has"))
}

/// Algorithms of the user's own, for the commands that take no plan.
#[derive(clap::Args)]
pub(super) struct Providers {
    /// An OpenSSL provider of your own, whose groups and signatures can then be named
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    provider: Vec<PathBuf>,
    /// A TOML file that defines KEMs and signatures of your own, under [schemes]
    #[arg(long, value_name = "FILE")]
    schemes: Option<PathBuf>,
}

impl Providers {
    pub(super) fn catalogue(&self, console: &dyn Console) -> Result<Catalogue> {
        let (definitions, warnings) =
            Definitions::of_flags(&self.provider, self.schemes.as_deref())?;
        console.warn(warnings);
        Ok(definitions.catalogue)
    }
}

/// What `--groups` or `--sigs` names.
pub(super) fn select<'a>(
    catalogue: &'a Catalogue,
    role: Role,
    names: &[String],
) -> Result<Vec<&'a Algorithm>> {
    let flag = if role == Role::Group { "--groups" } else { "--sigs" };
    let selected =
        fit_for_tls(catalogue, role, names).map_err(|problem| Error::at(flag, problem))?;
    refuse_declared(flag, selected.iter().copied()).map(|()| selected)
}

/// A declared scheme protects nothing, so it never meets a real network or a file of keys.
pub(super) fn refuse_declared<'a>(
    flag: &str,
    algorithms: impl IntoIterator<Item = &'a Algorithm>,
) -> Result<()> {
    let Some(declared) = algorithms.into_iter().find(|each| each.is_declared()) else {
        return Ok(());
    };
    let problem = "is only declared by its sizes and times, and has no security; use it in `pqshake run`, or give its code as a library";
    Err(Error::at(flag, format!("{} {problem}", declared.name)))
}
