//! Captures that wrap, join, cut or miss packets.

use pqshake_capture::Kind;
use pqshake_model::Side::{Client, Server};

use super::*;
use crate::builders::quic::*;
use crate::builders::{RAW_IP, pcap};
use crate::links::{fragmented, framings};
use crate::script::Script;

#[test]
fn links_tunnels_and_fragments_change_nothing_on_either_ip_version() {
    for is_ipv6 in [false, true] {
        let dialogue = start().with(|it| it.is_ipv6 = is_ipv6).whole();
        assert_eq!(outline(&dialogue), "complete 12");
        let mut script = Script::new();
        (script.packets, script.is_ipv6) = (dialogue.packets.clone(), is_ipv6);
        for (index, (link_type, frame)) in framings().into_iter().enumerate() {
            let file = script.pcap(link_type, frame);
            assert_eq!(script::read(&file).0, connections(&dialogue), "{index}");
        }
        assert_eq!(fragmented(script).connections(), connections(&dialogue));
    }
}

#[test]
fn a_client_may_use_a_tunnels_port() {
    for port in [1194, 1701, 2152, 4500, 4754, 4789, 6081, 8472, 51_820] {
        for serial in 0..8 {
            let dialogue = Dialogue::new(serial).with(|it| it.client_port = port).whole();
            assert_eq!(outline(&dialogue), "complete 12", "{port}");
        }
    }
}

#[test]
fn datagrams_that_offloading_joined_are_all_read() {
    let (mut dialogue, hello, answer) = (start(), hello(), answer(HYBRID));
    let [first, second] = [(0, &hello[..1300]), (1300, &hello[1300..])]
        .map(|(offset, data)| dialogue.seal(Client, &crypto(offset, data)));
    let mut dialogue =
        dialogue.send(11, Client, &[first, vec![0; 99], second, vec![0; 7]].concat());
    let [first, second] = [(0, &answer[..600]), (600, &answer[600..])]
        .map(|(offset, data)| dialogue.seal(Server, &crypto(offset, data)));
    let joined = [first, dialogue.handshake(Server), dialogue.short(Server), second].concat();
    assert_eq!(outline(&dialogue.send(23, Server, &joined).finish(27)), "complete 12");
}

#[test]
fn a_handshake_may_be_cut_into_files_after_any_packet() {
    let dialogue = start().ask(0).retry(5, b"retry").whole();
    for index in 2..dialogue.packets.len() {
        let (before, after) = dialogue.packets.split_at(index);
        let [first, second] = [before, after].map(|packets| pcap(RAW_IP, packets.to_vec()));
        assert_eq!(script::read_all(&[&first, &second]).0, connections(&dialogue), "{index}");
    }
}

#[test]
fn the_clients_side_alone_gives_its_offer() {
    let it = only(&without(&start().ask(0).retry(5, b"retry").whole(), &[5, 22, 23]));
    assert_eq!((it.kind, it.is_one_sided), (Kind::Partial, true));
    assert_eq!((it.offered, it.group), (vec![HYBRID], None));
}

#[test]
fn the_servers_side_alone_can_be_read_only_after_a_retry() {
    let it = only(&without(&start().whole(), &[10, 11, 27]));
    assert_eq!((it.kind, it.group, it.addresses.server.port()), (Kind::UnreadableQuic, None, 443));
    let it = only(&without(&start().retry(5, b"retry").whole(), &[10, 11, 27]));
    assert_eq!((it.kind, it.group, it.addresses.server.port()), (Kind::Partial, Some(HYBRID), 443));
}

#[test]
fn a_short_snap_length_is_told_of() {
    let cut = start().whole().with(|it| it.packets.iter_mut().for_each(|it| it.1.truncate(200)));
    let (connections, reading) = script::read(&cut.file());
    assert_eq!((&*script::outline(&connections), reading.snapped), ("QUIC that cannot be read", 5));
}

#[test]
fn half_a_client_hello_still_gives_the_keys() {
    let it = only(&without(&start().whole(), &[10]));
    assert_eq!((it.kind, it.group, it.supported_groups), (Kind::Partial, Some(HYBRID), None));
}

#[test]
fn there_is_no_time_if_the_capture_missed_a_hello_and_has_only_its_retransmission() {
    let asked_twice = start().ask(0).ask(10).initial(20, Server, &ack(0, 3));
    let dialogue = asked_twice.reply(22, HYBRID).finish(27);
    assert_eq!(outline(&dialogue), "complete 22");
    assert_eq!(outline(&without(&dialogue, &[1])), "complete");
    // Here the first was lost on its way, and the time is that of the hello that arrived.
    let lost = start().ask(0).ask(10).initial(20, Server, &ack(2, 3)).reply(22, HYBRID).finish(27);
    assert_eq!(outline(&without(&lost, &[0, 1])), "complete 12");

    let answered = start().ask(10).reply(22, HYBRID);
    let handshake = answered.handshake(Client);
    let dialogue = answered.send(25, Client, &handshake).reply(40, HYBRID).finish(50);
    assert_eq!(outline(&without(&dialogue, &[23])), "complete");
}

#[test]
fn an_answer_that_was_captured_before_its_question_makes_no_second_connection() {
    let dialogue = start().whole().with(|it| it.packets[..3].rotate_right(1));
    assert_eq!(outline(&dialogue), "partial");
}

#[test]
fn a_connection_on_both_sides_of_a_nat_counts_once() {
    const HOP_LIMIT: usize = 8;
    let mut outside = start().with(|it| it.client_port = 61_000).whole();
    outside.packets.iter_mut().for_each(|(_, packet)| packet[HOP_LIMIT] -= 1);
    let both = connections(&merged([start().whole(), outside]));
    assert_eq!(
        Vec::from_iter(both.iter().map(|it| it.kind.name())),
        ["complete", "seen again after NAT"]
    );
}
