//! Describes a datagram without decrypting it.

use quinn_proto::{
    DEFAULT_SUPPORTED_VERSIONS, FixedLengthConnectionIdParser, FrameStats, PartialDecode,
};

/// The kind and size of each coalesced packet.
pub fn packets(datagram: &[u8]) -> String {
    // The length of the id matters only to short headers, which end the datagram anyway.
    let parser = FixedLengthConnectionIdParser::new(0);
    let mut packets = Vec::new();
    let mut rest = Some(bytes::BytesMut::from(datagram));
    while let Some(bytes) = rest {
        // RFC 9000, section 17.2, ignoring the fixed bit, which quinn greases.
        let kind = match bytes[0] & 0xb0 {
            0x80 => "initial",
            0x90 => "0RTT",
            0xa0 => "handshake",
            0xb0 => "retry",
            _ => "1RTT",
        };
        let length = bytes.len();
        (_, rest) = PartialDecode::new(bytes, &parser, DEFAULT_SUPPORTED_VERSIONS, true).unwrap();
        packets.push(format!("{kind} {}", length - rest.as_ref().map_or(0, |rest| rest.len())));
    }
    packets.join(", ")
}

/// The frames sent between two readings of a connection's counters.
pub fn frames(before: &FrameStats, after: &FrameStats) -> String {
    let frames = counts(before).into_iter().zip(counts(after));
    let names = frames.flat_map(|((name, before), (_, after))| (before..after).map(move |_| name));
    names.collect::<Vec<_>>().join(" ")
}

fn counts(stats: &FrameStats) -> [(&'static str, u64); 12] {
    [
        ("Ack", stats.acks),
        ("Crypto", stats.crypto),
        ("HandshakeDone", stats.handshake_done.into()),
        ("Ping", stats.ping),
        ("ImmediateAck", stats.immediate_ack),
        ("NewConnectionID", stats.new_connection_id),
        ("RetireConnectionID", stats.retire_connection_id),
        ("NewToken", stats.new_token),
        ("MaxStreamData", stats.max_stream_data),
        ("MaxStreams", stats.max_streams_bidi),
        ("Stream", stats.stream),
        ("ConnectionClose", stats.connection_close),
    ]
}
