//! The remedy for each step that the system may refuse.

use std::io::{Error, ErrorKind};

use pqshake_model::CongestionControl;

const APPARMOR: (&str, &str, &str) = ("kernel.apparmor_restrict_unprivileged_userns", "1", "0");
/// Each sysctl, the value that forbids namespaces, and one that allows them.
const SYSCTLS: [(&str, &str, &str); 4] = [
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "10000"),
    ("user.max_net_namespaces", "0", "10000"),
    APPARMOR,
];

pub(super) fn no_namespace(error: Error) -> String {
    let remedy = SYSCTLS.into_iter().find_map(sysctl_remedy).unwrap_or_else(|| match error.kind() {
        ErrorKind::StorageFull => "have root raise user.max_user_namespaces and user.max_net_namespaces with sysctl".into(),
        _ => "in a container, allow them, as `docker run --security-opt seccomp=unconfined` does; a chroot never has them".into(),
    });
    format!("cannot make user and network namespaces ({error}); {remedy}")
}

pub(super) fn no_tun(error: &Error) -> String {
    let remedy = match error.kind() {
        ErrorKind::PermissionDenied => {
            "have root run `chmod 666 /dev/net/tun`, which is its usual mode"
        }
        _ => "have root run `modprobe tun`, or give a container `--device /dev/net/tun`",
    };
    format!("cannot open /dev/net/tun ({error}); {remedy}")
}

/// For a namespace that exists but may not be configured.
pub(super) fn no_control(doing: &str, error: &Error) -> String {
    let remedy = sysctl_remedy(APPARMOR).unwrap_or_else(|| match error.kind() {
        ErrorKind::ReadOnlyFilesystem => {
            "make /proc/sys writable, as `docker run --security-opt systempaths=unconfined` does"
                .into()
        }
        _ => "look for a security module that denies CAP_NET_ADMIN in user namespaces".into(),
    });
    format!("cannot {doing} in a private namespace ({error}); {remedy}")
}

pub(super) fn no_linear_timeouts(error: &Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => {
            "this kernel is older than 6.5 and lacks today's SYN timers; add --tcp linux-6.4".into()
        }
        _ => no_control("set tcp_syn_linear_timeouts", error),
    }
}

pub(super) fn no_ipv6(error: &Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => {
            "this kernel runs without IPv6; boot it without ipv6.disable=1, or use --engine sim"
                .into()
        }
        _ => no_control("set ip_nonlocal_bind", error),
    }
}

pub(super) fn no_congestion_control(cc: CongestionControl, error: &Error) -> String {
    format!("cannot use the congestion control {cc} ({error}); have root run `modprobe tcp_{cc}`")
}

/// The command that changes this sysctl, if its present value forbids namespaces.
fn sysctl_remedy((name, forbids, allows): (&str, &str, &str)) -> Option<String> {
    let value = std::fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/"))).ok()?;
    (value.trim() == forbids).then(|| format!("have root run `sysctl -w {name}={allows}`"))
}
