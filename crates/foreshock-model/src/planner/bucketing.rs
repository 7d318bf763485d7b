//! A bucketed table is hashed already: `FileSourceScanExec.outputPartitioning`, and `DisableUnnecessaryBucketedScan`.

use foreshock_types::plan::{Buckets, ExchangeOrigin};
use foreshock_types::{Attribute, Expr, Operator};

use super::Planner;
use super::ensure_requirements::{below_sort, clustered_again};
use crate::ir::{Node, Tables};
use crate::operators::{Distribution, rule};

impl Planner<'_> {
    pub(super) fn name_bucket_columns(&mut self, plan: &mut Node) -> bool {
        if has_buckets(plan) {
            find_columns(plan, &[], self.tables);
        }
        false
    }

    pub(super) fn use_buckets(&mut self, plan: &mut Node) -> bool {
        if has_buckets(plan) {
            line_up(plan);
            disable_unnecessary(plan, None);
        }
        false
    }
}

/// The bucketed scan whose partitions `node` still has.
pub fn bucketed_scan(node: &Node) -> Option<(&Node, &Buckets)> {
    match (node.operator(), &node.children[..]) {
        (Operator::Scan(scan), _) => Some((node, scan.buckets.as_ref().filter(|buckets| buckets.count.is_some())?)),
        (Operator::Exchange(_) | Operator::Broadcast | Operator::Coalesce(_) | Operator::Union, _) => None,
        (_, inputs) => inputs.iter().filter_map(bucketed_scan).max_by(|a, b| a.0.rows().total_cmp(&b.0.rows())),
    }
}

/// Names the bucket columns, which no plan prints: by the profile, or else as the `keys` that needed no exchange.
fn find_columns(node: &mut Node, keys: &[Expr], tables: &Tables) {
    let (op, profile) = (node.op.clone(), tables.of(node).and_then(|table| table.profile.as_ref()));
    if let Operator::Scan(scan) = &op.operator
        && let Some(buckets) = &scan.buckets
    {
        let named = |name: &String| scan.output.iter().find(|column| column.name.eq_ignore_ascii_case(name)).cloned();
        let profiled = profile.and_then(|profile| profile.buckets.as_ref()).and_then(|buckets| {
            Some(Buckets {
                count: Some(buckets.count),
                columns: buckets.columns.iter().map(named).collect::<Option<_>>()?,
            })
        });
        let own = keys.iter().filter_map(Expr::attribute).filter(|key| scan.output.contains(key));
        let columns: Vec<Attribute> = own.filter(|_| buckets.count.is_some()).cloned().collect();
        if let Operator::Scan(scan) = &mut node.op_mut().operator {
            scan.buckets = Some(profiled.unwrap_or(Buckets { count: buckets.count, columns }));
        }
    }
    let (needs, keys) = (rule(node).needs(node), if node.is_boundary() { &[] } else { keys });
    for (place, child) in node.children_mut().iter_mut().enumerate() {
        find_columns(child, needs.get(place).and_then(Distribution::keys).unwrap_or(keys), tables);
    }
}

/// A join's other side is shuffled into as many partitions as there are buckets. Of two counts, the larger stays.
fn line_up(node: &mut Node) {
    node.children_mut().iter_mut().for_each(line_up);
    let needs = rule(node).needs(node);
    let [Distribution::Hashed(left), Distribution::Hashed(right)] = &needs[..] else { return };
    let counts = [0, 1].map(|side| bucketed_scan(&node.children[side]).and_then(|(_, buckets)| buckets.count));
    let Some(count) = counts[0].max(counts[1]).filter(|_| !left.is_empty()) else { return };
    for (side, keys) in [left, right].into_iter().enumerate().filter(|(side, _)| counts[*side] != Some(count)) {
        let input = below_sort(&mut node.children_mut()[side]);
        match &mut input.op_mut().operator {
            Operator::Exchange(exchange) if exchange.origin == ExchangeOrigin::Required => {
                exchange.partitions = Some(count);
            }
            _ => clustered_again(input, keys, count),
        }
    }
}

/// What lies between a scan and the nearest operator above it that needs its rows clustered.
#[derive(Clone, Copy)]
struct Between {
    exchange: bool,
    only_plain: bool,
}

/// Files are split as usual if no operator above needs its rows clustered, or if they are shuffled for it anyway.
/// Spark is sure of the latter only through plain operators, so a UDF or a broadcast join keeps a task for each bucket.
fn disable_unnecessary(node: &mut Node, between: Option<Between>) {
    let (op, is_unneeded) = (node.op.clone(), between.is_none_or(|between| between.exchange && between.only_plain));
    if let Operator::Scan(scan) = &op.operator
        && scan.buckets.as_ref().is_some_and(|buckets| is_unneeded && !buckets.columns.is_empty())
        && let Operator::Scan(scan) = &mut node.op_mut().operator
    {
        scan.buckets = Some(Buckets::default());
    }
    let clusters = |need: &Distribution| need.keys().is_some() && *need != Distribution::Hashed(Vec::new());
    let below = match &op.operator {
        _ if rule(node).needs(node).iter().any(clusters) => Some(Between { exchange: false, only_plain: true }),
        Operator::Exchange(_) | Operator::Broadcast => between.map(|between| Between { exchange: true, ..between }),
        Operator::Sort { .. } | Operator::Project(_) | Operator::Filter(_) | Operator::Aggregate(_) => between,
        // A cache is planned apart from its readers.
        Operator::CachedScan(_) => None,
        _ => between.map(|between| Between { only_plain: false, ..between }),
    };
    node.children_mut().iter_mut().for_each(|child| disable_unnecessary(child, below));
}

fn has_buckets(plan: &Node) -> bool {
    plan.exists(&|node| matches!(node.operator(), Operator::Scan(scan) if scan.buckets.is_some()))
}

#[cfg(test)]
mod tests {
    use foreshock_types::plan::{JoinKind, JoinStrategy};

    use super::*;
    use crate::operators::testing::*;
    use crate::planner::testing::*;

    fn bucketed() -> Node {
        let mut node = sales();
        if let Operator::Scan(scan) = &mut node.op_mut().operator {
            scan.buckets = Some(Buckets { count: Some(32), columns: vec![name("buyer")] });
        }
        node
    }

    #[test]
    fn a_joins_other_side_is_shuffled_into_as_many_partitions_as_there_are_buckets() {
        let mut plan = joined(JoinStrategy::SortMerge, JoinKind::Inner, [sales(), customers()]);
        *below_sort(&mut plan.children_mut()[0]) = bucketed();
        let plan = planned(&plan, &tables(1e8, 1e7), &[]);
        assert_eq!(outline(&plan), "SortMergeJoin(Sort(Scan), Sort(Exchange(Scan)))");
        assert!(
            matches!(plan.children[1].children[0].operator(), Operator::Exchange(own) if own.partitions == Some(32))
        );
    }

    #[test]
    fn buckets_that_nothing_needs_are_not_used() {
        let mut plan = bucketed();
        assert!(bucketed_scan(&plan).is_some());
        disable_unnecessary(&mut plan, None);
        assert!(bucketed_scan(&plan).is_none());
    }
}
