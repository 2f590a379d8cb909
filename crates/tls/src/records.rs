//! The framing of a TLS byte stream (RFC 8446, section 5.1).

use pqshake_model::Marks;

use crate::TlsError;

const HEADER_BYTES: usize = 5;
const HANDSHAKE: u8 = 22;

/// Where the record that begins at `start` ends, if its header is there.
pub(crate) fn record_end(stream: &[u8], start: usize) -> Option<usize> {
    let header = stream.get(start..start + HEADER_BYTES)?;
    Some(start + HEADER_BYTES + usize::from(u16::from_be_bytes([header[3], header[4]])))
}

/// Finds the hellos and the Finished messages in all that both sides of a handshake wrote.
pub fn find_marks(client: &[u8], server: &[u8]) -> Result<Marks, TlsError> {
    Ok(Marks {
        client_hello_end: only_hello_end(client)?,
        server_hello_end: only_hello_end(server)?,
        client_finished_end: client.len() as u32,
        server_finished_end: server.len() as u32,
    })
}

fn only_hello_end(stream: &[u8]) -> Result<u32, TlsError> {
    match hello_ends(stream)[..] {
        [end] => Ok(end),
        _ => Err(TlsError::Unintended {
            expected: "one hello from each side".into(),
            got: "a HelloRetryRequest".into(),
        }),
    }
}

/// Where each hello in a side's stream ends. They are the only handshake messages in the clear.
pub fn hello_ends(stream: &[u8]) -> Vec<u32> {
    let (mut start, mut ends, mut message) = (0, Vec::new(), Vec::new());
    while let Some(record) = record_end(stream, start).and_then(|end| stream.get(start..end)) {
        start += record.len();
        if record[0] == HANDSHAKE {
            message.extend_from_slice(&record[HEADER_BYTES..]);
        }
        if let [_, high, middle, low, ref body @ ..] = message[..]
            && body.len() >= u32::from_be_bytes([0, high, middle, low]) as usize
        {
            ends.push(start as u32);
            message.clear();
        }
    }
    ends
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
        assert_eq!(only_hello_end(&split).unwrap(), 16);
    }

    #[test]
    fn a_silent_retry_is_caught() {
        let retried = [&HELLO[..], &HELLO, &ENCRYPTED].concat();
        assert!(only_hello_end(&retried).unwrap_err().to_string().contains("HelloRetryRequest"));
    }
}
