//! Which style each algorithm has, and so each series that is named for one.

use std::collections::HashMap;

use itertools::Itertools;
use pqshake_model::without_variant;
use pqshake_results::{AlgorithmInfo, sha256};

use super::style::Style;

/// These have the style of their position, in every figure of every run. Only add to the end.
/// Each of the first two lines has all twelve colours.
const FIXED: &str = "\
    x25519 X25519MLKEM768 mlkem768 mlkem512 mlkem1024 secp256r1 hqc1 SecP256r1MLKEM768 hqc3 SecP384r1MLKEM1024 hqc5 secp384r1 \
    ecdsa-p256 rsa:2048 falcon512 mldsa65 mldsa87 mldsa44 slh-dsa-sha2-128s falcon1024 slh-dsa-sha2-128f ed25519 rsa:3072 ecdsa-p384 \
    secp521r1 kyber512 kyber768 kyber1024 bikel1 bikel3 \
    dilithium2 dilithium3 dilithium5 sphincssha2128fsimple sphincssha2128ssimple mayo1 frodo640aes bikel5 x448 sntrup761 \
    lightsaber saber firesaber ntru_hps2048509 ntru_hps2048677 ntru_hps4096821 ntru_hrss701 kyber90s512 kyber90s768 kyber90s1024 \
    hqc128-r3 hqc192-r3 hqc256-r3 p256_kyber512 p384_kyber768 p521_kyber1024";
/// The commonest rivals of a user's own scheme have this many of the first styles' colours.
const RIVALS: usize = 6;
pub(super) const DECLARED_MARK: char = '†';

/// A run's algorithms, by name. All variants of a swept scheme count as one.
#[derive(Debug, Default)]
pub(super) struct Algorithms(HashMap<String, Algorithm>);

#[derive(Debug)]
struct Algorithm {
    style: Style,
    is_declared: bool,
}

impl Algorithms {
    /// One that is not fixed has a style by the hash of its name, or the next that the run leaves free.
    pub(super) fn of(algorithms: &[AlgorithmInfo]) -> Self {
        let fixed = Vec::from_iter(FIXED.split_whitespace());
        let rivals = Vec::from_iter((0..RIVALS).map(Style::numbered));
        let stands_out = |style: &Style| {
            rivals.iter().all(|it| it.colour() != style.colour() && it.marker() != style.marker())
        };
        // The end of the table is left for those that are fixed later.
        let (best, rest): (Vec<_>, Vec<_>) =
            (Style::COUNT / 2..Style::COUNT).map(Style::numbered).partition(stands_out);
        let mut known: HashMap<String, Algorithm> = HashMap::new();
        let named = algorithms.iter().map(|info| (without_variant(&info.name), info));
        for (name, info) in named.sorted_by_key(|it| it.0).dedup_by(|a, b| a.0 == b.0) {
            let style = match fixed.iter().position(|known| *known == name) {
                Some(number) => Style::numbered(number),
                None => {
                    let hash = usize::from_str_radix(&sha256(name.as_bytes())[..6], 16);
                    let (before, after) = best.split_at(hash.unwrap_or(0) % best.len());
                    let is_free = |style: &&Style| known.values().all(|it| it.style != **style);
                    *after.iter().chain(before).chain(&rest).find(is_free).unwrap_or(&after[0])
                }
            };
            let is_declared = info.is_declared();
            known.insert(name.into(), Algorithm { style, is_declared });
        }
        Self(known)
    }

    /// The algorithms among the words of a name such as `mlkem768 + mldsa44, flush push`.
    pub(super) fn within<'a>(&self, name: &'a str) -> Vec<&'a str> {
        let words = name.split(' ').map(|word| without_variant(word.trim_end_matches(',')));
        words.filter(|word| self.0.contains_key(*word)).collect()
    }

    pub(super) fn has_declared(&self, name: &str) -> bool {
        self.within(name).iter().any(|word| self.0[*word].is_declared)
    }

    /// The style of each name's algorithm, if each has one. Two names may share it.
    pub(super) fn own_styles(&self, names: &[String]) -> Option<Vec<Style>> {
        self.leads(names).into_iter().map(|lead| Some(self.0[lead?].style)).collect()
    }

    /// Each name's algorithm. Of a pair it is the one that the fewest other names share.
    fn leads<'a>(&self, names: &'a [String]) -> Vec<Option<&'a str>> {
        let uses = names.iter().flat_map(|name| self.within(name)).counts();
        let lead = |name: &'a String| self.within(name).into_iter().min_by_key(|word| uses[word]);
        names.iter().map(lead).collect()
    }

    /// A style for each series, no two alike.
    pub(super) fn styles(&self, names: &[String], has_lines: bool) -> Vec<Style> {
        let leads = self.leads(names);
        let has_variants = !leads.iter().flatten().all_unique();
        let mut styles: Vec<Option<Style>> = vec![None; names.len()];
        let is_free = |style: &Style, styles: &[Option<Style>]| {
            styles.iter().flatten().all(|other| {
                style.differs_from(*other) || (has_lines && !style.has_dashes_of(*other))
            })
        };
        // Variants are numbered by their names, and not by their order in this one figure.
        let rank = |index: usize| {
            let name = &names[index];
            (
                self.within(name).iter().map(|word| self.0[*word].style).collect_vec(),
                name.len(),
                name,
            )
        };
        let earlier = |index: usize| {
            (0..names.len())
                .filter(|it| leads[*it] == leads[index] && rank(*it) < rank(index))
                .count()
        };
        // Each algorithm takes its own style before any variant can.
        for index in (0..names.len()).sorted_by_cached_key(|index| earlier(*index)) {
            let own = leads[index].map(|word| self.0[word].style);
            let own = own.map(|own| if has_variants { own.variant(earlier(index)) } else { own });
            styles[index] = own.filter(|style| is_free(style, &styles));
        }
        for index in 0..names.len() {
            // Black comes late, since it is the classical baseline's.
            let spare = (1..12).chain([0]).chain(12..Style::COUNT).map(Style::numbered);
            let has_new_colour =
                |style: &Style| styles.iter().flatten().all(|it| it.colour() != style.colour());
            let mut spare = spare.clone().filter(has_new_colour).chain(spare);
            styles[index] = styles[index].or_else(|| spare.find(|style| is_free(style, &styles)));
        }
        (0..).zip(styles).map(|(index, style)| style.unwrap_or(Style::numbered(index))).collect()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// A name that starts with `my` is declared.
    pub(in crate::chart) fn algorithms(names: &str) -> Algorithms {
        let info = |name: &str| AlgorithmInfo {
            name: name.into(),
            role: "group".into(),
            kind: String::new(),
            level: 1,
            status: String::new(),
            implementation: String::new(),
            code: String::new(),
            parts: Vec::new(),
            sizes: None,
            origin: name
                .starts_with("my")
                .then(|| pqshake_results::SchemeOrigin::Declared([].into())),
        };
        Algorithms::of(&Vec::from_iter(names.split_whitespace().map(info)))
    }

    fn styles(run: &str, names: &[&str]) -> Vec<Style> {
        algorithms(run).styles(&Vec::from_iter(names.iter().map(|name| name.to_string())), false)
    }

    #[test]
    fn an_algorithm_keeps_its_style_whatever_its_company_and_its_place() {
        let alone = ["mlkem768", "mykem", "mldsa44"].map(|name| styles(name, &[name])[0]);
        let run = "x25519 mykem theirs mlkem768 ecdsa-p256 mldsa44";
        assert_eq!(styles(run, &["theirs", "mlkem768", "mykem"])[1..], alone[..2]);
        let pairs = [
            "x25519 + ecdsa-p256",
            "mlkem768 + ecdsa-p256",
            "mykem + ecdsa-p256",
            "x25519 + mldsa44",
        ];
        assert_eq!(styles(run, &pairs)[1..], alone);
        let [narrow, wide] = ["mlkem768, initcwnd 4", "mlkem768, initcwnd 20"];
        assert_eq!(styles(run, &[narrow, wide])[0], styles(run, &[wide, narrow])[1]);
        assert_eq!(styles("mykem[ciphertext=9] mykem[ciphertext=99]", &["mykem"]), [alone[1]]);
    }

    #[test]
    fn a_users_scheme_never_has_the_colour_or_marker_of_a_common_standard() {
        let hashed =
            (0..2000).map(|number| format!("kem{number}")).map(|name| styles(&name, &[&name])[0]);
        assert_eq!(std::collections::BTreeSet::from_iter(hashed).len(), 24);
        let common = "x25519 X25519MLKEM768 mlkem512 mlkem768 mlkem1024";
        for name in (0..200).map(|number| format!("mykem{number}")) {
            let run = format!("{name} {common}");
            let styles = styles(&run, &Vec::from_iter(run.split(' ')));
            assert!(styles.iter().map(|style| style.colour()).all_unique(), "{name}");
            assert!(styles.iter().map(|style| style.marker()).all_unique(), "{name}");
        }
    }

    #[test]
    fn variants_keep_the_colour_and_no_two_series_are_alike() {
        let own = (0..50).map(|number| format!("kem{number}")).join(" ");
        let run = format!("{FIXED} {own}");
        let variants = (0..8).map(|window| format!("mlkem768, initcwnd {window}"));
        let others = (0..12).map(|number| format!("network {number}"));
        let sets: [Vec<String>; 3] = [
            run.split_whitespace().map(String::from).collect(),
            variants.collect(),
            others.collect(),
        ];
        let [all, variants, others] = sets.map(|names| algorithms(&run).styles(&names, false));
        for styles in [&all, &variants, &others] {
            assert!(styles.iter().tuple_combinations().all(|(a, b)| a.differs_from(*b)));
        }
        assert!(variants[..3].iter().all(|style| style.colour() == all[2].colour()));
        assert!(others.iter().map(|style| style.colour()).all_unique());
        assert!(FIXED.split_whitespace().count() <= Style::COUNT / 2);
    }
}
