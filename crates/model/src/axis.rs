use crate::{Cell, describe_bytes};

/// A flag's name, and a cell's value for it.
pub type Axis = (&'static str, fn(&Cell) -> String);

/// All but the algorithms and the network. Off its default, a value is as its flag takes it.
pub const OTHER_AXES: &[Axis] = &[
    ("engine", |cell| cell.engine.to_string()),
    ("server", |cell| cell.server.name().unwrap_or_default().into()),
    ("handshake", |cell| cell.tls.handshake.to_string()),
    ("chain", |cell| cell.tls.chain.to_string()),
    ("scts", |cell| cell.tls.scts.map_or("usual".into(), |scts| scts.to_string())),
    ("ocsp", |cell| if cell.tls.ocsp { "on" } else { "off" }.into()),
    ("hello", |cell| cell.tls.hello.to_string()),
    ("key-shares", |cell| {
        if cell.tls.key_shares.is_empty() { "none".into() } else { cell.tls.key_shares.join("+") }
    }),
    ("response", |cell| cell.tls.response.map_or("none".into(), describe_bytes)),
    ("flush", |cell| cell.tls.flush.to_string()),
    ("initcwnd", |cell| cell.initcwnd.server.to_string()),
    ("client-initcwnd", |cell| cell.initcwnd.client.to_string()),
    ("tcp", |cell| cell.tcp.to_string()),
    ("cc", |cell| cell.cc.to_string()),
    ("nagle", |cell| if cell.nagle { "on" } else { "off" }.into()),
    ("drop", |cell| cell.drops.to_string()),
    ("client-cpu-scale", |cell| cell.cpu_scale.client.to_string()),
    ("server-cpu-scale", |cell| cell.cpu_scale.server.to_string()),
    ("timeout", |cell| cell.timeout.to_string()),
];
