//! Rows that a task keeps as objects before any shuffle, where Spark's memory manager cannot spill them.

use foreshock_types::forecast::{Hazard, HazardKind, Held};
use foreshock_types::plan::{AggregateStrategy, LimitKind};
use foreshock_types::{Bytes, FailureKind, Operator, Place, Rows};

use super::{Check, hazard};
use crate::defaults::{COUNTED_VALUE_BYTES, IDLE_EXECUTOR_BYTES, ROW_OBJECT_BYTES, SAFE_HEAP_SHARE};
use crate::functions::aggregates::Aggregation;
use crate::ir::Node;
use crate::statistics::occupancy;

/// `spark.sql.objectHashAggregate.sortBased.fallbackThreshold`: the groups that a task holds before it sorts instead.
const HELD_GROUPS: f64 = 128.0;
/// Spark's `TypedAggregateWithHashMapAsBuffer`.
const COUNTING_FUNCTIONS: [&str; 3] = ["percentile", "median", "mode"];

impl Check<'_> {
    pub(super) fn held_rows(&self, node: &Node) -> Option<Hazard> {
        let (input, tasks) = (node.input(), self.stage.busy_tasks() as f64);
        let task_rows = input.rows() / tasks;
        let (held, operator, rows, each) = match node.operator() {
            // `Utils.takeOrdered` keeps a copy of each row in Guava's selector.
            Operator::Limit { rows, kind: LimitKind::Top(_) } => {
                (Held::TopRows, "limit", task_rows.min(2.0 * *rows as f64), input.row_bytes() + ROW_OBJECT_BYTES)
            }
            Operator::Aggregate(aggregate) if !node.op.merges && aggregate.strategy != AggregateStrategy::Hash => {
                let groups = node.output.grouping()?.groups.clamp(1.0, task_rows.max(1.0));
                let calls = aggregate.functions.iter().map(|call| Aggregation::of(call, input));
                let counting = Vec::from_iter(calls.filter(|call| COUNTING_FUNCTIONS.contains(&call.name)));
                let values: f64 =
                    counting.iter().map(|call| occupancy::seen(call.value.distinct, task_rows / groups)).sum();
                (Held::CountedValues, counting.first()?.name, values * groups.min(HELD_GROUPS), COUNTED_VALUE_BYTES)
            }
            _ => return None,
        };
        let neighbours = self.platform.neighbours(self.stage.busy_tasks());
        let (need, heap) = (IDLE_EXECUTOR_BYTES + rows * each * neighbours * self.margin, self.platform.heap);
        let kind =
            HazardKind::HeldRows { held, rows: Rows::round(rows), need: Bytes::round(need), heap: Bytes::round(heap) };
        let table = node.only_table().map(str::to_owned);
        let place = Place { operator: Some(operator.into()), table, ..self.place.clone() };
        (need > SAFE_HEAP_SHARE * heap)
            .then(|| hazard(kind, place, (need > heap).then_some(FailureKind::ExecutorOutOfMemory)))
    }
}
