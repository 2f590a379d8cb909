//! A packet-level model of one end of a QUIC connection, with no I/O and no clock.
//!
//! The rules come from RFC 9000, 9001 and 9002, and each cites its source. Where real stacks choose
//! or depart from them, `profile.rs` says how.

mod ack;
mod amplification;
mod config;
mod congestion;
mod connection;
mod cubic;
mod flow_control;
mod idle;
mod loss;
mod pacer;
mod packing;
mod probe;
mod profile;
mod ranges;
mod receive;
mod retry;
mod rtt;
mod send_buffer;
mod space;
mod state;

pub use connection::Connection;
