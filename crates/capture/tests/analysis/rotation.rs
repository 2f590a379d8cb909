//! One capture in several files.

use pqshake_model::Side::Client;

use crate::script::*;

fn cut(script: &Script, index: usize) -> [Vec<u8>; 2] {
    let (before, after) = script.packets.split_at(index);
    [before, after].map(|packets| {
        let mut part = script.clone();
        part.packets = packets.into();
        part.file()
    })
}

#[test]
fn a_handshake_may_be_cut_after_any_packet() {
    let script = Script::new().whole();
    for index in 1..script.packets.len() {
        let [first, second] = cut(&script, index);
        assert_eq!(read_all(&[&first, &second]).0, script.connections(), "{index}");
    }
}

#[test]
fn captures_that_overlap_in_time_are_not_joined() {
    let script = Script::new().whole();
    let [half, _] = cut(&script, 5);
    let connections = read_all(&[&half, &script.file()]).0;
    assert_eq!((&*outline(&connections), connections[1].file), ("partial 12, complete 12 4", 1));
}

#[test]
fn silence_across_files_is_a_timeout_only_if_the_capture_is_seen_to_go_on() {
    let asked = Script::new().with_port(1).open().send(11, Client, &record(22, &client_hello(4)));
    let outcome = |second: Vec<(u32, Vec<u8>)>| {
        let mut script = asked.clone();
        script.packets.extend(Script::new().whole().packets[..4].iter().cloned());
        script.packets.sort_by_key(|(time, _)| *time);
        script.packets.extend(second);
        script
            .packets
            .extend(Script::new().with_port(2).flagged(200_000, Client, "S", &[]).packets);
        let [first, second] = cut(&script, 8);
        let connections = read_all(&[&first, &second]).0;
        connections.iter().find(|each| each.addresses.client.port() == 1).unwrap().kind.name()
    };
    assert_eq!(outcome(Script::new().whole().packets.split_off(4)), "timeout");
    assert_eq!(
        outcome(Script::new().with_port(3).flagged(20, Client, "S", &[]).packets),
        "partial"
    );
    assert_eq!(outcome(Vec::new()), "partial");
}
