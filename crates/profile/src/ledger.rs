//! Charges one thread's CPU time to the task at hand.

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
pub(crate) struct Ledger(Rc<RefCell<Book>>);

struct Book {
    task: Task,
    since: Nanos,
    spent: [Nanos; Task::ALL.len()],
    /// When each task began, on the sampler's clock; `None` unless there is a sampler.
    history: Option<Vec<(Nanos, Task)>>,
}

impl Ledger {
    pub(crate) fn new(keeps_history: bool) -> Self {
        let history = keeps_history.then(Vec::new);
        Self(Rc::new(RefCell::new(Book {
            task: Task::Socket,
            since: thread_cpu_time(),
            spent: Default::default(),
            history,
        })))
    }

    /// Gives the task that this one follows.
    pub(crate) fn begin(&self, task: Task) -> Task {
        let (book, now) = (&mut *self.0.borrow_mut(), thread_cpu_time());
        book.spent[book.task as usize] += now - std::mem::replace(&mut book.since, now);
        if let (Some(history), Ok(time)) = (&mut book.history, ClockId::CLOCK_MONOTONIC.now()) {
            history.push((Duration::from(time).into(), task));
        }
        std::mem::replace(&mut book.task, task)
    }

    /// OpenSSL does each costly thing between one message and the next.
    pub(crate) fn note(&self, side: Side, message: Message) {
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
        Task::ALL
            .iter()
            .copied()
            .zip(self.0.borrow().spent)
            .filter(|(_, time)| *time > Nanos::ZERO)
            .collect()
    }

    pub(crate) fn total(&self) -> Nanos {
        self.0.borrow().spent.into_iter().sum()
    }

    pub(crate) fn take_history(&self) -> Vec<(Nanos, Task)> {
        self.0.borrow_mut().history.take().unwrap_or_default()
    }
}

/// A socket whose calls are a task of their own.
pub(crate) struct Metered<'a> {
    pub(crate) socket: &'a TcpStream,
    pub(crate) ledger: Ledger,
}

impl Metered<'_> {
    fn call<T>(&mut self, call: impl FnOnce(&mut &TcpStream) -> T) -> T {
        let interrupted = self.ledger.begin(Task::Socket);
        let outcome = call(&mut self.socket);
        self.ledger.begin(interrupted);
        outcome
    }
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.call(|socket| socket.read(buffer))
    }
}

impl Write for Metered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.call(|socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
