//! Handshakes over the host's own sockets: one at a time, under load, and the server for them.

mod dial;
mod load;
mod serve;
mod stream;
mod tally;

pub use dial::{Attempt, Handshake, Target, dial};
pub use load::{Burst, Load};
pub use serve::serve;
pub use stream::{DialMode, Pause};
pub use tally::{Served, Tally};
