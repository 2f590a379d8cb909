//! Runs a handshake in memory, one TLS record at a time, and notes what each side did.

use std::collections::VecDeque;
use std::io::{self, Read, Write};

use pqshake_model::{Marks, Nanos, Recording, Side, Sides, Step, TlsSetup, Transcript, Wire};

use crate::records::record_end;
use crate::{Endpoints, Progress, Session, TlsError, thread_cpu_time};

/// One verified handshake, as it was recorded.
#[derive(Debug)]
pub struct Take {
    pub steps: Sides<Vec<Step>>,
    pub marks: Marks,
    pub wire: Wire,
}

/// Gathers one setup's handshakes, round by round.
#[derive(Debug)]
pub struct Recorder {
    recording: Recording,
    /// Each transcript's place within its round.
    places: Vec<usize>,
    /// For each wire, the steps of its handshake without their times.
    shapes: Vec<Vec<(u32, u32)>>,
}

impl Recorder {
    pub fn new(setup: TlsSetup) -> Self {
        let recording = Recording { setup, transcripts: Vec::new(), wires: Vec::new() };
        Self { recording, places: Vec::new(), shapes: Vec::new() }
    }

    pub fn add(&mut self, round: u32, take: Take) {
        let Take { steps, marks, wire } = take;
        let shape = steps.client.iter().chain(&steps.server).map(|step| (step.needs, step.writes));
        let shape: Vec<_> = shape.collect();
        let place = self.shapes.iter().position(|known| *known == shape).unwrap_or_else(|| {
            self.shapes.push(shape);
            self.recording.wires.push(wire);
            self.shapes.len() - 1
        });
        let transcripts = &mut self.recording.transcripts;
        self.places.push(transcripts.iter().rev().take_while(|other| other.round == round).count());
        transcripts.push(Transcript { round, steps, marks, wire: place });
    }

    pub fn finish(self) -> Recording {
        let mut dealt: Vec<_> = self.places.into_iter().zip(self.recording.transcripts).collect();
        dealt.sort_by_key(|(place, transcript)| (*place, transcript.round));
        let transcripts = dealt.into_iter().map(|(_, transcript)| transcript).collect();
        Recording { transcripts, ..self.recording }
    }
}

/// Records one handshake, and fails unless it was the intended one.
pub fn record_handshake(endpoints: &Endpoints) -> Result<Take, TlsError> {
    let mut client = Player::start(endpoints, Side::Client, thread_cpu_time())?;
    let mut server = Player::start(endpoints, Side::Server, client.session.transport().clock)?;
    while client.progress == Progress::Waiting || server.progress == Progress::Waiting {
        if !(server.hear(&mut client)? | client.hear(&mut server)?) {
            let got = "both sides waiting".into();
            return Err(TlsError::Unintended { expected: "a complete handshake".into(), got });
        }
    }
    let key_log = endpoints.confirm(&client.session)?;
    let (client, server) = (client.into_tape(), server.into_tape());
    Ok(Take {
        marks: endpoints.find_marks(&client.written, &server.written)?,
        steps: Sides { client: client.steps, server: server.steps },
        wire: Wire { client: client.written, server: server.written, key_log },
    })
}

struct Player {
    session: Session<Tape>,
    progress: Progress,
}

impl Player {
    fn start(endpoints: &Endpoints, side: Side, clock: Nanos) -> Result<Self, TlsError> {
        let tape = Tape { clock, ..Tape::default() };
        let mut player = Self { session: endpoints.open(side, tape)?, progress: Progress::Waiting };
        player.advance()?;
        Ok(player)
    }

    /// Takes the peer's unheard records one by one. Says whether there were any.
    fn hear(&mut self, peer: &mut Player) -> Result<bool, TlsError> {
        let Tape { written: stream, clock: peers_clock, .. } = &*peer.session.transport();
        let mut heard_any = false;
        loop {
            let tape = self.session.transport();
            let start = tape.heard;
            let Some(record) = record_end(stream, start).and_then(|end| stream.get(start..end))
            else {
                return Ok(heard_any);
            };
            tape.unread.extend(record);
            tape.heard += record.len();
            // Reading the clock is a system call, so a step begins where the last of either side ended.
            tape.clock = tape.clock.max(*peers_clock);
            self.advance()?;
            heard_any = true;
        }
    }

    fn advance(&mut self) -> Result<(), TlsError> {
        self.progress = self.session.advance()?;
        self.session.transport().end_step(0);
        Ok(())
    }

    fn into_tape(mut self) -> Tape {
        std::mem::take(self.session.transport())
    }
}

/// A transport in memory that ends a step at every write.
#[derive(Debug, Default)]
struct Tape {
    heard: usize,
    unread: VecDeque<u8>,
    written: Vec<u8>,
    steps: Vec<Step>,
    /// The thread's CPU time when the current step began.
    clock: Nanos,
}

impl Tape {
    fn end_step(&mut self, writes: usize) {
        let now = thread_cpu_time();
        let compute = now - std::mem::replace(&mut self.clock, now);
        self.steps.push(Step { needs: self.heard as u32, compute, writes: writes as u32 });
    }
}

impl Read for Tape {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.unread.read(buffer)
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.end_step(bytes.len());
        self.written.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
