//! Handshakes over the host's own sockets: one at a time, under load, and the server for them.

mod dial;
mod ending;
mod failure;
mod load;
mod proxy;
mod serve;
mod starttls;
mod stream;
mod tally;

pub use dial::{Attempt, Handshake, Target, dial};
pub use failure::{Failure, Stage};
pub use load::{Burst, Load};
pub use proxy::Proxy;
pub use serve::serve;
pub use starttls::StartTls;
pub use stream::{DialMode, Pause};
pub use tally::{Served, Tally};
