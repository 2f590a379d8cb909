//! The one definition of `run`'s flags and a plan file's keys.

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub heading: &'static str,
    /// The experiments that it acts on. A plan that has none of them refuses it.
    pub kinds: &'static [Kind],
    pub help: &'static str,
}

pqshake_model::keywords! {
    /// What an experiment does.
    Kind, "kind of experiment" {
        Run = "run",
        Speed = "speed",
        Profile = "profile",
    }
}

/// With the word that stands for the value in `--help`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Switch,
    One(&'static str),
    /// A list of `on` and `off`; the bare flag is `on`.
    Toggles,
    /// Separated by commas.
    List(&'static str),
}

use Shape::{List, One, Switch, Toggles};

const AXIS: &str = "Axes (commas sweep)";
const SETTING: &str = "Settings";
const RUN: &str = "The whole run";

const ALL: &[Kind] = &[Kind::Run, Kind::Speed, Kind::Profile];
const COUNTED: &[Kind] = &[Kind::Run, Kind::Speed];
const TLS: &[Kind] = &[Kind::Run, Kind::Profile];
const CELLS: &[Kind] = &[Kind::Run];

#[rustfmt::skip]
pub const KEYS: &[Key] = &[
    key("groups", List("NAMES"), AXIS, ALL, "Key exchanges, or sets such as all and level3+; see `pqshake list groups` [default with --sigs: x25519]"),
    key("sigs", List("NAMES"), AXIS, ALL, "Signatures, or sets; see `pqshake list sigs` [default with --groups: ecdsa-p256, or same]"),
    key("chain", List("CHAINS"), AXIS, TLS, "leaf: one certificate. web: a leaf with two SCTs, and an intermediate. Or each level's signature from the root, as in 'mldsa87>mldsa65>sig', where sig is the swept one [default: web]"),
    key("scts", List("COUNTS"), AXIS, TLS, "Signed certificate timestamps in the leaf [default: the chain's own]"),
    key("ocsp", Toggles, AXIS, TLS, "Staple an OCSP response"),
    key("handshake", List("KINDS"), AXIS, TLS, "full, resumed, retry (after a wrong guess of the group) or mutual; + combines them [default: full]"),
    key("key-shares", List("GROUPS"), AXIS, TLS, "More key shares to send, joined by +, or none; before a retry, the wrong guesses [default: none]"),
    key("hello", List("SIZES"), AXIS, TLS, "minimal, or browser: with an X25519 share too, and padded to Chrome's size [default: minimal]"),
    key("response", List("SIZES"), AXIS, CELLS, "Follow the handshake with a request, and a response of this size, such as 16KiB [default: none]"),
    key("network", List("NAMES"), AXIS, CELLS, "Presets; see `pqshake list networks`. The flags below amend them, or stand alone"),
    key("rtt", List("TIMES"), AXIS, CELLS, "Round-trip time, such as 50ms"),
    key("delay", List("TIMES"), AXIS, CELLS, "One-way time, instead of --rtt"),
    key("loss", List("PERCENTS"), AXIS, CELLS, "Chance of losing each packet in each direction, such as 1%"),
    key("rate", List("RATES"), AXIS, CELLS, "Bits a second in each direction, such as 10mbit, or unlimited"),
    key("jitter", List("TIMES"), AXIS, CELLS, "Each packet's delay varies evenly by this much either way; order is kept [default: 0]"),
    key("mtu", List("BYTES"), AXIS, CELLS, "Largest IP packet [default: 1500]"),
    key("queue", List("PACKETS"), AXIS, CELLS, "Packets that may wait behind the one being sent [default: 1000]"),
    key("wifi", List("STANDARDS"), AXIS, CELLS, "On the ns3 engine: an ad hoc Wi-Fi link, 802.11a, b, g, p, n, ac or ax"),
    key("distance", List("DISTANCES"), AXIS, CELLS, "Between the two Wi-Fi stations, such as 70m [default: 5m]"),
    key("initcwnd", List("SEGMENTS"), AXIS, CELLS, "The server's initial congestion window [default: 10]"),
    key("client-initcwnd", List("SEGMENTS"), AXIS, CELLS, "The client's [default: 10]"),
    key("flush", List("POLICIES"), AXIS, TLS, "openssl: stock buffering. push: also after ServerHello and Certificate. flight: one write per flight [default: openssl]"),
    key("cc", List("NAMES"), AXIS, CELLS, "Congestion control: cubic, reno, or bbr, which sim lacks [default: cubic]"),
    key("engine", List("ENGINES"), AXIS, CELLS, "sim: a model of Linux TCP in virtual time. kernel: live TLS over real Linux TCP. ns3: ns-3, point-to-point or Wi-Fi [default: sim]"),

    key("server", List("SERVERS"), AXIS, CELLS, "On the kernel engine: pqshake's own, or a real nginx [default: pqshake]"),
    key("samples", One("N"), SETTING, COUNTED, "Handshakes per cell [default: 10000 on sim, 200 on the other engines]"),
    key("duration", One("TIME"), SETTING, TLS, "On the kernel engine: begin handshakes for this long in each cell, such as 60s"),
    key("level", List("LEVELS"), SETTING, ALL, "Keep only pairs whose group and signature are both at this security level; 1 takes in 2"),
    key("metric", One("NAME"), SETTING, CELLS, "What tables and changes speak of [default: total_ms; server_done_ms for mutual handshakes, last_byte_ms for responses]"),
    key("baseline", One("GROUP+SIG"), SETTING, CELLS, "What changes are measured from: a pair, or one group or signature [default: the first classical pair]"),
    key("timeout", One("TIME"), SETTING, CELLS, "Per handshake, from connect until the server has read Finished [default: 120s]"),
    key("client-cpu-scale", One("F"), SETTING, CELLS, "Scales the client's recorded compute time: 8 is a slow device, 0 leaves the network alone [default: 1]"),
    key("server-cpu-scale", One("F"), SETTING, CELLS, "The same for the server [default: 1]"),
    key("tcp", One("PROFILE"), SETTING, CELLS, "linux, or linux-6.4, whose SYN timer doubles from the start [default: linux]"),
    key("nagle", Switch, SETTING, CELLS, "Leave Nagle's algorithm on, instead of setting TCP_NODELAY"),
    key("drop", List("SIDE:N"), SETTING, CELLS, "Lose exactly these packets, such as client:1,server:3; each side counts all it sends from 1"),
    key("netem", One("OPTIONS"), SETTING, CELLS, "A network in tc's words and units, applied to each direction, such as 'delay 100ms loss 10%'"),

    key("seed", One("N"), RUN, CELLS, "Of the network's randomness [default: 1]"),
    key("confidence", One("PERCENT"), RUN, ALL, "Of the intervals [default: 95%]"),
    key("recordings", One("N"), RUN, CELLS, "Real handshakes to record per algorithm pair [default: 200, and fewer of slow ones]"),
    key("recording-time", One("TIME"), RUN, CELLS, "Instead of --recordings: as many as fit this CPU time per pair, from 3 to 200 [default: 2s]"),
    key("replay", One("DIR"), RUN, CELLS, "Use that run's transcripts, and its plan; once an axis is named, only its algorithms"),
    key("cert", One("FILE"), RUN, TLS, "Your own chain, of which each signature gets a twin; `--sigs same` keeps its key types"),
    key("provider", List("PATH"), RUN, ALL, "An OpenSSL provider of your own, whose groups and signatures can then be named"),
    key("pcap", Switch, RUN, CELLS, "Also write each cell's capture and key log, which Wireshark opens"),
    key("concurrency", One("N"), RUN, CELLS, "On the kernel engine: the most handshakes under way at once [default: what the CPU allows]"),
    key("jobs", One("N"), RUN, TLS, "Threads that simulate [default: one per core]"),
    key("out", One("DIR"), RUN, ALL, "Where results go [default: a new folder under pqshake-results/]"),
    key("resume", Switch, RUN, ALL, "Finish the interrupted run in --out"),
    key("dry-run", Switch, RUN, ALL, "Only say how many cells there are, and how much time and disk they need"),
    key("record-only", Switch, RUN, CELLS, "Only record the transcripts, for shards or later runs to replay"),
    key("shard", One("I/N"), RUN, ALL, "Run one of N parts, counted from 1; `pqshake merge` joins them"),
    key("on", One("SCHEDULER"), RUN, ALL, "slurm: run as a job array, and merge. Options for sbatch go last, after --"),
    key("shards", One("N"), RUN, ALL, "With --on: the number of tasks [default: 8]"),
    key("format", One("FORMAT"), RUN, ALL, "table, markdown or latex: an overview. csv or json: every column [default: table]"),
];

/// Keys that say the same thing in two ways, so that one replaces the other.
pub(crate) const RIVALS: [[&str; 2]; 3] = [["rtt", "delay"], ["network", "netem"], RECORDING_KEYS];

/// The keys that decide how many handshakes are recorded.
pub(crate) const RECORDING_KEYS: [&str; 2] = ["recordings", "recording-time"];

/// The keys that decide which handshakes are recorded.
pub(crate) const SETUP_KEYS: &[&str] = &[
    "groups",
    "sigs",
    "level",
    "chain",
    "scts",
    "ocsp",
    "cert",
    "handshake",
    "key-shares",
    "hello",
    "response",
    "flush",
    "provider",
];

/// The keys that say how a run is carried out, not what it finds.
const EXECUTION_KEYS: &[&str] = &[
    "replay",
    "jobs",
    "out",
    "resume",
    "format",
    "dry-run",
    "record-only",
    "shard",
    "on",
    "shards",
];

/// The keys that a `[networks.NAME]` table may have.
pub(crate) const NETWORK_KEYS: [&str; 10] =
    ["rtt", "delay", "loss", "rate", "jitter", "mtu", "queue", "wifi", "distance", "netem"];

impl Key {
    /// In a plan file, `_` may stand for `-`.
    pub fn named(name: &str) -> Option<&'static Key> {
        KEYS.iter().find(|key| key.name == name.replace('_', "-"))
    }

    /// Naming one ends the demonstration that a bare `run` gives.
    pub fn is_axis(&self) -> bool {
        self.heading == AXIS || self.name == "netem"
    }

    pub(crate) fn is_for_whole_run(&self) -> bool {
        self.heading == RUN
    }

    /// Whether an experiment of that kind may have it as its own.
    pub fn is_for(&self, kind: Kind) -> bool {
        !self.is_for_whole_run() && self.kinds.contains(&kind)
    }

    /// Whether it belongs in the plan file that is saved with results.
    pub fn shapes_results(&self) -> bool {
        !EXECUTION_KEYS.contains(&self.name)
    }
}

const fn key(
    name: &'static str,
    shape: Shape,
    heading: &'static str,
    kinds: &'static [Kind],
    help: &'static str,
) -> Key {
    Key { name, shape, heading, kinds, help }
}
