//! The columns that say which cell a row belongs to, in summaries and samples alike.

use pqshake_model::{EngineKind, Loss, Server};

use crate::samples::ColumnType::{self, Bool, Float, Int, Text};
use crate::{Experiment, PlannedCell, Results, Value};

pub struct Axis {
    pub name: &'static str,
    pub(crate) column_type: ColumnType,
    /// Whether it is null where the network and the server are only observed.
    is_chosen: bool,
    value: fn(&Experiment, &PlannedCell) -> Value,
}

impl Axis {
    pub fn value(&self, experiment: &Experiment, planned: &PlannedCell) -> Value {
        if self.is_chosen && planned.cell.engine.only_observes() {
            Value::Null
        } else {
            (self.value)(experiment, planned)
        }
    }
}

pub const AXES: &[Axis] = &[
    axis("cell", Int, |_, p| p.id.into()),
    axis("experiment", Text, |experiment, _| experiment.name.as_str().into()),
    axis("engine", Text, |_, p| Value::text(p.cell.engine)),
    axis("group", Text, |_, p| name(&p.cell.tls.group)),
    axis("sig", Text, |_, p| name(&p.cell.tls.sig)),
    chosen("chain", Text, |_, p| Value::text(&p.cell.tls.chain)),
    chosen("flush", Text, |_, p| {
        (p.cell.server == Server::Own).then(|| p.cell.tls.flush.to_string()).into()
    }),
    chosen("network", Text, |_, p| Value::text(&p.cell.network.name)),
    chosen("rtt_ms", Float, |_, p| p.cell.network.rtt.as_ms().into()),
    chosen("loss_percent", Float, |_, p| p.cell.network.loss.mean().0.into()),
    chosen("loss_model", Text, |_, p| match p.cell.network.loss {
        Loss::Random(_) => "random".into(),
        bursty => Value::text(bursty),
    }),
    chosen("rate_mbit", Float, |_, p| p.cell.network.rate.map(|rate| rate.as_mbit()).into()),
    chosen("jitter_ms", Float, |_, p| p.cell.network.jitter.as_ms().into()),
    chosen("mtu", Int, |_, p| p.cell.network.mtu.into()),
    chosen("queue", Int, |_, p| p.cell.network.queue.packets.into()),
    chosen("queue_model", Text, |_, p| {
        if p.cell.network.queue.counts_delayed { "netem" } else { "fifo" }.into()
    }),
    chosen("wifi", Text, |_, p| p.cell.network.wifi.map(|wifi| wifi.standard.to_string()).into()),
    chosen("distance_m", Float, |_, p| p.cell.network.wifi.map(|wifi| wifi.distance_m).into()),
    chosen("initcwnd", Int, |_, p| p.cell.initcwnd.server.into()),
    chosen("client_initcwnd", Int, |_, p| p.cell.initcwnd.client.into()),
    chosen("tcp", Text, |_, p| {
        if p.cell.engine == EngineKind::Ns3 { "ns-3".into() } else { Value::text(p.cell.tcp) }
    }),
    chosen("cc", Text, |_, p| Value::text(p.cell.cc)),
    chosen("nagle", Bool, |_, p| p.cell.nagle.into()),
    chosen("drop", Text, |_, p| {
        (!p.cell.drops.is_empty()).then(|| p.cell.drops.to_string()).into()
    }),
    chosen("client_cpu_scale", Float, |_, p| p.cell.cpu_scale.client.into()),
    chosen("server_cpu_scale", Float, |_, p| p.cell.cpu_scale.server.into()),
    axis("timeout_ms", Float, |_, p| {
        (p.cell.engine != EngineKind::Capture).then(|| p.cell.timeout.as_ms()).into()
    }),
    axis("server", Text, |_, p| p.cell.server.name().into()),
    axis("handshake", Text, |_, p| Value::text(p.cell.tls.handshake)),
    chosen("cert", Text, |_, p| p.cell.tls.cert.as_deref().into()),
    chosen("scts", Int, |_, p| p.cell.tls.sct_count().into()),
    chosen("ocsp", Bool, |_, p| p.cell.tls.ocsp.into()),
    chosen("key_shares", Text, |_, p| name(&p.cell.tls.key_shares.join("+"))),
    chosen("hello", Text, |_, p| Value::text(p.cell.tls.hello)),
    chosen("response_bytes", Int, |_, p| p.cell.tls.response.into()),
];

/// An algorithm that was not seen has no name.
fn name(algorithm: &str) -> Value {
    Some(algorithm).filter(|name| !name.is_empty()).into()
}

const fn axis(
    name: &'static str,
    column_type: ColumnType,
    value: fn(&Experiment, &PlannedCell) -> Value,
) -> Axis {
    Axis { name, column_type, is_chosen: false, value }
}

const fn chosen(
    name: &'static str,
    column_type: ColumnType,
    value: fn(&Experiment, &PlannedCell) -> Value,
) -> Axis {
    Axis { name, column_type, is_chosen: true, value }
}

impl Results {
    /// The same for two cells that differ only in these axes, or in what they are called.
    pub fn context(&self, planned: &PlannedCell, except: &[&str]) -> String {
        let counts = |axis: &&Axis| {
            !except.contains(&axis.name) && !["cell", "experiment", "network"].contains(&axis.name)
        };
        AXES.iter()
            .filter(counts)
            .map(|axis| format!("{}\n", axis.value(self.experiment(planned), planned)))
            .collect()
    }
}
