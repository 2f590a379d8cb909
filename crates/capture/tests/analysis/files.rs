use std::io::Write;
use std::ops::ControlFlow;

use etherparse::PacketBuilder;
use flate2::Compression;
use flate2::write::GzEncoder;
use pqshake_capture::{Capture, Flaw};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::script::*;

fn ether_type(packet: &[u8]) -> [u8; 2] {
    if packet[0] >> 4 == 6 { [0x86, 0xdd] } else { [8, 0] }
}

fn ethernet(packet: &[u8]) -> Vec<u8> {
    [&[2; 12][..], &ether_type(packet), packet].concat()
}

fn udp(port: u16, payload: &[u8]) -> Vec<u8> {
    let mut frame = Vec::new();
    PacketBuilder::ethernet2([2; 6], [4; 6])
        .ipv4([9; 4], [8; 4], 64)
        .udp(999, port)
        .write(&mut frame, payload)
        .unwrap();
    frame
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

#[test]
fn every_link_type_gives_the_same_handshake() {
    type Framing = (u32, fn(&[u8]) -> Vec<u8>);
    let framings: [Framing; 9] = [
        (RAW_IP, <[u8]>::to_vec),
        (1, ethernet),
        (1, |packet| [ethernet(packet), vec![0xfc; 10]].concat()),
        (1, |packet| {
            [&[2; 12][..], &[0x88, 0xa8, 0, 5, 0x81, 0, 0, 6], &ether_type(packet), packet].concat()
        }),
        (1, |packet| udp(4789, &[&[8, 0, 0, 0, 0, 0, 1, 0][..], &ethernet(packet)].concat())),
        (0, |packet| [&[30, 0, 0, 0], packet].concat()),
        (9, |packet| [&[0, 0x21], packet].concat()),
        (113, |packet| [&[0; 14][..], &ether_type(packet), packet].concat()),
        (276, |packet| [&ether_type(packet)[..], &[0; 18], packet].concat()),
    ];
    for (is_ipv6, (link_type, frame)) in
        [false, true].into_iter().flat_map(|is_ipv6| framings.map(|each| (is_ipv6, each)))
    {
        let mut script = Script::new();
        script.is_ipv6 = is_ipv6;
        assert_eq!(
            outline(&read(&script.whole().pcap(link_type, frame)).0),
            "complete 12 4",
            "link type {link_type}"
        );
    }
}

#[test]
fn an_offloaded_packet_may_have_no_length_in_its_header() {
    let no_length = |packet: &[u8]| [&packet[..2], &[0, 0], &packet[4..]].concat();
    assert_eq!(outline(&read(&Script::new().whole().pcap(RAW_IP, no_length)).0), "complete 12 4");
}

#[test]
fn a_short_snap_length_an_unknown_link_and_quic_are_told_of() {
    let script = Script::new().whole();
    let (connections, reading) =
        read(&script.pcap(RAW_IP, |packet| packet[..packet.len().min(200)].into()));
    assert_eq!((outline(&connections), reading.snapped), ("partial".into(), 3));
    assert_eq!(read(&script.pcap(105, ethernet)).1.unknown_links, [105].into());
    assert_eq!(outline(&read(&script.pcap(1, |_| udp(443, &[0xc3, 0, 0, 0, 1, 8]))).0), "QUIC");
}

#[test]
fn a_gzipped_capture_may_be_cut_off_too() {
    let file = gzip(&Script::new().whole().whole().pcap(1, ethernet));
    let (whole, cut) = (read(&file), read(&file[..file.len() - 40]));
    assert_eq!((outline(&whole.0), whole.1.flaw), ("complete 12 4, complete 12 4".into(), None));
    assert_eq!(
        (outline(&cut.0), cut.1.flaw),
        ("complete 12 4, partial 12".into(), Some(Flaw::CutOff))
    );
}

/// Found by fuzzing.
#[test]
fn a_block_too_short_for_its_own_frame_is_damage() {
    let words: [u32; 10] =
        [0x0a0d_0d0a, 28, 0x1a2b_3c4d, 1, u32::MAX, u32::MAX, 28, 0x8000_0001, 4, 0];
    assert_eq!(read(&words.map(u32::to_le_bytes).concat()).1.flaw, Some(Flaw::Damaged));
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_damage_panics_or_makes_more_connections_than_packets(changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..40)) {
        let mut file = Script::new().whole().pcap(1, ethernet);
        for (place, byte) in changes {
            *place.get_mut(&mut file) = byte;
        }
        let mut connections = 0;
        let reading = Capture::open(&file[..]).map(|capture| capture.analyze(|_| {
            connections += 1;
            ControlFlow::Continue(())
        }));
        prop_assert!(connections <= reading.map_or(0, |reading| reading.packets));
    }
}
