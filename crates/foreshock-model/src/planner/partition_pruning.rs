//! `PlanDynamicPruningFilters`: a scan is pruned by a join's other side only while that side is broadcast.

use std::collections::HashSet;

use foreshock_types::Operator;

use super::Planner;
use crate::identity::Id;
use crate::ir::{Change, Node, Purpose, Subquery};
use crate::platform::Rules;

impl Planner<'_> {
    pub(super) fn note_broadcasts(&mut self, plan: &mut Node) -> bool {
        self.broadcasts = broadcasts(plan);
        false
    }

    /// Drops the pruning that relied on one of the noted broadcasts that is gone.
    pub(super) fn drop_lost_pruning(&mut self, plan: &mut Node) -> bool {
        drop_lost(plan, &self.broadcasts, &self.rules)
    }
}

/// The content of each side that a join broadcasts.
fn broadcasts(plan: &Node) -> HashSet<Id> {
    let mut found = HashSet::new();
    plan.walk(&mut |node| found.extend((*node.operator() == Operator::Broadcast).then_some(node.op.content)));
    found
}

fn drop_lost(plan: &mut Node, before: &HashSet<Id>, rules: &Rules) -> bool {
    fn drop_where(node: &mut Node, is_lost: &impl Fn(&Subquery) -> bool) -> bool {
        let mut dropped = node.subqueries.iter().any(is_lost);
        if dropped {
            node.subqueries.retain(|subquery| !is_lost(subquery));
            node.op_mut().change = Some(Change::Unpruned);
        }
        node.children_mut().iter_mut().for_each(|child| dropped |= drop_where(child, is_lost));
        node.subqueries.iter_mut().for_each(|subquery| dropped |= drop_where(&mut subquery.plan, is_lost));
        dropped
    }
    let gone = before - &broadcasts(plan);
    let is_lost = |subquery: &Subquery| {
        matches!(subquery.purpose, Purpose::Pruning { .. })
            && (!rules.prunes || gone.contains(&subquery.plan.op.content))
    };
    (!gone.is_empty() || !rules.prunes) && drop_where(plan, &is_lost)
}

#[cfg(test)]
mod tests {
    use foreshock_types::plan::{JoinKind, JoinStrategy};

    use super::*;
    use crate::operators::testing::*;
    use crate::planner::testing::*;

    #[test]
    fn pruning_goes_with_the_broadcast_that_it_reused() {
        let (mut pruned, plan) = (sales(), over(Operator::Broadcast, &[customers()]));
        pruned.subqueries.push(Subquery { plan, purpose: Purpose::Pruning { column: name("buyer").id } });
        let plan = joined(JoinStrategy::BroadcastHash, JoinKind::Inner, [pruned, customers()]);
        let change = |customers, prunes| {
            let settings = [("optimizer.dynamicPartitionPruning.enabled", prunes)];
            planned(&plan, &tables(1e8, customers), &settings).children[0].below_plumbing().op.change
        };
        assert_eq!(change(1e3, "true"), None);
        assert_eq!([change(1e7, "true"), change(1e3, "false")], [Some(Change::Unpruned); 2]);
    }
}
