use pqshake_capture::{MAX_OPEN_FLOWS, Vantage};
use pqshake_model::Side::{Client, Server};

use crate::script::*;

#[test]
fn a_plain_handshake_is_timed_and_described() {
    let script =
        Script::new().whole().send(40, Server, &encrypted(&[200])).flagged(41, Client, "FA", &[]);
    assert_eq!(script.outline(), "complete 12 4");
    let connection = &script.connections()[0];
    assert_eq!((connection.group, &connection.offered[..]), (Some(0x11ec), &[0x11ec][..]));
    assert_eq!(connection.server_name.as_deref(), Some("a.example"));
    assert_eq!(connection.legs.map(|legs| legs.vantage()), Some(Vantage::Client));
    assert_eq!(
        connection.flight_bytes.server,
        Some((server_hello(0, &[]).len() + 1076 + 20) as u32)
    );
}

#[test]
fn a_hello_counts_from_the_packet_that_completes_it_however_it_is_cut_and_ordered() {
    let hello: Vec<u8> = client_hello(4).chunks(700).flat_map(|part| record(22, part)).collect();
    for has_opening in [true, false] {
        let script = if has_opening { Script::new().open() } else { Script::new() };
        let first = script.packets.len();
        let mut script = script
            .send(15, Client, &hello[..9])
            .send(11, Client, &hello[9..1000])
            .send(12, Client, &hello[1000..]);
        script.packets[first..].rotate_left(1);
        script.packets.push((16, script.packets[first].1.clone()));
        let script = script.send(23, Server, &server_hello(0xabcd, &[]));
        let script = script.send(27, Client, &encrypted(&[FINISHED]));
        assert_eq!(
            (script.outline(), script.connections()[0].group),
            ("complete 8 4".into(), Some(0xabcd))
        );
    }
}

#[test]
fn tls_is_found_after_a_preamble_even_within_its_segment() {
    let script = Script::new().open().send(10, Server, b"220 mail\r\n");
    let script = script.send(10, Client, b"STARTTLS\r\n").send(10, Server, b"220 go\r\n");
    assert_eq!(
        script.hellos().send(27, Client, &encrypted(&[FINISHED])).outline(),
        "complete 12 4"
    );

    let hello = record(22, &client_hello(4));
    let script = Script::new()
        .open()
        .send(10, Client, &[b"PROXY TCP4\r\n", &hello[..3]].concat())
        .send(11, Client, &hello[3..]);
    let script =
        script.send(23, Server, &server_hello(1, &[])).send(27, Client, &encrypted(&[FINISHED]));
    assert_eq!(
        (script.outline(), script.connections()[0].flight_bytes.client),
        ("complete 12 4".into(), Some(hello.len() as u32))
    );
}

#[test]
fn an_encrypted_alert_is_not_finished() {
    let after_hellos = Script::new().open().hellos();
    assert_eq!(after_hellos.clone().send(27, Client, &encrypted(&[ALERT])).outline(), "alert 12");
    let padded = after_hellos
        .send(27, Client, &encrypted(&[512]))
        .flagged(27, Client, "FA", &[])
        .flagged(37, Server, "FA", &[]);
    assert_eq!(padded.outline(), "partial 12");
}

#[test]
fn finished_is_found_behind_a_clients_certificate_or_in_one_record_with_it() {
    let after_hellos = Script::new().open().hellos();
    let apart = after_hellos.clone().send(27, Client, &encrypted(&[16_401, 3000]));
    let apart = apart.send(28, Client, &encrypted(&[2500]));
    assert_eq!(apart.outline(), "partial 12");
    assert_eq!(apart.send(30, Client, &encrypted(&[FINISHED])).outline(), "complete 12 7");
    let together =
        after_hellos.send(27, Client, &encrypted(&[3000])).send(28, Client, &encrypted(&[80]));
    assert_eq!(together.send(40, Server, &encrypted(&[200])).outline(), "complete 12 4");
}

#[test]
fn early_data_is_not_finished() {
    let script = Script::new().open().send(11, Client, &record(22, &client_hello(4)));
    let script = script.send(24, Client, &encrypted(&[FINISHED]));
    let mut script = script.send(23, Server, &server_hello(0x1d, &[(41, vec![0, 0])]));
    script.packets.swap(4, 5);
    let script = script.send(33, Client, &encrypted(&[21, FINISHED]));
    assert_eq!(
        (script.outline(), script.connections()[0].resumed),
        ("complete 12 10".into(), true)
    );
}

#[test]
fn a_retry_is_timed_from_the_first_hello_to_the_last() {
    let hello = record(22, &client_hello(4));
    let script = Script::new().open().send(11, Client, &hello);
    let script = script.send(21, Server, &retry_request(0x17)).send(22, Client, &hello);
    let script =
        script.send(33, Server, &server_hello(0x17, &[])).send(35, Client, &encrypted(&[FINISHED]));
    assert_eq!(
        (script.outline(), script.connections()[0].hello_retry),
        ("complete 22 2".into(), true)
    );
}

#[test]
fn what_is_no_complete_handshake_is_called_by_its_name() {
    let asked = || Script::new().open().send(11, Client, &record(22, &client_hello(4)));
    let mut missing_reply = Script::new().whole().flagged(50, Client, "RA", &[]);
    missing_reply.packets.remove(4);
    let later = Script::new().with_port(1).flagged(200_000, Client, "S", &[]);
    let mut silent = asked();
    silent.packets.extend(later.packets);
    for (script, name) in [
        (asked(), "partial"),
        (missing_reply, "partial"),
        (silent, "timeout, TCP without TLS"),
        (asked().send(21, Server, &record(21, &[2, 40])), "alert"),
        (asked().flagged(21, Server, "RA", &[]), "reset"),
        (asked().flagged(21, Server, "FA", &[]), "closed"),
        (asked().send(21, Server, &old_server_hello()), "TLS 1.2 or older"),
        (Script::new().open().send(11, Client, &record(22, &client_hello(3))), "TLS 1.2 or older"),
        (Script::new().send(1, Server, &encrypted(&[99])), "TLS begun before the capture"),
        (Script::new().open().send(11, Client, b"GET / HTTP/1.1\r\n\r\n"), "TCP without TLS"),
    ] {
        let outline = script.outline();
        assert!(outline.starts_with(name) && !outline.contains("complete"), "{name}: {outline}");
    }
}

#[test]
fn ports_may_be_used_again() {
    assert_eq!(
        Script::new().open().hellos().whole().whole().outline(),
        "partial 12, complete 12 4, complete 12 4"
    );
}

#[test]
fn a_flood_of_syns_is_given_up_and_a_later_handshake_still_found() {
    let mut flood = Script::new();
    for client_port in 0..=MAX_OPEN_FLOWS as u16 {
        flood = flood.with_port(client_port).flagged(0, Client, "S", &[]);
    }
    let (connections, _, totals) = read_all(&[&flood.with_port(60_000).whole().file()]);
    assert_eq!(
        (connections.len(), totals.crowded_out),
        (MAX_OPEN_FLOWS + 2, MAX_OPEN_FLOWS as u64 / 2 + 1)
    );
    assert!(outline(&connections).contains("complete 12 4"));
}
