//! A task that fetches far more rows than the others shows a hot key in the column by which they were shuffled.

use foreshock_types::plan::{Exchange, Partitioning};
use foreshock_types::{Expr, Operator};

use crate::functions::evaluate;
use crate::ir::{Measured, Node};
use crate::stages::Stage;
use crate::statistics::ColumnName;

/// Columns, each with the shares of its hot keys.
pub fn shown(plan: &Node, stages: &[Stage]) -> Vec<(ColumnName, Vec<f64>)> {
    // The tasks of a union differ because its inputs do.
    let is_of_one = |stage: &&Stage| !stage.nodes.iter().any(|node| *node.operator() == Operator::Union);
    let uneven = stages
        .iter()
        .filter(is_of_one)
        .filter_map(|stage| stage.measured.as_ref())
        .filter(|measured| !measured.hot_shares.is_empty());
    uneven.filter_map(|measured| shown_by(plan, measured)).collect()
}

fn shown_by(plan: &Node, measured: &Measured) -> Option<(ColumnName, Vec<f64>)> {
    let mut largest: Option<(&Node, &Expr)> = None;
    plan.walk(&mut |node| {
        if let Operator::Exchange(Exchange { partitioning: Partitioning::Hash(keys), .. }) = node.operator()
            && let [key] = &keys[..]
            && node.op.metrics.stages.iter().skip(1).any(|id| measured.ids.contains(id))
            && largest.is_none_or(|(other, _)| node.rows() > other.rows())
        {
            largest = Some((node, key));
        }
    });
    let (node, key) = largest?;
    let rows = node.op.metrics.task_rows.unwrap_or(measured.fetched_rows).max(1.0);
    let shares = measured.hot_shares.iter().map(|share| (share * measured.fetched_rows / rows).min(1.0));
    Some((evaluate(key, &node.output).origin()?.name(), shares.collect()))
}
