//! The command line, for the `pqshake` binary and for the Python module.

mod commands;
mod console;
mod printer;
mod progress;
mod terminal;
pub mod tools;

pub use commands::{Call, exit_status, main};
pub use console::Console;
pub use progress::Bar;
pub use terminal::Terminal;
