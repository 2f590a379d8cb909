//! Finds where the messages that metrics refer to end in a handshake's two streams.

use std::ops::Range;

use pqshake_model::record::{
    self, CLIENT_HELLO, FINISHED, MAX_PLAINTEXT_BYTES, SERVER_HELLO, hellos,
};
use pqshake_model::{HandshakeKind, Marks, ResponseMarks};

use crate::TlsError;
use crate::exchange::{Exchange, REQUEST};

/// A record with only Finished, under SHA-256 and SHA-384.
const FINISHED_RECORD_BYTES: [usize; 2] = [58, 74];

/// Finds the hellos and the Finished messages in both sides' complete streams of records.
pub(crate) fn find_marks(
    client: &[u8],
    server: &[u8],
    kind: HandshakeKind,
    response: Option<u32>,
) -> Result<Marks, TlsError> {
    let (client_hellos, server_hellos) = (hellos(client), hellos(server));
    let expected = count_hellos([client_hellos.len(), server_hellos.len()], kind.retry)?;
    // A request has one record, and a response one for its header and then those of its body.
    let end_before = |stream: &[u8], last_records: usize| {
        let records: Vec<_> = record::ranges(stream).collect();
        records.iter().nth_back(last_records).map_or(0, |record| record.end as u32)
    };
    let body_records = response.map(|bytes| (bytes as usize).div_ceil(MAX_PLAINTEXT_BYTES));
    Ok(Marks {
        client_hello_end: client_hellos[0].end,
        retry_end: server_hellos[expected - 1].start,
        second_hello_end: 0,
        server_hello_end: server_hellos[expected - 1].end,
        // EndOfEarlyData and Finished follow an early request.
        early_data_end: if kind.early { end_before(client, 2) } else { 0 },
        client_finished_end: end_before(client, (response.is_some() && !kind.early).into()),
        server_finished_end: end_before(server, body_records.map_or(0, |records| records + 1)),
        response: body_records.map(|records| ResponseMarks {
            header_end: end_before(server, records),
            end: server.len() as u32,
        }),
    })
}

/// The same where a side is another program, whose stream may go on past its Finished.
pub fn marks_on_wire(client: &[u8], server: &[u8], kind: HandshakeKind) -> Result<Marks, TlsError> {
    // A server's first encrypted record is EncryptedExtensions, which can be of Finished's size.
    let finished_end = |stream, skipped| {
        let mut records = encrypted(stream).skip(skipped);
        let own = records.find(|record| FINISHED_RECORD_BYTES.contains(&record.len()));
        own.or(encrypted(stream).last()).map_or(0, |record| record.end as u32)
    };
    Ok(Marks {
        client_finished_end: finished_end(client, 0),
        server_finished_end: finished_end(server, 1),
        ..find_marks(client, server, kind, None)?
    })
}

/// Where the Finished of a client with no certificate ends, if it has come. An alert is shorter.
pub fn client_finished_on_wire(client: &[u8]) -> Option<usize> {
    let mut records = encrypted(client);
    records.find(|record| record.len() >= FINISHED_RECORD_BYTES[0]).map(|record| record.end)
}

fn encrypted(stream: &[u8]) -> impl Iterator<Item = Range<usize>> {
    record::ranges(stream).filter(|record| stream[record.start] == record::APPLICATION_DATA)
}

/// The marks in QUIC's plain messages. The streams need go no further than Finished.
pub(crate) fn find_plain_marks(
    client: &[u8],
    server: &[u8],
    HandshakeKind { retry: has_retry, early, .. }: HandshakeKind,
    response: Option<u32>,
) -> Result<Marks, TlsError> {
    let ends = |stream, wanted: u8| -> Vec<u32> {
        let mut ends = Vec::new();
        for (message_type, message) in record::messages(stream) {
            ends.extend((message_type == wanted).then_some(message.end as u32));
            if message_type == FINISHED {
                break;
            }
        }
        ends
    };
    let (client_hellos, server_hellos) = (ends(client, CLIENT_HELLO), ends(server, SERVER_HELLO));
    let count = count_hellos([client_hellos.len(), server_hellos.len()], has_retry)?;
    let early_data_end = if early { client_hellos[0] + REQUEST.len() as u32 } else { 0 };
    let after_request = client.get(early_data_end as usize..).unwrap_or_default();
    let [client_finished_end, server_finished_end] =
        [after_request, server].map(|stream| ends(stream, FINISHED).pop().unwrap_or_default());
    Ok(Marks {
        client_hello_end: client_hellos[0],
        second_hello_end: if has_retry { client_hellos[1] } else { 0 },
        retry_end: if has_retry { server_hellos[0] } else { 0 },
        server_hello_end: server_hellos[count - 1],
        early_data_end,
        client_finished_end: early_data_end + client_finished_end,
        server_finished_end,
        response: response.map(|bytes| Exchange::plain_marks(server_finished_end, bytes)),
    })
}

/// Fails unless each side sent as many hellos as it should.
fn count_hellos(counts: [usize; 2], has_retry: bool) -> Result<usize, TlsError> {
    let expected = 1 + usize::from(has_retry);
    if counts != [expected; 2] {
        let [with, without] = ["a HelloRetryRequest", "one hello from each side"].map(String::from);
        let (expected, got) = if has_retry { (with, without) } else { (without, with) };
        return Err(TlsError::Unintended { expected, got });
    }
    Ok(expected)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELLO: [u8; 11] = [22, 3, 3, 0, 6, 1, 0, 0, 2, 9, 9];
    const ENCRYPTED: [u8; 6] = [23, 3, 3, 0, 1, 22];

    fn kind(retry: bool) -> HandshakeKind {
        HandshakeKind { retry, ..HandshakeKind::default() }
    }

    #[test]
    fn a_hello_may_span_records() {
        let split =
            [&[22, 3, 3, 0, 5, 1, 0, 0, 2, 9][..], &[22, 3, 3, 0, 1, 9], &ENCRYPTED].concat();
        assert_eq!(find_marks(&split, &split, kind(false), None).unwrap().client_hello_end, 16);
    }

    #[test]
    fn a_silent_retry_is_caught_and_so_is_a_missing_one() {
        let (retried, plain) =
            ([&HELLO[..], &HELLO, &ENCRYPTED].concat(), [&HELLO[..], &ENCRYPTED].concat());
        let error =
            |stream, retry| find_marks(stream, stream, kind(retry), None).unwrap_err().to_string();
        assert!(error(&retried, false).contains("got a HelloRetryRequest"));
        assert!(error(&plain, true).contains("expected a HelloRetryRequest"));
        assert_eq!(
            find_marks(&retried, &retried, kind(true), None).unwrap().flights().server,
            11..28
        );
    }
}
