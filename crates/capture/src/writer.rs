//! A capture of handshakes, and the key log that decrypts it.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::HashSet;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pcap_file::DataLink;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use pqshake_model::{Cell, Handshake, Nanos, Sides};

use crate::encode::encode;
use crate::quic_trace::Encoder;
use crate::{ClientId, server_address};

const CLIENT_PORT: u16 = 40_000;

/// Writes each packet at the time it arrived, one connection after another. Lost ones are absent.
pub struct CaptureWriter<W: Write> {
    packets: PcapNgWriter<W>,
    key_log: W,
    cell: Cell,
    /// Simulated handshakes are laid end to end.
    next_start: Duration,
    /// Simulated handshakes share their bytes, and so their secrets.
    logged_wires: HashSet<usize>,
}

impl<W: Write> CaptureWriter<W> {
    pub fn new(capture: W, key_log: W, cell: &Cell) -> io::Result<Self> {
        let mut packets = PcapNgWriter::new(capture).map_err(io::Error::other)?;
        let options = vec![InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO)];
        let interface = InterfaceDescriptionBlock { linktype: DataLink::RAW, snaplen: 0, options };
        packets.write_pcapng_block(interface).map_err(io::Error::other)?;
        let next_start = Duration::from_secs(since_epoch(SystemTime::now()).as_secs());
        Ok(Self { packets, key_log, cell: cell.clone(), next_start, logged_wires: HashSet::new() })
    }

    pub fn write(&mut self, handshake: &Handshake) -> io::Result<()> {
        let start = handshake.captured.map_or(self.next_start, |(start, _)| since_epoch(start));
        let arrivals = handshake.packets.iter().enumerate();
        let mut arrivals: Vec<(Nanos, usize)> =
            arrivals.filter_map(|(index, packet)| Some((packet.arrived?, index))).collect();
        arrivals.sort_unstable();
        let (network, quic) =
            (&self.cell.network, LazyCell::new(|| Encoder::new(&self.cell, handshake)));
        let client = SocketAddr::new(
            ClientId::of_connection(handshake.sample.index).address(network.ip),
            CLIENT_PORT,
        );
        for (arrived, index) in arrivals {
            let data: Cow<[u8]> = match handshake.captured {
                Some((_, bytes)) => bytes[index].as_slice().into(),
                None => {
                    let addresses = Sides { client, server: server_address(network.ip) };
                    let packet = &handshake.packets[index];
                    encode(packet, addresses, network.ip_payload(), handshake.wire, |datagram| {
                        quic.encode(packet.from, datagram)
                    })?
                    .into()
                }
            };
            let (timestamp, original_len) = (start + Duration::from(arrived), data.len() as u32);
            let block = EnhancedPacketBlock {
                interface_id: 0,
                timestamp,
                original_len,
                data,
                options: Vec::new(),
            };
            self.packets.write_pcapng_block(block).map_err(io::Error::other)?;
            self.next_start = timestamp + Duration::from_millis(1);
        }
        if handshake.captured.is_some() || self.logged_wires.insert(handshake.transcript.wire) {
            self.key_log.write_all(handshake.wire.key_log.as_bytes())?;
        }
        Ok(())
    }

    /// Returns the capture and the key log.
    pub fn finish(self) -> (W, W) {
        (self.packets.into_inner(), self.key_log)
    }
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}
