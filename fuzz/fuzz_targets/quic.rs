//! The analysis of QUIC. A changed Initial no longer decrypts, so the input is a list of steps, and
//! the packets are protected here.

#![no_main]

#[allow(dead_code)]
#[path = "../../crates/capture/tests/analysis/builders/mod.rs"]
mod builders;

use std::ops::ControlFlow;

use builders::quic::{Dialogue, HYBRID, answer, crypto, hello};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use pqshake_capture::quic_wire::{self, PacketKind, Version};
use pqshake_capture::{Analysis, Capture, Kind};
use pqshake_model::{Metric, Outcome, Side};

/// With the largest packet that a step makes, a datagram still fits in an IP packet.
const MAX_COALESCED_BYTES: usize = 20_000;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    parse(input);
    let (mut steps, mut capture) = (Unstructured::new(input), Script::new());
    while !steps.is_empty() && capture.step(&mut steps).is_ok() {}
    let file = builders::pcap(builders::RAW_IP, capture.packets);

    let mut check = |connection: pqshake_capture::Connection| {
        assert!(connection.quic.is_some() && Metric::Tap.of(&connection.events).is_none());
        if connection.kind == Kind::Ended(Outcome::Complete) {
            assert!(connection.has_server_hello && connection.supported_groups.is_some());
        }
        ControlFlow::Continue(())
    };
    let mut analysis = Analysis::default();
    analysis.read(Capture::open(&file[..]).unwrap(), &mut check);
    analysis.finish(check);
});

/// The input itself, as a datagram and as a payload.
fn parse(input: &[u8]) {
    let keys = quic_wire::initial_keys(Version::V1, &[], Side::Client).unwrap();
    for packet in quic_wire::packets(input, input.len() % 21).flatten() {
        assert!(packet.header_bytes <= packet.bytes.len());
        assert!(quic_wire::unprotect(&packet, &*keys.header, &*keys.packet, None).is_err());
    }
    assert!(quic_wire::frames(input).count() <= input.len());
}

/// A few connections on the same ports.
struct Script {
    dialogues: [Dialogue; 3],
    /// The packets that wait to be coalesced with the next.
    datagram: Vec<u8>,
    packets: Vec<(u32, Vec<u8>)>,
    time: u32,
}

impl Script {
    fn new() -> Self {
        let dialogues = [1, 2, 3].map(Dialogue::new);
        Self { dialogues, datagram: Vec::new(), packets: Vec::new(), time: 0 }
    }

    fn step(&mut self, input: &mut Unstructured) -> Result<()> {
        let [action, flags]: [u8; 2] = input.arbitrary()?;
        let from = if flags & 1 == 0 { Side::Client } else { Side::Server };
        let index = usize::from(flags >> 1 & 3) % self.dialogues.len();
        let it = &mut self.dialogues[index];
        let packet = match action % 16 {
            0 => it.seal(from, bytes(input, 255)?),
            1 => it.seal(from, &crypto(input.arbitrary::<u16>()?.into(), bytes(input, 255)?)),
            2 | 3 => {
                let mut message = if from == Side::Client { hello() } else { answer(HYBRID) };
                let (mut start, mut end) = (0, message.len());
                if action % 16 == 3 {
                    message[input.choose_index(end)?] ^= input.arbitrary::<u8>()?;
                    start = input.choose_index(end)?;
                    end -= input.choose_index(end - start)?;
                }
                it.seal(from, &crypto(start as u64, &message[start..end]))
            }
            4 => it.handshake(from),
            5 => it.opaque(from, *input.choose(&[PacketKind::ZeroRtt, PacketKind::Initial])?),
            6 => it.short(from),
            7 => it.retry_packet(bytes(input, 22)?),
            8 => it.version_negotiation(Version(input.arbitrary()?)),
            9 => bytes(input, 255)?.into(),
            change => return self.change(change, index, from, input),
        };
        self.datagram.extend(packet);
        if flags & 8 == 0 || self.datagram.len() > MAX_COALESCED_BYTES {
            let datagram = std::mem::take(&mut self.datagram);
            self.packets.extend(it.clone().send(self.time, from, &datagram).packets);
        }
        Ok(())
    }

    fn change(
        &mut self,
        change: u8,
        index: usize,
        side: Side,
        input: &mut Unstructured,
    ) -> Result<()> {
        let it = &mut self.dialogues[index];
        match change {
            10 => it.ids[side] = bytes(input, 22)?.into(),
            11 => {
                it.key_id = bytes(input, 22)?.into();
                (it.target, it.token) = (it.key_id.clone(), bytes(input, 3)?.into());
            }
            12 => it.version = *input.choose(&[Version::V1, Version::V2, Version(0xff00_001d)])?,
            13 => it.numbers[side] = input.arbitrary()?,
            14 => self.time = input.int_in_range(0..=300_000)?,
            _ => {
                if let Some((_, packet)) = self.packets.last_mut() {
                    packet.truncate(input.arbitrary::<u8>()?.into());
                }
            }
        }
        Ok(())
    }
}

fn bytes<'a>(input: &mut Unstructured<'a>, max: usize) -> Result<&'a [u8]> {
    let length = input.int_in_range(0..=max)?;
    input.bytes(length.min(input.len()))
}
