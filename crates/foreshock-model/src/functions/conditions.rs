//! The share of rows that a condition keeps.

use std::rc::Rc;

use foreshock_types::conceal::fingerprint;
use foreshock_types::profile::Measure;
use foreshock_types::{ColumnProfile, DataType, Expr};

use super::cast::MICROS_A_DAY;
use super::evaluate;
use crate::defaults::{SMALL_TABLE_ROWS, UNKNOWN_NULL_SHARE, UNKNOWN_SELECTIVITY};
use crate::statistics::{Column, Key, Relation, number};

#[derive(Clone, Copy, Debug)]
pub struct Kept {
    pub share: f64,
    /// Whether the profiles gave it.
    pub informed: bool,
}

impl Kept {
    fn known(share: f64) -> Kept {
        Kept { share: share.clamp(0.0, 1.0), informed: true }
    }

    const UNKNOWN: Kept = Kept { share: UNKNOWN_SELECTIVITY, informed: false };
}

/// Narrows the columns that `conditions` name, and gives the share of rows that meet them all. The caller resizes.
/// `already_met` says that the profile was taken behind these conditions.
pub fn apply<'a>(relation: &mut Relation, conditions: impl Iterator<Item = &'a Expr>, already_met: bool) -> Kept {
    let mut all = Kept::known(1.0);
    // Two bounds on one column are one range, not independent.
    let mut ranges: Vec<(u64, f64, f64)> = Vec::new();
    for condition in conditions.flat_map(Expr::conjuncts).filter(|_| !already_met) {
        if let Some((id, low, high)) = rank_range(condition, relation) {
            match ranges.iter_mut().find(|range| range.0 == id) {
                Some(range) => *range = (id, range.1.max(low), range.2.min(high)),
                None => ranges.push((id, low, high)),
            }
            continue;
        }
        let kept = judge(condition, relation);
        narrow(condition, relation, kept.share);
        all = Kept { share: all.share * kept.share, informed: all.informed && kept.informed };
    }
    for (id, low, high) in ranges {
        let Some(column) = relation.column_mut(id) else { continue };
        let share = (high - low).max(0.0);
        all.share *= share * (1.0 - column.nulls);
        all.informed &= column.has_ranks();
        let quantiles = column.profile().map(|(profile, _)| &profile.quantiles[..]).unwrap_or_default();
        let at = |rank: f64| {
            let place = rank * quantiles.len().saturating_sub(1) as f64;
            let (below, above) = (quantiles.get(place.floor() as usize)?, quantiles.get(place.ceil() as usize)?);
            Some(below + (above - below) * place.fract())
        };
        column.range = at(low).zip(at(high));
        let (least, most) = column.range.unwrap_or((f64::MIN, f64::MAX));
        let inside = |key: &Key| key.number(&column.data_type).is_none_or(|value| (least..=most).contains(&value));
        column.hot = column
            .hot
            .iter()
            .filter(|(key, _)| inside(key))
            .map(|(key, part)| (key.clone(), (part / share.max(1e-9)).min(1.0)))
            .collect();
        column.population.value = (column.population.value * share.max(1e-12)).max(1.0);
        column.nulls = 0.0;
        column.lineage.bounded = Some(share);
    }
    all
}

/// The share of values below `value`.
pub fn rank(quantiles: &[f64], value: f64) -> f64 {
    let above = quantiles.partition_point(|quantile| *quantile < value);
    match (above.checked_sub(1).map(|below| quantiles[below]), quantiles.get(above)) {
        (Some(low), Some(high)) => (above as f64 - (high - value) / (high - low)) / (quantiles.len() - 1) as f64,
        (None, _) => 0.0,
        (_, None) => 1.0,
    }
}

/// For a comparison of a column with a constant: the column, and the ranks between which its values pass.
fn rank_range(condition: &Expr, relation: &Relation) -> Option<(u64, f64, f64)> {
    let Expr::Call(name, arguments) = condition else { return None };
    let (value, text, flipped) = match &arguments[..] {
        [value, Expr::Literal(text)] => (value, text, false),
        [Expr::Literal(text), value] => (value, text, true),
        _ => return None,
    };
    let (attribute, cast_to) = match value {
        Expr::Column(attribute) => (attribute, None),
        Expr::Cast { value, to, .. } => (value.attribute()?, Some(to)),
        _ => return None,
    };
    let column = relation.column(attribute);
    let quantiles = &column.profile().filter(|(profile, _)| profile.quantiles.len() > 1)?.0.quantiles;
    let bound = number(text, cast_to.unwrap_or(&column.data_type))?;
    let (bound, step) = match (&column.data_type, cast_to) {
        (DataType::Timestamp, Some(DataType::Date)) => (bound * MICROS_A_DAY, MICROS_A_DAY),
        (DataType::Date, Some(DataType::Timestamp)) => (bound / MICROS_A_DAY, 1e-6),
        (DataType::Date | DataType::Int | DataType::Long, _) => (bound, 0.5),
        _ => (bound, bound.abs() * 1e-12 + 1e-12),
    };
    let (before, after) = (rank(quantiles, bound), rank(quantiles, bound + step));
    let (low, high) = match (name.as_str(), flipped) {
        ("<", false) | (">", true) => (0.0, before),
        ("<=", false) | (">=", true) => (0.0, after),
        (">", false) | ("<", true) => (after, 1.0),
        (">=", false) | ("<=", true) => (before, 1.0),
        ("=", _) if step == MICROS_A_DAY => (before, after),
        _ => return None,
    };
    Some((attribute.id, low, high))
}

fn share_of(text: &str, column: &Column, profile: &ColumnProfile, rows: f64) -> Kept {
    let wanted = Some(fingerprint(text));
    let found = profile.top.iter().find(|top| top.identity() == wanted);
    // A value that only a few rows hold is listed by its count alone, and so counts among the unlisted.
    let (known, nameless): (Vec<_>, Vec<_>) =
        profile.top.iter().partition(|top| top.value.is_some() || top.fingerprint.is_some());
    let unlisted = rows - profile.nulls.f64() - known.iter().map(|top| top.count.f64()).sum::<f64>();
    let are_alike = nameless.windows(2).all(|pair| pair[0].count == pair[1].count);
    // Where a column has gained values since its profile, each ordinary one has a smaller share.
    let growth = column.origin().map_or(1.0, |origin| origin.values_growth);
    let is_hot = column.hot.iter().any(|(key, _)| key.is(text));
    let share = match found {
        // Among so few rows, a count that does not stand out is chance.
        _ if rows <= SMALL_TABLE_ROWS && !is_hot && !column.is_counted() => 1.0 / column.domain,
        Some(top) => top.count.f64() / rows / if is_hot { 1.0 } else { growth },
        // An incremental job's date is another one in production, so an absent date stands for any.
        None if column.data_type == DataType::Date || profile.is_partition => 1.0 / column.domain,
        None => unlisted.max(0.0) / rows / (column.domain - known.len() as f64).max(1.0),
    };
    Kept { share, informed: column.is_counted() && (found.is_some() || are_alike) }
}

/// A column that the plan made of constants, as a grouping id is, has all its values listed.
fn among_constants(column: &Column, constants: &[Expr]) -> Kept {
    if column.origin().is_some()
        || column.ordinary_share() > 1e-9
        || column.hot.iter().any(|(key, _)| !key.is_identified())
    {
        return Kept::UNKNOWN;
    }
    let is_listed = |key: &Key| constants.iter().any(|constant| key.is(&constant.to_string()));
    Kept::known(column.hot.iter().filter(|(key, _)| is_listed(key)).map(|(_, share)| share).sum())
}

/// The share of rows that meet one condition.
pub fn judge(condition: &Expr, relation: &Relation) -> Kept {
    if let Some((id, low, high)) = rank_range(condition, relation) {
        return Kept {
            share: high - low,
            informed: relation.columns.get(&id).is_some_and(|column| column.has_ranks()),
        };
    }
    if let Some(share) = super::profiled::share(condition, relation) {
        return Kept::known(share);
    }
    let Expr::Call(name, arguments) = condition else { return Kept::UNKNOWN };
    match (name.as_str(), &arguments[..]) {
        ("and", _) => apply(&mut relation.passed_on(), arguments.iter(), false),
        ("or", _) => arguments.iter().map(|part| judge(part, relation)).fold(Kept::known(0.0), |a, b| Kept {
            share: a.share + b.share - a.share * b.share,
            informed: a.informed && b.informed,
        }),
        ("not", [inner]) => {
            let kept = judge(inner, relation);
            Kept { share: 1.0 - kept.share, ..kept }
        }
        ("isnull" | "isnotnull", [value]) => {
            let column = evaluate(value, relation);
            let is_in_metadata =
                |profile: &ColumnProfile| !profile.knows(Measure::Top) && profile.is_exact(Measure::Nulls);
            let informed = column.is_counted() && column.lineage.unchanged
                || column.profile().is_some_and(|(profile, _)| is_in_metadata(profile));
            let nulls =
                if informed || name == "isnotnull" { column.nulls } else { column.nulls.max(UNKNOWN_NULL_SHARE) };
            Kept { share: if name == "isnull" { nulls } else { 1.0 - nulls }, informed }
        }
        ("=" | "<=>" | "in", [value, constants @ ..]) if constants.iter().all(|c| matches!(c, Expr::Literal(_))) => {
            let column = evaluate(value, relation);
            let Some((profile, rows)) = column.profile().filter(|(profile, _)| profile.knows(Measure::Distinct)) else {
                return among_constants(&column, constants);
            };
            constants.iter().map(|text| share_of(&text.to_string(), &column, profile, rows)).fold(
                Kept::known(0.0),
                |a, b| Kept { share: (a.share + b.share).min(1.0), informed: a.informed && b.informed },
            )
        }
        ("=" | "<=>", [a @ Expr::Column(_), b @ Expr::Column(_)]) => Kept {
            share: 1.0 / evaluate(a, relation).domain.max(evaluate(b, relation).domain).max(1.0),
            informed: false,
        },
        // What a runtime filter keeps follows from its subquery.
        ("might_contain" | "dynamicpruningexpression", _) => Kept { share: 1.0, informed: false },
        _ => Kept::UNKNOWN,
    }
}

/// Leaves in a column only the values that meet a condition on it.
fn narrow(condition: &Expr, relation: &mut Relation, share: f64) {
    let named = condition.columns();
    let Some(attribute) = named.first().filter(|first| named.iter().all(|other| other.id == first.id)) else { return };
    let Some(column) = relation.column_mut(attribute.id) else { return };
    let (negated, test) = match condition {
        Expr::Call(name, arguments) if name == "not" && arguments.len() == 1 => (true, &arguments[0]),
        other => (false, other),
    };
    let rescaled = |(key, part): &(Key, f64)| (key.clone(), (part / share.max(1e-9)).min(1.0));
    match test {
        Expr::Call(name, arguments) if name == "isnull" && !negated && matches!(arguments[..], [Expr::Column(_)]) => {
            (column.nulls, column.hot, column.entity.is_key) = (1.0, Rc::new([]), false);
            column.population.value = 1.0;
        }
        Expr::Call(name, arguments)
            if name == "isnotnull" && !negated && arguments[..] == [Expr::Column((*attribute).clone())] =>
        {
            column.hot = column.hot.iter().map(rescaled).collect();
            column.nulls = 0.0;
            return;
        }
        Expr::Call(name, arguments)
            if matches!(name.as_str(), "=" | "in") && matches!(arguments.first(), Some(Expr::Column(_))) =>
        {
            let constants: Vec<Key> = arguments[1..].iter().map(|constant| Key::of(&constant.to_string())).collect();
            let listed = |key: &Key| constants.iter().any(|constant| constant.id == key.id);
            column.hot = column.hot.iter().filter(|(key, _)| listed(key) != negated).map(rescaled).collect();
            let values = arguments.len() as f64 - 1.0;
            let all = column.population.value;
            column.population.value = if negated { all - values } else { values.min(all) }.max(1.0);
            column.nulls = 0.0;
        }
        _ => {}
    }
    column.lineage.guards.push(Rc::new(condition.clone()));
}
