//! The few rtnetlink requests that set up a namespace.

use std::io::{self, Read, Write};
use std::net::IpAddr;

use netlink_packet_core::{
    NLM_F_ACK, NLM_F_CREATE, NLM_F_REPLACE, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload,
};
use netlink_packet_route::address::{AddressAttribute, AddressHeaderFlags, AddressMessage};
use netlink_packet_route::link::{LinkAttribute, LinkFlags, LinkMessage};
use netlink_packet_route::route::{
    RouteAddress, RouteAttribute, RouteMessage, RouteMetric, RouteScope, RouteType,
};
use netlink_packet_route::tc::{TcAttribute, TcHandle, TcMessage};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage};
use pqshake_model::CongestionControl;
use socket2::{Domain, Socket, Type};

const LOOPBACK: u32 = 1;
/// This is long enough that the device never drops a packet that the relay has not yet read.
const DEVICE_QUEUE: u32 = 32_000;

pub(super) struct Netlink(Socket);

impl Netlink {
    pub(super) fn open() -> io::Result<Self> {
        Socket::new(Domain::from(libc::AF_NETLINK), Type::RAW, Some(libc::NETLINK_ROUTE.into()))
            .map(Self)
    }

    /// Brings the device up, and makes every address of the network one of this host's own.
    pub(super) fn bring_up(&self, device: u32, mtu: u32, network: (IpAddr, u8)) -> io::Result<()> {
        self.set_up(LOOPBACK, Vec::new())?;
        // The host's default queueing discipline might pace packets, as `fq` does.
        let mut queue = TcMessage::with_index(device as i32);
        queue.header.parent = TcHandle::ROOT;
        queue.attributes.push(TcAttribute::Kind("noqueue".into()));
        self.request(RouteNetlinkMessage::NewQueueDiscipline(queue), NLM_F_CREATE | NLM_F_REPLACE)?;
        let attributes = vec![LinkAttribute::Mtu(mtu), LinkAttribute::TxQueueLen(DEVICE_QUEUE)];
        self.set_up(device, attributes)?;

        let mut local = route(libc::RT_TABLE_LOCAL, RouteType::Local, RouteScope::Host, LOOPBACK);
        set_destination(&mut local, network);
        self.request(RouteNetlinkMessage::NewRoute(local), NLM_F_CREATE)
    }

    /// Programs look for an address before they connect, or to listen on.
    pub(super) fn add_address(&self, device: u32, address: IpAddr) -> io::Result<()> {
        let mut message = AddressMessage::default();
        (message.header.family, message.header.prefix_len) = match address {
            IpAddr::V4(_) => (AddressFamily::Inet, 32),
            IpAddr::V6(_) => (AddressFamily::Inet6, 128),
        };
        (message.header.index, message.header.flags) = (device, AddressHeaderFlags::Nodad);
        message.attributes.push(AddressAttribute::Local(address));
        self.request(RouteNetlinkMessage::NewAddress(message), NLM_F_CREATE)
    }

    /// A route may name any congestion control, which a namespace's sysctl may not.
    pub(super) fn route_to(
        &self,
        device: u32,
        network: (IpAddr, u8),
        initcwnd: u32,
        cc: CongestionControl,
    ) -> io::Result<()> {
        let mut all = route(libc::RT_TABLE_MAIN, RouteType::Unicast, RouteScope::Link, device);
        set_destination(&mut all, network);
        let metrics = vec![RouteMetric::InitCwnd(initcwnd), RouteMetric::CcAlgo(cc.to_string())];
        all.attributes.push(RouteAttribute::Metrics(metrics));
        self.request(RouteNetlinkMessage::NewRoute(all), NLM_F_CREATE)
    }

    fn set_up(&self, device: u32, attributes: Vec<LinkAttribute>) -> io::Result<()> {
        let mut link = LinkMessage::default();
        link.header.index = device;
        (link.header.flags, link.header.change_mask) = (LinkFlags::Up, LinkFlags::Up);
        link.attributes = attributes;
        self.request(RouteNetlinkMessage::SetLink(link), 0)
    }

    fn request(&self, content: RouteNetlinkMessage, flags: u16) -> io::Result<()> {
        let mut message = NetlinkMessage::from(content);
        message.header.flags = NLM_F_REQUEST | NLM_F_ACK | flags;
        message.finalize();
        let mut buffer = vec![0; message.buffer_len()];
        message.serialize(&mut buffer);
        (&self.0).write_all(&buffer)?;

        buffer.resize(4096, 0);
        let length = (&self.0).read(&mut buffer)?;
        let reply = NetlinkMessage::<RouteNetlinkMessage>::deserialize(&buffer[..length]);
        match reply.map_err(io::Error::other)?.payload {
            NetlinkPayload::Error(answer) if answer.code.is_some() => Err(answer.to_io()),
            _ => Ok(()),
        }
    }
}

fn route(table: u8, kind: RouteType, scope: RouteScope, device: u32) -> RouteMessage {
    let mut route = RouteMessage::default();
    (route.header.table, route.header.kind, route.header.scope) = (table, kind, scope);
    route.attributes.push(RouteAttribute::Oif(device));
    route
}

fn set_destination(route: &mut RouteMessage, (network, host_bits): (IpAddr, u8)) {
    let (family, bits, address) = match network {
        IpAddr::V4(address) => (AddressFamily::Inet, 32, RouteAddress::Inet(address)),
        IpAddr::V6(address) => (AddressFamily::Inet6, 128, RouteAddress::Inet6(address)),
    };
    (route.header.address_family, route.header.destination_prefix_length) =
        (family, bits - host_bits);
    route.attributes.push(RouteAttribute::Destination(address));
}
