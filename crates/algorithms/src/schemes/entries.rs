//! The catalogue's entries for a scheme of the user's own.

use std::sync::Arc;

use pqshake_model::Invalid;
use serde::{Deserialize, Serialize};

use super::declared::Declared;
use super::nist_api::NistApi;
use super::{Scheme, Source};
use crate::primitive::Implementation;
use crate::tables::provided::{Row, entries};
use crate::{Algorithm, Classical, Code, Kem, Role, Signer, Status};

/// All of a hello's extensions share 65,535 bytes.
pub const MAX_SHARE_BYTES: usize = 65_000;
/// Marks a definition among the names that the provider is given.
const MARK: &str = "own:";

/// All that is needed to make an entry again, in this process or in another program's module.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Own {
    pub scheme: Scheme,
    pub(crate) classical: Option<Classical>,
    pub(crate) code_point: u16,
}

impl Own {
    /// The scheme, and then its hybrids. `taken` counts the role's entries that have code points already.
    pub(crate) fn with_hybrids(scheme: &Scheme, taken: usize) -> Result<Vec<Algorithm>, Invalid> {
        let partners = match scheme.role {
            Role::Group => &Classical::GROUPS[..],
            Role::Sig => &Classical::SIGNATURES[..],
        };
        let mut code_points = code_points(scheme.role).skip(taken);
        let entry = |classical| {
            let code_point =
                code_points.next().ok_or_else(|| Invalid::new("there are too many schemes"))?;
            Self { scheme: scheme.clone(), classical, code_point }.algorithm()
        };
        [None].into_iter().chain(partners.iter().copied().map(Some)).map(entry).collect()
    }

    /// The algorithm, if `name` is a definition from [`Algorithm::provider_name`].
    pub fn decode(name: &str) -> Option<Algorithm> {
        let json = hex::decode(name.strip_prefix(MARK)?).ok()?;
        serde_json::from_slice::<Self>(&json).ok()?.algorithm().ok()
    }

    /// In hexadecimal, so that a path is only text to OpenSSL's configuration file.
    pub(crate) fn encode(&self) -> String {
        format!("{MARK}{}", hex::encode(serde_json::to_vec(self).unwrap_or_default()))
    }

    pub(crate) fn algorithm(self) -> Result<Algorithm, Invalid> {
        let Scheme { public_key_bytes, output_bytes, .. } = self.scheme;
        let (row, library, is_loaded) = match &self.scheme.source {
            Source::Declared(times) => {
                let declared = Declared { public_key_bytes, output_bytes, times: times.clone() };
                (self.row(declared, Code::Declared), Code::Declared.to_string(), true)
            }
            Source::Library(library) => {
                let name = library.path.file_name().unwrap_or_default().to_string_lossy().into();
                let row = self.row(NistApi::of(&self.scheme, library)?, Code::Unknown);
                (row, name, library.loaded.is_some())
            }
        };
        let row = self.classical.into_iter().fold(row, |row, half| row.with(half, self.code_point));
        let entry = entries([row]).pop().expect("a row with an implementation has an entry");
        let largest = entry.public_key_bytes.max(entry.output_bytes);
        let fits = entry.role == Role::Sig || largest <= Some(MAX_SHARE_BYTES);
        // The user's name might be one that OpenSSL has, or too long for its lists.
        let tls_name = format!("own_{}_{:04x}", entry.role, self.code_point);
        Ok(Algorithm {
            aliases: vec![tls_name.clone()],
            key_type: tls_name.clone(),
            tls_name,
            code_point: fits.then_some(self.code_point),
            implementation: entry.implementation.clone() + &library,
            is_listed: self.classical.is_none() && entry.code != Code::Declared,
            is_loaded,
            own: Some(self),
            ..entry
        })
    }

    fn row(&self, primitive: impl Kem + Signer + 'static, code: Code) -> Row {
        let (Scheme { name, role, level, .. }, primitive) = (&self.scheme, Arc::new(primitive));
        let (status, code_point, library) = (Status::Candidate, self.code_point, "");
        match role {
            Role::Group => {
                let found = Implementation { primitive: primitive as _, library, code };
                Row::kem(name, *level, status, code_point, Some(found))
            }
            Role::Sig => {
                // Under the arc that oqs-provider has for trials, and as long as ML-DSA's.
                let oid = format!("1.3.9999.32473.{code_point}");
                let found = Implementation { primitive: primitive as _, library, code };
                Row::signature(name, *level, status, (code_point, &oid), Some(found))
            }
        }
    }
}

/// What built-in algorithms leave of the range for private use, and then an unassigned range.
fn code_points(role: Role) -> impl Iterator<Item = u16> {
    let private = if role == Role::Group { 0xfef1..=0xfeff } else { 0xff80..=0xffff };
    private.chain(0xeb00..=0xfaf0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalogue;

    #[test]
    fn no_built_in_algorithm_has_a_code_point_that_a_scheme_may_get() {
        for role in [Role::Group, Role::Sig] {
            for built_in in Catalogue::built_in().all(role) {
                assert!(
                    code_points(role).all(|own| Some(own) != built_in.code_point),
                    "{}",
                    built_in.name
                );
            }
        }
    }
}
