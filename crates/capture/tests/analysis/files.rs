use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use pqshake_capture::{Capture, Flaw};
use pqshake_model::Nanos;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::links::{ethernet, framings};
use crate::script::*;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

/// With one Ethernet interface that counts milliseconds from 100 seconds after 1970.
fn pcapng(script: &Script, block_type: u32, is_big_endian: bool) -> Vec<u8> {
    let number = |value: u64, bytes: usize| {
        let mut field = value.to_le_bytes()[..bytes].to_vec();
        if is_big_endian {
            field.reverse();
        }
        field
    };
    let block = |kind: u32, fields: &[(u64, usize)], data: &[u8]| {
        let mut body: Vec<u8> =
            fields.iter().flat_map(|(value, bytes)| number(*value, *bytes)).collect();
        body.extend(data);
        body.resize(body.len().next_multiple_of(4), 0);
        let length = number(body.len() as u64 + 12, 4);
        [number(kind.into(), 4), length.clone(), body, length].concat()
    };
    let mut file = block(0x0a0d_0d0a, &[(0x1a2b_3c4d, 4), (1, 2), (0, 2), (u64::MAX, 8)], &[]);
    let (resolution, offset) = ([(9, 2), (1, 2), (3, 1), (0, 3)], [(14, 2), (8, 2), (100, 8)]);
    file.extend(block(1, &[&[(1, 2), (0, 6)][..], &resolution, &offset, &[(0, 4)]].concat(), &[]));
    for (time, packet) in &script.packets {
        let frame = ethernet(packet);
        let length = (frame.len() as u64, 4);
        // The obsolete block counts drops where the enhanced one has more bits of its interface.
        let drops = u64::from(block_type == 2);
        let fields = [(0, 2), (drops, 2), (0, 4), (u64::from(*time), 4), length, length];
        file.extend(block(block_type, &fields[if block_type == 3 { 5 } else { 0 }..], &frame));
    }
    file
}

#[test]
fn every_pcapng_block_with_a_packet_is_read_in_both_byte_orders() {
    let script = Script::new().whole();
    let start = Some(Nanos::secs(100));
    for is_big_endian in [false, true] {
        for (block_type, expected, began) in
            [(6, "complete 12 4", start), (2, "complete 12 4", start), (3, "complete", None)]
        {
            let connections = read(&pcapng(&script, block_type, is_big_endian)).0;
            assert_eq!((&*outline(&connections), connections[0].began), (expected, began));
            assert_eq!(connections[0].legs.is_some(), began.is_some());
        }
        assert_eq!(skipped(&pcapng(&script, 0x204, is_big_endian)), "7 pcapng block type 0x204");
    }
}

#[test]
fn a_clock_that_runs_backwards_gives_no_times() {
    let mut script = Script::new().whole();
    script.packets[4].0 = 5;
    assert_eq!((&*script.outline(), script.connections()[0].lacks_times()), ("complete", true));
}

#[test]
fn an_offloaded_packet_may_have_no_length_in_its_header() {
    let no_length = |packet: &[u8]| [&packet[..2], &[0, 0], &packet[4..]].concat();
    assert_eq!(outline(&read(&Script::new().whole().pcap(RAW_IP, no_length)).0), "complete 12 4");
}

#[test]
fn a_short_snap_length_is_told_of() {
    let script = Script::new().whole();
    let (connections, reading) =
        read(&script.pcap(RAW_IP, |packet| packet[..packet.len().min(200)].into()));
    assert_eq!((outline(&connections), reading.snapped), ("partial".into(), 3));
    assert_eq!(connections[0].traffic.unwrap().client.packets, 4);
    let headers_only = script.pcap(RAW_IP, |packet| packet[..40].into());
    assert_eq!(outline(&read(&headers_only).0), "TCP whose data was not captured");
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
    fn no_damage_panics_or_makes_more_connections_than_packets(changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..40), framing in any::<prop::sample::Index>(), has_headers_only in any::<bool>()) {
        let (link_type, frame) = *framing.get(&framings());
        let length = if has_headers_only { 140 } else { usize::MAX };
        let mut file = Script::new().whole().pcap(link_type, |packet| frame(packet).into_iter().take(length).collect());
        for (index, byte) in changes {
            *index.get_mut(&mut file) = byte;
        }
        if Capture::open(&file[..]).is_ok() {
            let (connections, reading) = read(&file);
            prop_assert!(connections.len() as u64 <= reading.packets);
        }
    }
}
