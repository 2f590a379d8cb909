//! A UDP port that answers each datagram from the address that it was sent to.
//!
//! On a wildcard address the kernel would choose the source by its routes, and a client that had
//! used another of the host's addresses would drop the answer.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::socket::{
    ControlMessage, ControlMessageOwned, MsgFlags, SockaddrStorage, recvmsg, sendmsg, setsockopt,
    sockopt,
};
use socket2::{Domain, Socket, Type};

/// The kernel lowers it to `net.core.rmem_max`. Its default holds the hellos of only 45 clients.
const RECEIVE_BUFFER_BYTES: usize = 8 << 20;

/// A client's address, and the one of ours that it sent to.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub(super) client: SockaddrStorage,
    local: Option<PacketInfo>,
}

#[derive(Clone, Copy)]
enum PacketInfo {
    V4(libc::in_pktinfo),
    V6(libc::in6_pktinfo),
}

/// At least one socket. The kernel gives all of a client's datagrams to the same one.
pub(super) fn bind(mut address: SocketAddr, count: usize) -> io::Result<Vec<UdpSocket>> {
    let mut sockets = Vec::new();
    for index in 0..count.max(1) {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM.nonblocking(), None)?;
        // The first is bound before it is shared, so that a port which is in use is refused.
        socket.set_reuse_port(index > 0)?;
        socket.bind(&address.into())?;
        socket.set_reuse_port(true)?;
        socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES)?;
        match address {
            SocketAddr::V4(_) => setsockopt(&socket, sockopt::Ipv4PacketInfo, &true)?,
            SocketAddr::V6(_) => setsockopt(&socket, sockopt::Ipv6RecvPacketInfo, &true)?,
        }
        let socket = UdpSocket::from(socket);
        address = socket.local_addr()?;
        sockets.push(socket);
    }
    Ok(sockets)
}

/// Returns when a datagram is waiting, or after `timeout`.
pub(super) fn wait(socket: &UdpSocket, timeout: Duration) -> io::Result<()> {
    match ppoll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], Some(timeout.into()), None) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// The length and path of the next datagram, if one is waiting.
pub(super) fn receive(socket: &UdpSocket, buffer: &mut [u8]) -> io::Result<Option<(usize, Path)>> {
    let (mut parts, mut control) = ([IoSliceMut::new(buffer)], nix::cmsg_space!(libc::in6_pktinfo));
    let flags = MsgFlags::empty();
    let message = match recvmsg(socket.as_raw_fd(), &mut parts, Some(&mut control), flags) {
        Err(Errno::EAGAIN | Errno::EINTR) => return Ok(None),
        outcome => outcome?,
    };
    // The interface is left to the routes, since the way back may be another.
    let local = message.cmsgs().into_iter().flatten().find_map(|control| match control {
        ControlMessageOwned::Ipv4PacketInfo(info) => {
            Some(PacketInfo::V4(libc::in_pktinfo { ipi_ifindex: 0, ..info }))
        }
        ControlMessageOwned::Ipv6PacketInfo(info) => {
            Some(PacketInfo::V6(libc::in6_pktinfo { ipi6_ifindex: 0, ..info }))
        }
        _ => None,
    });
    Ok(message.address.map(|client| (message.bytes, Path { client, local })))
}

pub(super) fn send(socket: &UdpSocket, datagram: &[u8], path: &Path) -> io::Result<usize> {
    let control = path.local.as_ref().map(|local| match local {
        PacketInfo::V4(info) => ControlMessage::Ipv4PacketInfo(info),
        PacketInfo::V6(info) => ControlMessage::Ipv6PacketInfo(info),
    });
    let (parts, flags) = ([IoSlice::new(datagram)], MsgFlags::empty());
    Ok(sendmsg(socket.as_raw_fd(), &parts, control.as_slice(), flags, Some(&path.client))?)
}
