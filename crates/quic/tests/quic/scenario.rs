use pqshake_link::Seed;
use pqshake_model::quic::{Datagram, QuicStack};
use pqshake_model::{
    Cell, Marks, Metric, Nanos, Packet, ResponseMarks, Sample, Side, Sides, Step, Transcript,
};

const FINISHED_BYTES: u32 = 52;
const REQUEST_BYTES: u32 = 41;

pub fn datagram(packet: &Packet) -> &Datagram {
    packet.header.as_quic().unwrap()
}

/// A handshake of made-up sizes, at 100 ms RTT unless told otherwise.
#[derive(Debug, Clone)]
pub struct Scenario {
    pub cell: Cell,
    pub transcript: Transcript,
}

impl Scenario {
    /// `flight` includes the ServerHello.
    pub fn new(stack: QuicStack, [client_hello, server_hello]: [u32; 2], flight: u32) -> Self {
        let step = |needs, writes| Step { needs, compute: Nanos::ZERO, writes };
        let client_finished_end = client_hello + FINISHED_BYTES;
        let steps = Sides {
            client: vec![step(0, client_hello), step(flight, FINISHED_BYTES)],
            server: vec![step(client_hello, flight), step(client_finished_end, 0)],
        };
        let marks = Marks {
            client_hello_end: client_hello,
            server_hello_end: server_hello,
            server_finished_end: flight,
            client_finished_end,
            ..Marks::default()
        };
        let mut cell = Cell::default().over_quic(stack);
        cell.network.rtt = Nanos::millis(100);
        Self { cell, transcript: Transcript { steps, marks, ..Transcript::default() } }
    }

    /// Each hello fits one datagram.
    pub fn classical(stack: QuicStack, flight: u32) -> Self {
        Self::new(stack, [300, 90], flight)
    }

    /// The ClientHello takes two.
    pub fn hybrid(stack: QuicStack, flight: u32) -> Self {
        Self::new(stack, [1400, 1178], flight)
    }

    pub fn with_response(mut self, bytes: u32) -> Self {
        let Transcript { steps, marks, .. } = &mut self.transcript;
        let (flight, step) = (marks.server_finished_end, |needs, writes| Step {
            needs,
            compute: Nanos::ZERO,
            writes,
        });
        steps.client.extend([step(flight, REQUEST_BYTES), step(flight + bytes, 0)]);
        steps.server.push(step(marks.client_finished_end + REQUEST_BYTES, bytes));
        marks.response = Some(ResponseMarks { header_end: flight + 1, end: flight + bytes });
        self
    }

    /// The request goes as 0-RTT data, and is answered at once.
    pub fn with_early_response(mut self, bytes: u32) -> Self {
        let Transcript { steps, marks, .. } = &mut self.transcript;
        let step = |needs, writes| Step { needs, compute: Nanos::ZERO, writes };
        let flight = marks.server_finished_end;
        marks.early_data_end = marks.client_hello_end + REQUEST_BYTES;
        marks.client_finished_end += REQUEST_BYTES;
        marks.response = Some(ResponseMarks { header_end: flight + 1, end: flight + bytes });
        steps.client.insert(1, step(0, REQUEST_BYTES));
        steps.client.push(step(flight + bytes, 0));
        steps
            .server
            .splice(1.., [step(marks.early_data_end, bytes), step(marks.client_finished_end, 0)]);
        self
    }

    /// Sets axes as their flags would, such as `drop=server:2 pacing=off`.
    pub fn with(mut self, settings: &str) -> Self {
        for (name, text) in settings.split(' ').filter_map(|setting| setting.split_once('=')) {
            let axis = Cell::axes().iter().find(|axis| axis.flag.name == name).unwrap();
            axis.set(&mut self.cell, text).unwrap();
        }
        self
    }

    pub fn run(&self, index: u64) -> (Sample, Vec<Packet>) {
        let (mut packets, seed) = (Vec::new(), Seed::of_cell(1, &self.cell));
        (
            pqshake_sim::simulate(&self.cell, &self.transcript, seed, index, Some(&mut packets)),
            packets,
        )
    }

    pub fn time_ms(&self, metric: Metric) -> f64 {
        self.run(0).0.time(metric).map_or(f64::INFINITY, |time| time.as_ms().round())
    }

    pub fn total_ms(&self) -> f64 {
        self.time_ms(Metric::Total)
    }

    /// Each millisecond in which the side sends data, with the number of datagrams.
    pub fn bursts(&self, side: Side) -> Vec<(u64, usize)> {
        let mut packets = self.run(0).1;
        packets.retain(|packet| packet.from == side && !packet.payload().is_empty());
        let ms = |packet: &Packet| packet.sent.as_ms().round() as u64;
        packets.chunk_by(|a, b| ms(a) == ms(b)).map(|burst| (ms(&burst[0]), burst.len())).collect()
    }

    /// Compares the datagrams that are sent from `from_ms` on with `expected`, a line each.
    #[track_caller]
    pub fn sends_from(&self, from_ms: u64, expected: &str) {
        let packets = self.run(0).1;
        let shown = packets.iter().filter(|packet| packet.sent >= Nanos::millis(from_ms));
        let got: Vec<String> = shown.map(Packet::to_string).collect();
        let expected =
            Vec::from_iter(expected.lines().map(str::trim).filter(|line| !line.is_empty()));
        assert!(got == expected, "the timeline was:\n{}\n", got.join("\n"));
    }
}
