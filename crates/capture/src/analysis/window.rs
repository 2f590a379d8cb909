//! Which sequence numbers the receiver of one direction would accept.

use etherparse::{TcpOptionElement, TcpSlice};

use super::frame::TcpSegment;
use super::stream::position;

/// RFC 7323, section 2.3.
const MAX_SCALE: u8 = 14;

#[derive(Debug, Default)]
pub(super) struct Window {
    /// The receiver's latest acknowledgment, and how many bytes it offered to take after it.
    offer: Option<(u32, u32)>,
    /// What the receiver's SYN announced, if that was captured.
    scale: Option<u8>,
    /// The sequence number after all that the sender has sent.
    next: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum WindowFit {
    /// A sequence number that the receiver may expect next, as far as the capture shows.
    Expected,
    /// In the window, but past all that was sent. Only some hosts take such a reset (RFC 5961).
    Ahead,
    Outside,
}

impl Window {
    pub(super) fn on_sent(&mut self, segment: &TcpSegment) {
        let tcp = &segment.tcp;
        let length = segment.payload_bytes + u32::from(tcp.syn()) + u32::from(tcp.fin());
        let end = tcp.sequence_number().wrapping_add(length);
        if self.next.is_none_or(|next| position(end, next).is_some()) {
            self.next = Some(end);
        }
    }

    pub(super) fn on_reply(&mut self, tcp: &TcpSlice) {
        if tcp.syn() {
            let announced = tcp.options_iterator().flatten().find_map(|option| match option {
                TcpOptionElement::WindowScale(scale) => Some(scale.min(MAX_SCALE)),
                _ => None,
            });
            self.scale = announced.or(Some(0));
        }
        let number = tcp.acknowledgment_number();
        if tcp.ack() && self.acknowledged().is_none_or(|before| position(number, before).is_some())
        {
            let scale = if tcp.syn() { 0 } else { self.scale.unwrap_or(MAX_SCALE) };
            self.offer = Some((number, u32::from(tcp.window_size()) << scale));
        }
    }

    pub(super) fn acknowledged(&self) -> Option<u32> {
        self.offer.map(|(number, _)| number)
    }

    /// RFC 9293, section 3.10.7.4.
    pub(super) fn fit(&self, number: u32) -> WindowFit {
        let Some((acknowledged, size)) = self.offer else { return WindowFit::Expected };
        let in_flight = self.next.and_then(|next| position(next, acknowledged)).unwrap_or(0);
        match position(number, acknowledged) {
            Some(offset) if offset <= in_flight => WindowFit::Expected,
            Some(offset) if offset < size => WindowFit::Ahead,
            _ => WindowFit::Outside,
        }
    }
}
