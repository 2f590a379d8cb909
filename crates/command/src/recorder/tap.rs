//! A connection to another program, which notes each of its writes, and when it was made.
//!
//! Over loopback a write is one segment, and the kernel stamps it as it is sent.

use std::io::{self, ErrorKind, IoSliceMut, Write};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant, SystemTime};

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;
use pqshake_model::{Nanos, Step, record};
use socket2::Socket;

use crate::TIMEOUT;

/// A segment this large was cut from a longer write, by the receive window or by loopback's MTU.
const CUT_SEGMENT_BYTES: u32 = 32_000;
/// A program that sends more within a handshake is not making one.
const MAX_BYTES: usize = 32 << 20;

pub(crate) struct Tap {
    socket: Socket,
    buffer: Vec<u8>,
    received: Vec<u8>,
    /// One for each of the program's writes.
    pub(super) steps: Vec<Step>,
    pub(super) sent: usize,
    /// Whether two writes were read as one.
    pub(super) has_merged_writes: bool,
    reads: u32,
    /// When it was last sent anything, or last wrote. Timestamps are on this clock.
    latest: SystemTime,
    pub(super) is_closed: bool,
}

impl Tap {
    pub(crate) fn connect(socket: Socket, address: SocketAddr) -> io::Result<Self> {
        Self::prepare(&socket)?;
        socket.connect_timeout(&address.into(), Duration::from_secs(1))?;
        // On loopback, a socket can be given the port that it connects to.
        if socket.local_addr()?.as_socket() == Some(address) {
            return Err(ErrorKind::ConnectionRefused.into());
        }
        Ok(Self::new(socket))
    }

    /// A listener passes these options on to its connections.
    pub(super) fn prepare(socket: &Socket) -> io::Result<()> {
        setsockopt(socket, sockopt::ReceiveTimestampns, &true)?;
        socket.set_recv_buffer_size(1 << 20)?;
        socket.set_write_timeout(Some(TIMEOUT.into()))?;
        // Closing then leaves nothing in TIME_WAIT.
        socket.set_linger(Some(Duration::ZERO))?;
        socket.set_tcp_nodelay(true)
    }

    pub(super) fn new(socket: Socket) -> Self {
        let (latest, (received, steps, sent, has_merged_writes, is_closed)) =
            (SystemTime::now(), Default::default());
        Self {
            socket,
            buffer: vec![0; 1 << 17],
            received,
            steps,
            sent,
            has_merged_writes,
            reads: 0,
            latest,
            is_closed,
        }
    }

    pub(crate) fn received(&self) -> &[u8] {
        &self.received
    }

    pub(crate) fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.latest = SystemTime::now();
        self.sent += bytes.len();
        (&self.socket).write_all(bytes)
    }

    /// With quick ACKs, Nagle's algorithm holds nothing back. Linux leaves that mode by itself.
    pub(super) fn set_quick_acks(&self, is_on: bool) {
        let _ = self.socket.set_tcp_quickack(is_on);
    }

    /// Takes what has come, without waiting. Returns whether anything had, the end included.
    pub(super) fn poll(&mut self) -> bool {
        if self.is_closed {
            return false;
        }
        let (mut control, mut buffers) =
            (nix::cmsg_space!(TimeSpec), [IoSliceMut::new(&mut self.buffer)]);
        let outcome = recvmsg::<()>(
            self.socket.as_raw_fd(),
            &mut buffers,
            Some(&mut control),
            MsgFlags::MSG_DONTWAIT,
        );
        let (count, stamp) = match outcome {
            Err(nix::Error::EAGAIN | nix::Error::EINTR) => return false,
            Err(_) => (0, None),
            Ok(message) => {
                (message.bytes, message.cmsgs().into_iter().flatten().find_map(timestamp))
            }
        };
        self.is_closed = count == 0 || self.received.len() > MAX_BYTES;
        if count > 0 {
            self.received.extend(&self.buffer[..count]);
            self.add_write(count as u32, stamp.unwrap_or_else(SystemTime::now));
            self.set_quick_acks(true);
        }
        true
    }

    /// Sleeps until any of them has something to read, or for that long.
    pub(super) fn sleep<'a>(taps: impl Iterator<Item = &'a Tap>, timeout: Nanos) {
        let open = taps.filter(|tap| !tap.is_closed);
        let mut watched =
            Vec::from_iter(open.map(|tap| PollFd::new(tap.socket.as_fd(), PollFlags::POLLIN)));
        let _ = ppoll(&mut watched, Some(Duration::from(timeout).into()), None);
    }

    /// Whether a whole record comes in that time.
    pub(crate) fn wait_for_record(&mut self, timeout: Nanos) -> bool {
        let began = Instant::now();
        while record::ranges(&self.received).next().is_none() {
            if self.is_closed || Nanos::from(began.elapsed()) > timeout {
                return false;
            }
            Self::sleep([&*self].into_iter(), Nanos::millis(10));
            self.poll();
        }
        true
    }

    pub(super) fn shutdown(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    /// To be called when all that has come is read. A segment that comes meanwhile only costs a retry.
    pub(super) fn check_separated(&mut self) {
        self.has_merged_writes |= self.segments() > self.reads;
    }

    /// How many segments with data have arrived, read or not.
    pub(super) fn segments(&self) -> u32 {
        /// The place of `tcpi_data_segs_in` in `tcp_info`, which not every C library declares.
        const DATA_SEGMENTS_IN: usize = 38;
        let mut info = [0u32; DATA_SEGMENTS_IN + 1];
        let (socket, mut length) = (self.socket.as_raw_fd(), size_of_val(&info) as libc::socklen_t);
        // SAFETY: the kernel writes no more than `length` bytes.
        unsafe {
            libc::getsockopt(
                socket,
                libc::SOL_TCP,
                libc::TCP_INFO,
                info.as_mut_ptr().cast(),
                &raw mut length,
            )
        };
        info[DATA_SEGMENTS_IN]
    }

    fn add_write(&mut self, writes: u32, time: SystemTime) {
        let compute = time.duration_since(self.latest).unwrap_or_default().into();
        (self.latest, self.reads) = (self.latest.max(time), self.reads + 1);
        let needs = self.sent as u32;
        match self.steps.last_mut() {
            Some(last)
                if last.needs == needs
                    && last.writes >= CUT_SEGMENT_BYTES
                    && compute < Nanos::micros(200) =>
            {
                last.writes += writes;
            }
            _ => self.steps.push(Step { needs, compute, writes }),
        }
    }
}

fn timestamp(message: ControlMessageOwned) -> Option<SystemTime> {
    match message {
        ControlMessageOwned::ScmTimestampns(time) => {
            Some(SystemTime::UNIX_EPOCH + Duration::from(time))
        }
        _ => None,
    }
}
