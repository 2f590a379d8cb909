use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use pqshake_algorithms::{Algorithm, Role};
use pqshake_model::{Chain, Error, Result, TlsSetup};
use pqshake_pki::{ChainSpec, Identity};
use pqshake_plan::{Definitions, Layer};
use pqshake_report::Section;
use pqshake_results::{Table, Value};
use pqshake_runner::thread_pool;
use pqshake_survey::probe::parse_host;

use super::values::{Providers, refuse_declared, select};
use crate::Console;
use crate::printer::OutputFlags;

const FILES: [&str; 3] = ["root.pem", "chain.pem", "key.pem"];
const EXAMPLES: &str = "Examples:
  pqshake certs --sigs mldsa65 --out certs
  pqshake certs --sigs falcon512 --name www.example.com --chain leaf --out falcon";

/// Write a test certificate chain and its key, for any signature
///
/// chain.pem and key.pem are for the server, and root.pem is for its clients. They last 90 days.
/// Merkle Tree Certificates follow a draft, draft-ietf-plants-merkle-tree-certs-07.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// The signature algorithm; see `pqshake list sigs`. Several get a folder each
    #[arg(long, alias = "sig", value_name = "NAMES", value_delimiter = ',', required = true)]
    sigs: Vec<String>,
    /// Where the files go. No existing file is overwritten
    #[arg(long, value_name = "DIR", default_value = "pqshake-certs")]
    out: PathBuf,
    /// Make a copy of this chain for each signature, with the same names and extensions but new keys. `--sigs same` keeps its key types
    #[arg(long, value_name = "FILE", conflicts_with = "name")]
    cert: Option<PathBuf>,
    #[command(flatten)]
    chain_flags: ChainFlags,
    #[command(flatten)]
    providers: Providers,
    #[command(flatten)]
    output: OutputFlags,
}

#[derive(clap::Args)]
pub(super) struct ChainFlags {
    /// leaf: one certificate. web: a leaf and an intermediate. mtc or mtc-landmark: a Merkle Tree Certificate. raw: a bare key. Or each level's signature from the root, as in 'mldsa87>mldsa65>sig' [default: web]
    #[arg(long)]
    chain: Option<Chain>,
    /// Signed certificate timestamps in the leaf [default: the chain's own]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=20))]
    scts: Option<u8>,
    /// Leave the intermediates out of the chain, and put them beside the root
    #[arg(long, value_name = "on|off", num_args = 0..=1, default_missing_value = "on")]
    known_intermediates: Option<String>,
    /// Cosignatures in an mtc certificate, the CA's own included [default: 2]
    #[arg(long, value_name = "N")]
    cosigners: Option<String>,
    /// The cosigners' signature, or sig for the leaf's [default: mldsa44]
    #[arg(long, value_name = "NAME")]
    cosigner_sig: Option<String>,
    /// Log entries in a Merkle Tree Certificate's subtree [default: 2500, but 4400000 for mtc-landmark]
    #[arg(long, value_name = "N")]
    subtree: Option<String>,
    /// The host names and addresses that the leaf is for
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = parse_host, default_value = "localhost,127.0.0.1,::1")]
    name: Vec<String>,
}

impl ChainFlags {
    /// Each of one server's identities has a number of its own, from 1.
    pub(super) fn issue(
        &self,
        sig: &Algorithm,
        number: u8,
        definitions: &Definitions,
    ) -> Result<Identity> {
        let mut layer = Layer::default();
        for (name, text) in [
            ("chain", self.chain.as_ref().map(Chain::to_string)),
            ("scts", self.scts.map(|count| count.to_string())),
            ("known-intermediates", self.known_intermediates.clone()),
            ("cosigners", self.cosigners.clone()),
            ("cosigner-sig", self.cosigner_sig.clone()),
            ("subtree", self.subtree.clone()),
        ] {
            text.iter().for_each(|text| layer.give(name, text));
        }
        let tls =
            TlsSetup { sig: sig.name.clone(), ..pqshake_plan::one_setup(&layer, definitions)? };
        refuse_declared("--chain", definitions.algorithms_of([&tls], []))?;
        let spec = ChainSpec::of(&tls, &definitions.catalogue, definitions.own.as_ref())
            .map_err(|problem| Error::at("--chain", problem))?
            .named(&self.name)
            .numbered(number);
        thread_pool(Some(1))?.install(|| spec.issue()).map_err(|error| Error::at(&sig.name, error))
    }
}

pub(super) fn execute(arguments: &Arguments, console: &dyn Console) -> Result<()> {
    let definitions = Definitions::with_chain(
        arguments.providers.catalogue(console)?,
        arguments.cert.as_deref(),
    )?;
    console.warn(definitions.own.iter().flat_map(|own| &own.warnings));
    let sigs = select(&definitions.catalogue, Role::Sig, &arguments.sigs)?;
    let folder_of = |sig: &Algorithm| match sigs.len() {
        1 => arguments.out.clone(),
        _ => arguments.out.join(sig.name.replace([':', '/'], "-")),
    };
    let mut paths = sigs.iter().flat_map(|sig| FILES.map(|file| folder_of(sig).join(file)));
    if let Some(taken) = paths.find(|path| path.symlink_metadata().is_ok()) {
        return Err(Error::at(
            "--out",
            format!("{} is there already; name a new folder", taken.display()),
        ));
    }
    let identities = sigs
        .iter()
        .map(|sig| arguments.chain_flags.issue(sig, 1, &definitions))
        .collect::<Result<Vec<_>, _>>()?;
    let mut rows = Vec::new();
    for (sig, identity) in sigs.iter().zip(identities) {
        let [root, chain, key] = FILES.map(|file| folder_of(sig).join(file));
        write_new(&root, &identity.root_pem(), 0o644)?;
        write_new(&chain, &identity.chain_pem(), 0o644)?;
        write_new(&key, &identity.credential.key_pem(), 0o600)?;
        let mut row = vec![
            ("sig", Value::text(&sig.name)),
            ("chain_bytes", identity.sent().iter().map(Vec::len).sum::<usize>().into()),
        ];
        row.extend(
            [("chain", chain), ("key", key), ("root", root)]
                .map(|(name, path)| (name, Value::text(path.display()))),
        );
        rows.push(row);
    }
    arguments
        .output
        .printer(console)
        .keeping_work()
        .print(vec![Section::of(Table::from_named(rows))])
}

pub(super) fn write_new(path: &Path, text: &str, mode: u32) -> Result<()> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true).mode(mode);
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = folder.and_then(|()| options.open(path)?.write_all(text.as_bytes()));
    written.map_err(|error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => {
            Error::Input(format!("{} is there already; name a new file", path.display()))
        }
        _ => Error::Failed(format!("cannot write {}: {error}", path.display())),
    })
}
