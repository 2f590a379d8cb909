//! The supervisor's own process.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sched::{CloneFlags, setns};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, setsid};
use pqshake_model::Nanos;

use super::Namespaces;
use super::output::Output;
use super::protocol::{self, Invocation, Request, State, Status};

pub(super) fn main(channel: &OwnedFd, folder: &Path, namespaces: Option<Namespaces>) {
    // Under a session and a name of its own, it outlives a signal to pqshake's group or name.
    let _ = (setsid(), prctl::set_name(c"supervisor"));
    let _ = supervise(channel, namespaces);
    kill_descendants();
    let _ = std::fs::remove_dir_all(folder);
}

struct Process {
    id: u32,
    /// It holds a server's standard input open, since some servers end when that does.
    child: Child,
    started: Instant,
    outputs: [Output; 2],
    deadline: Option<Instant>,
    /// Why it was killed.
    killed: Option<State>,
}

/// Returns an error once the channel has closed.
fn supervise(channel: &OwnedFd, namespaces: Option<Namespaces>) -> io::Result<()> {
    // Orphans then become its children, even those that have left their session.
    prctl::set_child_subreaper(true)?;
    if let Some(Namespaces { user, network }) = namespaces {
        setns(user, CloneFlags::CLONE_NEWUSER)?;
        setns(network, CloneFlags::CLONE_NEWNET)?;
    }
    let ended = SigSet::from(Signal::SIGCHLD);
    let signals = SignalFd::with_flags(&ended, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
    let mut processes: Vec<Process> = Vec::new();
    loop {
        ended.thread_block()?;
        while let Some(status) = reap(&mut processes) {
            protocol::send(channel, &status)?;
        }
        let has_request = wait_for_event(channel, &signals, &processes)?;
        while signals.read_signal()?.is_some() {}
        processes.iter_mut().for_each(Process::watch);
        if has_request {
            // A program would inherit the mask.
            ended.thread_unblock()?;
            if let Some(status) = handle(protocol::receive(channel)?, &mut processes) {
                protocol::send(channel, &status)?;
            }
        }
    }
}

/// Returns whether the channel is readable.
fn wait_for_event(
    channel: &OwnedFd,
    signals: &SignalFd,
    processes: &[Process],
) -> io::Result<bool> {
    let pipes =
        processes.iter().flat_map(|process| &process.outputs).flat_map(|output| &output.pipe);
    let all = [channel.as_fd(), signals.as_fd()].into_iter().chain(pipes.map(AsFd::as_fd));
    let mut watched = Vec::from_iter(all.map(|fd| PollFd::new(fd, PollFlags::POLLIN)));
    let deadline = processes.iter().filter_map(|process| process.deadline).min();
    let wait = deadline.map(|time| time.saturating_duration_since(Instant::now()).into());
    match ppoll(&mut watched, wait, None) {
        Ok(_) | Err(nix::Error::EINTR) => Ok(watched[0].any() == Some(true)),
        Err(error) => Err(error.into()),
    }
}

fn handle(request: Request, processes: &mut Vec<Process>) -> Option<Status> {
    match request {
        Request::Start(id, invocation) => match Process::start(id, invocation) {
            Ok(process) => processes.push(process),
            Err(error) => {
                let (life, cpu, output) = Default::default();
                return Some(Status {
                    id,
                    state: State::NotStarted(error.to_string()),
                    life,
                    cpu,
                    output,
                });
            }
        },
        Request::Stop(id, grace) => {
            processes.iter_mut().find(|each| each.id == id)?.deadline =
                Some(Instant::now() + grace.into());
        }
        Request::Inspect(id) => {
            return Some(processes.iter_mut().find(|each| each.id == id)?.status(State::Running));
        }
    }
    None
}

/// Collects ended children until one is a process that it started.
fn reap(processes: &mut Vec<Process>) -> Option<Status> {
    loop {
        // SAFETY: all zeros is a valid `rusage`, and both outlive the call.
        let (pid, status, usage) = unsafe {
            let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
            (libc::wait4(-1, &raw mut status, libc::WNOHANG, &raw mut usage), status, usage)
        };
        let pid = (pid > 0).then(|| Pid::from_raw(pid))?;
        let Some(index) = processes.iter().position(|each| each.pid() == pid) else { continue };
        let mut process = processes.swap_remove(index);
        let is_server = process.child.stdin.is_some();
        let state =
            process.killed.take().unwrap_or_else(|| match WaitStatus::from_raw(pid, status) {
                Ok(WaitStatus::Exited(_, 0)) if is_server && !children().is_empty() => {
                    State::Daemonised
                }
                Ok(WaitStatus::Signaled(_, signal, _)) => State::Signalled(signal.to_string()),
                _ => State::Exited(libc::WEXITSTATUS(status)),
            });
        let time =
            |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let cpu = Nanos::from(time(usage.ru_utime) + time(usage.ru_stime));
        let status = Status { cpu, ..process.status(state) };
        let _ = killpg(pid, Signal::SIGKILL);
        return Some(status);
    }
}

impl Process {
    fn start(id: u32, invocation: Invocation) -> io::Result<Self> {
        let mut command = Command::new(&invocation.program);
        command.arg0(&invocation.words[0]).args(&invocation.words[1..]).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for (name, value) in &invocation.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        // A client goes without this hook, which takes a whole fork and would lengthen its life.
        if invocation.is_server {
            // SAFETY: prctl is one system call.
            unsafe { command.pre_exec(|| Ok(prctl::set_pdeathsig(Signal::SIGKILL)?)) };
            command.stdin(Stdio::piped());
        }
        let started = Instant::now();
        let mut child = command.spawn()?;
        let outputs = [child.stderr.take().map(Into::into), child.stdout.take().map(Into::into)];
        Ok(Self {
            id,
            child,
            started,
            outputs: outputs.map(Output::new),
            deadline: None,
            killed: None,
        })
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    fn watch(&mut self) {
        self.outputs.iter_mut().for_each(Output::read);
        let state = if self.outputs.iter().any(Output::is_flooded) {
            State::Flooded
        } else if self.deadline.take_if(|time| *time <= Instant::now()).is_some() {
            State::Stopped
        } else {
            return;
        };
        self.killed.get_or_insert(state);
        // It may have left its group.
        let _ = (killpg(self.pid(), Signal::SIGKILL), self.child.kill());
    }

    fn status(&mut self, state: State) -> Status {
        let life = self.started.elapsed().into();
        self.outputs.iter_mut().for_each(Output::read);
        let output = self.outputs.iter().map(Output::text).find(|text| !text.is_empty());
        Status { id: self.id, state, life, cpu: Nanos::ZERO, output: output.unwrap_or_default() }
    }
}

/// Each child that ends leaves its own children to this process. One of another user cannot be killed.
fn kill_descendants() {
    loop {
        let mut killed = Vec::new();
        for child in children() {
            let _ = killpg(child, Signal::SIGKILL);
            killed.extend(kill(child, Signal::SIGKILL).map(|()| child));
        }
        if killed.is_empty() {
            return;
        }
        for child in killed {
            let _ = waitpid(child, None);
        }
    }
}

fn children() -> Vec<Pid> {
    let all = procfs::process::all_processes().into_iter().flatten();
    let stats = all.filter_map(|process| process.ok()?.stat().ok());
    stats
        .filter(|stat| stat.ppid == Pid::this().as_raw())
        .map(|stat| Pid::from_raw(stat.pid))
        .collect()
}
