//! The words that all of pqshake shares: units, networks, cells, transcripts and
//! samples, the engine trait, and each metric's one definition.

mod axis;
mod cell;
mod chain;
mod engine;
mod error;
mod invalid;
mod keyword;
mod metric;
mod netem;
mod network;
mod observer;
mod packet;
mod presets;
pub mod record;
mod sample;
mod setup;
mod side;
pub mod tcp;
mod text;
mod time;
mod tools;
mod transcript;
mod transport;
mod units;
mod wifi;
mod work;

pub use axis::{Axis, OTHER_AXES};
pub use cell::{Cell, CongestionControl, Drops, EngineKind, Server, TcpProfile};
pub use chain::Chain;
pub use engine::{Capabilities, Engine, Handshake, Job, Settings, Sink};
pub use error::{EngineError, Error};
pub use invalid::{Invalid, nearest};
pub use keyword::Keyword;
pub use metric::{Event, Events, Metric};
pub use netem::{netem_properties, parse_netem};
pub use network::{Loss, Network, Queue};
pub use observer::{Observer, Progress, Silent};
pub use packet::*;
pub use presets::{PRESETS, Preset};
pub use sample::{Disturbance, Outcome, Sample, Traffic};
pub use setup::{Flush, HandshakeKind, Hello, TlsSetup};
pub use side::{Side, Sides};
pub use tcp::SegmentKind; // TRANSITIONAL
pub use text::decode_text;
pub use time::{Nanos, positive_time};
pub use tools::Tools;
pub use transcript::*;
pub use transport::Transport;
pub use units::{Percent, Rate, describe_bytes, parse_bytes, parse_count, parse_factor};
pub use wifi::{Wifi, WifiStandard};
pub use work::{Library, Task};
