//! pqshake tells what post-quantum TLS 1.3 costs: handshake latency, bytes and CPU, for any
//! key exchange, signature and network.

mod advise;
mod analyze;
mod cli;
mod error;
mod files;
mod plan;
mod probe;
mod runner;
mod verify;

/// Does what this process's arguments ask, as the `pqshake` binary does.
pub fn command_line() -> std::process::ExitCode {
    cli::main()
}
