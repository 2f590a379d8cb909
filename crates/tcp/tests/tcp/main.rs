//! One TCP behaviour per test, as a packet timeline, filed by mechanism.

mod acks;
mod from_linux;
mod opening;
mod properties;
mod recovery;
mod scenario;
mod timeouts;
mod windows;
