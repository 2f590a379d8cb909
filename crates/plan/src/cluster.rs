//! Where a run is carried out, if not here.

use std::ffi::OsString;

use pqshake_model::{Invalid, Result, parse_count};
use pqshake_results::Shard;

use crate::layer::Layer;

#[derive(Debug)]
pub struct Cluster {
    pub shards: Option<usize>,
    /// The options that the user gave for `sbatch`.
    pub options: Vec<OsString>,
}

impl Cluster {
    pub(crate) fn named_in(layer: &Layer) -> Result<Option<Self>> {
        let scheduler = layer.one("on", |text| match text.eq_ignore_ascii_case("slurm") {
            true => Ok(()),
            false => Err(Invalid(format!(
                "{text:?} is not slurm; for any other scheduler, use --shard and merge"
            ))),
        })?;
        let shards = layer.one("shards", |text| parse_count(text, 1..=Shard::MAX_COUNT))?;
        let clash = ["shard", "record-only"].into_iter().find(|key| layer.get(key).is_some());
        match (scheduler, clash) {
            (None, _) if shards.is_some() => Err(layer
                .error("shards", "it goes with --on slurm; to run one part here, use --shard I/N")),
            (Some(()), Some(key)) => {
                Err(layer.error(key, "--on slurm does that itself; drop one of them"))
            }
            _ => Ok(scheduler.map(|()| Self { shards, options: Vec::new() })),
        }
    }
}
