//! Sorts rows.

use std::rc::Rc;

use foreshock_types::Expr;

use super::{Context, Distribution, Rule, label_by, run};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions;
use crate::ir::{Node, Tables};
use crate::statistics::Relation;

pub struct Sort<'a> {
    pub keys: &'a [Expr],
    pub global: bool,
}

impl<'a> Rule<'a> for Sort<'a> {
    fn facts(&self, _: &Node) -> Option<Facts> {
        None
    }

    /// Its first key's values come in runs, and other columns keep theirs only within its.
    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        let mut output = node.input().clone();
        let (first, rows) = (self.keys.first().and_then(Expr::attribute).map(|key| key.id), output.rows());
        let together = functions::keys(self.keys, &output).runs();
        for (id, column) in &mut output.columns {
            let is_together = first == Some(*id) && column.layout.clustering == 1.0;
            let runs = if is_together {
                (1.0 - column.distinct / rows.max(1.0)).max(0.0)
            } else {
                column.layout.runs.min(together)
            };
            if column.layout.runs != runs {
                Rc::make_mut(column).layout.runs = runs;
            }
        }
        Rc::new(output)
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let flow = run(&node.children[0], task);
        task.totals.peak_bytes += task.sort(node.input(), self.keys, flow, node.input().row_bytes()).peak;
        flow
    }

    fn needs(&self, _: &Node) -> Vec<Distribution> {
        Vec::from_iter(self.global.then(|| Distribution::Ordered(self.keys.to_vec())))
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }

    fn spreading_keys(&self, _: &Node) -> Option<&'a [Expr]> {
        self.global.then_some(self.keys)
    }

    fn label(&self, node: &Node, _: &Tables) -> String {
        label_by(node, self.keys)
    }

    fn word(&self, _: &Node, _: &Tables) -> Option<String> {
        self.global.then(|| "sort".into())
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use crate::operators::testing::*;

    #[test]
    fn its_key_comes_in_runs_and_other_runs_are_broken() {
        let input = table(1e6, &[("user", 1e5), ("day", 30.0)])
            .changing("user", |user| user.layout.clustering = 1.0)
            .changing("day", |day| day.layout.runs = 0.9);
        let sorted = estimate(Operator::Sort { keys: vec![column("user")], global: true }, &[input]);
        assert_near(sorted.gives("user").layout.runs, 0.9);
        assert_eq!(sorted.gives("day").layout.runs, 0.0);
    }
}
