//! Interleaving: every candidate gets a turn in each round, so that drift hits all alike.

pub const ROUNDS: u32 = 10;

/// Each turn's round and candidate, with `each` turns per candidate spread over the rounds. Every
/// round starts with another candidate, so that none is always first.
pub fn turns(candidates: usize, each: u64) -> impl Iterator<Item = (u32, usize)> {
    let passes =
        (0..ROUNDS).flat_map(move |round| (0..share(each, round, ROUNDS)).map(move |_| round));
    passes.flat_map(move |round| {
        let start = round as usize * candidates / ROUNDS as usize;
        (start..candidates).chain(0..start).map(move |candidate| (round, candidate))
    })
}

/// One part's share when `count` things are spread evenly over `parts`, even if they are fewer.
pub fn share(count: u64, part: u32, parts: u32) -> u64 {
    let before = |part: u32| count * u64::from(part) / u64::from(parts);
    before(part + 1) - before(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_even_and_add_up() {
        let shares =
            |count| (0..ROUNDS).map(|round| share(count, round, ROUNDS)).collect::<Vec<_>>();
        assert_eq!(shares(3), [0, 0, 0, 1, 0, 0, 1, 0, 0, 1]);
        assert_eq!(shares(25), [2, 3, 2, 3, 2, 3, 2, 3, 2, 3]);
    }
}
