//! The passive analysis, on captures that are built here packet by packet.

mod builders;
mod endings;
mod files;
mod handshakes;
mod links;
mod packets;
mod quic;
mod rotation;
mod script;
