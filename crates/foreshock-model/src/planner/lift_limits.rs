//! Takes out the limits and samples that only cut production's tables down for dev.

use foreshock_types::Operator;

use super::Planner;
use crate::ir::Node;

impl Planner<'_> {
    pub(super) fn lift_limits(&mut self, plan: &mut Node) -> bool {
        *plan = plan.rebuilt(&mut |node| match &node.children[..] {
            [input] if node.op.lifted => {
                let mut whole = input.clone();
                whole.op_mut().was_gathered |= matches!(node.operator(), Operator::Exchange(_));
                whole
            }
            _ => node,
        });
        true
    }

    /// Rows that a lifted limit had gathered lie in many partitions again.
    pub(super) fn scatter(&mut self, node: &mut Node) -> bool {
        node.op.was_gathered
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operators::testing::*;
    use crate::planner::testing::*;

    #[test]
    fn only_a_sample_that_cut_a_table_down_for_dev_goes() {
        let rows = |lifted| {
            let mut sample = over(Operator::Sample(0.01), &[sales()]);
            sample.op_mut().lifted = lifted;
            planned(&sample, &tables(1e8, 1e5), &[]).rows()
        };
        assert_eq!([true, false].map(rows), [1e8, 1e6]);
    }
}
