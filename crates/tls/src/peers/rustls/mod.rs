//! rustls on AWS-LC, as a second TLS stack.

mod algorithms;
mod config;
mod primitives;
mod session;

pub use algorithms::has;
pub(crate) use config::Config;
pub use primitives::primitives;

pub const NAME: &str = "rustls";
pub const VERSIONS: &str = "0.23.49, on aws-lc-sys 0.48.0";

#[cfg(test)]
mod tests {
    #[test]
    fn the_versions_that_results_name_are_those_that_are_locked() {
        let lock = include_str!("../../../../../Cargo.lock");
        let (own, provider) = super::VERSIONS.split_once(", on ").unwrap();
        for (name, version) in [(super::NAME, own), provider.split_once(' ').unwrap()] {
            assert!(
                lock.contains(&format!("name = \"{name}\"\nversion = \"{version}\"")),
                "{name}"
            );
        }
    }
}
