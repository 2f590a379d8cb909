//! One timed handshake with a real server.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use pqshake_model::{Event, Nanos, Outcome, Sample, record};
use pqshake_tls::{Agreed, Client, Progress, Session, TlsError, thread_cpu_time};
use socket2::SockRef;

use crate::line::{Line, Pause};

#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    pub client: &'a Client,
    pub address: SocketAddr,
    /// What the certificate must be for.
    pub name: &'a str,
    pub timeout: Nanos,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// Closes as a good client does.
    Polite,
    /// Closes with a reset, so that no port is held up afterwards.
    Brisk,
    /// Sends its ClientHello in two parts.
    SplitHello,
    /// Never delays an ACK.
    AckAtOnce,
}

#[derive(Debug, Clone)]
pub struct Attempt {
    /// Its index and round are left at 0.
    pub sample: Sample,
    /// Or why there was none.
    pub handshake: Result<Handshake, String>,
}

#[derive(Debug, Clone)]
pub struct Handshake {
    pub agreed: Agreed,
    pub hello_retry: bool,
    pub pause: Pause,
    /// In DER; empty if the manner is brisk.
    pub chain: Vec<Vec<u8>>,
}

/// Times count from `due`, which is when the call was meant to be made.
pub fn dial(call: Call, manner: Manner, due: Instant) -> Attempt {
    let mut sample = Sample::new(0, 0, Outcome::Complete);
    sample.events.record(Event::ConnectCalled, Nanos::ZERO);
    let handshake = shake(call, manner, due, &mut sample).map_err(|(outcome, reason)| {
        sample.outcome = outcome;
        reason
    });
    Attempt { sample, handshake }
}

type Failure = (Outcome, String);

fn shake(
    call: Call,
    manner: Manner,
    due: Instant,
    sample: &mut Sample,
) -> Result<Handshake, Failure> {
    let deadline = due + Duration::from(call.timeout);
    let socket = connect(call.address, deadline).map_err(connect_failure)?;
    sample.events.record(Event::Connected, due.elapsed().into());

    let cpu_before = thread_cpu_time();
    let mut session =
        call.client.open(call.name, Line::new(socket, deadline, manner)).map_err(tls_failure)?;
    let progress = session.advance();
    let (cpu, line) = (thread_cpu_time() - cpu_before, session.transport());
    let hellos = record::hellos(&line.streams.client);
    sample.flight_bytes.client = hellos.first().map(|hello| hello.end);
    completed(progress)?;

    sample.events.record(Event::ClientFinishedWritten, (line.latest_write - due).into());
    sample.cpu.client = Some(cpu);
    sample.flight_bytes.server =
        record::hellos(&line.streams.server).last().map(|hello| line.taken as u32 - hello.start);
    let (hello_retry, pause) = (hellos.len() > 1, line.pause);
    let chain = if manner == Manner::Brisk { Vec::new() } else { session.peer_chain() };
    let handshake = Handshake { agreed: session.agreed(), hello_retry, pause, chain };
    hang_up(session, manner);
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

fn hang_up(mut session: Session<Line>, manner: Manner) {
    const TIMEOUT: Duration = Duration::from_millis(500);
    if manner == Manner::Brisk {
        let _ = SockRef::from(&session.transport().socket).set_linger(Some(Duration::ZERO));
        return;
    }
    session.transport().deadline = Instant::now() + TIMEOUT;
    session.shutdown();
    // Unread tickets would turn the close into a reset, and the next handshake would meet a busy server.
    let line = session.transport();
    let _ = line.socket.shutdown(Shutdown::Write);
    let _ = io::copy(&mut io::Read::take(line, 1 << 20), &mut io::sink());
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
    let mend = match error.raw_os_error() {
        Some(libc::EMFILE) => "; raise `ulimit -n`, or lower --connections",
        Some(libc::EADDRNOTAVAIL) => {
            "; this machine has no port left, or no address of that family"
        }
        _ => "",
    };
    (outcome, format!("cannot connect: {error}{mend}"))
}

fn tls_failure(error: TlsError) -> Failure {
    match error {
        TlsError::Handshake { outcome, reasons, .. } => (outcome, reasons),
        other => (Outcome::LocalError, other.to_string()),
    }
}
