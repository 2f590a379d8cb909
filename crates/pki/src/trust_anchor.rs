//! Chains that a peer asks for by ID (draft-ietf-tls-trust-anchor-ids-06), and their properties in files.

use itertools::Itertools;
use mtcs::{CertificatePropertyList, Property, TrustAnchorId};
use pqshake_model::record::vector;

use crate::files::{certificate_pem, properties_pem};

/// In a pattern, the maximum of an arc that has none.
const UNBOUNDED: u8 = 0x80;

/// A certification path, and the IDs that select it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Path {
    /// Leaf first.
    pub chain: Vec<Vec<u8>>,
    pub anchor: TrustAnchorId,
    /// The patterns of the groups that hold the anchor: a minimum and a maximum for each arc.
    pub(crate) groups: Vec<Vec<u8>>,
    /// Whether it may go only to a peer that asks for it.
    pub(crate) needs_match: bool,
}

impl Path {
    /// `None` if the properties are damaged, or name no anchor.
    pub(crate) fn from_properties(properties: &[u8], chain: Vec<Vec<u8>>) -> Option<Self> {
        let list = CertificatePropertyList::parse(properties).ok()?;
        let groups = list.properties.iter().flat_map(|property| match property {
            Property::TrustAnchorGroups(patterns) => patterns.clone(),
            _ => Vec::new(),
        });
        Some(Self {
            chain,
            anchor: list.trust_anchor_id().filter(|id| id.as_bytes().len() < 256)?.clone(),
            groups: groups.collect(),
            needs_match: list.requires_trust_anchor_negotiation(),
        })
    }

    /// Whether an ID from a peer's `trust_anchors` extension selects it.
    pub fn matches(&self, id: &[u8]) -> bool {
        id == self.anchor.as_bytes() || self.groups.iter().any(|pattern| fits(pattern, id))
    }

    /// In the media type `application/pem-certificate-chain-with-properties`.
    pub(crate) fn pem(&self) -> String {
        let chain = self.chain.iter().map(|der| certificate_pem(der));
        let properties = self.properties().expect("IDs and patterns are short");
        [properties_pem(&properties)].into_iter().chain(chain).collect()
    }

    fn properties(&self) -> Option<Vec<u8>> {
        let groups: Option<Vec<_>> = self.groups.iter().map(|group| vector::<1>(group)).collect();
        let values = [
            Some(self.anchor.as_bytes().to_vec()),
            vector::<2>(&groups?.concat()).filter(|_| !self.groups.is_empty()),
            self.needs_match.then(Vec::new),
        ];
        let mut list = Vec::new();
        for (kind, value) in (0u16..).zip(values).filter_map(|(kind, value)| Some((kind, value?))) {
            list.extend(kind.to_be_bytes().into_iter().chain(vector::<2>(&value)?));
        }
        vector::<2>(&list)
    }
}

/// The pattern of the IDs that are like `first`, but for a last arc that may be any higher.
pub(crate) fn pattern_from(first: &TrustAnchorId) -> Vec<u8> {
    let arcs = arcs(first.as_bytes()).collect_vec();
    let maxima = arcs.iter().copied().dropping_back(1).chain([&[UNBOUNDED][..]]);
    arcs.iter().copied().interleave(maxima).flatten().copied().collect()
}

fn fits(mut pattern: &[u8], id: &[u8]) -> bool {
    // Arcs are in base 128 with no leading zeros, so a longer one is larger.
    let is_sorted = |low: &[u8], high: &[u8]| (low.len(), low) <= (high.len(), high);
    for arc in arcs(id) {
        let Some(min) = arcs(pattern).next() else { return false };
        let max = match &pattern[min.len()..] {
            [UNBOUNDED, ..] => &[UNBOUNDED][..],
            rest => arcs(rest).next().unwrap_or_default(),
        };
        if !is_sorted(min, arc) || (max != [UNBOUNDED] && !is_sorted(arc, max)) {
            return false;
        }
        pattern = &pattern[min.len() + max.len()..];
    }
    pattern.is_empty() && id.last().is_some_and(|byte| *byte < 0x80)
}

/// Each ends at a byte whose top bit is clear.
fn arcs(id: &[u8]) -> impl Iterator<Item = &[u8]> {
    id.split_inclusive(|byte| *byte < 0x80)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(dotted: &str) -> TrustAnchorId {
        dotted.parse().unwrap()
    }

    #[test]
    fn a_path_is_selected_by_its_anchor_or_a_late_enough_group_and_survives_a_file() {
        let groups = vec![pattern_from(&id("32473.1.2.1.200"))];
        let path =
            Path { chain: Vec::new(), anchor: id("32473.1.1.1.200"), groups, needs_match: true };
        for (dotted, selects) in [
            ("32473.1.1.1.200", true),
            ("32473.1.2.1.200", true),
            ("32473.1.2.1.20000", true),
            ("32473.1.2.1.199", false),
            ("32473.1.2.1.100", false),
            ("32473.1.2.2.200", false),
            ("32473.1.2.1", false),
            ("32473.1.2.1.200.1", false),
            ("32473.1", false),
        ] {
            assert_eq!(path.matches(id(dotted).as_bytes()), selects, "{dotted}");
        }
        assert_eq!(Path::from_properties(&path.properties().unwrap(), Vec::new()), Some(path));
    }
}
