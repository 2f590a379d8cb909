//! Tables and plain sentences, from results alone.

mod escape;
mod findings;
mod format;
mod numbers;
mod overview;
mod section;
mod speed;

pub use format::{Format, RowWriter, write_table};
pub use numbers::{grouped, plural, significant};
pub use overview::{network_label, write_results};
pub use section::Section;
