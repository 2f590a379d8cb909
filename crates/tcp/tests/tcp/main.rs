//! One TCP behaviour per test, as a packet timeline, filed by mechanism.

mod acks;
mod bursts;
mod from_linux;
mod opening;
mod properties;
mod recovery;
mod scenario;
mod stock_netem;
mod timeouts;
mod windows;
