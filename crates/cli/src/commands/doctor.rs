use itertools::Itertools;
use pqshake_algorithms::{Catalogue, Code, Role};
use pqshake_command::{find_module, nginx};
use pqshake_model::{
    Cell, CongestionControl, Flush, Keyword, Network, Result, TcpProfile, TlsSetup, Tools,
};
use pqshake_plan::{Definitions, RecordingBudget};
use pqshake_report::Section;
use pqshake_results::{Environment, Table, Value};

use crate::Console;

use crate::printer::OutputFlags;

const EXAMPLES: &str = "Examples:
  pqshake doctor";

/// Show what this machine can run, and how to fix what it cannot
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    #[command(flatten)]
    output: OutputFlags,
}

/// What was tried, and what came of it or what to do about it.
type Check = (String, Result<String, String>);

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let tools = console.tools();
    let environment = pqshake_runner::this_environment();
    let tls = TlsSetup { flush: Flush::Push, ..TlsSetup::new("X25519MLKEM768", "mldsa44") };
    let mut checks = vec![
        ("sim".into(), handshake(&tls, console)),
        ("vector code".into(), vector_code()),
        ("tuned curves".into(), tuned_curves()),
    ];
    checks.extend(kernel_checks(&Cell::new(tls, Network::ideal())));

    let ns3 = pqshake_ns3::Installation::find(tools)
        .map(|found| format!("ns-3 {}; its program is compiled on first use", found.version));
    checks.push(("ns3".into(), ns3.map_err(|error| error.0)));

    let nginx = nginx::Installation::find(tools).and_then(|nginx| {
        nginx
            .check_post_quantum()
            .map(|()| format!("nginx {} on OpenSSL {}", nginx.version, nginx.openssl))
    });
    checks.push(("nginx".into(), nginx.map_err(|error| error.0)));
    let module = find_module(tools).map(|path| path.display().to_string());
    checks.push(("provider module".into(), module.map_err(|error| error.0)));

    let format = arguments.output.format;
    let row = |(name, outcome): &Check| {
        let status = if outcome.is_ok() { "ok" } else { "unavailable" };
        // For people, a fix goes below the table, where it can be wrapped.
        let detail = outcome
            .as_deref()
            .unwrap_or_else(|fix| if format.is_data() { fix } else { "see below" });
        vec![("check", Value::text(name)), ("status", status.into()), ("detail", detail.into())]
    };
    let fix = |(name, outcome): &Check| outcome.as_ref().err().map(|fix| format!("{name}: {fix}."));
    let version =
        |name: &str| environment.versions.get(name).map(|version| format!("{name} {version}"));
    let Environment { cpu, cores, os, kernel, .. } = &environment;
    let versions = ["pqshake", "openssl", "liboqs"].into_iter().filter_map(version).join(", ");
    let section = Section {
        caption: vec![format!("{cpu}, {cores} cores, {os}, kernel {kernel}"), versions],
        findings: checks.iter().filter_map(fix).collect(),
        table: Table::from_named(checks.iter().map(row)),
        ..Section::default()
    };
    arguments.output.printer(console).print(vec![section])
}

fn handshake(tls: &TlsSetup, console: &dyn Console) -> Result<String, String> {
    let (definitions, budget) = (Definitions::built_in(), RecordingBudget::Exactly(2));
    let setups = [tls.clone().into()];
    let recorded =
        pqshake_runner::record_fresh(&setups, &definitions, budget, &Tools::default(), console);
    let recording = recorded.and_then(|mut recorded| recorded.recordings.remove(&setups[0]));
    recording
        .unwrap_or(Err("it was interrupted".into()))
        .map(|_| "a post-quantum handshake was recorded and verified".into())
}

fn vector_code() -> Result<String, String> {
    let catalogue = Catalogue::built_in();
    let all = || catalogue.listed(Role::Group).chain(catalogue.listed(Role::Sig));
    match catalogue.find(Role::Group, "mlkem768@liboqs").map(|group| group.code) {
        Ok(Code::Vector) => {
            let vector = all().filter(|algorithm| algorithm.code == Code::Vector).count();
            Ok(format!("{vector} of {} algorithms use it; see `pqshake list`", all().count()))
        }
        Err(_) => Err("this build lacks the libraries that have it; for them, build without \
                       --no-default-features"
            .into()),
        Ok(_) => Err(
            "this processor shows no AVX2, so post-quantum times will be several times a recent \
             server's; in a virtual machine, pass the host's processor through"
                .into(),
        ),
    }
}

fn tuned_curves() -> Result<String, String> {
    match pqshake_pki::generic_curves() {
        [] => Ok("each NIST curve has code of its own".into()),
        _ => Err(pqshake_runner::GENERIC_CURVES.into()),
    }
}

fn kernel_checks(cell: &Cell) -> Vec<Check> {
    let attempt = |cell: Cell, detail: &str| {
        pqshake_kernel::try_namespaces(&cell).map(|()| detail.to_string()).map_err(|error| error.0)
    };
    // Every kernel has these two, so a failure is that of namespaces or TUN themselves.
    let basic = Cell { tcp: TcpProfile::Linux64, cc: CongestionControl::Reno, ..cell.clone() };
    let engine = attempt(basic.clone(), "private namespaces and TUN devices work");
    if engine.is_err() {
        return vec![("kernel".into(), engine)];
    }
    let timers = attempt(Cell { tcp: TcpProfile::Linux, ..basic.clone() }, "today's SYN timers");
    let with_cc = |cc: &CongestionControl| {
        (format!("kernel --cc {cc}"), attempt(Cell { cc: *cc, ..basic.clone() }, ""))
    };
    [("kernel".into(), engine), ("kernel --tcp linux".into(), timers)]
        .into_iter()
        .chain(CongestionControl::ALL.iter().map(with_cc))
        .collect()
}
