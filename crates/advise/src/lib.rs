//! What a migration costs one service, and what to change. Every figure is one that `run` gives too.

mod advice;
pub mod audience;
mod blend;
mod budget;
mod options;
mod tables;

pub use advice::{Advice, Question, advise};
pub use budget::Budget;
