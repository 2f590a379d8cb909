//! Builds packets and captures. The command's tests and the fuzz targets use this too.

pub mod quic;
pub mod tls;

pub const RAW_IP: u32 = 101;

/// Takes each frame with its time in milliseconds.
pub fn pcap(link_type: u32, frames: impl IntoIterator<Item = (u32, Vec<u8>)>) -> Vec<u8> {
    let mut file =
        [0xa1b2_c3d4, 0x0002_0004, 0, 0, 1 << 18, link_type].map(u32::to_be_bytes).concat();
    for (time, frame) in frames {
        let header = [time / 1000, time % 1000 * 1000, frame.len() as u32, frame.len() as u32];
        file.extend(header.map(u32::to_be_bytes).concat());
        file.extend(frame);
    }
    file
}
