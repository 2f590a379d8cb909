//! The socket's send buffer. A write that finds it full blocks, which delays the application's
//! next computation: after a very long Certificate, that is the signature.

/// The kernel's bookkeeping takes about a sixteenth of the buffer.
const OVERHEAD_DIVISOR: u32 = 16;

#[derive(Debug)]
pub(super) struct SendBuffer {
    mss: u32,
    /// How many congestion windows it is to hold.
    windows: u32,
    capacity: u32,
    /// How much the application has written, and how much of that the buffer has accepted.
    offered: u32,
    accepted: u32,
}

impl SendBuffer {
    pub(super) fn new(mss: u32, initial_window: u32, windows: u32) -> Self {
        Self {
            mss,
            windows,
            capacity: capacity_for(mss, initial_window, windows),
            offered: 0,
            accepted: 0,
        }
    }

    pub(super) fn write(&mut self, bytes: u32, acknowledged: u32) {
        self.offered += bytes;
        self.accept(acknowledged);
    }

    /// The buffer grows when it is too small to fill the congestion window. A blocked writer wakes
    /// once a third of it is free. With the overhead of segments in flight, that is when payload
    /// takes up half.
    pub(super) fn handle_ack(&mut self, acknowledged: u32, window: u32) {
        let held = self.accepted - acknowledged;
        if self.is_blocked() && held.div_ceil(self.mss) < window {
            self.capacity = self.capacity.max(capacity_for(self.mss, window, self.windows));
        }
        if self.is_blocked() && held <= self.capacity / 2 {
            self.accept(acknowledged);
        }
    }

    pub(super) fn accepted(&self) -> u32 {
        self.accepted
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.offered > self.accepted
    }

    fn accept(&mut self, acknowledged: u32) {
        self.accepted =
            self.offered.min(acknowledged + self.capacity - self.capacity / OVERHEAD_DIVISOR);
    }
}

/// Each segment is in a power-of-two allocation. Two windows make the 87,040 bytes that
/// `SO_SNDBUF` shows on a new Ethernet connection.
fn capacity_for(mss: u32, window: u32, windows: u32) -> u32 {
    const HEADERS: u32 = 652;
    const DESCRIPTOR: u32 = 256;
    /// The last value of the sysctl `tcp_wmem`.
    const MAX_CAPACITY: u32 = 4 << 20;
    ((mss + HEADERS).next_power_of_two() + DESCRIPTOR)
        .saturating_mul(windows * window.max(10))
        .min(MAX_CAPACITY)
}
