//! Dissects a frame of any link type, through any tunnels, down to TCP or UDP.

mod fragments;
mod layer;
mod link;
mod packet;
mod tunnel;
mod wifi;

use std::hash::{DefaultHasher, Hash, Hasher};

use etherparse::{IpNumber, LaxIpSlice, TcpSlice, UdpSlice};
use pqshake_model::Nanos;

use super::Skipped;
use super::file::Frame;
pub(super) use fragments::Fragments;
use layer::Layer;
pub(super) use packet::{IpHeader, Packet, Ports, TcpSegment, UdpDatagram};

/// The most headers in one frame, those of nested tunnels included.
const MAX_LAYERS: usize = 32;

/// Calls `visit` with each TCP or UDP packet that the frame holds or completes.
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
                // One subframe that is skipped must not hide those after it.
                let mut results = Vec::new();
                for subframe in wifi::subframes(bytes) {
                    results.push(self.descend(Layer::Llc, subframe, depth + 1));
                }
                return results.into_iter().reduce(Result::and).unwrap_or(Err(Skipped::Malformed));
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
                    (self.visit)(Packet::Udp(UdpDatagram {
                        from: (ip.source, udp.source_port()).into(),
                        to: (ip.destination, udp.destination_port()).into(),
                        payload: udp.payload(),
                        unless_quic: tunnel::by_udp_port(&udp),
                        is_snapped: bytes.len() < (ip.total_bytes - ip.header_bytes) as usize,
                        ip,
                    }));
                    return Ok(());
                };
                inner
            }
            protocol => tunnel::in_ip(protocol, bytes),
        }?;
        self.descend(inner, bytes, depth)
    }
}
