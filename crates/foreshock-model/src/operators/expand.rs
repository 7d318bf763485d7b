//! Gives each row once for each projection, for grouping sets and distinct aggregates.

use std::collections::HashSet;
use std::rc::Rc;

use foreshock_types::{Attribute, Expr};

use super::context::Estimate;
use super::project::project;
use super::union::stack;
use super::{Context, Exposure, Placement, Rule, narrowed_size, through};
use crate::execution::{Flow, Task};
use crate::facts::{Facts, Var};
use crate::ir::{Node, Tables};
use crate::learned::Lesson;
use crate::statistics::{Basis, Detail, Relation};

pub struct Expand<'a> {
    pub projections: &'a [Vec<Expr>],
    pub output: &'a [Attribute],
}

impl<'a> Rule<'a> for Expand<'a> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        let (mut facts, copy) = node.children[0].facts.copied(self.projections.len() as f64);
        // A list that Spark cut short has lost its places, and perhaps some of the copies.
        let is_whole = |list: &Vec<Expr>| {
            list.len() == self.output.len() && !list.iter().any(|expr| matches!(expr, Expr::Unparsed(..)))
        };
        if self.projections.is_empty() || !self.projections.iter().all(is_whole) {
            return Some(Facts::default());
        }
        let mut made = Vec::new();
        for (place, name) in self.output.iter().enumerate() {
            let values: Vec<&Expr> = self.projections.iter().map(|list| &list[place]).collect();
            let different: HashSet<&Expr> = values.iter().copied().collect();
            let varying = values.iter().filter(|value| !matches!(value, Expr::Literal(_)));
            let mut from: Vec<Var> = varying.map(|value| facts.variable(value, node.input())).collect();
            let var = facts.fresh();
            match from[..] {
                [same, ..] if different.len() == 1 => facts.tie(var, same),
                // The grouping id.
                [] if different.len() == values.len() => facts.tie(var, copy),
                _ => {
                    from.push(copy);
                    facts.depend(&from, var);
                }
            }
            made.push((name.id, var));
        }
        made.into_iter().for_each(|(id, var)| facts.name(id, var));
        Some(facts)
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        let copy = |list: &Vec<Expr>| {
            let mut copy = Relation::new(node.input().rows);
            self.output
                .iter()
                .zip(project(list, node.input()).output())
                .for_each(|(name, column)| copy.push_as(name, column.clone()));
            copy
        };
        let copies: Rc<[Relation]> = self.projections.iter().map(copy).collect();
        let mut output = stack(&copies.iter().collect::<Vec<_>>(), false);
        output.rows = context.rows(node, self.copies(node));
        Rc::new(Relation { detail: Detail::Projections(copies), ..output })
    }

    fn learn(&self, node: &Node, context: &Context) -> Lesson {
        node.op.metrics.rows.map(|counted| context.count(node, self.copies(node), counted)).into()
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let (flow, copies) = through(node, task);
        task.evaluate(self.projections.iter().flatten(), node.input(), flow.rows);
        copies
    }

    fn size_in_bytes(&self, node: &Node, _: &Tables) -> f64 {
        narrowed_size(node) * self.projections.len() as f64
    }

    fn placement(&self, _: &Node) -> Placement {
        Placement::default()
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }

    fn exposures(&self, _: &Node) -> Vec<Exposure<'a>> {
        vec![Exposure::Expansion]
    }

    fn word(&self, _: &Node, _: &Tables) -> Option<String> {
        Some("expand".into())
    }
}

impl Expand<'_> {
    fn copies(&self, node: &Node) -> Estimate {
        let rows = node.input().rows() * self.projections.len() as f64;
        Estimate::new(rows, Basis::Derived, "one copy for each projection")
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;
    use foreshock_types::plan::{Aggregate, AggregateStrategy};

    use super::*;
    use crate::operators::testing::*;

    #[test]
    fn a_rollups_groups_are_those_of_its_sets_together() {
        let [null, first, second] = ["null", "0", "1"].map(|text| Expr::Literal(text.into()));
        let projections = vec![vec![column("site"), column("day"), first], vec![column("site"), null, second]];
        let output = ["s", "d", "set"].map(name).to_vec();
        let copies =
            estimate(Operator::Expand { projections, output }, &[table(1e7, &[("site", 50.0), ("day", 30.0)])]);
        assert_near(copies.rows(), 2e7);
        let keys = ["s", "d", "set"].map(column).to_vec();
        let rollup = Aggregate {
            strategy: AggregateStrategy::Hash,
            keys,
            functions: Vec::new(),
            partial: true,
            results: Vec::new(),
        };
        assert_near(estimate(Operator::Aggregate(rollup), &[copies]).rows(), 1550.0);
    }
}
