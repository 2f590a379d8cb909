//! One timed handshake with a real server.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use pqshake_model::{Event, Nanos, Outcome, Sample, record};
use pqshake_tls::{Agreed, ChainFault, Client, Progress, Session, Version, thread_cpu_time};

use crate::stream::{DialMode, Pause, TimedStream};
use crate::{Failure, Proxy, Stage, StartTls, ending};

const GREETING_BYTES: usize = 60;

#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    pub client: &'a Client,
    /// The server's, or the proxy's if there is one.
    pub address: SocketAddr,
    /// The proxy, and the `HOST:PORT` that it is to connect to.
    pub tunnel: Option<(&'a Proxy, &'a str)>,
    pub starttls: Option<StartTls>,
    /// The name that the certificate must be for.
    pub name: &'a str,
    /// Whether the server is known to speak HTTP, even if it chooses no protocol by ALPN.
    pub is_web: bool,
    pub timeout: Nanos,
}

#[derive(Debug, Clone)]
pub struct Attempt {
    /// Its index and round are left at 0.
    pub sample: Sample,
    /// The handshake, or why it failed.
    pub handshake: Result<Handshake, Failure>,
    /// What was negotiated before the server refused the client's certificate, or its lack of one.
    pub refused: Option<Handshake>,
}

#[derive(Debug, Clone)]
pub struct Handshake {
    pub agreed: Agreed,
    pub hello_retry: bool,
    pub pause: Pause,
    /// The longest wait between what the server sends after Finished, under [`DialMode::Listen`].
    pub pause_after_finished: Nanos,
    /// The server's certificates in DER. It is empty under [`DialMode::Abortive`].
    pub chain: Vec<Vec<u8>>,
    pub chain_faults: Vec<ChainFault>,
    pub has_staple: bool,
    pub was_asked_for_certificate: bool,
    pub has_sent_certificate: bool,
}

impl Attempt {
    /// One that has no times.
    pub fn failed(failure: Failure) -> Self {
        Self { sample: Sample::new(0, 0, failure.outcome), handshake: Err(failure), refused: None }
    }

    /// What the server chose, even if it then refused the client.
    pub fn negotiated(&self) -> Option<&Handshake> {
        self.handshake.as_ref().ok().or(self.refused.as_ref())
    }

    /// Why nothing was negotiated.
    pub fn failure(&self) -> Option<&Failure> {
        self.handshake.as_ref().err().filter(|_| self.refused.is_none())
    }
}

/// Times count from `due`, which is when the connection was scheduled to begin.
pub fn dial(target: Target, mode: DialMode, due: Instant) -> Attempt {
    let mut sample = Sample::new(0, 0, Outcome::Complete);
    sample.events.record(Event::ConnectCalled, Nanos::ZERO);
    let (handshake, refused) = match handshake(target, mode, due, &mut sample) {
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
    let (agreed, hellos) = (session.agreed(), record::hellos(&session.transport().streams.client));
    Handshake {
        // Before TLS 1.3 the client's later messages are in the clear too.
        hello_retry: hellos.len() > 1 && agreed.version == Version::Tls13,
        agreed,
        pause: session.transport().pause,
        pause_after_finished: Nanos::ZERO,
        chain: if mode == DialMode::Abortive { Vec::new() } else { session.peer_chain() },
        chain_faults: session.chain_faults(),
        has_staple: session.has_staple(),
        was_asked_for_certificate: session.was_asked_for_certificate(),
        has_sent_certificate: session.has_signed(),
    }
}
