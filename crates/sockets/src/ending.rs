//! What follows the client's Finished.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::time::{Duration, Instant};

use pqshake_model::{Nanos, Outcome};
use pqshake_tls::{Session, Version};
use socket2::SockRef;

use crate::Failure;
use crate::stream::{DialMode, Pause, TimedStream};

/// How long the server has to answer Finished, where nothing depends on its answer.
pub(crate) const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
const MAX_READ_BYTES: u64 = 64 << 10;
/// The connection preface and an empty SETTINGS frame (RFC 9113, section 3.4).
const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

/// Whether the server refused the client's certificate, or its lack of one.
pub(crate) fn is_refusal<T: Read + Write>(session: &Session<T>, failure: &Failure) -> bool {
    // From handshake_failure to access_denied, less illegal_parameter; decrypt_error; and
    // certificate_required (RFC 8446, section 6).
    session.was_asked_for_certificate()
        && matches!(failure.alert, Some(40..=46 | 48 | 49 | 51 | 116))
}

/// Whether a server of TLS 1.2 asked for a certificate, and then ended the connection.
pub(crate) fn is_turned_away(session: &Session<TimedStream>, failure: &Failure) -> bool {
    session.was_asked_for_certificate()
        && session.agreed().version < Version::Tls13
        && matches!(failure.outcome, Outcome::Closed | Outcome::Reset)
}

/// The longest wait between the things that the server sends next: its tickets, and a web server's
/// answer to a request. `took` is how long the handshake took, which bounds a round trip.
pub(crate) fn listen(
    session: &mut Session<TimedStream>,
    name: &str,
    is_web: bool,
    took: Duration,
) -> Nanos {
    const LONGER_THAN_A_DELAYED_ACK: Duration = Duration::from_millis(100);
    let host = if name.contains(':') { &format!("[{}]", name) } else { name };
    let get = format!("GET / HTTP/1.1\r\nHost: {host}\r\nUser-Agent: pqshake\r\n\r\n");
    let request = match session.agreed().alpn.as_deref() {
        Some("h2") => Some(HTTP2_PREFACE),
        Some("http/1.1") => Some(get.as_bytes()),
        None if is_web => Some(get.as_bytes()),
        _ => None,
    };
    if let Some(request) = request {
        // A server that has gone shows no pause.
        let _ = session.write(request);
    }
    let stream = session.transport();
    (stream.pause, stream.idle_limit) = (Pause::default(), Some(took + LONGER_THAN_A_DELAYED_ACK));
    let _ = drain(stream);
    stream.pause.length
}

/// Gives the server's refusal of the client's certificate, which in TLS 1.3 follows Finished.
pub(crate) fn close(
    mut session: Session<TimedStream>,
    mode: DialMode,
    took: Duration,
) -> Option<Failure> {
    if mode == DialMode::Abortive {
        let _ = SockRef::from(&session.transport().socket).set_linger(Some(Duration::ZERO));
        return None;
    }
    // Listening has taken the answer, and left it unread.
    let awaits_answer =
        session.was_asked_for_certificate() && !matches!(mode, DialMode::Listen { .. });
    let stream = session.transport();
    let soon = Instant::now() + CLOSE_TIMEOUT;
    stream.deadline = if awaits_answer { stream.deadline.max(soon + took) } else { soon };
    // A server that refuses may have reset the connection already, and its alert is still to be read.
    (stream.ignores_write_errors, stream.idle_limit) = (true, None);
    session.shutdown();
    let _ = session.transport().socket.shutdown(Shutdown::Write);
    let mut refusal = None;
    if awaits_answer && let Err(error) = session.read(&mut [0]) {
        refusal = Some(Failure::from(error)).filter(|failure| is_refusal(&session, failure));
    }
    // Unread tickets would turn the close into a reset, and the next handshake would meet a busy server.
    let _ = drain(session.transport());
    refusal
}

/// Reads to the end or the deadline, without decrypting.
fn drain(stream: &mut TimedStream) -> io::Result<u64> {
    io::copy(&mut Read::take(stream, MAX_READ_BYTES), &mut io::sink())
}
