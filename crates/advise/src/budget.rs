use std::fmt;
use std::str::FromStr;

use pqshake_model::{Invalid, Nanos};

/// A limit on one percentile, such as `p95<=300ms`.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    pub(crate) percentile: f64,
    limit: Nanos,
    is_strict: bool,
}

impl Budget {
    /// `None` is a time that too many handshakes never reached.
    pub(crate) fn allows(self, ms: Option<f64>) -> bool {
        ms.is_some_and(|ms| {
            if self.is_strict { ms < self.limit.as_ms() } else { ms <= self.limit.as_ms() }
        })
    }
}

impl FromStr for Budget {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let wrong = || Invalid::new("give a percentile and a time, in quotes, as in 'p95<=300ms'");
        let text = text.to_lowercase().replace('≤', "<=").replace("median", "p50");
        let (percentile, rest) = text.split_once('<').ok_or_else(wrong)?;
        let percentile = percentile.trim().strip_prefix('p').and_then(|number| number.parse().ok());
        let percentile = percentile.filter(|number| (1.0..=99.9).contains(number));
        let (percentile, is_strict) = (percentile.ok_or_else(wrong)?, !rest.starts_with('='));
        Ok(Self { percentile, limit: rest.trim_start_matches('=').parse()?, is_strict })
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p{}<{}{}", self.percentile, if self.is_strict { "" } else { "=" }, self.limit)
    }
}
