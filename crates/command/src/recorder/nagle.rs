//! Whether a program leaves Nagle's algorithm on, which only a second write in one flight can show.

use std::io;
use std::time::{Duration, Instant};

use super::Tap;

const WITHHELD_FOR: Duration = Duration::from_millis(25);
/// Linux delays an ACK by 40 ms at least, less a tick.
const SURELY_WITHHELD: Duration = Duration::from_millis(30);
const MAX_SILENCE: Duration = Duration::from_secs(2);

/// Sends `input`, and withholds the ACK of the answer for a while. `None` if that showed nothing.
pub(super) fn probe(tap: &mut Tap, input: &[u8]) -> io::Result<Option<bool>> {
    let (before, began) = (tap.segments(), Instant::now());
    tap.set_quick_acks(false);
    tap.send(input)?;
    // The first write came after `silent_at`, and so did the start of its ACK's timer.
    let (mut silent_at, mut unacknowledged) = (began, 0);
    while unacknowledged < 2 && silent_at.elapsed() < WITHHELD_FOR && began.elapsed() < MAX_SILENCE
    {
        std::thread::sleep(Duration::from_micros(500));
        let now = Instant::now();
        unacknowledged = tap.segments() - before;
        if unacknowledged == 0 {
            silent_at = now;
        }
    }
    let was_withheld = silent_at.elapsed() < SURELY_WITHHELD;
    // Reading sends the ACK. Over loopback, whatever that releases has arrived by the time that it returns.
    let held = tap.segments();
    tap.poll();
    tap.set_quick_acks(true);
    Ok(match unacknowledged {
        1 if held == before + 1 && tap.segments() > held => Some(true),
        2.. if was_withheld => Some(false),
        _ => None,
    })
}
