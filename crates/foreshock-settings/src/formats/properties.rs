//! `spark-defaults.conf`: a Java properties file in UTF-8, with trimmed values (`Utils.getPropertiesFromFile`).

use anyhow::{Result, anyhow, ensure};
use java_properties::{LineContent, PropertiesIter};

use super::{Job, NO_SETTINGS};

/// Starts the comment in which `tune` names production's release, as no setting does.
pub const TUNED_FOR: &str = "# Tuned by Foreshock for Spark ";

/// One setting in a file.
pub struct Entry {
    /// The line on which it starts, from 1.
    pub line: usize,
    pub key: String,
    pub value: String,
}

pub fn entries(text: &str) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|error| {
            let line = error.line_number().unwrap_or(1);
            anyhow!("line {line} has a \\u without a character's code after it: write each backslash of a path twice")
        })?;
        if let LineContent::KVPair(key, value) = line.content() {
            entries.push(Entry { line: line.line_number(), key: key.clone(), value: value.trim().to_owned() });
        }
    }
    Ok(entries)
}

pub fn job(text: &str) -> Result<Job> {
    let entries = entries(text)?;
    let is_spark = |entry: &Entry| entry.key.to_ascii_lowercase().starts_with("spark.");
    ensure!(entries.is_empty() || entries.iter().any(is_spark), NO_SETTINGS);
    let spark_version = text.lines().find_map(|line| line.strip_prefix(TUNED_FOR)?.trim().parse().ok());
    let mut job = Job { spark_version, ..Job::default() };
    if entries.is_empty() {
        job.warnings.push("it sets nothing, so Spark's defaults hold".to_owned());
    }
    for entry in entries {
        let Entry { line, key, value } = &entry;
        let is_plain = key.chars().all(|c| c.is_ascii_graphic() && !",;\"'|".contains(c));
        ensure!(
            is_plain || !key.to_ascii_lowercase().contains("spark."),
            "line {line} has a quote, a separator or an unusual space in its key: write the key, a space and the value"
        );
        if !key.contains('.') {
            if value.contains("spark.") {
                job.warnings.push(format!("Spark ignores line {line}, because it does not start with a setting's key"));
            }
        } else {
            if job.written.get(key).is_some_and(|earlier| earlier != value) {
                job.warnings.push(format!("line {line} sets {key} again, and the last value holds"));
            }
            job.set(key, value);
        }
    }
    Ok(job)
}
