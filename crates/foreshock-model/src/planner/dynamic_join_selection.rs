//! Adaptive execution chooses a join's strategy again, once a side's shuffle shows its real size.

use foreshock_spark::execution::splits::file_scan;
use foreshock_types::Operator;
use foreshock_types::plan::{Join, JoinStrategy};

use super::dev_plan::{DevJoin, real_bytes};
use super::join_selection::{broadcast, build_side, can_build, set_strategy};
use super::{Hint, Planner};
use crate::defaults::{ROWS_A_SLOT_SECOND, SHORTEST_STAGE_S};
use crate::execution::keys_of;
use crate::functions::keys;
use crate::ir::{Change, Node};
use crate::statistics::occupancy;

impl Planner<'_> {
    /// Says whether `node` is a join that changed.
    pub(super) fn adapt_join(&mut self, node: &mut Node) -> bool {
        let op = node.op.clone();
        let (Operator::Join(join), Some(dev)) = (&op.operator, self.dev.joins.get(&op.identity)) else { return false };
        let is_open = self.rules.adaptive
            && dev.hint != Hint::Given
            && !join.left_keys.is_empty()
            && node.broadcast_side().is_none();
        let changed = is_open
            && (self.promote(node, join, dev) || self.hash_locally(node, join) || self.hash_or_sort(node, join));
        node.op_mut().change = match (dev.was_broadcast || op.metrics.broadcast, node.broadcast_side().is_some()) {
            (true, false) => Some(Change::Shuffled),
            (false, true) => Some(Change::Broadcast),
            (true, true) if changed && dev.was_broadcast => Some(Change::BroadcastLate),
            _ => None,
        };
        changed
    }

    fn promote(&self, node: &mut Node, join: &Join, dev: &DevJoin) -> bool {
        let real = [0, 1].map(|side| real_bytes(&node.children[side]));
        let (limit, dev_limit) = (self.rules.adaptive_broadcast_bytes, self.dev.rules.adaptive_broadcast_bytes);
        let shown = [0, 1].map(|side| self.first_shown_small(&node.children[side], limit));
        let stages = shown.map(|shown| Some(shown?.0));
        let sizes = shown.map(|shown| shown.map_or(f64::INFINITY, |(_, size)| size));
        let fits = |side: usize| {
            let is_like_dev = !dev.was_broadcast
                && self.dev.rules.adaptive
                && limit == dev_limit
                && (real[side] / dev.real[side] - 1.0).abs() < 0.1;
            let is_smaller = real[side] <= real[1 - side] || !can_build(join.kind, 1 - side);
            match is_like_dev {
                true => stages[side].is_some() && node.op.metrics.broadcast && is_smaller,
                false => sizes[side] <= limit && !self.is_mostly_empty(node, join, side),
            }
        };
        let Some((side, stage)) = build_side(join.kind, sizes, fits).and_then(|side| Some((side, stages[side]?)))
        else {
            return false;
        };
        let decided = self.done_at(stage);
        broadcast(node, side, |child| self.without_its_join(child, decided));
        true
    }

    /// A join's side that needs no shuffle from `moment` on. One that has begun by then is still written.
    pub(super) fn without_its_join(&self, side: &Node, moment: f64) -> Node {
        match exchange_of(side).filter(|exchange| self.ready_at(exchange) < moment) {
            Some(begun) => {
                let mut read = begun.clone();
                read.op_mut().local_read = true;
                read
            }
            None => side.below_plumbing().clone(),
        }
    }

    /// Where sort-merge is not preferred, `JoinSelection` weighs the two sides again by their real sizes.
    fn hash_or_sort(&self, node: &mut Node, join: &Join) -> bool {
        if self.rules.prefers_sort_merge {
            return false;
        }
        let size = |side: &Node| measured_stage(side).map_or(side.size_in_bytes, |stage| self.shuffled_bytes(stage));
        let sizes = [0, 1].map(|side| size(&node.children[side]));
        let hashed = join.build.filter(|_| join.strategy == JoinStrategy::ShuffledHash).map(|side| side as usize);
        let is_changed = self.hashed_side(sizes, join.kind) != hashed;
        if is_changed {
            self.shuffle(node, join, sizes);
        }
        is_changed
    }

    /// The plan is made again after each stage, with that stage's real size carried up through the operators above it.
    /// Gives the first stage after which `side` seems under `limit`, or else its last, with that size.
    fn first_shown_small<'n>(&self, side: &'n Node, limit: f64) -> Option<(&'n Node, f64)> {
        let mut shown = measured_stage(side).map(|stage| (stage, self.shuffled_bytes(stage)));
        // A stage stands for its final aggregate too.
        let (mut node, mut reader) = (side, side);
        while let [child] = &node.children[..] {
            if let Operator::Exchange(_) = node.operator() {
                let size = self.shuffled_bytes(node) * side.size_in_bytes
                    / if reader.op.merges { reader } else { node }.size_in_bytes;
                shown = if size <= limit { Some((node, size)) } else { shown };
            }
            if matches!(node.operator(), Operator::CachedScan(_)) {
                break;
            }
            (reader, node) = (node, child);
        }
        shown
    }

    /// `maxShuffledHashJoinLocalMapThreshold`: a side whose partitions are all small is hashed, not sorted.
    fn hash_locally(&self, node: &mut Node, join: &Join) -> bool {
        let real = [0, 1].map(|side| real_bytes(&node.children[side]));
        let fits = |side: usize| {
            exchange_of(&node.children[side]).is_some()
                && real[side] / self.rules.partitions as f64 <= self.rules.local_map_bytes
        };
        let Some(side) = build_side(join.kind, real, fits)
            .filter(|_| self.rules.local_map_bytes > 0.0 && join.strategy == JoinStrategy::SortMerge)
        else {
            return false;
        };
        for child in node
            .children_mut()
            .iter_mut()
            .filter(|child| matches!(child.operator(), Operator::Sort { global: false, .. }))
        {
            *child = child.children[0].clone();
        }
        set_strategy(node, "ShuffledHashJoin", JoinStrategy::ShuffledHash, Some(side));
        true
    }

    /// A shuffle join skips empty partitions, so a side with few keys is not broadcast.
    fn is_mostly_empty(&self, node: &Node, join: &Join, side: usize) -> bool {
        let (input, partitions) = (&node.children[side], self.rules.partitions as f64);
        let own = keys_of(join, [foreshock_types::plan::Side::Left, foreshock_types::plan::Side::Right][side]);
        let filled = occupancy::seen(partitions, keys(own, &input.output).distinct(input.rows()));
        exchange_of(input).is_some() && filled < self.rules.least_filled_share * partitions
    }

    /// A partial aggregate's shuffle holds each group once for each task that met it.
    fn shuffled_bytes(&self, exchange: &Node) -> f64 {
        let rows = exchange.output.grouping().filter(|_| matches!(exchange.children[0].operator(), Operator::Aggregate(aggregate) if !exchange.children[0].op.merges && !aggregate.keys.is_empty()));
        let rows = rows.map_or(exchange.rows(), |grouping| {
            let tasks = self.splits_under(&exchange.children[0]).unwrap_or_else(|| {
                (grouping.input_rows / ROWS_A_SLOT_SECOND).clamp(1.0, self.slots.max(self.rules.partitions as f64))
            });
            grouping.in_task(grouping.input_rows / tasks) * tasks
        });
        rows * exchange.output.row_bytes_among(rows)
    }

    /// The tasks of a stage that reads files.
    fn splits_under(&self, node: &Node) -> Option<f64> {
        match node.operator() {
            Operator::Scan(_) => {
                let splits = file_scan(&self.tables.of(node)?.files, &self.rules.splits);
                let all: f64 = splits.iter().filter(|split| split.rows > 0.0).map(|split| split.count as f64).sum();
                (all > 0.0).then(|| (all * node.output.scanned().file_share).max(1.0))
            }
            Operator::Exchange(_) | Operator::Coalesce(_) => None,
            Operator::Join(_) => self.splits_under(node.streamed()?),
            _ => node.children.iter().map(|child| self.splits_under(child)).sum(),
        }
    }

    /// Roughly when the stages that `node` reads are done. Only their order matters.
    pub(super) fn ready_at(&self, node: &Node) -> f64 {
        let at = |child: &Node| if child.is_boundary() { self.done_at(child) } else { self.ready_at(child) };
        node.children.iter().map(at).fold(0.0, f64::max)
    }

    pub(super) fn done_at(&self, boundary: &Node) -> f64 {
        fn rows_read(node: &Node) -> f64 {
            if node.is_boundary() || node.children.is_empty() {
                node.rows()
            } else {
                node.children.iter().map(rows_read).sum()
            }
        }
        self.ready_at(boundary) + SHORTEST_STAGE_S + rows_read(&boundary.children[0]) / ROWS_A_SLOT_SECOND / self.slots
    }
}

pub(super) fn exchange_of(side: &Node) -> Option<&Node> {
    match side.operator() {
        Operator::Exchange(_) => Some(side),
        Operator::Sort { global: false, .. } => exchange_of(&side.children[0]),
        _ => None,
    }
}

/// The shuffle whose size `LogicalQueryStage.computeStats` takes for a side's: its own, or its final aggregate's.
fn measured_stage(side: &Node) -> Option<&Node> {
    match side.operator() {
        Operator::Exchange(_) => Some(side),
        Operator::Sort { global: false, .. } | Operator::Project(_) | Operator::Filter(_) | Operator::Reused(_) => {
            measured_stage(side.children.first()?)
        }
        Operator::Aggregate(_) if side.op.merges => measured_stage(&side.children[0]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::plan::{JoinKind, JoinStrategy};
    use foreshock_types::{Expr, Operator};

    use crate::ir::Change;
    use crate::operators::testing::*;
    use crate::planner::testing::*;

    #[test]
    fn a_side_that_a_filter_makes_small_is_broadcast_after_its_shuffle() {
        let tier = Operator::Filter(call("=", &[column("tier"), Expr::Literal("1".into())]));
        let plan = joined(JoinStrategy::BroadcastHash, JoinKind::Inner, [sales(), over(tier, &[customers()])]);
        let change = |adaptive| planned(&plan, &tables(1e8, 1e6), &[("adaptive.enabled", adaptive)]).op.change;
        assert_eq!(change("true"), Some(Change::BroadcastLate));
        let plan = planned(&plan, &tables(1e8, 1e6), &[("adaptive.enabled", "false")]);
        assert_eq!(plan.broadcast_side(), None);
    }
}
