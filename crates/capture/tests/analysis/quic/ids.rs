//! Retries, changes of connection ID, and connections that share their ports.

use pqshake_model::Side::{Client, Server};

use super::*;
use crate::builders::quic::*;

fn retried() -> Dialogue {
    start().ask(0).retry(5, b"first retry").whole()
}

#[test]
fn a_retry_changes_the_keys_and_its_round_trip_counts() {
    assert_eq!(outline(&retried()), "complete 22");
    assert_eq!(only(&retried()).validation(), Validation::Retry);
    assert_eq!(outline(&start().ask(0).retry(5, b"").whole()), "complete 22");
}

#[test]
fn a_token_from_an_earlier_connection_is_no_retry() {
    let returning = start().with(|it| it.token = b"earlier".into());
    assert_eq!(only(&returning.clone().whole()).validation(), Validation::Token);
    assert_eq!(only(&returning.ask(0).retry(5, b"retry").whole()).validation(), Validation::Retry);
}

#[test]
fn the_client_follows_any_one_of_several_retries_or_none() {
    let other = start().retry_packet(b"second retry");
    for time in [4, 6] {
        let dialogue = merged([retried(), start().send(time, Server, &other)]);
        assert_eq!(outline(&dialogue), "complete 22");
    }
    let ignored = merged([start().whole(), start().send(15, Server, &other)]);
    assert_eq!(
        (&*outline(&ignored), only(&ignored).validation()),
        ("complete 12", Validation::None)
    );
}

#[test]
fn pieces_of_the_hellos_before_and_after_a_retry_are_not_mixed() {
    let stale = start().initial(0, Client, &crypto(1300, &[0xff; 2000]));
    let late = stale.clone().with(|it| it.packets.clear()).initial(
        10,
        Client,
        &crypto(1300, &[0xff; 2000]),
    );
    let dialogue = merged([stale.retry(5, b"first retry").whole(), late]);
    assert_eq!((&*outline(&dialogue), only(&dialogue).offered), ("complete 12", vec![HYBRID]));
}

#[test]
fn a_retry_that_the_capture_lacks_makes_no_second_connection_and_no_time() {
    let dialogue = without(&retried(), &[5]);
    assert_eq!(
        (&*outline(&dialogue), only(&dialogue).validation()),
        ("complete", Validation::Retry)
    );
}

#[test]
fn connection_ids_may_be_empty() {
    for sides in [&[Client][..], &[Server], &[Client, Server]] {
        let empty = |serial| {
            Dialogue::new(serial).with(|it| sides.iter().for_each(|side| it.ids[*side].clear()))
        };
        let next = empty(2).ask(30).reply(40, 0x1d).finish(50);
        assert_eq!(outline(&merged([empty(1).whole(), next])), "complete 12, complete 10");
    }
}

#[test]
fn interleaved_connections_on_the_same_ports_are_kept_apart() {
    for has_client_ids in [true, false] {
        let dialogues = (1..=5).map(|serial| {
            let dialogue =
                Dialogue::new(serial).with(|it| it.ids.client.retain(|_| has_client_ids));
            dialogue.ask(10).reply(30 - serial, serial as u16).finish(40 + serial)
        });
        let all = merged(dialogues);
        assert_eq!(
            outline(&all),
            "complete 19, complete 18, complete 17, complete 16, complete 15"
        );
        assert!(connections(&all).iter().map(|it| it.group.unwrap()).eq(1..=5));
    }
}

#[test]
fn a_new_id_in_a_short_header_counts_only_if_no_other_connection_could_have_sent_it() {
    let answered = start().ask(10).reply(22, HYBRID);
    let (finished, unknown) = (answered.handshake(Client), Dialogue::new(9).short(Client));
    let moved = answered.send(27, Client, &finished).send(28, Client, &unknown);
    assert_eq!(outline(&moved), "complete 12");

    let from_before_the_capture = start().send(15, Client, &unknown);
    assert_eq!(outline(&merged([moved.clone(), from_before_the_capture])), "partial 12");
    let earlier = Dialogue::new(9).ask(0).reply(2, HYBRID).finish(4);
    assert_eq!(outline(&merged([moved, earlier])), "complete 2, partial 12");
}

#[test]
fn late_copies_open_no_connection_but_a_replay_does() {
    let later = |delay| retried().with(|it| it.packets.iter_mut().for_each(|it| it.0 += delay));
    for delay in [0, 1, 100] {
        let dialogue = merged([retried(), later(delay)]);
        assert_eq!(
            (&*outline(&dialogue), &*script::skipped(&dialogue.file())),
            ("complete 22", "")
        );
    }
    assert_eq!(outline(&merged([retried(), later(5000)])), "complete 22, complete 22");
}
