//! Flags from the keys of a plan file.

use std::marker::PhantomData;

use clap::{Arg, ArgAction, ArgMatches, Command};
use pqshake_model::Shape;
use pqshake_plan::{Given, Key, Layer};

/// The keys that one command takes as flags, each with its help.
pub(super) trait KeySet {
    /// Whether the command runs each combination of its flags' values, so that its help marks them.
    const HAS_AXES: bool = true;

    fn keys() -> impl Iterator<Item = (&'static Key, &'static str)>;
}

pub(super) struct Flags<S>(pub(super) Layer, PhantomData<S>);

impl<S: KeySet> clap::Args for Flags<S> {
    fn augment_args(command: Command) -> Command {
        command.args(S::keys().map(|(key, help)| {
            let mark = if S::HAS_AXES && key.is_swept() { " [axis]" } else { "" };
            let flag = Arg::new(key.name).long(key.name).help(format!("{help}{mark}"));
            match key.shape {
                Shape::Switch => flag.action(ArgAction::SetTrue),
                Shape::Toggles => flag
                    .value_name("on,off")
                    .num_args(0..=1)
                    .default_missing_value("on")
                    .action(ArgAction::Append),
                // So that a negative value gets our message, which names the flag.
                Shape::One(value) => flag.value_name(value).allow_hyphen_values(true),
                Shape::List(value) => {
                    flag.value_name(value).allow_hyphen_values(true).action(ArgAction::Append)
                }
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<S: KeySet> clap::FromArgMatches for Flags<S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut layer = Layer::default();
        for (key, _) in S::keys() {
            let texts: Vec<String> = match key.shape {
                Shape::Switch => {
                    matches.get_flag(key.name).then(|| "true".into()).into_iter().collect()
                }
                _ => matches.get_many(key.name).into_iter().flatten().cloned().collect(),
            };
            if texts.iter().any(|text| text.starts_with("--")) {
                let message = format!("--{} needs a value\n", key.name);
                return Err(clap::Error::raw(clap::error::ErrorKind::InvalidValue, message));
            }
            if !texts.is_empty() {
                layer.set(key, Given::new(key, texts, format!("--{}", key.name)));
            }
        }
        Ok(Self(layer, PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
