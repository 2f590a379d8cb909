//! Handshakes over the host's own sockets: one at a time, under load, and the server for them.

mod attempt;
mod dial;
mod ending;
mod failure;
mod load;
mod proxy;
mod quic;
mod serve;
mod starttls;
mod stream;
mod tally;

pub use attempt::{Attempt, Handshake, Target};
pub use dial::dial;
pub use failure::{Failure, Stage};
pub use load::{Burst, Load};
pub use proxy::Proxy;
pub use serve::{Listener, serve};
pub use starttls::StartTls;
pub use stream::{DialMode, Pause};
pub use tally::{Served, Tally};
