use pqshake_algorithms::{Algorithm, Kind, Role, Status};
use pqshake_model::{PRESETS, Preset, Result, Side};
use pqshake_report::{Format, Section};
use pqshake_results::{Table, Value};
use pqshake_study::{STUDIES, Study};

use super::values::Providers;
use crate::Console;
use crate::printer::OutputFlags;

const EXAMPLES: &str = "Examples:
  pqshake list groups
  pqshake list networks
  pqshake list sigs --format csv";

/// Show the names of the algorithms, networks and studies
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// groups: key exchanges for TLS. kems: those, and the ones that only `speed` can time. hybrids: every classical group with every KEM. sigs: signatures. networks: presets for --network. studies: papers for `pqshake study`
    #[arg(hide_possible_values = true)]
    what: Listing,
    #[command(flatten)]
    providers: Providers,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Listing {
    /// Key exchanges for TLS
    Groups,
    /// Those, and the ones that only `speed` can time
    Kems,
    /// Every classical group with every KEM, most of which the other lists leave out
    Hybrids,
    /// Signatures
    #[value(alias = "signatures")]
    Sigs,
    /// Presets for --network
    Networks,
    /// For `pqshake study`
    Studies,
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let catalogue = arguments.providers.catalogue(console)?;
    let fits_tls = |group: &&Algorithm| group.code_point.is_some();
    let listed = |role| {
        let is_declared = |each: &Algorithm| each.is_declared() && each.kind != Kind::Hybrid;
        catalogue.all(role).filter(move |each| each.is_listed || is_declared(each))
    };
    let section = |format| match arguments.what {
        Listing::Groups => algorithms(listed(Role::Group).filter(fits_tls), format),
        Listing::Kems => algorithms(listed(Role::Group), format),
        Listing::Hybrids => {
            let hybrids = catalogue.all(Role::Group).filter(|group| group.kind == Kind::Hybrid);
            algorithms(hybrids, format)
        }
        Listing::Sigs => algorithms(catalogue.all(Role::Sig), format),
        Listing::Studies => Section {
            table: Table::from_named(STUDIES.iter().filter_map(study_row)),
            ..Section::default()
        },
        Listing::Networks => Section {
            table: Table::from_named(PRESETS.iter().map(network_row)),
            legend: vec![
                "Loss and rate apply to each direction; an empty rate is unlimited.".into(),
            ],
            ..Section::default()
        },
    };
    let printer = arguments.output.printer(console);
    printer.print_either(|| section(Format::Csv).table, || vec![section(printer.format)])
}

fn algorithms<'a>(algorithms: impl Iterator<Item = &'a Algorithm>, format: Format) -> Section {
    let row = |algorithm: &Algorithm| {
        let known_sizes = algorithm.public_key_bytes.zip(algorithm.output_bytes);
        let (key_bytes, output_bytes) =
            known_sizes.or_else(|| pqshake_pki::measure_sizes(algorithm).ok()).unzip();
        let (key, output) = match (format.is_data(), algorithm.role) {
            (true, Role::Group) => ("public_key_bytes", "ciphertext_bytes"),
            (true, Role::Sig) => ("public_key_bytes", "signature_bytes"),
            (false, Role::Group) => ("key", "ciphertext"),
            (false, Role::Sig) => ("key", "signature"),
        };
        let mut row = vec![
            ("name", Value::text(&algorithm.name)),
            ("level", algorithm.level.into()),
            (key, key_bytes.into()),
            (output, output_bytes.into()),
            ("implementation", Value::text(&algorithm.implementation)),
            ("code", Value::text(pqshake_pki::code_of(algorithm))),
            ("status", Value::text(algorithm.status)),
        ];
        if format.is_data() {
            let note = (algorithm.status == Status::Superseded).then_some("for comparison only");
            row.extend([
                ("kind", Value::text(algorithm.kind)),
                ("code_point", algorithm.code_point.map(|number| format!("{number:#06x}")).into()),
                ("aliases", algorithm.aliases.join(" ").into()),
                ("note", note.into()),
            ]);
        }
        row
    };
    let legend = [
        "Sizes are in bytes, and a signature's is its longest. NAME@LIBRARY picks an implementation.",
        "level: NIST's category. A classical algorithm has that of its strength against classical attacks.",
        "Superseded algorithms are here for comparison only: do not deploy them.",
        "Sets: all, classical, hybrid, post-quantum, a status, level3 (exactly), level3+ and so on.",
        "Any classical group goes with any KEM, as in p384_bikel1. Those that only `list hybrids` shows are in no set.",
    ];
    Section {
        table: Table::from_named(algorithms.map(row)),
        legend: legend.map(String::from).into(),
        ..Section::default()
    }
}

fn network_row(preset: &Preset) -> Vec<(&'static str, Value)> {
    let network = preset.network();
    let mbit = |sender| network.rate_from(sender).map(|rate| rate.as_mbit()).into();
    vec![
        ("name", preset.name.into()),
        ("rtt_ms", network.rtt.as_ms().into()),
        ("loss_percent", network.loss.mean().0.into()),
        ("rate_mbit", mbit(Side::Server)),
        ("source", preset.source.into()),
        ("up_rate_mbit", mbit(Side::Client)),
        ("down_rate_mbit", mbit(Side::Server)),
    ]
}

fn study_row((name, plan): &(&str, &str)) -> Option<Vec<(&'static str, Value)>> {
    Some(vec![("name", Value::text(name)), ("title", Study::in_plan(plan).ok()??.title.into())])
}
