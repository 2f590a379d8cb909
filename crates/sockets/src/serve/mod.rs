//! A server with an event loop on each thread, so that a slow client delays no other.

mod datagrams;
mod quic;
mod refusal;
mod tcp;
mod udp;

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Builder;

use pqshake_model::TransportKind;
use pqshake_tls::Server;

use crate::load::STACK_BYTES;
use crate::tally::{Counter, Tally};

/// One port number, over one transport or both.
pub struct Listener {
    address: SocketAddr,
    threads: usize,
    tcp: Option<TcpListener>,
    /// One for each thread, or none.
    udp: Vec<UdpSocket>,
}

impl Listener {
    /// Each transport will have this many threads.
    pub fn bind(
        address: SocketAddr,
        transports: &[TransportKind],
        threads: usize,
    ) -> io::Result<Self> {
        // The free port that TCP picks may be taken for UDP.
        let retries = if address.port() == 0 { 20 } else { 0 };
        for _ in 0..retries {
            match Self::bind_once(address, transports, threads) {
                Err(error) if error.kind() == ErrorKind::AddrInUse => {}
                outcome => return outcome,
            }
        }
        Self::bind_once(address, transports, threads)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    fn bind_once(
        address: SocketAddr,
        transports: &[TransportKind],
        threads: usize,
    ) -> io::Result<Self> {
        let mut listener = Self { address, threads, tcp: None, udp: Vec::new() };
        if transports.contains(&TransportKind::Tcp) {
            listener.address = listener.tcp.insert(tcp::listen(address)?).local_addr()?;
        }
        if transports.contains(&TransportKind::Quic) {
            listener.udp = udp::bind(listener.address, threads)?;
            listener.address = listener.udp[0].local_addr()?;
        }
        Ok(listener)
    }
}

/// Serves until told to stop. `servers` has one for each of the listener's transports.
pub fn serve(
    servers: &[Server],
    listener: &Listener,
    tally: &Mutex<Tally>,
    should_stop: &(dyn Fn() -> bool + Sync),
) -> io::Result<()> {
    let has_failed = AtomicBool::new(false);
    let should_stop = &|| has_failed.load(Ordering::Relaxed) || should_stop();
    let mut loops: Vec<EventLoop> = Vec::new();
    for server in servers {
        let counter = Counter { tally, transport: server.transport() };
        match server.transport() {
            TransportKind::Tcp => {
                for socket in std::iter::repeat_n(&listener.tcp, listener.threads).flatten() {
                    loops.push(Box::new(move || {
                        tcp::Worker::new(server, socket, counter)?.run(should_stop)
                    }));
                }
            }
            TransportKind::Quic => {
                for socket in &listener.udp {
                    loops.push(Box::new(move || {
                        quic::Worker::new(server, socket, listener.udp.len(), counter)
                            .run(should_stop)
                    }));
                }
            }
        }
    }
    // A thread that fails stops the others, or its share of the clients would get no answer.
    let stop_all = &|_: &io::Error| has_failed.store(true, Ordering::Relaxed);
    std::thread::scope(|scope| {
        let workers = loops.into_iter().map(|run| {
            let builder = Builder::new().name("serve".into()).stack_size(STACK_BYTES);
            builder.spawn_scoped(scope, move || run().inspect_err(stop_all))
        });
        let workers = workers.collect::<io::Result<Vec<_>>>().inspect_err(stop_all)?;
        workers.into_iter().try_for_each(|worker| {
            worker.join().unwrap_or(Err(io::Error::other("a thread panicked")))
        })
    })
}

type EventLoop<'a> = Box<dyn FnOnce() -> io::Result<()> + Send + 'a>;
