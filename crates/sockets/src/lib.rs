//! Handshakes over the host's own sockets: one at a time, under load, and the server for them.

mod dial;
mod line;
mod load;
mod serve;
mod tally;

pub use dial::{Attempt, Call, Handshake, Manner, dial};
pub use line::Pause;
pub use load::{Burst, Load};
pub use serve::serve;
pub use tally::{Served, Tally};
