//! The passive analysis, on captures that are built here packet by packet.

mod files;
mod handshakes;
mod script;
