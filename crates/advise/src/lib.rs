//! What a migration costs one service, and what to change. Every figure is one that `run` gives too.

mod advice;
pub mod audience;
mod blend;
mod brief;
mod budget;
mod configuration;
mod countries;
mod decision;
mod evaluation;
mod notes;
mod options;
mod question;
mod remedy;
mod save;
mod tables;

pub use advice::Advice;
pub use brief::Brief;
pub use budget::Budget;
pub use countries::Countries;
pub use evaluation::advise;
pub use question::{Pki, Question};
pub use tables::QUIC_KEYS;
