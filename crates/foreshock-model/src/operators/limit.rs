//! Keeps the first rows, or a sample of them.

use std::rc::Rc;

use foreshock_types::plan::LimitKind;

use super::{Context, Rule, narrowed_size, planned_row_bytes, run, through};
use crate::execution::{Flow, Task};
use crate::facts::{Bound, Facts};
use crate::ir::{Node, Tables};
use crate::statistics::{Figure, Relation};
use crate::work::Work;

pub struct Limit<'a> {
    pub rows: f64,
    pub kind: &'a LimitKind,
}

pub struct Sample(pub f64);

impl Rule<'_> for Limit<'_> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        let mut facts = (*self.kind != LimitKind::Local).then(|| node.children[0].facts.subset())?;
        facts.bound_by(Bound::of(self.rows, "the limit"));
        Some(facts)
    }

    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        let mut output = node.input().passed_on();
        // What a limit on each partition keeps depends on the tasks.
        if *self.kind != LimitKind::Local && self.rows < output.rows() {
            output.rows = Figure::derived(self.rows, "the limit");
            output.change_each(|column| column.domain = column.domain.min(column.distinct_among(self.rows)));
        }
        Rc::new(output)
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let flow = run(&node.children[0], task);
        task.add(Work::TopRow, if matches!(self.kind, LimitKind::Top(_)) { flow.rows } else { 0.0 });
        Flow::of(flow.rows.min(self.rows))
    }

    fn size_in_bytes(&self, node: &Node, _: &Tables) -> f64 {
        if *self.kind == LimitKind::Local { narrowed_size(node) } else { self.rows * planned_row_bytes(&node.output) }
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }
}

impl Rule<'_> for Sample {
    /// A sample with replacement may hold a row many times, and the operator does not say which kind it is.
    fn facts(&self, node: &Node) -> Option<Facts> {
        Some(node.children[0].facts.copied(f64::INFINITY).0)
    }

    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        let rows = Figure::derived(node.input().rows() * self.0, "the sample's fraction");
        Rc::new(Relation { rows, ..node.input().passed_on() })
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        through(node, task).1
    }

    fn size_in_bytes(&self, node: &Node, _: &Tables) -> f64 {
        narrowed_size(node) * self.0
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use super::*;
    use crate::operators::testing::*;

    #[test]
    fn fewer_rows_show_fewer_values() {
        let input = [table(1e6, &[("user", 1e5)])];
        let first = estimate(Operator::Limit { rows: 100, kind: LimitKind::Global }, &input);
        assert_near(first.gives("user").distinct, 100.0);
        assert_near(estimate(Operator::Sample(0.1), &input).gives("user").distinct, 63_212.0);
    }
}
