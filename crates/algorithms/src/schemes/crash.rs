//! Names the user's library if it crashes after its trial. The process still ends as it would have.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::OnceLock;

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

const SIGNALS: [Signal; 5] =
    [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGILL, Signal::SIGFPE, Signal::SIGABRT];

static EARLIER: OnceLock<[Option<SigAction>; 5]> = OnceLock::new();

thread_local! {
    static MESSAGE: Cell<Option<*const str>> = const { Cell::new(None) };
}

/// If `work` crashes, `message` goes to standard error.
pub(super) fn explained<T>(message: &str, work: impl FnOnce() -> T) -> T {
    EARLIER.get_or_init(|| {
        let action =
            SigAction::new(SigHandler::Handler(explain), SaFlags::SA_ONSTACK, SigSet::empty());
        // SAFETY: the handler makes only calls that are safe in one.
        SIGNALS.map(|signal| unsafe { sigaction(signal, &action) }.ok())
    });
    MESSAGE.set(Some(message));
    let outcome = work();
    MESSAGE.set(None);
    outcome
}

/// On its return the fault happens again, and meets the earlier action.
extern "C" fn explain(number: c_int) {
    let usual = SigAction::new(SigHandler::SigDfl, SaFlags::empty(), SigSet::empty());
    let Some(index) = SIGNALS.iter().position(|signal| *signal as c_int == number) else { return };
    let earlier = EARLIER.get().and_then(|all| all[index]).unwrap_or(usual);
    // SAFETY: the message outlives the call that crashed, and the action is one that the process had.
    unsafe {
        if let Some(message) = MESSAGE.get() {
            nix::libc::write(nix::libc::STDERR_FILENO, message.cast(), (&*message).len());
        }
        let _ = sigaction(SIGNALS[index], &earlier);
    }
}
