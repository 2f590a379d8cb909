//! A forked child that takes orders over a socket, and ends when that closes.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork};

/// Dropping it waits for the child to end.
#[derive(Debug)]
pub struct Forked {
    pub channel: OwnedFd,
    pub(crate) pid: Pid,
}

impl Forked {
    /// `main` gets the other end of the channel. Of this process's files it has only `kept`.
    pub fn start(kept: &[RawFd], main: impl FnOnce(OwnedFd)) -> nix::Result<Self> {
        let (kind, flags) = (SockType::SeqPacket, SockFlag::SOCK_CLOEXEC);
        let (channel, theirs) = socket::socketpair(AddressFamily::Unix, kind, None, flags)?;
        // SAFETY: the child takes no lock but the allocator's, which the C library makes safe across
        // a fork, and leaves by `_exit`.
        if let ForkResult::Parent { child } = unsafe { fork() }? {
            return Ok(Self { channel, pid: child });
        }
        // A panic must not unwind into the copy of the parent's stack.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            disregard_interrupts();
            close_all_but(&[kept, &[theirs.as_raw_fd()]].concat());
            main(theirs);
        }));
        // SAFETY: it ends the process without running the parent's exit handlers.
        unsafe { libc::_exit(0) }
    }
}

impl Drop for Forked {
    fn drop(&mut self) {
        let _ = socket::shutdown(self.channel.as_raw_fd(), socket::Shutdown::Both);
        let _ = waitpid(self.pid, None);
    }
}

/// Ctrl-C reaches the whole group, but only the parent decides when its child is done. The parent's
/// handlers may be Python's, which would cut system calls short and write to a file that is closed.
fn disregard_interrupts() {
    // The programs that the child starts would go on ignoring a signal, but they lose a handler.
    extern "C" fn disregard(_signal: libc::c_int) {}
    let action =
        SigAction::new(SigHandler::Handler(disregard), SaFlags::SA_RESTART, SigSet::empty());
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        // SAFETY: the handler does nothing.
        let _ = unsafe { sigaction(signal, &action) };
    }
}

/// The parent's sockets and locks must close when the parent closes them.
fn close_all_but(kept: &[RawFd]) {
    let names = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> =
        names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| !kept.contains(descriptor)) {
        // SAFETY: their owners are in frames that this process never returns to.
        unsafe { libc::close(descriptor) };
    }
    // Otherwise new files would take the standard streams' numbers, and be overwritten when a
    // command's streams are set up.
    std::mem::forget([(); 3].map(|()| File::open("/dev/null")));
}
