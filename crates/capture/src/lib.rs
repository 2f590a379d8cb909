//! Packets to and from their bytes, pcapng output, and the handshakes in anyone's capture.

mod analysis;
mod decode;
mod encode;
mod writer;

pub use analysis::{
    Analysis, Capture, Connection, Flaw, Kind, Legs, MAX_OPEN_FLOWS, NoCapture, Reading, Skipped,
    SkippedCounts, Succession, Totals, Vantage,
};
pub use decode::decode_connection;
pub use writer::CaptureWriter;

use std::net::{Ipv4Addr, SocketAddrV4};

/// Where the server is, in namespaces and in simulated captures alike.
pub const SERVER_ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(10, 0, 0, 1), 443);
/// The network and prefix length that clients' addresses come from.
pub const CLIENT_NETWORK: (Ipv4Addr, u8) = (Ipv4Addr::new(10, 128, 0, 0), 9);

/// Each connection has an address of its own, so none can use up another's ports or inherit
/// what the kernel has learnt of its path.
pub fn client_address(connection: u64) -> Ipv4Addr {
    let (network, prefix) = CLIENT_NETWORK;
    let hosts = (1u64 << (32 - prefix)) - 2;
    Ipv4Addr::from_bits(network.to_bits() + 1 + (connection % hosts) as u32)
}
