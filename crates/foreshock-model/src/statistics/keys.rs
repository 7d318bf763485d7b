//! Several columns taken together as a key, and the groups that they make.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Basis, Column, Key, occupancy};
use crate::defaults::{DIMENSION_INDEPENDENCE, LEAST_HOT_SHARE};
use crate::identity::hash;

#[derive(Clone, Debug, Default)]
pub struct Keys {
    pub columns: Vec<Rc<Column>>,
    /// The columns that no other fixes, those of one entity together, the richest first.
    entities: Vec<Vec<Rc<Column>>>,
    /// Worked out only if asked for, since several columns have many pairs of hot values.
    heavy: OnceCell<Vec<(Key, f64)>>,
    /// The combinations that rows draw on, where a profile counted this very key.
    profiled: Option<f64>,
}

/// How a key's groups depart from those of independent columns in independent rows. Dev's counts set it.
#[derive(Clone, Copy, Debug)]
pub struct Fit {
    /// Multiplies the rows that draw a key afresh. It is below 1 where rows come in clumps, as an order's lines do.
    pub draws: f64,
    /// How far one entity's columns vary apart, from 0 to 1.
    pub independence: Option<f64>,
    /// Multiplies the combinations.
    pub combinations: f64,
    /// Bounds them, where nothing else does.
    pub most: f64,
}

impl Default for Fit {
    fn default() -> Self {
        Fit { draws: 1.0, independence: None, combinations: 1.0, most: f64::INFINITY }
    }
}

/// What an operator groups by, and how many groups that makes.
#[derive(Clone, Debug, Default)]
pub struct Grouping {
    /// One key for each grouping set, with its share of the rows.
    pub sets: Vec<(Keys, f64)>,
    pub input_rows: f64,
    pub groups: f64,
    /// For the rows of one task.
    pub task_fit: Fit,
}

impl Keys {
    pub fn new(columns: Vec<Rc<Column>>) -> Keys {
        let mut entities: Vec<Vec<Rc<Column>>> = Vec::new();
        for column in &columns {
            match entities.iter_mut().find(|entity| entity[0].entity.id == column.entity.id) {
                Some(entity) => entity.push(column.clone()),
                None => entities.push(vec![column.clone()]),
            }
        }
        for entity in &mut entities {
            let rank = |column: &Column| (column.entity.is_key, column.population.value);
            entity.sort_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(std::cmp::Ordering::Equal));
            entity.truncate(if entity[0].entity.is_key { 1 } else { usize::MAX });
        }
        let (counted, heavy) = profiled(&columns).unzip();
        let profiled = counted.map(|(distinct, rows)| occupancy::domain(distinct, rows));
        let mut keys = Keys { columns, entities, heavy: heavy.map(OnceCell::from).unwrap_or_default(), profiled };
        counted.into_iter().for_each(|(distinct, rows)| keys.allow_for_hot_values(distinct, rows));
        keys
    }

    /// Hot values hold rows without making groups, so the same count takes more combinations than even rows would.
    fn allow_for_hot_values(&mut self, distinct: f64, rows: f64) {
        let is_whole = |column: &Rc<Column>| column.lineage.guards.is_empty() && column.lineage.bounded.is_none();
        let steps = if self.columns.iter().all(is_whole) { 4 } else { 0 };
        for _ in 0..steps {
            self.profiled = self.profiled.map(|combinations| combinations * (distinct / self.distinct(rows)).max(1.0));
        }
    }

    /// Its hot values and its null, with their shares of the rows, largest first.
    pub fn heavy(&self) -> &[(Key, f64)] {
        self.heavy.get_or_init(|| {
            let mut heavy = combined_heavy(self.entities.iter().flatten());
            heavy.sort_by(|a, b| b.1.total_cmp(&a.1));
            heavy
        })
    }

    /// How well the least known of its columns is known.
    pub fn basis(&self) -> Basis {
        self.columns.iter().map(|column| column.population.basis).max().unwrap_or(Basis::Measured)
    }

    /// The share of rows with no null in the key.
    pub fn present(&self) -> f64 {
        self.columns.iter().map(|column| 1.0 - column.nulls).product()
    }

    /// The rows of the largest table that its columns come from.
    pub fn table_rows(&self) -> Option<f64> {
        self.columns.iter().filter_map(|column| Some(column.origin()?.table_rows)).reduce(f64::max)
    }

    /// Whether no two rows share it.
    pub fn is_unique(&self) -> bool {
        self.columns.iter().any(|column| column.is_unique())
    }

    /// The share of rows whose whole key repeats the row before.
    pub fn runs(&self) -> f64 {
        let varying = self.entities.iter().flatten().filter(|column| column.population.value > 1.0);
        varying.map(|column| column.layout.runs).reduce(f64::min).unwrap_or(0.0)
    }

    /// Whether it has no bound only because nothing is known of a column, as of a UDF's result.
    pub fn is_open(&self) -> bool {
        self.columns.iter().any(|column| {
            column.population.is_assumed() && column.population.value.is_infinite() && !column.entity.is_key
        })
    }

    pub fn is_profiled(&self) -> bool {
        self.profiled.is_some()
    }

    /// Whether some entity gives it several columns.
    pub fn may_be_correlated(&self) -> bool {
        self.entities.iter().any(|entity| entity.len() > 1)
    }

    /// Its combinations before any filter.
    pub fn domain(&self) -> f64 {
        self.entities.iter().flatten().map(|column| column.domain.max(1.0)).product()
    }

    /// The combinations that a task can meet, if it reads `share` of the rows.
    fn combinations(&self, share: f64, fit: &Fit) -> f64 {
        let local = |all: f64, clustering: f64| (all * (1.0 - clustering * (1.0 - share.max(1e-12)))).max(1.0);
        let of_entity = |columns: &Vec<Rc<Column>>| {
            let values = |column: &Rc<Column>| {
                local(column.population.value, column.layout.clustering)
                    + f64::from(column.nulls > 0.0 && column.nulls < 1.0)
            };
            let entity = columns[0].entity;
            let usual = if entity.population.is_finite() { DIMENSION_INDEPENDENCE } else { 1.0 };
            let others: f64 = columns[1..].iter().map(values).product();
            let all = values(&columns[0]) * others.powf(fit.independence.unwrap_or(usual));
            match local(entity.population, entity.clustering) {
                things if entity.is_key || things.is_infinite() => all.min(things + 1.0),
                things => occupancy::seen(all, things),
            }
        };
        let product: f64 = self.entities.iter().map(of_entity).product();
        (self.profiled.map_or(product, |profiled| profiled.min(product)) * fit.combinations).min(fit.most).max(1.0)
    }

    /// The groups among `rows`, which are `share` of all.
    pub fn groups(&self, rows: f64, share: f64, fit: &Fit) -> f64 {
        let free = || self.entities.iter().flatten();
        let Some(richest) = free().max_by(|a, b| a.population.value.total_cmp(&b.population.value)) else {
            return rows.min(1.0);
        };
        // The population already reflects runs, but one task meets a value's whole run at once.
        let draws = rows * fit.draws.min(if share < 1.0 { 1.0 - self.runs() } else { 1.0 });
        let combinations = self.combinations(share, fit);
        // Rows under one column's hot value can differ only in the other columns.
        let (heavy, values) = (
            richest.heavy().count() as f64,
            richest.population.value + f64::from(richest.nulls > 0.0 && richest.nulls < 1.0),
        );
        let (each, ordinary) = match combinations / values {
            each if each.is_nan() => {
                let others = free().filter(|column| !Rc::ptr_eq(column, richest));
                (others.map(|column| column.population.value).product(), combinations)
            }
            each => (each, combinations * (1.0 - heavy / values).max(0.0)),
        };
        let under_hot: f64 = richest.heavy().map(|(_, part)| occupancy::seen(each, part * draws)).sum();
        let groups = under_hot + occupancy::seen(ordinary, richest.ordinary_share() * draws);
        groups.min(combinations).min(rows).max(rows.min(1.0))
    }

    /// The groups among all of `rows`, where dev's counts say nothing.
    pub fn distinct(&self, rows: f64) -> f64 {
        self.groups(rows, 1.0, &Fit::default())
    }
}

impl Grouping {
    /// By one key, where dev's counts say nothing.
    pub fn by(keys: Keys, rows: f64) -> Grouping {
        Grouping { groups: keys.distinct(rows), sets: vec![(keys, 1.0)], input_rows: rows, task_fit: Fit::default() }
    }

    /// The groups that `fit` gives among `rows`, which are `share` of all.
    pub fn count(&self, rows: f64, share: f64, fit: &Fit) -> f64 {
        self.sets.iter().map(|(keys, part)| keys.groups(rows * part, share, fit)).sum()
    }

    /// The groups that one task makes of its `rows`, before a shuffle brings each group together.
    pub fn in_task(&self, rows: f64) -> f64 {
        let share = (rows / self.input_rows.max(1e-9)).min(1.0);
        let estimate = if share > 0.999 { self.groups } else { self.count(rows, share, &self.task_fit) };
        estimate.max(self.groups * share).min(self.groups).min(rows)
    }

    /// The key with the most rows if it stands out, and that group's rows.
    pub fn largest(&self) -> (Option<&Key>, f64) {
        let mean = self.input_rows / self.groups.max(1.0);
        let tops =
            self.sets.iter().filter_map(|(keys, part)| keys.heavy().first().map(|(key, share)| (key, share * part)));
        match tops.max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((key, share)) if share * self.input_rows > mean => (Some(key), share * self.input_rows),
            _ => (None, mean),
        }
    }
}

const MOST_HOT_COMBINATIONS: usize = 64;

fn combined_heavy<'a>(mut columns: impl Iterator<Item = &'a Rc<Column>>) -> Vec<(Key, f64)> {
    let Some(first) = columns.next() else { return Vec::new() };
    columns.fold(first.heavy().collect(), |so_far: Vec<(Key, f64)>, column| {
        let own: Vec<(Key, f64)> = column.heavy().collect();
        let pairs = so_far.iter().flat_map(|left| own.iter().map(move |right| (left, right)));
        let mut hot = Vec::from_iter(pairs.filter(|(left, right)| left.1 * right.1 >= LEAST_HOT_SHARE));
        // Each column multiplies the combinations, and only the heaviest matter.
        if hot.len() > MOST_HOT_COMBINATIONS {
            hot.sort_by(|a, b| (b.0.1 * b.1.1).total_cmp(&(a.0.1 * a.1.1)));
            hot.truncate(MOST_HOT_COMBINATIONS);
        }
        hot.into_iter()
            .map(|((left, a), (right, b))| {
                let text = left
                    .text
                    .as_ref()
                    .zip(right.text.as_ref())
                    .map(|(left, right)| [left, ", ", right].concat().into());
                let id = if left.is_null() && right.is_null() { 0 } else { hash("", [left.id, right.id]) };
                (Key { id, text, ..Key::null() }, a * b)
            })
            .collect()
    })
}

/// Distinct values, and the rows that held them.
type Counted = (f64, f64);

/// What `profile --for` measured of this very key: its combinations, among so many rows, and the hot ones.
fn profiled(columns: &[Rc<Column>]) -> Option<(Counted, Vec<(Key, f64)>)> {
    let origins =
        columns.iter().map(|column| column.origin().filter(|_| column.lineage.unchanged && column.is_counted()));
    let origins: Vec<_> = origins.collect::<Option<_>>()?;
    let [first, _, ..] = &origins[..] else { return None };
    let profile = first.table_profile.as_ref()?;
    let key = profile.keys.iter().find(|key| {
        let holds = |name: &str| key.columns.iter().any(|column| column.eq_ignore_ascii_case(name));
        key.columns.len() == origins.len()
            && origins.iter().all(|origin| origin.table == first.table && holds(&origin.column))
    })?;
    let rows = profile.rows.f64().max(1.0);
    let top =
        key.top.iter().enumerate().map(|(rank, top)| (Key::listed(top, "combination", rank), top.count.f64() / rows));
    Some(((key.distinct as f64, rows), top.collect()))
}
