//! The frames in a packet's payload (RFC 9000, section 19).

use std::ops::RangeInclusive;

use super::reader::{read_varint, take, take_array, take_id, take_sized};
use super::{MAX_ID_BYTES, MAX_VARINT, WireError};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Frame<'a> {
    /// A run of this many PADDING frames.
    Padding(usize),
    Ping,
    Ack(Ack),
    ResetStream {
        id: u64,
        error_code: u64,
        final_size: u64,
    },
    StopSending {
        id: u64,
        error_code: u64,
    },
    Crypto {
        offset: u64,
        data: &'a [u8],
    },
    NewToken(&'a [u8]),
    Stream {
        id: u64,
        offset: u64,
        data: &'a [u8],
        is_final: bool,
    },
    MaxData(u64),
    MaxStreamData {
        id: u64,
        limit: u64,
    },
    MaxStreams {
        is_bidirectional: bool,
        limit: u64,
    },
    DataBlocked(u64),
    StreamDataBlocked {
        id: u64,
        limit: u64,
    },
    StreamsBlocked {
        is_bidirectional: bool,
        limit: u64,
    },
    NewConnectionId {
        sequence: u64,
        retire_prior_to: u64,
        id: &'a [u8],
        reset_token: [u8; 16],
    },
    RetireConnectionId(u64),
    PathChallenge([u8; 8]),
    PathResponse([u8; 8]),
    /// `frame_type` is `None` if the application closed, and the code is then the application's.
    ConnectionClose {
        error_code: u64,
        frame_type: Option<u64>,
        reason: &'a [u8],
    },
    HandshakeDone,
    /// RFC 9221, section 4.
    Datagram(&'a [u8]),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ack {
    /// Microseconds, divided by 2 to the power of the sender's `ack_delay_exponent`.
    pub delay: u64,
    /// The packet numbers, the largest first. There is at least one range.
    pub ranges: Vec<RangeInclusive<u64>>,
    /// The counts of ECT(0), ECT(1) and ECN-CE.
    pub ecn: Option<[u64; 3]>,
}

/// See [`frames`].
#[derive(Debug, Clone)]
pub struct Frames<'a>(&'a [u8]);

/// The frames of a payload, up to and including the first error. Nothing after an unknown frame can
/// be read, since frames do not state their length.
pub fn frames(payload: &[u8]) -> Frames<'_> {
    Frames(payload)
}

impl<'a> Iterator for Frames<'a> {
    type Item = Result<Frame<'a>, WireError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        let frame = read_frame(&mut self.0);
        if frame.is_err() {
            self.0 = &[];
        }
        Some(frame)
    }
}

impl Frame<'_> {
    /// Whether the receiver must acknowledge a packet that has it (RFC 9000, section 1.2).
    pub fn is_ack_eliciting(&self) -> bool {
        !matches!(self, Frame::Padding(_) | Frame::Ack(_) | Frame::ConnectionClose { .. })
    }
}

fn read_frame<'a>(bytes: &mut &'a [u8]) -> Result<Frame<'a>, WireError> {
    let kind = read_varint(bytes)?;
    let mut number = || read_varint(bytes);
    Ok(match kind {
        0x00 => {
            let more = bytes.iter().take_while(|byte| **byte == 0).count();
            *bytes = &bytes[more..];
            Frame::Padding(1 + more)
        }
        0x01 => Frame::Ping,
        0x02 | 0x03 => Frame::Ack(read_ack(kind, bytes)?),
        0x04 => Frame::ResetStream { id: number()?, error_code: number()?, final_size: number()? },
        0x05 => Frame::StopSending { id: number()?, error_code: number()? },
        0x06 => {
            let (offset, data) = (number()?, take_sized(bytes)?);
            check_end("CRYPTO", offset, data)?;
            Frame::Crypto { offset, data }
        }
        0x07 => Frame::NewToken(take_sized(bytes)?),
        0x08..=0x0f => read_stream(kind, bytes)?,
        0x10 => Frame::MaxData(number()?),
        0x11 => Frame::MaxStreamData { id: number()?, limit: number()? },
        0x12 | 0x13 => Frame::MaxStreams { is_bidirectional: kind == 0x12, limit: number()? },
        0x14 => Frame::DataBlocked(number()?),
        0x15 => Frame::StreamDataBlocked { id: number()?, limit: number()? },
        0x16 | 0x17 => Frame::StreamsBlocked { is_bidirectional: kind == 0x16, limit: number()? },
        0x18 => {
            let (sequence, retire_prior_to, id) = (number()?, number()?, take_id(bytes)?);
            if !(1..=MAX_ID_BYTES).contains(&id.len()) || retire_prior_to > sequence {
                return Err(WireError::InvalidFrame("NEW_CONNECTION_ID"));
            }
            let reset_token = take_array(bytes)?;
            Frame::NewConnectionId { sequence, retire_prior_to, id, reset_token }
        }
        0x19 => Frame::RetireConnectionId(number()?),
        0x1a => Frame::PathChallenge(take_array(bytes)?),
        0x1b => Frame::PathResponse(take_array(bytes)?),
        0x1c | 0x1d => Frame::ConnectionClose {
            error_code: number()?,
            frame_type: if kind == 0x1c { Some(number()?) } else { None },
            reason: take_sized(bytes)?,
        },
        0x1e => Frame::HandshakeDone,
        0x30 => Frame::Datagram(std::mem::take(bytes)),
        0x31 => Frame::Datagram(take_sized(bytes)?),
        _ => return Err(WireError::UnknownFrame(kind)),
    })
}

/// Each range is given by its distance below the one before (section 19.3.1).
fn read_ack(kind: u64, bytes: &mut &[u8]) -> Result<Ack, WireError> {
    let mut number = || read_varint(bytes);
    let below = |from: u64, by| from.checked_sub(by).ok_or(WireError::InvalidFrame("ACK"));
    let (largest, delay, more_ranges) = (number()?, number()?, number()?);
    let mut smallest = below(largest, number()?)?;
    let mut ranges = vec![smallest..=largest];
    for _ in 0..more_ranges {
        let largest = below(smallest, number()? + 2)?;
        smallest = below(largest, number()?)?;
        ranges.push(smallest..=largest);
    }
    let ecn = if kind == 0x03 { Some([number()?, number()?, number()?]) } else { None };
    Ok(Ack { delay, ranges, ecn })
}

/// The type's low bits say which fields are present (section 19.8).
fn read_stream<'a>(kind: u64, bytes: &mut &'a [u8]) -> Result<Frame<'a>, WireError> {
    const OFFSET: u64 = 0x04;
    const LENGTH: u64 = 0x02;
    const FIN: u64 = 0x01;
    let id = read_varint(bytes)?;
    let offset = if kind & OFFSET != 0 { read_varint(bytes)? } else { 0 };
    let length = if kind & LENGTH != 0 { read_varint(bytes)? } else { bytes.len() as u64 };
    let data = take(bytes, length)?;
    check_end("STREAM", offset, data)?;
    Ok(Frame::Stream { id, offset, data, is_final: kind & FIN != 0 })
}

/// No stream is longer than the largest variable-length integer (sections 19.6 and 19.8).
fn check_end(name: &'static str, offset: u64, data: &[u8]) -> Result<(), WireError> {
    if offset + data.len() as u64 > MAX_VARINT {
        return Err(WireError::InvalidFrame(name));
    }
    Ok(())
}
