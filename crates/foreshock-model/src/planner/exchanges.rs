//! The exchanges whose partitions, or whose being there, the settings decide.

use foreshock_types::Operator;
use foreshock_types::plan::{ExchangeOrigin, Partitioning};

use super::Planner;
use crate::ir::Node;

impl Planner<'_> {
    /// `ResolveCoalesceHints` honours a REBALANCE only under adaptive execution.
    pub(super) fn drop_rebalance(&mut self, node: &mut Node) -> bool {
        let is_dropped = !self.rules.adaptive
            && matches!(node.operator(), Operator::Exchange(exchange) if exchange.origin == ExchangeOrigin::Rebalance);
        if is_dropped {
            *node = node.children[0].clone();
        }
        is_dropped
    }

    /// A count that differs from dev's setting was the code's own.
    pub(super) fn set_partitions(&mut self, node: &mut Node) -> bool {
        let Operator::Exchange(exchange) = node.operator() else { return false };
        let (devs, own) = (self.dev.rules.partitions, self.rules.partitions);
        if exchange.origin != ExchangeOrigin::ByNumber
            && exchange.partitioning != Partitioning::Single
            && (exchange.partitions.is_none() || own != devs)
            && let Operator::Exchange(exchange) = &mut node.op_mut().operator
        {
            exchange.partitions = Some(own);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::planner::testing::*;

    #[test]
    fn the_setting_decides_a_count_that_the_code_did_not_name() {
        let count = |origin| {
            let plan =
                planned(&shuffled(sales(), "buyer", origin), &tables(1e8, 1e5), &[("shuffle.partitions", "900")]);
            if let Operator::Exchange(exchange) = plan.operator() { exchange.partitions } else { None }
        };
        assert_eq!([ExchangeOrigin::ByColumn, ExchangeOrigin::ByNumber].map(count), [Some(900), Some(200)]);
    }

    #[test]
    fn a_rebalance_needs_adaptive_execution() {
        let plan = shuffled(sales(), "buyer", ExchangeOrigin::Rebalance);
        let under = |adaptive| outline(&planned(&plan, &tables(1e8, 1e5), &[("adaptive.enabled", adaptive)]));
        assert_eq!(["true", "false"].map(under), ["Exchange(Scan)", "Scan"]);
    }
}
