//! Tables and plain sentences, from results alone.

mod capture;
mod escape;
mod findings;
mod format;
mod numbers;
mod overview;
mod probe;
mod section;
mod speed;

pub use capture::describe_connections;
pub use escape::terminal as terminal_text;
pub use format::{Format, RowWriter, write_table};
pub use numbers::{grouped, plural, significant};
pub use overview::{network_label, write_results};
pub use section::Section;
