//! One handshake under way. With another program on a side, its packets say how far it has come.

use pqshake_command::{Awaited, TIMEOUT};
use pqshake_model::{Cell, Nanos, PacketKind, Side, Sides};
use pqshake_tls::client_finished_on_wire;

use crate::endpoint::Workload;
use crate::programs::Fault;
use crate::relay::TappedPacket;
use crate::schedule::SampleId;
use crate::side_log::{Ending, SideLog};
use crate::tap::Tap;

/// A server's process gets this long to finish with a connection before that is reset.
const LINGER: Nanos = Nanos::millis(5);
const REVIEW_EVERY: Nanos = Nanos::millis(250);

pub(crate) struct Attempt {
    pub(crate) id: SampleId,
    pub(crate) lab: usize,
    pub(crate) began: Nanos,
    /// When it is next to be reviewed.
    pub(crate) deadline: Nanos,
    pub(crate) logs: Sides<Option<Box<SideLog>>>,
    /// The tapped packets, once the attempt has been ended.
    pub(crate) packets: Option<Vec<TappedPacket>>,
    pub(crate) fault: Option<Fault>,
}

pub(crate) enum Review {
    Again(Nanos),
    End,
    Fail(Fault),
}

impl Attempt {
    /// For a workload with another program. `tapped` are the packets so far.
    pub(crate) fn review(
        &self,
        cell: &Cell,
        workload: &Workload,
        tapped: &[TappedPacket],
        now: Nanos,
    ) -> Review {
        let client = self.logs.client.as_deref();
        let Some(called) = tapped.first().map(|first| first.read) else {
            return match client {
                Some(_) => Review::Fail(Fault::never_connected()),
                None if now > self.began + TIMEOUT => {
                    Review::Fail(Fault::Hung(Side::Client, Awaited::Address))
                }
                None => Review::Again(now + REVIEW_EVERY),
            };
        };
        let tap = Tap::of_tcp(tapped, Nanos::ZERO);
        let finished_end =
            match (workload.is_process(Side::Client), workload.is_process(Side::Server)) {
                (false, _) => client.map(|log| log.written.len()),
                (true, false) => self.logs.server.as_ref().map(|log| log.received.len()),
                (true, true) => client_finished_on_wire(&tap.stream(Side::Client, now)),
            };
        let arrived =
            finished_end.and_then(|end| tap.arrivals(Side::Client, cell).time_of(end as u32));
        let latest = tap.packets.iter().map(|packet| packet.arrived.unwrap_or(packet.sent)).max();
        let is_stuck = !tap.has_loss() && latest.is_some_and(|latest| now > latest + TIMEOUT);
        let last_to_write = tap.packets.iter().rfind(|packet| packet.kind() == PacketKind::Data);
        let awaited = last_to_write.map_or(Side::Client, |packet| packet.from.peer());
        // The time limit is the handshake's, and a client's process may need longer to exit.
        let limit = called + cell.timeout + arrived.map_or(Nanos::ZERO, |_| TIMEOUT * 2);
        match (client, arrived) {
            (Some(_), Some(arrived))
                if workload.is_process(Side::Server) && now >= arrived + LINGER =>
            {
                Review::End
            }
            (Some(_), Some(arrived)) if workload.is_process(Side::Server) => {
                Review::Again(arrived + LINGER)
            }
            (Some(log), None)
                if log.ending == Ending::Done
                    && finished_end.is_none()
                    && is_all_programs(workload)
                    && !tap.has_loss() =>
            {
                Review::Fail(Fault::Other("the client did not finish its handshake".into()))
            }
            (_, Some(_)) if is_stuck => Review::Fail(Fault::Hung(Side::Client, Awaited::Exit)),
            _ if is_stuck => Review::Fail(Fault::Hung(awaited, Awaited::Handshake)),
            _ if now > limit => Review::End,
            _ => Review::Again(now + REVIEW_EVERY),
        }
    }
}

fn is_all_programs(workload: &Workload) -> bool {
    Side::BOTH.into_iter().all(|side| workload.is_process(side))
}
