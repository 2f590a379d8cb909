//! The columns that say which cell a row belongs to, in summaries and samples alike.

use std::sync::LazyLock;

use pqshake_model::ColumnType::{self, Int, Text};
use pqshake_model::{Cell, Flag, Part, Scope, TlsSetup, sort_as_released};

use crate::{Experiment, PlannedCell, Value};

/// Scripts may count on these positions. The columns of later axes follow by themselves.
const RELEASED_ORDER: &str = "cell experiment engine group sig chain flush network rtt_ms loss_percent \
    loss_model rate_mbit jitter_ms mtu queue queue_model wifi distance_m initcwnd client_initcwnd tcp cc \
    nagle drop client_cpu_scale server_cpu_scale timeout_ms server handshake cert scts ocsp key_shares \
    hello response_bytes transport down_rate_mbit up_rate_mbit trace trace_fingerprint up_trace \
    up_trace_fingerprint offload ip quic datagram initial_rtt initial_rtt_ms amplification validation pacing \
    client server_command client_command server_config client_config known_intermediates compress \
    cosigners cosigner_sig subtree";
const RELEASED_PROFILE_ORDER: &str = "group sig chain flush handshake scts ocsp cert key_shares hello \
    known_intermediates compress cosigners cosigner_sig subtree";

pub struct Axis {
    pub name: &'static str,
    /// `None` for a column that no declared axis gives.
    pub flag: Option<Flag>,
    pub(crate) column_type: ColumnType,
    scope: Scope,
    value: Getter,
}

type Getter = Box<dyn Fn(&Experiment, &PlannedCell) -> Value + Send + Sync>;

pub static AXES: LazyLock<Vec<Axis>> = LazyLock::new(|| {
    let own = |name, column_type, scope, value: fn(&Experiment, &PlannedCell) -> Value| Axis {
        name,
        flag: None,
        column_type,
        scope,
        value: Box::new(value),
    };
    let mut axes = vec![
        own("cell", Int, Scope::All, |_, p| p.id.into()),
        own("experiment", Text, Scope::All, |experiment, _| Value::text(&experiment.name)),
        // An algorithm that a probe or a capture did not see has no name.
        own("group", Text, Scope::All, |_, p| Value::unless_empty(&p.cell.tls.group)),
        own("sig", Text, Scope::All, |_, p| Value::unless_empty(&p.cell.tls.sig)),
        own("network", Text, Scope::Planned, |_, p| Value::text(&p.cell.network.name)),
        own("cert", Text, Scope::Planned, |_, p| p.cell.tls.cert.as_deref().into()),
        own("declared", Text, Scope::Planned, |_, p| declared(&p.cell.tls)),
    ];
    for axis in Cell::axes() {
        axes.extend(axis.columns.iter().map(|column| Axis {
            name: &column.name,
            flag: Some(axis.flag),
            column_type: column.column_type,
            scope: axis.flag.scope,
            value: Box::new(|_, planned| (column.value)(&planned.cell)),
        }));
    }
    sort_as_released(&mut axes, RELEASED_ORDER, |axis| axis.name);
    axes
});

impl Axis {
    pub fn value(&self, experiment: &Experiment, planned: &PlannedCell) -> Value {
        let cell = &planned.cell;
        if cell.is_in(self.scope) && self.flag.is_none_or(|flag| cell.has(&flag)) {
            (self.value)(experiment, planned)
        } else {
            Value::Null
        }
    }

    /// Whether it only says what a cell is called.
    pub fn is_a_name(&self) -> bool {
        ["cell", "experiment", "network", "trace", "up_trace", "declared"].contains(&self.name)
    }

    pub fn is_of(&self, part: Part) -> bool {
        self.flag.is_some_and(|flag| flag.part == part)
    }
}

fn declared(tls: &TlsSetup) -> Value {
    Value::unless_empty(tls.declared.join("+"))
}

/// The columns that say which handshake a profile is of.
pub(crate) fn profile_columns(tls: &TlsSetup) -> Vec<(String, Value)> {
    let own = [
        ("group", Value::text(&tls.group)),
        ("sig", Value::text(&tls.sig)),
        ("cert", tls.cert.as_deref().into()),
        ("declared", declared(tls)),
    ];
    let mut columns = Vec::from(own.map(|(name, value)| (name.to_string(), value)));
    for axis in TlsSetup::axes().iter().filter(|axis| axis.flag.is_profiled) {
        columns
            .extend(axis.columns.iter().map(|column| (column.name.clone(), (column.value)(tls))));
    }
    sort_as_released(&mut columns, RELEASED_PROFILE_ORDER, |(name, _)| name);
    columns
}
