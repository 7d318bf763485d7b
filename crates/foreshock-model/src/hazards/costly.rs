//! Work that takes a large share of a run, and that other code would avoid. It is judged from time by operator, which
//! a forecast and a real run both have.

use std::collections::{BTreeMap, HashSet};

use foreshock_types::forecast::{Costly, Hazard, HazardKind};
use foreshock_types::plan::{AggregateStrategy, Operator, PythonKind};
use foreshock_types::{Expr, Place, Rows};

use super::slowness::costing;
use crate::cost::Spending;
use crate::identity::{Id, hash};
use crate::ir::Node;
use crate::operators::udf_names;
use crate::stages::{Stage, at};

/// Of the task time.
const LEAST_SHARE: f64 = 0.15;
/// Less wall time is not worth a change of code.
const LEAST_SECONDS: f64 = 2.0;
/// Calling pandas costs as much as its work on about so many rows.
const SMALL_GROUP_ROWS: f64 = 1000.0;

/// A run's stages, each with its task time and what its operators take of that.
pub struct Ledger<'a> {
    pub stages: Vec<(&'a Stage, f64, Spending)>,
    /// The whole run's task time, which may be more than theirs.
    pub all_s: f64,
    pub slots: u32,
}

/// What a plan computes, whichever of its columns are wanted and however its joins run.
pub fn work_of(node: &Node) -> Id {
    let inputs = node.children.iter().map(work_of);
    let text = |list: Vec<&Expr>| {
        Vec::from_iter(list.iter().map(ToString::to_string).filter(|text| !text.starts_with("isnotnull"))).join(" ")
    };
    let own = match node.operator() {
        _ if node.is_plumbing() || node.is_runtime_filter() => String::new(),
        Operator::Project(_) | Operator::Reused(_) => String::new(),
        Operator::Filter(condition) => text(condition.conjuncts()),
        Operator::Scan(scan) => format!("{:?} {}", node.op.table, text(scan.static_filters().collect())),
        Operator::Join(join) => format!("{:?} {}", join.kind, text(node.operator().evaluated())),
        _ => node.op.content.to_string(),
    };
    match &node.children[..] {
        [input] if own.is_empty() => work_of(input),
        _ => hash(&own, inputs),
    }
}

/// If `node` begins to count distinct values: the aggregate below that first groups by them, and those columns.
pub fn distinct_counts(node: &Node) -> Option<(&Node, Vec<&Expr>)> {
    let merging = node.children.first().filter(|below| below.op.merges)?;
    let (Operator::Aggregate(upper), Operator::Aggregate(lower)) = (node.operator(), merging.operator()) else {
        return None;
    };
    let is_counted = |key: &&Expr| {
        let reads_it = |call: &Expr| matches!(call, Expr::Call(name, parts) if name == "count" && parts.first().is_some_and(|first| first.columns() == key.columns()));
        !upper.keys.contains(key) && upper.functions.iter().any(reads_it)
    };
    let counted = Vec::from_iter(lower.keys.iter().filter(is_counted));
    (!counted.is_empty() && lower.strategy == AggregateStrategy::Hash)
        .then(|| (merging.children[0].below_plumbing(), counted))
}

impl Ledger<'_> {
    /// What a step spends on `plan`, down to what it reads from files or from a cache.
    fn seconds(&self, step: usize, plan: &Node, until: Option<&Node>) -> f64 {
        let (mut ids, mut below) = (Vec::new(), HashSet::new());
        until
            .iter()
            .flat_map(|node| node.children.iter())
            .for_each(|input| input.walk(&mut |node| _ = below.insert(node.op.identity)));
        plan.walk(&mut |node| ids.extend(Some(node.op.identity).filter(|id| !below.contains(id))));
        ids.extend(until.filter(|cached| std::ptr::eq(*cached, &plan.children[0])).map(Node::filling));
        self.stages.iter().filter(|(stage, ..)| stage.step == step).map(|(.., spending)| spending.seconds(&ids)).sum()
    }

    /// Each with the identity of its operator.
    pub fn hazards(&self) -> Vec<(Hazard, Id)> {
        let all = self.all_s;
        let mut found: Vec<(Costly, usize, Place, Id, f64)> = self.recomputed(all);
        for (index, (stage, _, spending)) in self.stages.iter().enumerate() {
            for node in &stage.nodes {
                let Some((cause, place, seconds)) =
                    self.of_operator(stage, node, spending.seconds(&[node.op.identity]))
                else {
                    continue;
                };
                // A loop, or a range's sample, runs it again.
                match found.iter_mut().find(|known| known.3 == node.op.identity && known.0 == cause) {
                    Some(known) => known.4 += seconds,
                    None => found.push((cause, index, place, node.op.identity, seconds)),
                }
            }
        }
        let hazard = |(cause, index, place, id, seconds): (Costly, usize, Place, Id, f64)| {
            let wall = seconds / self.stages[index].0.busy_tasks().min(self.slots.max(1).into()) as f64;
            let (kind, place) =
                (HazardKind::Costly { cause, share: seconds / all }, Place { stage: Some(index as u32), ..place });
            (seconds >= LEAST_SHARE * all && wall >= LEAST_SECONDS).then(|| (costing(kind, &place, wall), id))
        };
        found.into_iter().filter_map(hazard).collect()
    }

    fn of_operator(&self, stage: &Stage, node: &Node, seconds: f64) -> Option<(Costly, Place, f64)> {
        let (input, name) = (node.input(), &node.op.name);
        match node.operator() {
            Operator::Python { kind: PythonKind::Pickled, functions, .. } => {
                let arguments = Vec::from_iter(functions.iter().flat_map(Expr::columns).cloned().map(Expr::Column));
                let cause = Costly::RowWiseUdf { names: udf_names(node), rows: Rows::round(input.rows()) };
                Some((cause, at(&stage.place, name, &arguments, input), seconds))
            }
            Operator::Python { kind: PythonKind::Grouped, keys, .. } => {
                let groups = node.output.grouping()?.groups.max(1.0);
                let cause = Costly::SmallGroups { groups: Rows::round(groups), rows: input.rows() / groups };
                (input.rows() < SMALL_GROUP_ROWS * groups)
                    .then(|| (cause, at(&stage.place, name, keys, input), seconds))
            }
            Operator::Aggregate(_) => {
                let (first, counted) = distinct_counts(node)?;
                let counted = Vec::from_iter(counted.into_iter().cloned());
                let cause = Costly::ExactDistinct { rows: Rows::round(first.rows()) };
                Some((cause, at(&stage.place, name, &counted, input), self.seconds(stage.step, node, Some(first))))
            }
            Operator::CachedScan(_) => {
                let reads = |other: &&Node| {
                    matches!(other.operator(), Operator::CachedScan(_))
                        && other.children[0].op.content == node.children[0].op.content
                };
                let readers = self.stages.iter().flat_map(|(stage, ..)| &stage.nodes).filter(reads).count();
                let place = Place {
                    operator: Some("cache".into()),
                    table: node.only_table().map(str::to_owned),
                    column: None,
                    ..stage.place.clone()
                };
                (readers == 1)
                    .then(|| (Costly::UnusedCache, place, self.seconds(stage.step, node, Some(&node.children[0]))))
            }
            _ => None,
        }
    }

    /// The part of a plan on whose repeats most is spent, at its costliest occurrence.
    fn recomputed(&self, all: f64) -> Vec<(Costly, usize, Place, Id, f64)> {
        let mut parts: BTreeMap<Id, BTreeMap<usize, (usize, &Node)>> = BTreeMap::new();
        let is_kept = |node: &Node| matches!(node.operator(), Operator::CachedScan(_) | Operator::Write(_));
        let costly = self.stages.iter().enumerate().filter(|(_, (_, seconds, _))| *seconds > 0.01 * all);
        for (index, (stage, ..)) in costly {
            // Inputs come first, so the projection above an operator takes its place.
            for node in stage.nodes.iter().filter(|node| !node.is_plumbing() && !node.exists(&is_kept)) {
                parts.entry(work_of(node)).or_default().insert(stage.step, (index, node));
            }
        }
        let repeated = parts.values().filter(|steps| steps.len() > 1).filter_map(|steps| {
            let each = Vec::from_iter(
                steps.iter().map(|(step, (index, node))| (self.seconds(*step, node, None), *index, *node)),
            );
            let (most, index, node) = each.iter().copied().max_by(|a, b| a.0.total_cmp(&b.0))?;
            let table = node.only_table().map(str::to_owned);
            let place = Place {
                operator: Some(node.op.name.clone()),
                table,
                column: None,
                ..self.stages[index].0.place.clone()
            };
            let again = each.iter().map(|(seconds, ..)| seconds).sum::<f64>() - most;
            Some((Costly::Recomputed { queries: each.len() }, index, place, node.op.identity, again))
        });
        Vec::from_iter(repeated.max_by(|a, b| a.4.total_cmp(&b.4)))
    }
}
