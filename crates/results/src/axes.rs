//! The columns that say which cell a row belongs to, in summaries and samples alike.

use pqshake_model::{EngineKind, Loss};

use crate::samples::ColumnType::{self, Bool, Float, Int, Text};
use crate::{Experiment, PlannedCell, Value};

pub struct Axis {
    pub name: &'static str,
    pub(crate) column_type: ColumnType,
    pub value: fn(&Experiment, &PlannedCell) -> Value,
}

pub const AXES: &[Axis] = &[
    axis("cell", Int, |_, p| p.id.into()),
    axis("experiment", Text, |experiment, _| experiment.name.as_str().into()),
    axis("engine", Text, |_, p| Value::text(p.cell.engine)),
    axis("group", Text, |_, p| Value::text(&p.cell.tls.group)),
    axis("sig", Text, |_, p| Value::text(&p.cell.tls.sig)),
    axis("chain", Text, |_, p| Value::text(p.cell.tls.chain)),
    axis("flush", Text, |_, p| Value::text(p.cell.tls.flush)),
    axis("network", Text, |_, p| Value::text(&p.cell.network.name)),
    axis("rtt_ms", Float, |_, p| p.cell.network.rtt.as_ms().into()),
    axis("loss_percent", Float, |_, p| p.cell.network.loss.mean().0.into()),
    axis("loss_model", Text, |_, p| match p.cell.network.loss {
        Loss::Random(_) => "random".into(),
        bursty => Value::text(bursty),
    }),
    axis("rate_mbit", Float, |_, p| p.cell.network.rate.map(|rate| rate.as_mbit()).into()),
    axis("jitter_ms", Float, |_, p| p.cell.network.jitter.as_ms().into()),
    axis("mtu", Int, |_, p| p.cell.network.mtu.into()),
    axis("queue", Int, |_, p| p.cell.network.queue.packets.into()),
    axis("wifi", Text, |_, p| p.cell.network.wifi.map(|wifi| wifi.standard.to_string()).into()),
    axis("distance_m", Float, |_, p| p.cell.network.wifi.map(|wifi| wifi.distance_m).into()),
    axis("initcwnd", Int, |_, p| p.cell.initcwnd.server.into()),
    axis("client_initcwnd", Int, |_, p| p.cell.initcwnd.client.into()),
    axis("tcp", Text, |_, p| {
        if p.cell.engine == EngineKind::Ns3 { "ns-3".into() } else { Value::text(p.cell.tcp) }
    }),
    axis("cc", Text, |_, p| Value::text(p.cell.cc)),
    axis("nagle", Bool, |_, p| p.cell.nagle.into()),
    axis("drop", Text, |_, p| (!p.cell.drops.is_empty()).then(|| p.cell.drops.to_string()).into()),
    axis("client_cpu_scale", Float, |_, p| p.cell.cpu_scale.client.into()),
    axis("server_cpu_scale", Float, |_, p| p.cell.cpu_scale.server.into()),
    axis("timeout_ms", Float, |_, p| p.cell.timeout.as_ms().into()),
];

const fn axis(
    name: &'static str,
    column_type: ColumnType,
    value: fn(&Experiment, &PlannedCell) -> Value,
) -> Axis {
    Axis { name, column_type, value }
}
