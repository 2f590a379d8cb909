//! What follows the hellos: client certificates, early data, and what is not TLS 1.3 after all.

use pqshake_model::Side::{self, Client, Server};

use crate::script::*;

const EMPTY_CERTIFICATE: usize = 25;
const END_OF_EARLY_DATA: usize = 21;
const TICKET: usize = 200;

/// After the hellos, each record comes in a packet of its own, 10 ms after the one before.
fn then(mut script: Script, records: &[(Side, usize)]) -> Script {
    for (index, (from, length)) in (0..).zip(records) {
        script = script.send(33 + 10 * index, *from, &encrypted(&[*length]));
    }
    script
}

fn with_certificate() -> Script {
    Script::new().open().hellos().send(27, Client, &encrypted(&[900, 100, FINISHED]))
}

#[test]
fn a_clients_certificate_stands_unless_the_server_refuses_it() {
    for (records, expected) in [
        (&[][..], "complete 12 4"),
        (&[(Server, TICKET), (Server, ALERT)], "complete 12 4"),
        (&[(Server, ALERT)], "alert 12 4"),
        (&[(Client, 500), (Server, ALERT)], "alert 12 4"),
        // This may be a refusal, or the answer to the client's close_notify.
        (&[(Client, ALERT), (Server, ALERT)], "partial 12 4"),
    ] {
        assert_eq!(then(with_certificate(), records).outline(), expected, "{records:?}");
    }
    let idle = with_certificate().send(60_000, Server, &encrypted(&[ALERT]));
    assert_eq!(idle.outline(), "complete 12 4");
    let closed = with_certificate().send(500, Client, &encrypted(&[ALERT]));
    assert_eq!(closed.send(510, Server, &encrypted(&[ALERT])).outline(), "complete 12 4");
    assert_eq!(with_certificate().flagged(40, Server, "RA", &[]).outline(), "partial 12 4");
    assert_eq!(with_certificate().flagged(40, Client, "RA", &[]).outline(), "complete 12 4");
}

#[test]
fn a_server_may_refuse_a_client_that_has_no_certificate_but_not_one_that_it_did_not_ask() {
    let after_hellos = Script::new().open().hellos();
    let asked = [(Client, EMPTY_CERTIFICATE), (Client, FINISHED), (Server, ALERT)];
    assert_eq!(then(after_hellos.clone(), &asked).outline(), "alert 12 20");
    assert_eq!(then(after_hellos, &asked[1..]).outline(), "complete 12 10");
}

#[test]
fn split_or_padded_records_give_the_time_of_finished_or_none() {
    for (lengths, expected) in [
        (&[1041, 1041, 1041, 364, 1041, 262, FINISHED][..], "complete 12 70"),
        (&[1017, 517, 1017, 300, FINISHED], "complete 12 50"),
        // Finished shares the last record, or is padded.
        (&[1041, 1041, 400], "complete 12"),
        (&[4113, 400], "complete 12"),
        (&[1040, 528, 272], "complete 12"),
    ] {
        let records: Vec<_> = lengths.iter().map(|length| (Client, *length)).collect();
        let after_hellos = Script::new().open().hellos();
        let unanswered = then(after_hellos.clone(), &records[..records.len() - 1]);
        assert_eq!(unanswered.outline(), "partial 12");
        let apart = then(after_hellos.clone(), &[&records[..], &[(Server, TICKET)]].concat());
        assert_eq!(apart.outline(), expected, "{lengths:?}");
        let at_once = then(after_hellos.send(27, Client, &encrypted(lengths)), &[(Server, TICKET)]);
        assert_eq!(at_once.outline(), "complete 12 4");
    }
}

#[test]
fn a_server_may_answer_early_data_and_close_before_finished() {
    let hello = client_hello_with(&[(43, vec![2, 3, 4]), (42, Vec::new())]);
    let resumed = Script::new().open().send(11, Client, &record(22, &hello));
    let resumed = resumed.send(23, Server, &server_hello(0x1d, &[(41, vec![0, 0])]));
    let records = [(Client, 300), (Server, 500), (Server, ALERT), (Client, END_OF_EARLY_DATA)];
    let script = then(resumed, &records).send(73, Client, &encrypted(&[FINISHED]));
    assert_eq!(script.outline(), "complete 12 50");
}

#[test]
fn one_direction_alone_shows_no_failure() {
    let asked = Script::new().open().send(11, Client, &record(22, &client_hello(4)));
    for (mut script, host) in [
        (asked.clone().send(21, Server, &record(21, &[2, 40])), 1),
        (asked.send(21, Client, &record(21, &[2, 40])), 2),
        (then(Script::new().whole(), &[(Server, ALERT)]), 1),
        (then(Script::new().whole(), &[(Client, ALERT)]), 2),
    ] {
        script.packets.retain(|(_, packet)| packet[12] == host);
        assert_eq!((&*script.outline(), script.connections()[0].is_one_sided), ("partial", true));
    }
}

#[test]
fn versions_are_told_apart() {
    let asked = |versions: &[u8]| {
        let list = [&[versions.len() as u8], versions].concat();
        Script::new().open().send(11, Client, &record(22, &client_hello_with(&[(43, list)])))
    };
    for version in [[0x7f, 28], [0xfb, 26]] {
        let answered = asked(&version).send(23, Server, &server_hello(1, &[(43, version.into())]));
        let script = answered.send(27, Client, &encrypted(&[FINISHED]));
        assert_eq!(script.outline(), "complete 12 4");
        assert_eq!(script.connections()[0].draft(), Some(u16::from_be_bytes(version)));
    }
    let other = "early draft of TLS 1.3 or unknown version";
    let draft_18 = || asked(&[0x7f, 18, 3, 3]);
    assert_eq!(draft_18().outline(), other);
    assert_eq!(draft_18().send(23, Server, &record(22, &[2, 0, 0, 2, 0x7f, 18])).outline(), other);
    assert_eq!(draft_18().send(23, Server, &old_server_hello()).outline(), "TLS 1.2 or older");
    assert_eq!(asked(&[0x2a, 0x2a, 3, 3]).outline(), "TLS 1.2 or older");
    // A resumed client of TLS 1.2 shows nothing but its encrypted Finished.
    let finished = [record(20, &[1]), record(22, &[0; 40])].concat();
    assert_eq!(asked(&[3, 4, 3, 3]).send(23, Client, &finished).outline(), "TLS 1.2 or older");
}

#[test]
fn tls_in_another_protocols_frames_is_other_tcp_and_a_wrong_answer_is_an_error() {
    let framed = |bytes: &[u8]| [&[0x12, 1, 9, 9, 0, 0, 1, 0], bytes].concat();
    let hello = record(22, &client_hello(4));
    let script = Script::new().open().send(11, Client, &framed(&hello));
    let script = script.send(23, Server, &framed(&server_hello(1, &[])));
    let script = script.send(27, Client, &framed(&encrypted(&[FINISHED])));
    assert_eq!(script.connections()[0].kind.name(), "TCP without TLS");

    let asked = Script::new().open().send(11, Client, &hello);
    let refused = asked.clone().send(21, Server, b"HTTP/1.1 400 Bad Request\r\n\r\n");
    assert_eq!(refused.flagged(21, Server, "FA", &[]).outline(), "protocol-error");
    let broken = asked.send(23, Server, &[server_hello(1, &[]), framed(&[])].concat());
    assert_eq!(broken.outline(), "protocol-error 12");
}
