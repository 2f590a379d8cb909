//! Outcomes, from what QUIC leaves in the clear.

use pqshake_model::Side::{Client, Server};

use super::*;
use crate::builders::quic::*;

/// The capture goes on for long after it.
fn then_silence(dialogue: Dialogue) -> String {
    outline(&dialogue.with(|it| it.client_port = 1).send(200_000, Client, b"other"))
}

#[test]
fn a_close_in_an_initial_says_how_it_failed() {
    for (code, outcome, alert) in
        [(0x128, "alert", Some(40)), (0x02, "closed", None), (0x0a, "protocol-error", None)]
    {
        let dialogue = start().ask(10).initial(20, Server, &close(code));
        assert_eq!((&*outline(&dialogue), only(&dialogue).alert), (outcome, alert));
        // The client has not heard it, and goes on.
        assert_eq!(outline(&dialogue.with(|it| it.target = it.key_id.clone()).ask(3000)), outcome);
    }
}

#[test]
fn an_answer_that_is_no_server_hello_is_a_protocol_error() {
    for message in [&[2, 0, 0, 2, 3, 3][..], &[11, 0, 0, 0]] {
        assert_eq!(
            outline(&start().ask(10).initial(20, Server, &crypto(0, message))),
            "protocol-error"
        );
    }
}

#[test]
fn silence_is_a_timeout_only_if_the_capture_goes_on() {
    let acknowledged = start().ask(10).initial(20, Server, &ack(0, 1));
    assert_eq!(outline(&acknowledged), "partial");
    assert_eq!(then_silence(acknowledged), "timeout");
    assert_eq!(then_silence(start().ask(10).reply(22, HYBRID)), "timeout 12");
    assert_eq!(then_silence(start().ask(10)), "partial");
}

#[test]
fn a_clients_handshake_packet_may_be_finished_or_an_alert() {
    let answered = start().ask(10).reply(22, HYBRID);
    let (handshake, short) = (answered.handshake(Client), answered.short(Client));
    let from_server = answered.short(Server);
    let undecided = answered.send(27, Client, &handshake).send(28, Server, &from_server);
    assert_eq!(then_silence(undecided.clone()), "partial 12");
    assert_eq!(outline(&undecided.send(30, Client, &short)), "complete 12");
}

#[test]
fn padding_after_the_last_packet_is_no_short_header() {
    for (padding, server_id) in [(0, &[][..]), (0x55, &[7; 8])] {
        let answered =
            start().with(|it| it.ids.server = server_id.into()).ask(10).reply(22, HYBRID);
        let datagram = [answered.handshake(Client), vec![padding; 900]].concat();
        assert_eq!(outline(&answered.send(27, Client, &datagram)), "partial 12");
    }
}
