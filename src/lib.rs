//! pqshake tells what post-quantum TLS 1.3 costs: handshake latency, bytes and CPU, for any
//! key exchange, signature and network.
//!
//! ```
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path();
//! let plan = r#"
//!     groups = ["x25519", "X25519MLKEM768"]
//!     rtt = "50ms"
//!     samples = 1000"#;
//! pqshake::run(plan, folder)?;
//! let results = pqshake::Results::open(folder)?;
//! for cell in results.summary() {
//!     println!("{:?}: {:?} ms", cell.text("group"), cell.number("total_ms_p50"));
//! }
//! results.for_each_sample(|sample| assert!(sample.number("total_ms") > Some(100.0)))?;
//! # let mut samples = 0;
//! # results.for_each_sample(|_| samples += 1)?;
//! # assert_eq!((samples, results.summary()[1].text("group")), (2000, Some("X25519MLKEM768".into())));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod library;

pub use library::{Error, Results, Row, run};

/// Does what this process's arguments ask, as the `pqshake` binary does.
pub fn command_line() -> std::process::ExitCode {
    pqshake_cli::main(std::env::args_os(), pqshake_cli::tools::of_command_line()).into()
}
