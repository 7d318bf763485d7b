//! A partition column's profile. Each file holds one value, so the files' rows tell all that a scan would.

use std::collections::BTreeMap;

use anyhow::Result;
use arrow::array::Array;
use arrow::datatypes::{DataType, Field};
use foreshock_types::profile::TopValue;
use foreshock_types::{Bytes, ColumnProfile, Rows};

use crate::profile::column::rounded;
use crate::sketch::{Casts, HOT_SHARE, QUANTILE_STEPS};
use crate::table::partitions::typed;
use crate::table::schema::spark_type;
use crate::values::Values;
use crate::values::unsafe_row::fixed_width;

/// `files` are each file's value and rows.
pub(super) fn describe(field: &Field, files: &[(Option<&str>, u64)]) -> Result<ColumnProfile> {
    let array = typed(files.iter().map(|(value, _)| *value), field)?;
    let (values, data_type) = (Values::of(&array)?, field.data_type());
    let mut by_hash: BTreeMap<u64, (usize, u64)> = BTreeMap::new();
    for (file, hash) in values.hashes().into_iter().flatten().enumerate().filter(|(file, _)| array.is_valid(*file)) {
        by_hash.entry(hash).or_insert((file, 0)).1 += files[file].1;
    }
    // For each value, a file that has it, and its rows.
    let mut counts: Vec<(usize, u64)> = by_hash.into_values().filter(|(_, rows)| *rows > 0).collect();
    counts.sort_by_key(|(file, rows)| (std::cmp::Reverse(*rows), *file));
    let (rows, present): (u64, u64) = (files.iter().map(|own| own.1).sum(), counts.iter().map(|own| own.1).sum());
    let hot = counts.iter().take_while(|(_, count)| *count as f64 > rows as f64 * HOT_SHARE);
    let text = |file: usize| files[file].0.unwrap_or_default();
    let widths = counts.iter().map(|(file, rows)| (fixed_width(data_type).unwrap_or(text(*file).len()) as u64, *rows));
    let mean = |sum: f64| (present > 0).then(|| rounded(sum / present as f64));
    let mut casts = Casts::default();
    counts.iter().for_each(|(file, rows)| casts.add(text(*file).as_bytes(), *rows));
    let numbers = counts.iter().filter_map(|(file, rows)| Some((values.number(*file)?, *rows)));
    Ok(ColumnProfile {
        name: field.name().clone(),
        data_type: spark_type(data_type),
        is_partition: true,
        nulls: Rows(rows - present),
        distinct: Some(counts.len() as u64),
        top: hot.map(|(file, rows)| TopValue::of(Some(values.value(*file, data_type)), Rows(*rows))).collect(),
        quantiles: quantiles(
            numbers.filter(|(number, _)| number.is_finite() && *data_type != DataType::Boolean).collect(),
        ),
        mean_width: mean(widths.clone().map(|(width, rows)| width as f64 * rows as f64).sum()),
        max_width: widths.map(|(width, _)| Bytes(width)).max(),
        clustering: (files.len() > 1 && !counts.is_empty()).then(|| rounded(clustering(files.len(), counts.len()))),
        repeats: mean(present.saturating_sub(files.len() as u64) as f64),
        casts: if *data_type == DataType::Utf8 { casts.failures() } else { Vec::new() },
        ..ColumnProfile::default()
    })
}

fn quantiles(mut counts: Vec<(f64, u64)>) -> Vec<f64> {
    counts.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut rows = 0;
    for (_, count) in &mut counts {
        rows += *count;
        *count = rows;
    }
    let at = |step: usize| {
        let rank = (rows as f64 * step as f64 / QUANTILE_STEPS as f64) as u64;
        counts.get(counts.partition_point(|(_, up_to)| *up_to <= rank)).or(counts.last()).map(|(number, _)| *number)
    };
    (0..=QUANTILE_STEPS).filter_map(at).collect()
}

/// By chance a value would reach every file, and it reaches only its own.
fn clustering(files: usize, values: usize) -> f64 {
    1.0 - (files as f64 / values as f64 - 1.0) / (files - 1) as f64
}
