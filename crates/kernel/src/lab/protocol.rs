//! What the parent and the forked child of a lab agree on.

use pqshake_model::{
    Cell, CongestionControl, IpVersion, Network, Offload, Sides, TcpProfile, TransportKind,
};

/// How many client sockets the child makes at a time.
pub(super) const SOCKET_BATCH: usize = 16;
/// Other programs can reach only this many of the clients' addresses, so that a private name server's
/// is unlikely to be among them.
pub(crate) const PROCESS_ADDRESS_BITS: u8 = 14;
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
    /// Which sides are other programs.
    pub(super) is_process: Sides<bool>,
}

impl LabConfig {
    pub(crate) fn of(cell: &Cell) -> Self {
        let Network { ip, offload, mtu, .. } = cell.network;
        let transport = cell.tls.transport;
        // OpenSSL's QUIC sends each datagram on its own.
        let offload = if transport == TransportKind::Tcp { offload } else { Offload::None };
        let is_process = Sides::from_fn(|side| cell.kind_of(side).is_process());
        Self {
            transport,
            ip,
            offload,
            mtu,
            initcwnd: cell.initcwnd,
            tcp: cell.tcp,
            cc: cell.cc,
            is_process,
        }
    }
}
