//! `AQEPropagateEmptyRelation`: once a stage proves empty, what can only be empty because of it is never run.

use foreshock_types::Operator;

use super::Planner;
use crate::ir::{Change, Node};
use crate::operators::rule;

/// Whether it stands for a part that was dropped. Its children are the stages that had begun.
pub fn is_dropped(node: &Node) -> bool {
    node.op.change == Some(Change::Dropped)
}

/// An estimate alone may be off by any factor, so dev must have seen no row either.
fn proves_empty(stage: &Node) -> bool {
    stage.rows() < 0.5 && !stage.output.rows.is_assumed() && stage.first_count().is_none_or(|rows| rows == 0.0)
}

impl Planner<'_> {
    /// It comes last, and leaves each operator's statistics as they are.
    pub(super) fn propagate_empty_relations(&mut self, plan: &mut Node) -> bool {
        if let Some(known) = self.rules.adaptive.then(|| self.known_empty_at(plan)).flatten() {
            self.drop_part(plan, known);
        }
        false
    }

    /// When `node` is known to be empty. If it never is, drops the parts below it that are.
    fn known_empty_at(&self, node: &mut Node) -> Option<f64> {
        let op = node.op.clone();
        if !node.exists(&|below| below.is_boundary() && proves_empty(below)) {
            return None;
        }
        let inputs: Vec<Option<f64>> = node.children_mut().iter_mut().map(|child| self.known_empty_at(child)).collect();
        let last_of_all = || inputs.iter().try_fold(0.0, |last, known| Some(f64::max(last, (*known)?)));
        let needed = (0..inputs.len()).filter(|input| rule(node).is_empty_without(*input));
        let own = needed.filter_map(|input| inputs[input]).reduce(f64::min).or_else(|| match op.operator {
            Operator::Join(_) | Operator::Union => last_of_all(),
            _ => (node.is_boundary() && proves_empty(node)).then(|| self.done_at(node)),
        });
        for (side, known) in inputs.iter().enumerate().filter(|_| own.is_none()) {
            let Some(known) = *known else { continue };
            self.drop_part(&mut node.children_mut()[side], known);
            if matches!(&op.operator, Operator::Join(join) if !join.null_aware) {
                let (kept, dropped) = (self.without_its_join(&node.children[1 - side], known), &node.children[side]);
                *node = standing_for(node, "Project", vec![kept, dropped.clone()]);
            }
        }
        own
    }

    fn drop_part(&self, part: &mut Node, known: f64) {
        let mut begun = Vec::new();
        self.find_begun(part, known, &mut begun);
        *part = standing_for(part, "EmptyRelation", begun);
        part.op_mut().change = Some(Change::Dropped);
    }

    fn find_begun(&self, node: &Node, moment: f64, begun: &mut Vec<Node>) {
        match node.is_boundary() && self.ready_at(node) < moment {
            true => begun.push(node.clone()),
            false => node.children.iter().for_each(|child| self.find_begun(child, moment, begun)),
        }
    }
}

fn standing_for(part: &Node, name: &str, children: Vec<Node>) -> Node {
    Node { output: part.output.clone(), facts: part.facts.clone(), ..Node::new(name, Operator::Wrapper, children) }
}

#[cfg(test)]
mod tests {
    use foreshock_types::plan::{JoinKind, JoinStrategy};

    use crate::planner::testing::*;

    #[test]
    fn an_empty_side_ends_only_a_join_that_needs_it() {
        let mut tables = tables(1e8, 1e5);
        (tables.list[1].rows, tables.list[1].source) = (0.0, crate::ir::Source::Rows);
        let name = |kind| {
            let plan = joined(JoinStrategy::BroadcastHash, kind, [sales(), customers()]);
            planned(&plan, &tables, &[]).op.name.clone()
        };
        assert_eq!([JoinKind::Inner, JoinKind::LeftOuter].map(name), ["EmptyRelation", "Project"]);
    }
}
