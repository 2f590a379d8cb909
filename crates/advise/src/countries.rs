//! An audience by country, from Measurement Lab's speed tests.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use pqshake_model::{Invalid, Nanos, Network, Percent, Rate, UpRate};
use pqshake_report::grouped;

use crate::Budget;

const TABLE: &str = include_str!("../published/mlab-2025-10-countries.csv");
/// The percentiles that the table has.
const PERCENTILES: [u32; 7] = [5, 10, 25, 50, 75, 90, 95];
/// Those that get a network. They are closer in the tail, where the times change fastest.
const STRATA: [u32; 25] = [
    5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 77, 79, 81, 83, 85, 87, 89, 91, 93,
    95,
];
const MAX_COUNTRIES: usize = 20;
const FEW_TESTS: f64 = 1000.0;

#[derive(Debug, Clone)]
pub struct Countries(Vec<Country>);

#[derive(Debug, Clone)]
struct Country {
    code: String,
    share: Percent,
    tests: f64,
    rtt_ms: [f64; PERCENTILES.len()],
    down_mbit: [f64; PERCENTILES.len()],
    up_mbit: [f64; PERCENTILES.len()],
}

impl Countries {
    pub(crate) const LIMITS: &str = "Countries are from Measurement Lab's speed tests of October 2025. They \
        cannot know your users, your server's distance (the RTT is the least to the nearest test server), loss, \
        or anything past the p95. Long RTTs are assumed to go with low rates both ways.";

    /// Each with its weight. The table does not say which RTT goes with which rate, so the longest
    /// gets the lowest, which errs towards a slow tail.
    pub fn networks(&self) -> Vec<(Network, f64)> {
        let midpoints = STRATA.iter().tuple_windows().map(|(a, b)| f64::from(a + b) / 200.0);
        let edges = [0.0].into_iter().chain(midpoints).chain([1.0]);
        let strata = STRATA.into_iter().zip(edges.tuple_windows().map(|(from, to)| to - from));
        let network = |(country, (percentile, weight)): (&Country, (u32, f64))| {
            let rtt =
                Nanos::micros((1e3 * interpolate(&country.rtt_ms, percentile)).round() as u64);
            let rate = |mbit: &[f64]| {
                Some(Rate(
                    1000 * (1e3 * interpolate(mbit, 100 - percentile)).round().max(1.0) as u64,
                ))
            };
            let (down_rate, up_rate) =
                (rate(&country.down_mbit), UpRate::Own(rate(&country.up_mbit)));
            let name = format!("{} p{percentile}", country.code);

            (
                Network { name, rtt, down_rate, up_rate, ..Network::ideal() },
                weight * country.share.fraction(),
            )
        };
        self.0.iter().cartesian_product(strata).map(network).collect()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|country| country.tests < FEW_TESTS).map(|Country { code, tests, .. }| {
            format!("{code} has only {} tests, so its figures are rough; give your own with --audience", grouped(*tests))
        })
    }

    pub fn check(&self, budget: Budget) -> Result<(), Invalid> {
        match (5.0..=95.0).contains(&budget.percentile) {
            true => Ok(()),
            false => Err(Invalid::new(
                "the table of countries goes only from p5 to p95; give one of those, or use --audience",
            )),
        }
    }
}

impl FromStr for Countries {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let entries = text
            .split(',')
            .map(|entry| entry.split_once([':', '=']).unwrap_or((entry, "")))
            .collect_vec();
        if entries.len() > MAX_COUNTRIES {
            return Err(Invalid(format!("give at most {MAX_COUNTRIES} countries")));
        }
        let are_equal = entries.iter().all(|(_, share)| share.is_empty());
        let country = |(code, share): &(&str, &str)| match share.trim() {
            "" if are_equal => look_up(code, Percent(100.0 / entries.len() as f64)),
            "" => Err(Invalid(format!(
                "{code:?} has no share; give all one, as in IN:60%,BR:40%, or none"
            ))),
            share => look_up(code, share.parse()?),
        };
        let mut countries: Vec<Country> = entries.iter().map(country).try_collect()?;
        if let Some(code) = countries.iter().map(|country| &country.code).duplicates().next() {
            return Err(Invalid(format!("{code} is named twice; add up its shares")));
        }
        let total: f64 = countries.iter().map(|country| country.share.0).sum();
        // Thirds may have been rounded.
        if (total - 100.0).abs() > 1.0 {
            return Err(Invalid(format!(
                "the shares add up to {}%; make them 100%",
                (total * 100.0).round() / 100.0
            )));
        }
        countries.iter_mut().for_each(|country| country.share.0 *= 100.0 / total);
        Ok(Self(countries))
    }
}

impl fmt::Display for Countries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = |country: &Country| Percent((country.share.0 * 10.0).round() / 10.0);
        f.write_str(
            &self.0.iter().map(|country| format!("{} {}", country.code, share(country))).join(", "),
        )
    }
}

fn look_up(code: &str, share: Percent) -> Result<Country, Invalid> {
    let code = code.trim().to_uppercase();
    let rows =
        csv::Reader::from_reader(TABLE.as_bytes()).into_deserialize::<HashMap<String, String>>();
    let row = rows.flatten().find(|row| row["country"] == code).ok_or_else(|| {
        Invalid(format!("the table has no country {code:?}; give ISO 3166 codes of two letters, such as IN, BR or GB"))
    })?;
    let number = |column: &str| row[column].parse().expect("the table holds only numbers");
    let column =
        |name: &str| PERCENTILES.map(|percentile| number(&format!("{name}_p{percentile}")));
    Ok(Country {
        tests: number("downloads"),
        rtt_ms: column("min_rtt_ms"),
        down_mbit: column("down_mbit"),
        up_mbit: column("up_mbit"),
        code,
        share,
    })
}

/// On a logarithmic scale, since both RTTs and rates span orders of magnitude.
fn interpolate(values: &[f64], percentile: u32) -> f64 {
    let upper = PERCENTILES.partition_point(|known| *known < percentile).max(1);
    let [from, to] = [upper - 1, upper].map(|index| PERCENTILES[index]);
    let (low, high) = (values[upper - 1], values[upper]);
    low * (high / low).powf(f64::from(percentile - from) / f64::from(to - from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_percentile_of_the_table_is_that_of_the_networks() {
        let networks = "in:60%, BR:40%".parse::<Countries>().unwrap().networks();
        assert!((networks.iter().map(|(_, weight)| weight).sum::<f64>() - 1.0).abs() < 1e-9);
        let described = |name: &str| {
            networks.iter().find(|(network, _)| network.name == name).unwrap().0.describe()
        };
        assert_eq!(described("IN p50"), "25.45ms RTT, 29.9mbit down, 9.01mbit up");
        assert_eq!(described("BR p95"), "227ms RTT, 1.712mbit down, 89kbit up");
    }

    #[test]
    fn every_country_gives_sound_networks() {
        for code in TABLE.lines().skip(1).map(|line| &line[..2]) {
            let networks = code.parse::<Countries>().unwrap().networks();
            assert!(networks.iter().map(|(network, _)| network.rtt).is_sorted(), "{code}");
            assert!(
                networks.iter().all(|(network, _)| network.down_rate > Some(Rate(0))),
                "{code}"
            );
        }
        for text in ["", "UK", "IN:60%", "IN:60%,BR", "IN:50%,in:50%", "IN:60,BR:40"] {
            assert!(text.parse::<Countries>().is_err(), "{text}");
        }
    }
}
