//! What a command needs of the program that it runs in: the binary's terminal, or Python.

use std::fmt::Display;

use pqshake_model::{Observer, Result, Tools};
use pqshake_report::{Format, Section};
use pqshake_results::Results;

pub trait Console: Observer {
    fn tools(&self) -> &Tools;

    /// From now on Ctrl-C cancels the operation, which can then save its work.
    fn catch_signals(&self) -> Result<()>;

    /// Something that makes a number doubtful.
    fn warning(&self, message: &str);

    /// Why a part of the work failed. The command goes on.
    fn error(&self, message: &str);

    /// The command's answer.
    fn show(&self, format: Format, sections: Vec<Section>) -> Result<()>;

    /// Whether a program asked. It gets every column whatever the format, and results are always saved.
    fn is_program(&self) -> bool {
        false
    }

    /// The command has left these results, even if it goes on to fail.
    fn saved(&self, _results: &Results) {}
}

impl dyn Console + '_ {
    pub(crate) fn log(&self, message: impl Display) {
        self.note(&message.to_string());
    }

    pub(crate) fn warn(&self, warnings: impl IntoIterator<Item: Display>) {
        warnings.into_iter().for_each(|warning| self.warning(&warning.to_string()));
    }
}
