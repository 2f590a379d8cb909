//! The values of a cell's axes that are one of a few words.

use crate::{Invalid, Keyword, keywords};

keywords! {
    /// What carries a handshake's bytes.
    EngineKind, "engine" {
        Sim = "sim",
        Kernel = "kernel",
        Ns3 = "ns3",
        /// No engine: a real server, over whatever network leads there.
        Probe = "probe",
        /// No engine: somebody's traffic.
        Capture = "capture",
    }
}

impl EngineKind {
    /// Accepts only the engines that can run a plan.
    pub fn parse_runnable(text: &str) -> Result<Self, Invalid> {
        let runnable = Self::ALL.iter().filter(|engine| !engine.only_observes());
        let found = Self::parse(text).ok().filter(|engine| !engine.only_observes());
        found
            .ok_or_else(|| Invalid::unknown(Self::KIND, text, runnable.map(|engine| engine.name())))
    }

    /// Whether it takes the network and the server as it finds them, so that their axes mean nothing.
    pub fn only_observes(self) -> bool {
        matches!(self, EngineKind::Probe | EngineKind::Capture)
    }

    /// The word that reports use for this engine's numbers.
    pub fn provenance(self) -> &'static str {
        match self {
            EngineKind::Sim | EngineKind::Ns3 => "simulated",
            EngineKind::Kernel | EngineKind::Probe | EngineKind::Capture => "measured",
        }
    }
}

keywords! {
    /// Which Linux's SYN timers apply.
    TcpProfile, "TCP profile" {
        /// Since 6.5: the first retries come a second apart.
        Linux = "linux",
        /// Before 6.5: the wait doubles from the start.
        Linux64 = "linux-6.4",
    }
}

impl TcpProfile {
    /// The value of the sysctl `tcp_syn_linear_timeouts`.
    pub fn linear_syn_timeouts(self) -> u32 {
        match self {
            TcpProfile::Linux => 4,
            TcpProfile::Linux64 => 0,
        }
    }
}

keywords! {
    CongestionControl, "congestion control" {
        Cubic = "cubic",
        Reno = "reno",
        Bbr = "bbr",
    }
}

keywords! {
    /// What a link takes from a sender at one time.
    Offload, "offload" {
        /// A packet.
        None = "none",
        /// A burst of segments that the sender's interface is to cut up, as netem is given it.
        Gso = "gso",
    }
}

keywords! {
    #[derive(Default)]
    TransportKind, "transport" {
        #[default]
        Tcp = "tcp",
        Quic = "quic",
    }
}

impl TransportKind {
    /// The round trips that it takes before TLS may begin.
    pub fn opening_round_trips(self) -> u32 {
        u32::from(self == TransportKind::Tcp)
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            TransportKind::Tcp => "TCP",
            TransportKind::Quic => "QUIC",
        }
    }
}
