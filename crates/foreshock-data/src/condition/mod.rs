//! Simple conditions on rows: those of `--where`, and those that a plan pushes to its scans.

mod bounds;
mod evaluate;
mod json;
mod parse;
mod plan;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use arrow::array::new_empty_array;
use arrow::datatypes::Fields;

pub(crate) use self::bounds::Met;
use crate::table::{Batch, Table, schema};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Not(Box<Condition>),
    IsNull(String),
    /// The column stands to the constant in one of these orders.
    Compare(String, &'static [Ordering], Constant),
    /// The column matches a pattern of SQL's `LIKE`.
    Like(String, String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Constant {
    text: String,
    /// How a column of text, as all of a CSV file's are, is compared with it.
    reading: Reading,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reading {
    Text,
    Number,
    Moment,
    /// The constant is hidden, and has this fingerprint.
    Fingerprint(u32),
}

/// The orders that an operator accepts.
fn orders(operator: &str) -> Option<&'static [Ordering]> {
    use Ordering::*;
    Some(match operator {
        "=" | "==" => &[Equal],
        "<>" | "!=" => &[Less, Greater],
        "<" => &[Less],
        "<=" => &[Less, Equal],
        ">" => &[Greater],
        ">=" => &[Greater, Equal],
        _ => return None,
    })
}

impl Condition {
    fn negated(self) -> Condition {
        Condition::Not(Box::new(self))
    }

    pub fn is_not_null(&self) -> bool {
        matches!(self, Condition::Not(inner) if matches!(**inner, Condition::IsNull(_)))
    }

    pub fn columns(&self) -> Vec<&str> {
        match self {
            Condition::All(parts) | Condition::Any(parts) => parts.iter().flat_map(Condition::columns).collect(),
            Condition::Not(inner) => inner.columns(),
            Condition::IsNull(column) | Condition::Compare(column, ..) | Condition::Like(column, _) => vec![column],
        }
    }

    pub fn is_within(&self, fields: &Fields) -> bool {
        self.columns().iter().all(|column| schema::locate(fields, column).is_some())
    }

    /// Fails if a column is missing, or cannot be compared with its constant.
    pub fn check(&self, fields: &Fields) -> Result<()> {
        let columns = fields.iter().map(|field| new_empty_array(field.data_type())).collect();
        self.evaluate(&Batch { fields: fields.clone(), columns, rows: 0 }).map(drop)
    }
}

/// The rows of one run, such as `day = '2025-03-01'`: comparisons of columns with constants, `IN`, `BETWEEN`, `LIKE`
/// and `IS NULL`, joined by `AND`, `OR` and `NOT`.
#[derive(Clone, Debug)]
pub struct Slice {
    text: String,
    condition: Condition,
}

impl Slice {
    /// As it was typed, without its text constants.
    pub(crate) fn concealed(&self) -> String {
        foreshock_types::conceal::in_sql(&self.text)
    }

    pub(crate) fn condition(&self) -> &Condition {
        &self.condition
    }

    pub(crate) fn check(&self, fields: &Fields, table: &str) -> Result<()> {
        self.condition.check(fields).with_context(|| format!("--where {self} does not fit {table}"))
    }

    /// The conditions that it joins by `AND`.
    pub(crate) fn parts(&self) -> &[Condition] {
        match &self.condition {
            Condition::All(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }

    /// What it asks of these columns alone.
    pub(crate) fn part_within(&self, fields: &Fields) -> Option<Condition> {
        let within: Vec<Condition> = self.parts().iter().filter(|part| part.is_within(fields)).cloned().collect();
        (!within.is_empty()).then_some(Condition::All(within))
    }

    /// The slice, for each table that has any of its columns. Some table must have them.
    pub(crate) fn for_each_of<'a>(slice: Option<&'a Slice>, tables: &[Table]) -> Result<Vec<Option<&'a Slice>>> {
        let Some(slice) = slice else { return Ok(vec![None; tables.len()]) };
        let is_sliced = |table: &Table| {
            slice.condition.is_within(&table.fields)
                || slice.part_within(&table.fields[table.first_partition()..].into()).is_some()
        };
        if let Some(first) = tables.first().filter(|_| !tables.iter().any(is_sliced)) {
            slice.check(&first.fields, &first.name)?;
        }
        Ok(tables.iter().map(|table| is_sliced(table).then_some(slice)).collect())
    }
}

impl FromStr for Slice {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Slice { text: text.trim().to_owned(), condition: parse::condition(text)? })
    }
}

impl fmt::Display for Slice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
