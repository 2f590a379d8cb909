//! CUBIC's congestion avoidance (RFC 9438, section 4), which quinn has in place of NewReno's.

use pqshake_model::Nanos;

const C: f64 = 0.4;
const BETA: f64 = 0.7;

#[derive(Debug, Default)]
pub(crate) struct Cubic {
    /// The window before the last loss, in datagrams.
    plateau: f64,
    /// Growth that does not yet make a datagram, in bytes.
    credit: f64,
}

impl Cubic {
    /// Section 4.7: a window that has not regained its plateau leaves room for others.
    pub(crate) fn on_loss(&mut self, window: u32, datagram: u32) {
        let window = f64::from(window) / f64::from(datagram);
        self.plateau = if window < self.plateau { window * (1.0 + BETA) / 2.0 } else { window };
        self.credit = 0.0;
    }

    /// The bytes by which an acknowledged packet widens the window, that long after a loss.
    pub(crate) fn growth(&mut self, window: u32, datagram: u32, elapsed: Nanos, rtt: Nanos) -> u32 {
        let (size, window) = (f64::from(datagram), f64::from(window) / f64::from(datagram));
        let (elapsed, rtt) = (elapsed.as_secs(), rtt.as_secs().max(1e-6));
        let from_plateau = elapsed + rtt - libm::cbrt(self.plateau * (1.0 - BETA) / C);
        let cubic = C * from_plateau * from_plateau * from_plateau + self.plateau;
        // Section 4.3: it grows at least as Reno would.
        let reno = self.plateau * BETA + 3.0 * (1.0 - BETA) / (1.0 + BETA) * elapsed / rtt;
        self.credit +=
            size * if cubic < reno { reno - window } else { (cubic - window) / window }.max(0.0);
        if self.credit < size {
            return 0;
        }
        self.credit = 0.0;
        datagram
    }
}
