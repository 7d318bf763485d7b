//! Finds the parts of a plan that give the same result, which `ReuseExchangeAndSubquery` runs once.

use foreshock_types::Operator;

use crate::identity::hash;
use crate::ir::{Node, Purpose};

pub fn canonicalize(node: &mut Node) {
    node.children_mut().iter_mut().for_each(canonicalize);
    node.subqueries.iter_mut().for_each(|subquery| canonicalize(&mut subquery.plan));
    let subqueries = node.subqueries.iter().map(|subquery| match subquery.purpose {
        Purpose::Bloom { .. } => subquery.plan.result,
        Purpose::Pruning { .. } | Purpose::Value => subquery.plan.op.content,
    });
    node.result = match (node.operator(), &node.children[..]) {
        (Operator::Reused(_), [original]) => original.result,
        // A cache is filled once, by whichever plan it had then.
        (Operator::CachedScan(_), _) => node.op.identity,
        _ => hash(
            "",
            [node.op.identity].into_iter().chain(node.children.iter().map(|child| child.result)).chain(subqueries),
        ),
    };
}

#[cfg(test)]
mod tests {
    use foreshock_types::plan::ExchangeOrigin;

    use super::*;
    use crate::planner::testing::*;

    #[test]
    fn only_the_same_shuffle_of_the_same_rows_is_reused() {
        let result = |key| {
            let mut plan = shuffled(sales(), key, ExchangeOrigin::Required);
            canonicalize(&mut plan);
            plan.result
        };
        assert_eq!(result("buyer"), result("buyer"));
        assert_ne!(result("buyer"), result("amount"));
    }
}
