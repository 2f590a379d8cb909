use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::ColumnType::{Float, Int, Text};
use crate::declaration::axes;
use crate::rates::{parse_rate, rate_text};
use crate::{
    Invalid, IpVersion, Keyword, Loss, Nanos, Offload, Rate, Side, Sides, Trace, UpRate, Value,
    Wifi, parse_count,
};

const DEFAULT_DISTANCE_M: f64 = 5.0;

axes! {
    /// A path between client and server. Each direction has its own queue, losses and jitter.
    pub struct Network {
        name: String = "ideal".into();
        #[serde(rename = "rtt_ns")]
        rtt: Nanos = Nanos::ZERO => {
            list("rtt", "TIMES", str::parse).title("round-trip time").example("8.5ms").help("Round-trip time, such as 50ms")
                .label(|rtt| format!("{rtt} RTT")).column("rtt_ms", Float, |net| net.rtt.as_ms().into())
        } => {
            amend("delay", "TIMES", set_delay, |_| None).example("8ms")
                .help("One-way time, instead of --rtt").no_column()
        };
        /// Each packet's delay varies uniformly by this much either way, but order is kept.
        #[serde(rename = "jitter_ns")]
        jitter: Nanos = Nanos::ZERO => {
            list("jitter", "TIMES", str::parse).example("2ms")
                .help("Each packet's delay varies evenly by this much either way; order is kept [default: 0]")
                .label(|jitter| format!("{jitter} jitter"))
                .column("jitter_ms", Float, |net| net.jitter.as_ms().into())
        };
        loss: Loss = Loss::NONE => {
            amend("loss", "PERCENTS", set_loss, |loss| loss.is_random().then(|| loss.to_string()))
                .title("packet loss").example("1e-3%").help("Chance of losing each packet in each direction, such as 1%")
                .label(|loss| format!("{loss} loss"))
                .column("loss_percent", Float, |net| net.loss.mean().0.into())
                .column("loss_model", Text, |net| if net.loss.is_random() { "random".into() } else { Value::text(net.loss) })
        };
        /// From server to client. `None` is unlimited.
        #[serde(rename = "rate_bits")]
        down_rate: Option<Rate> = None => {
            across("rate", "RATES", Network::set_rate, |_| None).example("1.5mbit")
                .help("Bits a second in each direction, such as 10mbit, or unlimited")
                .label_across(|net| net.rate_label(Side::Server))
                .column("rate_mbit", Float, |net| net.mbit_from(Side::Server).into())
        } => {
            across("down-rate", "RATES", Network::set_down_rate, |net| Some(rate_text(net.down_rate))).title("downlink rate").example("3mbit")
                .help("The rate from server to client alone")
                .label_across(|_| String::new()).identity(|_| None)
                .column("down_rate_mbit", Float, |net| net.mbit_from(Side::Server).into())
        };
        up_rate: UpRate = UpRate::Same => {
            across("up-rate", "RATES", Network::set_up_rate, |net| Some(net.up_rate.text())).title("uplink rate").example("384kbit")
                .help("The rate from client to server alone, or same, to follow the downlink's")
                .label_across(|net| net.rate_label(Side::Client))
                .identity(|net| (!net.is_symmetric()).then(|| net.rate_from(Side::Client).map_or(0, |rate| rate.0).to_string()))
                .column("up_rate_mbit", Float, |net| net.mbit_from(Side::Client).into())
        };
        /// By sender. A trace takes the place of its direction's rate.
        traces: Sides<Option<Trace>> = Sides::default() => .server {
            list_with("trace", "FILES", Trace::from_flag, Trace::flag_text).example("lte.down")
                .help("A recorded link in Mahimahi's format, instead of the rate from server to client; each sample starts at a random point [default: none]")
                .label(|trace| format!("trace {}", Trace::flag_text(trace)))
                .identity(|net| Some(net.traces.server.as_ref()?.fingerprint.clone()))
                .column("trace", Text, |net| net.traces.server.as_ref().map(|trace| &*trace.name).into())
                .column("trace_fingerprint", Text, |net| net.traces.server.as_ref().map(|trace| &*trace.fingerprint).into())
        } => .client {
            list_with("up-trace", "FILES", Trace::from_flag, Trace::flag_text).example("lte.up")
                .help("The same from client to server [default: none]")
                .label(|trace| format!("up-trace {}", Trace::flag_text(trace)))
                .identity(|net| Some(net.traces.client.as_ref()?.fingerprint.clone()))
                .column("up_trace", Text, |net| net.traces.client.as_ref().map(|trace| &*trace.name).into())
                .column("up_trace_fingerprint", Text, |net| net.traces.client.as_ref().map(|trace| &*trace.fingerprint).into())
        };
        offload: Offload = Offload::None => {
            list("offload", "KINDS", Keyword::parse).example("gso")
                .help("none: each packet is lost on its own. gso: a sender's burst is lost or arrives as one, as under netem [default: none, but gso with --netem]")
                .label(|_| "GSO".into())
        };
        ip: IpVersion = IpVersion::V4 => {
            list("ip", "VERSIONS", Keyword::parse).title("IP version").example("6")
                .help("The version of IP, 4 or 6 [default: 4]").label(|ip| format!("IPv{ip}"))
                .column("ip", Int, |net| if net.ip == IpVersion::V4 { 4u8 } else { 6 }.into())
        };
        /// Wi-Fi replaces the wire, and with it the delay, rate and loss.
        wifi: Option<Wifi> = None => {
            amend("wifi", "STANDARDS", set_standard, |wifi| wifi.map(|wifi| wifi.standard.to_string()))
                .title("Wi-Fi").example("n").help("On the ns3 engine: an ad hoc Wi-Fi link, 802.11a, b, g, p, n, ac or ax")
                .label(|wifi| wifi.iter().map(|wifi| format!("{} at {}m", wifi.standard, wifi.distance_m)).collect())
        } => {
            amend("distance", "DISTANCES", set_distance, |wifi| wifi.map(|wifi| format!("{}m", wifi.distance_m)))
                .example("8m").help("Between the two Wi-Fi stations, such as 70m [default: 5m]")
                .label(|_| String::new())
                .column("distance_m", Float, |net| net.wifi.map(|wifi| wifi.distance_m).into())
        };
        mtu: u32 = 1500 => {
            list("mtu", "BYTES", |text| parse_count(text, IpVersion::V4.mtu_range())).title("MTU").unit("bytes").example("1280")
                .help("Largest IP packet [default: 1500]").label(|mtu| format!("MTU {mtu}")).typed(Int)
        };
        queue: Queue = Queue::of(1000) => {
            amend("queue", "PACKETS", set_queue, |queue| (!queue.counts_delayed).then(|| queue.packets.to_string()))
                .unit("packets").example("4").help("Packets that may wait behind the one being sent [default: 1000]")
                .label(Queue::to_string)
                .column("queue", Int, |net| net.queue.packets.into())
                .column("queue_model", Text, |net| if net.queue.counts_delayed { "netem" } else { "fifo" }.into())
        };
    }
}

impl Network {
    /// The name of a network that is no preset and that the user did not name.
    pub const CUSTOM: &str = "custom";
    /// The name of a network that was given by `--netem`.
    pub const NETEM: &str = "netem";

    pub fn ideal() -> Self {
        Self::default()
    }

    /// What is left of a packet for the transport.
    pub fn ip_payload(&self) -> u32 {
        self.mtu - self.ip.header_bytes()
    }

    /// Refuses an MTU that its version of IP does not allow.
    pub fn check_mtu(&self) -> Result<(), Invalid> {
        let (ip, range) = (self.ip, self.ip.mtu_range());
        match range.contains(&self.mtu) {
            true => Ok(()),
            false => {
                Err(Invalid(format!("IPv{ip} needs an MTU of {} or more; raise it", range.start())))
            }
        }
    }

    pub fn one_way_delay(&self) -> Nanos {
        self.rtt / 2
    }

    /// How this network differs from the ideal one, such as `50ms RTT, 1% loss`.
    pub fn describe(&self) -> String {
        let parts: Vec<String> = Self::axes().iter().filter_map(|axis| axis.label(self)).collect();
        if parts.is_empty() { "no delay, loss or rate limit".into() } else { parts.join(", ") }
    }
}

/// The two rates. Setting one ends a trace in that direction.
impl Network {
    /// The rate at which `sender` sends; `None` if it is unlimited, or a trace takes its place.
    pub fn rate_from(&self, sender: Side) -> Option<Rate> {
        let rate = match (sender, self.up_rate) {
            (Side::Client, UpRate::Own(rate)) => rate,
            _ => self.down_rate,
        };
        rate.filter(|_| self.traces[sender].is_none())
    }

    fn mbit_from(&self, sender: Side) -> Option<f64> {
        self.rate_from(sender).map(Rate::as_mbit)
    }

    fn is_symmetric(&self) -> bool {
        self.rate_from(Side::Client) == self.rate_from(Side::Server)
    }

    fn set_rate(&mut self, text: &str) -> Result<(), Invalid> {
        (self.down_rate, self.up_rate) = (parse_rate(text)?, UpRate::Same);
        self.traces = Sides::default();
        Ok(())
    }

    fn set_down_rate(&mut self, text: &str) -> Result<(), Invalid> {
        if self.up_rate == UpRate::Same {
            self.up_rate = UpRate::Own(self.down_rate);
        }
        (self.down_rate, self.traces.server) = (parse_rate(text)?, None);
        Ok(())
    }

    fn set_up_rate(&mut self, text: &str) -> Result<(), Invalid> {
        (self.up_rate, self.traces.client) = (UpRate::parse(text)?, None);
        Ok(())
    }

    /// Such as `5mbit` for both directions, or `5mbit down`.
    fn rate_label(&self, sender: Side) -> String {
        match (self.rate_from(sender), sender, self.is_symmetric()) {
            (None, ..) | (_, Side::Client, true) => String::new(),
            (Some(rate), Side::Server, true) => rate.to_string(),
            (Some(rate), Side::Server, false) => format!("{rate} down"),
            (Some(rate), Side::Client, false) => format!("{rate} up"),
        }
    }
}

fn set_delay(rtt: &mut Nanos, text: &str) -> Result<(), Invalid> {
    *rtt = text.parse::<Nanos>()? * 2;
    Ok(())
}

fn set_loss(loss: &mut Loss, text: &str) -> Result<(), Invalid> {
    *loss = Loss::Random(text.parse()?);
    Ok(())
}

fn set_queue(queue: &mut Queue, text: &str) -> Result<(), Invalid> {
    *queue = Queue::of(parse_count(text, Queue::RANGE)?);
    Ok(())
}

fn set_standard(wifi: &mut Option<Wifi>, text: &str) -> Result<(), Invalid> {
    let distance_m = wifi.map_or(DEFAULT_DISTANCE_M, |wifi| wifi.distance_m);
    *wifi = Some(Wifi { standard: Wifi::parse_standard(text)?, distance_m });
    Ok(())
}

fn set_distance(wifi: &mut Option<Wifi>, text: &str) -> Result<(), Invalid> {
    let distance_m = Wifi::parse_distance(text)?;
    let no_wifi = || Invalid::new("only Wi-Fi has one; add --engine ns3 --wifi 802.11b");
    wifi.as_mut().ok_or_else(no_wifi)?.distance_m = distance_m;
    Ok(())
}

/// How many packets may wait behind the one being sent, before the next is dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub packets: u32,
    /// netem's `limit` also counts packets that are only sitting out the delay.
    pub counts_delayed: bool,
}

impl Queue {
    pub const RANGE: RangeInclusive<u32> = 1..=10_000_000;

    pub fn of(packets: u32) -> Self {
        Self { packets, counts_delayed: false }
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.counts_delayed { "limit" } else { "queue" }, self.packets)
    }
}
