//! `WindowGroupLimit`: keeps the first rows of each group, once before the shuffle and once after it.

use std::rc::Rc;

use foreshock_types::Expr;

use super::aggregate::discover_values;
use super::context::Estimate;
use super::window::ranks::first_rows;
use super::{Context, Distribution, Rule, run};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::keys;
use crate::ir::Node;
use crate::learned::{Learned, Lesson};
use crate::statistics::{Basis, Detail, Grouping, Relation};
use crate::work::Work;

pub struct GroupLimit<'a> {
    pub partition: &'a [Expr],
    pub limit: f64,
    pub partial: bool,
}

impl Rule<'_> for GroupLimit<'_> {
    /// Ranks may tie, so a group may keep any number of rows.
    fn facts(&self, node: &Node) -> Option<Facts> {
        (!self.partial).then(|| node.children[0].facts.subset())
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        let (mut output, (grouping, estimate)) = (node.input().passed_on(), self.kept(node.input()));
        // Before the shuffle, what it keeps depends on the tasks.
        if !self.partial {
            output.rows = context.rows(node, estimate);
        }
        for key in self.partition.iter().filter_map(Expr::attribute) {
            output.column_mut(key.id).into_iter().for_each(|column| (column.hot, column.nulls) = (Rc::new([]), 0.0));
        }
        Rc::new(Relation { detail: Detail::Groups(Rc::new(grouping)), ..output })
    }

    fn discover(&self, node: &Node, _: &Context, found: &mut Learned) {
        if let (Some(kept), Some(grouping), false) = (node.op.metrics.rows, node.output.grouping(), self.partial) {
            discover_values(grouping, kept / self.limit.max(1.0), found);
        }
    }

    fn learn(&self, node: &Node, context: &Context) -> Lesson {
        let counted = node.op.metrics.rows.filter(|_| !self.partial);
        counted.map(|counted| context.count(node, self.kept(node.input()).1, counted)).into()
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let flow = run(&node.children[0], task);
        task.add(Work::SortedRow, flow.rows);
        match node.output.grouping().filter(|_| self.partial) {
            Some(grouping) => Flow::of((grouping.in_task(flow.rows) * self.limit).min(flow.rows)),
            None => Flow::of(node.rows() * task.share),
        }
    }

    fn needs(&self, _: &Node) -> Vec<Distribution> {
        Vec::from_iter((!self.partial).then(|| Distribution::Clustered(self.partition.to_vec())))
    }
}

impl GroupLimit<'_> {
    fn kept(&self, input: &Relation) -> (Grouping, Estimate) {
        let keys = keys(self.partition, input);
        let basis = if keys.basis() == Basis::Measured { Basis::Derived } else { Basis::Assumed };
        let grouping = Grouping::by(keys, input.rows());
        let estimate = Estimate::new(first_rows(&grouping, self.limit), basis, "the first rows of each group");
        (grouping, estimate)
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use crate::operators::testing::*;

    #[test]
    fn it_keeps_the_first_rows_of_each_group_and_so_cures_a_hot_key() {
        let first =
            Operator::GroupLimit { partition: vec![column("user")], order: Vec::new(), limit: 3, partial: false };
        let kept = estimate(first, &[table(1e6, &[("user", 1e3)]).with_hot("user", 0.2)]);
        assert_near(kept.rows(), 3000.0);
        assert!(kept.gives("user").hot.is_empty());
    }
}
