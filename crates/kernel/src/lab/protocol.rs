//! What the parent and the forked child of a lab agree on.

use pqshake_model::{
    Cell, CongestionControl, IpVersion, Network, Offload, Sides, TcpProfile, TransportKind,
};

/// How many client sockets the child makes at a time.
pub(super) const SOCKET_BATCH: usize = 16;
/// The child's message on success. Any other message is an error's text.
pub(super) const OK: &[u8] = b"ok";

/// The settings that all connections in a pair of namespaces share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LabConfig {
    pub(super) transport: TransportKind,
    pub(super) ip: IpVersion,
    pub(super) offload: Offload,
    pub(super) mtu: u32,
    pub(super) initcwnd: Sides<u32>,
    pub(super) tcp: TcpProfile,
    pub(super) cc: CongestionControl,
}

impl LabConfig {
    pub(crate) fn of(cell: &Cell) -> Self {
        let Network { ip, offload, mtu, .. } = cell.network;
        let transport = cell.tls.transport;
        // OpenSSL's QUIC sends each datagram on its own.
        let offload = if transport == TransportKind::Tcp { offload } else { Offload::None };
        Self { transport, ip, offload, mtu, initcwnd: cell.initcwnd, tcp: cell.tcp, cc: cell.cc }
    }
}
