//! The framing of a TLS byte stream (RFC 8446, section 5.1).

use std::ops::Range;

use pqshake_model::{Marks, ResponseMarks};

use crate::TlsError;
use crate::exchange::RECORD_BYTES;

const HEADER_BYTES: usize = 5;
const HANDSHAKE: u8 = 22;

/// Where the record that begins at `start` ends, if its header is there.
pub(crate) fn record_end(stream: &[u8], start: usize) -> Option<usize> {
    let header = stream.get(start..start + HEADER_BYTES)?;
    Some(start + HEADER_BYTES + usize::from(u16::from_be_bytes([header[3], header[4]])))
}

/// Finds the hellos and the Finished messages in all that both sides of a connection wrote.
pub(crate) fn find_marks(
    client: &[u8],
    server: &[u8],
    has_retry: bool,
    response: Option<u32>,
) -> Result<Marks, TlsError> {
    let (asks, answers) = (hellos(client), hellos(server));
    let expected = 1 + usize::from(has_retry);
    if asks.len() != expected || answers.len() != expected {
        let [with, without] = ["a HelloRetryRequest", "one hello from each side"].map(String::from);
        let (expected, got) = if has_retry { (with, without) } else { (without, with) };
        return Err(TlsError::Unintended { expected, got });
    }
    // A request has one record, and a response one for its header and then those of its body.
    let end_before = |stream: &[u8], last_records: usize| {
        records(stream)
            .collect::<Vec<_>>()
            .iter()
            .nth_back(last_records)
            .map_or(0, |record| record.end as u32)
    };
    let body_records = response.map(|bytes| (bytes as usize).div_ceil(RECORD_BYTES));
    Ok(Marks {
        client_hello_end: asks[0].end,
        retry_end: answers[expected - 1].start,
        server_hello_end: answers[expected - 1].end,
        client_finished_end: end_before(client, response.is_some().into()),
        server_finished_end: end_before(server, body_records.map_or(0, |records| records + 1)),
        response: body_records.map(|records| ResponseMarks {
            header_end: end_before(server, records),
            end: server.len() as u32,
        }),
    })
}

/// The records of each hello in a side's stream. They are the only handshake messages in the clear.
pub fn hellos(stream: &[u8]) -> Vec<Range<u32>> {
    let (mut hellos, mut start, mut message) = (Vec::new(), None, Vec::new());
    for record in records(stream).filter(|record| stream[record.start] == HANDSHAKE) {
        let first = *start.get_or_insert(record.start);
        message.extend_from_slice(&stream[record.start + HEADER_BYTES..record.end]);
        if let [_, high, middle, low, ref body @ ..] = message[..]
            && body.len() >= u32::from_be_bytes([0, high, middle, low]) as usize
        {
            hellos.push(first as u32..record.end as u32);
            (start, message) = (None, Vec::new());
        }
    }
    hellos
}

fn records(stream: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let at = |start: usize| {
        record_end(stream, start).filter(|end| *end <= stream.len()).map(|end| start..end)
    };
    std::iter::successors(at(0), move |record| at(record.end))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELLO: [u8; 11] = [22, 3, 3, 0, 6, 1, 0, 0, 2, 9, 9];
    const ENCRYPTED: [u8; 6] = [23, 3, 3, 0, 1, 22];

    #[test]
    fn a_hello_may_span_records() {
        let split =
            [&[22, 3, 3, 0, 5, 1, 0, 0, 2, 9][..], &[22, 3, 3, 0, 1, 9], &ENCRYPTED].concat();
        assert_eq!(find_marks(&split, &split, false, None).unwrap().client_hello_end, 16);
    }

    #[test]
    fn a_silent_retry_is_caught_and_so_is_a_missing_one() {
        let (retried, plain) =
            ([&HELLO[..], &HELLO, &ENCRYPTED].concat(), [&HELLO[..], &ENCRYPTED].concat());
        assert!(
            find_marks(&retried, &retried, false, None)
                .unwrap_err()
                .to_string()
                .contains("got a HelloRetryRequest")
        );
        assert!(
            find_marks(&plain, &plain, true, None)
                .unwrap_err()
                .to_string()
                .contains("expected a HelloRetryRequest")
        );
        assert_eq!(find_marks(&retried, &retried, true, None).unwrap().flights().server, 11..28);
    }
}
