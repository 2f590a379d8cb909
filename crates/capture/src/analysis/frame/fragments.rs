//! IP reassembly, in bounded memory.

use std::collections::HashMap;
use std::net::IpAddr;

use etherparse::defrag::IpDefragBuf;
use etherparse::{IpNumber, Ipv6ExtensionSlice, Ipv6FragmentHeader, LaxIpSlice};
use pqshake_model::Nanos;

use super::Skipped;
use super::packet::IpHeader;

/// Each packet under reassembly holds up to 64 kB.
const MAX_PACKETS: usize = 256;
/// As long as Linux waits for the rest of a packet.
const TIMEOUT: Nanos = Nanos::secs(30);

#[derive(Default)]
pub(crate) struct Fragments {
    /// Reassembled packets stay for a while, so that copies of their fragments are recognised.
    packets: HashMap<(IpAddr, IpAddr, IpNumber, u32), Reassembly>,
    begun: u64,
    abandoned: u64,
}

struct Reassembly {
    buffer: IpDefragBuf,
    number: u64,
    began: Nanos,
    /// The fragments that have not yet been handed on as a whole packet.
    waiting: u64,
}

impl Fragments {
    /// If this fragment completes a packet, returns its payload and updates `header` to describe
    /// it.
    pub(super) fn add(
        &mut self,
        now: Nanos,
        header: &mut IpHeader,
        fragment: &LaxIpSlice,
    ) -> Result<Option<Vec<u8>>, Skipped> {
        let (id, offset, has_more, own_header_bytes) = match fragment {
            _ if fragment.payload().incomplete => return Err(Skipped::Malformed),
            LaxIpSlice::Ipv4(ip) => {
                (header.id.into(), ip.header().fragments_offset(), ip.header().more_fragments(), 0)
            }
            LaxIpSlice::Ipv6(ip) => {
                let found = ip.extensions().clone().into_iter().find_map(|each| match each {
                    Ipv6ExtensionSlice::Fragment(own) => Some(own.to_header()),
                    _ => None,
                });
                let own = found.ok_or(Skipped::Malformed)?;
                let header_bytes = Ipv6FragmentHeader::LEN;
                (own.identification, own.fragment_offset, own.more_fragments, header_bytes)
            }
        };
        let key = (header.source, header.destination, header.protocol, id);
        let payload = fragment.payload().payload;
        if let Some(known) = self.packets.get(&key) {
            let (is_whole, is_old) = (known.buffer.is_complete(), now - known.began > TIMEOUT);
            let there = known.buffer.data().get(offset.byte_offset().into()..);
            if is_whole && !is_old && there.is_some_and(|there| there.starts_with(payload)) {
                return Err(Skipped::Duplicate);
            }
            if is_whole || is_old {
                self.abandoned += known.waiting;
                self.packets.remove(&key);
            }
        }
        if self.packets.len() == MAX_PACKETS && !self.packets.contains_key(&key) {
            self.forget_before(self.begun - MAX_PACKETS as u64 / 2);
        }
        let packet = self.packets.entry(key).or_insert_with(|| {
            self.begun += 1;
            let buffer = IpDefragBuf::new(header.protocol, Vec::new(), Vec::new());
            Reassembly { buffer, number: self.begun, began: now, waiting: 0 }
        });
        packet.buffer.add(offset, has_more, payload).or(Err(Skipped::Malformed))?;
        if !packet.buffer.is_complete() {
            packet.waiting += 1;
            return Ok(None);
        }
        packet.waiting = 0;
        header.header_bytes -= own_header_bytes as u32;
        header.total_bytes = header.header_bytes + packet.buffer.data().len() as u32;
        Ok(Some(packet.buffer.data().clone()))
    }

    /// How many fragments never became part of a whole packet.
    pub(crate) fn finish(mut self) -> u64 {
        self.forget_before(u64::MAX);
        self.abandoned
    }

    fn forget_before(&mut self, number: u64) {
        let forgotten = self.packets.extract_if(|_, packet| packet.number < number);
        self.abandoned += forgotten.map(|(_, packet)| packet.waiting).sum::<u64>();
    }
}
