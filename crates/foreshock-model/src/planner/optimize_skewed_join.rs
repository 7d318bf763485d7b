//! `forceOptimizeSkewedJoin`: a skewed join is split even where the operator above then needs a shuffle of its own.

use foreshock_types::Operator;
use foreshock_types::plan::{JoinKind, Side};

use super::Planner;
use super::dynamic_join_selection::exchange_of;
use crate::execution::{Stream, keys_of};
use crate::functions::keys;
use crate::ir::{Change, Node};

/// `canSplitLeftSide` and `canSplitRightSide`.
pub fn can_split(kind: JoinKind, side: Side) -> bool {
    match side {
        Side::Left => !matches!(kind, JoinKind::RightOuter | JoinKind::FullOuter),
        Side::Right => matches!(kind, JoinKind::Inner | JoinKind::Cross | JoinKind::RightOuter),
    }
}

impl Planner<'_> {
    /// Says whether `node` is a join that is split.
    pub(super) fn force_split(&mut self, node: &mut Node) -> bool {
        let (Operator::Join(join), Some(skew)) = (node.operator(), self.rules.skew) else { return false };
        let is_read_directly = |side: &Node| exchange_of(side).is_some_and(Node::is_plumbing);
        let is_skewed = |side: Side| {
            let (relation, partitions) = (&node.children[side as usize].output, self.rules.partitions as f64);
            let (rows, codec) = (relation.rows(), self.rules.codec);
            let hottest =
                keys(keys_of(join, side), relation).heavy().iter().map(|(_, share)| *share).fold(0.0, f64::max);
            let ordinary = (1.0 - hottest) / partitions;
            let stream = Stream { relation, rows, rows_a_stream: rows * ordinary, partitions, key: None, codec };
            can_split(join.kind, side)
                && hottest + ordinary > skew.factor * ordinary
                && (hottest + ordinary) * rows * stream.bytes_a_row() > skew.threshold_bytes
        };
        let is_split = self.rules.forces_skew
            && node.children.iter().all(is_read_directly)
            && [Side::Left, Side::Right].into_iter().any(is_skewed);
        if is_split {
            node.op_mut().change = Some(Change::Split);
        }
        is_split
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::plan::{JoinKind, JoinStrategy};

    use super::*;
    use crate::operators::testing::*;
    use crate::planner::testing::*;

    #[test]
    fn a_hot_key_is_split_by_force_only_on_a_side_that_can_be() {
        let mut tables = tables(1e9, 1e7);
        tables.list[0].contents = Some(table(1e9, &[("buyer", 1e7), ("amount", 1e6)]).with_hot("buyer", 0.4).output);
        let is_split = |kind, forced| {
            let plan = joined(JoinStrategy::SortMerge, kind, [sales(), customers()]);
            planned(&plan, &tables, &[("adaptive.forceOptimizeSkewedJoin", forced)]).op.change == Some(Change::Split)
        };
        assert!(is_split(JoinKind::Inner, "true"));
        assert!(!is_split(JoinKind::Inner, "false") && !is_split(JoinKind::RightOuter, "true"));
    }
}
