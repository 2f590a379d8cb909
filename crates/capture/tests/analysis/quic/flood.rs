//! What a flood of Initials can make the analysis hold. A connection is held until it is reported.

use std::ops::ControlFlow;

use pqshake_capture::quic_wire::MAX_VARINT;
use pqshake_capture::{Analysis, Capture, Kind, MAX_OPEN_FLOWS, MAX_QUIC_FLOWS_ON_PORTS};
use pqshake_model::Outcome;
use pqshake_model::Side::Client;

use super::*;
use crate::builders::quic::*;

const MAX_HELD_BYTES: usize = 48 << 20;

/// Sends the frames from each of `count` clients, and gives the most that were held at one time.
/// A handshake after the flood must still be read.
fn most_held(count: u32, port: fn(u32) -> u16, frames: &[u8]) -> usize {
    const BATCH: u32 = 100;
    let (mut analysis, mut reported, mut most) = (Analysis::default(), 0, 0);
    for batch in 0..count / BATCH {
        let clients = (batch * BATCH..(batch + 1) * BATCH).map(|serial| {
            let dialogue = Dialogue::new(serial).with(|it| it.client_port = port(serial));
            dialogue.initial(batch, Client, frames)
        });
        analysis.read(Capture::open(&merged(clients).file()[..]).unwrap(), |connection| {
            assert_eq!(connection.kind, Kind::Partial);
            reported += 1;
            ControlFlow::Continue(())
        });
        most = most.max(((batch + 1) * BATCH - reported) as usize);
    }
    let mut kinds = Vec::new();
    let mut keep = |connection: Connection| {
        kinds.push(connection.kind);
        ControlFlow::Continue(())
    };
    let honest = Dialogue::new(count).ask(count).reply(count + 5, HYBRID).finish(count + 9);
    analysis.read(Capture::open(&honest.file()[..]).unwrap(), &mut keep);
    let totals = analysis.finish(keep);
    assert_eq!(reported + kinds.len() as u32, count + 1);
    assert!(kinds.contains(&Kind::Ended(Outcome::Complete)));
    assert!(reported > 0 && totals.crowded_out >= reported.into());
    most
}

fn any_port(serial: u32) -> u16 {
    1024 + (serial % 60_000) as u16
}

#[test]
fn small_initials_are_limited_by_their_number() {
    let held = most_held(120_000, any_port, &crypto(0, &hello()[..8]));
    assert!((MAX_OPEN_FLOWS / 2..=MAX_OPEN_FLOWS).contains(&held), "{held}");
}

#[test]
fn hellos_that_never_finish_are_limited_by_their_bytes() {
    let endless = [&[1, 3, 0, 0][..], &[7; 8000]].concat();
    for offset in [0, 200_000] {
        let held = most_held(15_000, any_port, &crypto(offset, &endless)) * endless.len();
        assert!((MAX_HELD_BYTES / 2..=MAX_HELD_BYTES).contains(&held), "{held}");
    }
}

#[test]
fn scattered_bytes_are_charged_for_their_bookkeeping() {
    let frames: Vec<u8> = (1..=100).flat_map(|index| crypto(2 * index, &[7])).collect();
    let pieces = most_held(15_000, any_port, &frames) * 100;
    assert!(pieces * size_of::<(u32, Vec<u8>)>() <= MAX_HELD_BYTES, "{pieces}");
}

#[test]
fn data_at_huge_offsets_is_not_kept() {
    let offsets = [1 << 20, 1 << 32, MAX_VARINT - 1000, MAX_VARINT];
    let frames = offsets.map(|offset| crypto(offset, &[7; 1000])).concat();
    assert_eq!(most_held(60_000, any_port, &frames), most_held(60_000, any_port, &[1]));
}

#[test]
fn one_pair_of_ports_has_a_limit_of_its_own() {
    assert_eq!(most_held(3000, |_| 50_000, &crypto(0, &hello()[..8])), MAX_QUIC_FLOWS_ON_PORTS);
}
