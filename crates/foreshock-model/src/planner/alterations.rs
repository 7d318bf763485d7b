//! Carries a fix's alterations into the exchanges around them.

use foreshock_types::plan::Operator;

use super::Planner;
use super::ensure_requirements::below_sort;
use crate::ir::{Altered, Node, Scatter};

impl Planner<'_> {
    pub(super) fn note_move(&mut self, node: &mut Node) -> bool {
        node.op.altered == Some(Altered::Moved)
    }

    /// The operator's own shuffles take its second key too.
    pub(super) fn add_salt(&mut self, node: &mut Node) -> bool {
        let altered = node.op.altered;
        if Scatter::of(node).is_none() || node.is_boundary() {
            return false;
        }
        let inputs = node.children_mut().iter_mut().map(below_sort);
        let shuffles = inputs.filter(|input| input.is_plumbing() && matches!(input.operator(), Operator::Exchange(_)));
        shuffles.for_each(|shuffle| shuffle.op_mut().altered = altered);
        true
    }
}
