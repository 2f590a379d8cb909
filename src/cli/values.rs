//! Values that several commands take.

use std::path::PathBuf;

use pqshake_algorithms::{Algorithm, Catalogue, Role};
use pqshake_model::{Invalid, Keyword};
use pqshake_report::Format;

use crate::error::Error;
use crate::plan::{catalogue_with, fit_for_tls};

pub(super) const FORMAT_HELP: &str = "table, csv, json, markdown or latex";

pub(super) fn parse_format(text: &str) -> Result<Format, Invalid> {
    Format::parse(text)
}

/// For a host name that goes into a ClientHello or a certificate.
pub(crate) fn parse_host(text: &str) -> Result<String, Invalid> {
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_*".contains(&byte))
    };
    match name.parse::<std::net::IpAddr>().is_ok()
        || (name.len() <= 253 && name.split('.').all(is_label))
    {
        true => Ok(name.into()),
        false if !name.is_ascii() => {
            Err(Invalid(format!("{text:?} is not ASCII; give the name's xn-- form")))
        }
        false => Err(Invalid(format!("{text:?} is no host name or IP address"))),
    }
}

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
    pub(super) fn catalogue(&self) -> Result<Catalogue, Error> {
        catalogue_with(&self.provider).map_err(|problem| Error::at("--provider", problem))
    }
}

/// What `--groups` or `--sigs` names.
pub(super) fn select<'a>(
    catalogue: &'a Catalogue,
    role: Role,
    names: &[String],
) -> Result<Vec<&'a Algorithm>, Error> {
    let flag = if role == Role::Group { "--groups" } else { "--sigs" };
    fit_for_tls(catalogue, role, names).map_err(|problem| Error::at(flag, problem))
}
