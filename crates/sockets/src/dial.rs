//! One timed handshake with a real server.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use pqshake_model::{Event, Nanos, Outcome, Sample, TransportKind, record};
use pqshake_tls::{Progress, Session, Version, thread_cpu_time};

use crate::stream::{DialMode, TimedStream};
use crate::{Attempt, Failure, Handshake, Stage, Target, ending, quic};

const GREETING_BYTES: usize = 60;

/// Times count from `due`, which is when the connection was scheduled to begin.
pub fn dial(target: Target, mode: DialMode, due: Instant) -> Attempt {
    let mut sample = Sample::new(0, 0, Outcome::Complete);
    sample.events.record(Event::ConnectCalled, Nanos::ZERO);
    let outcome = match target.client.transport() {
        TransportKind::Tcp => handshake(target, mode, due, &mut sample),
        TransportKind::Quic => quic::handshake(target, mode, due, &mut sample),
    };
    let (handshake, refused) = match outcome {
        Ok((handshake, None)) => (Ok(handshake), None),
        Ok((handshake, Some(refusal))) => (Err(refusal), Some(handshake)),
        Err(failure) => (Err(failure), None),
    };
    sample.outcome = handshake.as_ref().map_or_else(|failure| failure.outcome, |_| sample.outcome);
    Attempt { sample, handshake, refused }
}

/// Also gives the server's refusal of the client's certificate.
fn handshake(
    target: Target,
    mode: DialMode,
    due: Instant,
    sample: &mut Sample,
) -> Result<(Handshake, Option<Failure>), Failure> {
    let stream = open(target, mode, due + Duration::from(target.timeout))?;
    sample.events.record(Event::Connected, due.elapsed().into());

    let cpu_before = thread_cpu_time();
    let mut session = target.client.open(target.name, stream)?;
    let progress = session.advance();
    let (cpu, stream) = (thread_cpu_time() - cpu_before, session.transport());
    sample.flight_bytes.client = record::hellos(&stream.streams.client).first().map(|it| it.end);
    match progress.map_err(Failure::from) {
        Ok(Progress::Done) => {}
        // The socket blocks, so a handshake that has to wait has run out of time.
        Ok(Progress::Waiting) => {
            return Err(Failure::new(
                Stage::Handshake,
                Outcome::Timeout,
                "no answer within the timeout",
            ));
        }
        // In TLS 1.2 the refusal comes before the handshake's end, with an alert or without.
        Err(failure)
            if ending::is_refusal(&session, &failure)
                || ending::is_turned_away(&session, &failure) =>
        {
            return Ok((describe(&mut session, mode), Some(failure)));
        }
        Err(failure) => {
            let received = &session.transport().streams.server;
            let is_tls = matches!(received[..], [record::ALERT | record::HANDSHAKE, 3, ..]);
            let length = if is_tls { 0 } else { received.len().min(GREETING_BYTES) };
            return Err(Failure { greeting: received[..length].into(), ..failure });
        }
    }

    let stream = session.transport();
    sample.events.record(Event::ClientFinishedWritten, (stream.latest_write - due).into());
    sample.cpu.client = Some(cpu);
    sample.flight_bytes.server = record::hellos(&stream.streams.server)
        .last()
        .map(|hello| stream.taken as u32 - hello.start);
    let mut handshake = describe(&mut session, mode);
    if let DialMode::Listen { .. } = mode {
        handshake.pause_after_finished =
            ending::listen(&mut session, target.name, target.is_web, due.elapsed());
    }
    Ok((handshake, ending::close(session, mode, due.elapsed())))
}

/// A connection on which TLS can begin.
fn open(target: Target, mode: DialMode, deadline: Instant) -> Result<TimedStream, Failure> {
    let (stage, doing) = match target.tunnel {
        Some(_) => (Stage::Proxy, "cannot connect to the proxy"),
        None => (Stage::Connect, "cannot connect"),
    };
    let socket = connect(target.address, deadline);
    let socket = socket.map_err(|error| Failure::of_io(stage, doing, &error))?;
    let mut stream = TimedStream::new(socket, deadline);
    if let Some((proxy, destination)) = target.tunnel {
        proxy.tunnel(&mut stream, destination)?;
    }
    if let Some(protocol) = target.starttls {
        protocol.negotiate(&mut stream).map_err(|error| {
            Failure::of_io(Stage::StartTls, &format!("cannot start TLS in {protocol}"), &error)
        })?;
    }
    Ok(stream.for_tls(mode))
}

fn connect(address: SocketAddr, deadline: Instant) -> io::Result<TcpStream> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() {
        return Err(ErrorKind::TimedOut.into());
    }
    let socket = TcpStream::connect_timeout(&address, left)?;
    socket.set_nodelay(true).map(|()| socket)
}

fn describe(session: &mut Session<TimedStream>, mode: DialMode) -> Handshake {
    let (handshake, stream) = (Handshake::of(session, mode), session.transport());
    let hellos = record::hellos(&stream.streams.client);
    // Before TLS 1.3 the client's later messages are in the clear too.
    let hello_retry = hellos.len() > 1 && handshake.agreed.version == Version::Tls13;
    Handshake { hello_retry, pause: stream.pause, ..handshake }
}
