//! The rows behind a failure on a sample.

use foreshock_report::{Document, Table, Tone, views};
use foreshock_types::sites::{Site, Sites};
use foreshock_types::{ColumnProfile, Failure, FailureKind, Profile, Rows};
use serde::Serialize;

/// A value is a hot key if it has this share of the rows, and many times its fair share.
const HOT_SHARE: f64 = 0.01;
const TIMES_FAIR_SHARE: f64 = 20.0;

/// Rows of one table.
#[derive(Serialize)]
pub struct Suspect {
    table: String,
    column: String,
    /// Which rows, in words.
    condition: String,
    sample_rows: Option<Rows>,
    production_rows: Rows,
}

/// For a rejected value, the rows whose cast fails like it. For a lack of memory, the rows of the hot keys.
pub fn find(failure: &Failure, sample: &Profile, production: &Profile) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    for (table, column) in production.tables.iter().flat_map(|table| table.columns.iter().map(move |one| (table, one)))
    {
        let sampled = sample.table(&table.name).and_then(|table| table.column(&column.name));
        let found = match failure.kind {
            FailureKind::InvalidValue => rejected(&failure.message, column, sampled).into_iter().collect(),
            FailureKind::ExecutorOutOfMemory | FailureKind::ContainerKilled => hot(table.rows, column, sampled),
            _ => Vec::new(),
        };
        suspects.extend(found.into_iter().map(|(condition, sample_rows, production_rows)| Suspect {
            table: table.name.clone(),
            column: column.name.clone(),
            condition,
            sample_rows,
            production_rows,
        }));
    }
    suspects.sort_by_key(|suspect| std::cmp::Reverse(suspect.production_rows));
    suspects
}

type Found = (String, Option<Rows>, Rows);

/// The table and column of the cast that failed, where only one can have.
pub fn cast(failure: &Failure, suspects: &[Suspect]) -> Option<(String, String)> {
    match suspects {
        [only] if failure.kind == FailureKind::InvalidValue => Some((only.table.clone(), only.column.clone())),
        _ => None,
    }
}

/// The UDF in whose function the job failed, by the frames of a Python traceback or the error of a JVM's.
pub fn udf(console: &str, sites: &Sites) -> Option<Site> {
    let is_named = |site: &&Site| {
        let name = site.name.as_deref().unwrap_or("UDF");
        console.contains(&format!(", in {name}\n"))
            || console.contains(&format!("Failed to execute user defined function (`{name}"))
    };
    let mut named = sites.operators.iter().filter(|site| site.operator == "udf").filter(is_named);
    named.next().filter(|first| named.all(|other| other.name == first.name)).cloned()
}

/// The message quotes the value's pattern and names the type: `The value 'A/A' ... cannot be cast to "DECIMAL(12,2)"`.
fn rejected(message: &str, column: &ColumnProfile, sampled: Option<&ColumnProfile>) -> Option<Found> {
    let type_name = |to| format!("{to:?}").to_uppercase();
    let casts = sampled.into_iter().chain([column]).flat_map(|column| &column.casts);
    let seen = casts
        .filter(|cast| cast.patterns.iter().any(|one| message.contains(&format!("'{}'", one.pattern))))
        .min_by_key(|cast| (!message.contains(&format!("\"{}", type_name(cast.to))), cast.count))?;
    let count = |column: &ColumnProfile| column.casts.iter().find(|cast| cast.to == seen.to).map(|cast| cast.count);
    Some((
        format!("is no {}: {}", type_name(seen.to), seen.shown().join(", ")),
        sampled.and_then(count),
        count(column)?,
    ))
}

fn hot(rows: Rows, column: &ColumnProfile, sampled: Option<&ColumnProfile>) -> Vec<Found> {
    let least = rows.f64() * HOT_SHARE.max(TIMES_FAIR_SHARE / column.distinct.unwrap_or(0) as f64);
    let values = column.top.iter().filter_map(|top| {
        let in_sample = sampled.and_then(|sampled| sampled.top.iter().find(|other| other.identity() == top.identity()));
        Some((format!("has the crc32 {}", top.identity()?), in_sample.map(|top| top.count), top.count))
    });
    let nulls = ("is null".to_owned(), sampled.map(|sampled| sampled.nulls), column.nulls);
    values.chain([nulls]).filter(|(_, _, count)| count.0 > 0 && count.f64() >= least).collect()
}

pub fn document(rows: Rows, failure: &Failure, suspects: &[Suspect]) -> Document {
    let mut document = Document::new("Rehearsal");
    let on = if rows.0 == 0 { "its first rows".to_owned() } else { format!("a sample of {rows} rows") };
    let at = failure.location.as_ref().map(|location| format!(", at {location}")).unwrap_or_default();
    document.verdict(Tone::Bad, format!("The job fails already on {on}{at}."));
    document.paragraph(views::forecasts::failure(failure));
    let mut table = Table::new(["table", "where", "in the sample", "in production"]);
    for suspect in suspects {
        table.row([
            suspect.table.clone(),
            format!("{} {}", suspect.column, suspect.condition),
            suspect.sample_rows.map_or_else(|| "unknown".to_owned(), |rows| rows.to_string()),
            suspect.production_rows.to_string(),
        ]);
    }
    let certain = failure.kind == FailureKind::InvalidValue;
    if !suspects.is_empty() {
        document.heading(if certain { "The rows behind it" } else { "Hot keys that may be behind it" }).table(table);
    }
    document
}
