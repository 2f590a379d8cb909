use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::ColumnType::{Float, Int, Text};
use crate::declaration::axes;
use crate::{Invalid, Loss, Nanos, Rate, Value, Wifi, parse_count};

const DEFAULT_DISTANCE_M: f64 = 5.0;

axes! {
    /// A path between client and server. Each direction has these properties on its own.
    pub struct Network {
        name: String = "ideal".into();
        #[serde(rename = "rtt_ns")]
        rtt: Nanos = Nanos::ZERO => {
            list("rtt", "TIMES", str::parse).example("8.5ms").help("Round-trip time, such as 50ms")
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
                .example("1e-3%").help("Chance of losing each packet in each direction, such as 1%")
                .label(|loss| format!("{loss} loss"))
                .column("loss_percent", Float, |net| net.loss.mean().0.into())
                .column("loss_model", Text, |net| if net.loss.is_random() { "random".into() } else { Value::text(net.loss) })
        };
        /// `None` is unlimited.
        #[serde(rename = "rate_bits")]
        rate: Option<Rate> = None => {
            list_with(
                "rate", "RATES",
                |text| (!text.eq_ignore_ascii_case("unlimited")).then(|| text.parse()).transpose(),
                |rate| rate.map_or("unlimited".into(), |rate| rate.to_string())
            ).example("1.5mbit").help("Bits a second in each direction, such as 10mbit, or unlimited")
                .label(|rate| rate.iter().map(Rate::to_string).collect())
                .column("rate_mbit", Float, |net| net.rate.map(Rate::as_mbit).into())
        };
        /// Wi-Fi replaces the wire, and with it the delay, rate and loss.
        wifi: Option<Wifi> = None => {
            amend("wifi", "STANDARDS", set_standard, |wifi| wifi.map(|wifi| wifi.standard.to_string()))
                .example("n").help("On the ns3 engine: an ad hoc Wi-Fi link, 802.11a, b, g, p, n, ac or ax")
                .label(|wifi| wifi.iter().map(|wifi| format!("{} at {}m", wifi.standard, wifi.distance_m)).collect())
        } => {
            amend("distance", "DISTANCES", set_distance, |wifi| wifi.map(|wifi| format!("{}m", wifi.distance_m)))
                .example("8m").help("Between the two Wi-Fi stations, such as 70m [default: 5m]")
                .label(|_| String::new())
                .column("distance_m", Float, |net| net.wifi.map(|wifi| wifi.distance_m).into())
        };
        mtu: u32 = 1500 => {
            list("mtu", "BYTES", |text| parse_count(text, Network::MTU_RANGE)).example("1280")
                .help("Largest IP packet [default: 1500]").label(|mtu| format!("MTU {mtu}")).typed(Int)
        };
        queue: Queue = Queue::of(1000) => {
            amend("queue", "PACKETS", set_queue, |queue| (!queue.counts_delayed).then(|| queue.packets.to_string()))
                .example("4").help("Packets that may wait behind the one being sent [default: 1000]")
                .label(Queue::to_string)
                .column("queue", Int, |net| net.queue.packets.into())
                .column("queue_model", Text, |net| if net.queue.counts_delayed { "netem" } else { "fifo" }.into())
        };
    }
}

impl Network {
    /// From the datagram that every IPv4 host must accept (RFC 791) to jumbo frames.
    pub const MTU_RANGE: RangeInclusive<u32> = 576..=9216;
    /// The name of a network that is no preset and that the user did not name.
    pub const CUSTOM: &str = "custom";
    /// The name of a network that was given by `--netem`.
    pub const NETEM: &str = "netem";

    pub fn ideal() -> Self {
        Self::default()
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
