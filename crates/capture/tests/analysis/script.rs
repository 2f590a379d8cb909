//! TLS records in TCP segments, in a capture.

use std::ops::ControlFlow;

use etherparse::PacketBuilder;
use pqshake_capture::{Analysis, Capture, Connection, Reading, Totals};
use pqshake_model::{Metric, Side, Sides};

pub use crate::builders::RAW_IP;
pub use crate::builders::tls::*;

/// One connection's IP packets, with their times in milliseconds.
#[derive(Clone)]
pub struct Script {
    pub packets: Vec<(u32, Vec<u8>)>,
    next: Sides<u32>,
    pub is_ipv6: bool,
    client_port: u16,
}

impl Script {
    /// The client's sequence numbers wrap within its hello.
    pub fn new() -> Self {
        let next = Sides { client: u32::MAX - 500, server: 77 };
        Self { packets: Vec::new(), next, is_ipv6: false, client_port: 50_000 }
    }

    pub fn with_port(self, client_port: u16) -> Self {
        Self { client_port, ..self }
    }

    /// Moves a side's sequence number, as a forger or a lost packet would.
    pub fn skip(mut self, side: Side, bytes: i32) -> Self {
        self.next[side] = self.next[side].wrapping_add_signed(bytes);
        self
    }

    /// As seen at the client, 10 ms from the server.
    pub fn open(self) -> Self {
        let syn = self.flagged(0, Side::Client, "S", &[]);
        syn.flagged(10, Side::Server, "SA", &[]).flagged(10, Side::Client, "A", &[])
    }

    /// Both hellos and the server's flight: the first at 11 ms, and the rest at 23 and 24.
    pub fn hellos(self) -> Self {
        self.send(11, Side::Client, &record(22, &client_hello(4)))
            .send(23, Side::Server, &server_hello(0x11ec, &[]))
            .send(24, Side::Server, &encrypted(&[23, 900, 100, FINISHED]))
    }

    pub fn whole(self) -> Self {
        let finished = [record(20, &[1]), encrypted(&[FINISHED])].concat();
        self.open().hellos().send(27, Side::Client, &finished)
    }

    pub fn send(self, time: u32, from: Side, bytes: &[u8]) -> Self {
        self.flagged(time, from, "A", bytes)
    }

    pub fn flagged(mut self, time: u32, from: Side, flags: &str, bytes: &[u8]) -> Self {
        let (hosts, ports) =
            (Sides { client: 2, server: 1 }, Sides { client: self.client_port, server: 25 });
        let ip = match self.is_ipv6 {
            true => PacketBuilder::ipv6([hosts[from]; 16], [hosts[from.peer()]; 16], 64),
            false => PacketBuilder::ipv4([hosts[from]; 4], [hosts[from.peer()]; 4], 64),
        };
        let mut tcp = ip.tcp(ports[from], ports[from.peer()], self.next[from], 1000);
        for flag in flags.chars() {
            tcp = match flag {
                'S' => tcp.syn(),
                'F' => tcp.fin(),
                'R' => tcp.rst(),
                _ => tcp.ack(self.next[from.peer()]),
            };
        }
        let mut packet = Vec::new();
        tcp.write(&mut packet, bytes).unwrap();
        self.next[from] = self.next[from]
            .wrapping_add(bytes.len() as u32 + u32::from(flags.contains(['S', 'F'])));
        self.packets.push((time, packet));
        self
    }

    pub fn pcap(&self, link_type: u32, frame: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        let frames = self.packets.iter().map(|(time, packet)| (*time, frame(packet)));
        crate::builders::pcap(link_type, frames)
    }

    pub fn file(&self) -> Vec<u8> {
        self.pcap(RAW_IP, <[u8]>::to_vec)
    }

    pub fn connections(&self) -> Vec<Connection> {
        read(&self.file()).0
    }

    /// Such as `complete 12 4`, with `tap_a_ms` and `tap_b_ms`.
    pub fn outline(&self) -> String {
        outline(&self.connections())
    }
}

pub fn read(file: &[u8]) -> (Vec<Connection>, Reading) {
    let (connections, mut readings, _) = read_all(&[file]);
    (connections, readings.remove(0))
}

pub fn read_all(files: &[&[u8]]) -> (Vec<Connection>, Vec<Reading>, Totals) {
    let (mut analysis, mut connections) = (Analysis::default(), Vec::new());
    let mut keep = |connection| {
        connections.push(connection);
        ControlFlow::Continue(())
    };
    let readings = files.iter().map(|file| analysis.read(Capture::open(*file).unwrap(), &mut keep));
    let (readings, totals) = (readings.collect(), analysis.finish(keep));
    (connections, readings, totals)
}

/// Such as `7 duplicates`.
pub fn skipped(file: &[u8]) -> String {
    let counts = read_all(&[file]).2.skipped.0;
    counts.iter().map(|(reason, count)| format!("{count} {reason}")).collect::<Vec<_>>().join(", ")
}

pub fn outline(connections: &[Connection]) -> String {
    let one = |connection: &Connection| {
        let times = [Metric::TapA, Metric::TapB]
            .into_iter()
            .filter_map(|metric| metric.of(&connection.events));
        connection.kind.name().to_string()
            + &times.map(|time| format!(" {}", time.as_ms())).collect::<String>()
    };
    connections.iter().map(one).collect::<Vec<_>>().join(", ")
}
