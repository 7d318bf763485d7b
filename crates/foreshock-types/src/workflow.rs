//! Work in several parts that wait for each other: chained applications, and the models of a dbt project.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::finding::Finding;
use crate::forecast::{Cost, Input, Interval, Quantities, TargetCluster, Unknown, Verdict};
use crate::summary::Failure;
use crate::units::{Bytes, Rows};

/// A table that an earlier application writes, as production will have it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Handover {
    /// Its name, as its reader's flags take it.
    pub table: String,
    /// The pipeline that writes it.
    pub from: String,
    /// Its rows.
    pub rows: Rows,
    /// Its size, if that is known.
    pub bytes: Option<Bytes>,
    /// Its files, likewise.
    pub files: Option<u64>,
    /// Whether these are only the rows that one run adds to a table whose size is unknown.
    pub is_only_added: bool,
}

/// Parts that run on one cluster miss their forecasts alike, so the ends of their intervals add up too.
pub fn sum(intervals: impl IntoIterator<Item = Interval>) -> Interval {
    let add = |a: Interval, b: Interval| Interval { p10: a.p10 + b.p10, p50: a.p50 + b.p50, p90: a.p90 + b.p90 };
    intervals.into_iter().fold(Interval::default(), add)
}

/// The longest way through some parts, from its first to its last. Each is given as its seconds and the earlier parts
/// that it waits for.
pub fn critical_path<'a>(parts: impl IntoIterator<Item = (f64, &'a [usize])>) -> Vec<usize> {
    let mut ends: Vec<(f64, Option<usize>)> = Vec::new();
    for (seconds, after) in parts {
        let last = after.iter().copied().max_by(|a, b| ends[*a].0.total_cmp(&ends[*b].0));
        ends.push((seconds + last.map_or(0.0, |last| ends[last].0), last));
    }
    let last = (0..ends.len()).max_by(|a, b| ends[*a].0.total_cmp(&ends[*b].0));
    let mut path: Vec<usize> = std::iter::successors(last, |part| ends[*part].1).collect();
    path.reverse();
    path
}

/// An order in which each part comes after those that it waits for, or else a part that waits for itself.
pub fn in_order(after: &[Vec<usize>]) -> Result<Vec<usize>, usize> {
    let mut waits: Vec<usize> = after.iter().map(Vec::len).collect();
    let mut next = vec![Vec::new(); after.len()];
    after.iter().enumerate().for_each(|(part, earlier)| earlier.iter().for_each(|earlier| next[*earlier].push(part)));
    let mut ready: BTreeSet<usize> = (0..after.len()).filter(|part| waits[*part] == 0).collect();
    let mut order = Vec::new();
    while let Some(part) = ready.pop_first() {
        order.push(part);
        for later in &next[part] {
            waits[*later] -= 1;
            ready.extend((waits[*later] == 0).then_some(*later));
        }
    }
    // So many steps back from any part that still waits must end inside a cycle.
    let back = |part: &usize| after[*part].iter().copied().find(|earlier| waits[*earlier] > 0);
    std::iter::successors(waits.iter().position(|count| *count > 0), back).nth(after.len()).map_or(Ok(order), Err)
}

/// What a dbt manifest says of its project.
#[derive(Clone, Debug, Default)]
pub struct Project {
    /// Its name.
    pub name: String,
    /// Its models, seeds and snapshots, each after those that it selects from.
    pub models: Vec<DbtModel>,
}

/// A model, a seed or a snapshot.
#[derive(Clone, Debug, Default)]
pub struct DbtModel {
    /// Its name in the project.
    pub name: String,
    /// Its table or view, as in `analytics.orders`.
    pub relation: String,
    /// dbt's word for how it is built: `table`, `view`, `incremental`.
    pub materialized: String,
    /// The places of the models that it selects from.
    pub after: Vec<usize>,
    /// The words, in lower case, of the code that only an incremental run has.
    pub incremental_words: BTreeSet<String>,
    /// Whether an incremental run merges its rows into the table, and does not just add them.
    pub merges: bool,
    /// Whether a data test reads it.
    pub is_tested: bool,
}

impl DbtModel {
    /// Whether a daily run builds it in another way than a full refresh.
    pub fn is_incremental(&self) -> bool {
        self.materialized == "incremental"
    }

    /// Whether it does no work of its own, but within the models that select from it.
    pub fn is_inlined(&self) -> bool {
        ["view", "ephemeral"].contains(&self.materialized.as_str())
    }
}

/// The forecasts of a dbt project.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ProjectForecast {
    /// The project's name.
    pub project: String,
    /// A run that builds every model whole.
    pub full_refresh: Option<BuildForecast>,
    /// A run in which incremental models take only new rows. Null too if dev ran no incremental model.
    pub daily: Option<BuildForecast>,
    /// Why one of those is null, and what would give it.
    pub unknown: Option<String>,
}

/// One run of a dbt project.
#[derive(Clone, Debug, Default, Serialize)]
pub struct BuildForecast {
    /// Whether the whole run will pass.
    pub verdict: Verdict,
    /// What was guessed, largest effect first.
    pub unknowns: Vec<Unknown>,
    /// The whole run's quantities.
    #[serde(flatten)]
    pub quantities: Quantities<Interval>,
    /// What it costs, if prices were given.
    pub cost: Option<Cost>,
    /// The most models that run at once.
    pub threads: u32,
    /// Whether dev did not run the project this way, so that its plans are made from those of the other way.
    pub is_derived: bool,
    /// The seconds of the median run that belong to no model: start-up, and dbt's own queries.
    pub other_s: f64,
    /// Each model, after those that it selects from.
    pub models: Vec<ModelForecast>,
    /// The models that take longest one after another, which no more threads can shorten.
    pub critical_path: Vec<String>,
    /// Their time, with their tests'.
    pub critical_path_s: Interval,
    /// What stops the run first.
    pub failure: Option<Failure>,
    /// The model in which, or in whose test, that happens.
    pub first_to_fail: Option<String>,
    /// The findings that belong to no model.
    pub findings: Vec<Finding>,
    /// What each input was taken to be.
    pub inputs: Vec<Input>,
    /// The cluster that it was made for.
    pub target: TargetCluster,
    /// What was assumed, in words for the user.
    pub assumptions: Vec<String>,
    /// The remedy of the largest unknown.
    pub narrow_with: Option<String>,
}

/// One model in one run. Its figures are those of having the cluster to itself, and null where it runs no query.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ModelForecast {
    /// Its name in the project.
    pub name: String,
    /// dbt's word for how it is built.
    pub materialized: String,
    /// The models that it selects from.
    pub depends_on: Vec<String>,
    /// Whether it will pass. A model that dbt skips, or that dev did not build, is `unknown`.
    pub verdict: Verdict,
    /// How it comes out.
    pub outcome: ModelOutcome,
    /// When it starts in the median run.
    pub start_s: Option<f64>,
    /// When it ends there, with its tests.
    pub end_s: Option<f64>,
    /// Its quantities.
    #[serde(flatten)]
    pub quantities: Quantities<Option<Interval>>,
    /// The time of its data tests.
    pub tests_s: Option<Interval>,
    /// The rows that it writes.
    pub rows_written: Option<Rows>,
    /// Its table's rows afterwards, if the run shows them.
    pub rows: Option<Rows>,
    /// Its table's size.
    pub bytes: Option<Bytes>,
    /// Its table's files.
    pub files: Option<u64>,
    /// What the user should know of it and its tests, most costly first.
    pub findings: Vec<Finding>,
}

/// How a model comes out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ModelOutcome {
    /// No failure is foreseen.
    Passes,
    /// It or its test fails.
    Fails,
    /// dbt skips it, since a model that it selects from fails.
    Skipped,
    /// A view or an ephemeral model, whose work its readers do.
    Inlined,
    /// The dev run did not build it, so nothing is known of it.
    #[default]
    NotRun,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_critical_path_is_the_longest_in_time_and_not_in_parts() {
        let parts: [(f64, &[usize]); 5] = [(1.0, &[]), (1.0, &[0]), (5.0, &[]), (2.0, &[1, 2]), (4.0, &[1])];
        assert_eq!(critical_path(parts), [2, 3]);
        assert!(critical_path([]).is_empty());
    }

    #[test]
    fn a_cycle_is_named_by_a_part_inside_it() {
        assert_eq!(in_order(&[vec![2], vec![], vec![1, 1]]), Ok(vec![1, 2, 0]));
        assert!(matches!(in_order(&[vec![1], vec![2], vec![1]]), Err(1 | 2)));
        assert_eq!(in_order(&[vec![0]]), Err(0));
    }
}
