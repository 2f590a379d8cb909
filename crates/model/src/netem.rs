//! Networks in the words and units of tc-netem(8).

use std::iter::Peekable;
use std::str::SplitWhitespace;

use crate::quantity::split_quantity;
use crate::{Invalid, Loss, Nanos, Network, Percent, Queue, Rate, parse_count};

type Words<'a> = Peekable<SplitWhitespace<'a>>;

const SUPPORTED: [&str; 4] = ["delay", "loss", "rate", "limit"];
const UNSUPPORTED: [&str; 8] =
    ["distribution", "corrupt", "duplicate", "reorder", "gap", "slot", "ecn", "state"];

/// Reads netem's options, such as `delay 100ms loss 10%`, as one direction of a network.
pub fn parse_netem(text: &str) -> Result<Network, Invalid> {
    parse_options(text).map(|(network, _)| network)
}

/// The fields of [`Network`] that the options set; none if they cannot be read.
pub fn netem_properties(text: &str) -> Vec<&'static str> {
    parse_options(text).map_or_else(|_| Vec::new(), |(_, properties)| properties)
}

fn parse_options(text: &str) -> Result<(Network, Vec<&'static str>), Invalid> {
    let mut network = Network { name: Network::NETEM.into(), ..Network::ideal() };
    let mut properties = Vec::new();
    let mut words = text.split_whitespace().peekable();
    words.next_if_eq(&"netem");
    if words.peek().is_none() {
        return Err(Invalid::new("no netem options; give some, such as 'delay 100ms loss 10%'"));
    }
    while let Some(word) = words.next() {
        let property = match word {
            "delay" | "latency" => {
                network.rtt = time(required(&mut words, word, "100ms")?)? * 2;
                if let Some(jitter) = number(&mut words) {
                    network.jitter = time(jitter)?;
                    properties.push("jitter");
                }
                refuse_correlation(&mut words, word)?;
                "rtt"
            }
            "loss" | "drop" => {
                network.loss = loss(&mut words)?;
                "loss"
            }
            "rate" => {
                network.rate = Some(rate(required(&mut words, word, "10mbit")?)?);
                if number(&mut words).is_some() {
                    return Err(not_modelled("a packet overhead after the rate"));
                }
                "rate"
            }
            "limit" => {
                let packets = parse_count(required(&mut words, word, "1000")?, Queue::RANGE)?;
                network.queue = Queue { packets, counts_delayed: true };
                "queue"
            }
            _ if UNSUPPORTED.contains(&word) => return Err(not_modelled(word)),
            _ => return Err(Invalid::unknown("netem option", word, SUPPORTED)),
        };
        if properties.contains(&property) {
            return Err(Invalid(format!("{word} is given twice; keep one")));
        }
        properties.push(property);
    }
    Ok((network, properties))
}

fn loss(words: &mut Words) -> Result<Loss, Invalid> {
    if words.next_if_eq(&"gemodel").is_some() {
        let to_bad = percent(required(words, "loss gemodel", "1%")?)?;
        let mut next_or = |default| number(words).map_or(Ok(Percent(default)), percent);
        return Ok(Loss::Bursty {
            to_bad,
            to_good: next_or(100.0 - to_bad.0)?,
            loss_in_bad: next_or(100.0)?,
            loss_in_good: next_or(0.0)?,
        });
    }
    if words.next_if_eq(&"state").is_some() {
        return Err(not_modelled("loss state"));
    }
    words.next_if_eq(&"random");
    let chance = percent(required(words, "loss", "1%")?)?;
    refuse_correlation(words, "loss")?;
    Ok(Loss::Random(chance))
}

fn number<'a>(words: &mut Words<'a>) -> Option<&'a str> {
    words.next_if(|word| word.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == '-'))
}

fn required<'a>(words: &mut Words<'a>, option: &str, example: &str) -> Result<&'a str, Invalid> {
    number(words)
        .ok_or_else(|| Invalid(format!("{option} needs a value, as in '{option} {example}'")))
}

fn refuse_correlation(words: &mut Words, option: &str) -> Result<(), Invalid> {
    match number(words).map(percent).transpose()? {
        Some(correlation) if correlation.0 > 0.0 => {
            Err(not_modelled(&format!("correlated {option}")))
        }
        _ => Ok(()),
    }
}

fn not_modelled(what: &str) -> Invalid {
    Invalid(format!(
        "{what} is not modelled; keep to delay TIME [JITTER], loss PERCENT, \
         loss gemodel P [R [1-H [1-K]]], rate RATE and limit PACKETS"
    ))
}

/// To tc, a bare number is microseconds.
fn time(text: &str) -> Result<Nanos, Invalid> {
    match split_quantity(text, "100ms")? {
        (micros, "" | "usecs") => Nanos::within_limit(micros / 1e3, text),
        (millis, "msecs") => Nanos::within_limit(millis, text),
        (secs, "secs") => Nanos::within_limit(secs * 1e3, text),
        _ => text.parse(),
    }
}

fn percent(text: &str) -> Result<Percent, Invalid> {
    match split_quantity(text, "1%")? {
        (number, "") => Percent::checked(number, text),
        _ => text.parse(),
    }
}

/// To tc, `bps` is bytes a second and a bare number is bits.
fn rate(text: &str) -> Result<Rate, Invalid> {
    let (number, unit) = split_quantity(text, "10mbit")?;
    let lower = unit.to_lowercase();
    let unknown = || Invalid::unknown("tc rate unit", unit, ["mbit", "kbit", "gbit", "bit"]);
    let (prefix, bits) = match (lower.strip_suffix("bit"), lower.strip_suffix("bps")) {
        (Some(prefix), _) => (prefix, 1.0),
        (_, Some(prefix)) => (prefix, 8.0),
        _ if unit.is_empty() => ("", 1.0),
        _ => return Err(unknown()),
    };
    let (letter, base) = prefix.strip_suffix('i').map_or((prefix, 1e3), |letter| (letter, 1024.0));
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == letter);
    Rate::checked(number * bits * f64::powi(base, power.ok_or_else(unknown)? as i32), text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delay_is_one_way_and_applies_to_each_direction() {
        let network = parse_netem("delay 100ms 5ms loss 10% rate 1mbit").unwrap();
        assert_eq!(network.describe(), "200ms RTT, 5ms jitter, 10% loss, 1mbit");
    }

    #[test]
    fn units_mean_what_they_mean_to_tc() {
        let network = parse_netem("netem delay 1500 loss random 2 rate 1mbps").unwrap();
        assert_eq!(network.describe(), "3ms RTT, 2% loss, 8mbit");
        assert_eq!(parse_netem("rate 1kibit").unwrap().rate, Some(Rate(1024)));
    }

    #[test]
    fn gemodel_takes_netems_defaults() {
        let loss = parse_netem("loss gemodel 5%").unwrap().loss;
        assert_eq!(loss.to_string(), "gemodel 5% 95% 100% 0%");
        assert_eq!(loss.mean(), Percent(5.0));
        assert_eq!(parse_netem("loss gemodel 1% 9% 50% 1%").unwrap().loss.mean(), Percent(5.9));
    }

    #[test]
    fn what_is_not_modelled_is_refused_rather_than_ignored() {
        for text in
            ["loss 1% 25%", "delay 9ms 1ms 25%", "reorder 5%", "delay 9ms 1ms distribution normal"]
        {
            assert!(parse_netem(text).unwrap_err().0.contains("not modelled"), "{text}");
        }
    }
}
