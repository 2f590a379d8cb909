//! The figures that a run's axes allow, each with few enough things in it to be read.

mod bars;
mod curves;
mod flame;
mod maps;
pub(crate) mod provenance;
mod subject;
mod timeline;

use pqshake_results::{Results, ResultsError};

use crate::Chapter;
use subject::Subject;

const MAX_EXPERIMENTS: usize = 24;

pub(crate) fn chapters(results: &Results) -> Result<Vec<Chapter>, ResultsError> {
    let (experiments, mut chapters) = (&results.manifest.plan.experiments, Vec::new());
    // With many experiments, each gets fewer figures of a kind.
    let limit = if experiments.len() > 3 { 1 } else { 3 };
    for (index, experiment) in experiments.iter().enumerate().take(MAX_EXPERIMENTS) {
        let subject = Subject::new(results, index);
        let mut profiles = bars::profiles(results, index);
        profiles.extend(flame::flame_graphs(results, index));
        let groups = [
            ("Where the time goes", bars::phases(&subject, limit)),
            ("Against loss and RTT", curves::against_network(&subject, limit)),
            ("Heat maps", maps::heat_maps(&subject, limit)),
            ("Distributions", curves::distributions(&subject, limit)?),
            ("Size against time", Vec::from_iter(maps::size_against_time(&subject))),
            ("Packet by packet", timeline::timelines(&subject, limit.min(2))?),
            ("Operations", bars::operations(results, index)),
            ("Where the CPU time goes", profiles),
        ];
        if experiments.len() == 1 {
            chapters.extend(groups.map(|(title, figures)| Chapter::new(title, figures, vec![])));
        } else {
            let figures = groups.into_iter().flat_map(|(_, figures)| figures).collect();
            chapters.push(Chapter::new(format!("Experiment {}", experiment.name), figures, vec![]));
        }
    }
    chapters.retain(|chapter| !chapter.is_empty());
    Ok(chapters)
}
