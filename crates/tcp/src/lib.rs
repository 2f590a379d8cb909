//! A packet-level model of one end of a Linux TCP connection, with no I/O and no clock.
//!
//! The rules come from the RFCs and from Linux's observed behaviour. Each cites its source.

mod config;
mod established;
mod opening;
mod receive;
mod rtt;
mod send;
mod socket;
mod ticks;

pub use socket::Socket;
