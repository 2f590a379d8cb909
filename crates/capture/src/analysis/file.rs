//! Reads the frames of a pcap or pcapng file, gzipped or not, in one pass. The format is detected
//! from the content.

use std::io::{self, Cursor, Read};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::read::MultiGzDecoder;
use pcap_parser::traits::{PcapNGPacketBlock, PcapReaderIterator};
use pcap_parser::{
    Block, InterfaceDescriptionBlock, OptionCode, PcapBlockOwned, PcapError, create_reader,
};
use pqshake_model::Nanos;

use super::Skipped;

/// Far above the largest offloaded packet, and any block of names or secrets.
const MAX_BLOCK_BYTES: usize = 16 << 20;
const USUAL_BUFFER_BYTES: usize = 1 << 18;
/// Enough for a file's header with all its comments.
const HEAD_BYTES: u64 = 1 << 16;

pub(super) struct Frame<'a> {
    pub(super) interface: usize,
    pub(super) link_type: i32,
    /// A Simple Packet Block has none.
    pub(super) time: Option<Nanos>,
    pub(super) bytes: &'a [u8],
}

#[derive(Debug, thiserror::Error)]
pub enum NoCapture {
    #[error("cannot read it: {0}")]
    Unreadable(#[from] io::Error),
    #[error("it is empty; give a pcap or pcapng file")]
    Empty,
    #[error("it is compressed with {0}, and only gzip is read; unpack it, or pipe it in as -")]
    Compressed(&'static str),
    #[error(
        "it is no pcap or pcapng capture; if it is another kind, convert it with `editcap -F pcapng`"
    )]
    Unrecognised,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    CutOff,
    Damaged,
}

pub(super) struct Reader<'a> {
    blocks: Box<dyn PcapReaderIterator + Send + 'a>,
    has_failed: Arc<AtomicBool>,
}

pub(super) fn open<'a>(input: impl Read + Send + 'a) -> Result<Reader<'a>, NoCapture> {
    let has_failed = Arc::default();
    let mut bytes = UntilError { input: unpacked(input)?, has_failed: Arc::clone(&has_failed) };
    // The parser wants all of the header in its first read.
    let head = head(&mut bytes)?;
    let blocks = create_reader(USUAL_BUFFER_BYTES, Cursor::new(head).chain(bytes));
    Ok(Reader { blocks: blocks.or(Err(NoCapture::Unrecognised))?, has_failed })
}

/// Calls `visit` with every frame or unknown block. Returns the flaw that ended reading early, if
/// any.
pub(super) fn read_frames(
    Reader { blocks: mut reader, has_failed }: Reader,
    mut visit: impl FnMut(Result<Frame, Skipped>) -> ControlFlow<()>,
) -> Option<Flaw> {
    let (mut section, mut buffer_bytes) = (Section::default(), USUAL_BUFFER_BYTES);
    let is_pcapng = reader.data().starts_with(b"\n\r\r\n");
    loop {
        // The parser subtracts 12 from a block's length, and does not always check for underflow.
        if is_pcapng && matches!(reader.data().get(4..8), Some([0..12, 0, 0, 0] | [0, 0, 0, 0..12]))
        {
            return Some(Flaw::Damaged);
        }
        match reader.next() {
            Ok((length, block)) => {
                let Ok(frame) = section.frame_in(&block) else {
                    return Some(Flaw::Damaged);
                };
                if let Some(frame) = frame
                    && visit(frame).is_break()
                {
                    return None;
                }
                reader.consume_noshift(length);
                continue;
            }
            Err(PcapError::Eof) => {
                return has_failed.load(Ordering::Relaxed).then_some(Flaw::CutOff);
            }
            Err(PcapError::UnexpectedEof) => return Some(Flaw::CutOff),
            Err(PcapError::Incomplete(_)) => {}
            Err(PcapError::BufferTooSmall) if buffer_bytes < MAX_BLOCK_BYTES => {
                buffer_bytes *= 2;
                reader.grow(buffer_bytes);
            }
            Err(_) => return Some(Flaw::Damaged),
        }
        if reader.refill().is_err() {
            return Some(Flaw::CutOff);
        }
    }
}

fn unpacked<'a>(mut input: impl Read + Send + 'a) -> Result<Box<dyn Read + Send + 'a>, NoCapture> {
    let head = head(&mut input)?;
    let whole = Cursor::new(head.clone()).chain(input);
    match head[..] {
        [] => Err(NoCapture::Empty),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Err(NoCapture::Compressed("zstd")),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Err(NoCapture::Compressed("xz")),
        [0x04, 0x22, 0x4d, 0x18, ..] => Err(NoCapture::Compressed("lz4")),
        [b'B', b'Z', b'h', ..] => Err(NoCapture::Compressed("bzip2")),
        [b'P', b'K', 3, 4, ..] => Err(NoCapture::Compressed("zip")),
        [0x1f, 0x8b, ..] => Ok(Box::new(MultiGzDecoder::new(whole))),
        _ => Ok(Box::new(whole)),
    }
}

fn head(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    input.take(HEAD_BYTES).read_to_end(&mut head).map(|_| head)
}

/// Turns a read error into the end of the file, so that everything before it is still parsed.
struct UntilError<R> {
    input: R,
    has_failed: Arc<AtomicBool>,
}

impl<R: Read> Read for UntilError<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_failed.load(Ordering::Relaxed) {
            match self.input.read(buffer) {
                Ok(count) => return Ok(count),
                Err(error) => self
                    .has_failed
                    .store(error.kind() != io::ErrorKind::Interrupted, Ordering::Relaxed),
            }
        }
        Ok(0)
    }
}

/// What the headers so far say of the packets that follow. A pcap file is one section.
#[derive(Default)]
struct Section {
    is_big_endian: bool,
    interfaces: Vec<Interface>,
}

struct Interface {
    link_type: i32,
    /// 0 for no limit.
    snap_length: usize,
    ticks_per_second: u128,
    offset_seconds: i64,
}

impl Section {
    fn frame_in<'a>(
        &mut self,
        block: &'a PcapBlockOwned,
    ) -> Result<Option<Result<Frame<'a>, Skipped>>, Flaw> {
        /// The Packet Block, which the enhanced one replaced.
        const OBSOLETE_PACKET: u32 = 2;
        let frame = match block {
            PcapBlockOwned::LegacyHeader(header) => {
                let digits = if header.is_nanosecond_precision() { 9 } else { 6 };
                self.interfaces.push(Interface {
                    // The upper bits describe the frame check sequence.
                    link_type: header.network.0 & 0xffff,
                    snap_length: header.snaplen as usize,
                    ticks_per_second: 10u128.pow(digits),
                    offset_seconds: 0,
                });
                return Ok(None);
            }
            PcapBlockOwned::Legacy(packet) => {
                let seconds = u128::from(packet.ts_sec) * self.interface(0)?.ticks_per_second;
                self.frame(0, Some(seconds + u128::from(packet.ts_usec)), packet.data)
            }
            PcapBlockOwned::NG(Block::SectionHeader(header)) => {
                *self = Self { is_big_endian: header.big_endian(), interfaces: Vec::new() };
                return Ok(None);
            }
            PcapBlockOwned::NG(Block::InterfaceDescription(description)) => {
                self.interfaces.push(self.described(description)?);
                return Ok(None);
            }
            PcapBlockOwned::NG(Block::EnhancedPacket(packet)) => {
                let ticks = u128::from(packet.ts_high) << 32 | u128::from(packet.ts_low);
                self.frame(packet.if_id as usize, Some(ticks), packet.packet_data())
            }
            PcapBlockOwned::NG(Block::SimplePacket(packet)) => {
                // The block has no captured length, so only the snap length separates a truncated
                // packet from the padding.
                let (bytes, limit) = (packet.packet_data(), self.interface(0)?.snap_length);
                self.frame(0, None, bytes.get(..limit).filter(|_| limit > 0).unwrap_or(bytes))
            }
            PcapBlockOwned::NG(Block::Unknown(block)) => {
                // The parser reads every block's type as little-endian.
                match self.number(&block.block_type.to_le_bytes()) as u32 {
                    OBSOLETE_PACKET => self.obsolete_packet(block.data),
                    other => return Ok(Some(Err(Skipped::BlockType(other)))),
                }
            }
            PcapBlockOwned::NG(_) => return Ok(None),
        };
        frame.map(|frame| Some(Ok(frame)))
    }

    fn described(&self, description: &InterfaceDescriptionBlock) -> Result<Interface, Flaw> {
        let resolution = description.if_tsresol;
        let base: u128 = if resolution < 0x80 { 10 } else { 2 };
        // The parser's own reading of the offset is little-endian in any section.
        let offset = description.options.iter().find(|each| each.code == OptionCode::IfTsoffset);
        Ok(Interface {
            link_type: description.linktype.0,
            snap_length: description.snaplen as usize,
            ticks_per_second: base.checked_pow((resolution & 0x7f).into()).ok_or(Flaw::Damaged)?,
            offset_seconds: offset.map_or(0, |offset| self.number(offset.value()) as i64),
        })
    }

    /// Its fields are the interface, drops, the time's two halves, and both lengths.
    fn obsolete_packet<'a>(&self, body: &'a [u8]) -> Result<Frame<'a>, Flaw> {
        let (header, rest) = body.split_first_chunk::<20>().ok_or(Flaw::Damaged)?;
        let ticks = self.number(&header[4..8]) << 32 | self.number(&header[8..12]);
        let bytes = rest.get(..self.number(&header[12..16]) as usize).ok_or(Flaw::Damaged)?;
        self.frame(self.number(&header[..2]) as usize, Some(ticks.into()), bytes)
    }

    fn frame<'a>(
        &self,
        interface: usize,
        ticks: Option<u128>,
        bytes: &'a [u8],
    ) -> Result<Frame<'a>, Flaw> {
        const SECOND: u128 = 1_000_000_000;
        let Interface { link_type, ticks_per_second, offset_seconds, .. } =
            *self.interface(interface)?;
        let time = ticks.and_then(|ticks| {
            let nanos = (ticks * SECOND / ticks_per_second) as i128
                + i128::from(offset_seconds) * SECOND as i128;
            // A time before 1970 or after 2262 is treated as missing.
            u64::try_from(i64::try_from(nanos).ok()?).ok().map(Nanos)
        });
        Ok(Frame { interface, link_type, time, bytes })
    }

    fn interface(&self, index: usize) -> Result<&Interface, Flaw> {
        self.interfaces.get(index).ok_or(Flaw::Damaged)
    }

    /// Reads an integer in the section's byte order.
    fn number(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    }
}
