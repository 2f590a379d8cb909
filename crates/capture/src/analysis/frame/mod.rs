//! From a frame of any link type, through any tunnels, down to TCP or UDP.

mod fragments;
mod link;
mod tunnel;
mod wifi;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{IpAddr, SocketAddr};

use etherparse::{IpNumber, LaxIpSlice, TcpSlice, UdpSlice};
use pqshake_model::Nanos;

use super::Skipped;
use super::file::Frame;
pub(super) use fragments::Fragments;

/// Headers in one frame, those of tunnels within tunnels included.
const MAX_LAYERS: usize = 32;

pub(super) enum Packet<'a> {
    Tcp(TcpSegment<'a>),
    Udp { from: SocketAddr, to: SocketAddr, is_quic_initial: bool },
}

pub(super) struct TcpSegment<'a> {
    pub(super) from: SocketAddr,
    pub(super) to: SocketAddr,
    pub(super) tcp: TcpSlice<'a>,
    pub(super) ip: IpHeader,
    /// As it was sent, which is more than was captured if the snap length cut it.
    pub(super) payload_bytes: u32,
    /// A hash of the interface, link addresses and hop limit: it differs between capture points.
    pub(super) path: u64,
}

#[derive(Clone, Copy)]
pub(super) struct IpHeader {
    source: IpAddr,
    destination: IpAddr,
    protocol: IpNumber,
    header_bytes: u32,
    /// With the header, as it was sent.
    pub(super) total_bytes: u32,
    /// 0 in IPv6.
    pub(super) id: u16,
    pub(super) hop_limit: u8,
}

/// What the bytes at hand begin with.
#[derive(Clone, Copy)]
enum Layer {
    Link(i32),
    Ethernet,
    EtherType(u16),
    Llc,
    Ppp,
    Mpls,
    Gre,
    Wifi { is_padded: bool },
    Amsdu,
    Ip,
}

/// The layer within a header, and its bytes.
type Inner<'a> = Result<(Layer, &'a [u8]), Skipped>;

/// Shows `visit` each TCP or UDP packet that the frame holds or completes.
pub(super) fn dissect(
    frame: &Frame,
    fragments: &mut Fragments,
    visit: impl FnMut(Packet),
) -> Result<(), Skipped> {
    let mut path = DefaultHasher::new();
    frame.interface.hash(&mut path);
    let now = frame.time.unwrap_or_default();
    Dissector { now, fragments, path, visit }.descend(Layer::Link(frame.link_type), frame.bytes, 0)
}

struct Dissector<'a, V> {
    now: Nanos,
    fragments: &'a mut Fragments,
    path: DefaultHasher,
    visit: V,
}

impl<V: FnMut(Packet)> Dissector<'_, V> {
    fn descend(&mut self, layer: Layer, bytes: &[u8], depth: usize) -> Result<(), Skipped> {
        if depth == MAX_LAYERS {
            return Err(Skipped::Malformed);
        }
        let (inner, bytes) = match layer {
            Layer::Link(link_type) => link::by_link_type(link_type, bytes, &mut self.path),
            Layer::Ethernet => link::ethernet(bytes, &mut self.path),
            Layer::EtherType(ether_type) => link::by_ether_type(ether_type, bytes, &mut self.path),
            Layer::Llc => link::llc(bytes),
            Layer::Ppp => link::ppp(bytes),
            Layer::Mpls => tunnel::mpls(bytes),
            Layer::Gre => tunnel::gre(bytes),
            Layer::Wifi { is_padded } => wifi::mac(bytes, is_padded, &mut self.path),
            Layer::Amsdu => {
                let results = wifi::subframes(bytes)
                    .map(|subframe| self.descend(Layer::Llc, subframe, depth + 1));
                // One subframe that is skipped must not hide those after it.
                return results.reduce(Result::and).unwrap_or(Err(Skipped::Malformed));
            }
            Layer::Ip => return self.ip(bytes, depth + 1),
        }?;
        self.descend(inner, bytes, depth + 1)
    }

    fn ip(&mut self, bytes: &[u8], depth: usize) -> Result<(), Skipped> {
        let Ok((packet, None)) = LaxIpSlice::from_slice(bytes) else {
            return Err(Skipped::Malformed);
        };
        let (mut header, payload) = (IpHeader::of(&packet), packet.payload());
        if !payload.fragmented {
            return self.transport(header, payload.payload, depth);
        }
        match self.fragments.add(self.now, &mut header, &packet)? {
            Some(whole) => self.transport(header, &whole, depth),
            None => Ok(()),
        }
    }

    fn transport(&mut self, ip: IpHeader, bytes: &[u8], depth: usize) -> Result<(), Skipped> {
        let (inner, bytes) = match ip.protocol {
            IpNumber::TCP => {
                let tcp = TcpSlice::from_slice(bytes).or(Err(Skipped::Malformed))?;
                let mut path = self.path.clone();
                ip.hop_limit.hash(&mut path);
                (self.visit)(Packet::Tcp(TcpSegment {
                    from: (ip.source, tcp.source_port()).into(),
                    to: (ip.destination, tcp.destination_port()).into(),
                    payload_bytes: ip.total_bytes - ip.header_bytes - tcp.header_len() as u32,
                    path: path.finish(),
                    ip,
                    tcp,
                }));
                return Ok(());
            }
            IpNumber::UDP => {
                let udp = UdpSlice::from_slice_lax(bytes).or(Err(Skipped::Malformed))?;
                let Some(inner) = tunnel::in_udp(&udp) else {
                    (self.visit)(Packet::Udp {
                        from: (ip.source, udp.source_port()).into(),
                        to: (ip.destination, udp.destination_port()).into(),
                        is_quic_initial: is_quic_initial(udp.payload()),
                    });
                    return Ok(());
                };
                inner
            }
            protocol => tunnel::in_ip(protocol, bytes),
        }?;
        self.descend(inner, bytes, depth)
    }
}

impl IpHeader {
    fn of(packet: &LaxIpSlice) -> Self {
        let (header_bytes, stated_bytes, id, hop_limit) = match packet {
            LaxIpSlice::Ipv4(ip) => {
                let (header, ipsec) = (ip.header(), ip.extensions().auth);
                let bytes = header.slice().len() + ipsec.map_or(0, |ipsec| ipsec.slice().len());
                (bytes, header.total_len().into(), header.identification(), header.ttl())
            }
            LaxIpSlice::Ipv6(ip) => {
                let (header, fixed) = (ip.header(), ip.header().slice().len());
                let stated = fixed + usize::from(header.payload_length());
                (fixed + ip.extensions().slice().len(), stated, 0, header.hop_limit())
            }
        };
        Self {
            source: packet.source_addr(),
            destination: packet.destination_addr(),
            protocol: packet.payload().ip_number,
            header_bytes: header_bytes as u32,
            // An offloaded packet may state no length, and a snapped one states more than is there.
            total_bytes: stated_bytes.max(header_bytes + packet.payload().payload.len()) as u32,
            id,
            hop_limit,
        }
    }
}

impl TcpSegment<'_> {
    pub(super) fn is_snapped(&self) -> bool {
        self.tcp.payload().len() < self.payload_bytes as usize
    }

    pub(super) fn opens_connection(&self) -> bool {
        self.tcp.syn() && !self.tcp.ack()
    }
}

/// RFC 9000, section 17.2.2, its drafts, and RFC 9369.
fn is_quic_initial(payload: &[u8]) -> bool {
    match *payload {
        [first, 0, 0, 0, 1, ..] | [first, 0xff, 0, 0, _, ..] => first & 0xb0 == 0x80,
        [first, 0x6b, 0x33, 0x43, 0xcf, ..] => first & 0xb0 == 0x90,
        _ => false,
    }
}

/// A header of fixed size, and what follows it.
fn split<const N: usize>(bytes: &[u8]) -> Result<([u8; N], &[u8]), Skipped> {
    bytes.split_first_chunk().map(|(header, rest)| (*header, rest)).ok_or(Skipped::Malformed)
}

fn after(bytes: &[u8], header_bytes: usize) -> Result<&[u8], Skipped> {
    bytes.get(header_bytes..).ok_or(Skipped::Malformed)
}
