//! The one definition of `run`'s flags and a plan file's keys.

use std::sync::LazyLock;

use itertools::Itertools;
use pqshake_model::Shape::{self, List, One, Switch};
use pqshake_model::{Cell, Flag, Part};

#[derive(Debug, Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    role: Role,
    /// The experiments that it acts on. A plan that has none of them refuses it.
    pub kinds: &'static [Kind],
    pub help: &'static str,
    /// Which part of a cell it sets, if it is a declared axis.
    pub(crate) part: Option<Part>,
}

pqshake_model::keywords! {
    /// What an experiment does.
    Kind, "kind of experiment" {
        Run = "run",
        Speed = "speed",
        Profile = "profile",
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Role {
    /// It takes a list, and each value gets its own cells.
    Axis,
    /// It has one value in an experiment.
    Setting,
    /// It has one value in a run.
    Run,
}

pub const COLUMNS_HELP: &str = "Print only these columns, in this order. Any column of --format csv works, and in a table so do its own headings";

const ALL: &[Kind] = &[Kind::Run, Kind::Speed, Kind::Profile];
const COUNTED: &[Kind] = &[Kind::Run, Kind::Speed];
const TLS: &[Kind] = &[Kind::Run, Kind::Profile];
const SPEED: &[Kind] = &[Kind::Speed];
const CELLS: &[Kind] = &[Kind::Run];

pub static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let axes = |part, is_swept| {
        let is_wanted = |flag: &Flag| flag.part == part && flag.is_swept == is_swept;
        Cell::axes().iter().map(|axis| axis.flag).filter(is_wanted).map(Key::of_axis).collect_vec()
    };
    let parts = [Part::Tls, Part::Network, Part::Cell];
    let fixed = parts.map(|part| axes(part, false));
    let [tls, network, cell] = parts.map(|part| axes(part, true));
    [ALGORITHMS, &tls, PRESETS, &network, &cell, SETTINGS, &fixed.concat(), OTHERS].concat()
});

#[rustfmt::skip]
const ALGORITHMS: &[Key] = &[
    key("groups", List("NAMES"), Role::Axis, ALL, "Key exchanges, such as x25519 or X25519MLKEM768, or sets such as all and level3+; see `pqshake list groups` [default with --sigs: x25519]"),
    key("sigs", List("NAMES"), Role::Axis, ALL, "The certificates' signatures, such as ecdsa-p256 or mldsa44, or sets; see `pqshake list sigs` [default with --groups: ecdsa-p256, or same with --cert]"),
];

#[rustfmt::skip]
const PRESETS: &[Key] = &[
    key("network", List("NAMES"), Role::Axis, CELLS, "Typical networks, such as lte or fibre; see `pqshake list networks`. --rtt, --loss and the like change them, or describe a network on their own"),
];

#[rustfmt::skip]
const SETTINGS: &[Key] = &[
    key("samples", One("N"), Role::Setting, COUNTED, "Handshakes per cell [default: 10000 on sim, 200 on the other engines]"),
    key("duration", One("TIME"), Role::Setting, TLS, "On the kernel engine: begin handshakes for this long in each cell, such as 60s"),
    key("stack", List("STACKS"), Role::Setting, SPEED, "Whose code to time in speed measurements: pqshake or rustls [default: pqshake]"),
    key("level", List("LEVELS"), Role::Setting, ALL, "Keep only combinations whose group and signature are both at this NIST security level; 1 includes 2"),
    key("metric", One("NAME"), Role::Setting, CELLS, "The time that tables show [default: total_ms, from connect to the client's Finished; server_done_ms for mutual handshakes, last_byte_ms for responses]"),
    key("baseline", One("VALUES"), Role::Setting, CELLS, "The rows that changes are measured from: GROUP+SIG, either alone, or any other settings, as in initcwnd=10 [default: the first classical group and signature; if there is only one of each, the first value of each axis but the network's]"),
];

#[rustfmt::skip]
const OTHERS: &[Key] = &[
    key("netem", One("OPTIONS"), Role::Setting, CELLS, "A network in tc's words and units, applied to each direction, such as 'delay 100ms loss 10%'"),
    key("seed", One("N"), Role::Run, CELLS, "Seed of the network's randomness [default: 1]"),
    key("confidence", One("PERCENT"), Role::Run, ALL, "Confidence level of the intervals [default: 95%]"),
    key("recordings", One("N"), Role::Run, CELLS, "Real handshakes to record for each group and signature. Simulated ones take their sizes and CPU times from these [default: 200, and fewer of slow ones]"),
    key("recording-time", One("TIME"), Role::Run, CELLS, "Instead of --recordings: record as many as fit in this CPU time, from 3 to 200 [default: 2s]"),
    key("replay", One("DIR"), Role::Run, CELLS, "Reuse the handshakes that this earlier run recorded, and its plan. If you name an axis, only the plan's algorithms are kept"),
    key("cert", One("FILE"), Role::Run, TLS, "Your own certificate chain. Each signature gets a twin of it: a copy with the same names and extensions, but new keys. `--sigs same` keeps its key types"),
    key("key", One("FILE"), Role::Run, TLS, "With --cert: its private key, so that `--sigs same` is your chain as it is. Results keep only the file's name"),
    key("provider", List("PATH"), Role::Run, ALL, "An OpenSSL provider of your own, whose groups and signatures can then be named"),
    key("schemes", One("FILE"), Role::Run, ALL, "A TOML file that defines KEMs and signatures of your own, under [schemes]"),
    key("pcap", Switch, Role::Run, CELLS, "Also write each cell's capture and key log, which Wireshark opens"),
    key("concurrency", One("N"), Role::Run, CELLS, "On the kernel engine: the maximum number of handshakes under way at once [default: what the CPU allows]"),
    key("jobs", One("N"), Role::Run, TLS, "Threads that simulate [default: one per core]"),
    key("out", One("DIR"), Role::Run, ALL, "Where results go [default: a new folder under pqshake-results/]"),
    key("resume", Switch, Role::Run, ALL, "Finish the interrupted run in --out"),
    key("dry-run", Switch, Role::Run, ALL, "Only say how many cells there are, and how much time and disk they need"),
    key("record-only", Switch, Role::Run, CELLS, "Only record the handshakes, for later runs to --replay"),
    key("shard", One("I/N"), Role::Run, ALL, "Run one shard: part I of N, counted from 1. `pqshake merge` joins the parts"),
    key("on", One("SCHEDULER"), Role::Run, ALL, "slurm: run as a job array, and merge. Options for sbatch go last, after --"),
    key("shards", One("N"), Role::Run, ALL, "With --on: how many parts to split the run into [default: 8]"),
    key("format", One("FORMAT"), Role::Run, ALL, "table, markdown or latex: an overview. csv or json: every column [default: table]"),
    key("columns", List("NAMES"), Role::Run, ALL, COLUMNS_HELP),
];

/// Keys that say the same thing in two ways, so that one replaces the other.
pub(crate) const ALTERNATIVES: [[&str; 2]; 3] =
    [["rtt", "delay"], ["network", "netem"], RECORDING_KEYS];

/// Each key, and those of weaker layers that it replaces.
pub(crate) const REPLACED: [(&str, &[&str]); 3] = [
    ("rate", &["down-rate", "up-rate", "trace", "up-trace"]),
    ("down-rate", &["trace"]),
    ("up-rate", &["up-trace"]),
];

/// The keys that decide how many handshakes are recorded.
pub(crate) const RECORDING_KEYS: [&str; 2] = ["recordings", "recording-time"];

/// The keys that say how a run is carried out, not what it finds.
const EXECUTION_KEYS: &[&str] = &[
    "replay",
    "jobs",
    "out",
    "resume",
    "format",
    "columns",
    "dry-run",
    "record-only",
    "shard",
    "on",
    "shards",
];

impl Key {
    /// In a plan file, `_` may stand for `-`.
    pub fn named(name: &str) -> Option<&'static Key> {
        let name = name.replace('_', "-");
        KEYS.iter().find(|key| key.name == name)
    }

    /// Whether each of several values gets its own cells.
    pub fn is_swept(&self) -> bool {
        self.role == Role::Axis
    }

    /// Naming any axis turns off the demonstration that a bare `run` gives.
    pub fn is_axis(&self) -> bool {
        self.is_swept() || ["netem", "server-command", "client-command"].contains(&self.name)
    }

    /// Whether it decides which handshakes are recorded.
    pub(crate) fn shapes_recordings(&self) -> bool {
        self.part == Some(Part::Tls)
            || ["groups", "sigs", "level", "cert", "key", "provider"].contains(&self.name)
    }

    pub(crate) fn names_a_peer(&self) -> bool {
        ["server", "client"].contains(&self.name) || crate::peers::COMMAND_KEYS.contains(&self.name)
    }

    /// Whether a `[networks.NAME]` table may have it.
    pub(crate) fn is_for_network(&self) -> bool {
        self.part == Some(Part::Network) || self.name == "netem"
    }

    pub(crate) fn is_for_whole_run(&self) -> bool {
        self.role == Role::Run
    }

    /// Whether an experiment of that kind may have it as its own.
    pub fn is_for(&self, kind: Kind) -> bool {
        !self.is_for_whole_run() && self.kinds.contains(&kind)
    }

    /// Whether it belongs in the plan file that is saved with results.
    pub fn shapes_results(&self) -> bool {
        !EXECUTION_KEYS.contains(&self.name)
    }

    fn of_axis(Flag { name, shape, help, is_swept, is_profiled, part, .. }: Flag) -> Self {
        let kinds = if part == Part::Tls && is_profiled { TLS } else { CELLS };
        Self {
            part: Some(part),
            ..key(name, shape, if is_swept { Role::Axis } else { Role::Setting }, kinds, help)
        }
    }
}

const fn key(
    name: &'static str,
    shape: Shape,
    role: Role,
    kinds: &'static [Kind],
    help: &'static str,
) -> Key {
    Key { name, shape, role, kinds, help, part: None }
}
