//! The user's JVM code, and operators that the model does not know. Their rows keep the proportion that dev showed.

use std::rc::Rc;

use foreshock_types::Operator;

use super::context::Estimate;
use super::{Context, Placement, Rule, placement, run, through};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::ir::Node;
use crate::learned::{Lesson, Shown};
use crate::statistics::{Basis, Figure, Relation};
use crate::work::Work;

pub struct Opaque;

impl Rule<'_> for Opaque {
    fn facts(&self, _: &Node) -> Option<Facts> {
        Some(Facts::default())
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        let Some(child) = node.children.first() else {
            return Rc::new(Relation::new(Figure::assumed(context.own_rows(node).unwrap_or(0.0), "as in dev")));
        };
        let rows = match node.given.is_some() || context.learned.counts.contains_key(&node.op.identity) {
            true => context.rows(node, each_row(node)),
            false => each_row(node).rows,
        };
        Rc::new(Relation { rows, ..child.output.passed_on() })
    }

    fn counted(&self, node: &Node, _: &Context) -> Option<f64> {
        if node.children.is_empty() { node.op.metrics.task_rows } else { node.op.metrics.rows }
    }

    fn learn(&self, node: &Node, context: &Context) -> Lesson {
        match node.children.is_empty() {
            true => node.op.metrics.task_rows.map(Shown::Rows).into(),
            false => node.op.metrics.rows.map(|counted| context.count(node, each_row(node), counted)).into(),
        }
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        if node.children.is_empty() {
            return Flow::of(node.rows() * task.share);
        }
        let (flow, made) = through(node, task);
        if matches!(node.operator(), Operator::JvmCode | Operator::Unknown) {
            node.children[1..].iter().for_each(|other| _ = run(other, task));
            task.add(Work::UdfRow, flow.rows);
        }
        made
    }

    fn placement(&self, node: &Node) -> Placement {
        match &node.children[..] {
            [input] if *node.operator() != Operator::JvmCode => placement(input),
            _ => Placement::default(),
        }
    }
}

fn each_row(node: &Node) -> Estimate {
    Estimate::new(node.children.iter().map(Node::rows).sum(), Basis::Assumed, "a row for each row")
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::operators::testing::*;

    #[test]
    fn its_rows_keep_the_proportion_that_dev_showed() {
        let input = |rows| [table(rows, &[("a", 10.0)])];
        assert_near(estimate_after(Operator::JvmCode, &input(1e4), 3e4, &input(1e8)).rows(), 3e8);
    }
}
