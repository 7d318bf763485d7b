//! The kinds of row that a fair draw would miss, and that a sample must hold one of.

use std::cmp::Ordering;

use anyhow::Result;
use arrow::array::Array;
use foreshock_spark::cast::{accepted, to_timestamp};
use foreshock_types::profile::CastTarget;
use foreshock_types::{ColumnProfile, TableProfile};

use crate::sketch::ByHash;
use crate::table::Batch;
use crate::values::unsafe_row::Layout;
use crate::values::{Values, mix};

/// A column with up to this many values is a category, and each of its values is a kind.
const MOST_CATEGORIES: u64 = 100;
/// So many columns of numbers, or of times, are compared in pairs.
const MOST_COMPARED: usize = 12;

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
    Zero,
    /// Below, equal to or above the later column at this place.
    Beside(usize, Ordering),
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
            Trait::Zero => (7, 1),
            Trait::Beside(other, order) => (7, 256 + 3 * other as u64 + (order as i64 + 1) as u64),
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
    for kind in [CastTarget::Double, CastTarget::Timestamp] {
        let alike = table.columns.iter().enumerate().filter(|(_, column)| is_of_kind(table, column, kind));
        let numbers = alike.take(MOST_COMPARED).map(|(index, column)| Ok((index, numbers(batch, column, kind)?)));
        let numbers: Vec<_> = numbers.collect::<Result<_>>()?;
        for (place, (index, own)) in numbers.iter().enumerate() {
            let zero = kept.iter().copied().chain(0..own.len()).find(|row| own[*row] == 0.0);
            zero.into_iter().for_each(|row| found(Trait::Zero.kind(*index), row));
            for (other, theirs) in &numbers[place + 1..] {
                find_in_pair(own, theirs, kept, |order, row| found(Trait::Beside(*other, order).kind(*index), row));
            }
        }
    }
    Ok(())
}

/// Whether it holds numbers, or else times, as such or mostly as text.
fn is_of_kind(table: &TableProfile, column: &ColumnProfile, kind: CastTarget) -> bool {
    let spells = |to| column.casts.iter().any(|cast| cast.to == to && 2 * cast.count.0 < (table.rows - column.nulls).0);
    let own = match column.data_type.as_str() {
        "string" => [CastTarget::Double, CastTarget::Timestamp].into_iter().find(|to| spells(*to)),
        _ if column.quantiles.is_empty() => None,
        "date" | "timestamp" | "timestamp_ntz" => Some(CastTarget::Timestamp),
        _ => Some(CastTarget::Double),
    };
    own == Some(kind)
}

/// With NaN for null, and for text that spells none.
fn numbers(batch: &Batch, column: &ColumnProfile, kind: CastTarget) -> Result<Vec<f64>> {
    let array = batch.require(&column.name)?;
    let (nulls, values) = (array.logical_nulls(), Values::of(&array)?);
    let number = |row| match (&values, kind) {
        _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => None,
        (Values::Bytes(texts), CastTarget::Double) => str::from_utf8(texts.get(row)).ok()?.trim().parse().ok(),
        (Values::Bytes(texts), _) => to_timestamp(texts.get(row)).map(|micros| micros as f64),
        _ => values.number(row),
    };
    Ok((0..batch.rows).map(|row| number(row).unwrap_or(f64::NAN)).collect())
}

/// An end that is not after its start breaks code that no single column's values do.
fn find_in_pair(own: &[f64], theirs: &[f64], kept: &[usize], mut found: impl FnMut(Ordering, usize)) {
    let pairs = || own.iter().zip(theirs);
    // These three passes have no branch, and spare the search for what the batch lacks.
    let held = [
        (Ordering::Less, pairs().fold(false, |any, (a, b)| any | (a < b))),
        (Ordering::Equal, pairs().fold(false, |any, (a, b)| any | (a == b))),
        (Ordering::Greater, pairs().fold(false, |any, (a, b)| any | (a > b))),
    ];
    for (order, _) in held.into_iter().filter(|(_, is_held)| *is_held) {
        let mut rows = kept.iter().copied().chain(0..own.len());
        rows.find(|row| own[*row].partial_cmp(&theirs[*row]) == Some(order))
            .into_iter()
            .for_each(|row| found(order, row));
    }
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
        first(Trait::Zero, holding(0.0).flatten());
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
