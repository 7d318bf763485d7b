//! Fits a key's groups to what dev counted.

use super::Count;
use crate::defaults::{EXPONENT_SPREAD, LARGEST_CLUMP, SKETCH_ERROR};
use crate::statistics::{Basis, Fit, Grouping, guessed_exponent, occupancy};

#[derive(Clone, Copy, Debug)]
pub struct Groups {
    fit: Fit,
    task_fit: Fit,
    /// The groups before any fit, and as counted.
    pub count: Count,
    /// Where no fit gave dev's count: the nearest that one came. None is then used.
    pub nearest: Option<f64>,
    /// Whether no two rows shared a group, though the key seemed to have too few values for that.
    pub is_unique: bool,
    /// How the bound on an open key grows with the rows.
    exponent: f64,
}

/// The value from `low` to `high` at which `count`, which rises, comes nearest to `wanted`.
fn solve(mut low: f64, mut high: f64, wanted: f64, count: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..30 {
        let middle = f64::midpoint(low, high);
        *if count(middle) < wanted { &mut low } else { &mut high } = middle;
    }
    high
}

fn is_near(estimated: f64, counted: f64) -> bool {
    (estimated - counted).abs() <= SKETCH_ERROR * counted + 0.5
}

/// Takes `counted` groups for a sign of clumps, unless so many rows fall into each that no clump explains it.
fn with_clumps(fit: Fit, rows: f64, counted: f64, count: impl Fn(&Fit) -> f64) -> Fit {
    let at = |log: f64| Fit { draws: log.exp(), ..fit };
    let limit = LARGEST_CLUMP.ln();
    let can_reach = rows < LARGEST_CLUMP * counted
        && count(&at(-limit)) <= counted
        && counted <= count(&at(limit)) * (1.0 + SKETCH_ERROR);
    if can_reach { at(solve(-limit, limit, counted, |log| count(&at(log)))) } else { fit }
}

impl Groups {
    /// Three things can explain a count, and each grows differently. They are tried in turn: columns that go
    /// together, rows that come in clumps, and combinations that never occur.
    ///
    /// `partial` is the groups that the tasks made before the shuffle, and those tasks.
    pub fn fit(grouping: &Grouping, counted: f64, partial: Option<(f64, f64)>, basis: Basis) -> Groups {
        let rows = grouping.input_rows;
        let count = |fit: &Fit| grouping.count(rows, 1.0, fit);
        let mut fit = Fit::default();
        let blind = Count { estimated: count(&fit), counted, among: 0.0, input: rows, basis, keys: None };
        if grouping.sets.iter().any(|(keys, _)| keys.is_open()) {
            // With no value repeated, the population is only known to be far larger than the rows.
            fit.most = occupancy::domain(counted, rows).min(counted * counted);
            let columns = grouping.sets.iter().flat_map(|(keys, _)| &keys.columns);
            let exponent = columns.map(|column| guessed_exponent(&column.data_type, fit.most)).fold(0.0, f64::max);
            let is_unique = counted >= rows && !is_near(count(&fit), counted);
            return Groups { fit, task_fit: fit, count: blind, nearest: None, is_unique, exponent };
        }
        // Where a profile counted this very key, it has shown already how its columns go together.
        let may_combine = !grouping.sets.iter().all(|(keys, _)| keys.is_profiled()) || rows >= LARGEST_CLUMP * counted;
        if may_combine
            && !is_near(count(&fit), counted)
            && grouping.sets.iter().any(|(keys, _)| keys.may_be_correlated())
        {
            let at = |independence: f64| Fit { independence: Some(independence), ..Fit::default() };
            if count(&at(0.0)) <= counted || rows >= LARGEST_CLUMP * counted {
                fit = at(solve(0.0, 1.0, counted, |independence| count(&at(independence))));
            }
        }
        if !is_near(count(&fit), counted) {
            fit = with_clumps(fit, rows, counted, count);
        }
        if may_combine && !is_near(count(&fit), counted) {
            let at = |log: f64| Fit { combinations: log.exp(), ..fit };
            fit = at(solve(-60.0, 10.0, counted, |log| count(&at(log))));
            if !is_near(count(&fit), counted) {
                let is_unique = counted >= rows;
                let (nearest, fit) = ((!is_unique).then(|| count(&fit)), Fit::default());
                return Groups { fit, task_fit: fit, count: blind, nearest, is_unique, exponent: 0.0 };
            }
        }
        let task_fit = partial.filter(|(_, tasks)| *tasks >= 2.0).map_or(fit, |(groups, tasks)| {
            let count = |fit: &Fit| grouping.count(rows / tasks, 1.0 / tasks, fit);
            if is_near(count(&fit), groups / tasks) {
                fit
            } else {
                with_clumps(fit, rows / tasks, groups / tasks, count)
            }
        });
        Groups { fit, task_fit, count: blind, nearest: None, is_unique: false, exponent: 0.0 }
    }

    /// Both fits for `rows`. `guess` tells where to take the growth of an open key, for its spread.
    pub fn fits(&self, rows: f64, guess: impl Fn(f64) -> f64) -> (Fit, Fit) {
        let distance = if self.fit.most.is_finite() { (rows / self.count.input.max(1.0)).max(1.0).ln() } else { 0.0 };
        let exponent = (self.exponent + guess(EXPONENT_SPREAD * distance) * EXPONENT_SPREAD).clamp(0.0, 1.0);
        let most = self.fit.most * (rows / self.count.input.max(1.0)).max(1.0).powf(exponent);
        (Fit { most, ..self.fit }, Fit { most, ..self.task_fit })
    }
}
