//! Pacing for a congestion control that does not ask for it.

use std::io;
use std::os::fd::AsRawFd;

/// Any limit on a socket's pacing rate, however high, makes TCP pace by itself as `fq` would.
pub(crate) fn turn_on(socket: &impl AsRawFd) -> io::Result<()> {
    let limit = libc::c_ulong::MAX - 1;
    let (level, name, size) =
        (libc::SOL_SOCKET, libc::SO_MAX_PACING_RATE, size_of_val(&limit) as _);
    // SAFETY: the option takes an unsigned long, which outlives the call.
    let status = unsafe {
        libc::setsockopt(socket.as_raw_fd(), level, name, (&raw const limit).cast(), size)
    };
    Ok(nix::Error::result(status).map(drop)?)
}
