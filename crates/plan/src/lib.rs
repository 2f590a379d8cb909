//! From flags and a plan file to the cells of a run. All bad input is found here, before any work.

mod baseline;
mod cluster;
mod conditions;
mod consent;
mod definitions;
mod devices;
mod earlier;
mod effect;
mod expand;
mod file;
mod files;
mod keys;
mod layer;
mod load;
mod networks;
mod overrides;
mod pairs;
mod parse;
mod peers;
mod primitives;
mod profiles;
mod providers;
mod rebuild;
mod recording_budget;
mod request;
mod resolve;
mod schemes;
mod setups;
mod source;
mod speed_file;
mod sweep;
mod tables;
mod traces;

pub use baseline::choose_baseline;
pub use cluster::Cluster;
pub use consent::Consent;
pub use definitions::Definitions;
pub use earlier::holds_a_run;
pub use file::PlanFile;
pub use files::{
    read_certificates, read_chain_file, read_credential, read_list, read_private_key, read_text,
};
pub use keys::{COLUMNS_HELP, KEYS, Key, Kind};
pub use layer::{Given, Layer};
pub use pairs::fit_for_tls;
pub use rebuild::rebuild_plan;
pub use recording_budget::RecordingBudget;
pub use request::{Folder, Request};
pub use resolve::parse_confidence;
pub use setups::one_setup;
pub use tables::Tables;
