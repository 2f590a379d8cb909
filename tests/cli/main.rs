//! The binary, used as a user would.

mod algorithms;
mod bad_input;
mod captures;
mod compatibility;
mod folder;
mod kernel;
mod ns3;
mod plans;
mod published;
mod run;
mod sandbox;
