//! `InjectRuntimeFilter`: a bloom filter from a join's small, filtered side thins a large scan before it is shuffled.

use foreshock_types::plan::{Join, JoinKind};
use foreshock_types::{Attribute, Expr, Operator};

use super::Planner;
use crate::ir::{Node, Purpose, Subquery, Tables};
use crate::operators::listed_bytes;
use crate::platform::BloomRules;

/// A filter for one of a join's sides.
pub struct Candidate {
    side: usize,
    column: Attribute,
    subquery: Subquery,
}

impl Planner<'_> {
    /// Says whether any was added.
    pub(super) fn inject_runtime_filters(&mut self, plan: &mut Node) -> bool {
        self.rules.bloom.is_some_and(|rules| self.inject(plan, &rules, &mut 0))
    }

    fn inject(&self, node: &mut Node, rules: &BloomRules, count: &mut usize) -> bool {
        let mut added = false;
        // A cache's plan was made before.
        if !matches!(node.operator(), Operator::CachedScan(_)) {
            node.children_mut().iter_mut().for_each(|child| added |= self.inject(child, rules, count));
        }
        let own = node.subqueries.iter_mut().filter(|subquery| subquery.purpose == Purpose::Value);
        own.for_each(|subquery| added |= self.inject(&mut subquery.plan, rules, &mut 0));
        // Where dev was large enough for one, its plan shows what Spark did.
        if self.dev.is_filtered(node) {
            return added;
        }
        for Candidate { side, column, subquery } in candidates(node, rules, self.tables) {
            if *count < rules.most && !is_thinned(&node.children[side], column.id) {
                push_down(&mut node.children_mut()[side], &column, &subquery);
                (*count, added) = (*count + 1, true);
            }
        }
        added
    }
}

pub fn candidates(node: &Node, rules: &BloomRules, tables: &Tables) -> Vec<Candidate> {
    let Operator::Join(join) = node.operator() else { return Vec::new() };
    let candidate = |side: usize, keys: [&Expr; 2]| {
        let (large, small) = (&node.children[side], &node.children[1 - side]);
        let [column] = keys[side].columns()[..] else { return None };
        let is_large = |below: &Node| match (below.operator(), tables.of(below)) {
            (Operator::Scan(scan), Some(table)) => listed_bytes(scan, below, table) >= rules.least_scan_bytes,
            _ => false,
        };
        let shuffles = |below: &Node| match below.operator() {
            Operator::Join(_) => below.broadcast_side().is_none(),
            other => matches!(other, Operator::Aggregate(_) | Operator::Window { .. }),
        };
        let is_traced = large.output.column(column).lineage.origin.is_some();
        if !(can_prune(join, side)
            && is_traced
            && (shuffles(node) || large.exists(&shuffles))
            && large.exists(&is_large))
        {
            return None;
        }
        let small = small.below_plumbing();
        let source = selective_filter(small, small, keys[1 - side], false)
            .filter(|source| source.size_in_bytes <= rules.most_source_bytes)?;
        let is_whole = std::ptr::eq(source, small)
            && join.left_keys.len() == 1
            && join.condition.is_none()
            && join.kind == JoinKind::Inner;
        let purpose = Purpose::Bloom {
            column: column.id,
            key: keys[1 - side].clone(),
            side: small.op.content,
            join: is_whole.then_some(node.op.identity),
        };
        Some(Candidate { side, column: column.clone(), subquery: Subquery { plan: source.clone(), purpose } })
    };
    let pairs = join.left_keys.iter().zip(&join.right_keys);
    pairs.filter_map(|(left, right)| candidate(0, [left, right]).or_else(|| candidate(1, [left, right]))).collect()
}

/// `canPruneLeft` and `canPruneRight`.
fn can_prune(join: &Join, side: usize) -> bool {
    matches!(join.kind, JoinKind::Inner | JoinKind::LeftSemi)
        || join.kind == [JoinKind::RightOuter, JoinKind::LeftOuter][side]
}

/// `extractSelectiveFilterOverScan`: the part of `plan` that is one filtered scan, and gives `key`.
fn selective_filter<'a>(node: &'a Node, plan: &'a Node, key: &Expr, is_selective: bool) -> Option<&'a Node> {
    match node.operator() {
        Operator::Filter(_) if node.is_runtime_filter() => None,
        Operator::Project(_) | Operator::Reused(_) => selective_filter(&node.children[0], plan, key, is_selective),
        Operator::Filter(condition) if is_simple(condition) => {
            selective_filter(&node.children[0], plan, key, is_selective || is_likely_selective(condition))
        }
        Operator::Join(join) if !join.left_keys.is_empty() => {
            let side =
                node.children.iter().find(|side| key.attribute().is_some_and(|key| gives(side, key.id).is_some()))?;
            selective_filter(side.below_plumbing(), side.below_plumbing(), key, false)
        }
        Operator::Scan(scan) => {
            (is_selective || scan.partition_filters.iter().any(is_likely_selective)).then_some(plan)
        }
        _ => None,
    }
}

fn is_simple(condition: &Expr) -> bool {
    let mut is_simple = true;
    condition.walk(&mut |part| {
        is_simple &= !matches!(part, Expr::Call(name, _) if ["like", "regexp", "json", "udf", "invoke"].iter().any(|word| name.contains(word)));
    });
    is_simple
}

fn is_likely_selective(condition: &Expr) -> bool {
    let Expr::Call(name, arguments) = condition else { return false };
    match name.as_str() {
        "and" | "not" => arguments.iter().any(is_likely_selective),
        "or" => arguments.iter().all(is_likely_selective),
        other => ["=", "<=>", "<", "<=", ">", ">=", "in", "startswith", "endswith", "contains"].contains(&other),
    }
}

/// The place of a column among what `node` gives.
fn gives(node: &Node, column: u64) -> Option<usize> {
    node.output.fields.iter().position(|(id, _)| *id == column)
}

/// Whether dynamic pruning or another bloom filter works on this column already.
fn is_thinned(node: &Node, column: u64) -> bool {
    let is_on = |subquery: &Subquery| matches!(subquery.purpose, Purpose::Pruning { column: own } | Purpose::Bloom { column: own, .. } if own == column);
    node.output.columns.get(&column).is_some_and(|column| column.lineage.prefiltered.is_some())
        || node.exists(&|below| below.subqueries.iter().any(is_on))
}

/// `PushDownPredicates`.
fn push_down(node: &mut Node, column: &Attribute, subquery: &Subquery) {
    let op = node.op.clone();
    let at = |child: &Node, place: usize| Some(Attribute { id: child.output.fields.get(place)?.0, ..column.clone() });
    let below = |child: &Node| match &op.operator {
        Operator::Union | Operator::Reused(_) => at(child, gives(node, column.id)?),
        Operator::Project(list) => {
            match list.iter().find(|expr| expr.attribute().is_some_and(|own| own.id == column.id))? {
                Expr::Alias(value, _) => value.attribute().cloned(),
                _ => Some(column.clone()),
            }
        }
        Operator::Filter(_) if matches!(child.operator(), Operator::Scan(_)) => None,
        Operator::Filter(_)
        | Operator::Exchange(_)
        | Operator::Broadcast
        | Operator::Sort { .. }
        | Operator::Join(_)
        | Operator::Aggregate(_) => gives(child, column.id).map(|_| column.clone()),
        _ => None,
    };
    let columns: Vec<Option<Attribute>> = node.children.iter().map(below).collect();
    if columns.iter().any(Option::is_some) {
        let inputs = node.children_mut().iter_mut().zip(columns);
        return inputs.for_each(|(child, column)| column.iter().for_each(|column| push_down(child, column, subquery)));
    }
    let hashed = Expr::Call("xxhash64".into(), vec![Expr::Column(column.clone())]);
    let mut filter =
        Node::new("Filter", Operator::Filter(Expr::Call("might_contain".into(), vec![hashed])), vec![node.clone()])
            .added();
    filter.op_mut().content = op.content;
    let mut subquery = subquery.clone();
    if let Purpose::Bloom { column: own, .. } = &mut subquery.purpose {
        *own = column.id;
    }
    filter.subqueries.push(subquery);
    *node = filter;
}

#[cfg(test)]
mod tests {
    use foreshock_types::plan::{JoinKind, JoinStrategy};
    use foreshock_types::{Expr, Operator};

    use crate::ir::Node;
    use crate::operators::testing::*;
    use crate::planner::testing::*;

    #[test]
    fn a_selective_side_thins_a_scan_that_is_large_enough() {
        let tier = Operator::Filter(call("=", &[column("tier"), Expr::Literal("1".into())]));
        let has_filter = |small: Node, rows| {
            let plan = joined(JoinStrategy::BroadcastHash, JoinKind::Inner, [sales(), small]);
            let mut tables = tables(rows, 1e5);
            let buyer = std::rc::Rc::make_mut(tables.list[0].contents.as_mut().unwrap()).column_mut(name("buyer").id);
            buyer.unwrap().lineage.origin = Some(origin("sales", "buyer", rows));
            planned(&plan, &tables, &[("autoBroadcastJoinThreshold", "-1")]).exists(&Node::is_runtime_filter)
        };
        assert!(has_filter(over(tier.clone(), &[customers()]), 1e9));
        assert!(!has_filter(over(tier, &[customers()]), 1e8));
        assert!(!has_filter(customers(), 1e9));
    }
}
