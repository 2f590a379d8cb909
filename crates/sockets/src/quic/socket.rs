//! A connected UDP socket with one deadline, which notes what it sends and receives.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use pqshake_capture::quic_wire::{PacketKind, Version, packets};
use socket2::{Domain, Socket, Type};

use crate::stream::{DialMode, SPLIT_PAUSE};

pub(super) struct TimedSocket {
    socket: UdpSocket,
    pub(super) deadline: Instant,
    pub(super) latest_write: Instant,
    /// Counts of datagrams.
    pub(super) sent: usize,
    pub(super) received: usize,
    pub(super) has_retry: bool,
    /// What a Version Negotiation packet listed in place of version 1.
    pub(super) other_versions: Option<Vec<String>>,
    mode: DialMode,
    /// The first datagram of a split hello, until the rest has had its head start.
    held: Option<Vec<u8>>,
    /// Each wait allows one read, so that nothing follows Finished before its time is taken.
    may_read: bool,
}

impl TimedSocket {
    pub(super) fn connect(
        address: SocketAddr,
        mode: DialMode,
        deadline: Instant,
    ) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM.nonblocking(), None)?;
        socket.connect(&address.into())?;
        Ok(Self {
            socket: socket.into(),
            deadline,
            latest_write: Instant::now(),
            sent: 0,
            received: 0,
            has_retry: false,
            other_versions: None,
            mode,
            held: None,
            may_read: false,
        })
    }

    /// Waits for a datagram, or for the stack's `timer`. Returns `false` once the deadline has passed.
    pub(super) fn wait(&mut self, timer: Option<Duration>) -> io::Result<bool> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Ok(false);
        }
        let mut sockets = [PollFd::new(self.socket.as_fd(), PollFlags::POLLIN)];
        self.may_read =
            match ppoll(&mut sockets, Some(left.min(timer.unwrap_or(left)).into()), None) {
                Err(Errno::EINTR) => false,
                ready => ready? > 0,
            };
        Ok(true)
    }

    pub(super) fn send_held(&mut self) -> io::Result<()> {
        let Some(datagram) = self.held.take() else { return Ok(()) };
        std::thread::sleep(SPLIT_PAUSE);
        self.deadline += SPLIT_PAUSE;
        self.socket.send(&datagram).map(drop)
    }

    /// A client heeds these two packets only before any other (RFC 9000, sections 6.2 and 17.2.5.2).
    fn note_first_answer(&mut self, datagram: &[u8]) {
        // Reserved versions only exercise negotiation (RFC 9000, section 15).
        let is_real = |version: &Version| version.0 & 0x0f0f_0f0f != 0x0a0a_0a0a;
        let Some(Ok(packet)) = packets(datagram, 0).next() else { return };
        self.has_retry = packet.kind == PacketKind::Retry;
        if packet.kind == PacketKind::VersionNegotiation
            && packet.listed_versions().all(|version| version != Version::V1)
        {
            let versions = packet.listed_versions().filter(is_real);
            self.other_versions = Some(versions.map(|version| version.to_string()).collect());
        }
    }
}

impl Read for TimedSocket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !std::mem::take(&mut self.may_read) {
            return Err(ErrorKind::WouldBlock.into());
        }
        let length = self.socket.recv(buffer)?;
        if self.received == 0 {
            self.note_first_answer(&buffer[..length]);
        }
        self.received += 1;
        Ok(length)
    }
}

impl Write for TimedSocket {
    fn write(&mut self, datagram: &[u8]) -> io::Result<usize> {
        (self.latest_write, self.sent) = (Instant::now(), self.sent + 1);
        if self.mode == DialMode::SplitHello && self.sent == 1 {
            self.held = Some(datagram.into());
            return Ok(datagram.len());
        }
        self.socket.send(datagram)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
