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

/// Hellos are the only handshake messages in the clear, so a second one means a retry.
fn only_hello_end(stream: &[u8]) -> Result<u32, TlsError> {
    let (mut start, mut hello_end, mut clear_bytes) = (0, 0, 0);
    while let Some(end) = record_end(stream, start) {
        if stream[start] == HANDSHAKE {
            clear_bytes += end - start - HEADER_BYTES;
            hello_end = end;
        }
        start = end;
    }
    let first_message_bytes = match stream.get(HEADER_BYTES..) {
        Some(&[_, high, middle, low, ..]) => {
            4 + u32::from_be_bytes([0, high, middle, low]) as usize
        }
        _ => usize::MAX,
    };
    if clear_bytes != first_message_bytes {
        let got = "a HelloRetryRequest".into();
        return Err(TlsError::Unintended { expected: "one hello from each side".into(), got });
    }
    Ok(hello_end as u32)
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
