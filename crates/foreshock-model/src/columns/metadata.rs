//! Columns of a table that was profiled from metadata. They are what they would be without that profile, but for
//! what it does tell.

use foreshock_types::profile::Measure;
use foreshock_types::{ColumnProfile, DataType};

use super::profile::{describe_contents, describe_width};
use crate::defaults::{EXPONENT_SPREAD, UNIQUE_SHARE};
use crate::statistics::{Column, Figure, Origin, occupancy};

/// With this many quantiles, the files' ranges say more of a filter's share than dev's sample does.
const TELLING_QUANTILES: usize = 10;
/// An estimate within this factor of what dev showed is taken to confirm it.
const CONFIRMING: f64 = 1.3;

/// Whether metadata left out the column's frequent values, as it does for all but partition columns.
pub(super) fn is_sketchy(profile: &ColumnProfile) -> bool {
    !profile.knows(Measure::Top) || !profile.is_exact(Measure::Width)
}

/// The profile by which conditions are judged. Dev's counts correct a share that was estimated as dev's was, so after
/// a dev run metadata has a say only where it is the surer.
pub(super) fn for_conditions(origin: &Origin, listed: &ColumnProfile, has_dev_counts: bool) -> Option<ColumnProfile> {
    let is_telling = listed.quantiles.len() >= TELLING_QUANTILES;
    match origin.profile.clone() {
        Some(devs) if is_telling => Some(ColumnProfile { quantiles: listed.quantiles.clone(), ..devs }),
        Some(devs) => Some(devs),
        None => (is_telling || !has_dev_counts).then(|| listed.clone()),
    }
}

/// Takes what `listed` tells of a table of `rows`. `guess` gives the factor on a guessed number of values, for its spread.
pub(super) fn correct(column: &mut Column, listed: &ColumnProfile, rows: f64, guess: &dyn Fn(f64) -> f64) {
    let rows = rows.max(1.0);
    if listed.knows(Measure::Nulls) {
        let (nulls, before) = ((listed.nulls.f64() / rows).min(1.0), column.nulls);
        let kept = ((1.0 - nulls) / (1.0 - before).max(1e-9)).min(1.0);
        column.hot = column.hot.iter().map(|(key, share)| (key.clone(), share * kept)).collect();
        column.nulls = nulls;
    }
    let present = (rows * (1.0 - column.nulls)).max(1.0);
    let range = listed.quantiles.first().copied().zip(listed.quantiles.last().copied());
    // A range that takes in deleted rows would foresee overflows that cannot happen.
    column.range = range.filter(|_| listed.is_exact(Measure::Range));
    let expected = column.distinct_among(rows);
    let is_whole = matches!(column.data_type, DataType::Short | DataType::Int | DataType::Long | DataType::Date);
    match (listed.distinct.map(|distinct| distinct.max(1) as f64), range) {
        (Some(distinct), _)
            if !column.population.is_assumed() && (distinct / expected).ln().abs() < CONFIRMING.ln() => {}
        (Some(distinct), _) => {
            column.entity.is_key = distinct >= UNIQUE_SHARE * present && column.nulls < 0.5;
            column.population = Figure::derived(f64::INFINITY, "its files' dictionaries and ranges");
            if !column.entity.is_key {
                // The size of a dictionary is in doubt by about as much as a guessed growth.
                column.show((distinct * guess(EXPONENT_SPREAD)).clamp(1.0, present * UNIQUE_SHARE + 1.0), rows);
            }
        }
        (None, Some((least, most))) if is_whole && !column.entity.is_key => {
            let room = most - least + 1.0;
            if expected > occupancy::seen(room, present) {
                column.population = Figure::assumed(room, "as many values as its range has room for");
            }
        }
        (None, _) => {}
    }
    // Ranges that overlap do not show that values are mixed.
    column.layout.clustering = column.layout.clustering.max(listed.clustering.unwrap_or(0.0));
    column.entity.clustering = if column.entity.is_key { column.layout.clustering } else { 0.0 };
    let is_guessed = column.size.width.is_assumed();
    if is_guessed || listed.is_exact(Measure::Width) {
        describe_width(column, listed);
    }
    if is_guessed {
        describe_contents(column, listed);
    }
}
