//! A join's two sides, and the keys that they draw on.

use std::collections::HashMap;
use std::rc::Rc;

use foreshock_types::Expr;
use foreshock_types::plan::{Join, JoinKind};

use super::facts::keyed;
use crate::defaults::{CONTAINED_SHARE, LEAST_OVERLAP_SHOWN, SMALL_TABLE_ROWS};
use crate::functions::keys;
use crate::identity::Id;
use crate::ir::Node;
use crate::learned::{Joined, Learned, Link};
use crate::operators::window::ranks::Ranks;
use crate::statistics::{Basis, Column, Key, Keys, Relation};

pub struct Side<'a> {
    pub relation: &'a Relation,
    pub expressions: &'a [Expr],
    pub keys: Keys,
    /// The share of its rows that a runtime filter for this join has left.
    prefiltered: f64,
}

pub struct Sides<'a> {
    pub each: [Side<'a>; 2],
    /// The keys that both draw on.
    pub domain: f64,
    /// The share of the rows whose rank has a neighbour, where one side's is shifted.
    with_neighbours: f64,
}

impl Side<'_> {
    /// A profile lists every value of a small table. One without a name finds no partner, so unless it stands out it
    /// counts as ordinary.
    fn hot(&self) -> impl Iterator<Item = (&Key, f64)> {
        let usual = 1.0 / self.keys.domain().max(1.0);
        let stands_out = move |key: &Key, share: f64| !key.is_null() && (key.is_identified() || share > 2.0 * usual);
        let hot = self.keys.heavy().iter().filter(move |(key, share)| stands_out(key, *share));
        hot.map(|(key, share)| (key, share * self.rows()))
    }

    /// Its rows as if no runtime filter had done the join's work early.
    fn rows(&self) -> f64 {
        self.relation.rows() / self.prefiltered
    }

    /// The rows of each key that is not hot.
    fn ordinary(&self, domain: f64) -> f64 {
        let rows = (self.rows() * self.keys.present() - self.hot().map(|(_, rows)| rows).sum::<f64>()).max(0.0);
        rows / (domain - self.hot().count() as f64).max(1.0)
    }

    fn table_rows(&self) -> f64 {
        self.keys.table_rows().unwrap_or(self.relation.rows()).max(1.0)
    }

    fn is_filtered(&self) -> bool {
        self.relation.rows() < 0.5 * self.table_rows()
    }

    pub fn only_key(&self) -> Option<&Rc<Column>> {
        if let [key] = &self.keys.columns[..] { Some(key) } else { None }
    }
}

impl<'a> Sides<'a> {
    /// `joined` is what dev showed of the join, if it ran.
    pub fn of(join: &'a Join, node: &'a Node, joined: Option<Joined>) -> Self {
        let side = |place: usize, expressions: &'a [Expr]| {
            let (relation, other) = (node.children[place].output.as_ref(), node.children[1 - place].op.content);
            let keys = keys(expressions, relation);
            let marks = keys.columns.iter().filter_map(|column| column.lineage.prefiltered);
            let prefiltered = marks.filter(|(side, _)| *side == other).map(|(_, share)| share).product();
            Side { relation, expressions, keys, prefiltered }
        };
        let each = [side(0, &join.left_keys), side(1, &join.right_keys)];
        let mut sides = Sides { each, domain: 1.0, with_neighbours: with_neighbours(join, node) };
        let [left, right] = &sides.each;
        let all = left.keys.domain().max(right.keys.domain());
        sides.domain = match (left.only_key(), right.only_key()) {
            _ if join.left_keys.is_empty() => 1.0,
            // A key that holds few of its parent's values, as a fact's dates do, is taken to hold those asked for.
            (Some(a), Some(b)) if joined.is_none() && a.domain.min(b.domain) < CONTAINED_SHARE * all => {
                let parent = if a.domain > b.domain { a } else { b };
                a.domain.min(b.domain).max(parent.distinct)
            }
            (Some(a), Some(b)) => shared_domain(a, b),
            _ => sides.composite_domains(join, node)[joined.unwrap_or_default().domain],
        }
        .max(1.0);
        sides
    }

    /// Several columns may combine freely, or be the key of a side or of either side's table.
    fn composite_domains(&self, join: &Join, node: &Node) -> [f64; 4] {
        let all = self.each[0].keys.domain().max(self.each[1].keys.domain());
        let [left, right] = self.each.each_ref().map(Side::table_rows);
        let is_assumed = self.each.iter().any(|side| side.keys.basis() == Basis::Assumed);
        let free = if is_assumed { left.max(right) } else { all };
        let of_larger = left.max(right).min(free);
        let domains = [keyed_rows(join, node).unwrap_or(of_larger), of_larger, left.min(right).min(free), free];
        // Bounds that both sides have met leave as much less to draw on.
        let pairs = self.each[0].keys.columns.iter().zip(&self.each[1].keys.columns);
        let within: f64 = pairs.filter_map(|(a, b)| Some(a.lineage.bounded?.max(b.lineage.bounded?))).product();
        domains.map(|domain| domain * within)
    }

    /// Which of those fits a run's count.
    pub fn fit_domain(mut self, join: &Join, node: &Node, counted: f64) -> usize {
        let domains = self.composite_domains(join, node);
        let rows = self.each.each_ref().map(|side| side.relation.rows());
        let mut miss = |domain: f64| {
            self.domain = domain.max(1.0);
            let matches = self.matches(1.0).0;
            let alone = |side: usize| rows[side] * (1.0 - self.matched(side, matches));
            let estimate = match join.kind {
                JoinKind::Inner | JoinKind::Cross => matches,
                JoinKind::LeftSemi => rows[0] - alone(0),
                JoinKind::LeftAnti => alone(0),
                JoinKind::RightOuter => matches + alone(1),
                JoinKind::FullOuter => matches + alone(0) + alone(1),
                JoinKind::LeftOuter | JoinKind::Existence => matches + alone(0),
            };
            ((estimate + 0.5) / (counted + 0.5)).ln().abs()
        };
        let misses = domains.map(&mut miss);
        // Where the count cannot tell, as after an outer join, the earlier is the likelier.
        (0..domains.len()).min_by_key(|choice| (misses[*choice] * 20.0) as u64).unwrap_or(0)
    }

    /// A join ties its key columns together. A column joined to itself shows how many values it has.
    pub fn discover(&self, counted: Option<f64>, found: &mut Learned) {
        let [left, right] = &self.each;
        let name = |column: &Column| Some(column.origin().filter(|_| column.lineage.unchanged)?.name());
        let is_whole = left.only_key().is_some();
        let counted = counted.filter(|_| is_whole);
        for (a, b) in left.keys.columns.iter().zip(&right.keys.columns) {
            match (name(a).zip(name(b)), counted) {
                (Some((a, b)), _) if a != b => {
                    let looked_up = [0, 1].map(|side| counted.is_some_and(|counted| self.is_looked_up(side, counted)));
                    found.links.push(Link { columns: [a, b], is_whole, looked_up });
                }
                (Some(_), Some(counted @ 1.0..)) if !left.keys.is_unique() && !right.keys.is_unique() => {
                    let values = left.rows() * right.rows() / counted;
                    found.note_values(a, values, left.rows() - values, 2);
                }
                _ => {}
            }
        }
    }

    /// Whether so many `matches` are one for nearly each of the other side's rows, in this side's whole table.
    fn is_looked_up(&self, side: usize, matches: f64) -> bool {
        let (own, asking) = (&self.each[side], self.each[1 - side].relation.rows());
        asking > SMALL_TABLE_ROWS && !own.is_filtered() && (LEAST_OVERLAP_SHOWN * asking..=asking).contains(&matches)
    }

    /// The keys that each side holds, if neither's is unique. Which of them meet is then chance.
    pub fn repeated_keys(&self) -> Option<[f64; 2]> {
        let repeats = self.each.iter().all(|side| !side.expressions.is_empty() && !side.keys.is_unique());
        repeats.then(|| self.each.each_ref().map(|side| side.keys.distinct(side.relation.rows())))
    }

    /// The pairs of rows that match, of which a condition lets `passing` through, and those of each hot key.
    pub fn matches(&self, passing: f64) -> (f64, Vec<(Key, f64)>) {
        let ([left, right], domain, passing) =
            (&self.each, self.domain, passing * self.overlap() * self.with_neighbours);
        let each = [left.ordinary(domain), right.ordinary(domain)];
        let mut unpaired: HashMap<Id, f64> = right.hot().map(|(key, rows)| (key.id, rows)).collect();
        let pair =
            |(key, rows): (&Key, f64)| (key.clone(), rows * unpaired.remove(&key.id).unwrap_or(each[1]) * passing);
        let mut heavy: Vec<(Key, f64)> = left.hot().map(pair).collect();
        let only_right = right.hot().filter(|(key, _)| unpaired.contains_key(&key.id));
        heavy.extend(only_right.map(|(key, rows)| (key.clone(), each[0] * rows * passing)));
        let ordinary = (domain - heavy.len() as f64).max(0.0) * each[0] * each[1];
        (heavy.iter().map(|(_, rows)| rows).sum::<f64>() + ordinary * passing, heavy)
    }

    /// The share of a side's rows that find a match, when there are `matches` in all.
    pub fn matched(&self, side: usize, matches: f64) -> f64 {
        let (own, other) = (&self.each[side], &self.each[1 - side]);
        let held = match other.keys.basis() {
            Basis::Assumed if other.only_key().is_none() => 1.0,
            _ => other.keys.distinct(other.relation.rows()) / self.domain / own.prefiltered / other.prefiltered,
        };
        (matches / own.relation.rows().max(1e-9)).min(own.keys.present() * held.min(1.0))
    }

    /// Profiles cannot tell how many rows refer to the part of a dimension that a filter keeps.
    pub fn are_profiled(&self) -> bool {
        self.each
            .iter()
            .all(|side| side.keys.basis() == Basis::Measured && !(side.keys.is_unique() && side.is_filtered()))
    }

    pub fn are_whole_tables(&self) -> bool {
        self.each.iter().all(|side| !side.is_filtered() && !side.expressions.is_empty())
    }

    /// The share of the smaller side's keys that the other side holds, where profiles measured it.
    fn overlap(&self) -> f64 {
        let (Some(a), Some(b)) = (self.each[0].only_key(), self.each[1].only_key()) else { return 1.0 };
        let (few, many) = if a.domain <= b.domain { (a, b) } else { (b, a) };
        share_held(few, many).filter(|share| *share < LEAST_OVERLAP_SHOWN).unwrap_or(1.0)
    }

    /// Whether the profiles show the whole right side to hold every key of the left.
    pub fn is_left_contained(&self) -> bool {
        let [left, right] = &self.each;
        let (Some(own), Some(other)) = (left.only_key(), right.only_key()) else { return false };
        let is_whole = right.relation.rows() >= right.table_rows() - 0.5;
        own.is_counted() && own.nulls == 0.0 && is_whole && share_held(own, other) == Some(1.0)
    }
}

/// The values that two keys draw on. Spark puts bounds on one on the other too, and both then draw on what is left.
pub fn shared_domain(a: &Column, b: &Column) -> f64 {
    let (of_a, of_b) = a.lineage.bounded.zip(b.lineage.bounded).unwrap_or((1.0, 1.0));
    (a.domain * of_a).max(b.domain * of_b).max(1.0)
}

/// If several columns are a side's key: the rows that they tell apart.
fn keyed_rows(join: &Join, node: &Node) -> Option<f64> {
    let of_side = |side| {
        let (mut facts, keys) = keyed(join, node, side);
        facts.exclude_nulls(&keys);
        facts.rows_keyed_by(&keys)
    };
    [0, 1].into_iter().filter_map(of_side).reduce(f64::max)
}

/// Rows that are joined to those some ranks away find none at their group's end.
fn with_neighbours(join: &Join, node: &Node) -> f64 {
    let share = |(key, input): (&Expr, &Node)| {
        let Expr::Call(name, parts) = key else { return None };
        let [Expr::Column(rank), Expr::Literal(step)] = &parts[..] else { return None };
        let ranks = Ranks::of(input, rank.id).filter(|_| name == "+" || name == "-")?;
        Some(1.0 - ranks.share_up_to(step.parse::<f64>().ok()?.abs()))
    };
    let sides = [&join.left_keys, &join.right_keys].into_iter().zip(node.children.iter());
    sides.flat_map(|(keys, input)| keys.iter().map(move |key| (key, input))).filter_map(share).product()
}

/// The share of a column's values that `other` holds, where profiles measured it.
fn share_held(column: &Column, other: &Column) -> Option<f64> {
    let (own, other) = column.origin().filter(|_| column.lineage.unchanged).zip(other.origin())?;
    // A profile taken behind a filter has none of its own.
    let profile = own.table_profile.as_ref()?.column(&own.column)?;
    let is_other = |table: &str| table.rsplit('.').next() == other.table.rsplit('.').next();
    let mut overlaps = profile.overlaps.iter();
    Some(overlaps.find(|overlap| is_other(&overlap.table) && overlap.column.eq_ignore_ascii_case(&other.column))?.share)
}
