//! What a table's columns hold at its size in production: from its profile, from dev's counts, or from their types.

mod files;
mod growth;
mod metadata;
mod profile;
mod unseen_key;

use std::rc::Rc;

use foreshock_types::{ColumnProfile, DataType};

pub use self::files::{laid_out, stored_bytes};
pub use self::profile::{data_type, describe};
use crate::identity::hash;
use crate::ir::{Source, Table, Tables};
use crate::learned::Learned;
use crate::statistics::{Column, Entity, Guesses, Key, Lineage, Origin, Subject};

/// Everything that says what columns hold.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub tables: &'a Tables,
    pub learned: &'a Learned,
    pub guesses: &'a Guesses,
}

impl Sources<'_> {
    /// A column of an input.
    pub fn column(&self, table: &Table, name: &str, data_type: DataType) -> Column {
        let (mut column, origin) = self.described(table, name, data_type);
        let widths = Subject::Widths(table.name.clone());
        self.learned.size(&mut column, hash(&table.name, [hash(&name.to_lowercase(), [])]), self.guesses, widths);
        let shares =
            self.learned.hot_shares.get(&origin.name()).filter(|_| !column.is_counted() && column.hot.is_empty());
        if let Some(shares) = shares {
            column.hot = shares
                .iter()
                .enumerate()
                .map(|(rank, share)| (Key::anonymous(&name.to_lowercase(), rank), *share))
                .collect();
        }
        self.add_hot_key(&mut column, &origin, table);
        column.distinct = column.distinct_among(table.used_rows());
        column.domain = column.distinct;
        Column { lineage: Lineage { origin: Some(Rc::new(origin)), unchanged: true, ..Lineage::default() }, ..column }
    }

    /// The column as profiles describe it, at its table's size.
    fn described(&self, table: &Table, name: &str, data_type: DataType) -> (Column, Origin) {
        let profile: Option<&ColumnProfile> = table.profile.as_ref().and_then(|profile| profile.column(name));
        let profiled_rows = table.profile.as_ref().map_or(table.rows, |profile| profile.rows.f64());
        if let Some(listed) = profile.filter(|profile| metadata::is_sketchy(profile)) {
            let profile = table.dev_profile.clone();
            let without = Table { profile, dev_profile: None, counted: false, rows: profiled_rows, ..table.clone() };
            let (mut column, mut origin) = self.described(&without, name, data_type);
            metadata::correct(&mut column, listed, profiled_rows, &|spread| {
                self.guesses.factor(Subject::Values(origin.name()), spread)
            });
            if origin.profile.is_none() {
                (origin.profiled_rows, origin.values_growth) = (profiled_rows, 1.0);
            }
            let has_dev_counts = table.source != Source::Dev && !self.learned.counts.is_empty();
            origin.profile = metadata::for_conditions(&origin, listed, has_dev_counts);
            origin.table_rows = table.used_rows();
            self.grow_further(&mut column, &mut origin, table);
            return (column, origin);
        }
        let mut origin = Origin {
            table: table.name.clone(),
            column: name.to_owned(),
            table_rows: table.used_rows(),
            profile: profile.cloned(),
            profiled_rows,
            table_profile: table.profile.clone(),
            values_growth: 1.0,
        };
        let mut column = Column::unknown(data_type, Entity::rows_of(0));
        profile.into_iter().for_each(|profile| describe(&mut column, profile, profiled_rows));
        self.grow(&mut column, &mut origin, table);
        (column, origin)
    }
}
