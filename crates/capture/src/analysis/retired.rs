//! Remembers the connections that are no longer followed, in bounded memory.

use std::collections::HashMap;
use std::hash::Hash;

/// Two generations of at most `GENERATION` entries, the newer first.
pub(super) struct Retired<K, V, const GENERATION: usize>([HashMap<K, V>; 2]);

impl<K, V, const GENERATION: usize> Default for Retired<K, V, GENERATION> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<K: Eq + Hash, V: Copy, const GENERATION: usize> Retired<K, V, GENERATION> {
    /// Looks up an entry, and moves it to the newer generation since it still has traffic.
    pub(super) fn get(&mut self, key: K) -> Option<V> {
        if let Some(recent) = self.0[0].get(&key) {
            return Some(*recent);
        }
        let older = *self.0[1].get(&key)?;
        self.insert(key, older);
        Some(older)
    }

    pub(super) fn insert(&mut self, key: K, value: V) {
        if self.0[0].len() >= GENERATION {
            self.0.swap(0, 1);
            self.0[0].clear();
        }
        self.0[0].insert(key, value);
    }
}
