//! The forked process that lives in the namespaces.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;

use nix::sched::{CloneFlags, setns, unshare};
use nix::sys::socket::{ControlMessage, MsgFlags, recv, sendmsg};
use nix::unistd::{getegid, geteuid};
use pqshake_capture::{client_network, server_address};
use pqshake_model::{IpVersion, Offload, Side, Sides, TransportKind};
use socket2::{Domain, Socket, Type};

use super::netlink::Netlink;
use super::protocol::{LabConfig, OK, PROCESS_ADDRESS_BITS, SOCKET_BATCH};
use super::remedies;

const DEVICE: &std::ffi::CStr = c"pqshake0";

/// Each request is one byte, which names the side in whose namespace sockets are wanted.
pub(super) fn main(config: LabConfig, channel: &OwnedFd) {
    let (channel, mut networks, mut request) = (channel.as_raw_fd(), Sides::default(), [0]);
    let mut answer = build(config, &mut networks);
    while reply(channel, answer) && recv(channel, &mut request, MsgFlags::empty()) == Ok(1) {
        let network = networks[Side::BOTH[usize::from(request[0])]].as_ref();
        answer = match network.map(|network| setns(network, CloneFlags::CLONE_NEWNET)) {
            Some(Err(error)) => Err(remedies::no_control("change namespaces", &error.into())),
            _ => (0..SOCKET_BATCH).map(|_| new_socket(config).map(OwnedFd::from)).collect(),
        };
    }
}

/// Sends the answer to the parent. Returns `false` if that failed or the answer was an error.
fn reply(channel: RawFd, answer: Result<Vec<OwnedFd>, String>) -> bool {
    let descriptors: Vec<RawFd> = answer.iter().flatten().map(AsRawFd::as_raw_fd).collect();
    let text = answer.as_ref().map_or_else(String::as_bytes, |_| OK);
    let rights = [ControlMessage::ScmRights(&descriptors)];
    let control = if descriptors.is_empty() { &[] } else { &rights[..] };
    sendmsg::<()>(channel, &[IoSlice::new(text)], control, MsgFlags::MSG_NOSIGNAL, None).is_ok()
        && answer.is_ok()
}

/// Returns both sides' devices and network namespaces, the user namespace and, unless another
/// program is the server, the listener.
fn build(config: LabConfig, networks: &mut Sides<Option<File>>) -> Result<Vec<OwnedFd>, String> {
    let enter = |flags| unshare(flags).map_err(|error| remedies::no_namespace(error.into()));
    let open = |kind| {
        File::open(format!("/proc/self/ns/{kind}"))
            .map_err(|error| remedies::no_control("open a namespace", &error))
    };
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    enter(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET)?;
    map_ids(user, group);
    let (server_device, server_network) = (configure(config, Side::Server)?, open("net")?);
    networks.server = Some(open("net")?);
    let no_listening = |error| remedies::no_control("listen", &error);
    let mut listener = None;
    if config.is_process.server {
        // A program loses this process's privileges in the namespace, but must bind port 443.
        set_sysctl("ipv4/ip_unprivileged_port_start", "0").map_err(no_listening)?;
    } else {
        let socket = listener.insert(new_socket(config)?);
        socket.bind(&server_address(config.ip).into()).map_err(no_listening)?;
        if config.transport == TransportKind::Tcp {
            socket.listen(4096).map_err(no_listening)?;
        }
    }
    enter(CloneFlags::CLONE_NEWNET)?;
    networks.client = Some(open("net")?);
    let files = [
        configure(config, Side::Client)?,
        server_device,
        open("net")?,
        server_network,
        open("user")?,
    ];
    Ok(files.into_iter().map(Into::into).chain(listener.map(Into::into)).collect())
}

/// A program that makes namespaces of its own needs ids here. It stays an ordinary user, even if
/// started by root, whose powers it does not have.
fn map_ids(user: u32, group: u32) {
    const NOBODY: u32 = 65534;
    let line = |id: u32| format!("{} {id} 1", if id == 0 { NOBODY } else { id });
    for (file, text) in
        [("uid_map", line(user)), ("setgroups", "deny".into()), ("gid_map", line(group))]
    {
        let _ = fs::write(format!("/proc/self/{file}"), text);
    }
}

fn configure(config: LabConfig, side: Side) -> Result<File, String> {
    let (device, index) = open_tun(config.offload)?;
    // A new namespace copies the host's buffer sizes, so they are set to Linux's usual ones.
    for (name, value) in [
        ("tcp_no_metrics_save", "1"),
        ("tcp_rmem", "4096 131072 6291456"),
        ("tcp_wmem", "4096 16384 4194304"),
    ] {
        set_sysctl(&format!("ipv4/{name}"), value)
            .map_err(|error| remedies::no_control(&format!("set {name}"), &error))?;
    }
    let linear_timeouts = config.tcp.linear_syn_timeouts();
    match set_sysctl("ipv4/tcp_syn_linear_timeouts", &linear_timeouts.to_string()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && linear_timeouts == 0 => {}
        outcome => outcome.map_err(|error| remedies::no_linear_timeouts(&error))?,
    }
    // Nothing else has a route, so what a program tries to fetch elsewhere fails at once. A client that is
    // another program has the server's address; see `Frame::mirror`.
    let (clients, server) = (client_network(config.ip), (server_address(config.ip).ip(), 0));
    let (own_addresses, peers) = match side {
        _ if config.is_process[side] => (server, (clients.0, PROCESS_ADDRESS_BITS)),
        Side::Client => (clients, server),
        Side::Server => (server, clients),
    };
    if config.ip == IpVersion::V6 {
        // IPv4 lets a socket bind to any address of a local route, and IPv6 must be told to.
        set_sysctl("ipv6/ip_nonlocal_bind", "1").map_err(|error| remedies::no_ipv6(&error))?;
    }
    let netlink = Netlink::open()
        .and_then(|netlink| netlink.bring_up(index, config.mtu, own_addresses).map(|()| netlink))
        .map_err(|error| remedies::no_control("configure the TUN device", &error))?;
    if config.is_process[side] {
        let added = netlink.add_address(index, own_addresses.0);
        added.map_err(|error| remedies::no_control("give the TUN device an address", &error))?;
    }
    let route = netlink.route_to(index, peers, config.initcwnd[side], config.cc);
    route.map_err(|error| remedies::no_congestion_control(config.cc, &error))?;
    Ok(device)
}

/// Returns a new TUN device and its interface index.
fn open_tun(offload: Offload) -> Result<(File, u32), String> {
    let mut options = OpenOptions::new();
    let device = options.read(true).write(true).custom_flags(libc::O_NONBLOCK).open("/dev/net/tun");
    let device = device.map_err(|error| remedies::no_tun(&error))?;
    // A device that offers to cut up bursts is given them whole.
    let features = match offload {
        Offload::None => 0,
        Offload::Gso => libc::TUN_F_CSUM | libc::TUN_F_TSO4 | libc::TUN_F_TSO6,
    };
    // SAFETY: all zeros is a valid `ifreq`, TUNSETIFF takes one, TUNSETOFFLOAD takes a number, and
    // the name is a C string.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        for (slot, byte) in request.ifr_name.iter_mut().zip(DEVICE.to_bytes()) {
            *slot = *byte as _;
        }
        request.ifr_ifru.ifru_flags = (libc::IFF_TUN | libc::IFF_NO_PI | libc::IFF_VNET_HDR) as _;
        if libc::ioctl(device.as_raw_fd(), libc::TUNSETIFF, &raw mut request) < 0
            || libc::ioctl(device.as_raw_fd(), libc::TUNSETOFFLOAD, libc::c_ulong::from(features))
                < 0
        {
            return Err(remedies::no_control("make a TUN device", &io::Error::last_os_error()));
        }
        Ok((device, libc::if_nametoindex(DEVICE.as_ptr())))
    }
}

fn set_sysctl(name: &str, value: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(format!("/proc/sys/net/{name}"))?;
    io::Write::write_all(&mut file, value.as_bytes())
}

fn new_socket(config: LabConfig) -> Result<Socket, String> {
    let kind = if config.transport == TransportKind::Tcp { Type::STREAM } else { Type::DGRAM };
    Socket::new(Domain::for_address(server_address(config.ip)), kind.nonblocking(), None)
        .map_err(|error| format!("cannot make a socket: {error}"))
}
