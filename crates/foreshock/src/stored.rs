//! The files that Foreshock writes and reads again. Each is one JSON object that names its format's version.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, bail};
use foreshock_io::Location;
use foreshock_types::Profile;
use foreshock_types::forecast::{Calibration, Forecast};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::output;

/// A kind of stored file.
pub trait Stored: Serialize + DeserializeOwned {
    /// What it is called. It must be in `KINDS`.
    const KIND: &'static str;
    /// The command that writes it, and its flag for that.
    const COMMAND: &'static str = Self::KIND;
    const FLAG: &'static str = "--output";
    /// The newest format that this release reads.
    const FORMAT_VERSION: u32;

    /// A figure that an edit has made impossible, in words.
    fn impossible_figure(&self) -> Option<String> {
        None
    }

    /// Brings what an earlier release wrote up to date.
    fn migrate(&mut self) {}
}

impl Stored for Profile {
    const KIND: &'static str = "profile";
    const FORMAT_VERSION: u32 = Profile::FORMAT_VERSION;

    fn impossible_figure(&self) -> Option<String> {
        Profile::impossible_figure(self)
    }

    /// Conditions are matched by their text, in which release 0.1 left the constants.
    fn migrate(&mut self) {
        self.hide_constants();
    }
}

impl Stored for Forecast {
    const KIND: &'static str = "forecast";
    const FORMAT_VERSION: u32 = Forecast::FORMAT_VERSION;

    /// Release 0.1 stored no verdict.
    fn migrate(&mut self) {
        self.settle();
    }
}

impl Stored for Calibration {
    const KIND: &'static str = "calibration";
    const COMMAND: &'static str = "calibrate";
    const FORMAT_VERSION: u32 = Calibration::FORMAT_VERSION;
}

/// A top-level key that gives a file away, and what such a file is. The first that matches holds.
const KINDS: [(&str, &str); 7] = [
    ("Event", "Spark event log"),
    ("totals", "report of `foreshock inspect`"),
    ("left_out", "report of `foreshock outlook`"),
    ("cached_logs", "cache of `foreshock outlook`"),
    ("duration_s", "forecast"),
    ("tables", "profile"),
    ("runs", "calibration"),
];

/// Reads a stored file, and says what it is if it is something else.
pub fn load<T: Stored>(location: &Location) -> Result<T> {
    let kind = T::KIND;
    let remedy = format!("`foreshock {} {} FILE` writes one", T::COMMAND, T::FLAG);
    if location.is_dir()? {
        bail!("{location} is a folder, not a {kind}: {remedy}");
    }
    // Only the first value is read, so an event log of many gigabytes is turned away at its first line.
    let text = BufReader::new(foreshock_io::decode_text(location.open()?.reader()?));
    let mut values = serde_json::Deserializer::from_reader(text).into_iter::<Box<RawValue>>();
    let object = match values.next() {
        None => bail!("{location} is empty, not a {kind}: {remedy}"),
        Some(Err(error)) if error.is_io() => return Err(error).with_context(|| format!("cannot read {location}")),
        Some(Err(error)) => bail!("{location} is not a {kind}, or is damaged (as JSON: {error}): {remedy}"),
        Some(Ok(object)) => object,
    };
    let keys: BTreeMap<String, &RawValue> = serde_json::from_str(object.get()).unwrap_or_default();
    match KINDS.iter().find(|(key, _)| keys.contains_key(*key)) {
        Some((_, found)) if *found == kind => {}
        Some((_, found)) => bail!("{location} is a {found}, not a {kind}: {remedy}"),
        None => bail!("{location} is not a {kind}: {remedy}"),
    }
    match keys.get("format_version").and_then(|version| version.get().parse::<u32>().ok()) {
        None | Some(0) => bail!("{location} names no `format_version`, as every {kind} does: {remedy}"),
        Some(version) if version > T::FORMAT_VERSION => bail!(
            "{location} is a {kind} in format {version}, and this release reads up to {}: upgrade Foreshock",
            T::FORMAT_VERSION
        ),
        Some(_) if values.next().is_some() => bail!("{location} holds more than one {kind}, or is damaged: {remedy}"),
        Some(_) => {
            let mut value: T =
                serde_json::from_str(object.get()).with_context(|| format!("{location} is a damaged {kind}"))?;
            value.migrate();
            match value.impossible_figure() {
                Some(figure) => bail!("in {location}, {figure}, which cannot be: correct it, or {remedy}"),
                None => Ok(value),
            }
        }
    }
}

/// Writes a plan file, without its secrets, its text constants and the values of its catalog's statistics.
pub fn save_plans(path: &Path, mut plans: serde_json::Value) -> Result<()> {
    foreshock_log::conceal_plans(&mut plans);
    if let Some(stored) = plans.get_mut("profile").filter(|profile| !profile.is_null()) {
        let mut profile: Profile = serde_json::from_value(stored.take()).context("the plans' profile is damaged")?;
        foreshock_data::conceal(&mut profile);
        *stored = serde_json::to_value(profile)?;
    }
    output::write(path, &output::json(&plans)?)
}

/// Writes a stored file whole or not at all.
pub fn save(path: &Path, value: &impl Stored) -> Result<()> {
    output::write(path, &output::json(value)?)
}
