//! The binary, used as a user would.

mod algorithms;
mod bad_input;
mod folder;
mod plans;
mod published;
mod run;
mod sandbox;
