//! A recorded link, in the format of Mahimahi's `mm-link` (Netravali et al. 2015).
//!
//! Each line is a time in milliseconds at which the link can deliver one full packet's bytes. After
//! the last line the trace repeats.

use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::hash::fnv;
use crate::{Invalid, Nanos};

const NONE: &str = "none";
const FORMAT: &str = "a trace has one whole number of milliseconds on each line";

/// Cells store only its name and fingerprint. The results folder holds one copy of the rest.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    /// The file, as the user named it.
    pub name: String,
    /// Of the times, so it does not depend on how the file was saved.
    pub fingerprint: String,
    /// Ascending. Empty until the file has been read.
    #[serde(skip)]
    times_ms: Arc<[u32]>,
}

impl Trace {
    /// A trace whose file is yet to be read.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn parse(name: &str, text: &str) -> Result<Self, Invalid> {
        let mut times_ms: Vec<u32> = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if !line.is_empty() {
                let time = parse_time(line, times_ms.last().copied().unwrap_or(0));
                times_ms.push(time.map_err(|why| Invalid(format!("line {number}: {why}")))?);
            }
        }
        match times_ms.last() {
            None => Err(Invalid(format!("it is empty; {FORMAT}"))),
            Some(0) => Err(Invalid::new(
                "it lasts no time; end it with a time above 0, after which it repeats",
            )),
            Some(_) => {
                let hash = fnv(times_ms.iter().flat_map(|time| time.to_le_bytes()));
                let fingerprint = format!("{hash:016x}");
                Ok(Self { name: name.into(), fingerprint, times_ms: times_ms.into() })
            }
        }
    }

    /// The text that [`Trace::parse`] reads.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for time in self.times_ms.iter() {
            // Writing to a string cannot fail.
            let _ = writeln!(text, "{time}");
        }
        text
    }

    pub fn times_ms(&self) -> &Arc<[u32]> {
        &self.times_ms
    }

    /// The time after which it repeats.
    pub fn period(&self) -> Nanos {
        Nanos::millis(self.times_ms.last().map_or(0, |last| (*last).into()))
    }

    pub(crate) fn from_flag(text: &str) -> Result<Option<Self>, Invalid> {
        Ok((text != NONE).then(|| Self::named(text)))
    }

    pub(crate) fn flag_text(trace: &Option<Self>) -> String {
        trace.as_ref().map_or(NONE, |trace| &trace.name).into()
    }
}

impl PartialEq for Trace {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.fingerprint) == (&other.name, &other.fingerprint)
    }
}

fn parse_time(line: &str, previous: u32) -> Result<u32, String> {
    const MAX_SHOWN: usize = 40;
    match line.parse::<u64>() {
        Ok(time) if Nanos::millis(1) * time > Nanos::LIMIT => {
            Err(format!("{time} ms is past the limit of 168h; count from the trace's start"))
        }
        Ok(time) if time < previous.into() => {
            Err(format!("{time} comes after {previous}; times may repeat, but never go back"))
        }
        Ok(time) => Ok(time as u32),
        Err(_) => {
            let shown: String = line.chars().take(MAX_SHOWN).collect();
            Err(format!("cannot read {shown:?}; {FORMAT}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_and_blank_lines_change_nothing() {
        let clean = Trace::parse("a", "0\n5\n5\n20\n").unwrap();
        assert_eq!(Trace::parse("a", " 0\n\n5 \n\t5\n20").unwrap(), clean);
        assert_eq!((clean.period(), &*clean.to_text()), (Nanos::millis(20), "0\n5\n5\n20\n"));
        assert_ne!(Trace::parse("a", "0\n5\n6\n20").unwrap(), clean);
    }

    #[test]
    fn a_bad_trace_is_refused_with_its_line() {
        for (text, error) in [
            ("1\n\n2.5\n", "line 3: cannot read \"2.5\""),
            ("1\n-4\n", "line 2: cannot read"),
            ("0 12\n", "line 1: cannot read"),
            ("7\n9\n8\n", "line 3: 8 comes after 9"),
            ("1767000000000\n", "line 1: 1767000000000 ms is past the limit"),
            ("18446744073709551615\n", "past the limit"),
            ("\n", "empty"),
            ("0\n0\n", "lasts no time"),
        ] {
            let message = Trace::parse("a", text).unwrap_err().0;
            assert!(message.contains(error), "{text:?}: {message}");
        }
    }
}
