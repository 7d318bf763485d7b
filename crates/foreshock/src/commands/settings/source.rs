//! An argument that gives settings: a settings file, or an event log.

use std::path::Path;

use anyhow::{Result, bail};
use foreshock_io::Location;
use foreshock_settings::{SettingsFile, logged, write};
use foreshock_spark::conf::Conf;
use foreshock_types::forecast::Tuning;
use foreshock_types::{Environment, Run, Severity, SparkVersion};

use crate::commands::runs::SelectionArgs;
use crate::output;

pub enum Source {
    File(Box<SettingsFile>),
    Log(Box<Run>),
}

impl Source {
    /// Reads either, and warns of what it leaves open.
    pub fn read(location: &Location, selection: &SelectionArgs) -> Result<Self> {
        Ok(match settings_file(location)? {
            Some(file) => {
                file.warnings.iter().for_each(output::warn);
                Self::File(Box::new(file))
            }
            None => Self::Log(Box::new(selection.read(location)?)),
        })
    }
}

fn settings_file(location: &Location) -> Result<Option<SettingsFile>> {
    let is_history_server = location
        .as_web()
        .is_some_and(|url| ["/history/", "/api/v1/applications"].iter().any(|part| url.path().contains(part)));
    if is_history_server { Ok(None) } else { foreshock_settings::read(location) }
}

/// The environment that a settings file or an event log describes. A value that Spark would reject is an error, since
/// a forecast would silently take the default in its place.
///
/// Where a file names only a type of node, pass the final settings to `foreshock_settings::node::size`.
pub fn environment(location: &Location) -> Result<Environment> {
    let file = match Source::read(location, &SelectionArgs::default())? {
        Source::Log(run) => return Ok(logged::environment(&run)),
        Source::File(file) => file,
    };
    // Where the release is not known yet, the oldest one objects to the fewest keys.
    let version = file.environment.spark_version.unwrap_or(SparkVersion(2, 4, 0));
    for finding in foreshock_findings::settings::of_file(&file.name, &Conf::new(&file.environment.settings, version)) {
        let text = format!("{}: {}: {}", file.name, finding.message, finding.fix.unwrap_or_default());
        match finding.severity {
            Severity::Error => bail!(text),
            Severity::Warning => output::warn(text),
            Severity::Note => {}
        }
    }
    Ok(file.environment)
}

/// Writes the tuned settings for `--properties-file`, as an edit of `own` if that is a settings file.
pub fn write_properties(path: &Path, own: Option<&Location>, tuning: &Tuning) -> Result<()> {
    let text = match own.map(settings_file).transpose()?.flatten() {
        Some(file) => write::applied_to_file(&file, &tuning.settings, &tuning.chosen)?,
        None => write::applied_to_log(&tuning.settings, &tuning.chosen)?,
    };
    let text = tuning.spark_version.into_iter().fold(text, |text, version| write::for_release(&text, version));
    match write::holds_secrets(&text) {
        true => foreshock_io::write_privately(path, |file| Ok(file.write_all(text.as_bytes())?)),
        false => output::write(path, &text),
    }
}
