//! Real TLS 1.3: the endpoints of a handshake, the stacks that can make it, and the recorder.

mod callback_log;
mod calls;
mod carriers;
mod chain_faults;
mod client;
mod compression;
mod context;
mod credentials;
mod endpoints;
mod error;
mod exchange;
mod external;
mod ffi;

mod hello_shape;
mod hook;
mod marks;
mod merkle_tree;
mod peer;
mod peers;
mod primitives;
mod quic_trace;
mod recorder;
mod server;
mod session;
mod trust_anchors;
mod version;

pub use calls::Calls;
pub use chain_faults::{ChainFault, ChainFaultKind};
pub use client::{Client, ClientOptions, Trust};
pub use context::{BROWSER_HELLO_BYTES, Offer};
pub use endpoints::{
    Algorithms, DEFAULT_CERTIFICATE_LIMIT, Endpoints, HandshakeOptions, Identities,
};
pub use error::{TlsError, alert_name};
pub use external::read_provider;
pub use hello_shape::HelloShape;
pub use hook::{Message, MessageObserver};
pub use marks::{client_finished_on_wire, marks_on_wire};
pub use peer::PeerSession;
pub use peers::{Peers, rustls};
pub use pqshake_algorithms::thread_cpu_time;
pub use primitives::{Primitive, Primitives};
pub use quic_trace::QuicTrace;
pub use recorder::{MemoryEndpoint, MemoryStream, RecordedHandshake, Recorder, record_handshake};
pub use server::Server;
pub use session::{Agreed, Progress, Session, Transferred};
pub use version::Version;
