//! The command line, for the `pqshake` binary and for the Python module.

mod commands;
mod progress;
mod terminal;
pub mod tools;

pub use commands::main;
pub use terminal::Terminal;
