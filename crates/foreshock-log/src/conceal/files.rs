//! The files that Foreshock has Spark make: plans, and recordings of a session.

use std::io::{BufRead, Write};

use anyhow::{Context, Result};
use foreshock_types::conceal::in_description;
use serde_json::Value;

use super::printed_plan;
use crate::secrets::Secrets;

fn redact(settings: Option<&mut Value>, secrets: &mut Secrets) {
    let Some(Value::Object(settings)) = settings else { return };
    let given = settings.iter().map(|(key, value)| (key.clone(), value.as_str().map(str::to_owned)));
    // A job's line of code is no setting, and its stage's name holds it too.
    let is_call = |(key, value): &(String, Option<String>)| {
        key == "callSite.short" && value.as_deref().and_then(foreshock_types::Location::of_call).is_some()
    };
    for (key, value) in secrets.redact_settings(given.filter(|setting| !is_call(setting)).collect()) {
        settings[&key] = value.into();
    }
}

fn each_text(value: &mut Value, edit: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_text(field, edit)),
        _ => {}
    }
}

/// Takes the secrets and the text constants out of a plan file.
pub fn conceal_plans(file: &mut Value) {
    let mut secrets = Secrets::default();
    redact(file.get_mut("settings"), &mut secrets);
    for query in file.get_mut("queries").and_then(Value::as_array_mut).into_iter().flatten() {
        redact(query.get_mut("settings"), &mut secrets);
        query.get_mut("description").into_iter().for_each(|text| each_text(text, &|text| *text = in_description(text)));
        if let Some(Value::String(plans)) = query.get_mut("explain") {
            *plans = printed_plan(&plans.replace("\r\n", "\n"));
            secrets.text(plans);
        }
    }
    each_text(file, &|text| secrets.known_values(text));
}

/// Copies an uncompressed event log without the secrets of its settings, which each job's events repeat.
pub fn redact_recording(log: impl BufRead, copy: &mut dyn Write) -> Result<()> {
    const WITH_SETTINGS: [&str; 4] = ["Spark Properties", "Hadoop Properties", "Properties", "modifiedConfigs"];
    let mut secrets = Secrets::default();
    for (number, line) in (1..).zip(log.lines()) {
        let mut line = line?;
        if WITH_SETTINGS.iter().any(|key| line.contains(&format!("\"{key}\":"))) {
            line = with_settings_redacted(&line, &WITH_SETTINGS, &mut secrets)
                .with_context(|| format!("line {number} is no event"))?;
        }
        secrets.known_values(&mut line);
        writeln!(copy, "{line}")?;
    }
    Ok(())
}

/// The rest of the event, such as a deep plan, is not parsed.
fn with_settings_redacted(event: &str, keys: &[&str], secrets: &mut Secrets) -> Result<String> {
    let fields: std::collections::BTreeMap<String, &serde_json::value::RawValue> = serde_json::from_str(event)?;
    let mut redacted = event.to_owned();
    for raw in keys.iter().filter_map(|key| fields.get(*key)) {
        let mut settings: Value = serde_json::from_str(raw.get())?;
        redact(Some(&mut settings), secrets);
        redacted = redacted.replacen(raw.get(), &settings.to_string(), 1);
    }
    Ok(redacted)
}
