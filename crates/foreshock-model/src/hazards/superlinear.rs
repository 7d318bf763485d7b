//! Work that grows faster than its rows.

use std::collections::HashSet;

use foreshock_types::forecast::{Hazard, HazardKind, Pairing};
use foreshock_types::plan::{Frame, Join};
use foreshock_types::{Expr, Operator, Place, Rows};

use super::slowness::costing;
use super::{Check, hazard};
use crate::defaults::{EXPLOSION, LEAST_FRAME_ROWS, MANY_COPIES, MOST_LOOPED_VALUES, PLAN_GROWTH, WIDE_PIVOT_VALUES};
use crate::ir::Node;
use crate::operators::{FRAME_ROW, UPDATES_A_FRAME_ROW, frame_rows};
use crate::prices::Seconds;
use crate::stages::at;
use crate::statistics::Basis;
use crate::work::Work;

fn pairing(condition: Option<&Expr>) -> Pairing {
    let is_call = |expr: &Expr, names: &[&str]| matches!(expr, Expr::Call(name, _) if names.contains(&name.as_str()));
    let parts = condition.map(Expr::conjuncts).unwrap_or_default();
    let is_not_in = |part: &&Expr| matches!(part, Expr::Call(name, either) if name == "or" && either.iter().any(|one| is_call(one, &["isnull"])));
    match () {
        _ if parts.is_empty() => Pairing::Cross,
        _ if parts.iter().any(is_not_in) => Pairing::NotIn,
        _ if parts.iter().any(|part| is_call(part, &["or"])) => Pairing::Or,
        _ if parts.iter().any(|part| is_call(part, &["<", "<=", ">", ">="])) => Pairing::Range,
        _ => Pairing::Other,
    }
}

impl Check<'_> {
    /// The wall time of work that this stage's tasks share.
    fn shared(&self, work: Work, amount: f64) -> f64 {
        let rate = self.timed.run_s / Seconds::of(&self.stage.work()).running().max(1e-9);
        Seconds::of_kind(work, amount) * rate / self.stage.first_wave(self.platform) as f64
    }

    pub(super) fn nested_loop(&self, node: &Node, join: &Join) -> Option<Hazard> {
        let [left, right] = [0, 1].map(|side| node.children[side].rows());
        let kind = HazardKind::NestedLoop {
            left: Rows::round(left),
            right: Rows::round(right),
            pairing: pairing(join.condition.as_ref()),
        };
        let mut compared: Vec<Expr> =
            join.condition.iter().flat_map(Expr::columns).cloned().map(Expr::Column).collect();
        let mut seen = HashSet::new();
        compared.retain(|column| seen.insert(column.clone()));
        let place = at(&self.place, &node.op.name, &compared, &node.output);
        (left.min(right) > EXPLOSION).then(|| costing(kind, &place, self.shared(Work::LoopPair, left * right)))
    }

    pub(super) fn moving_frames(&self, node: &Node) -> Option<Hazard> {
        let Operator::Window { partition, order, moving_frames, .. } = node.operator() else { return None };
        let (input, grouping) = (node.input(), node.output.grouping()?);
        let (largest, mean) = (grouping.largest().1, input.rows() / grouping.groups.max(1.0));
        let in_frames = |rows: f64| frame_rows(moving_frames, order, input, rows);
        let seconds = UPDATES_A_FRAME_ROW
            * self
                .shared(FRAME_ROW, input.rows() * in_frames(mean))
                .max(Seconds::of_kind(FRAME_ROW, largest * in_frames(largest)));
        let kind = HazardKind::MovingFrame {
            rows: Rows::round(in_frames(largest) / moving_frames.len() as f64),
            is_following: moving_frames.contains(&Frame::Following),
        };
        (in_frames(largest) > LEAST_FRAME_ROWS)
            .then(|| costing(kind, &at(&self.place, "Window", partition, input), seconds))
    }

    pub(super) fn expansion(&self, node: &Node) -> Option<Hazard> {
        // A cube under several distinct counts is two of them, and the upper one speaks for both.
        let is_expand = |node: &&Node| matches!(node.operator(), Operator::Expand { .. });
        let mut expands = self.stage.nodes.iter().filter(is_expand);
        let (first, last) = (expands.clone().next()?, expands.next_back()?);
        let copies = node.rows() / first.input().rows().max(1.0);
        let seconds = (self.timed.run_s - self.timed.fixed_s) * (1.0 - 1.0 / copies)
            / self.stage.first_wave(self.platform) as f64;
        let kind = HazardKind::Expansion {
            rows: Rows::round(first.input().rows()),
            copies: copies.round() as u64,
            tasks: self.stage.task_count(),
        };
        let place = Place {
            operator: Some("Expand".into()),
            table: node.only_table().map(str::to_owned),
            ..self.place.clone()
        };
        (last.op.identity == node.op.identity && copies >= MANY_COPIES).then(|| costing(kind, &place, seconds))
    }

    /// The driver has collected a few values, and builds a part of a plan, or runs a round, for each.
    pub(super) fn plan_growth(&self) -> Option<Hazard> {
        let root = self.query.plan.below_plumbing();
        let (then, now) = (root.first_count().filter(|rows| (2.0..=MOST_LOOPED_VALUES).contains(rows))?, root.rows());
        if now < PLAN_GROWTH * then || root.output.rows.basis == Basis::Assumed {
            return None;
        }
        let names: Vec<&str> = root.output.fields.iter().map(|(_, name)| &**name).collect();
        let is_rounds = self.open_rounds == Some(then as usize);
        let grows = match self.query.is_pivot {
            true => (WIDE_PIVOT_VALUES..=self.query.rules.limits.pivot_values).contains(&now),
            false => is_rounds || self.later_constants(&names) == then as usize,
        };
        let kind = HazardKind::PlanGrows {
            then: then as u64,
            now: now.round() as u64,
            is_rounds,
            is_pivot: self.query.is_pivot,
        };
        let (table, column) = (root.only_table().map(str::to_owned), Some(names.join(", ")));
        grows.then(|| hazard(kind, Place { table, column, ..self.place.clone() }, None))
    }

    /// How many constants the later queries equate with a column of one of these names.
    fn later_constants(&self, names: &[&str]) -> usize {
        let mut constants = HashSet::new();
        for query in self.later.iter().flatten() {
            query.plan.walk(&mut |node| {
                let pruning =
                    if let Operator::Scan(scan) = node.operator() { &scan.partition_filters[..] } else { &[] };
                for expr in node.operator().evaluated().into_iter().chain(pruning) {
                    expr.walk(&mut |part| match part {
                        Expr::Call(name, parts) if name == "=" => match &parts[..] {
                            [Expr::Column(column), Expr::Literal(text)] if names.contains(&&*column.name) => {
                                _ = constants.insert(text)
                            }
                            _ => {}
                        },
                        _ => {}
                    });
                }
            });
        }
        constants.len()
    }
}
