use std::fmt;

use crate::ColumnType::{Bool, Float, Int, Text};
use crate::TransportKind::{Quic, Tcp};
use crate::declaration::axes;
use crate::quic::{Amplification, MIN_DATAGRAM, QuicStack, UDP_HEADER_BYTES, Validation};
use crate::{
    Axis, CongestionControl, Device, Drops, EngineKind, Flag, Invalid, Keyword, Loss, Nanos,
    Network, Part, Peer, PeerKind, Scope, Setup, Side, Sides, TcpProfile, TlsSetup, Value,
    parse_count, parse_factor, parse_toggle, positive_time,
};

/// What a jumbo frame holds.
const MAX_DATAGRAM: u32 = 8952;

axes! {
    /// One combination of all axes, with every setting that bears on its samples.
    pub struct Cell {
        engine: EngineKind = EngineKind::Sim => {
            list("engine", "ENGINES", EngineKind::parse_runnable).example("ns3").scope(Scope::All)
                .help("What carries the handshakes. sim: a model of Linux TCP or of QUIC. kernel: real Linux, live, over an emulated link. ns3: the ns-3 simulator, which has Wi-Fi [default: sim]")
        };
        server: PeerKind = PeerKind::Own => {
            list_with("server", "SERVERS", |text| PeerKind::parse(Side::Server, text), name_of).example("nginx")
                .help("The server: pqshake (its own OpenSSL), rustls, a real nginx, or command for --server-command [default: pqshake]")
                .scope(Scope::All).column("server", Text, |cell| cell.server.name().into())
        };
        client: PeerKind = PeerKind::Own => {
            list_with("client", "CLIENTS", |text| PeerKind::parse(Side::Client, text), name_of).example("rustls")
                .identity(|_| None).help("The client: pqshake (its own OpenSSL), rustls, or command for --client-command [default: pqshake]")
        };
        commands: Sides<Option<String>> = Sides::default() => .server {
            optional_text("server-command", "COMMAND").example("haproxy -db -f {config}")
                .help("Your own server, run with no shell. {host}, {port}, {chain}, {key}, {root} and {group} are filled in; docs/peers.md has the rest")
        } => .client {
            optional_text("client-command", "COMMAND").example("curl -k https://{host}:{port}/")
                .help("Your own client, started for each handshake, with the same placeholders")
        };
        configs: Sides<Option<String>> = Sides::default() => .server {
            optional_text("server-config", "FILE").example("haproxy.cfg")
                .help("A configuration file with those placeholders; the server's command gets a filled-in copy as {config}")
        } => .client {
            optional_text("client-config", "FILE").example("curlrc").help("The same for the client's command")
        };
        tls: TlsSetup = TlsSetup::default() => { nested(Part::Tls, TlsSetup::axes()) };
        network: Network = Network::ideal() => { nested(Part::Network, Network::axes()) };
        quic: QuicStack = QuicStack::Openssl => {
            list("quic", "STACKS", Keyword::parse).title("QUIC stack").example("quic-go").only_over(Quic).identity(|_| None)
                .help("The QUIC stack to simulate: openssl, quinn or quic-go. It sets the defaults of --datagram, --initial-rtt, --pacing and --initcwnd [default: openssl]")
        };
        /// The largest UDP payload.
        datagram: u32 = MIN_DATAGRAM => {
            list("datagram", "BYTES", |text| parse_count(text, MIN_DATAGRAM..=MAX_DATAGRAM)).title("datagram size").unit("bytes").example("1350").typed(Int)
                .only_over(Quic).default_from(|cell| cell.quic.datagram())
                .help("QUIC's largest UDP payload [default: 1200, but 1280 for quic-go]")
        };
        #[serde(rename = "initial_rtt_ns")]
        initial_rtt: Nanos = QuicStack::Openssl.initial_rtt() => {
            list("initial-rtt", "TIMES", positive_time).example("20ms")
                .only_over(Quic).default_from(|cell| cell.quic.initial_rtt()).identity(|_| None)
                .help("The RTT that QUIC assumes until it has measured one [default: 333ms, but 100ms for quic-go]")
                .column("initial_rtt", Text, |cell| Value::text(cell.initial_rtt))
                .column("initial_rtt_ms", Float, |cell| cell.initial_rtt.as_ms().into())
        };
        amplification: Amplification = Amplification::STANDARD => {
            list("amplification", "FACTORS", str::parse).title("amplification limit").example("unlimited").only_over(Quic).identity(|_| None)
                .help("How many times what it has received a QUIC server may send before the client's address is validated, or unlimited [default: 3]")
        };
        validation: Validation = Validation::None => {
            list("validation", "KINDS", Keyword::parse).title("address validation").example("retry").only_over(Quic).scope(Scope::All).identity(|_| None)
                .help("How a QUIC server validates the client's address: none, token (from an earlier connection) or retry [default: none]")
        };
        /// Initial congestion windows, in segments or datagrams.
        initcwnd: Sides<u32> = Sides { client: 10, server: 10 } => .server {
            list("initcwnd", "SEGMENTS", parse_window).title("initial window").unit("segments").example("20").typed(Int)
                .default_from(|cell| cell.quic.initial_window())
                .help("The server's initial congestion window, in segments or datagrams [default: 10, but 32 for quic-go]")
        } => .client {
            list("client-initcwnd", "SEGMENTS", parse_window).title("client's initial window").unit("segments").example("4").typed(Int)
                .default_from(|cell| cell.quic.initial_window())
                .help("The client's initial congestion window [default: 10, but 32 for quic-go]")
        };
        tcp: TcpProfile = TcpProfile::Linux => {
            list("tcp", "PROFILE", Keyword::parse).unswept().title("TCP profile").example("linux-6.4").only_over(Tcp)
                .help("The TCP to simulate: linux, or linux-6.4, whose SYN timer doubles from the start [default: linux]")
                .column("tcp", Text, |cell| if cell.engine == EngineKind::Ns3 { "ns-3".into() } else { Value::text(cell.tcp) })
        };
        cc: CongestionControl = CongestionControl::Cubic => {
            list("cc", "NAMES", Keyword::parse).title("congestion control").example("reno").only_over(Tcp)
                .help("TCP's congestion control: cubic, reno or bbr [default: cubic]")
        };
        /// `None` leaves it to the congestion control, or to the QUIC stack.
        pacing: Option<bool> = None => {
            list_with("pacing", "MODES", parse_pacing, |pacing| pacing.map_or("auto", |is_on| if is_on { "on" } else { "off" }).into())
                .example("on").identity(|_| None)
                .help("Whether senders spread a window over the round trip, as with the fq qdisc: on, off, or auto, where only BBR, quinn and quic-go do [default: auto]")
                .column("pacing", Bool, |cell| cell.is_paced().into())
        };
        nagle: bool = false => {
            toggles("nagle").only_over(Tcp).unswept().example("true")
                .help("Leave Nagle's algorithm on, instead of setting TCP_NODELAY")
        };
        drops: Drops = Drops::default() => {
            list("drop", "SIDE:N", str::parse).joined().example("client:2,server:3")
                .help("Lose exactly these packets, such as client:1,server:3; each side counts all it sends from 1")
                .column("drop", Text, |cell| Value::unless_empty(cell.drops.to_string()))
        };
        #[serde(skip_serializing_if = "are_this_machine")]
        devices: Sides<Device> = Sides::default() => .client {
            list_with("client-device", "NAMES", parse_device, |device| device.name.clone()).title("client device").example("sensor").identity(|_| None)
                .help("The client's machine: this, or one that a plan file describes under [devices] [default: this]")
        } => .server {
            list_with("server-device", "NAMES", parse_device, |device| device.name.clone()).title("server device").example("sensor").identity(|_| None)
                .help("The server's machine [default: this]")
        };
        cpu_scale: Sides<f64> = Sides { client: 1.0, server: 1.0 } => .client {
            list("client-cpu-scale", "F", parse_factor).unswept().example("2").typed(Float)
                .help("Multiply the client's CPU time by this: 8 is a slow device, and 0 shows the network's part alone [default: 1]")
        } => .server {
            list("server-cpu-scale", "F", parse_factor).unswept().example("0").typed(Float)
                .help("Multiply the server's CPU time by this [default: 1]")
        };
        #[serde(rename = "timeout_ns")]
        timeout: Nanos = Nanos::secs(120) => {
            list("timeout", "TIME", positive_time).unswept().example("8s").scope(Scope::All)
                .help("Time limit for each handshake, from connect until the server has read Finished [default: 120s]")
                .column("timeout_ms", Float, |cell| (cell.engine != EngineKind::Capture).then(|| cell.timeout.as_ms()).into())
        };
    }
}

fn name_of(kind: &PeerKind) -> String {
    kind.name().unwrap_or_default().into()
}

fn parse_device(text: &str) -> Result<Device, Invalid> {
    Ok(if text.eq_ignore_ascii_case(Device::THIS) {
        Device::default()
    } else {
        Device::named(text)
    })
}

fn are_this_machine(devices: &Sides<Device>) -> bool {
    *devices == Sides::default()
}

fn parse_window(text: &str) -> Result<u32, Invalid> {
    parse_count(text, 1..=10_000)
}

fn parse_pacing(text: &str) -> Result<Option<bool>, Invalid> {
    match parse_toggle(text) {
        Ok(is_on) => Ok(Some(is_on)),
        Err(_) if text.eq_ignore_ascii_case("auto") => Ok(None),
        Err(_) => Err(Invalid::unknown("pacing mode", text, ["auto", "on", "off"])),
    }
}

impl Cell {
    /// A cell with the default of every other axis and setting.
    pub fn new(tls: TlsSetup, network: Network) -> Self {
        Self { tls, network, ..Self::default() }
    }

    /// This cell over QUIC, with the stack's defaults.
    pub fn over_quic(mut self, stack: QuicStack) -> Self {
        (self.tls.transport, self.quic) = (Quic, stack);
        (self.datagram, self.initial_rtt) = (stack.datagram(), stack.initial_rtt());
        Self { initcwnd: Sides::from_fn(|_| stack.initial_window()), ..self }
    }

    /// Whether its transport has that axis.
    pub fn has(&self, flag: &Flag) -> bool {
        flag.transport.is_none_or(|transport| transport == self.tls.transport)
    }

    /// The axis's value as its flag takes it, if it acts on the cell.
    pub fn text_of(&self, axis: &Axis<Cell>) -> Option<String> {
        axis.text(self).filter(|_| axis.flag.acts_on(&self.tls))
    }

    pub fn is_in(&self, scope: Scope) -> bool {
        match scope {
            Scope::All => true,
            Scope::Planned => !self.engine.only_observes(),
            Scope::OwnServer => self.server == PeerKind::Own,
        }
    }

    /// This cell as `round_trips` is defined: no loss, rate limit or compute time.
    pub fn unhindered(&self, rtt: Nanos) -> Self {
        let ideal = Cell::default();
        let Network { mtu, ip, offload, .. } = self.network;
        let network = Network { rtt, mtu, ip, offload, ..ideal.network };
        let Self { drops, devices, timeout, .. } = ideal;
        Self { network, drops, devices, cpu_scale: Sides::default(), timeout, ..self.clone() }
    }

    /// The RTT at which round trips are counted, given the one that an engine would take. QUIC paces and
    /// probes by its initial RTT at first, so its count depends on the cell's own.
    pub fn counting_rtt(&self, usual: Nanos) -> Nanos {
        match self.tls.transport {
            Tcp => usual,
            Quic => self.network.rtt.clamp(Nanos::millis(100), Nanos::millis(800)),
        }
    }

    pub fn is_paced(&self) -> bool {
        self.pacing.unwrap_or(match self.tls.transport {
            Tcp => self.cc == CongestionControl::Bbr,
            Quic => self.quic.is_paced(),
        })
    }

    /// The round trips that `handshake_ms` takes however small the flights are.
    pub fn min_round_trips(&self) -> u32 {
        1 + u32::from(self.tls.handshake.retry) + u32::from(self.validation == Validation::Retry)
    }

    /// Refuses settings that contradict each other.
    pub fn check_consistent(&self) -> Result<(), Invalid> {
        if self.cc == CongestionControl::Bbr && !self.is_paced() {
            return Err(Invalid::new("BBR always paces; drop --pacing off, or use another --cc"));
        }
        let (datagram, mtu) = (self.datagram, self.network.mtu);
        let needed = datagram + UDP_HEADER_BYTES + self.network.ip.header_bytes();
        if self.tls.transport == Quic && needed > mtu {
            let or_lower = if datagram > MIN_DATAGRAM { ", or lower --datagram" } else { "" };
            return Err(Invalid(format!(
                "QUIC's datagrams of {datagram} bytes do not fit an MTU of {mtu}; raise --mtu to {needed}{or_lower}"
            )));
        }
        Ok(())
    }

    /// Whether its handshakes are real and in real time, rather than transcripts in virtual time.
    pub fn is_live(&self) -> bool {
        self.engine == EngineKind::Kernel
    }

    /// Whether a program of the user's may end a handshake by a timeout of its own.
    pub fn has_live_command(&self) -> bool {
        self.is_live() && self.commands != Sides::default()
    }

    /// Refuses Wi-Fi, for the engines whose link is a wire.
    pub fn check_wired(&self) -> Result<(), Invalid> {
        self.network
            .wifi
            .map_or(Ok(()), |_| Err(Invalid::new("only ns-3 has Wi-Fi; use --engine ns3")))
    }

    pub fn kind_of(&self, side: Side) -> &PeerKind {
        if side == Side::Client { &self.client } else { &self.server }
    }

    pub fn setup(&self) -> Setup {
        let peer = |side| Peer {
            kind: self.kind_of(side).clone(),
            command: self.commands[side].clone(),
            config: self.configs[side].clone(),
        };
        Setup { tls: self.tls.clone(), peers: Sides::from_fn(peer) }
    }

    /// What is recorded for it. A live cell only paces itself by its recording, so no other program
    /// is run on the host for that.
    pub fn recorded_setup(&self) -> Setup {
        if self.is_live() { self.setup().in_process() } else { self.setup() }
    }

    /// This cell on a link that loses nothing by chance or by script.
    pub fn lossless(&self) -> Self {
        let network = Network { loss: Loss::NONE, ..self.network.clone() };
        Self { network, drops: Drops::default(), ..self.clone() }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.tls, self.network.describe())
    }
}
