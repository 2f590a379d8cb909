//! Packets to and from their bytes, pcapng output, and the handshakes in anyone's capture.

mod addresses;
mod analysis;
mod burst;
mod decode;
mod encode;
mod quic_trace;
pub mod quic_wire;
mod writer;

pub use addresses::{ClientId, client_network, server_address};
pub use analysis::{
    Analysis, Capture, Connection, Flaw, Hellos, Kind, Legs, MAX_OPEN_FLOWS,
    MAX_QUIC_FLOWS_ON_PORTS, NoCapture, QuicDetails, Reading, Skipped, SkippedCounts, Succession,
    Totals, Vantage,
};
pub use burst::split_burst;
pub use decode::decode_connection;
pub use writer::CaptureWriter;
