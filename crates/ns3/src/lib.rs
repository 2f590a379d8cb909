//! The `ns3` engine: recorded handshakes over ns-3's point-to-point links and Wi-Fi.
//!
//! ns-3 is under the GPL, so it runs in a process of its own: the small C++ program in
//! `program/`, which is compiled on first use against the installed ns-3.

mod compile;
mod installation;
mod process;
mod protocol;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use installation::Installation;
use pqshake_model::{
    Capabilities, Cell, Engine, EngineError, Handshake, Invalid, Job, Nanos, Network, Observer,
    Settings, Sink, TcpProfile, Tools, TransportKind,
};
use process::Process;

/// Whatever ns-3 may leak from one simulation to the next goes with its process.
const SAMPLES_PER_PROCESS: u64 = 5000;

/// How the program departs from ns-3's defaults.
const CHANGES: [(&str, &str); 11] = [
    ("ns3::TcpSocket::SndBufSize", "4 MiB, to which Linux's grows"),
    ("ns3::TcpSocket::RcvBufSize", "6 MiB, to which Linux's grows"),
    ("ns3::TcpSocketState::EnablePacing", "the cell's pacing"),
    ("ns3::TcpSocket::SegmentSize", "the MTU less 52, or less 72 with IPv6"),
    ("ns3::TcpSocket::InitialCwnd", "the cell's initcwnd and client_initcwnd"),
    ("ns3::TcpSocket::TcpNoDelay", "true unless the cell has nagle"),
    ("ns3::TcpL4Protocol::SocketType", "TcpCubic, TcpLinuxReno or TcpBbr, by the cell's cc"),
    ("queue disc", "none, instead of FqCoDel"),
    ("routing", "static, with the cell's version of IP only"),
    (
        "point-to-point",
        "the cell's rates, delay, MTU and drop-tail queue; a 2-byte header; loss at the receiver",
    ),
    (
        "Wi-Fi",
        "YansWifiPhy, AdhocWifiMac, IdealWifiManager, Friis loss, constant-speed delay, the cell's MTU",
    ),
];

/// Each thread that runs jobs borrows one process, so there is one per core at most.
pub struct Ns3 {
    tools: Tools,
    compiled: OnceLock<Result<(Installation, PathBuf), EngineError>>,
    idle: Mutex<Vec<Process>>,
}

impl Ns3 {
    pub fn new(tools: &Tools) -> Self {
        Self { tools: tools.clone(), compiled: OnceLock::new(), idle: Mutex::default() }
    }

    /// The version, and every default that results depend on or that is changed.
    fn settings(&self) -> Result<Settings, EngineError> {
        let process = self.borrow()?;
        let mut settings = process.defaults.clone();
        self.idle().push(process);
        settings.extend(CHANGES.map(|(name, value)| (name.into(), value.into())));
        settings.insert("version".into(), self.compiled()?.0.version.clone());
        Ok(settings)
    }

    fn compiled(&self) -> Result<&(Installation, PathBuf), EngineError> {
        let build = || {
            let installation = Installation::find(&self.tools)?;
            compile::cached_program(&installation, &self.tools)
                .map(|program| (installation, program))
        };
        self.compiled.get_or_init(build).as_ref().map_err(EngineError::clone)
    }

    fn borrow(&self) -> Result<Process, EngineError> {
        let idle = self.idle().pop();
        idle.map_or_else(|| Process::start(&self.compiled()?.1, process::REPLY_TIMEOUT), Ok)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Process>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Engine for Ns3 {
    fn capabilities(&self) -> Capabilities {
        let axes = "engine rtt delay loss rate down-rate up-rate ip wifi distance mtu queue initcwnd \
                    client-initcwnd cc pacing nagle drop client-cpu-scale server-cpu-scale timeout \
                    client-device server-device";
        Capabilities { axes, activity: "Running ns-3", is_slow: true, writes_captures: true }
    }

    /// If the program cannot be built, each cell fails with the reason.
    fn program(&self, _cell: &Cell, observer: &dyn Observer) -> Option<(&'static str, Settings)> {
        let _compiling = observer.begin("Preparing ns-3", 1);
        Some(("ns3", self.settings().ok()?))
    }

    fn check_values(&self, cell: &Cell) -> Result<(), Invalid> {
        const WIFI_MTU: u32 = 2296;
        if cell.tls.transport == TransportKind::Quic {
            return Err(Invalid::new(
                "ns-3 has no QUIC; use --engine sim or kernel, or --transport tcp",
            ));
        }
        let network = &cell.network;
        let plain = Network {
            name: network.name.clone(),
            ip: network.ip,
            mtu: network.mtu,
            wifi: network.wifi,
            ..Network::ideal()
        };
        let is_wifi = network.wifi.is_some();
        let refusals = [
            (
                network.jitter != Nanos::ZERO,
                "ns-3's links have no jitter; drop --jitter, or use --engine sim",
            ),
            (network.queue.counts_delayed, "ns-3 has no netem limit; use --queue"),
            (cell.tcp != TcpProfile::Linux, "ns-3 has SYN timers of its own; drop --tcp"),
            (
                is_wifi && (*network != plain || !cell.drops.is_empty()),
                "Wi-Fi makes its own delay, rate and loss; with --wifi, name only --distance, --ip and --mtu",
            ),
            (
                is_wifi && network.mtu > WIFI_MTU,
                "a Wi-Fi frame holds an MTU of 2296 at most; lower --mtu",
            ),
        ];
        refusals
            .into_iter()
            .find(|(applies, _)| *applies)
            .map_or(Ok(()), |(_, why)| Err(Invalid::new(why)))
    }

    fn round_trips(&self, jobs: &[Job<'_>]) -> Result<Vec<Option<u32>>, EngineError> {
        // Even with a delayed ACK's 200 ms, this is under ns-3's minimum RTO of a second.
        const RTT: Nanos = Nanos::millis(780);
        let count = |job: &Job| {
            let (cell, transcripts) = (job.cell.unhindered(RTT), &job.recording.transcripts);
            let typical =
                transcripts.iter().position(|each| each == job.recording.typical()).unwrap_or(0)
                    as u64;
            let mut trips = Err(EngineError("no sample came".into()));
            let probe = Job::new(&cell, job.recording, 0, typical..typical + 1);
            self.run(&[probe], &mut |handshake: Handshake| {
                trips = handshake.sample.round_trips(RTT)
            })?;
            trips.map(Some)
        };
        jobs.iter().map(count).collect()
    }

    fn run(&self, jobs: &[Job<'_>], sink: &mut dyn Sink) -> Result<(), EngineError> {
        for (number, job) in jobs.iter().enumerate() {
            // On an error the process is dropped, and the next job gets a new one.
            let mut process = self.borrow()?;
            process.send(protocol::batch(job))?;
            for index in job.samples.clone() {
                if sink.wants_to_stop() {
                    return Ok(());
                }
                let (sample, packets) = protocol::read_sample(job, index, &mut process)?;
                let transcript = job.recording.transcript_for(index);
                let wire = &job.recording.wires[transcript.wire];
                sink.take(Handshake {
                    job: number,
                    sample,
                    transcript,
                    wire,
                    packets: &packets,
                    captured: None,
                });
                process.samples_run += 1;
            }
            sink.end_job(number);
            if process.samples_run < SAMPLES_PER_PROCESS {
                self.idle().push(process);
            }
        }
        Ok(())
    }
}
