//! Reads a column's profile.

use foreshock_spark::execution::layout::is_variable;
use foreshock_types::profile::Measure;
use foreshock_types::{ColumnProfile, DataType};

use crate::defaults::{FEW_VALUES, HOT_OVER_MEAN, UNIQUE_SHARE};
use crate::statistics::{Column, Figure, Key};

/// The type of this `catalogString`, unless it is nested.
pub fn data_type(text: &str) -> Option<DataType> {
    use DataType::{Binary, Boolean, Byte, Date, Double, Float, Int, Long, Short, String, Timestamp};
    if let Some((precision, scale)) =
        text.strip_prefix("decimal(").and_then(|rest| rest.strip_suffix(')')?.split_once(','))
    {
        return Some(DataType::Decimal {
            precision: precision.trim().parse().ok()?,
            scale: scale.trim().parse().ok()?,
        });
    }
    let simple = [Boolean, Byte, Short, Int, Long, Float, Double, Date, Timestamp, String, Binary];
    simple.into_iter().find(|known| known.to_string() == text)
}

/// Fills a column from a profile of `rows`.
pub fn describe(column: &mut Column, profile: &ColumnProfile, rows: f64) {
    let rows = rows.max(1.0);
    column.nulls = (profile.nulls.f64() / rows).min(1.0);
    if let Some(distinct) = profile.distinct.map(|distinct| distinct.max(1) as f64) {
        let present = (rows * (1.0 - column.nulls)).max(1.0);
        let expected = present / distinct;
        let stands_out = |count: f64| count > HOT_OVER_MEAN * expected + 6.0 * expected.sqrt() + 6.0;
        let hot =
            profile.top.iter().enumerate().filter(|(_, top)| distinct <= FEW_VALUES || stands_out(top.count.f64()));
        column.entity.is_key = distinct >= UNIQUE_SHARE * present && column.nulls < 0.5;
        column.hot = hot
            .filter(|_| !column.entity.is_key)
            .map(|(rank, top)| (Key::listed(top, &profile.name, rank), top.count.f64() / rows))
            .collect();
        let by_chance: f64 = column.heavy().map(|(_, share)| share * share).sum();
        column.layout.runs = (profile.repeats.unwrap_or(0.0) - by_chance).max(0.0);
        column.population = Figure::measured(f64::INFINITY, "its profile");
        if !column.entity.is_key {
            column.show(distinct, rows);
        }
        column.range = profile.quantiles.first().copied().zip(profile.quantiles.last().copied());
    }
    column.layout.clustering = profile.clustering.unwrap_or(0.0);
    column.entity.clustering = if column.entity.is_key { column.layout.clustering } else { 0.0 };
    if column.size.width.is_assumed() {
        describe_width(column, profile);
    }
    describe_contents(column, profile);
}

pub(super) fn describe_width(column: &mut Column, profile: &ColumnProfile) {
    if let Some(mean) = profile.mean_width.filter(|_| is_variable(&column.data_type)) {
        let longest = profile.max_width.map_or(f64::MAX, |width| (width.f64() / 8.0).ceil() * 8.0);
        let is_text = matches!(column.data_type, DataType::String | DataType::Binary);
        // Text is padded to whole words.
        let width = if is_text { (mean + 3.5).max(8.0).min(longest) } else { mean };
        let figure = if profile.is_exact(Measure::Width) { Figure::measured } else { Figure::derived };
        column.size = column.size.resized(figure(width, "its profile"));
    }
}

/// How long its arrays are, and how well it compresses.
pub(super) fn describe_contents(column: &mut Column, profile: &ColumnProfile) {
    if let Some(lengths) = &profile.lengths {
        column.size.elements = lengths.mean;
    }
    if let Some(compressed) = profile.lz4_width {
        column.size.compressed = compressed;
    }
}
