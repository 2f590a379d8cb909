//! The labs that a campaign's jobs need.

use std::collections::HashMap;

use pqshake_command::Programs;
use pqshake_model::{Cell, EngineError, Job, Sides};

use crate::endpoint::Workload;
use crate::lab::{Lab, LabConfig, SocketSource};
use crate::programs::LabPrograms;
use crate::relay::Ends;

/// Each part goes to another thread, so each is a list of its own, with an entry for every lab.
#[derive(Default)]
pub(crate) struct Labs {
    /// For each job, its lab's index or why it has none.
    pub(crate) of_job: Vec<Result<usize, EngineError>>,
    pub(crate) ends: Vec<Ends>,
    pub(crate) listeners: Vec<Option<socket2::Socket>>,
    pub(crate) sockets: Vec<SocketSource>,
    pub(crate) programs: Vec<LabPrograms>,
}

impl Labs {
    pub(crate) fn build(jobs: &[Job], workloads: &[Workload], programs: &Programs) -> Self {
        let (mut labs, mut built) = (Self::default(), HashMap::new());
        for (Job { cell, .. }, workload) in jobs.iter().zip(workloads) {
            // A program is given one configuration, so only cells that agree on it can share a lab.
            let given = workload.has_process().then(|| (cell.setup(), cell.nagle, cell.timeout));
            let lab = built
                .entry((LabConfig::of(cell), given))
                .or_insert_with(|| labs.add(cell, workload, programs));
            labs.of_job.push(lab.clone());
        }
        labs
    }

    pub(crate) fn add(
        &mut self,
        cell: &Cell,
        workload: &Workload,
        programs: &Programs,
    ) -> Result<usize, EngineError> {
        let mut lab = Lab::build(LabConfig::of(cell))?;
        self.programs.push(LabPrograms::start(&mut lab, cell, workload, programs)?);
        let is_process = Sides::from_fn(|side| workload.is_process(side));
        self.ends.push(Ends { devices: lab.devices, is_process });
        self.listeners.push(lab.listener);
        self.sockets.push(lab.sockets);
        Ok(self.ends.len() - 1)
    }
}
