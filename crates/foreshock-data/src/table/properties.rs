//! The properties of a Delta or Iceberg table that a profile keeps.

use std::collections::BTreeMap;

use foreshock_spark::conf::looks_secret;
use foreshock_types::settings::REDACTED;

/// The beginnings of the names of those that bear on how the table is read and written.
const RELEVANT: [&str; 3] = ["delta.", "write.", "read.split."];

pub(super) fn relevant<'a>(all: impl IntoIterator<Item = (&'a String, &'a String)>) -> BTreeMap<String, String> {
    // A constraint is SQL, which may quote values of the data.
    let is_kept =
        |key: &str| RELEVANT.iter().any(|start| key.starts_with(start)) && !key.starts_with("delta.constraints.");
    let shown = |key: &str, value: &str| if looks_secret(key, value) { REDACTED } else { value }.to_owned();
    all.into_iter().filter(|(key, _)| is_kept(key)).map(|(key, value)| (key.clone(), shown(key, value))).collect()
}
