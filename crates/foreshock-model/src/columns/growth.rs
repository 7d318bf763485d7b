//! How a column's values multiply as its table grows. Keys come with the rows; codes and categories do not.

use foreshock_types::DataType;

use super::Sources;
use crate::defaults::{
    CODES, EXPONENT_SPREAD, FEW_CODES, HOT_OVER_MEAN, ID_EXPONENT, INTEGER_CODES, ROWS_AN_ID, SMALL_TABLE_EXPONENT,
    SMALL_TABLE_ROWS,
};
use crate::ir::{Source, Table};
use crate::statistics::{Basis, Column, Figure, Origin, Subject, guessed_exponent};

impl Sources<'_> {
    /// Takes a column from the size at which it was described to its table's.
    pub(super) fn grow(&self, column: &mut Column, origin: &mut Origin, table: &Table) {
        let (name, growth) = (origin.name(), table.growth());
        let (is_profiled, rows_then) = (column.is_counted(), table.used_rows().max(1.0) / growth);
        // A table of which dev read no row has no smaller size to grow from.
        let dev_rows = |table: &Table| if table.dev_rows < 1.0 { table.used_rows().max(1.0) } else { table.dev_rows };
        let growth = if is_profiled { growth } else { table.used_rows().max(1.0) / dev_rows(table) };
        if is_profiled && table.counted && growth == 1.0 {
            return;
        }
        // Dev's profile may stand in for what production's metadata lacks.
        let is_stand_in = table.source == Source::Profile && !table.counted;
        let parent = self.learned.parents.get(&name);
        let parent_table = parent.and_then(|parent| self.tables.named(&parent.0));
        let shown = self.learned.values.get(&name);
        if !is_profiled {
            column.entity.is_key = parent == Some(&name);
            column.population.value = match (parent_table, shown) {
                _ if column.entity.is_key => f64::INFINITY,
                (Some(parent), _) => parent.dev_rows.max(1.0),
                (None, Some(shown)) => shown.population,
                (None, None) => column.population.value.min(dev_rows(table)),
            };
        }
        let values = column.distinct_among(rows_then);
        let (factor, reason) = match parent_table.filter(|_| parent != Some(&name)) {
            _ if column.entity.is_key => (growth, "one value for each row"),
            Some(parent) => {
                let parent_growth = if is_profiled && !is_stand_in {
                    parent.growth()
                } else {
                    parent.used_rows().max(1.0) / parent.dev_rows.max(1.0)
                };
                // Few rows show a key's range badly, but it cannot pass its parent's.
                column.population.value = column.population.value.min((parent.used_rows() / parent_growth).max(values));
                (parent_growth, "as many values as the table that it refers to")
            }
            None => match shown.and_then(|shown| shown.exponent) {
                Some(exponent) => (growth.powf(exponent), "its growth between dev's runs"),
                None => {
                    let exponent = match is_profiled {
                        true => profiled_exponent(column, origin, values, rows_then),
                        // A column with nearly as many values as rows names them.
                        false if shown.is_some_and(|shown| shown.population * ROWS_AN_ID.sqrt() > shown.table_rows) => {
                            1.0
                        }
                        false => guessed_exponent(&column.data_type, column.population.value),
                    };
                    let is_plain = is_profiled && (exponent == 0.0 || exponent == 1.0);
                    let spread = if is_plain { 0.0 } else { EXPONENT_SPREAD };
                    let position = self.guesses.position(Subject::Values(name.clone()), spread * growth.ln().abs());
                    // Without a profile, what looks like a few hundred codes in dev may be ids.
                    let may_be_ids =
                        !is_profiled && guessed_exponent(&column.data_type, f64::MAX) > 0.0 && values > FEW_CODES;
                    let spread = if may_be_ids && position > 0.0 { 1.0 - exponent } else { spread };
                    (growth.powf((exponent + position * spread).clamp(0.0, 1.0)), "the usual growth of values like its")
                }
            },
        };
        let basis = match () {
            _ if !is_profiled => Basis::Assumed,
            _ if table.counted && factor == 1.0 => Basis::Measured,
            _ => Basis::Derived,
        };
        column.population = Figure { value: (column.population.value * factor).max(1.0), basis, reason };
        origin.values_growth = factor.max(1.0);
        if factor > 1.0 || growth > 1.0 && rows_then <= SMALL_TABLE_ROWS {
            // Among few values each is listed, though only one that stands out stays as large.
            let stands_out = |share: f64| share * values > HOT_OVER_MEAN;
            column.hot = column.hot.iter().filter(|(_, share)| stands_out(*share)).cloned().collect();
        }
        if let (Some((least, most)), DataType::Int | DataType::Long) = (column.range, &column.data_type) {
            column.range = Some((least, least + (most - least) * factor));
        }
        // In a small table any value with few rows keeps to a few files. Only folders and serial ids go on doing so.
        let is_folder = origin.profile.as_ref().is_some_and(|profile| profile.is_partition);
        if growth > 1.0 && !is_folder && factor < 0.9 * growth && values * ROWS_AN_ID.powi(2) > rows_then {
            column.layout.clustering = 0.0;
        }
    }

    /// Takes a column from the size that its table's metadata describes to another.
    pub(super) fn grow_further(&self, column: &mut Column, origin: &mut Origin, table: &Table) {
        let growth = table.growth();
        let values = column.distinct_among(table.used_rows().max(1.0) / growth);
        let parent = self.learned.parents.get(&origin.name()).and_then(|parent| self.tables.named(&parent.0));
        let factor = match parent {
            _ if column.entity.is_key => growth,
            Some(parent) => parent.growth(),
            None => growth.powf(profiled_exponent(column, origin, values, table.used_rows().max(1.0) / growth)),
        };
        column.population.value = (column.population.value * factor).max(1.0);
        origin.values_growth *= factor.max(1.0);
        if let (Some((least, most)), DataType::Int | DataType::Long) = (column.range, &column.data_type) {
            column.range = Some((least, least + (most - least) * factor));
        }
    }
}

fn profiled_exponent(column: &Column, origin: &Origin, values: f64, rows: f64) -> f64 {
    let rows_each = rows * (1.0 - column.nulls) / values;
    let is_dense = column.range.is_some_and(|(least, most)| most - least < 2.0 * values);
    match column.data_type {
        _ if origin.profile.as_ref().is_some_and(|profile| profile.is_partition) => 0.0,
        DataType::Boolean | DataType::Byte | DataType::Short | DataType::Date | DataType::Decimal { .. } => 0.0,
        DataType::Int if rows <= SMALL_TABLE_ROWS => 0.0,
        _ if rows <= SMALL_TABLE_ROWS => {
            if rows_each > 1.0 && rows_each <= 2.0 {
                1.0
            } else {
                SMALL_TABLE_EXPONENT
            }
        }
        DataType::Long | DataType::Timestamp if values > CODES => 1.0,
        DataType::String if rows_each <= ROWS_AN_ID.sqrt() => 1.0,
        DataType::Int if is_dense && values > INTEGER_CODES => {
            if rows_each <= ROWS_AN_ID {
                1.0
            } else {
                ID_EXPONENT
            }
        }
        _ => 0.0,
    }
}
