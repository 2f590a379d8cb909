//! An issuance log that holds one certificate. All its other entries are null, as the draft allows,
//! so a subtree of millions takes a few hundred hashes to build, and its proofs have their true size.

use mtcs::{HASH_SIZE, Subtree, leaf_hash, node_hash};

pub(crate) type Hash = [u8; HASH_SIZE];

/// A CA's first log.
pub(super) const LOG_NUMBER: u16 = 1;
/// Landmark 1 ends just before the certificate's predecessor, and this one with its subtree.
pub(super) const LANDMARK_NUMBER: u64 = 2;
/// No extensions, and the type `null_entry`.
const NULL_ENTRY: [u8; 4] = [0; 4];

/// The subtree that begins with the entry at `index`, and the proof that it holds that entry.
pub(super) struct Inclusion {
    pub(super) subtree: Subtree,
    pub(super) proof: Vec<Hash>,
    pub(super) subtree_hash: Hash,
}

impl Inclusion {
    /// A subtree's first entry has its longest proof, which most others' match (RFC 9162, section 2.1.3.1).
    pub(super) fn of(entry_hash: Hash, index: u64, entries: u64) -> Self {
        let sizes = std::iter::successors(Some(entries), |size| (*size > 1).then(|| split(*size)));
        let siblings = sizes.filter(|size| *size > 1).map(|size| null_tree(size - split(size)));
        let mut proof: Vec<Hash> = siblings.collect();
        proof.reverse();
        let subtree_hash = proof.iter().fold(entry_hash, |left, right| node_hash(&left, right));
        Self { subtree: Subtree { start: index, end: index + entries }, proof, subtree_hash }
    }
}

/// The entries of a tree's left child.
fn split(entries: u64) -> u64 {
    entries.next_power_of_two() / 2
}

fn null_tree(entries: u64) -> Hash {
    if entries == 1 {
        return leaf_hash(&NULL_ENTRY);
    }
    let left = null_tree(split(entries));
    let right = if entries.is_power_of_two() { left } else { null_tree(entries - split(entries)) };
    node_hash(&left, &right)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// RFC 9162, section 2.1.1, over every entry.
    fn tree_hash(leaves: &[Hash]) -> Hash {
        match leaves {
            [only] => *only,
            _ => {
                let (left, right) = leaves.split_at(1 << (leaves.len() - 1).ilog2());
                node_hash(&tree_hash(left), &tree_hash(right))
            }
        }
    }

    #[test]
    fn the_subtree_is_that_of_all_its_entries_and_of_its_landmark() {
        let entry = leaf_hash(b"a certificate");
        for entries in (1..=70).chain([2_500u64]) {
            let index = entries.next_power_of_two();
            let Inclusion { subtree, proof, subtree_hash } = Inclusion::of(entry, index, entries);
            let mut leaves = vec![leaf_hash(&NULL_ENTRY); entries as usize];
            leaves[0] = entry;
            assert_eq!(subtree_hash, tree_hash(&leaves), "{entries}");
            let proven = mtcs::evaluate_inclusion_proof(&proof.concat(), index, &entry, subtree);
            assert_eq!(proven, Some(subtree_hash));
            assert_eq!(mtcs::covering_subtrees(index - 1, subtree.end).1, subtree);
        }
    }
}
