//! The tables under `[schemes]`: a KEM or a signature of the user's own.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use pqshake_algorithms::{MAX_SHARE_BYTES, Role, Scheme, SharedLibrary, Source as Origin};
use pqshake_model::{Error, Invalid, Nanos, Operation, Result, parse_bytes, parse_count};

use crate::PlanFile;
use crate::source::{Entry, Source};

pub(crate) const MAX_VARIANTS: usize = 500;
const MAX_KEY_BYTES: u32 = 8 << 20;
/// A live handshake really waits for it, and nothing interrupts that.
const MAX_TIME: Nanos = Nanos::secs(60);
const KEM_KEYS: [&str; 3] = ["ciphertext", "encapsulate", "decapsulate"];
const SIGNATURE_KEYS: [&str; 3] = ["signature", "sign", "verify"];
const TIME_KEYS: [&str; 5] = ["keygen", "encapsulate", "decapsulate", "sign", "verify"];
const LIBRARY_KEYS: [&str; 3] = ["library", "prefix", "secret-key"];
const COMMON_KEYS: [&str; 4] = ["kind", "level", "public-key", "keygen"];

#[derive(Debug, Clone)]
pub(crate) struct SchemeTable {
    pub(crate) name: String,
    /// Such as `plan.toml, line 3: schemes.mykem`.
    pub(crate) origin: String,
    /// One for each combination of its lists' values.
    pub(crate) variants: Vec<Scheme>,
    /// Whether it was taken from a results folder, so that its library may be anybody's.
    pub(crate) is_stored: bool,
    pub(crate) written: toml::Table,
}

/// A table's values as text, each with the line that it is on.
struct Keys {
    given: BTreeMap<&'static str, (Vec<String>, String)>,
    origin: String,
}

/// The schemes of a plan file that `--schemes` names.
pub(crate) fn read(path: &Path) -> Result<Vec<SchemeTable>> {
    let tables = Some(PlanFile::read(path, &crate::Tables::default())?.schemes)
        .filter(|tables| !tables.is_empty());
    tables.ok_or_else(|| {
        Error::at(&path.display().to_string(), "it defines no scheme; add a [schemes.NAME] table")
    })
}

impl Source<'_> {
    pub(crate) fn scheme(&self, (name, table): Entry) -> Result<SchemeTable> {
        let (text, line) = (name.get_ref().to_string(), self.line(name.span()));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if !text.starts_with(|c: char| c.is_ascii_alphabetic())
            || !text.chars().all(is_plain)
            || text.len() > 40
        {
            let problem =
                "a scheme's name is a letter and up to 39 letters, digits, -, _ or .; rename it";
            return Err(Error::at(&line, problem));
        }
        let mut keys = Keys { given: BTreeMap::new(), origin: format!("{line}: schemes.{text}") };
        let mut written = toml::Table::new();
        for (word, value) in self.entries(table, "[schemes.NAME], with its keys below")? {
            let all = || {
                COMMON_KEYS.into_iter().chain(KEM_KEYS).chain(SIGNATURE_KEYS).chain(LIBRARY_KEYS)
            };
            let spelt = word.get_ref().replace('_', "-");
            let key = all().find(|key| *key == spelt).ok_or_else(|| {
                self.error(word.span(), Invalid::unknown("key of a scheme", &spelt, all()))
            })?;
            let texts = self.scalars(value)?;
            let saved =
                if let [only] = &texts[..] { only.clone().into() } else { texts.clone().into() };
            written.insert(key.into(), saved);
            let origin = format!("{}: {key}", self.line(word.span()));
            if keys.given.insert(key, (texts, origin)).is_some() {
                return Err(keys.error(key, "it is given twice; keep one"));
            }
        }
        let variants = keys.variants(&text)?;
        Ok(SchemeTable { name: text, origin: keys.origin, variants, is_stored: false, written })
    }
}

impl Keys {
    fn variants(&self, name: &str) -> Result<Vec<Scheme>> {
        let usual = if self.given.contains_key("signature") { Role::Sig } else { Role::Group };
        let role = self.one("kind", parse_kind)?.unwrap_or(usual);
        let (own, others, kind) = match role {
            Role::Group => (KEM_KEYS, SIGNATURE_KEYS, "a signature"),
            Role::Sig => (SIGNATURE_KEYS, KEM_KEYS, "a KEM"),
        };
        self.refuse(&others, &format!("only {kind} has it; drop it, or change kind"))?;
        let level = self.one("level", |text| parse_count(text, 0..=5))?.unwrap_or(0);
        let library = self.library()?;

        // Each list's values, with their words in a variant's name. Times are in nanoseconds.
        let mut lists: Vec<Vec<(u64, String)>> = Vec::new();
        let max_output = if role == Role::Sig { MAX_SHARE_BYTES as u32 } else { MAX_KEY_BYTES };
        for (key, max) in [("public-key", MAX_KEY_BYTES), (own[0], max_output)] {
            let sizes = self.required(key, "1184", |text| parse_size(text, max))?;
            if library.is_some() && sizes.len() > 1 {
                return Err(self.error(key, "a library has one size; give that, or drop library"));
            }
            lists.push(
                sizes.iter().map(|bytes| (u64::from(*bytes), format!("{key}={bytes}"))).collect(),
            );
        }
        let operations = role.operations();
        for operation in operations.iter().filter(|_| library.is_none()) {
            let key = operation.in_full();
            // No handshake makes a signing key.
            let times = match role == Role::Sig && *operation == Operation::Keygen {
                true => vec![self.one(key, parse_time)?.unwrap_or_default()],
                false => self.required(key, "\"0.5ms\"", parse_time)?,
            };
            lists.push(times.iter().map(|time| (time.0, format!("{key}={time}"))).collect());
        }
        if lists.iter().map(Vec::len).fold(1, usize::saturating_mul) > MAX_VARIANTS {
            let problem = format!(
                "it has over {MAX_VARIANTS} variants, which is the limit; sweep fewer values"
            );
            return Err(Error::at(&self.origin, problem));
        }
        let variant = |values: Vec<&(u64, String)>| {
            let swept = values.iter().zip(&lists).filter(|(_, list)| list.len() > 1);
            let swept = swept.map(|((_, word), _)| word).join(" ");
            let times =
                operations.into_iter().zip(values[2..].iter().map(|(time, _)| Nanos(*time)));
            Scheme {
                name: if swept.is_empty() { name.into() } else { format!("{name}[{swept}]") },
                role,
                level,
                public_key_bytes: values[0].0 as usize,
                output_bytes: values[1].0 as usize,
                source: library.clone().map_or(Origin::Declared(times.collect()), Origin::Library),
            }
        };
        Ok(lists.iter().multi_cartesian_product().map(variant).collect())
    }

    fn library(&self) -> Result<Option<SharedLibrary>> {
        let Some(path) = self.one("library", |text| Ok(text.to_string()))? else {
            self.refuse(&LIBRARY_KEYS, "only a library has it; drop it, or add library")?;
            return Ok(None);
        };
        self.refuse(&TIME_KEYS, "a library's code takes the time it takes; drop it, or library")?;
        let prefix = self.one("prefix", |text| {
            let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            let prefix = text.chars().all(is_in_name).then(|| text.to_string());
            prefix.ok_or_else(|| {
                Invalid::new("it is no part of a name in C; use letters, digits and _")
            })
        })?;
        let secret_key = self.one("secret-key", |text| parse_size(text, MAX_KEY_BYTES))?;
        let secret_key = secret_key.map(|bytes| bytes as usize);
        Ok(Some(SharedLibrary::new(path.into(), prefix.unwrap_or_default(), secret_key)))
    }

    /// The distinct values of a list, or of text with commas.
    fn required<T: Copy + Eq + std::hash::Hash>(
        &self,
        key: &str,
        example: &str,
        parse: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Result<Vec<T>> {
        let Some((texts, _)) = self.given.get(key).filter(|(texts, _)| !texts.is_empty()) else {
            return Err(Error::at(
                &self.origin,
                format!("it lacks {key}; add it, as in {key} = {example}"),
            ));
        };
        // "1,184" could be one size or two.
        let is_grouped = |text: &&String| {
            let mut groups = text.split(',');
            groups.next().is_some_and(|first| first.len() < 3)
                && groups.next().is_some_and(|it| it.len() == 3)
        };
        if let Some(text) = texts.iter().filter(|_| !TIME_KEYS.contains(&key)).find(is_grouped) {
            let problem = format!(
                "{text:?} has a comma; write no thousands separator, and a list in brackets"
            );
            return Err(self.error(key, problem));
        }
        let items = texts.iter().flat_map(|text| text.split(',')).map(|item| parse(item.trim()));
        let values: Vec<T> = items.try_collect().map_err(|problem| self.error(key, problem))?;
        Ok(values.into_iter().unique().collect())
    }

    fn one<T>(&self, key: &str, parse: impl Fn(&str) -> Result<T, Invalid>) -> Result<Option<T>> {
        match self.given.get(key).map(|(texts, _)| &texts[..]) {
            None => Ok(None),
            Some([text]) => parse(text).map(Some).map_err(|problem| self.error(key, problem)),
            Some(_) => Err(self.error(key, "it cannot be swept; give one value")),
        }
    }

    fn refuse(&self, keys: &[&str], problem: &str) -> Result<()> {
        let given = keys.iter().find(|key| self.given.contains_key(*key));
        given.map_or(Ok(()), |key| Err(self.error(key, problem)))
    }

    fn error(&self, key: &str, problem: impl std::fmt::Display) -> Error {
        Error::at(self.given.get(key).map_or(&self.origin, |(_, origin)| origin), problem)
    }
}

fn parse_kind(text: &str) -> Result<Role, Invalid> {
    match text.to_lowercase().as_str() {
        "kem" => Ok(Role::Group),
        "signature" => Ok(Role::Sig),
        _ => Err(Invalid::unknown("kind of scheme", text, ["kem", "signature"])),
    }
}

/// A bare number is bytes.
fn parse_size(text: &str, max: u32) -> Result<u32, Invalid> {
    match text.ends_with(char::is_alphabetic).then(|| parse_bytes(text, max)).transpose()? {
        Some(bytes @ 1..) => Ok(bytes),
        _ => parse_count(text, 1..=max).map_err(|problem| {
            Invalid(format!("{problem}; give a size in bytes that TLS can carry"))
        }),
    }
}

fn parse_time(text: &str) -> Result<Nanos, Invalid> {
    let time = Some(text.parse()?).filter(|time| *time <= MAX_TIME);
    time.ok_or_else(|| Invalid(format!("{text:?} is too long; the maximum is {MAX_TIME}")))
}
