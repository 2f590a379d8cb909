//! The CPU time of a supervisor's processes.

use std::time::Duration;

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use pqshake_model::Nanos;
use procfs::process::Process;

#[derive(Debug, Clone, Default)]
pub(crate) struct CpuUsage {
    time: Nanos,
    /// Each process, with the page faults of the children that it has waited for.
    processes: Vec<(i32, u64)>,
}

impl CpuUsage {
    pub(crate) fn below(supervisor: Pid) -> Self {
        let (mut usage, mut unvisited) = (Self::default(), children(supervisor.as_raw()));
        while let Some(pid) = unvisited.pop() {
            let time = clock_getcpuclockid(Pid::from_raw(pid)).and_then(|clock| clock.now());
            let stat = Process::new(pid).and_then(|process| process.stat());
            if let (Ok(time), Ok(stat)) = (time, stat) {
                usage.time += Duration::from(time).into();
                usage.processes.push((pid, stat.cminflt));
            }
            unvisited.extend(children(pid));
        }
        usage.processes.sort_unstable();
        usage
    }

    pub(crate) fn threads(&self) -> Vec<Pid> {
        let tasks =
            self.processes.iter().filter_map(|(pid, _)| Process::new(*pid).ok()?.tasks().ok());
        tasks.flatten().flatten().map(|task| Pid::from_raw(task.tid)).collect()
    }

    /// `None` if a process has come or gone between, since Linux gives an ended one's time only in ticks.
    pub(crate) fn since(&self, before: &Self) -> Option<Nanos> {
        (!self.processes.is_empty() && self.processes == before.processes)
            .then(|| self.time - before.time)
    }
}

fn children(pid: i32) -> Vec<i32> {
    let tasks =
        Process::new(pid).and_then(|process| process.tasks()).into_iter().flatten().flatten();
    tasks.flat_map(|task| task.children().unwrap_or_default()).map(|child| child as i32).collect()
}
