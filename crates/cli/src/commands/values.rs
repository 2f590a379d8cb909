//! Values that several commands take.

use std::path::PathBuf;

use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::{Error, Invalid, Result};
use pqshake_plan::{catalogue_with, fit_for_tls};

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
}

impl Providers {
    pub(super) fn catalogue(&self) -> Result<Catalogue> {
        catalogue_with(&self.provider).map_err(|problem| Error::at("--provider", problem))
    }
}

/// What `--groups` or `--sigs` names.
pub(super) fn select<'a>(
    catalogue: &'a Catalogue,
    role: Role,
    names: &[String],
) -> Result<Vec<&'a Algorithm>> {
    let flag = if role == Role::Group { "--groups" } else { "--sigs" };
    fit_for_tls(catalogue, role, names).map_err(|problem| Error::at(flag, problem))
}
