use crate::scenario::Scenario;

#[test]
fn a_lost_lone_client_hello_waits_for_the_probe() {
    Scenario::small().losing("client:3").takes_as_linux_does(535.0).sends_from(
        100,
        "
        100 client ack 0
        100 client data 0..300 LOST
        417 client data 0..300
        467 server ack 300
        467 server data 0..1000
        517 client ack 1000
        517 client data 300..380
        ",
    );
}

#[test]
fn a_client_hello_lost_again_and_again_backs_off() {
    let scenario = Scenario::small().on_linux_6_4();
    scenario.clone().losing("client:3").takes_as_linux_does(525.0);
    scenario.clone().losing("client:3,client:4").takes_as_linux_does(845.0);
    scenario.losing("client:3,client:4,client:5").takes_as_linux_does(1490.0).sends_from(
        100,
        "
        100 client ack 0
        100 client data 0..300 LOST
        417 client data 0..300 LOST
        737 client data 0..300 LOST
        1345 client data 0..300
        1395 server ack 300
        1395 server data 0..1000
        1445 client ack 1000
        1445 client data 300..380
        ",
    );
}

#[test]
fn a_server_flight_lost_again_and_again_backs_off() {
    let scenario = Scenario::small().on_linux_6_4();
    scenario.clone().losing("server:3").takes_as_linux_does(525.0);
    scenario.clone().losing("server:3,server:4").takes_as_linux_does(845.0);
    scenario.losing("server:3,server:4,server:5").takes_as_linux_does(1490.0).sends_from(
        150,
        "
        150 server ack 300
        150 server data 0..1000 LOST
        481 server data 0..1000 LOST
        801 server data 0..1000 LOST
        1409 server data 0..1000
        1459 client ack 1000
        1459 client data 300..380
        ",
    );
}

#[test]
fn a_lost_last_segment_waits_for_a_probe_timed_from_the_last_ack() {
    Scenario::new(300, &[4000]).losing("server:5").takes_as_linux_does(625.0).sends_from(
        150,
        "
        150 server ack 300
        150 server data 0..1448
        150 server data 1448..2896
        150 server data 2896..4000 LOST
        200 client ack 1448
        200 client ack 2896
        577 server data 2896..4000
        627 client ack 4000
        627 client data 300..380
        ",
    );
}

#[test]
fn after_a_timeout_the_window_starts_from_one_segment() {
    let whole_flight_and_probe = "server:3,server:4,server:5,server:6,server:7";
    Scenario::new(300, &[5000]).losing(whole_flight_and_probe).sends_from(
        151,
        "
        357 server data 4344..5000 LOST
        673 server data 0..1448
        723 client ack 1448
        773 server data 1448..2896
        773 server data 2896..4344
        823 client ack 2896
        823 client ack 4344
        873 server data 4344..5000
        923 client ack 5000
        923 client data 300..380
        ",
    );
}
