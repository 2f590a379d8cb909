//! Other programs as peers: a user's command, or nginx.
//!
//! A [`Program`] is a command line with placeholders. A [`Launcher`] fills them in, and starts it under
//! a supervisor, on this host or in namespaces. Only the wire and the process can be seen of it.

mod cpu;
mod files;
mod fork;
mod launcher;
mod negotiation;
pub mod nginx;
mod placeholders;
mod program;
mod recorder;
mod scheduling;
mod server;
mod supervisor;

use pqshake_model::Nanos;

pub use files::{MODULE, find_module};
pub use fork::Forked;
pub use launcher::{Awaited, Launcher, Surroundings};
pub use negotiation::{check_hellos, describe_error};
pub use program::{Program, Programs};
pub use recorder::LoopbackRecorder;
pub use scheduling::{SHORTEST_SLICE_NS, THIS_THREAD, set_policy};
pub use server::RunningServer;
pub use supervisor::{Namespaces, Status};

/// How long a program may take to listen, to connect, to answer or to exit.
pub const TIMEOUT: Nanos = Nanos::secs(10);
pub const NEVER_CONNECTED: &str = "the client never connected to {host}:{port}";
