//! `AQEPropagateEmptyRelation`: once a stage proves empty, what can only be empty because of it is never run.

use foreshock_types::Operator;
use foreshock_types::plan::{Join, JoinKind};

use super::Planner;
use crate::ir::Node;

const EMPTY: &str = "EmptyRelation";

/// Whether it stands for a part that was dropped. Its children are the stages that had begun.
pub fn is_dropped(node: &Node) -> bool {
    node.op.name == EMPTY && *node.operator() == Operator::Wrapper
}

/// An estimate alone may be off by any factor, so dev must have seen no row either.
fn proves_empty(stage: &Node) -> bool {
    stage.rows() < 0.5 && !stage.output.rows.is_assumed() && stage.first_count().is_none_or(|rows| rows == 0.0)
}

fn passes_emptiness_on(operator: &Operator) -> bool {
    match operator {
        Operator::Aggregate(aggregate) => !aggregate.keys.is_empty(),
        Operator::Project(_) | Operator::Filter(_) | Operator::Sample(_) | Operator::Sort { .. } => true,
        Operator::Limit { .. } | Operator::Exchange(_) | Operator::Broadcast | Operator::Coalesce(_) => true,
        other => matches!(
            other,
            Operator::Generate { .. } | Operator::Expand { .. } | Operator::Window { .. } | Operator::Reused(_)
        ),
    }
}

/// Whether a join has no rows when its `side` has none.
fn needs(join: &Join, side: usize) -> bool {
    match join.kind {
        JoinKind::Inner | JoinKind::Cross | JoinKind::LeftSemi => true,
        JoinKind::LeftOuter | JoinKind::LeftAnti | JoinKind::Existence => side == 0,
        JoinKind::RightOuter => side == 1,
        JoinKind::FullOuter => false,
    }
}

impl Planner<'_> {
    /// It comes last, and leaves each operator's statistics as they are.
    pub(super) fn propagate_empty_relations(&self, plan: &mut Node) {
        if let Some(known) = self.rules.adaptive.then(|| self.known_empty_at(plan)).flatten() {
            self.drop_part(plan, known);
        }
    }

    /// When `node` is known to be empty. If it never is, drops the parts below it that are.
    fn known_empty_at(&self, node: &mut Node) -> Option<f64> {
        let op = node.op.clone();
        if !node.exists(&|below| below.is_boundary() && proves_empty(below)) {
            return None;
        }
        let inputs: Vec<Option<f64>> = node.children_mut().iter_mut().map(|child| self.known_empty_at(child)).collect();
        let last_of_all = || inputs.iter().try_fold(0.0, |last, known| Some(f64::max(last, (*known)?)));
        let own = match (&op.operator, &inputs[..]) {
            (Operator::Join(join), _) => {
                let first = (0..2).filter(|side| needs(join, *side)).filter_map(|side| inputs[side]).reduce(f64::min);
                first.or_else(last_of_all)
            }
            (Operator::Union, _) => last_of_all(),
            (operator, [Some(known)]) if passes_emptiness_on(operator) => Some(*known),
            _ => (node.is_boundary() && proves_empty(node)).then(|| self.done_at(node)),
        };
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
        *part = standing_for(part, EMPTY, begun);
        part.op_mut().change = Some("gives no rows, so the rest of it is not run");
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
