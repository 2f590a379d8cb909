//! One timed handshake with a real server.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use pqshake_model::{Event, Nanos, Outcome, Sample, record};
use pqshake_tls::{Agreed, Client, Progress, Session, TlsError, thread_cpu_time};
use socket2::SockRef;

use crate::stream::{DialMode, Pause, TimedStream};

#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    pub client: &'a Client,
    pub address: SocketAddr,
    /// The name that the certificate must be for.
    pub name: &'a str,
    pub timeout: Nanos,
}

#[derive(Debug, Clone)]
pub struct Attempt {
    /// Its index and round are left at 0.
    pub sample: Sample,
    /// The handshake, or why it failed.
    pub handshake: Result<Handshake, String>,
}

#[derive(Debug, Clone)]
pub struct Handshake {
    pub agreed: Agreed,
    pub hello_retry: bool,
    pub pause: Pause,
    /// The server's certificates in DER. It is empty under [`DialMode::Abortive`].
    pub chain: Vec<Vec<u8>>,
}

/// Times count from `due`, which is when the connection was scheduled to begin.
pub fn dial(target: Target, mode: DialMode, due: Instant) -> Attempt {
    let mut sample = Sample::new(0, 0, Outcome::Complete);
    sample.events.record(Event::ConnectCalled, Nanos::ZERO);
    let result = handshake(target, mode, due, &mut sample);
    if let Err((outcome, _)) = result {
        sample.outcome = outcome;
    }
    Attempt { sample, handshake: result.map_err(|(_, reason)| reason) }
}

type Failure = (Outcome, String);

fn handshake(
    target: Target,
    mode: DialMode,
    due: Instant,
    sample: &mut Sample,
) -> Result<Handshake, Failure> {
    let deadline = due + Duration::from(target.timeout);
    let socket = connect(target.address, deadline).map_err(connect_failure)?;
    sample.events.record(Event::Connected, due.elapsed().into());

    let cpu_before = thread_cpu_time();
    let mut session = target
        .client
        .open(target.name, TimedStream::new(socket, deadline, mode))
        .map_err(tls_failure)?;
    let progress = session.advance();
    let (cpu, stream) = (thread_cpu_time() - cpu_before, session.transport());
    let hellos = record::hellos(&stream.streams.client);
    sample.flight_bytes.client = hellos.first().map(|hello| hello.end);
    completed(progress)?;

    sample.events.record(Event::ClientFinishedWritten, (stream.latest_write - due).into());
    sample.cpu.client = Some(cpu);
    sample.flight_bytes.server = record::hellos(&stream.streams.server)
        .last()
        .map(|hello| stream.taken as u32 - hello.start);
    let (hello_retry, pause) = (hellos.len() > 1, stream.pause);
    let chain = if mode == DialMode::Abortive { Vec::new() } else { session.peer_chain() };
    let handshake = Handshake { agreed: session.agreed(), hello_retry, pause, chain };
    close(session, mode);
    Ok(handshake)
}

fn connect(address: SocketAddr, deadline: Instant) -> io::Result<TcpStream> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() {
        return Err(ErrorKind::TimedOut.into());
    }
    let socket = TcpStream::connect_timeout(&address, left)?;
    socket.set_nodelay(true).map(|()| socket)
}

/// The socket blocks, so a handshake that has to wait has run out of time.
fn completed(progress: Result<Progress, TlsError>) -> Result<(), Failure> {
    match progress.map_err(tls_failure)? {
        Progress::Done => Ok(()),
        Progress::Waiting => Err((Outcome::Timeout, "no answer within the timeout".into())),
    }
}

fn close(mut session: Session<TimedStream>, mode: DialMode) {
    const TIMEOUT: Duration = Duration::from_millis(500);
    if mode == DialMode::Abortive {
        let _ = SockRef::from(&session.transport().socket).set_linger(Some(Duration::ZERO));
        return;
    }
    session.transport().deadline = Instant::now() + TIMEOUT;
    session.shutdown();
    // Unread tickets would turn the close into a reset, and the next handshake would meet a busy server.
    let stream = session.transport();
    let _ = stream.socket.shutdown(Shutdown::Write);
    let _ = io::copy(&mut io::Read::take(stream, 1 << 20), &mut io::sink());
}

fn connect_failure(error: io::Error) -> Failure {
    let outcome = match error.kind() {
        ErrorKind::TimedOut => Outcome::Timeout,
        ErrorKind::ConnectionRefused
        | ErrorKind::HostUnreachable
        | ErrorKind::NetworkUnreachable => Outcome::Unreachable,
        ErrorKind::ConnectionReset => Outcome::Reset,
        _ => Outcome::LocalError,
    };
    let remedy = match error.raw_os_error() {
        Some(libc::EMFILE) => "; raise `ulimit -n`, or lower --connections",
        Some(libc::EADDRNOTAVAIL) => {
            "; this machine has no port left, or no address of that family"
        }
        _ => "",
    };
    (outcome, format!("cannot connect: {error}{remedy}"))
}

fn tls_failure(error: TlsError) -> Failure {
    match error {
        TlsError::Handshake { outcome, reasons, .. } => (outcome, reasons),
        other => (Outcome::LocalError, other.to_string()),
    }
}
