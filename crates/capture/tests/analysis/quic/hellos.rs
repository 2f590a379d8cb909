//! What the Initials show, however the hellos are cut up.

use pqshake_capture::QuicDetails;
use pqshake_capture::quic_wire::{PacketKind, Version};
use pqshake_model::Side::{Client, Server};
use pqshake_model::Sides;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::builders::quic::*;
use crate::builders::tls::{retry_request, server_hello};

#[test]
fn each_version_gives_the_hellos_and_nothing_that_is_encrypted() {
    for version in [Version::V1, Version::V2, Version(0xff00_001d)] {
        let dialogue = start().with(|it| it.version = version).whole();
        assert_eq!(outline(&dialogue), "complete 12");
        let it = only(&dialogue);
        assert_eq!(it.quic, Some(QuicDetails { version, validation: Validation::None }));
        assert_eq!((it.group, it.version), (Some(HYBRID), Some(0x0304)));
        assert_eq!((it.offered, it.supported_groups), (vec![HYBRID], Some(vec![HYBRID, 0x1d])));
        assert_eq!(
            (it.server_name.unwrap(), it.addresses.server.port()),
            ("a.example".into(), 443)
        );
        assert_eq!(it.flight_bytes, Sides { client: Some(hello().len() as u32), server: None });
        assert_eq!((it.traffic, it.legs), (None, None));
    }
}

#[test]
fn a_hello_counts_from_the_packet_that_completes_it_and_not_from_a_retransmission() {
    let hello = hello();
    let dialogue = start()
        .initial(1, Client, &crypto(1000, &hello[1000..]))
        .initial(2, Client, &crypto(0, &hello[..999]))
        .initial(5, Client, &crypto(0, &hello[..1200]))
        .ask(15);
    assert_eq!(outline(&dialogue.reply(22, HYBRID).finish(27)), "complete 18");
}

#[test]
fn after_a_hello_retry_request_the_time_runs_from_the_first_hello_to_the_last() {
    let request = without_record(retry_request(0x18));
    let asked = start().ask(10).initial(20, Server, &crypto(0, &request));
    let asked = asked.initial(21, Client, &crypto(hello().len() as u64, &hello()));
    let it = only(&asked);
    assert_eq!((it.group, it.hello_retry, it.has_server_hello), (Some(0x18), true, false));

    let answered = asked.initial(31, Server, &crypto(request.len() as u64, &answer(0x18)));
    let dialogue = answered.finish(35);
    assert_eq!(outline(&dialogue), "complete 20");
    assert!(only(&dialogue).hello_retry);
}

#[test]
fn early_data_is_not_the_end_of_a_resumed_handshake() {
    let asked = start().ask(10);
    let early = asked.opaque(Client, PacketKind::ZeroRtt);
    let resuming = without_record(server_hello(HYBRID, &[(41, vec![0, 0])]));
    let answered = asked.send(12, Client, &early).initial(23, Server, &crypto(0, &resuming));
    assert_eq!(outline(&answered), "partial 12");
    let dialogue = answered.finish(27);
    assert_eq!((&*outline(&dialogue), only(&dialogue).resumed), ("complete 12", true));
}

#[test]
fn the_server_may_switch_to_a_compatible_version() {
    let asked = start().ask(10).initial(20, Server, &ack(0, 1));
    let dialogue = asked.with(|it| it.version = Version::V2).reply(22, HYBRID).finish(27);
    assert_eq!(outline(&dialogue), "complete 12");
    assert_eq!(only(&dialogue).quic.unwrap().version, Version::V2);
}

#[test]
fn an_attempt_that_version_negotiation_restarts_is_no_connection_of_its_own() {
    let asked = start().with(|it| it.version = Version::V2).ask(0);
    let refusal = asked.version_negotiation(Version::V1);
    let refused = asked.clone().send(5, Server, &refusal);
    assert_eq!(outline(&refused), "protocol-error");
    for serial in [1, 2] {
        assert_eq!(
            outline(&merged([refused.clone(), Dialogue::new(serial).whole()])),
            "complete 12"
        );
    }
    // A client ignores one that lists the version in use.
    let listing_its_own = asked.version_negotiation(Version::V2);
    assert_eq!(outline(&asked.send(5, Server, &listing_its_own)), "partial");
}

#[test]
fn an_early_draft_is_counted_but_not_read_and_other_udp_is_skipped() {
    let sent = |version| {
        let dialogue = start().with(|it| it.version = Version(version));
        let packet = dialogue.opaque(Client, PacketKind::Initial);
        dialogue.send(0, Client, &packet).send(1, Client, &packet)
    };
    assert_eq!(outline(&sent(0xff00_001b)), "QUIC that cannot be read");
    assert_eq!(script::skipped(&sent(0x1234_5678).file()), "2 UDP");
}

fn pieces() -> impl Strategy<Value = Vec<(usize, usize)>> {
    let length = hello().len();
    let cuts = prop::collection::vec(0..length, 0..40);
    let repeats = prop::collection::vec((0..length, 0..300_usize), 0..10);
    let all = (cuts, repeats).prop_map(move |(mut cuts, repeats)| {
        cuts.extend([0, length]);
        cuts.sort();
        let repeats = repeats.into_iter().map(|(start, size)| (start, length.min(start + size)));
        cuts.windows(2).map(|pair| (pair[0], pair[1])).chain(repeats).collect::<Vec<_>>()
    });
    all.prop_shuffle()
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn frames_may_be_split_shuffled_repeated_and_padded(pieces in pieces(), per_packet in 1..8_usize) {
        let (hello, mut dialogue) = (hello(), start());
        for pieces in pieces.chunks(per_packet) {
            let frame = |&(start, end): &(usize, usize)| [crypto(start as u64, &hello[start..end]), vec![0, 0, 1]].concat();
            dialogue = dialogue.initial(11, Client, &pieces.iter().flat_map(frame).collect::<Vec<_>>());
        }
        let dialogue = dialogue.reply(22, HYBRID).finish(27);
        prop_assert_eq!(outline(&dialogue), "complete 12");
        prop_assert_eq!(only(&dialogue).offered, [HYBRID]);
    }
}
