//! Infers where a capture was taken from the timing of TCP's handshake.

use pqshake_model::Nanos;

/// The round trip from the tap to each end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Legs {
    /// From the SYN-ACK to its ACK.
    pub client: Nanos,
    /// From the SYN to the SYN-ACK.
    pub server: Nanos,
}

pqshake_model::keywords! {
    Vantage, "vantage" {
        Client = "client",
        Server = "server",
        Between = "between",
        /// Both ends are so near that it hardly matters.
        Local = "local",
    }
}

impl Legs {
    pub fn rtt(self) -> Nanos {
        self.client + self.server
    }

    /// The tap is taken to be at an end if that end's leg is under a tenth of the round trip.
    pub fn vantage(self) -> Vantage {
        match self.rtt() {
            rtt if rtt < Nanos::millis(1) => Vantage::Local,
            rtt if self.client < rtt / 10 => Vantage::Client,
            rtt if self.server < rtt / 10 => Vantage::Server,
            _ => Vantage::Between,
        }
    }
}

/// When the three packets of TCP's handshake passed the tap.
#[derive(Debug, Default)]
pub(super) struct TcpHandshake {
    syn: Option<Nanos>,
    syn_ack: Option<Nanos>,
    ack: Option<Nanos>,
    /// After a retransmission it is unknown which copy was answered.
    is_ambiguous: bool,
}

impl TcpHandshake {
    pub(super) fn on_syn(&mut self, has_ack: bool, time: Nanos) {
        let first = if has_ack { &mut self.syn_ack } else { &mut self.syn };
        self.is_ambiguous |= first.is_some();
        first.get_or_insert(time);
    }

    pub(super) fn on_client_ack(&mut self, time: Nanos) {
        self.ack = self.ack.or(self.syn_ack.and(Some(time)));
    }

    pub(super) fn legs(&self) -> Option<Legs> {
        let (syn, syn_ack, ack) = (self.syn?, self.syn_ack?, self.ack?);
        let is_valid = !self.is_ambiguous && [syn, syn_ack, ack].is_sorted();
        is_valid.then_some(Legs { client: ack - syn_ack, server: syn_ack - syn })
    }
}
