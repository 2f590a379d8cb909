//! A thread's peak use of its stack, by painting it and seeing how much paint is left.

use std::hint::black_box;

const PAINT: u64 = 0x5a5a_a5a5_c3c3_3c3c;
const WORDS: usize = 2 << 20;

/// The thread must have well over 16 MiB of stack to spare.
pub(crate) fn peak_of(work: impl FnOnce()) -> u64 {
    let lowest = paint() as *const u64;
    in_own_frame(work);
    // SAFETY: the words lie within this thread's stack, which `paint` has touched.
    let untouched = (0..WORDS)
        .take_while(|index| unsafe { lowest.add(*index).read_volatile() } == PAINT)
        .count();
    ((WORDS - untouched) * size_of::<u64>()) as u64
}

#[inline(never)]
fn paint() -> usize {
    black_box(&mut [PAINT; WORDS]).as_ptr().expose_provenance()
}

#[inline(never)]
fn in_own_frame(work: impl FnOnce()) {
    work();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_frame_is_found() {
        let measure = || peak_of(|| black_box(&mut [1u8; 300_000]).fill(2));
        let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(measure);
        let bytes = thread.unwrap().join().unwrap();
        assert!((299_000..310_000).contains(&bytes), "{bytes}");
    }
}
