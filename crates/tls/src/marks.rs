//! Finds where the messages that metrics refer to end in a handshake's two streams.

use pqshake_model::record::{self, MAX_PLAINTEXT_BYTES, hellos};
use pqshake_model::{Marks, ResponseMarks};

use crate::TlsError;

/// Finds the hellos and the Finished messages in the complete streams of both sides.
pub(crate) fn find_marks(
    client: &[u8],
    server: &[u8],
    has_retry: bool,
    response: Option<u32>,
) -> Result<Marks, TlsError> {
    let (client_hellos, server_hellos) = (hellos(client), hellos(server));
    let expected = 1 + usize::from(has_retry);
    if client_hellos.len() != expected || server_hellos.len() != expected {
        let [with, without] = ["a HelloRetryRequest", "one hello from each side"].map(String::from);
        let (expected, got) = if has_retry { (with, without) } else { (without, with) };
        return Err(TlsError::Unintended { expected, got });
    }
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
        client_finished_end: end_before(client, response.is_some().into()),
        server_finished_end: end_before(server, body_records.map_or(0, |records| records + 1)),
        response: body_records.map(|records| ResponseMarks {
            header_end: end_before(server, records),
            end: server.len() as u32,
        }),
    })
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
        let error =
            |stream, retry| find_marks(stream, stream, retry, None).unwrap_err().to_string();
        assert!(error(&retried, false).contains("got a HelloRetryRequest"));
        assert!(error(&plain, true).contains("expected a HelloRetryRequest"));
        assert_eq!(find_marks(&retried, &retried, true, None).unwrap().flights().server, 11..28);
    }
}
