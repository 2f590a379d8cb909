//! Runs a handshake in memory, one TLS record or QUIC message at a time, and records what each side did.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::ops::Range;

use pqshake_algorithms::skipping_declared_time;
use pqshake_model::{
    Compressed, Marks, Nanos, Process, Recording, Setup, Side, Sides, Step, Transcript,
    TransportKind, Wakeup, Wire, record,
};

use crate::{PeerSession, Peers, Progress, TlsError, thread_cpu_time};

/// One verified handshake, as it was recorded.
#[derive(Debug)]
pub struct RecordedHandshake {
    pub steps: Sides<Vec<Step>>,
    pub marks: Marks,
    pub wire: Wire,
    pub processes: Sides<Option<Process>>,
}

/// Gathers one setup's handshakes, round by round.
#[derive(Debug)]
pub struct Recorder {
    recording: Recording,
    /// Each transcript's index within its round.
    indices: Vec<usize>,
    /// For each wire, the steps of its handshake without their times.
    shapes: Vec<Vec<(u32, u32)>>,
}

impl Recorder {
    pub fn new(setup: Setup, compressed: Option<Compressed>) -> Self {
        let recording = Recording {
            setup,
            transcripts: Vec::new(),
            wires: Vec::new(),
            compressed,
            operations: None,
        };
        Self { recording, indices: Vec::new(), shapes: Vec::new() }
    }

    pub fn add(&mut self, round: u32, handshake: RecordedHandshake) {
        let RecordedHandshake { steps, marks, wire, processes } = handshake;
        let shape = steps.client.iter().chain(&steps.server).map(|step| (step.needs, step.writes));
        let shape: Vec<_> = shape.collect();
        let known = self.shapes.iter().position(|known| *known == shape);
        let index = known.unwrap_or(self.shapes.len());
        if known.is_none() {
            self.shapes.push(shape);
            self.recording.wires.push(wire);
        }
        let transcripts = &mut self.recording.transcripts;
        let earlier = transcripts.iter().rev().take_while(|other| other.round == round);
        self.indices.push(earlier.count());
        transcripts.push(Transcript {
            round,
            steps,
            marks,
            wire: index,
            wakeup: Wakeup::default(),
            processes,
        });
    }

    /// Interleaves the rounds, so that even a few samples meet every one.
    pub fn finish(self) -> Recording {
        let mut all: Vec<_> = self.indices.into_iter().zip(self.recording.transcripts).collect();
        all.sort_by_key(|(index, transcript)| (*index, transcript.round));
        let transcripts = all.into_iter().map(|(_, transcript)| transcript).collect();
        Recording { transcripts, ..self.recording }
    }
}

/// Records one handshake, and fails unless it was the intended one.
pub fn record_handshake(peers: &Peers) -> Result<RecordedHandshake, TlsError> {
    skipping_declared_time(|| record_in_memory(peers))
}

fn record_in_memory(peers: &Peers) -> Result<RecordedHandshake, TlsError> {
    let mut client = MemoryEndpoint::start(peers, Side::Client, thread_cpu_time())?;
    let mut server = MemoryEndpoint::start(peers, Side::Server, client.stream().clock)?;
    while !client.is_done() || !server.is_done() {
        if server.receive_from(&mut client)? + client.receive_from(&mut server)? == 0 {
            let got = "both sides waiting".into();
            return Err(TlsError::Unintended { expected: "a complete handshake".into(), got });
        }
    }
    let key_log = client.session.confirm()?;
    let [client, server] = [client, server].map(|mut end| std::mem::take(end.stream()));
    Ok(RecordedHandshake {
        marks: peers.endpoints.find_marks(&client.written, &server.written)?,
        steps: Sides { client: client.steps, server: server.steps },
        wire: Wire { client: client.written, server: server.written, key_log },
        processes: Sides::default(),
    })
}

/// One side of a handshake in memory, timed by the thread's CPU clock.
pub struct MemoryEndpoint<'a> {
    pub session: Box<dyn PeerSession<MemoryStream> + 'a>,
    progress: Progress,
    transport: TransportKind,
}

impl<'a> MemoryEndpoint<'a> {
    /// Its first step counts from `clock`.
    pub fn start(peers: &Peers<'a>, side: Side, clock: Nanos) -> Result<Self, TlsError> {
        let session = peers.open(side, MemoryStream { clock, ..MemoryStream::default() })?;
        let transport = peers.endpoints.transport();
        let mut endpoint = Self { session, progress: Progress::Waiting, transport };
        endpoint.advance()?;
        Ok(endpoint)
    }

    pub fn is_done(&self) -> bool {
        self.progress == Progress::Done
    }

    pub fn stream(&mut self) -> &mut MemoryStream {
        self.session.transport()
    }

    /// Processes the new records of all that the peer has written, one by one until it is done, and
    /// returns how many there were. No step counts from before `clock`.
    pub fn receive(&mut self, written: &[u8], clock: Nanos) -> Result<usize, TlsError> {
        let (new, mut count) = (&written[self.stream().received..], 0);
        let records = match self.transport {
            TransportKind::Tcp => record::ranges(new).collect(),
            TransportKind::Quic => plain_units(new, self.session.is_established()),
        };
        for record in records {
            if self.is_done() {
                break;
            }
            let stream = self.stream();
            stream.deliver(&new[record]);
            stream.clock = stream.clock.max(clock);
            self.advance()?;
            count += 1;
        }
        Ok(count)
    }

    /// Reading the clock is a system call, so a step begins when the previous step of either side ended.
    fn receive_from(&mut self, peer: &mut MemoryEndpoint) -> Result<usize, TlsError> {
        let MemoryStream { written, clock, .. } = &*peer.stream();
        self.receive(written, *clock)
    }

    fn advance(&mut self) -> Result<(), TlsError> {
        self.progress = self.session.advance()?;
        self.stream().end_step(0);
        Ok(())
    }
}

/// Each message up to Finished, and then the stream's data as one.
fn plain_units(bytes: &[u8], is_after_finished: bool) -> Vec<Range<usize>> {
    let mut units = Vec::new();
    for (message_type, message) in record::messages(bytes).filter(|_| !is_after_finished) {
        units.push(message);
        if message_type == record::FINISHED {
            break;
        }
    }
    let end = units.last().map_or(0, |last: &Range<usize>| last.end);
    units.extend((end < bytes.len()).then_some(end..bytes.len()));
    units
}

/// A transport in memory that ends a step at every write.
#[derive(Debug, Default)]
pub struct MemoryStream {
    pub received: usize,
    unread: VecDeque<u8>,
    pub written: Vec<u8>,
    pub steps: Vec<Step>,
    /// The thread's CPU time when the current step began.
    clock: Nanos,
}

impl MemoryStream {
    pub fn deliver(&mut self, bytes: &[u8]) {
        self.received += bytes.len();
        self.unread.extend(bytes);
    }

    fn end_step(&mut self, writes: usize) {
        let now = thread_cpu_time();
        let compute = now - std::mem::replace(&mut self.clock, now);
        self.steps.push(Step { needs: self.received as u32, compute, writes: writes as u32 });
    }
}

impl Read for MemoryStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.unread.read(buffer)
    }
}

impl Write for MemoryStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.end_step(bytes.len());
        self.written.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
