/// Why a user's text is not a valid value, and how to fix it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// `name` is no known `kind`: suggests the nearest one, and lists them all if they are few.
    pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const FEW: usize = 12;
        let known: Vec<&str> = known.into_iter().collect();
        let mut message = format!("unknown {kind} {name:?}");
        if let Some(nearest) = nearest(name, known.iter().copied()) {
            message += &format!("; did you mean {nearest:?}?");
        }
        if (2..=FEW).contains(&known.len()) {
            message += &format!(" (choose from {})", known.join(", "));
        }
        Self(message)
    }
}

/// The candidate that is spelt most like `name`; the first of equals.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(64).collect();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        strsim::normalized_damerau_levenshtein(&name, &candidate)
            + strsim::jaro_winkler(&name, &candidate)
    };
    candidates.into_iter().min_by(|a, b| likeness(b).total_cmp(&likeness(a)))
}
