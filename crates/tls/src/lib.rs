//! Real TLS 1.3 through OpenSSL: certificates, endpoints, and the recorder.

// Named in this order, the provider is linked ahead of the libcrypto whose symbols it needs.
#[rustfmt::skip]
extern crate openssl_sys as _;

extern crate pqshake_provider as _;

mod certificates;
mod client;
mod context;
mod cpu_clock;
mod curves;
mod endpoints;
mod error;
mod exchange;
mod external;
mod ffi;
mod flush;
mod hook;
mod keys;
mod library;
mod ocsp;
mod primitives;
mod recorder;
mod records;
mod sct;
mod server;
mod session;

pub use certificates::{Credential, Identity, Outline, OwnChain, Recipe, read_certificates};
pub use client::{Client, Offer, Trust};
pub use cpu_clock::thread_cpu_time;
pub use curves::{code_of, generic_curves};
pub use endpoints::{DEFAULT_CERTIFICATE_LIMIT, Endpoints, Habits, Identities, Party};
pub use error::{TlsError, alert_name};
pub use external::{measure_sizes, read_provider};
pub use hook::{Message, Watcher};
pub use library::openssl_version;
pub use primitives::{Operation, Primitive};
pub use recorder::{Recorder, Take, record_handshake};
pub use records::hellos;
pub use server::Server;
pub use session::{Agreed, Progress, Session};
