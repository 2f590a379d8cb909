use pqshake_model::Metric;
use pqshake_model::quic::QuicStack::Quinn;

use crate::scenario::Scenario;

fn early(bytes: u32) -> Scenario {
    Scenario::classical(Quinn, 300).with_early_response(bytes)
}

#[test]
fn a_request_in_a_0_rtt_packet_is_answered_with_the_first_flight() {
    early(500).sends_from(
        0,
        "0 client 1200 B: Initial 0 data 0..300
         0 client 98 B: 0-RTT 0 data 300..341
         50 server 1200 B: Initial 0 ack 0 data 0..90, Handshake 0 data 90..300, 1-RTT 0 new-ids
         50 server 535 B: 1-RTT 1 ack 0 data 300..800
         100 client 1200 B: Initial 1 ack 0, Handshake 0 ack 0 data 341..393, 1-RTT 1 ack 0 new-ids
         125 client 32 B: 1-RTT 2 ack 0-1",
    );
}

#[test]
fn the_answer_is_held_to_the_amplification_limit() {
    let [plain, with_token] =
        ["", "validation=token"].map(|axes| early(8_000).with(axes).time_ms(Metric::LastByte));
    assert_eq!([plain, with_token], [200.0, 100.0]);
}

#[test]
fn early_data_is_sent_again_after_a_retry_or_a_loss() {
    let first_byte = |axes| early(500).with(axes).time_ms(Metric::FirstByte);
    assert_eq!(["", "validation=retry", "drop=client:2"].map(first_byte), [100.0, 200.0, 300.0]);
}
