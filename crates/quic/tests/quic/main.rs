//! One behaviour a test, as a timeline of datagrams at 100 ms RTT.

mod acks;
mod amplification;
mod early_data;
mod packing;
mod properties;
mod recovery;
mod scenario;
mod validation;
mod windows;
