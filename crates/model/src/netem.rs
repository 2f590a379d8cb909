//! Networks in the words and units of tc-netem(8).

use std::iter::Peekable;
use std::str::{FromStr, SplitWhitespace};

use crate::quantity::split_quantity;
use crate::{Invalid, Loss, Nanos, Network, Offload, Percent, Queue, Rate, parse_count};

type Words<'a> = Peekable<SplitWhitespace<'a>>;

const SUPPORTED: [&str; 4] = ["delay", "loss", "rate", "limit"];

/// Reads netem's options, such as `delay 100ms loss 10%`, as one direction of a network.
pub fn parse_netem(text: &str) -> Result<Network, Invalid> {
    text.parse().map(|netem: Netem| netem.network)
}

#[derive(Debug, Clone, PartialEq)]
pub struct Netem {
    pub network: Network,
    /// The flags that would say what the options say.
    pub flags: Vec<&'static str>,
}

impl Netem {
    /// What tc sets unless it is told otherwise.
    pub const DEFAULT_QUEUE: Queue = Queue { packets: 1000, counts_delayed: true };
}

impl FromStr for Netem {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (name, queue, offload) = (Network::NETEM.into(), Self::DEFAULT_QUEUE, Offload::Gso);
        let (mut network, mut flags) =
            (Network { name, queue, offload, ..Network::ideal() }, Vec::new());
        let mut words = options(text)?;
        while let Some(word) = words.next() {
            let named = parse_option(word, &mut words, &mut network)?;
            if named.first().is_some_and(|flag| flags.contains(flag)) {
                return Err(Invalid(format!("{word} is given twice; keep one")));
            }
            flags.extend(named);
        }
        Ok(Self { network, flags })
    }
}

/// The words of the options alone, even in a whole tc command or a line of `tc qdisc show`.
fn options(text: &str) -> Result<Words<'_>, Invalid> {
    let mut words = text.split_whitespace().peekable();
    if words.clone().any(|word| word == "netem") {
        words.find(|word| *word == "netem");
        words.next_if(|handle| handle.ends_with(':'));
        while let Some(word) =
            words.next_if(|word| ["root", "dev", "parent", "refcnt"].contains(word))
        {
            words.next_if(|_| word != "root");
        }
    }
    match words.peek() {
        Some(_) => Ok(words),
        None => Err(Invalid::new("no netem options; give some, such as 'delay 100ms loss 10%'")),
    }
}

/// Applies one option, and returns the flags that it stands for.
fn parse_option(
    word: &str,
    words: &mut Words,
    network: &mut Network,
) -> Result<&'static [&'static str], Invalid> {
    Ok(match word {
        "delay" | "latency" => {
            network.rtt = time(required(words, word, "100ms")?)? * 2;
            let jitter = number(words).map(time).transpose()?;
            network.jitter = jitter.unwrap_or_default();
            refuse_correlation(words, word)?;
            if jitter.is_some() { &["rtt", "delay", "jitter"] } else { &["rtt", "delay"] }
        }
        "loss" | "drop" => {
            network.loss = loss(words)?;
            &["loss"]
        }
        "rate" => {
            network.down_rate = rate(required(words, word, "10mbit")?)?;
            if std::iter::from_fn(|| number(words)).any(|overhead| overhead != "0") {
                return Err(not_modelled("a packet overhead after the rate"));
            }
            &["rate"]
        }
        "limit" => {
            network.queue.packets = limit(required(words, word, "1000")?)?;
            &["queue"]
        }
        "seed" => {
            parse_count(required(words, word, "1")?, 0..=u64::MAX)?;
            &["seed"]
        }
        "corrupt" | "duplicate" | "reorder" | "gap" => {
            if !number(words).is_some_and(|amount| percent(amount) == Ok(Percent(0.0))) {
                return Err(not_modelled(word));
            }
            // The correlation of what never happens does not matter.
            number(words);
            &[]
        }
        // It marks only packets that ask for it, and by default Linux's do not.
        "ecn" => &[],
        "distribution" | "slot" => return Err(not_modelled(word)),
        _ => return Err(Invalid::unknown("netem option", word, SUPPORTED)),
    })
}

fn loss(words: &mut Words) -> Result<Loss, Invalid> {
    if words.next_if_eq(&"gemodel").is_some() {
        // `tc qdisc show` prints each parameter's name before it.
        words.next_if_eq(&"p");
        let to_bad = percent(required(words, "loss gemodel", "1%")?)?;
        let mut next_or = |name, default| {
            words.next_if_eq(&name);
            number(words).map_or(Ok(Percent(default)), percent)
        };
        return Ok(Loss::Bursty {
            to_bad,
            to_good: next_or("r", 100.0 - to_bad.0)?,
            loss_in_bad: next_or("1-h", 100.0)?,
            loss_in_good: next_or("1-k", 0.0)?,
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

fn time(text: &str) -> Result<Nanos, Invalid> {
    let (number, unit) = split_quantity(text, "100ms")?;
    let unit_ms = match unit.to_lowercase().as_str() {
        "" if number > 0.0 => {
            return Err(Invalid(format!(
                "{text:?} is microseconds to older versions of tc and nanoseconds to newer ones; \
                 add the unit, as in \"{number}us\" or \"100ms\""
            )));
        }
        "nsec" | "nsecs" => 1e-6,
        "usecs" => 1e-3,
        "msecs" => 1.0,
        "secs" => 1e3,
        _ => return text.parse(),
    };
    Nanos::within_limit(number * unit_ms, text)
}

/// tc reads it as a size, so `10k` is 10,240 packets.
fn limit(text: &str) -> Result<u32, Invalid> {
    let (number, unit) = split_quantity(text, "1000")?;
    let power = match unit.to_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" => 1,
        "m" | "mb" => 2,
        "g" | "gb" => 3,
        _ => return Err(Invalid::unknown("unit of limit", unit, ["k", "m"])),
    };
    parse_count(&(number * f64::powi(1024.0, power)).floor().to_string(), Queue::RANGE)
}

fn percent(text: &str) -> Result<Percent, Invalid> {
    match split_quantity(text, "1%")? {
        (number, "") => Percent::checked(number, text),
        _ => text.parse(),
    }
}

/// To tc, `bps` is bytes a second, a bare number is bits, and 0 is unlimited.
fn rate(text: &str) -> Result<Option<Rate>, Invalid> {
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
    let bits = number * bits * f64::powi(base, power.ok_or_else(unknown)? as i32);
    (bits > 0.0).then(|| Rate::checked(bits, text)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delay_is_one_way_and_applies_to_each_direction() {
        let network = parse_netem("delay 100ms 5ms loss 10% rate 1mbit").unwrap();
        assert_eq!(network.describe(), "200ms RTT, 5ms jitter, 10% loss, 1mbit, GSO, limit 1000");
    }

    #[test]
    fn units_mean_what_they_mean_to_tc() {
        let network =
            parse_netem("netem delay 1500000nsec loss random 2 rate 1mbps limit 10k").unwrap();
        assert_eq!(network.describe(), "3ms RTT, 2% loss, 8mbit, GSO, limit 10240");
        assert_eq!(parse_netem("rate 1kibit").unwrap().down_rate, Some(Rate(1024)));
    }

    #[test]
    fn words_that_change_nothing_are_taken() {
        let plain = parse_netem("delay 9ms loss gemodel 1% 30%").unwrap();
        for text in [
            "delay 9MSEC 0 loss gemodel 1% 30% ecn duplicate 0% corrupt 0 25% reorder 0% gap 0 rate 0 0 seed 7",
            "sudo tc qdisc add dev eth0 root netem delay 9ms loss gemodel 1% 30%",
            "qdisc netem 8001: dev eth0 root refcnt 2 limit 1000 delay 9ms loss gemodel p 1% r 30% 1-h 100% 1-k 0% seed 18446744073709551615",
        ] {
            assert_eq!(parse_netem(text), Ok(plain.clone()), "{text}");
        }
    }

    #[test]
    fn a_bare_time_is_refused_since_versions_of_tc_read_it_differently() {
        for text in ["delay 1500", "delay 9ms 100"] {
            assert!(parse_netem(text).unwrap_err().0.contains("nanoseconds"), "{text}");
        }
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
        for text in [
            "loss 1% 25%",
            "delay 9ms 1ms 25%",
            "reorder 5%",
            "duplicate 1%",
            "gap 5",
            "delay 9ms 1ms distribution normal",
        ] {
            assert!(parse_netem(text).unwrap_err().0.contains("not modelled"), "{text}");
        }
    }
}
