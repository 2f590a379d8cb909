//! The passive analysis, on captures that are built here packet by packet.

mod endings;
mod files;
mod handshakes;
mod links;
mod packets;
mod rotation;
mod script;
