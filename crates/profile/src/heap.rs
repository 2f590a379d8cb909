//! A thread's peak use of the heap. The binary and the Python module are linked so that all their
//! code, C included, allocates through these wrappers.
//! They count only on a thread that is being measured.

use std::cell::Cell;

thread_local! {
    /// The current and the peak bytes held, while this thread is being measured.
    static COUNT: Cell<Option<(isize, isize)>> = const { Cell::new(None) };
}

/// The most bytes that `work` held at once, or `None` in a program linked without the wrappers.
pub(crate) fn peak_of(work: impl FnOnce()) -> Option<u64> {
    COUNT.set(Some((0, 0)));
    work();
    COUNT.take().and_then(|(_, peak)| u64::try_from(peak).ok()).filter(|peak| *peak > 0)
}

/// Each has the contract of the C function that it wraps, to which it passes its arguments.
#[cfg(target_env = "gnu")]
mod wrappers {
    use std::ffi::{c_int, c_void};

    use super::COUNT;

    unsafe extern "C" {
        fn __real_malloc(size: usize) -> *mut c_void;
        fn __real_calloc(count: usize, size: usize) -> *mut c_void;
        fn __real_realloc(block: *mut c_void, size: usize) -> *mut c_void;
        fn __real_aligned_alloc(alignment: usize, size: usize) -> *mut c_void;
        fn __real_free(block: *mut c_void);
        fn __real_posix_memalign(out: *mut *mut c_void, alignment: usize, size: usize) -> c_int;
    }

    /// The block must be null or live.
    #[inline]
    unsafe fn count_block(block: *mut c_void, sign: isize) -> *mut c_void {
        if let Some((now, peak)) = COUNT.get() {
            // SAFETY: the caller's promise.
            let now = now + sign * unsafe { libc::malloc_usable_size(block) } as isize;
            COUNT.set(Some((now, peak.max(now))));
        }
        block
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn __wrap_malloc(size: usize) -> *mut c_void {
        // SAFETY: see the module.
        unsafe { count_block(__real_malloc(size), 1) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn __wrap_calloc(count: usize, size: usize) -> *mut c_void {
        // SAFETY: see the module.
        unsafe { count_block(__real_calloc(count, size), 1) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn __wrap_realloc(block: *mut c_void, size: usize) -> *mut c_void {
        // SAFETY: see the module.
        unsafe { count_block(__real_realloc(count_block(block, -1), size), 1) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn __wrap_free(block: *mut c_void) {
        // SAFETY: see the module.
        unsafe { __real_free(count_block(block, -1)) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn __wrap_aligned_alloc(alignment: usize, size: usize) -> *mut c_void {
        // SAFETY: see the module.
        unsafe { count_block(__real_aligned_alloc(alignment, size), 1) }
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn __wrap_posix_memalign(
        out: *mut *mut c_void,
        alignment: usize,
        size: usize,
    ) -> c_int {
        // SAFETY: see the module.
        unsafe {
            let status = __real_posix_memalign(out, alignment, size);
            if status == 0 {
                count_block(*out, 1);
            }
            status
        }
    }
}
