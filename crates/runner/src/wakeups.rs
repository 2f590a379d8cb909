//! Measures what this machine adds to a handshake when it runs on sockets and has to wait.
//!
//! One reference handshake is made in memory, and over loopback with pauses where the network would
//! be. The difference in the thread's CPU time is shared among its waits. To that comes the time that
//! a sleeping thread takes to run again, which no CPU clock counts.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use pqshake_model::{
    Chain, Flush, Nanos, Observer, ROUNDS, Side, Silent, TlsSetup, TransportKind, Wakeup,
};
use pqshake_plan::Definitions;
use pqshake_tls::{Endpoints, Progress, Session, record_handshake, thread_cpu_time};
use socket2::{SockRef, Socket};

use crate::interleave::warm_cost;
use crate::prepare;

/// For the connection, for the ClientHello and for the server's flight.
const WAITS: u64 = 3;
/// Just long enough to give up the processor.
const SHORTEST_WAIT: Nanos = Nanos::micros(1);
const WARM_UP_RUNS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(1);

/// One for each round, so that intervals cover its uncertainty. `None` if there is no loopback.
pub(crate) fn measure(transport: TransportKind, observer: &dyn Observer) -> Option<Vec<Wakeup>> {
    // The web's usual handshake: cold caches cost more, the more code a handshake runs.
    let setup = TlsSetup {
        transport,
        chain: Chain::Web,
        flush: Flush::Flight,
        ..TlsSetup::new("X25519MLKEM768", "ecdsa-p256")
    };
    let endpoints = prepare::endpoints(&[&setup], &Definitions::built_in(), &Silent).pop()?.ok()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok()?;
    let progress = observer.begin("Timing sockets", ROUNDS.into());
    warm_cost(WARM_UP_RUNS, Nanos::NEVER, || in_memory(&endpoints).ok_or_else(String::new)).ok()?;
    let round = |_| {
        let over_sockets = |wait| match transport {
            TransportKind::Tcp => over_tcp(&endpoints, &listener, wait),
            TransportKind::Quic => over_udp(&endpoints, wait),
        };
        // This one is thrown away: it warms the caches after the last round's pauses.
        over_sockets(SHORTEST_WAIT).ok()?;
        let in_memory = in_memory(&endpoints)?.min(in_memory(&endpoints)?);
        let cost = |wait| Some((over_sockets(wait).ok()? - in_memory) / WAITS);
        progress.advance(1);
        Some(Wakeup { warm: cost(SHORTEST_WAIT)?, cold: cost(Wakeup::COLD_AFTER)? })
    };
    let rounds = without_outliers((0..ROUNDS).map(round).collect::<Option<_>>()?);
    let (warm, cold) = (waking_time(SHORTEST_WAIT)?, waking_time(Wakeup::COLD_AFTER)?);
    // Any longer would be another program's turn on the core.
    let with_waking = |cpu: Wakeup| Wakeup {
        warm: cpu.warm + warm.min(cpu.warm),
        cold: cpu.cold + cold.min(cpu.cold),
    };
    Some(rounds.into_iter().map(with_waking).collect())
}

/// The median time from waking a thread that has slept that long until it runs.
fn waking_time(wait: Nanos) -> Option<Nanos> {
    const TRIALS: usize = 9;
    let (waker, calls) = channel::<Instant>();
    let sleeper = move || calls.iter().map(|called| called.elapsed().into()).collect();
    let sleeper = std::thread::Builder::new().spawn(sleeper).ok()?;
    for _ in 0..TRIALS {
        std::thread::sleep(wait.into());
        waker.send(Instant::now()).ok()?;
    }
    drop(waker);
    Some(median(sleeper.join().ok()?))
}

fn median(mut times: Vec<Nanos>) -> Nanos {
    let middle = times.len() / 2;
    *times.select_nth_unstable(middle).1
}

/// A tenth of all samples get each round's, so one that an interrupt hit would make the p95.
fn without_outliers(rounds: Vec<Wakeup>) -> Vec<Wakeup> {
    let limit = |time: fn(&Wakeup) -> Nanos| median(rounds.iter().map(time).collect()) * 2;
    let (warm, cold) = (limit(|each| each.warm), limit(|each| each.cold));
    rounds
        .iter()
        .map(|each| Wakeup { warm: each.warm.min(warm), cold: each.cold.min(cold) })
        .collect()
}

/// The CPU time of both sides until the client has written Finished.
fn in_memory(endpoints: &Endpoints) -> Option<Nanos> {
    let handshake = record_handshake(&endpoints.into()).ok()?;
    let answering =
        handshake.steps.server.iter().filter(|step| step.needs <= handshake.marks.client_hello_end);
    Some(handshake.steps.client.iter().chain(answering).map(|step| step.compute).sum())
}

/// The same, with a pause for each wait.
fn over_tcp(endpoints: &Endpoints, listener: &TcpListener, wait: Nanos) -> io::Result<Nanos> {
    let open = |side, socket: TcpStream| {
        socket.set_nodelay(true)?;
        socket.set_nonblocking(true)?;
        // Closing then leaves nothing in TIME_WAIT.
        SockRef::from(&socket).set_linger(Some(Duration::ZERO))?;
        endpoints.open(side, socket).map_err(io::Error::other)
    };
    let began = thread_cpu_time();
    let socket = TcpStream::connect_timeout(&listener.local_addr()?, TIMEOUT)?;
    std::thread::sleep(wait.into());
    let mut client = open(Side::Client, socket)?;
    client.advance().map_err(io::Error::other)?;
    std::thread::sleep(wait.into());
    let mut server = open(Side::Server, listener.accept()?.0)?;
    finish(&mut client, &mut server, wait).map(|ended| ended - began)
}

/// The same for QUIC, where the stack's own work is part of what is added.
fn over_udp(endpoints: &Endpoints, wait: Nanos) -> io::Result<Nanos> {
    let [client, server] = [(); 2].map(|()| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)));
    let (client, server) = (client?, server?);
    let open = |side, socket: &UdpSocket, peer: &UdpSocket| {
        socket.connect(peer.local_addr()?)?;
        socket.set_nonblocking(true)?;
        endpoints.open(side, Socket::from(socket.try_clone()?)).map_err(io::Error::other)
    };
    let mut listening = open(Side::Server, &server, &client)?;
    let began = thread_cpu_time();
    std::thread::sleep(wait.into());
    let mut client = open(Side::Client, &client, &server)?;
    client.advance().map_err(io::Error::other)?;
    std::thread::sleep(wait.into());
    finish(&mut client, &mut listening, wait).map(|ended| ended - began)
}

/// Returns the thread's CPU time when the client has written Finished.
fn finish<T: Read + Write>(
    client: &mut Session<T>,
    server: &mut Session<T>,
    wait: Nanos,
) -> io::Result<Nanos> {
    let deadline = Instant::now() + TIMEOUT;
    // Loopback nearly always delivers at once, so that one turn is enough.
    while Instant::now() < deadline {
        server.advance().map_err(io::Error::other)?;
        std::thread::sleep(wait.into());
        if client.advance().map_err(io::Error::other)? == Progress::Done {
            return Ok(thread_cpu_time());
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}
