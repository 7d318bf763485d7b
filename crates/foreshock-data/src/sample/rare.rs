//! The kinds of row that a fair draw would miss, and that a sample must hold one of.

use anyhow::Result;
use arrow::array::Array;
use foreshock_spark::cast::accepted;
use foreshock_types::{ColumnProfile, TableProfile};

use crate::sketch::ByHash;
use crate::table::Batch;
use crate::values::unsafe_row::Layout;
use crate::values::{Values, mix};

/// A column with up to this many values is a category, and each of its values is a kind.
const MOST_CATEGORIES: u64 = 100;

#[derive(Clone, Copy)]
enum Trait {
    Null,
    Least,
    Greatest,
    Widest,
    Longest,
    /// Accepted by this set of casts.
    Castable(u8),
    Value(u64),
    Empty,
    /// A text with, or without, a character of the class with this number.
    Holds(u32),
    Lacks(u32),
}

impl Trait {
    fn kind(self, column: usize) -> u64 {
        let (tag, detail) = match self {
            Trait::Null => (0, 0),
            Trait::Least => (1, 0),
            Trait::Greatest => (2, 0),
            Trait::Widest => (3, 0),
            Trait::Longest => (4, 0),
            Trait::Castable(set) => (5, set.into()),
            Trait::Value(hash) => (6, hash),
            Trait::Empty => (7, 0),
            Trait::Holds(class) => (7, u64::from(class) + 64),
            Trait::Lacks(class) => (7, u64::from(class) + 128),
        };
        mix(mix((column as u64) << 3 | tag) ^ detail)
    }
}

/// For each byte, the bit of its class: small letters, capitals, digits, controls, all beyond ASCII, and each other
/// character by itself.
const CLASSES: [u64; 256] = {
    let (mut classes, mut byte, mut next) = ([0; 256], 0, 5);
    while byte < 256 {
        classes[byte] = 1
            << match byte as u8 {
                b'a'..=b'z' => 0,
                b'A'..=b'Z' => 1,
                b'0'..=b'9' => 2,
                0..=31 | 127 => 3,
                128.. => 4,
                _ => {
                    next += 1;
                    next - 1
                }
            };
        byte += 1;
    }
    classes
};
/// The class of a text that starts or ends with a space.
const PADDED: u64 = 1 << 63;

/// What code that parses a text stumbles over: an address without its `@`, a quote, an accent, a trailing space.
fn classes(text: &[u8]) -> u64 {
    let padded = if text.starts_with(b" ") || text.ends_with(b" ") { PADDED } else { 0 };
    text.iter().fold(padded, |set, byte| set | CLASSES[usize::from(*byte)])
}

fn bits(set: u64) -> impl Iterator<Item = u32> {
    (0..u64::BITS).filter(move |bit| set >> bit & 1 == 1)
}

/// Calls `found` with the kind and the row of the batch's rows that are of a rare kind. `kept` rows are preferred.
pub(super) fn find(
    table: &TableProfile,
    batch: &Batch,
    kept: &[usize],
    mut found: impl FnMut(u64, usize),
) -> Result<()> {
    for (index, column) in table.columns.iter().enumerate() {
        find_in(table, column, batch, kept, &mut |what, row| found(what.kind(index), row))?;
    }
    Ok(())
}

fn find_in(
    table: &TableProfile,
    column: &ColumnProfile,
    batch: &Batch,
    kept: &[usize],
    found: &mut impl FnMut(Trait, usize),
) -> Result<()> {
    let array = batch.require(&column.name)?;
    let nulls = array.logical_nulls();
    let is_valid = |row: &usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row));
    let all_rows = || kept.iter().copied().chain(0..batch.rows);
    let rows = || all_rows().filter(is_valid);
    let mut first = |what: Trait, row: Option<usize>| row.into_iter().for_each(|row| found(what, row));
    if nulls.is_some() {
        first(Trait::Null, all_rows().find(|row| !is_valid(row)));
    }
    let values = Values::of(&array)?;
    // What lies under nulls can only widen the range, which then costs a needless search.
    if let ([least, .., greatest], Some((low, high))) = (&column.quantiles[..], values.range()) {
        let holding =
            |end: f64| (low <= end && end <= high).then(|| rows().find(|row| values.number(*row) == Some(end)));
        first(Trait::Least, holding(*least).flatten());
        first(Trait::Greatest, holding(*greatest).flatten());
    }
    let widest = column.max_width.map(|width| width.0 as usize);
    match &values {
        Values::Bytes(texts) => {
            first(Trait::Widest, rows().find(|row| Some(texts.get(*row).len()) == widest));
            first(Trait::Empty, rows().find(|row| texts.get(*row).is_empty()));
            // An empty text lacks everything, and would stand in for all the others.
            let (sets, mut held, mut lacked) = (texts.map(classes), 0, 0);
            for (row, set) in rows().map(|row| (row, sets[row])).filter(|(_, set)| *set != 0) {
                if set & !held != 0 || !set & !lacked != 0 {
                    bits(set & !held).for_each(|class| first(Trait::Holds(class), Some(row)));
                    bits(!set & !lacked).for_each(|class| first(Trait::Lacks(class), Some(row)));
                    (held, lacked) = (held | set, lacked | !set);
                }
            }
            if column.casts.iter().any(|failures| failures.count.0 > 0 && failures.count < table.rows - column.nulls) {
                let (sets, mut seen) = (texts.map(|text| accepted(text).0), [false; 256]);
                for row in rows().filter(|row| !std::mem::replace(&mut seen[usize::from(sets[*row])], true)) {
                    first(Trait::Castable(sets[row]), Some(row));
                }
            }
        }
        Values::Double(numbers) => {
            let odd = rows().filter(|row| !numbers[*row].is_finite());
            odd.for_each(|row| {
                first(Trait::Value(if numbers[row].is_nan() { 0 } else { numbers[row].to_bits() }), Some(row))
            });
        }
        Values::Opaque => {
            let layout = Layout::of(&array)?;
            first(Trait::Widest, rows().find(|row| Some(layout.size(*row)) == widest));
            if let Some(lengths) = &column.lengths {
                first(
                    Trait::Longest,
                    rows().find(|row| layout.elements(*row).map(|all| all.len() as u64) == Some(lengths.max)),
                );
            }
        }
        _ => {}
    }
    let is_category =
        column.distinct.is_some_and(|distinct| distinct <= MOST_CATEGORIES && distinct * 10 <= table.rows.0);
    if let Some(hashes) = is_category.then(|| values.hashes()).flatten() {
        let mut seen = ByHash::default();
        for row in rows().filter(|row| seen.insert(hashes[*row], ()).is_none()) {
            first(Trait::Value(hashes[row]), Some(row));
        }
    }
    Ok(())
}
