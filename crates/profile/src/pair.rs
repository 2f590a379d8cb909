//! Runs handshakes between a client thread and a server thread for a while.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpStream};
use std::os::fd::AsRawFd;
use std::thread::Builder;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::{TimeVal, TimeValLike};
use pqshake_model::{Nanos, Side, Sides, Task};
use pqshake_tls::{Endpoints, Progress};
use socket2::{Domain, SockRef, Socket, Type};

use crate::sampler::{Sampler, Samples};
use crate::task_timer::{TaskTimer, TimedSocket};
use crate::{Unwinder, heap, stack};

const STACK_BYTES: usize = 64 << 20;
/// Ethernet's MSS, so that packet counts match those on a real link.
const SEGMENT_BYTES: u32 = 1460;

/// A slice uses one instrument, since each would disturb what the others measure.
#[derive(Clone, Copy)]
pub enum Instrument<'a> {
    Clock,
    Sampler(&'a Unwinder),
    Memory,
}

#[derive(Debug, Clone, Default)]
pub struct Slice {
    pub sides: Sides<SideSlice>,
    /// The packets of the last handshake, up to the client's Finished.
    pub packets: Sides<u32>,
    pub wall: Nanos,
    /// What the kernel charged the whole process.
    pub process_cpu: Nanos,
}

#[derive(Debug, Clone, Default)]
pub struct SideSlice {
    /// The CPU time of each handshake, with its connection's opening and closing.
    pub cpu: Vec<Nanos>,
    pub tasks: BTreeMap<Task, Nanos>,
    /// The thread's time, as the kernel divides it between user and system.
    pub user: Nanos,
    pub system: Nanos,
    pub samples: Option<Samples>,
    pub heap_peak: Option<u64>,
    pub stack_peak: Option<u64>,
}

/// Makes at least one handshake, after one that warms up the new threads.
pub fn run_slice(
    endpoints: &Endpoints,
    length: Nanos,
    instrument: Instrument,
) -> io::Result<Slice> {
    let listener = socket()?;
    listener
        .bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())
        .and_then(|()| listener.listen(8))?;
    let address = listener.local_addr()?;
    let (mut slice, mut began) = (Slice::default(), None);
    let client = || {
        let connect = |done: usize| {
            if done == 1 {
                began = Some((Instant::now(), usage(UsageWho::RUSAGE_SELF)?));
            }
            if done > 1 && began.is_some_and(|(began, _)| began.elapsed() >= length.into()) {
                return Ok(None);
            }
            let socket = socket()?;
            socket.connect(&address).map(|()| Some(socket.into()))
        };
        let outcome = run_side(endpoints, Side::Client, instrument, connect, |socket| {
            slice.packets = packets(socket);
            // The server's close shows that it has done its part.
            let _ = (&*socket).read(&mut [0]);
        });
        let timing = began.map(|(began, before)| {
            Ok::<_, io::Error>((began.elapsed(), before, usage(UsageWho::RUSAGE_SELF)?))
        });
        // This wakes the server from its accept.
        let _ = listener.shutdown(Shutdown::Both);
        if let Some((wall, (user_before, system_before), (user, system))) = timing.transpose()? {
            (slice.wall, slice.process_cpu) =
                (wall.into(), user + system - user_before - system_before);
        }
        outcome
    };
    let server = || {
        let accept = |_| Ok(listener.accept().ok().map(|(socket, _)| socket.into()));
        let outcome = run_side(endpoints, Side::Server, instrument, accept, |_| {});
        let _ = listener.shutdown(Shutdown::Both);
        outcome
    };
    let sides = std::thread::scope(|scope| {
        let server = Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, server)?;
        let client = Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, client);
        if client.is_err() {
            let _ = listener.shutdown(Shutdown::Both);
        }
        let [client, server] = [client?, server]
            .map(|thread| thread.join().unwrap_or(Err(io::Error::other("a thread panicked"))));
        Ok::<_, io::Error>(Sides { client: client?, server: server? })
    })?;
    Ok(Slice { sides, ..slice })
}

/// `open` is told how many handshakes are done, and returns the next connection if there is one.
fn run_side(
    endpoints: &Endpoints,
    side: Side,
    instrument: Instrument,
    mut open: impl FnMut(usize) -> io::Result<Option<TcpStream>>,
    mut before_closing: impl FnMut(&TcpStream),
) -> io::Result<SideSlice> {
    let mut next = |done: usize, timer: &TaskTimer| {
        let Some(socket) = open(done)? else { return Ok(false) };
        socket.set_nodelay(true)?;
        // A reset leaves no port in TIME_WAIT.
        SockRef::from(&socket).set_linger(Some(Duration::ZERO))?;
        handshake(endpoints, side, &socket, timer, &mut before_closing)?;
        drop(socket);
        timer.begin(Task::Socket);
        Ok::<_, io::Error>(true)
    };
    next(0, &TaskTimer::new(false))?;

    let (mut slice, (user, system)) = (SideSlice::default(), usage(UsageWho::RUSAGE_THREAD)?);
    let sampler = match instrument {
        Instrument::Sampler(unwinder) => Some(Sampler::start(unwinder)?),
        _ => None,
    };
    let timer = TaskTimer::new(sampler.is_some());
    loop {
        let (done, before, mut outcome) = (slice.cpu.len() + 1, timer.total(), Ok(false));
        if let Instrument::Memory = instrument {
            let stack = stack::peak_of(|| {
                slice.heap_peak =
                    slice.heap_peak.max(heap::peak_of(|| outcome = next(done, &timer)))
            });
            slice.stack_peak = slice.stack_peak.max(Some(stack));
        } else {
            outcome = next(done, &timer);
        }
        if !outcome? {
            break;
        }
        slice.cpu.push(timer.total() - before);
    }
    let (user_now, system_now) = usage(UsageWho::RUSAGE_THREAD)?;
    let samples = sampler.map(|sampler| sampler.finish(&timer.take_history())).transpose()?;
    let (user, system) = (user_now - user, system_now - system);
    Ok(SideSlice { tasks: timer.spent(), user, system, samples, ..slice })
}

fn handshake(
    endpoints: &Endpoints,
    side: Side,
    socket: &TcpStream,
    timer: &TaskTimer,
    before_closing: &mut impl FnMut(&TcpStream),
) -> io::Result<()> {
    timer.begin(Task::OtherTls);
    let (observed, transport) = (timer.clone(), TimedSocket { socket, timer: timer.clone() });
    let observer = Box::new(move |message| observed.on_message(side, message));
    let session = endpoints.open_observed(side, transport, Some(observer));
    let mut session = session.map_err(io::Error::other)?;
    timer.begin(if side == Side::Client { Task::Keygen } else { Task::OtherTls });
    while session.advance().map_err(io::Error::other)? == Progress::Waiting {}
    if side == Side::Client {
        endpoints.confirm(&session).map_err(io::Error::other)?;
    }
    timer.begin(Task::Socket);
    before_closing(socket);
    timer.begin(Task::OtherTls);
    drop(session);
    timer.begin(Task::Socket);
    Ok(())
}

fn socket() -> io::Result<Socket> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    // The host's default congestion control might pace packets, whose timers cost CPU time.
    let _ = socket.set_tcp_congestion(b"cubic").or_else(|_| socket.set_tcp_congestion(b"reno"));
    socket.set_tcp_mss(SEGMENT_BYTES).map(|()| socket)
}

/// Both sides' packet counts. They come from the client's socket, which has seen the SYN-ACK too.
fn packets(socket: &TcpStream) -> Sides<u32> {
    // SAFETY: all zeros is a valid `tcp_info`, and the kernel writes no more than its length.
    let info = unsafe {
        let (mut info, mut length) =
            (std::mem::zeroed::<libc::tcp_info>(), size_of::<libc::tcp_info>() as libc::socklen_t);
        let (socket, out) = (socket.as_raw_fd(), (&raw mut info).cast());
        libc::getsockopt(socket, libc::IPPROTO_TCP, libc::TCP_INFO, out, &mut length);
        info
    };
    Sides { client: info.tcpi_segs_out, server: info.tcpi_segs_in }
}

/// User and system time.
fn usage(who: UsageWho) -> io::Result<(Nanos, Nanos)> {
    let time = |time: TimeVal| Nanos::micros(time.num_microseconds() as u64);
    Ok(getrusage(who).map(|usage| (time(usage.user_time()), time(usage.system_time())))?)
}
