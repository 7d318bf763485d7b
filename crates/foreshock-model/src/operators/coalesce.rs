//! Merges partitions without a shuffle.

use std::rc::Rc;

use super::{Context, Placement, Rule, run};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::ir::Node;
use crate::statistics::Relation;

pub struct Coalesce;

impl Rule<'_> for Coalesce {
    fn facts(&self, _: &Node) -> Option<Facts> {
        None
    }

    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        node.children[0].output.clone()
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        run(&node.children[0], task)
    }

    fn placement(&self, _: &Node) -> Placement {
        Placement::default()
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }
}
