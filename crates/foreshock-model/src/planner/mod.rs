//! Decides again whatever in a plan depends on size or settings, and leaves the rest as dev had it. Each rule is named
//! after Spark's.

mod bucketing;
mod canonicalize;
mod dev_plan;
mod dynamic_join_selection;
mod ensure_requirements;
mod infer_window_group_limit;
mod inject_runtime_filter;
mod join_selection;
mod lift_limits;
mod optimize_skewed_join;
mod partition_pruning;
mod propagate_empty_relation;

use foreshock_types::Operator;
use foreshock_types::plan::{ExchangeOrigin, Partitioning};

pub use self::bucketing::bucketed_scan;
pub use self::canonicalize::canonicalize;
pub use self::dev_plan::{DevPlan, Hint};
use self::ensure_requirements::rewrite;
pub use self::optimize_skewed_join::can_split;
pub use self::propagate_empty_relation::is_dropped;
use crate::identity::Id;
use crate::ir::{Node, Tables};
use crate::operators::{Context, estimate};
use crate::platform::Rules;

pub struct Planner<'a> {
    pub tables: &'a Tables,
    pub rules: Rules,
    pub slots: f64,
    pub dev: &'a DevPlan,
    /// Tables whose broadcast the user says is hinted.
    pub hinted: &'a [String],
    pub notes: Vec<JoinNote>,
}

/// What became of a join that is a broadcast in dev.
#[derive(Clone, Debug)]
pub struct JoinNote {
    pub join: Id,
    pub hint: Hint,
    /// The side that dev broadcast.
    pub side: usize,
    /// If it becomes a shuffle: that side's estimate.
    pub outgrown: Option<f64>,
}

impl Planner<'_> {
    /// Production's final plan, with its statistics, from dev's plan before adaptive execution.
    pub fn plan(&mut self, planned: &Node, context: &Context) -> Node {
        let (mut plan, partitions) = (estimate(&lift_limits::lift_limits(planned), context), self.rules.partitions);
        let broadcasts = partition_pruning::broadcasts(&plan);
        let (mut is_stale, has_buckets) = (false, bucketing::has_buckets(&plan));
        if has_buckets {
            bucketing::find_columns(&mut plan, &[], self.tables);
        }
        rewrite(&mut plan, partitions, &mut |node| {
            self.set_partitions(node);
            let changed =
                self.select_join(node) || self.drop_rebalance(node) || self.limit_groups(node) || node.op.was_gathered;
            is_stale |= changed;
            changed
        });
        if has_buckets {
            bucketing::line_up(&mut plan);
            bucketing::disable_unnecessary(&mut plan, None);
        }
        is_stale |= partition_pruning::drop_lost(&mut plan, &broadcasts, &self.rules);
        is_stale |= self.inject_runtime_filters(&mut plan);
        if std::mem::take(&mut is_stale) {
            plan = estimate(&plan, context);
        }
        rewrite(&mut plan, partitions, &mut |node| {
            let changed = self.adapt_join(node) | self.force_split(node);
            is_stale |= changed;
            changed
        });
        if is_stale {
            plan = estimate(&plan, context);
        }
        self.propagate_empty_relations(&mut plan);
        canonicalize(&mut plan);
        plan
    }

    /// `ResolveCoalesceHints` honours a REBALANCE only under adaptive execution.
    fn drop_rebalance(&self, node: &mut Node) -> bool {
        let is_dropped = !self.rules.adaptive
            && matches!(node.operator(), Operator::Exchange(exchange) if exchange.origin == ExchangeOrigin::Rebalance);
        if is_dropped {
            *node = node.children[0].clone();
        }
        is_dropped
    }

    /// A count that differs from dev's setting was the code's own.
    fn set_partitions(&self, node: &mut Node) {
        let Operator::Exchange(exchange) = node.operator() else { return };
        let (devs, own) = (self.dev.rules.partitions, self.rules.partitions);
        if exchange.origin != ExchangeOrigin::ByNumber
            && exchange.partitioning != Partitioning::Single
            && (exchange.partitions.is_none() || own != devs)
            && let Operator::Exchange(exchange) = &mut node.op_mut().operator
        {
            exchange.partitions = Some(own);
        }
    }
}
