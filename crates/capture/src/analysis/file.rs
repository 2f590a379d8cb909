//! The frames of a pcap or pcapng file, gzipped or not, told by content and read in one pass.

use std::io::{self, Cursor, Read};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::read::MultiGzDecoder;
use pcap_parser::traits::PcapReaderIterator;
use pcap_parser::{Block, PcapBlockOwned, PcapError, create_reader};
use pqshake_model::Nanos;

/// Far above the largest offloaded packet, and any block of names or secrets.
const MOST_BLOCK_BYTES: usize = 16 << 20;
const USUAL_BUFFER_BYTES: usize = 1 << 18;
/// Enough for a file's header with all its comments.
const HEAD_BYTES: u64 = 1 << 16;

pub(super) struct Frame<'a> {
    pub(super) link_type: i32,
    pub(super) time: Nanos,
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

/// Shows `visit` every frame that can be read, and says why the rest cannot.
pub(super) fn read_frames(
    Reader { blocks: mut reader, has_failed }: Reader,
    mut visit: impl FnMut(Frame) -> ControlFlow<()>,
) -> Option<Flaw> {
    let (mut interfaces, mut buffer_bytes) = (Vec::new(), USUAL_BUFFER_BYTES);
    let is_pcapng = reader.data().starts_with(b"\n\r\r\n");
    loop {
        // The parser takes 12 from a block's length without always checking that it can.
        if is_pcapng && matches!(reader.data().get(4..8), Some([0..12, 0, 0, 0] | [0, 0, 0, 0..12]))
        {
            return Some(Flaw::Damaged);
        }
        match reader.next() {
            Ok((length, block)) => {
                let Ok(frame) = frame_in(&block, &mut interfaces) else {
                    return Some(Flaw::Damaged);
                };
                if frame.is_some_and(|frame| visit(frame).is_break()) {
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
            Err(PcapError::BufferTooSmall) if buffer_bytes < MOST_BLOCK_BYTES => {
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

/// Ends where its input fails, so that all that came before is still parsed.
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

struct Interface {
    link_type: i32,
    ticks_per_second: u128,
    offset_seconds: i64,
}

impl Interface {
    fn frame<'a>(&self, ticks: u128, bytes: &'a [u8]) -> Frame<'a> {
        const SECOND: u128 = 1_000_000_000;
        let nanos = (ticks * SECOND / self.ticks_per_second) as i128
            + i128::from(self.offset_seconds) * SECOND as i128;
        Frame {
            link_type: self.link_type,
            time: Nanos(nanos.clamp(0, i64::MAX.into()) as u64),
            bytes,
        }
    }
}

fn frame_in<'a>(
    block: &'a PcapBlockOwned,
    interfaces: &mut Vec<Interface>,
) -> Result<Option<Frame<'a>>, Flaw> {
    match block {
        PcapBlockOwned::LegacyHeader(header) => interfaces.push(Interface {
            // The upper bits tell of a frame check sequence.
            link_type: header.network.0 & 0xffff,
            ticks_per_second: if header.is_nanosecond_precision() {
                1_000_000_000
            } else {
                1_000_000
            },
            offset_seconds: 0,
        }),
        PcapBlockOwned::Legacy(packet) => {
            let interface = interfaces.first().ok_or(Flaw::Damaged)?;
            let ticks =
                u128::from(packet.ts_sec) * interface.ticks_per_second + u128::from(packet.ts_usec);
            return Ok(Some(interface.frame(ticks, packet.data)));
        }
        PcapBlockOwned::NG(Block::SectionHeader(_)) => interfaces.clear(),
        PcapBlockOwned::NG(Block::InterfaceDescription(description)) => {
            let (base, power): (u128, _) =
                (if description.if_tsresol < 0x80 { 10 } else { 2 }, description.if_tsresol & 0x7f);
            interfaces.push(Interface {
                link_type: description.linktype.0,
                ticks_per_second: base.checked_pow(power.into()).ok_or(Flaw::Damaged)?,
                offset_seconds: description.if_tsoffset,
            });
        }
        PcapBlockOwned::NG(Block::EnhancedPacket(packet)) => {
            let interface = interfaces.get(packet.if_id as usize).ok_or(Flaw::Damaged)?;
            let bytes = packet.data.get(..packet.caplen as usize).ok_or(Flaw::Damaged)?;
            return Ok(Some(
                interface
                    .frame(u128::from(packet.ts_high) << 32 | u128::from(packet.ts_low), bytes),
            ));
        }
        PcapBlockOwned::NG(_) => {}
    }
    Ok(None)
}
