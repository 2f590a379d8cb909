//! Packets that are captured twice, and packets that their receiver would not accept.

use pqshake_model::Side::{Client, Server};

use crate::links::{snap, wifi};
use crate::script::*;

/// Each packet, and then what `copy` makes of it `delay` milliseconds later.
fn with_copies(script: &Script, delay: u32, copy: impl Fn(&mut Vec<u8>)) -> Script {
    let mut both = script.clone();
    for (time, mut packet) in script.packets.clone() {
        copy(&mut packet);
        both.packets.push((time + delay, packet));
    }
    both.packets.sort_by_key(|(time, _)| *time);
    both
}

fn forward(packet: &mut [u8]) {
    packet[8] -= 1;
}

#[test]
fn a_packet_that_is_captured_twice_counts_once() {
    let script = Script::new().whole();
    let mirrored = with_copies(&script, 0, |_| {});
    assert_eq!(mirrored.connections(), script.connections());
    assert_eq!(skipped(&mirrored.file()), "6 duplicates");
    let queued = with_copies(&script, 2, |packet| forward(packet));
    assert_eq!(queued.connections(), script.connections());
}

#[test]
fn so_does_a_connection_that_is_written_whole_for_each_interface_in_turn() {
    let mutual = Script::new().open().hellos().send(27, Client, &encrypted(&[900, 100, FINISHED]));
    for script in [Script::new().whole(), mutual] {
        let mut both = script.clone();
        both.packets.iter_mut().for_each(|(_, packet)| forward(packet));
        both.packets.extend(script.packets.clone());
        assert_eq!(both.connections(), script.connections());
    }
}

#[test]
fn a_copy_is_known_by_its_interface_or_by_the_radios_retry_flag() {
    // The copy is marked in its checksum, which the framing then shows in its own way.
    let script = Script::new().whole();
    let marked = with_copies(&script, 2, |packet| packet[10..12].fill(0));
    let is_copy = |packet: &[u8]| u8::from(packet[10..12] == [0, 0]);
    let cooked = marked.pcap(276, |packet| {
        [&[8, 0, 0, 0, 0, 0, 0, is_copy(packet)][..], &[0; 12], packet].concat()
    });
    let retried =
        marked.pcap(105, |packet| [wifi([8, 8 * is_copy(packet)], &[]), snap(packet)].concat());
    assert_eq!([read(&cooked).0, read(&retried).0], [script.connections(), script.connections()]);
}

#[test]
fn a_retransmission_counts_even_if_no_bit_of_it_differs() {
    let mut script = Script::new().whole();
    let (once, hello) =
        (script.connections()[0].traffic.unwrap().client, script.packets[3].1.clone());
    script.packets.insert(4, (16, hello.clone()));
    for script in [with_copies(&script, 0, |packet| forward(packet)), script] {
        let twice = script.connections()[0].traffic.unwrap().client;
        assert_eq!(
            (twice.packets, twice.ip_bytes),
            (once.packets + 1, once.ip_bytes + hello.len() as u64)
        );
    }
}

#[test]
fn a_packet_that_offloading_splits_between_interfaces_counts_once() {
    let (mut script, hello) = (Script::new().whole(), record(22, &client_hello(4)));
    let once = script.connections();
    let split =
        Script::new().open().send(12, Client, &hello[..1000]).send(12, Client, &hello[1000..]);
    script.packets.splice(4..4, split.packets[3..].iter().cloned());
    script.packets[4..6].iter_mut().for_each(|(_, packet)| forward(packet));
    assert_eq!(script.connections(), once);
}

#[test]
fn a_connection_that_is_seen_before_and_after_nat_is_one_handshake() {
    let (mut script, mut translated) = (Script::new().whole(), Script::new().with_port(7).whole());
    translated.packets.iter_mut().for_each(|(_, packet)| forward(packet));
    script.packets.extend(translated.packets);
    script.packets.sort_by_key(|(time, _)| *time);
    assert_eq!(script.outline(), "seen again after NAT, complete 12 4");
}

#[test]
fn a_reset_is_believed_only_within_the_window() {
    let reset = |offset: i32| {
        let asked = Script::new().open().send(11, Client, &record(22, &client_hello(4)));
        asked.skip(Server, offset).flagged(15, Server, "RA", &[]).skip(Server, -offset)
    };
    // The client's window is 1,000 bytes.
    let outcomes = [-1, 0, 999, 1000, 1 << 30].map(|offset| reset(offset).outline());
    assert_eq!(outcomes, ["partial", "reset", "reset", "partial", "partial"]);
    assert_eq!(skipped(&reset(1000).file()), "1 resets outside the window");

    for offset in [-1, 999, 1 << 30] {
        let answered = reset(offset).send(23, Server, &server_hello(1, &[]));
        assert_eq!(answered.outline(), "partial 12");
        assert_eq!(answered.send(27, Client, &encrypted(&[FINISHED])).outline(), "complete 12 4");
    }
}

#[test]
fn nor_is_a_close_outside_the_window() {
    let after_hellos = Script::new().open().hellos();
    assert_eq!(after_hellos.clone().flagged(30, Server, "FA", &[]).outline(), "closed 12");
    assert_eq!(
        after_hellos.skip(Server, 1 << 30).flagged(30, Server, "FA", &[]).outline(),
        "partial 12"
    );
}
