use pqshake_model::tcp::SegmentKind;
use pqshake_model::{Nanos, Outcome};

use crate::scenario::{Scenario, segment};

#[test]
fn a_clean_handshake_takes_two_round_trips() {
    Scenario::small().takes_as_linux_does(200.0).sends_from(
        0,
        "
        0 client syn
        50 server syn-ack
        100 client ack 0
        100 client data 0..300
        150 server ack 300
        150 server data 0..1000
        200 client ack 1000
        200 client data 300..380
        ",
    );
}

#[test]
fn a_lost_syn_costs_a_second() {
    Scenario::small().losing("client:1").takes_as_linux_does(1210.0).sends_from(
        0,
        "
        0 client syn LOST
        1025 client syn
        1075 server syn-ack
        1125 client ack 0
        1125 client data 0..300
        1175 server ack 300
        1175 server data 0..1000
        1225 client ack 1000
        1225 client data 300..380
        ",
    );
}

#[test]
fn before_6_5_a_second_lost_syn_costs_two_more() {
    let scenario = Scenario::small().on_linux_6_4().losing("client:1,client:2");
    scenario.takes_as_linux_does(3240.0).sends_from(
        0,
        "
        0 client syn LOST
        1025 client syn LOST
        3041 client syn
        3091 server syn-ack
        3141 client ack 0
        3141 client data 0..300
        3191 server ack 300
        3191 server data 0..1000
        3241 client ack 1000
        3241 client data 300..380
        ",
    );
}

#[test]
fn after_a_lost_syn_the_servers_timer_recovers_a_lost_syn_ack() {
    let scenario = Scenario::small().on_linux_6_4().losing("client:1,server:1");
    scenario.takes_as_linux_does(2225.0).sends_from(
        0,
        "
        0 client syn LOST
        1025 client syn
        1075 server syn-ack LOST
        2081 server syn-ack
        2131 client ack 0
        2131 client data 0..300
        2181 server ack 300
        2181 server data 0..1000
        2231 client ack 1000
        2231 client data 300..380
        ",
    );
}

#[test]
fn the_client_hello_replaces_a_lost_handshake_ack() {
    Scenario::small().losing("client:2").takes_as_linux_does(200.0);
}

fn syn_seconds(scenario: Scenario) -> Vec<u64> {
    let (sample, packets) =
        scenario.over("loss 100%").with(|cell| cell.timeout = Nanos::LIMIT).run(0);
    assert_eq!(sample.outcome, Outcome::Timeout);
    // The nearest power of two, since long timers are up to an eighth late.
    let wait = |pair: &[pqshake_model::Packet]| {
        1 << (pair[1].sent - pair[0].sent).as_secs().log2().round() as u32
    };
    packets.windows(2).map(wait).collect()
}

#[test]
fn syn_retries_are_linear_at_first_and_then_given_up() {
    assert_eq!(syn_seconds(Scenario::small()), [1, 1, 1, 1, 1, 2, 4, 8, 16, 32]);
    assert_eq!(syn_seconds(Scenario::small().on_linux_6_4()), [1, 2, 4, 8, 16, 32]);
}

#[test]
fn a_server_that_has_given_up_resets_the_connection() {
    let all_for_70_seconds: Vec<String> =
        (2..=16).map(|number| format!("client:{number}")).collect();
    let (sample, packets) = Scenario::small().losing(&all_for_70_seconds.join(",")).run(0);
    let syn_acks = packets.iter().filter(|packet| segment(packet).kind == SegmentKind::SynAck);
    assert_eq!((sample.outcome, syn_acks.count()), (Outcome::Reset, 6));
}
