//! Runs a stock quinn-proto client and server in virtual time.

mod config;
mod contents;
mod counting;
mod peer;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::{TokenMemoryCache, TokenStore};

use self::config::Configs;
use self::peer::{Outgoing, Peer};
use crate::case::{Case, Datagram, Drops, Observed, Side, TIME_LIMIT, Validation};
use crate::credentials::Credentials;

/// Ethernet, IPv4 and UDP.
const HEADER_BYTES: usize = 14 + 20 + 8;

pub fn run(case: &Case) -> Observed {
    let configs = Configs::new(Credentials::new(case.certificate_bytes).unwrap(), case);
    let tokens = Arc::new(TokenMemoryCache::default());
    if case.validation == Validation::Token || case.early {
        let earlier = Case { response_bytes: None, drops: Drops::default(), ..case.clone() };
        let observed = connect(&earlier, &configs, tokens.clone());
        assert!(observed.server_done.is_some(), "no token or ticket was earned:\n{observed}");
    }
    connect(
        case,
        &configs,
        if case.validation == Validation::Token {
            tokens
        } else {
            Arc::new(TokenMemoryCache::default())
        },
    )
}

fn connect(case: &Case, configs: &Configs, tokens: Arc<dyn TokenStore>) -> Observed {
    let start = Instant::now();
    let (client_config, client_bytes) = configs.client(tokens);
    let (server_config, server_bytes) = configs.server();
    let mut peers = [Peer::client(case, client_config, start), Peer::server(case, server_config)];
    let mut links = [Link::new(case, Side::Client), Link::new(case, Side::Server)];
    let mut datagrams = Vec::new();

    let mut now = Duration::ZERO;
    while now < TIME_LIMIT {
        for (peer, link) in peers.iter_mut().zip(&mut links) {
            for outgoing in peer.poll(start + now) {
                datagrams.push(link.send(now, outgoing));
            }
        }
        let timers = peers.iter_mut().filter_map(Peer::timeout).map(|time| time - start);
        let arrivals = links.iter().filter_map(Link::next_arrival);
        now = timers.chain(arrivals).min().unwrap_or(TIME_LIMIT).max(now);
        // Each datagram is answered before the next arrives, even within one instant.
        for (receiver, link) in peers.iter_mut().rev().zip(&mut links) {
            if let Some(arrived) = link.take_arrived(now).filter(|_| now < TIME_LIMIT) {
                receiver.receive(start + now, arrived);
            }
        }
    }

    let [client, server] = peers;
    let elapsed = |time: Option<Instant>| time.map(|time| time - start);
    let [client_hello_bytes, client_finished_bytes, _] = client_bytes.by_level();
    let [server_hello_bytes, server_handshake_bytes, _] = server_bytes.by_level();
    Observed {
        client_hello_bytes,
        server_hello_bytes,
        server_handshake_bytes,
        client_finished_bytes,
        total: elapsed(client.connected),
        server_done: elapsed(server.connected),
        last_byte: elapsed(client.last_byte),
        datagrams,
    }
}

/// One direction of the path.
struct Link<'a> {
    case: &'a Case,
    sender: Side,
    sent: usize,
    free_at: Duration,
    arrivals: VecDeque<(Duration, Outgoing)>,
}

impl<'a> Link<'a> {
    fn new(case: &'a Case, sender: Side) -> Self {
        Self { case, sender, sent: 0, free_at: Duration::ZERO, arrivals: VecDeque::new() }
    }

    fn send(&mut self, now: Duration, outgoing: Outgoing) -> Datagram {
        self.sent += 1;
        let lost = match self.sender {
            Side::Client => self.case.drops.client.contains(&self.sent),
            Side::Server => self.case.drops.server.contains(&self.sent),
        };
        let (bytes, contents) = (outgoing.payload.len(), outgoing.contents.clone());
        if !lost {
            let bits = 8 * (bytes + HEADER_BYTES) as u64;
            let nanoseconds = self.case.rate_bits.map_or(0, |rate| bits * 1_000_000_000 / rate);
            self.free_at = self.free_at.max(now) + Duration::from_nanos(nanoseconds);
            self.arrivals.push_back((self.free_at + self.case.rtt / 2, outgoing));
        }
        Datagram { side: self.sender, sent: now, bytes, lost, contents }
    }

    fn next_arrival(&self) -> Option<Duration> {
        self.arrivals.front().map(|(time, _)| *time)
    }

    fn take_arrived(&mut self, now: Duration) -> Option<Outgoing> {
        self.arrivals.pop_front_if(|(time, _)| *time <= now).map(|(_, outgoing)| outgoing)
    }
}
