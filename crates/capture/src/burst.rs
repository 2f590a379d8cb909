//! Does to a real packet what a network card with offloads does.

use etherparse::{IpHeaders, NetHeaders, PacketBuilder, PacketHeaders, TransportHeader};

/// Cuts a TCP burst into segments of at most `mss` bytes, each with its checksums. `None` if it is
/// not TCP.
pub fn split_burst(burst: &[u8], mss: usize) -> Option<Vec<Vec<u8>>> {
    let PacketHeaders { net, transport, payload, .. } = PacketHeaders::from_ip_slice(burst).ok()?;
    let (mut ip, TransportHeader::Tcp(tcp)) = (
        match net? {
            NetHeaders::Ipv4(header, extensions) => IpHeaders::Ipv4(header, extensions),
            NetHeaders::Ipv6(header, extensions) => IpHeaders::Ipv6(header, extensions),
            NetHeaders::Arp(_) => return None,
        },
        transport?,
    ) else {
        return None;
    };
    let (data, mut segments) = (payload.slice(), Vec::new());
    for start in (0..data.len().max(1)).step_by(mss) {
        let (end, mut tcp, mut bytes) = (data.len().min(start + mss), tcp.clone(), Vec::new());
        tcp.sequence_number = tcp.sequence_number.wrapping_add(start as u32);
        tcp.psh &= end == data.len();
        PacketBuilder::ip(ip.clone()).tcp_header(tcp).write(&mut bytes, &data[start..end]).ok()?;
        segments.push(bytes);
        if let IpHeaders::Ipv4(header, _) = &mut ip {
            header.identification = header.identification.wrapping_add(1);
        }
    }
    Some(segments)
}
