//! The model against stock kernels with real netem, which share none of pqshake's code.
//!
//! The table is from Debian's Linux 6.1.0-59 and 6.12.122 under QEMU, in virtual time. Two namespaces
//! were joined by veth, each with `netem delay 39ms` and the row's loss on its own interface. For each
//! connection the client wrote its bytes and read the server's, with `TCP_NODELAY` and no saved
//! metrics. Times run from `connect` to the last read. `untouched` counts those within 10 ms of the quickest.

use pqshake_model::{Metric, Nanos};

use crate::scenario::Scenario;

const SAMPLES: u64 = 10_000;
const SHARE_TOLERANCE: f64 = 0.03;
const TIME_TOLERANCE: f64 = 0.12;

#[test]
fn losses_under_gso_delay_as_many_connections_as_on_stock_kernels_and_by_as_much() {
    let rows: Vec<&str> = include_str!("stock_netem.csv").lines().skip(1).collect();
    assert_eq!(rows.len(), 2 * 3 * 4);
    let differing: Vec<String> = rows.into_iter().filter_map(|row| difference(row, true)).collect();
    assert!(differing.is_empty(), "{differing:#?}");
}

#[test]
fn losing_each_packet_on_its_own_does_not_match_them() {
    let mut rows = include_str!("stock_netem.csv").lines().filter(|row| row.contains(",15,1800,"));
    assert!(rows.all(|row| difference(row, false).is_some()));
}

fn difference(row: &str, has_gso: bool) -> Option<String> {
    let numbers: Vec<f64> = row.split(',').map(|field| field.parse().unwrap()).collect();
    let [kernel, loss, client, server, connections, untouched, ref quartiles @ ..] = numbers[..]
    else {
        panic!("{row}")
    };
    let scenario =
        Scenario::new(client as u32, &[server as u32]).over(&format!("delay 39ms loss {loss}%"));
    let scenario = if has_gso { scenario.with_gso() } else { scenario };
    let scenario = if kernel == 6.1 { scenario.on_linux_6_4() } else { scenario };
    let time =
        |index| Metric::Total.of(&scenario.run(index).0.events).unwrap_or(Nanos::NEVER).as_ms();
    let mut times: Vec<f64> = (0..SAMPLES).map(time).collect();
    times.sort_by(f64::total_cmp);
    let share_by = |ms: f64| times.partition_point(|time| *time <= ms) as f64 / SAMPLES as f64;
    let error = |share: f64| {
        1.96 * (share * (1.0 - share) * (1.0 / connections + 1.0 / SAMPLES as f64)).sqrt()
    };

    let (theirs, ours) = (untouched / connections, share_by(times[0] + 10.0));
    // At a step of the distribution, sampling error alone moves a quartile from one side to the other.
    let is_close = |(share, ms): (f64, &f64)| {
        share_by(ms * (1.0 - TIME_TOLERANCE)) <= share + error(share)
            && share_by(ms * (1.0 + TIME_TOLERANCE)) >= share - error(share)
    };
    let agrees = (ours - theirs).abs() <= SHARE_TOLERANCE + error(theirs)
        && [0.25, 0.5, 0.75].into_iter().zip(quartiles).all(is_close);
    let own_quartiles = [1, 2, 3].map(|quarter| times[times.len() * quarter / 4].round());
    let summary =
        format!("{row}: untouched {theirs:.3}, here {ours:.3}; quartiles here {own_quartiles:?}");
    println!("{summary}");
    (!agrees).then_some(summary)
}
