//! The forked process that lives in the namespaces.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Child;

use nix::sched::{CloneFlags, unshare};
use nix::sys::socket::{ControlMessage, MsgFlags, recv, sendmsg};
use pqshake_capture::{client_network, server_address};
use pqshake_model::{IpVersion, Offload, Side, TransportKind};
use pqshake_tls::ServerCommand;
use socket2::{Domain, Socket, Type};

use super::netlink::Netlink;
use super::protocol::{LabConfig, OK, SOCKET_BATCH};
use super::remedies;

const DEVICE: &std::ffi::CStr = c"pqshake0";

pub(super) fn main(config: LabConfig, command: Option<&mut ServerCommand>, channel: OwnedFd) -> ! {
    let channel = channel.as_raw_fd();
    // A panic must not unwind into the copy of the parent's stack.
    let _ = catch_unwind(AssertUnwindSafe(|| {
        close_all_but(channel);
        let mut server = None;
        let mut answer = build(config, command, &mut server);
        while reply(channel, answer)
            && recv(channel, &mut [0; 8], MsgFlags::empty()).is_ok_and(|length| length > 0)
        {
            answer = (0..SOCKET_BATCH).map(|_| new_socket(config).map(OwnedFd::from)).collect();
        }
        if let Some(mut server) = server {
            let _ = server.kill().and_then(|()| server.wait());
        }
    }));
    // SAFETY: it ends the process without running the parent's exit handlers.
    unsafe { libc::_exit(0) }
}

/// The parent's sockets and locks must close when the parent closes them.
fn close_all_but(kept: RawFd) {
    let names = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> =
        names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor != kept) {
        // SAFETY: their owners are in frames that this process never returns to.
        unsafe { libc::close(descriptor) };
    }
    // Otherwise new files would take the standard streams' numbers, and be overwritten when a
    // command's streams are set up.
    std::mem::forget([(); 3].map(|()| File::open("/dev/null")));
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

/// Returns the client's device, the server's device and, unless a command is the server, the
/// listener. The process stays in the client's namespace.
fn build(
    config: LabConfig,
    command: Option<&mut ServerCommand>,
    server: &mut Option<Child>,
) -> Result<Vec<OwnedFd>, String> {
    let enter = |flags| unshare(flags).map_err(|error| remedies::no_namespace(error.into()));
    enter(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET)?;
    let mut descriptors = vec![configure(config, Side::Server)?.into()];
    let no_listening = |error| remedies::no_control("listen", &error);
    if let Some(command) = command {
        // A command loses this process's privileges in the namespace, but must bind port 443.
        set_sysctl("ipv4/ip_unprivileged_port_start", "0").map_err(no_listening)?;
        *server = Some(command.start()?);
    } else {
        let listener = new_socket(config)?;
        listener.bind(&server_address(config.ip).into()).map_err(no_listening)?;
        if config.transport == TransportKind::Tcp {
            listener.listen(4096).map_err(no_listening)?;
        }
        descriptors.push(listener.into());
    }
    enter(CloneFlags::CLONE_NEWNET)?;
    descriptors.insert(0, configure(config, Side::Client)?.into());
    Ok(descriptors)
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
    let own_addresses = match side {
        Side::Client => client_network(config.ip),
        Side::Server => (server_address(config.ip).ip(), 0),
    };
    if config.ip == IpVersion::V6 {
        // IPv4 lets a socket bind to any address of a local route, and IPv6 must be told to.
        set_sysctl("ipv6/ip_nonlocal_bind", "1").map_err(|error| remedies::no_ipv6(&error))?;
    }
    let netlink = Netlink::open()
        .and_then(|netlink| netlink.bring_up(index, config.mtu, own_addresses).map(|()| netlink))
        .map_err(|error| remedies::no_control("configure the TUN device", &error))?;
    let route = netlink.route_all(index, config.ip, config.initcwnd[side], config.cc);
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
