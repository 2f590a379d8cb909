//! The post-quantum libraries. Each file implements the traits of `primitive` for one of them.

#[cfg(feature = "all-algorithms")]
pub(crate) mod hqc;
#[cfg(feature = "all-algorithms")]
pub(crate) mod liboqs;
#[cfg(feature = "all-algorithms")]
pub(crate) mod pqclean;

/// Each library's name and version, for results to carry.
pub fn library_versions() -> Vec<(&'static str, String)> {
    vec![
        #[cfg(feature = "all-algorithms")]
        (hqc::NAME, hqc::VERSION.into()),
        #[cfg(feature = "all-algorithms")]
        (liboqs::NAME, liboqs::version()),
        #[cfg(feature = "all-algorithms")]
        (pqclean::NAME, pqclean::VERSIONS.into()),
    ]
}

#[cfg(all(test, feature = "all-algorithms"))]
mod tests {
    use super::{hqc, pqclean};

    #[test]
    fn the_versions_that_results_name_are_those_that_are_locked() {
        let lock = include_str!("../../../../Cargo.lock");
        let frozen = pqclean::VERSIONS.split(", ").filter_map(|each| each.split_once(' '));
        for (name, version) in frozen.chain([(hqc::NAME, hqc::VERSION)]) {
            assert!(
                lock.contains(&format!("name = \"{name}\"\nversion = \"{version}\"")),
                "{name}"
            );
        }
    }
}
