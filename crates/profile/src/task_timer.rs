//! Charges one thread's CPU time to its current task.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::rc::Rc;
use std::time::Duration;

use nix::time::ClockId;
use pqshake_model::record::{CERTIFICATE, CERTIFICATE_VERIFY, CLIENT_HELLO, SERVER_HELLO};
use pqshake_model::{Keyword, Nanos, Side, Task};
use pqshake_tls::{Message, thread_cpu_time};

#[derive(Clone)]
pub(crate) struct TaskTimer(Rc<RefCell<State>>);

struct State {
    task: Task,
    since: Nanos,
    spent: [Nanos; Task::ALL.len()],
    /// When each task began, on the sampler's clock; `None` unless there is a sampler.
    history: Option<Vec<(Nanos, Task)>>,
}

impl TaskTimer {
    pub(crate) fn new(keeps_history: bool) -> Self {
        let (history, spent) = (keeps_history.then(Vec::new), Default::default());
        let (task, since) = (Task::Socket, thread_cpu_time());
        Self(Rc::new(RefCell::new(State { task, since, spent, history })))
    }

    /// Begins a task, and returns the previous one.
    pub(crate) fn begin(&self, task: Task) -> Task {
        let (state, now) = (&mut *self.0.borrow_mut(), thread_cpu_time());
        state.spent[state.task as usize] += now - std::mem::replace(&mut state.since, now);
        if let (Some(history), Ok(time)) = (&mut state.history, ClockId::CLOCK_MONOTONIC.now()) {
            history.push((Duration::from(time).into(), task));
        }
        std::mem::replace(&mut state.task, task)
    }

    /// Each message shows which costly operation OpenSSL performs next.
    pub(crate) fn on_message(&self, side: Side, message: Message) {
        self.begin(match (side, message) {
            (Side::Server, Message::Read(CLIENT_HELLO)) => Task::Encapsulate,
            (Side::Client, Message::Read(SERVER_HELLO)) => Task::Decapsulate,
            (_, Message::Written(CERTIFICATE)) => Task::Sign,
            (_, Message::Read(CERTIFICATE)) => Task::VerifyChain,
            (_, Message::Read(CERTIFICATE_VERIFY)) => Task::VerifySignature,
            _ => Task::OtherTls,
        });
    }

    pub(crate) fn spent(&self) -> BTreeMap<Task, Nanos> {
        let spent = Task::ALL.iter().copied().zip(self.0.borrow().spent);
        spent.filter(|(_, time)| *time > Nanos::ZERO).collect()
    }

    pub(crate) fn total(&self) -> Nanos {
        self.0.borrow().spent.into_iter().sum()
    }

    pub(crate) fn take_history(&self) -> Vec<(Nanos, Task)> {
        self.0.borrow_mut().history.take().unwrap_or_default()
    }
}

/// A socket whose calls are charged to [`Task::Socket`].
pub(crate) struct TimedSocket<'a> {
    pub(crate) socket: &'a TcpStream,
    pub(crate) timer: TaskTimer,
}

impl TimedSocket<'_> {
    fn call<T>(&mut self, call: impl FnOnce(&mut &TcpStream) -> T) -> T {
        let interrupted = self.timer.begin(Task::Socket);
        let outcome = call(&mut self.socket);
        self.timer.begin(interrupted);
        outcome
    }
}

impl Read for TimedSocket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.call(|socket| socket.read(buffer))
    }
}

impl Write for TimedSocket<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.call(|socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
