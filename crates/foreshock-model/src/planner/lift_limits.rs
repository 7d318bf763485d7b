//! Takes out the limits and samples that only cut production's tables down for dev.

use foreshock_types::Operator;

use crate::ir::Node;

pub fn lift_limits(plan: &Node) -> Node {
    plan.rebuilt(&mut |node| match &node.children[..] {
        [input] if node.op.lifted => {
            let mut whole = input.clone();
            whole.op_mut().was_gathered |= matches!(node.operator(), Operator::Exchange(_));
            whole
        }
        _ => node,
    })
}
