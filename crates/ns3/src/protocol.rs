//! The protocol between pqshake and its ns-3 program, over standard input and output.
//!
//! A batch is a line of words: the cell, the wires that it uses, and each sample with its steps. Every
//! list has its length first. For each sample the program answers with a line per event, in
//! which side 0 is the client and times are nanoseconds, and then a line `end`.

use std::fmt::{Display, Write};
use std::os::unix::ffi::OsStrExt;

use pqshake_capture::decode_connection;
use pqshake_link::Seed;
use pqshake_model::{
    CongestionControl, EngineError, Event, IpVersion, Job, Loss, Marks, Nanos, Outcome, Packet,
    Sample, Side, Traffic,
};

use crate::process::Process;

/// At this rate every packet takes less than one of ns-3's time steps.
const UNLIMITED_RATE: u64 = 1_000_000_000_000_000;

pub(crate) fn batch(job: &Job) -> String {
    let mut words = Words::default();
    add_cell(&mut words, job);
    let mut wires: Vec<usize> =
        job.samples.clone().map(|index| job.recording.transcript_for(index).wire).collect();
    wires.sort_unstable();
    wires.dedup();
    words.add(wires.len());
    for wire in wires.iter().map(|wire| &job.recording.wires[*wire]) {
        words.bytes(&wire.client).bytes(&wire.server);
    }
    let seed = Seed::of_cell(job.seed, job.cell);
    words.add(job.samples.end - job.samples.start);
    for index in job.samples.clone() {
        let transcript = job.recording.transcript_for(index);
        words
            .add(index)
            .add(seed.of_sample(index).run_number())
            .add(wires.partition_point(|wire| *wire < transcript.wire));
        for side in Side::BOTH {
            let scale = job.cell.cpu_scale[side];
            words.add(transcript.wakeup(side, job.cell).0);
            words.add(transcript.steps[side].len());
            for step in &transcript.steps[side] {
                words.add(step.needs).add(step.compute.scaled(scale).0).add(step.writes);
            }
        }
    }
    words.0 + "\n"
}

fn add_cell(words: &mut Words, job: &Job) {
    let (cell, network) = (job.cell, &job.cell.network);
    words.add(network.one_way_delay().0).add(u8::from(network.ip == IpVersion::V6));
    words.add(network.mtu).add(cell.max_payload()).add(network.queue.packets);
    match network.wifi {
        Some(wifi) => words.add(wifi.standard).add(wifi.distance_m),
        None => words.add("none").add(0),
    };
    let chances = match network.loss {
        Loss::Random(chance) => [0.0, 0.0, 0.0, chance.fraction()],
        Loss::Bursty { to_bad, to_good, loss_in_bad, loss_in_good } => {
            [to_bad, to_good, loss_in_bad, loss_in_good].map(|chance| chance.fraction())
        }
    };
    words.add(network.loss.share_in_bad_state()).all(chances);
    for side in Side::BOTH {
        words.add(network.rate_from(side).map_or(UNLIMITED_RATE, |rate| rate.0));
        words.add(cell.initcwnd[side]).add(cell.drops.0[side].len()).all(&cell.drops.0[side]);
    }
    words.add(match cell.cc {
        CongestionControl::Cubic => "ns3::TcpCubic",
        CongestionControl::Reno => "ns3::TcpLinuxReno",
        CongestionControl::Bbr => "ns3::TcpBbr",
    });
    words
        .add(u8::from(cell.is_paced()))
        .all(Side::BOTH.map(|side| u8::from(job.recording.typical().has_nagle(side, cell))))
        .add(cell.timeout.0)
        .add(u8::from(job.trace));
    words.bytes(job.capture_folder.map_or(&[], |folder| folder.as_os_str().as_bytes()));
}

#[derive(Default)]
struct Words(String);

impl Words {
    fn add(&mut self, word: impl Display) -> &mut Self {
        // Writing to a string cannot fail.
        let _ = write!(self.0, "{word} ");
        self
    }

    fn all(&mut self, words: impl IntoIterator<Item: Display>) -> &mut Self {
        for word in words {
            self.add(word);
        }
        self
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.add(format_args!("x{}", hex::encode(bytes)))
    }
}

/// Reads the lines of one sample. Its packets come only if the job is traced.
pub(crate) fn read_sample(
    job: &Job,
    index: u64,
    process: &mut Process,
) -> Result<(Sample, Vec<Packet>), EngineError> {
    let transcript = job.recording.transcript_for(index);
    let mut parser = SampleParser {
        sample: Sample {
            flight_bytes: transcript.flight_bytes().map(Some),
            ..Sample::new(index, transcript.round, Outcome::Timeout)
        },
        sent: Vec::new(),
        has_ended: false,
    };
    parser.sample.events.record(Event::ConnectCalled, Nanos::ZERO);
    while !parser.has_ended {
        let line = process.next_line()?;
        if parser.parse_line(&line, &transcript.marks).is_none() {
            process.note_complaint(line);
        }
    }
    // Wi-Fi retries frames by itself, and does not report those that it gives up.
    parser.sample.lost.take_if(|_| job.cell.network.wifi.is_some());
    transcript.mask_processes(&mut parser.sample, job.cell);
    let sent = parser.sent.iter().map(|sent| (sent.from, &sent.bytes[..]));
    let headers = decode_connection(sent, &Default::default(), "");
    let packet = |(sent, header): (&Sent, Option<_>)| {
        Some(Packet { from: sent.from, sent: sent.time, arrived: sent.arrived, header: header? })
    };
    Ok((parser.sample, parser.sent.iter().zip(headers).filter_map(packet).collect()))
}

struct SampleParser {
    sample: Sample,
    sent: Vec<Sent>,
    has_ended: bool,
}

struct Sent {
    from: Side,
    time: Nanos,
    bytes: Vec<u8>,
    arrived: Option<Nanos>,
}

impl SampleParser {
    /// Applies one line of output. Returns `None` if it is not a valid event.
    fn parse_line(&mut self, line: &str, marks: &Marks) -> Option<()> {
        let time = |word: &str| word.parse().ok().map(Nanos);
        let side = |word: &str| Side::BOTH.get(word.parse::<usize>().ok()?).copied();
        let sample = &mut self.sample;
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["connected", at] => sample.events.record(Event::Connected, time(at)?),
            ["written", by, bytes, at] => {
                sample.events.record_written(marks, side(by)?, bytes.parse().ok()?, time(at)?)
            }
            ["arrived", from, bytes, at] => {
                sample.events.record_arrived(marks, side(from)?, bytes.parse().ok()?, time(at)?)
            }
            ["computed", by, bytes, at] => {
                sample.events.record_computed(marks, side(by)?, bytes.parse().ok()?, time(at)?)
            }
            ["done"] => sample.outcome = Outcome::Complete,
            ["sent", from, at, bytes] => {
                self.sent.push(Sent {
                    from: side(from)?,
                    time: time(at)?,
                    bytes: hex::decode(bytes).ok()?,
                    arrived: None,
                });
            }
            ["delivered", _, at, bytes] => {
                let bytes = hex::decode(bytes).ok()?;
                self.sent.iter_mut().rfind(|sent| sent.bytes == bytes)?.arrived = time(at);
            }
            ["end", ref counts @ ..] if counts.len() == 8 => {
                for (side, counts) in Side::BOTH.into_iter().zip(counts.chunks(4)) {
                    sample.traffic.get_or_insert_default()[side] = Traffic {
                        packets: counts[0].parse().ok()?,
                        ip_bytes: counts[1].parse().ok()?,
                    };
                    sample.lost.get_or_insert_default()[side] = counts[2].parse().ok()?;
                    sample.cpu[side] = Some(time(counts[3])?);
                }
                self.has_ended = true;
            }
            _ => return None,
        }
        Some(())
    }
}
