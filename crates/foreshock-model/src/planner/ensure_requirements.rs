//! `EnsureRequirements`: the exchanges that operators need.

use foreshock_types::plan::{Exchange, ExchangeOrigin, Partitioning};
use foreshock_types::{Expr, Operator};

use crate::ir::Node;
use crate::operators::{Distribution, placement, rule};

fn is_single(node: &Node) -> bool {
    match (node.operator(), &node.children[..]) {
        (Operator::Exchange(exchange), _) => exchange.partitioning == Partitioning::Single,
        (_, [child]) => is_single(child),
        _ => false,
    }
}

/// Whether equal `keys` are in one partition. A join needs `exact`ly those keys, so that its two sides line up.
pub fn is_clustered(node: &Node, keys: &[Expr], exact: bool) -> bool {
    if exact { placement(node).is_hashed_by(keys) } else { is_single(node) || placement(node).clusters(keys) }
}

/// `node`, shuffled by `keys` unless it is so already.
pub fn clustered(node: Node, keys: &[Expr], exact: bool, partitions: u64) -> Node {
    if is_clustered(&node, keys, exact) {
        return node;
    }
    exchanged(node, Partitioning::Hash(keys.to_vec()), partitions)
}

/// Shuffles `node` even if it is hashed by `keys` already, into another number of partitions.
pub fn clustered_again(node: &mut Node, keys: &[Expr], partitions: u64) {
    *node = exchanged(node.clone(), Partitioning::Hash(keys.to_vec()), partitions);
}

fn exchanged(node: Node, partitioning: Partitioning, partitions: u64) -> Node {
    let exchange = Exchange { partitioning, partitions: Some(partitions), origin: ExchangeOrigin::Required };
    Node::new("Exchange", Operator::Exchange(exchange), vec![node]).added()
}

pub fn sorted(node: Node, keys: &[Expr]) -> Node {
    Node::new("Sort", Operator::Sort { keys: keys.to_vec(), global: false }, vec![node]).added()
}

pub fn below_sort(node: &mut Node) -> &mut Node {
    if matches!(node.operator(), Operator::Sort { global: false, .. }) { &mut node.children_mut()[0] } else { node }
}

/// Whether its stage ran as one task in dev only because of a lifted limit.
fn was_gathered(node: &Node) -> bool {
    node.op.was_gathered || !node.is_boundary() && node.children.iter().any(was_gathered)
}

/// Applies `change` from the leaves up. It says whether a node's partitioning may have changed, and so does this.
pub fn rewrite(node: &mut Node, partitions: u64, change: &mut impl FnMut(&mut Node) -> bool) -> bool {
    node.subqueries.iter_mut().for_each(|subquery| _ = rewrite(&mut subquery.plan, partitions, change));
    let mut changed = false;
    node.children_mut().iter_mut().for_each(|child| changed |= rewrite(child, partitions, change));
    if changed {
        ensure(node, partitions);
    }
    change(node) || changed
}

/// After a change of plan below `node`, drops the exchange that it no longer needs, or adds the one that it now does.
fn ensure(node: &mut Node, partitions: u64) {
    let (needs, was_gathered) = (rule(node).needs(node), was_gathered(node));
    for (child, need) in node.children_mut().iter_mut().zip(needs) {
        let (input, exact) = (below_sort(child), matches!(need, Distribution::Hashed(_)));
        match need {
            Distribution::AllTuples if was_gathered => *input = exchanged(input.clone(), Partitioning::Single, 1),
            Distribution::Ordered(keys) if was_gathered => {
                *input = exchanged(input.clone(), Partitioning::Range(keys), partitions);
            }
            Distribution::Clustered(keys) | Distribution::Hashed(keys) if !keys.is_empty() => {
                if !input.is_plumbing() {
                    *input = clustered(input.clone(), &keys, exact, partitions);
                } else if !input.op.local_read && is_clustered(&input.children[0], &keys, exact) {
                    *input = input.children[0].clone();
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::plan::{ExchangeOrigin, JoinKind, JoinStrategy};

    use super::*;
    use crate::operators::testing::*;
    use crate::planner::testing::*;

    #[test]
    fn a_join_that_becomes_a_shuffle_spares_the_window_on_its_key_another() {
        let window = |key: &str| {
            let join = joined(JoinStrategy::BroadcastHash, JoinKind::Inner, [sales(), customers()]);
            let (partition, input) = (vec![column(key)], crate::planner::testing::sorted(join, key));
            let operator =
                Operator::Window { functions: Vec::new(), partition, order: Vec::new(), moving_frames: Vec::new() };
            let plan = planned(&over(operator, &[input]), &tables(1e8, 1e7), &[]);
            plan.children[0].children[0].op.name.clone()
        };
        assert_eq!(["buyer", "customer", "tier"].map(window), ["SortMergeJoin", "SortMergeJoin", "Exchange"]);
    }

    #[test]
    fn an_alias_keeps_a_partitioning_and_a_coalesce_loses_it() {
        let hashed = shuffled(sales(), "buyer", ExchangeOrigin::ByColumn);
        let renamed = over(Operator::Project(vec![alias(column("buyer"), "who")]), std::slice::from_ref(&hashed));
        assert!(is_clustered(&renamed, &[column("who")], true));
        assert!(!is_clustered(&over(Operator::Coalesce(4), &[hashed]), &[column("buyer")], false));
    }

    #[test]
    fn more_keys_or_ranges_serve_a_group_but_not_a_join() {
        let (one, both) = ([column("buyer")], [column("buyer"), column("amount")]);
        let [hashed, ranged] =
            [Partitioning::Hash, Partitioning::Range].map(|by| exchanged(sales(), by(one.to_vec()), 8));
        assert_eq!([false, true].map(|exact| is_clustered(&hashed, &both, exact)), [true, false]);
        assert_eq!([false, true].map(|exact| is_clustered(&ranged, &one, exact)), [true, false]);
    }
}
