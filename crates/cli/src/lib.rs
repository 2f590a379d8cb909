//! The command line, for the `pqshake` binary and for the Python module.

mod commands;
mod console;
mod printer;
mod progress;
mod terminal;
pub mod tools;

pub use commands::main;
pub use console::Console;
pub use terminal::Terminal;
