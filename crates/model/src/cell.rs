use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Invalid, Keyword, Loss, Nanos, Network, Side, Sides, TlsSetup, keywords, parse_count};

/// One combination of all axes, with every setting that bears on its samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub engine: EngineKind,
    #[serde(default)]
    pub server: Server,
    pub tls: TlsSetup,
    pub network: Network,
    /// Initial congestion windows, in segments.
    pub initcwnd: Sides<u32>,
    pub tcp: TcpProfile,
    pub cc: CongestionControl,
    pub nagle: bool,
    pub drops: Drops,
    pub cpu_scale: Sides<f64>,
    #[serde(rename = "timeout_ns")]
    pub timeout: Nanos,
}

impl Cell {
    /// A cell with the default of every other axis and setting.
    pub fn new(tls: TlsSetup, network: Network) -> Self {
        Self {
            engine: EngineKind::Sim,
            server: Server::Own,
            tls,
            network,
            initcwnd: Sides { client: 10, server: 10 },
            tcp: TcpProfile::Linux,
            cc: CongestionControl::Cubic,
            nagle: false,
            drops: Drops::default(),
            cpu_scale: Sides { client: 1.0, server: 1.0 },
            timeout: Nanos::secs(120),
        }
    }

    /// This cell as `round_trips` is defined: no loss, rate limit or compute time.
    pub fn unhindered(&self, rtt: Nanos) -> Self {
        let ideal = Cell::new(self.tls.clone(), Network::ideal());
        Self {
            network: Network { rtt, mtu: self.network.mtu, ..ideal.network },
            drops: ideal.drops,
            cpu_scale: Sides::default(),
            timeout: ideal.timeout,
            ..self.clone()
        }
    }

    /// Whether its handshakes are real and in real time, rather than transcripts in virtual time.
    pub fn is_live(&self) -> bool {
        self.engine == EngineKind::Kernel
    }

    /// For the engines whose link is a wire.
    pub fn check_wired(&self) -> Result<(), Invalid> {
        self.network
            .wifi
            .map_or(Ok(()), |_| Err(Invalid::new("only ns-3 has Wi-Fi; use --engine ns3")))
    }

    /// For the engines that play transcripts.
    pub fn check_own_server(&self) -> Result<(), Invalid> {
        match self.server {
            Server::Own => Ok(()),
            _ => Err(Invalid::new("only live handshakes can meet nginx; add --engine kernel")),
        }
    }

    /// This cell on a link that loses nothing by chance or by script.
    pub fn lossless(&self) -> Self {
        Self {
            network: Network { loss: Loss::NONE, ..self.network.clone() },
            drops: Drops::default(),
            ..self.clone()
        }
    }

    /// A hash of the axes, from which samples draw their randomness.
    ///
    /// Stored runs replay only while this stays the same, so a new axis may join it only when
    /// it is off its default. The engine is left out so that engines meet the same luck.
    pub fn axes_hash(&self) -> u64 {
        const FNV_OFFSET: u64 = 0xcbf2_9ce4_8422_2325;
        const FNV_PRIME: u64 = 0x0100_0000_01b3;
        let Self { tls, network: net, initcwnd, .. } = self;
        let axes = format!(
            "{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}|{}",
            tls.group,
            tls.sig,
            tls.chain,
            tls.flush,
            net.rtt.0,
            net.jitter.0,
            net.loss,
            net.rate.map_or(0, |rate| rate.0),
            net.mtu,
            net.queue.packets,
            initcwnd.client,
            initcwnd.server,
        );
        let wifi = net
            .wifi
            .map_or(String::new(), |wifi| format!("|{}|{}", wifi.standard, wifi.distance_m));
        (axes + &wifi + &tls.later_axes())
            .bytes()
            .fold(FNV_OFFSET, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.tls, self.network.describe())
    }
}

/// Who answers the client.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Server {
    #[default]
    Own,
    Nginx,
    /// As the user named it, or as a capture shows it; `None` for several.
    Observed(Option<String>),
}

impl Server {
    pub fn name(&self) -> Option<&str> {
        match self {
            Server::Own => Some("pqshake"),
            Server::Nginx => Some("nginx"),
            Server::Observed(address) => address.as_deref(),
        }
    }

    /// One of those that a run can start.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let all = [Server::Own, Server::Nginx];
        let found = all.iter().find(|each| each.name() == Some(&text.to_lowercase())).cloned();
        found.ok_or_else(|| Invalid::unknown("server", text, all.iter().filter_map(Server::name)))
    }
}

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
    /// One of those that can run a plan.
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

    /// The word for this engine's numbers.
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

/// Packets to lose for certain. Each side numbers all that it sends, from 1.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Drops(pub Sides<Vec<u32>>);

impl Drops {
    pub fn is_empty(&self) -> bool {
        self.0.client.is_empty() && self.0.server.is_empty()
    }

    pub fn add(&mut self, side: Side, number: u32) {
        if let Err(place) = self.0[side].binary_search(&number) {
            self.0[side].insert(place, number);
        }
    }
}

impl FromStr for Drops {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut drops = Drops::default();
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (side, number) = item.split_once(':').ok_or_else(|| {
                Invalid(format!("{item:?} is not SIDE:NUMBER; write it like \"server:3\""))
            })?;
            drops.add(Side::parse(side.trim())?, parse_count(number.trim(), 1..=1_000_000)?);
        }
        Ok(drops)
    }
}

impl fmt::Display for Drops {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of_side =
            |side: Side| self.0[side].iter().map(move |number| format!("{side}:{number}"));
        f.write_str(&Side::BOTH.into_iter().flat_map(of_side).collect::<Vec<_>>().join(","))
    }
}
