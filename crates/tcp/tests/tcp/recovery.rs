use crate::scenario::Scenario;

#[test]
fn three_sacks_recover_a_middle_segment_at_once() {
    Scenario::new(300, &[8000]).losing("server:4").takes_as_linux_does(305.0).sends_from(
        150,
        "
        150 server ack 300
        150 server data 0..1448
        150 server data 1448..2896 LOST
        150 server data 2896..4344
        150 server data 4344..5792
        150 server data 5792..7240
        150 server data 7240..8000
        200 client ack 1448
        200 client ack 1448 sack 2896..4344
        200 client ack 1448 sack 2896..5792
        200 client ack 1448 sack 2896..7240
        200 client ack 1448 sack 2896..8000
        250 server data 1448..2896
        300 client ack 8000
        300 client data 300..380
        ",
    );
}

#[test]
fn one_sack_recovers_a_split_client_hello_after_the_reordering_window() {
    Scenario::new(1800, &[1000]).losing("client:3").takes_as_linux_does(335.0).sends_from(
        100,
        "
        100 client ack 0
        100 client data 0..1448 LOST
        100 client data 1448..1800
        150 server ack 0 sack 1448..1800
        229 client data 0..1448
        279 server ack 1800
        279 server data 0..1000
        329 client ack 1000
        329 client data 1800..1880
        ",
    );
}

#[test]
fn a_probe_elicits_the_sack_that_shows_a_lost_tail() {
    Scenario::new(300, &[4000]).losing("server:4,server:5").sends_from(
        151,
        "
        200 client ack 1448
        457 server data 2896..4000
        507 client ack 1448 sack 2896..4000
        557 server data 1448..2896
        607 client ack 4000
        607 client data 300..380
        ",
    );
}

#[test]
fn short_lost_segments_are_retransmitted_as_one() {
    Scenario::new(300, &[100, 200, 4000]).losing("server:3,server:4").sends_from(
        201,
        "
        250 server data 0..300
        300 client ack 4300
        300 client data 300..380
        ",
    );
}
