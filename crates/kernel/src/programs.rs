//! The other programs that run in one lab.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use pqshake_capture::{ClientId, server_address};
use pqshake_command::{Awaited, Launcher, Programs, RunningServer, Status, Surroundings};
use pqshake_model::{Cell, EngineError, Nanos, Outcome, Side, Sides};

use crate::endpoint::Workload;
use crate::lab::Lab;
use crate::side_log::{Ending, SideLog};
use crate::worker::Report;

#[derive(Default)]
pub(crate) struct LabPrograms {
    pub(crate) client: Option<Launcher>,
    pub(crate) server: Option<RunningServer>,
    /// How many handshakes the server takes at once, if that is limited.
    pub(crate) capacity: Option<usize>,
}

/// Why a handshake with another program gives no sample.
#[derive(Debug)]
pub(crate) enum Fault {
    /// The side, and what it did not do.
    Hung(Side, Awaited),
    Other(String),
}

impl Fault {
    pub(crate) fn never_connected() -> Self {
        Fault::Other(pqshake_command::NEVER_CONNECTED.into())
    }
}

impl LabPrograms {
    pub(crate) fn start(
        lab: &mut Lab,
        cell: &Cell,
        workload: &Workload,
        programs: &Programs,
    ) -> Result<Self, EngineError> {
        let (Workload::Tls(peers), mut launchers) =
            (workload, Sides::<Option<Launcher>>::default())
        else {
            return Ok(Self::default());
        };
        for (side, peer) in cell.setup().processes() {
            let surroundings = Surroundings {
                namespaces: Some(lab.namespaces(side)),
                nagle: cell.nagle,
                timeout: cell.timeout,
            };
            launchers[side] =
                Some(Launcher::new(programs.get(side, peer)?, peers.endpoints, surroundings)?);
        }
        let (address, new_socket) =
            (server_address(cell.network.ip), &mut || lab.socket_beside_server());
        let start = |launcher| RunningServer::start(launcher, address, peers, new_socket);
        let server = launchers.server.map(start).transpose()?;
        let capacity = server.as_ref().and_then(|server| server.try_capacity(new_socket));
        Ok(Self { client: launchers.client, server, capacity })
    }

    /// Reports each client's end as its log, until `is_over`.
    pub(crate) fn watch_clients(
        client: &Launcher,
        reports: &Sender<Report>,
        is_over: &AtomicBool,
    ) -> io::Result<()> {
        while !is_over.load(Ordering::Relaxed) {
            let Some(status) = client.next_status(Nanos::millis(50)).map_err(io::Error::other)?
            else {
                continue;
            };
            let ending = match () {
                () if status.is_success() => Ending::Done,
                () if status.was_stopped() => Ending::Cancelled,
                () => Ending::GaveUp(Outcome::Closed),
            };
            let id = ClientId(status.id);
            let log =
                SideLog { ending, cpu: Some(status.cpu), exit: Some(status), ..SideLog::default() };
            let _ = reports.send(Report::Log(id, Side::Client, log.into()));
        }
        Ok(())
    }

    /// With how the program at fault ended, and what it last wrote.
    pub(crate) fn explain(&self, fault: Fault, exit: Option<&Status>) -> EngineError {
        if let Some(Err(ended)) = self.server.as_ref().map(RunningServer::check_running) {
            return ended;
        }
        match (fault, &self.client, &self.server) {
            (Fault::Hung(Side::Client, expected), Some(client), _) => {
                client.explain_hang(expected, exit)
            }
            (Fault::Hung(_, expected), _, Some(server)) => server.explain_hang(expected),
            (Fault::Hung(side, _), ..) => {
                EngineError(format!("the {side} stopped within its handshake"))
            }
            (Fault::Other(problem), Some(client), _) => client.explain(&problem, exit),
            (Fault::Other(problem), _, Some(server)) => server.explain(&problem),
            (Fault::Other(problem), None, None) => EngineError(problem),
        }
    }
}
