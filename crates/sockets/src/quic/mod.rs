//! A client's handshake over QUIC.

mod socket;

use std::time::{Duration, Instant};

use pqshake_model::{Event, Nanos, Outcome, Sample};
use pqshake_tls::{Progress, Session, thread_cpu_time};
use socket::TimedSocket;

use crate::ending::{CLOSE_TIMEOUT, is_refusal};
use crate::{DialMode, Failure, Handshake, Stage, Target};

/// Also gives the server's refusal of the client's certificate.
pub(crate) fn handshake(
    target: Target,
    mode: DialMode,
    due: Instant,
    sample: &mut Sample,
) -> Result<(Handshake, Option<Failure>), Failure> {
    let socket = TimedSocket::connect(target.address, mode, due + Duration::from(target.timeout));
    let socket =
        socket.map_err(|error| Failure::of_io(Stage::Connect, "cannot connect", &error))?;
    sample.events.record(Event::Connected, Nanos::ZERO);

    let cpu_before = thread_cpu_time();
    let mut session = target.client.open(target.name, socket)?;
    let outcome = finish(&mut session);
    let (cpu, trace) = (thread_cpu_time() - cpu_before, session.quic_trace());
    sample.flight_bytes.client = trace.hello_bytes;
    let hello_datagrams = match outcome {
        Ok(count) => count,
        Err(failure) => {
            session.shutdown();
            return Err(explain(failure, session.transport()));
        }
    };

    let socket = session.transport();
    sample.events.record(Event::ClientFinishedWritten, (socket.latest_write - due).into());
    (sample.cpu.client, sample.flight_bytes.server) = (Some(cpu), trace.flight_bytes);
    let handshake = Handshake {
        hello_retry: trace.has_hello_retry,
        quic_retry: socket.has_retry,
        hello_datagrams,
        ..Handshake::of(&session, mode)
    };
    let refusal = if mode == DialMode::Abortive { None } else { confirm(&mut session, due) };
    session.shutdown();
    Ok((handshake, refusal))
}

/// Runs until the client has sent Finished. Gives the number of datagrams that its hello took.
fn finish(session: &mut Session<TimedSocket>) -> Result<usize, Failure> {
    let of_socket = |error| Failure::of_io(Stage::Handshake, "cannot use the socket", &error);
    let mut progress = session.advance()?;
    let hello_datagrams = session.transport().sent;
    session.transport().send_held().map_err(of_socket)?;
    while progress == Progress::Waiting {
        let timer = session.next_timeout();
        if !session.transport().wait(timer).map_err(of_socket)? {
            let reason = match session.transport().received {
                0 => "no answer within the timeout",
                _ => "the server answered, but did not finish within the timeout",
            };
            return Err(Failure::new(Stage::Handshake, Outcome::Timeout, reason));
        }
        progress = session.advance()?;
    }
    Ok(hello_datagrams)
}

/// Waits for the server's answer to Finished, and gives it if it is a refusal of the client's
/// certificate. The next handshake then meets an idle server.
fn confirm(session: &mut Session<TimedSocket>, began: Instant) -> Option<Failure> {
    let (may_refuse, soon) = (session.was_asked_for_certificate(), Instant::now() + CLOSE_TIMEOUT);
    let socket = session.transport();
    socket.deadline = if may_refuse { socket.deadline.max(soon + began.elapsed()) } else { soon };
    while !session.quic_trace().is_confirmed {
        // A refusal shows only as the failure of a read. What the server's streams hold is dropped.
        if let Err(error) = session.read(&mut [0; 4096]) {
            return Some(Failure::from(error)).filter(|failure| is_refusal(session, failure));
        }
        let timer = session.next_timeout();
        if !session.quic_trace().is_confirmed && !session.transport().wait(timer).ok()? {
            break;
        }
    }
    None
}

/// Adds what only the socket has seen.
fn explain(failure: Failure, socket: &TimedSocket) -> Failure {
    if let Some(versions) = &socket.other_versions {
        let reason = match &versions[..] {
            [] => "it lacks QUIC version 1, and names no other".into(),
            _ => format!("it lacks QUIC version 1, and has {}", versions.join(", ")),
        };
        return Failure::new(Stage::QuicVersion, Outcome::ProtocolError, reason);
    }
    // An ICMP error in answer to the hello is what a refused connection is to TCP.
    let is_refused = failure.outcome == Outcome::Unreachable && socket.received == 0;
    Failure { stage: if is_refused { Stage::Connect } else { failure.stage }, ..failure }
}
