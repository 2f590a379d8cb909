//! The socket's send buffer. A write that finds it full blocks, and so puts off what the
//! application computes next: after a very long Certificate, its signature.

/// The kernel's bookkeeping takes about this share of the buffer.
const OVERHEAD_SHARE: u32 = 16;

#[derive(Debug)]
pub(super) struct SendBuffer {
    mss: u32,
    capacity: u32,
    /// How much of the stream the application has handed over, and how much was taken.
    offered: u32,
    accepted: u32,
}

impl SendBuffer {
    pub(super) fn new(mss: u32, initial_window: u32) -> Self {
        Self { mss, capacity: capacity_for(mss, initial_window), offered: 0, accepted: 0 }
    }

    pub(super) fn write(&mut self, bytes: u32, acknowledged: u32) {
        self.offered += bytes;
        self.accept(acknowledged);
    }

    /// The buffer grows with a congestion window that it could otherwise not fill. A blocked
    /// writer wakes once a third of it is free, which with the bookkeeping of segments in
    /// flight is when payload takes half.
    pub(super) fn handle_ack(&mut self, acknowledged: u32, window: u32) {
        let held = self.accepted - acknowledged;
        if self.is_blocked() && held.div_ceil(self.mss) < window {
            self.capacity = self.capacity.max(capacity_for(self.mss, window));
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
            self.offered.min(acknowledged + self.capacity - self.capacity / OVERHEAD_SHARE);
    }
}

/// Two windows of segments, each in a power-of-two allocation: the 87,040 bytes that
/// `SO_SNDBUF` shows on a new Ethernet connection.
fn capacity_for(mss: u32, window: u32) -> u32 {
    const HEADERS: u32 = 652;
    const DESCRIPTOR: u32 = 256;
    /// The last value of the sysctl `tcp_wmem`.
    const LARGEST: u32 = 4 << 20;
    ((mss + HEADERS).next_power_of_two() + DESCRIPTOR)
        .saturating_mul(2 * window.max(10))
        .min(LARGEST)
}
