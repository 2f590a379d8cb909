//! The layout of every `--help`: what the command does, examples, the common flags, and then the
//! rarer flags by topic.

use clap::{Arg, ArgAction, Command};

const TEMPLATE: &str = "{before-help}{usage-heading} {usage}{after-help}\n\n{all-args}";
const COMMON: &str = "Common options";
const OTHER: &str = "Other options";

/// The flags that each command shows first.
const COMMON_FLAGS: &[(&str, &str)] = &[
    ("run", "groups sigs network rtt loss rate engine samples out format"),
    ("probe", "hosts require cafile insecure groups transport samples out format"),
    ("advise", "cert network countries budget pki level out format"),
    ("study", "quick print-plan engine samples out format"),
    ("plot", "x y series panels where kind width out"),
    ("report", "section format columns out"),
    ("explain", "cell"),
    ("compare", "fail-above ignore relative statistic"),
    ("export", "format columns"),
    ("list", "format"),
    ("speed", "groups sigs samples out format"),
    ("profile", "groups sigs chain duration out"),
    ("analyze", "summary adoption per-server out format"),
    ("serve", "listen sigs groups root cert key transport duration"),
    ("certs", "sigs chain name out"),
    ("merge", "out"),
    ("verify", "quick groups sigs rtt loss samples"),
    ("doctor", "format"),
];

/// The headings of the other flags, in the order shown. A flag may also bring a heading of its own.
const TOPICS: &[(&str, &str)] = &[
    ("The advice", "audience resumed landmarks only"),
    ("Reaching the server", "sni cafile insecure starttls client-cert client-key proxy ipv4 ipv6"),
    ("Algorithms", "groups sigs level control stack provider schemes"),
    ("The handshake", "transport handshake hello key-shares response flush alpn"),
    ("Certificates", "chain cert key name scts ocsp known-intermediates compress"),
    ("Merkle Tree Certificates (--chain mtc)", "cosigners cosigner-sig subtree"),
    ("The network", "network rtt delay jitter loss rate down-rate up-rate ip mtu queue netem"),
    ("The network", "offload trace up-trace drop wifi distance"),
    ("TCP and congestion control", "initcwnd client-initcwnd cc pacing tcp nagle"),
    ("QUIC (--transport quic)", "quic datagram initial-rtt amplification validation"),
    ("Other TLS software", "server client server-command server-config"),
    ("Other TLS software", "client-command client-config"),
    ("Slower machines", "client-device server-device client-cpu-scale server-cpu-scale"),
    ("Effort and time limits", "samples duration timeout offers pairs recordings recording-time"),
    ("Effort and time limits", "seed concurrency jobs"),
    ("Long runs and clusters", "dry-run resume record-only replay shard on shards"),
    ("What is reported", "from experiment speed metric baseline confidence"),
    ("Output", "out format columns per-host per-group label width pcap timelines"),
];

pub(super) fn arrange(program: Command) -> Command {
    with_examples_first(program)
        .mut_subcommands(|command| with_examples_first(with_headings(command)))
}

/// The long description is shown as text before the help, since clap would otherwise give each
/// flag three lines.
fn with_examples_first(command: Command) -> Command {
    let about = command.get_long_about().or(command.get_about()).cloned().unwrap_or_default();
    command.before_help(about).help_template(TEMPLATE)
}

fn with_headings(command: Command) -> Command {
    let common = COMMON_FLAGS.iter().find(|(name, _)| *name == command.get_name());
    let common = common.map_or("", |(_, flags)| flags);
    let flags = command.get_arguments().filter(|flag| !flag.is_positional());
    let mut places = Vec::from_iter(flags.map(|flag| (flag.get_id().clone(), place(flag, common))));
    places.sort_by_key(|(_, place)| *place);

    let help = Arg::new("help").short('h').long("help").action(ArgAction::HelpShort);
    let help = help.help("Print help").help_heading(COMMON).display_order(places.len());
    let mut command = command.disable_help_flag(true).arg(help);
    // clap shows headings in the order of their first flags, and `mut_arg` moves a flag to the end.
    for (order, (id, place)) in places.into_iter().enumerate() {
        command = command.mut_arg(id, |flag| {
            let flag = flag.display_order(order);
            match place {
                Place::Common { .. } => flag.help_heading(COMMON),
                Place::OwnHeading => flag,
                Place::Topic { topic, .. } => flag.help_heading(TOPICS[topic].0),
                Place::Other => flag.help_heading(OTHER),
            }
        });
    }
    command
}

/// In the order shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Common { position: usize },
    OwnHeading,
    Topic { topic: usize, position: usize },
    Other,
}

fn place(flag: &Arg, common: &str) -> Place {
    let position_in = |names: &str| names.split(' ').position(|name| flag.get_long() == Some(name));
    if let Some(position) = position_in(common) {
        return Place::Common { position };
    }
    if flag.get_help_heading().is_some() {
        return Place::OwnHeading;
    }
    let mut topics = TOPICS.iter().enumerate();
    topics
        .find_map(|(topic, (_, names))| Some(Place::Topic { topic, position: position_in(names)? }))
        .unwrap_or(Place::Other)
}
