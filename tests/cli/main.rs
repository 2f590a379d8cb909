//! The binary, used as a user would.

mod advise;
mod algorithms;
mod analyze;
mod bad_input;
mod browser;
mod campaigns;
mod captures;
mod compare;
mod compatibility;
mod folder;
mod kernel;
mod kinds;
mod module;
mod ns3;
mod own_chain;
mod peers;
mod plans;
mod probe;
mod profile;
mod published;
mod report;
mod run;
mod sandbox;
mod serve;
mod studies;
