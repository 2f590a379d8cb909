use pqshake_link::Seed;
use pqshake_model::tcp::Segment;
use pqshake_model::{
    Cell, Chain, Flush, Marks, Metric, Nanos, Network, Offload, Packet, Sample, Sides, Step,
    TcpProfile, TlsSetup, Transcript, parse_netem,
};

pub const FINISHED_BYTES: u32 = 80;

pub fn segment(packet: &Packet) -> Segment {
    *packet.header.as_tcp().unwrap()
}

/// A handshake of made-up sizes, at 100 ms RTT unless told otherwise.
#[derive(Debug, Clone)]
pub struct Scenario {
    pub cell: Cell,
    pub transcript: Transcript,
}

impl Scenario {
    /// The client writes its hello at once, and the server makes these writes in answer.
    pub fn new(client_hello: u32, server_writes: &[u32]) -> Self {
        let step = |needs, writes| Step { needs, compute: Nanos::ZERO, writes };
        let flight = server_writes.iter().sum();
        let client_total = client_hello + FINISHED_BYTES;
        let mut server: Vec<Step> =
            server_writes.iter().map(|bytes| step(client_hello, *bytes)).collect();
        server.push(step(client_total, 0));
        let transcript = Transcript {
            round: 0,
            steps: Sides {
                client: vec![step(0, client_hello), step(flight, FINISHED_BYTES)],
                server,
            },
            marks: Marks {
                client_hello_end: client_hello,
                server_hello_end: server_writes[0].min(100),
                server_finished_end: flight,
                client_finished_end: client_total,
                ..Marks::default()
            },
            wire: 0,
            ..Transcript::default()
        };
        let tls = TlsSetup { chain: Chain::Leaf, flush: Flush::Flight, ..TlsSetup::new("g", "s") };
        Self { cell: Cell::new(tls, Network::ideal()), transcript }.over("delay 50ms")
    }

    /// Each flight is one segment.
    pub fn small() -> Self {
        Self::new(300, &[1000])
    }

    pub fn losing(mut self, drops: &str) -> Self {
        self.cell.drops = drops.parse().unwrap();
        self
    }

    /// In netem's words, but with each packet on its own.
    pub fn over(mut self, netem: &str) -> Self {
        self.cell.network = Network { offload: Offload::None, ..parse_netem(netem).unwrap() };
        self
    }

    pub fn with_gso(self) -> Self {
        self.with(|cell| cell.network.offload = Offload::Gso)
    }

    pub fn on_linux_6_4(mut self) -> Self {
        self.cell.tcp = TcpProfile::Linux64;
        self
    }

    pub fn with(mut self, change: impl FnOnce(&mut Cell)) -> Self {
        change(&mut self.cell);
        self
    }

    pub fn run(&self, index: u64) -> (Sample, Vec<Packet>) {
        let mut packets = Vec::new();
        let seed = Seed::of_cell(1, &self.cell);
        (
            pqshake_sim::simulate(&self.cell, &self.transcript, seed, index, Some(&mut packets)),
            packets,
        )
    }

    pub fn time_ms(&self, metric: Metric) -> f64 {
        self.run(0).0.time(metric).unwrap().as_ms()
    }

    /// At every phase of the timer tick, `total_ms` is within 10% of what Linux was seen to take.
    #[track_caller]
    pub fn takes_as_linux_does(self, linux_ms: f64) -> Self {
        for index in 0..200 {
            let total = self.run(index).0.time(Metric::Total).unwrap().as_ms();
            assert!((total / linux_ms - 1.0).abs() <= 0.1, "sample {index} took {total} ms");
        }
        self
    }

    /// Compares the packets that are sent from `from_ms` on with `expected`, a line each.
    #[track_caller]
    pub fn sends_from(&self, from_ms: u64, expected: &str) {
        let packets = self.run(0).1;
        let shown = packets.iter().filter(|packet| packet.sent >= Nanos::millis(from_ms));
        let got: Vec<String> = shown.map(Packet::to_string).collect();
        let expected: Vec<&str> =
            expected.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        assert!(got == expected, "the timeline was:\n{}\n", got.join("\n"));
    }
}
