use foreshock_types::profile::{Measure, TopValue};
use foreshock_types::{Finding, Rows, Severity};

use super::compared::{Columns, RESAMPLE, percent, warning_if};

rule! {
    /// Finds a column with more variety in production than a fair sample would have lost.
    ///
    /// If dev knows 3 countries and production 200, branches of the code never ran, and a group or a partitioned write
    /// has 70 times the outputs. It is a warning if dev lacks common values of a category, or has under half the
    /// distinct values that any fair sample of its size would have. A key whose groups are at least three times larger
    /// in production, as after sampling row by row, is a note.
    ///
    /// Test on a `foreshock sample`, which keeps every value of a category and keeps groups whole.
    "unseen-values"
}

/// A fair sample is all but sure to hold a value of which it should have this many rows.
const SURE_ROWS: f64 = 20.0;
const FEWEST_VALUES: f64 = 10.0;
const LARGER_GROUPS: f64 = 3.0;
const MOST_NAMED: usize = 3;

pub(super) fn check(columns: &Columns) -> Option<Finding> {
    let Columns { tables, dev, prod } = columns;
    let (name, dev_distinct, distinct) = (columns.name(), dev.distinct?, prod.distinct?);
    let (dev_values, values) = columns.values();
    if dev_values == 0.0 || values == 0.0 || !dev.is_exact(Measure::Distinct) {
        return None;
    }
    let rate = (dev_values / values).min(1.0);
    let sure: Vec<&TopValue> = prod.top.iter().filter(|top| top.count.f64() * rate >= SURE_ROWS).collect();
    let is_listed_whole = dev.top.len() as u64 == dev_distinct && dev.top.iter().all(|top| top.identity().is_some());
    // Two runs' slices are meant to differ in their partitions.
    let is_slice = prod.is_partition && tables.prod.slice.is_some();
    let is_category = is_listed_whole && !is_slice && dev.data_type == prod.data_type && prod.quantiles.is_empty();
    let is_missing = |top: &&TopValue| {
        is_category && top.identity().is_some() && dev.top.iter().all(|own| own.identity() != top.identity())
    };
    let missing: Vec<&TopValue> = sure.iter().copied().filter(is_missing).collect();
    // Drawing whole groups is the fair way that keeps the fewest values.
    let fewest = (distinct as f64 * rate).max(sure.len() as f64);
    let counts =
        format!("{name} has {} distinct values in production, and {} in dev", Rows(distinct), Rows(dev_distinct));
    let (severity, message, detail) = if !missing.is_empty() {
        let named: Vec<String> = missing
            .iter()
            .take(MOST_NAMED)
            .filter_map(|top| Some(format!("{:?}", top.value.as_ref()?.to_string())))
            .collect();
        let share = missing.iter().map(|top| top.count.f64()).sum::<f64>() / tables.prod.rows.f64();
        let message = format!("{} of production has a value of {name} that dev lacks", percent(share));
        let detail = if named.is_empty() { counts } else { format!("such as {}; {counts}", named.join(", ")) };
        (Severity::Warning, message, detail)
    } else if fewest >= FEWEST_VALUES && dev_distinct as f64 * 2.0 < fewest {
        let detail = format!("a fair sample of dev's size would have {} or more", Rows::round(fewest));
        (warning_if(tables.usage().is_none() || columns.use_as_key().is_some()), counts, detail)
    } else {
        let (dev_group, group) = (dev_values / dev_distinct as f64, values / distinct as f64);
        let usage =
            columns.use_as_key().filter(|_| group >= dev_group * LARGER_GROUPS && distinct >= dev_distinct * 2)?;
        (
            Severity::Note,
            format!("{name} has {group:.1} rows for each value in production, and {dev_group:.1} in dev"),
            usage.to_owned(),
        )
    };
    Some(Finding { details: vec![detail], fix: Some(RESAMPLE.into()), ..columns.finding(RULE, severity, message) })
}
