//! Interleaving: every candidate gets a turn in each round, so that drift hits all alike.

use pqshake_results::ROUNDS;

/// Each round and, within it, each candidate's number. Every round starts elsewhere, so that
/// no candidate always has the same place.
pub fn turns(candidates: usize) -> impl Iterator<Item = (u32, usize)> {
    (0..ROUNDS).flat_map(move |round| {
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
