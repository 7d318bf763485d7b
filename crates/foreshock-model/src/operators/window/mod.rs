//! Computes window functions.

pub mod ranks;

use std::rc::Rc;

use foreshock_spark::execution::memory::Paged;
use foreshock_types::plan::Frame;
use foreshock_types::{DataType, Expr};

use self::ranks::Ranking;
use super::{Context, Distribution, Exposure, Rule, label_by, run};
use crate::defaults::LEAST_SELECTIVITY;
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::aggregates::Aggregation;
use crate::functions::{MICROS_A_DAY, evaluate, keys};
use crate::ir::{Node, Scatter, Tables};
use crate::statistics::{Detail, Entity, Grouping, Relation};
use crate::work::Work;

/// `spark.sql.windowExec.buffer.in.memory.threshold`.
const ROWS_IN_AN_ARRAY: f64 = 4096.0;

/// Aggregating a frame's row again updates a buffer, as a hash aggregate does. Outside generated code,
/// `AggregateProcessor` first works the new values out and then copies them in, which is taken for two such updates.
pub const FRAME_ROW: Work = Work::HashFunction;
pub const UPDATES_A_FRAME_ROW: f64 = 2.0;

pub struct Window<'a> {
    pub functions: &'a [Expr],
    pub partition: &'a [Expr],
    pub order: &'a [Expr],
    pub moving_frames: &'a [Frame],
}

impl<'a> Rule<'a> for Window<'a> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        let mut facts = node.children[0].facts.extended();
        let [partition, order] = [self.partition, self.order].map(|keys| facts.variables(keys, node.input()));
        for (ranking, name) in
            self.functions.iter().filter_map(|function| Ranking::of(function).zip(function.attribute()))
        {
            let rank = facts.rank();
            facts.name(name.id, rank);
            let with_rank = [&partition[..], &[rank]].concat();
            match ranking {
                Ranking::RowNumber => facts.add_key(&with_rank),
                Ranking::Rank => {
                    facts.depend(&[&partition[..], &order].concat(), rank);
                    order.iter().for_each(|key| facts.depend(&with_rank, *key));
                }
            }
        }
        Some(facts)
    }

    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        let (input, mut output) = (node.input(), node.input().passed_on());
        let grouping = Grouping::by(keys(self.partition, &Scatter::applied(node, input)), input.rows());
        for (function, name) in self.functions.iter().filter_map(|function| Some((function, function.attribute()?))) {
            let rows_each = input.rows() / grouping.groups.max(1.0);
            output.push_as(name, Aggregation::of(function, input).result(rows_each, Entity::rows_of(name.id)));
        }
        Rc::new(Relation { detail: Detail::Groups(Rc::new(grouping)), ..output })
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let (mut flow, input) = (run(&node.children[0], task), node.input());
        // The rows may have been shuffled by fewer keys than its own.
        let is_scattered = flow.is_null && Scatter::of(node).is_some();
        flow.hot = if is_scattered {
            0.0
        } else {
            flow.hot.min(node.output.grouping().map_or(flow.hot, |own| own.largest().1))
        };
        task.add(Work::WindowRow, flow.rows);
        task.add(Work::WindowFunction, flow.rows * self.functions.len() as f64);
        // A group is buffered whole, in a sorter that does not sort and that Spark leaves out of the peak.
        let groups = node.output.grouping().map_or(1.0, |grouping| grouping.groups.max(1.0));
        let group = flow.hot.max(input.rows() / groups).min(flow.rows);
        let again = |rows: f64| UPDATES_A_FRAME_ROW * frame_rows(self.moving_frames, self.order, input, rows);
        task.add(
            FRAME_ROW,
            flow.hot * again(flow.hot) + (flow.rows - flow.hot) * again((input.rows() / groups).min(flow.rows)),
        );
        // Beside a real run all tasks are alike, so each has a share of the hot keys' frames.
        let sets = node.output.grouping().filter(|_| task.environment.is_replay).into_iter().flat_map(|own| &own.sets);
        for rows in sets.flat_map(|(keys, _)| keys.heavy()).map(|(_, share)| share * input.rows()) {
            task.add(FRAME_ROW, rows * again(rows) * task.share);
        }
        if group > ROWS_IN_AN_ARRAY {
            let held = task.held;
            let filled = task.fill(Paged::sorter(input.row_bytes(), false, task.page()), group);
            let groups = if flow.hot >= group { 1.0 } else { flow.rows / group };
            task.spill(input, flow, groups * filled.spills * filled.run_records);
            task.held = held;
        }
        flow
    }

    fn needs(&self, node: &Node) -> Vec<Distribution> {
        vec![Distribution::by_groups(&Scatter::with_salt(node, self.partition))]
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }

    fn exposures(&self, _: &Node) -> Vec<Exposure<'a>> {
        vec![Exposure::MovingFrames]
    }

    fn spreading_keys(&self, _: &Node) -> Option<&'a [Expr]> {
        Some(self.partition)
    }

    fn label(&self, node: &Node, _: &Tables) -> String {
        label_by(node, self.partition)
    }

    fn word(&self, _: &Node, _: &Tables) -> Option<String> {
        Some("window".into())
    }
}

/// The other rows that each row of a `group` aggregates again (`SlidingWindowFunctionFrame`,
/// `UnboundedFollowingWindowFunctionFrame`).
pub fn frame_rows(frames: &[Frame], order: &[Expr], input: &Relation, group: f64) -> f64 {
    let Some(key) = order.first().filter(|_| !frames.is_empty()).map(|key| evaluate(key, input)) else { return 0.0 };
    // Rows that tie share a frame of values, which is aggregated once.
    let in_range = |span: f64| {
        let share = key.range.map_or(LEAST_SELECTIVITY, |(least, most)| (span / (most - least).max(1e-9)).min(1.0));
        let values = key
            .range
            .filter(|_| key.data_type == DataType::Long)
            .map_or(f64::INFINITY, |(least, most)| most - least + 1.0);
        (share * (1.0 - share / 2.0)) * key.distinct_among(group).min(foreshock_types::occupancy::seen(values, group))
    };
    let rows = frames.iter().map(|frame| match frame {
        Frame::Rows(rows) => rows.min(group / 2.0),
        Frame::Following => group / 2.0,
        Frame::Range(span) => in_range(*span),
        Frame::Seconds(span) => in_range(span * 1e6 / if key.data_type == DataType::Date { MICROS_A_DAY } else { 1.0 }),
    });
    rows.map(|rows| (rows - 1.0).max(0.0)).sum()
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use crate::operators::testing::*;

    #[test]
    fn it_keeps_every_row_and_numbers_those_of_a_group() {
        let window = Operator::Window {
            functions: vec![alias(call("row_number", &[]), "n")],
            partition: vec![column("user")],
            order: Vec::new(),
            moving_frames: Vec::new(),
        };
        let numbered = estimate(window, &[table(1e6, &[("user", 1e3)]).with_hot("user", 0.2)]);
        assert_eq!((numbered.rows(), numbered.output.fields.len()), (1e6, 2));
        assert_near(numbered.output.grouping().unwrap().largest().1, 2e5);
    }
}
