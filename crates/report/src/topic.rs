//! The parts of a report that can be printed alone.

use pqshake_results::analyses::Analyses;
use pqshake_results::{ResultsError, Table};

use crate::overview::overviews;
use crate::{Section, analyses, method};

pqshake_model::keywords! {
    Topic, "section" {
        Summary = "summary",
        Ranking = "ranking",
        Hybrid = "hybrid",
        Loss = "loss",
        Independence = "independence",
        Flush = "flush",
        Amplification = "amplification",
        Speed = "speed",
        Profile = "profile",
        Method = "method",
    }
}

impl Topic {
    /// For people; none if the results cannot say.
    pub fn sections(self, analyses: Analyses) -> Result<Vec<Section>, ResultsError> {
        let results = analyses.results;
        let experiments = 0..results.manifest.plan.experiments.len();
        let mut sections = match self {
            Topic::Summary => overviews(results),
            Topic::Speed => {
                experiments.filter_map(|index| crate::speed::overview(results, index)).collect()
            }
            Topic::Profile => {
                experiments.filter_map(|index| crate::profile::overview(results, index)).collect()
            }
            Topic::Method => vec![method::section(results)],
            _ => Vec::from_iter(analyses::section(self, analyses)?),
        };
        Section::mark_partial(&mut sections, results);
        Ok(sections)
    }

    /// For programs.
    pub fn table(self, analyses: Analyses) -> Result<Table, ResultsError> {
        Ok(match self {
            Topic::Summary => analyses.results.main_table(),
            Topic::Speed => analyses.results.speed_table(),
            Topic::Profile => analyses.results.profile_table(),
            Topic::Method => method::section(analyses.results).table,
            _ => analyses::table(self, analyses)?,
        })
    }

    /// What a run must have for it.
    pub fn needs(self) -> &'static str {
        match self {
            Topic::Summary | Topic::Method | Topic::Amplification => "a finished handshake",
            Topic::Ranking => "two groups or two signatures on one network",
            Topic::Hybrid => {
                "a hybrid beside one of its parts, as in --groups x25519,mlkem768,X25519MLKEM768"
            }
            Topic::Loss => "a cell at two rates of loss, as in --loss 0,5%",
            Topic::Independence => {
                "two groups by two signatures, as in --groups x25519,mlkem768 --sigs rsa:2048,mldsa44"
            }
            Topic::Flush => "a cell with two flush policies, as in --flush openssl,push",
            Topic::Speed => "a speed experiment",
            Topic::Profile => "a profile experiment",
        }
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Topic::Summary => "All results",
            Topic::Ranking => "Ranking",
            Topic::Hybrid => "What hybrids add",
            Topic::Loss => "Sensitivity to loss",
            Topic::Independence => "Independence of group and signature",
            Topic::Flush => "Gain from flushing",
            Topic::Amplification => "Amplification",
            Topic::Speed => "Primitives",
            Topic::Profile => "CPU profile",
            Topic::Method => "Method",
        }
    }
}
