//! A row per connection. Its column names are a contract.

use pqshake_algorithms::{Catalogue, Role};
use pqshake_capture::{Connection, Kind, Legs};
use pqshake_model::{HandshakeKind, Keyword, Metric, Nanos, Outcome};
use pqshake_report::{describe_handshake, significant};
use pqshake_results::Value;

pub struct Row<'a> {
    /// The values of [`columns`].
    pub values: Vec<Value>,
    connection: &'a Connection,
    catalogue: &'a Catalogue,
}

impl<'a> Row<'a> {
    pub(super) fn new(connection: &'a Connection, file: &str, catalogue: &'a Catalogue) -> Self {
        Self { values: values(connection, file, catalogue), connection, catalogue }
    }

    /// The values of [`columns_for_people`].
    pub fn for_people(&self) -> Vec<Value> {
        row_for_people(self.connection, self.catalogue)
    }
}

pub fn columns() -> Vec<String> {
    let names = "client server outcome group group_id hello_retry resumed tap_a_ms tap_b_ms tap_ms vantage rtt_ms \
                 client_rtt_ms server_rtt_ms client_flight_bytes server_flight_bytes client_bytes server_bytes \
                 client_packets server_packets server_name offered alert time file version transport \
                 quic_version validation";
    names.split(' ').map(String::from).collect()
}

fn values(connection: &Connection, file: &str, catalogue: &Catalogue) -> Vec<Value> {
    let Connection { addresses, legs, traffic, flight_bytes, began, .. } = connection;
    let metric = |metric| Value::rounded(time(connection, metric));
    let leg = |leg: fn(Legs) -> Nanos| Value::rounded(legs.map(|legs| leg(legs).as_ms()));
    let offered: Vec<String> =
        connection.offered.iter().map(|id| group_name(*id, catalogue)).collect();
    let began = began.and_then(|time| jiff::Timestamp::from_nanosecond(time.0.into()).ok());
    let version = connection.version.map(|_| match connection.draft() {
        Some(draft) => format!("1.3 draft {draft:#06x}"),
        None => "1.3".into(),
    });
    vec![
        Value::text(addresses.client),
        Value::text(addresses.server),
        connection.kind.name().into(),
        connection.group.map(|id| group_name(id, catalogue)).into(),
        connection.group.map(|id| format!("{id:#06x}")).into(),
        connection.hello_retry.into(),
        connection.resumed.into(),
        metric(Metric::TapA),
        metric(Metric::TapB),
        metric(Metric::Tap),
        legs.map(|legs| legs.vantage().name()).into(),
        leg(Legs::rtt),
        leg(|legs| legs.client),
        leg(|legs| legs.server),
        flight_bytes.client.into(),
        flight_bytes.server.into(),
        traffic.map(|traffic| traffic.client.ip_bytes).into(),
        traffic.map(|traffic| traffic.server.ip_bytes).into(),
        traffic.map(|traffic| traffic.client.packets).into(),
        traffic.map(|traffic| traffic.server.packets).into(),
        connection.server_name.as_deref().into(),
        (!offered.is_empty()).then(|| offered.join(" ")).into(),
        connection.alert.map(pqshake_tls::alert_name).into(),
        began.map(|time| time.to_string()).into(),
        file.into(),
        version.into(),
        connection.transport().name().into(),
        connection.quic.map(|quic| quic.version.to_string()).into(),
        connection.quic.map(|quic| quic.validation.name()).into(),
    ]
}

pub fn columns_for_people() -> Vec<String> {
    "client server transport outcome group handshake vantage tap_a_ms tap_b_ms server_name"
        .split(' ')
        .map(String::from)
        .collect()
}

fn row_for_people(connection: &Connection, catalogue: &Catalogue) -> Vec<Value> {
    let metric = |metric| time(connection, metric).map(significant).into();
    let alert = connection
        .alert
        .map_or(String::new(), |alert| format!(": {}", pqshake_tls::alert_name(alert)));
    vec![
        Value::text(connection.addresses.client),
        Value::text(connection.addresses.server),
        connection.transport().name().into(),
        format!("{}{alert}", connection.kind.name()).into(),
        connection.group.map(|id| group_name(id, catalogue)).into(),
        (connection.group.is_some() || connection.resumed)
            .then(|| describe_handshake(handshake(connection), connection.validation()))
            .into(),
        connection.legs.map(|legs| legs.vantage().name()).into(),
        metric(Metric::TapA),
        metric(Metric::TapB),
        connection.server_name.as_deref().into(),
    ]
}

/// A group that the catalogue lacks is named by its number.
pub(super) fn group_name(id: u16, catalogue: &Catalogue) -> String {
    catalogue
        .with_code_point(Role::Group, id)
        .map_or_else(|| format!("{id:#06x}"), |group| group.name.clone())
}

pub(super) fn handshake(connection: &Connection) -> HandshakeKind {
    HandshakeKind {
        retry: connection.hello_retry,
        resumed: connection.resumed,
        ..HandshakeKind::default()
    }
}

/// As in a sample, a handshake that failed has no times.
fn time(connection: &Connection, metric: Metric) -> Option<f64> {
    let may_have_completed =
        matches!(connection.kind, Kind::Partial | Kind::Ended(Outcome::Complete));
    metric.of(&connection.events).filter(|_| may_have_completed).map(Nanos::as_ms)
}
