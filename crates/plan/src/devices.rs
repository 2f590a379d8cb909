//! The tables under `[devices]`, and the cells that name them.

use std::path::Path;

use itertools::Itertools;
use pqshake_algorithms::{Catalogue, Role};
use pqshake_model::{
    ByOperation, Cell, Device, DeviceSpeed, Devices, Error, Invalid, Operation, OperationTime,
    PeerKind, Result, Side, parse_factor,
};
use pqshake_results::Plan;
use toml::Spanned;
use toml::de::DeValue;

use crate::source::Source;
use crate::{Layer, PlanFile, files};

const TIMES: &str = "[devices.NAME.times], and below it lines such as mlkem768.keygen = \"1.2ms\"";

/// A line or a `speed` file that gives times. At least one of them must be of a known algorithm.
#[derive(Debug, Clone)]
pub(crate) struct Timed {
    operations: Vec<(String, Operation)>,
    origin: String,
}

impl Source<'_> {
    pub(crate) fn devices(
        &self,
        tables: &Spanned<DeValue>,
        timed: &mut Vec<Timed>,
    ) -> Result<Devices> {
        const FORM: &str = "[devices.NAME], with scale or speed below";
        let mut devices = Devices::new();
        for (name, table) in self.entries(tables, FORM)? {
            let text = self.name(name.get_ref(), name.span())?;
            if text.eq_ignore_ascii_case(Device::THIS) || text.contains(',') {
                let problem = format!("{text:?} is taken or has a comma; choose another name");
                return Err(self.error(name.span(), problem));
            }
            let (mut device, mut written) = (DeviceSpeed::default(), ByOperation::new());
            for (key, value) in self.entries(table, FORM)? {
                let here = |problem| self.error(key.span(), problem);
                match key.get_ref().as_ref() {
                    "scale" => {
                        device.scale = Some(parse_factor(&self.scalar(value)?).map_err(here)?)
                    }
                    "speed" => {
                        let origin = self.scalar(value)?;
                        device.times = files::read_speed(Path::new(&origin))?;
                        let all = device
                            .times
                            .iter()
                            .flat_map(|(name, times)| times.keys().map(|it| (name.clone(), *it)));
                        timed.push(Timed { operations: all.collect(), origin });
                    }
                    "times" => self.times(value, "", &mut written, timed)?,
                    other => {
                        let known = ["scale", "speed", "times"];
                        return Err(here(Invalid::unknown("key of a device", other, known)));
                    }
                }
            }
            for (algorithm, times) in written {
                device.times.entry(algorithm).or_default().extend(times);
            }
            if device == DeviceSpeed::default() {
                return Err(self.error(name.span(), format!("{text} has no speed; write {FORM}")));
            }
            devices.insert(text, device);
        }
        Ok(devices)
    }

    /// A key is an algorithm, a dot and an operation, whether or not quotes make one word of that.
    fn times(
        &self,
        table: &Spanned<DeValue>,
        within: &str,
        times: &mut ByOperation<OperationTime>,
        timed: &mut Vec<Timed>,
    ) -> Result<()> {
        for (key, value) in self.entries(table, TIMES)? {
            let path = format!("{within}{}", key.get_ref());
            let (algorithm, operation) = path.rsplit_once('.').unwrap_or_default();
            match Operation::parse_loosely(operation) {
                Ok(operation) => {
                    let operations = vec![(algorithm.into(), operation)];
                    timed.push(Timed { operations, origin: self.line(key.span()) });
                    times.entry(algorithm.into()).or_default().insert(operation, self.time(value)?);
                }
                Err(_) if within.is_empty() && value.get_ref().is_table() => {
                    self.times(value, &format!("{path}."), times, timed)?
                }
                Err(_) if operation.is_empty() => {
                    return Err(
                        self.error(key.span(), format!("it names no operation; write {TIMES}"))
                    );
                }
                Err(problem) => return Err(self.error(key.span(), problem)),
            }
        }
        Ok(())
    }

    /// One time, or a table of percentiles.
    fn time(&self, value: &Spanned<DeValue>) -> Result<OperationTime> {
        let parse = |value| {
            self.scalar(value)?.parse().map_err(|why: Invalid| self.error(value.span(), why))
        };
        let Some(table) = value.get_ref().as_table() else {
            return parse(value).map(OperationTime::constant);
        };
        let known = OperationTime::PERCENTILES;
        let mut points = Vec::new();
        for (key, value) in table {
            let unknown =
                || Invalid::unknown("percentile", key.get_ref(), known.map(|each| each.0));
            let found = known.iter().find(|(name, _)| name == key.get_ref());
            points.push((found.ok_or_else(|| self.error(key.span(), unknown()))?.1, parse(value)?));
        }
        OperationTime::of_percentiles(points).map_err(|problem| self.error(value.span(), problem))
    }
}

/// With the times of its `speed` file written out, so that a saved plan needs no other file.
pub(crate) fn to_table(device: &DeviceSpeed) -> toml::Table {
    let mut times = toml::Table::new();
    for (algorithm, operations) in &device.times {
        for (operation, OperationTime(points)) in operations {
            let named = OperationTime::PERCENTILES.iter().filter_map(|(name, percent)| {
                let (_, time) = points.iter().find(|(each, _)| each == percent)?;
                Some((name.to_string(), format!("{}us", time.0 as f64 / 1e3).into()))
            });
            times.insert(format!("{algorithm}.{operation}"), toml::Table::from_iter(named).into());
        }
    }
    let scale = device.scale.map(|scale| ("scale".into(), scale.into()));
    scale.into_iter().chain((!times.is_empty()).then(|| ("times".into(), times.into()))).collect()
}

/// The devices with the catalogue's name for each algorithm. A `speed` file may hold others, of no use here.
pub(crate) fn with_known_names(file: &PlanFile, catalogue: &Catalogue) -> Result<Devices> {
    let is_only_a_signature =
        |name: &str| catalogue.has(Role::Sig, name) && !catalogue.has(Role::Group, name);
    let named = |name: &str, operation: Operation| {
        let role =
            if Role::Group.operations().contains(&operation) { Role::Group } else { Role::Sig };
        match catalogue.variants(role, name) {
            // No handshake makes a signing key.
            _ if operation == Operation::Keygen && is_only_a_signature(name) => Ok(Vec::new()),
            variants if variants.is_empty() => catalogue.find(role, name).map(|only| vec![only]),
            variants => Ok(variants),
        }
    };
    for Timed { operations, origin } in &file.timed {
        let found = operations.iter().map(|(name, operation)| named(name, *operation));
        if let Some(Err(problem)) = found.find_or_first(Result::is_ok) {
            return Err(Error::at(origin, problem));
        }
    }
    let mut devices = file.devices.clone();
    for device in devices.values_mut() {
        for (name, operations) in std::mem::take(&mut device.times) {
            for (operation, time) in operations {
                for algorithm in named(&name, operation).unwrap_or_default() {
                    device
                        .times
                        .entry(algorithm.name.clone())
                        .or_default()
                        .insert(operation, time.clone());
                }
            }
        }
    }
    Ok(devices)
}

/// Gives each cell's devices their scales.
pub(crate) fn settle(cells: &mut [Cell], layer: &Layer, devices: &Devices) -> Result<()> {
    for side in Side::BOTH {
        let key = format!("{side}-device");
        for cell in cells.iter_mut().filter(|cell| !cell.devices[side].is_this()) {
            let name = &cell.devices[side].name;
            let speed =
                devices.get(name).ok_or_else(|| layer.error(&key, unknown(name, devices)))?;
            if !speed.times.is_empty()
                && (&cell.client, &cell.server) != (&PeerKind::Own, &PeerKind::Own)
            {
                let problem = format!(
                    "the operations of {name} can be found only in handshakes between pqshake's own peers; \
                     use those, or a device that has only a scale"
                );
                return Err(layer.error(&key, problem));
            }
            cell.devices[side].scale = speed.scale.unwrap_or(1.0);
        }
    }
    Ok(())
}

/// Those of `devices` that the plan's cells name.
pub(crate) fn used_by(plan: &Plan, devices: &Devices) -> Devices {
    let cells = plan.cells.iter().cartesian_product(Side::BOTH);
    let names = cells.map(|(planned, side)| &planned.cell.devices[side].name).unique();
    names.filter_map(|name| Some((name.clone(), devices.get(name)?.clone()))).collect()
}

fn unknown(name: &str, devices: &Devices) -> Invalid {
    match devices.is_empty() {
        true => Invalid(format!(
            "there is no device {name:?}; define it in a plan file, as [devices.NAME] with scale = 40 below"
        )),
        false => {
            Invalid::unknown("device", name, devices.keys().map(|it| &**it).chain([Device::THIS]))
        }
    }
}
