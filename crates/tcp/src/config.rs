//! The settings of one socket.

use pqshake_model::{Cell, CongestionControl, Side, tcp};

use crate::ticks::Ticks;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Config {
    pub(crate) side: Side,
    /// The MSS option of a SYN, which makes no allowance for TCP options (RFC 6691).
    pub(crate) advertised_mss: u32,
    /// The payload of a full segment.
    pub(crate) mss: u32,
    pub(crate) initial_window: u32,
    pub(crate) linear_syn_timeouts: u32,
    pub(crate) congestion_control: CongestionControl,
    pub(crate) is_paced: bool,
    pub(crate) nagle: bool,
    pub(crate) ticks: Ticks,
}

impl Config {
    pub(crate) fn new(cell: &Cell, side: Side, nagle: bool, ticks: Ticks) -> Self {
        let ip_payload = cell.network.ip_payload();
        Self {
            side,
            advertised_mss: ip_payload - tcp::HEADER_BYTES,
            mss: tcp::mss(ip_payload),
            initial_window: cell.initcwnd[side],
            linear_syn_timeouts: cell.tcp.linear_syn_timeouts(),
            congestion_control: cell.cc,
            is_paced: cell.is_paced(),
            nagle,
            ticks,
        }
    }
}
