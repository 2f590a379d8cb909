//! Tables, plain sentences, figures and the HTML page, from results alone.

mod analyses;
mod capture;
mod comparison;
mod escape;
mod explanation;
mod extreme;
mod figures;
mod findings;
mod format;
mod gate;
mod labels;
mod latex;
mod method;
mod numbers;
mod overview;
mod page;
mod probe;
mod profile;
mod save;
mod section;
mod speed;
mod topic;

pub use capture::describe_connections;
pub use comparison::ComparisonReport;
pub use escape::terminal as terminal_text;
pub use explanation::explain;
pub use figures::Figure;
pub use format::{Format, RowWriter, write_table};
pub use labels::{full_names, network_label};
pub use numbers::{grouped, plural, significant};
pub use overview::write_results;
pub use page::{Chapter, Report};
pub use save::{Destination, PAGE, SaveError};
pub use section::Section;
pub use topic::Topic;
