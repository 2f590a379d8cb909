//! An axis: one setting of a cell, with its flag and its columns.

use crate::{ColumnType, Invalid, TlsSetup, TransportKind, Value};

/// One setting of `P`, which is a cell or a part of one.
pub struct Axis<P> {
    pub flag: Flag,
    pub columns: Vec<Column<P>>,
    pub(crate) set: Setter<P>,
    pub(crate) text: Getter<P, Option<String>>,
    pub(crate) label: Option<Getter<P, String>>,
    pub(crate) stored: Getter<P, Option<String>>,
    /// What it adds to a cell's identity.
    pub(crate) identity: Getter<P, Option<String>>,
    pub(crate) reset: Box<dyn Fn(&mut P) + Send + Sync>,
}

/// What is known of an axis without a cell.
#[derive(Debug, Clone, Copy)]
pub struct Flag {
    pub name: &'static str,
    /// What figures and tables call it, if its name will not do. It is written as within a sentence.
    pub title: Option<&'static str>,
    /// The unit of its column, if the column's name does not end in one.
    pub unit: Option<&'static str>,
    pub shape: Shape,
    pub help: &'static str,
    /// A value other than the default, with which tests show that the axis has an effect.
    pub example: &'static str,
    pub is_swept: bool,
    /// Whether it acts on profiles as well as on cells.
    pub is_profiled: bool,
    pub part: Part,
    pub scope: Scope,
    /// The one transport that has it, if not all do. Over another it keeps its default, and its columns are empty.
    pub transport: Option<TransportKind>,
    /// What it takes to act, if anything. Elsewhere it keeps its default, which its columns may show.
    pub condition: Option<Condition>,
}

#[derive(Debug, Clone, Copy)]
pub struct Condition {
    pub holds: fn(&TlsSetup) -> bool,
    /// The error for a flag whose condition holds in no cell.
    pub otherwise: &'static str,
}

impl Flag {
    /// Whether the setup has its transport, and meets its condition.
    pub fn acts_on(&self, tls: &TlsSetup) -> bool {
        self.transport.is_none_or(|transport| transport == tls.transport)
            && self.condition.is_none_or(|condition| (condition.holds)(tls))
    }
}

/// How a flag takes its value, with the word that stands for it in `--help`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Switch,
    One(&'static str),
    /// A list of `on` and `off`; the bare flag is `on`.
    Toggles,
    /// Separated by commas.
    List(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Cell,
    Tls,
    Network,
}

/// The cells in which an axis has a known value. In the others its columns are empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    All,
    /// The cells of a plan, and not those of a probe or a capture.
    Planned,
    OwnServer,
}

pub struct Column<P> {
    pub name: String,
    pub column_type: ColumnType,
    pub value: Getter<P, Value>,
}

pub type Getter<P, T> = Box<dyn Fn(&P) -> T + Send + Sync>;
pub(crate) type Setter<P> = Box<dyn Fn(&mut P, &str) -> Result<(), Invalid> + Send + Sync>;

impl<P> Axis<P> {
    /// Parses one value of the flag into `all`.
    pub fn set(&self, all: &mut P, text: &str) -> Result<(), Invalid> {
        (self.set)(all, text)
    }

    /// The value as the flag takes it; `None` if the flag cannot express it.
    pub fn text(&self, all: &P) -> Option<String> {
        (self.text)(all)
    }

    /// Gives it its default, which may depend on other axes.
    pub fn reset(&self, all: &mut P) {
        (self.reset)(all);
    }

    pub fn is_default(&self, all: &P) -> bool {
        self.stored(all).is_none()
    }

    /// Its value as JSON, unless that is the default.
    pub fn stored(&self, all: &P) -> Option<String> {
        (self.stored)(all)
    }

    /// A phrase for a value that is off its default.
    pub(crate) fn label(&self, all: &P) -> Option<String> {
        match &self.label {
            Some(label) => Some(label(all)).filter(|label| !label.is_empty()),
            None if self.is_default(all) => None,
            None => Some(format!("{} {}", self.flag.name, self.text(all)?)),
        }
    }
}

/// Puts the items that a release had in its order, and any later ones after them.
pub fn sort_as_released<T>(items: &mut [T], released: &str, name: impl Fn(&T) -> &str) {
    let position = |item: &T| released.split_whitespace().position(|known| known == name(item));
    items.sort_by_key(|item| position(item).unwrap_or(usize::MAX));
}

pub fn parse_toggle(text: &str) -> Result<bool, Invalid> {
    match text.to_lowercase().as_str() {
        "on" | "true" | "yes" => Ok(true),
        "off" | "false" | "no" => Ok(false),
        _ => Err(Invalid(format!("{text:?} is not on or off, nor true or false"))),
    }
}
