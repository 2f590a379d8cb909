//! The sizes of a stack's headers and control frames.

use super::{Control, QuicStack, Space, Validation};
use crate::{Side, Sides};

pub const UDP_HEADER_BYTES: u32 = 8;
/// Of the AEAD, and of a Retry's integrity tag (RFC 9001, sections 5.3 and 5.8).
pub const TAG_BYTES: u32 = 16;

/// RFC 9000, section 16.
#[inline]
pub fn varint_bytes(value: u32) -> u32 {
    match value {
        ..64 => 1,
        64..16_384 => 2,
        16_384..0x4000_0000 => 4,
        _ => 8,
    }
}

/// What the RFC leaves to a stack, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Framing {
    /// The connection ID that each side chooses for itself.
    pub ids: Sides<u32>,
    /// The server's, as the client first makes it up.
    pub first_id: u32,
    pub packet_number: u32,
    /// The token in a client's Initial, if it has one.
    pub token: u32,
    /// The token in a NEW_TOKEN frame.
    pub new_token: u32,
    /// How many NEW_CONNECTION_ID frames a side sends, if it has an ID.
    pub new_ids: u32,
}

impl Framing {
    pub fn of(stack: QuicStack, validation: Validation) -> Self {
        let (client, server, first_id, packet_number, retry_token, new_token, new_ids) = match stack
        {
            QuicStack::Openssl => (0, 8, 8, 4, 60, 58, 0),
            QuicStack::Quinn => (8, 8, 20, 1, 69, 46, 4),
            QuicStack::QuicGo => (0, 4, 14, 2, 111, 95, 3),
        };
        let token = if validation == Validation::Retry { retry_token } else { new_token };
        Self { ids: Sides { client, server }, first_id, packet_number, token, new_token, new_ids }
    }

    /// All of a packet but its frames (RFC 9000, sections 17.2 and 17.3).
    #[inline]
    pub fn overhead(&self, space: Space, sender: Side, header: Control) -> u32 {
        const LENGTH_BYTES: u32 = 2;
        let longer_id =
            if header.has(Control::FIRST_ID) { self.first_id - self.ids.server } else { 0 };
        let bytes = match space {
            Space::Application if header.has(Control::ZERO_RTT) => {
                self.long_header() + longer_id + LENGTH_BYTES
            }
            Space::Application => 1 + self.ids[sender.peer()],
            Space::Handshake => self.long_header() + LENGTH_BYTES,
            Space::Initial => {
                let token = if header.has(Control::TOKEN) { self.token } else { 0 };
                self.long_header() + longer_id + varint_bytes(token) + token + LENGTH_BYTES
            }
        };
        bytes + self.packet_number + TAG_BYTES
    }

    /// RFC 9000, section 17.2.5.
    pub fn retry(&self) -> u32 {
        self.long_header() + self.token + TAG_BYTES
    }

    /// The frames that `control` stands for (RFC 9000, section 19).
    #[inline]
    pub fn control(&self, control: Control, sender: Side) -> u32 {
        const RESET_TOKEN_BYTES: u32 = 16;
        let if_it_has = |frame, bytes| if control.has(frame) { bytes } else { 0 };
        if_it_has(Control::PING, 1)
            + if_it_has(Control::HANDSHAKE_DONE, 1)
            + if_it_has(Control::NEW_TOKEN, 1 + varint_bytes(self.new_token) + self.new_token)
            + if_it_has(
                Control::NEW_CONNECTION_ID,
                self.new_ids * (4 + self.ids[sender] + RESET_TOKEN_BYTES),
            )
    }

    /// A CRYPTO or STREAM frame without its data (RFC 9000, sections 19.6 and 19.8). A STREAM frame
    /// has a stream's ID, and no offset at 0.
    #[inline]
    pub fn data_header(space: Space, offset: u32, length: u32) -> u32 {
        match space {
            Space::Application if offset == 0 => 2 + varint_bytes(length),
            Space::Application => 2 + varint_bytes(offset) + varint_bytes(length),
            _ => 1 + varint_bytes(offset) + varint_bytes(length),
        }
    }

    /// The first byte, the version, and both IDs with their lengths.
    #[inline]
    fn long_header(&self) -> u32 {
        7 + self.ids.client + self.ids.server
    }
}
