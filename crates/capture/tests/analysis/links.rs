//! Link types, tunnels and fragments.

use etherparse::PacketBuilder;

use crate::script::*;

/// A link type, and how an IP packet becomes one of its frames.
type Framing = (u32, fn(&[u8]) -> Vec<u8>);

pub fn framings() -> Vec<Framing> {
    vec![
        (RAW_IP, <[u8]>::to_vec),
        (1, ethernet),
        (1, |packet| [ethernet(packet), vec![0xfc; 10]].concat()),
        (0, |packet| [&[30, 0, 0, 0], packet].concat()),
        (9, |packet| [&[0, 0x21], packet].concat()),
        (50, |packet| [&[0xff, 3, 0x21], packet].concat()),
        (113, |packet| [&[0; 14][..], &typed(packet)].concat()),
        (276, |packet| [&ether_type(packet)[..], &[0; 18], packet].concat()),
        // VLAN, LLC with and without a VLAN, MPLS, PPPoE, and MACsec without encryption.
        (1, |packet| on_ethernet(&[0x88, 0xa8, 0, 5, 0x81, 0, 0, 6], &typed(packet))),
        (1, |packet| on_ethernet(&[5, 0xdc], &snap(packet))),
        (1, |packet| on_ethernet(&[0x81, 0, 0, 6, 5, 0xdc], &snap(packet))),
        (1, |packet| on_ethernet(&[0x88, 0x47, 0, 1, 0, 64, 0, 2, 1, 64], packet)),
        (1, |packet| on_ethernet(&[0x88, 0x64, 0x11, 0, 0, 1, 9, 9, 0, 0x21], packet)),
        (1, |packet| on_ethernet(&[0x88, 0xe5, 0, 0, 0, 0, 0, 1], &typed(packet))),
        // 802.11: plain; with four addresses, QoS and HT control; padded; and an aggregate.
        (105, |packet| [wifi([8, 0], &[]), snap(packet)].concat()),
        (105, |packet| [wifi([0x88, 0x83], &[0; 12]), snap(packet)].concat()),
        (127, |packet| [radiotap(0x20), wifi([0x88, 1], &[0; 4]), snap(packet)].concat()),
        (105, |packet| {
            let subframe =
                |body: &[u8]| [&[2; 12][..], &(body.len() as u16).to_be_bytes(), body].concat();
            let arp = subframe(&[0xaa, 0xaa, 3, 0, 0, 0, 8, 6]);
            [wifi([0x88, 0], &[0x80, 0]), arp, vec![0; 2], subframe(&snap(packet))].concat()
        }),
        // IP in IP, GRE with all its fields, Ethernet in GRE, and ERSPAN's three types.
        (1, |packet| ip(if packet[0] >> 4 == 6 { 41 } else { 4 }, &[], packet)),
        (1, |packet| ip(47, &[&[0xb0, 0][..], &ether_type(packet), &[7; 12]].concat(), packet)),
        (1, |packet| ip(47, &[0x20, 0, 0x65, 0x58, 0, 0, 1, 0], &ethernet(packet))),
        (1, |packet| ip(47, &[0, 0, 0x88, 0xbe], &ethernet(packet))),
        (1, |packet| {
            ip(47, &[&[0x10, 0, 0x88, 0xbe][..], &[0x10; 12]].concat(), &ethernet(packet))
        }),
        (1, |packet| {
            let header = [&[0x10, 0, 0x22, 0xeb][..], &[0x20; 14], &[0, 1], &[0; 8]].concat();
            ip(47, &header, &ethernet(packet))
        }),
        // VXLAN, Geneve with an option, and GTP-U with an extension.
        (1, |packet| udp(4789, &[&[8, 0, 0, 0, 0, 0, 1, 0][..], &ethernet(packet)].concat())),
        (1, |packet| {
            let header = [1, 0, 0x65, 0x58, 0, 0, 1, 0, 1, 2, 3, 0];
            udp(6081, &[&header[..], &ethernet(packet)].concat())
        }),
        (1, |packet| {
            let header = [0x34, 0xff, 9, 9, 0, 0, 0, 1, 0, 0, 0, 0x85, 1, 0, 1, 0];
            udp(2152, &[&header[..], packet].concat())
        }),
    ]
}

pub fn ethernet(packet: &[u8]) -> Vec<u8> {
    on_ethernet(&[], &typed(packet))
}

pub fn udp(port: u16, payload: &[u8]) -> Vec<u8> {
    let mut frame = Vec::new();
    let builder = PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4([9; 4], [8; 4], 64);
    builder.udp(999, port).write(&mut frame, payload).unwrap();
    frame
}

pub fn wifi(control: [u8; 2], more: &[u8]) -> Vec<u8> {
    [&control[..], &[0; 22], more].concat()
}

pub fn snap(packet: &[u8]) -> Vec<u8> {
    [&[0xaa, 0xaa, 3, 0, 0, 0][..], &typed(packet)].concat()
}

fn ether_type(packet: &[u8]) -> [u8; 2] {
    if packet[0] >> 4 == 6 { [0x86, 0xdd] } else { [8, 0] }
}

fn typed(packet: &[u8]) -> Vec<u8> {
    [&ether_type(packet), packet].concat()
}

fn on_ethernet(header: &[u8], payload: &[u8]) -> Vec<u8> {
    [&[2; 12], header, payload].concat()
}

fn ip(protocol: u8, header: &[u8], payload: &[u8]) -> Vec<u8> {
    let mut frame = Vec::new();
    let builder = PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4([9; 4], [8; 4], 64);
    builder.write(&mut frame, protocol.into(), &[header, payload].concat()).unwrap();
    frame
}

/// With a second bitmap, so that the timer before the flags has to be aligned.
fn radiotap(flags: u8) -> Vec<u8> {
    [&[0, 0, 25, 0, 3, 0, 0, 0x80][..], &[0; 8], &[0xff; 8], &[flags]].concat()
}

/// Cuts each packet after 504 bytes of its payload, and again after as many, last piece first.
pub fn fragmented(mut script: Script) -> Script {
    const PIECE: usize = 504;
    for (id, (time, packet)) in (1..).zip(std::mem::take(&mut script.packets)) {
        let (header, payload) = packet.split_at(if script.is_ipv6 { 40 } else { 20 });
        for (index, piece) in payload.chunks(PIECE).enumerate().rev() {
            let offset = (index * PIECE) as u16;
            let has_more = u16::from((index + 1) * PIECE < payload.len());
            let mut header = header.to_vec();
            if script.is_ipv6 {
                header[4..6].copy_from_slice(&(8 + piece.len() as u16).to_be_bytes());
                let protocol = u16::from(std::mem::replace(&mut header[6], 44));
                header.extend(
                    [protocol << 8, offset | has_more, 0, id].map(u16::to_be_bytes).concat(),
                );
            } else {
                let fields = [20 + piece.len() as u16, id, (has_more << 13) | (offset / 8)];
                header[2..8].copy_from_slice(&fields.map(u16::to_be_bytes).concat());
            }
            script.packets.push((time, [&header, piece].concat()));
        }
    }
    script
}

fn both_versions() -> [Script; 2] {
    [false, true].map(|is_ipv6| {
        let mut script = Script::new();
        script.is_ipv6 = is_ipv6;
        script.whole()
    })
}

#[test]
fn every_link_type_and_tunnel_gives_the_same_connection() {
    for script in both_versions() {
        assert_eq!(script.outline(), "complete 12 4");
        for (index, (link_type, frame)) in framings().into_iter().enumerate() {
            let connections = read(&script.pcap(link_type, frame)).0;
            assert_eq!(connections, script.connections(), "framing {index}");
        }
    }
}

#[test]
fn what_cannot_be_read_is_counted_and_named() {
    let cases: [(Framing, &str); 10] = [
        ((147, ethernet), "link type 147"),
        ((1, |packet| on_ethernet(&[0x12, 0x34], packet)), "EtherType 0x1234"),
        ((1, |packet| on_ethernet(&[0, 99, 0xe0, 0xe0, 3], packet)), "other LLC"),
        ((1, |packet| ip(50, &[], packet)), "ESP"),
        ((1, |packet| udp(51_820, &[&[4, 0, 0, 0], packet].concat())), "WireGuard"),
        ((1, |packet| udp(53, packet)), "UDP"),
        ((1, |packet| ethernet(&packet[..30])), "malformed or truncated headers"),
        ((105, |packet| [wifi([8, 0x40], &[]), snap(packet)].concat()), "encrypted 802.11"),
        (
            (127, |packet| [radiotap(0x40), wifi([8, 0], &[]), snap(packet)].concat()),
            "802.11 frames with a bad checksum",
        ),
        (
            (1, |packet| on_ethernet(&[0x81, 0, 0, 6].repeat(99), &typed(packet))),
            "malformed or truncated headers",
        ),
    ];
    for ((link_type, frame), name) in cases {
        assert_eq!(skipped(&Script::new().whole().pcap(link_type, frame)), format!("7 {name}"));
    }
}

#[test]
fn fragments_are_joined_in_any_order_and_however_often_each_was_captured() {
    for script in both_versions() {
        let mut pieces = fragmented(script.clone());
        // Packets that were not cut keep their empty fragment header.
        let hello = |script: &Script| (script.outline(), script.connections()[0].flight_bytes);
        assert_eq!((hello(&pieces), &*skipped(&pieces.file())), (hello(&script), ""));
        let once = pieces.connections();
        pieces.packets = pieces.packets.into_iter().flat_map(|each| [each.clone(), each]).collect();
        assert_eq!(pieces.connections(), once);
        assert!(!skipped(&pieces.file()).contains("fragments"));
    }
}

#[test]
fn fragments_that_stay_incomplete_are_counted_however_many_they_are() {
    let mut script = Script::new();
    for _ in 0..1000 {
        script = script.send(1, pqshake_model::Side::Client, &[0; 600]);
    }
    let mut pieces = fragmented(script);
    pieces.packets = pieces.packets.into_iter().step_by(2).collect();
    assert_eq!(skipped(&pieces.file()), "1000 fragments of incomplete IP packets");
}
