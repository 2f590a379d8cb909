//! Where clients and the server are, in namespaces and in simulated captures alike.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use pqshake_model::IpVersion;

const SERVER: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 1);
const SERVER_PORT: u16 = 443;
const CLIENT_NETWORK: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 0);
const CLIENT_BITS: u8 = 23;
/// An IPv6 address is this unique local prefix (RFC 4193), and then the IPv4 address.
const IPV6_PREFIX: Ipv6Addr = Ipv6Addr::new(0xfd00, 0, 0, 0, 0, 0, 0, 0);

/// Each connection has an address of its own, so none can use up another's ports or inherit
/// what the kernel has learnt of its path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub u32);

impl ClientId {
    pub fn of_connection(connection: u64) -> Self {
        let hosts = (1u64 << CLIENT_BITS) - 2;
        Self(CLIENT_NETWORK.to_bits() + 1 + (connection % hosts) as u32)
    }

    pub fn at(address: IpAddr) -> Self {
        Self(match address {
            IpAddr::V4(address) => address.to_bits(),
            IpAddr::V6(address) => address.to_bits() as u32,
        })
    }

    pub fn address(self, ip: IpVersion) -> IpAddr {
        in_version(Ipv4Addr::from_bits(self.0), ip)
    }
}

pub fn server_address(ip: IpVersion) -> SocketAddr {
    SocketAddr::new(in_version(SERVER, ip), SERVER_PORT)
}

/// The network that clients' addresses come from, and how many of their bits differ.
pub fn client_network(ip: IpVersion) -> (IpAddr, u8) {
    (in_version(CLIENT_NETWORK, ip), CLIENT_BITS)
}

fn in_version(address: Ipv4Addr, ip: IpVersion) -> IpAddr {
    match ip {
        IpVersion::V4 => address.into(),
        IpVersion::V6 => {
            Ipv6Addr::from_bits(IPV6_PREFIX.to_bits() | u128::from(address.to_bits())).into()
        }
    }
}
