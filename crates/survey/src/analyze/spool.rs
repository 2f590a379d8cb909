//! One cell's samples, in a temporary file until the captures end.
//!
//! A Parquet writer keeps some 50 kB in memory for each row group that it has written. Hundreds of
//! cells that each wrote a few rows at a time would take hundreds of megabytes.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use pqshake_capture::Connection;
use pqshake_model::{Event, Keyword, Nanos, Outcome, Sample, Sides, Traffic};

const EVENTS: [Event; 3] =
    [Event::ClientHelloArrived, Event::ServerHelloArrived, Event::ClientFinishedArrived];
/// Stands for a value that was not seen.
const NONE: u64 = u64::MAX;

/// The outcome, the times of [`EVENTS`], and each side's packets, bytes and flight.
type Record = [u64; 10];

pub(super) struct Spool {
    file: BufWriter<File>,
    len: u64,
}

impl Spool {
    /// The system's temporary folder may itself be in memory, so the caller names one.
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile_in(folder)?), len: 0 })
    }

    pub(super) fn push(&mut self, outcome: Outcome, connection: &Connection) -> io::Result<()> {
        self.len += 1;
        self.file.write_all(encode(outcome, connection).map(u64::to_ne_bytes).as_flattened())
    }

    pub(super) fn into_samples(self) -> io::Result<impl Iterator<Item = io::Result<Sample>>> {
        let mut file = BufReader::new(self.file.into_inner()?);
        file.rewind()?;
        Ok((0..self.len).map(move |index| {
            let mut words = [[0; 8]; _];
            file.read_exact(words.as_flattened_mut())?;
            Ok(decode(index, words.map(u64::from_ne_bytes)))
        }))
    }
}

fn encode(outcome: Outcome, connection: &Connection) -> Record {
    let [hello, answer, finished] =
        EVENTS.map(|event| connection.events.get(event).map_or(NONE, |time| time.0));
    let Sides { client, server } = Sides::from_fn(|side| match connection.traffic {
        Some(traffic) => [traffic[side].packets.into(), traffic[side].ip_bytes],
        None => [NONE; 2],
    });
    let flights = connection.flight_bytes.map(|bytes| bytes.map_or(NONE, u64::from));
    [
        outcome as u64,
        hello,
        answer,
        finished,
        client[0],
        client[1],
        flights.client,
        server[0],
        server[1],
        flights.server,
    ]
}

fn decode(index: u64, record: Record) -> Sample {
    let mut sample = Sample::new(index, 0, Outcome::ALL[record[0] as usize]);
    for (event, time) in EVENTS.into_iter().zip(&record[1..]).filter(|(_, time)| **time != NONE) {
        sample.events.record(event, Nanos(*time));
    }
    let sides = Sides { client: &record[4..7], server: &record[7..] };
    let traffic = sides.map(|side| Traffic { packets: side[0] as u32, ip_bytes: side[1] });
    sample.traffic = (traffic.client.ip_bytes != NONE).then_some(traffic);
    sample.flight_bytes = sides.map(|side| side[2].try_into().ok());
    sample
}
