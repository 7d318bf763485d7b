//! How a join's rows lie in partitions.

use foreshock_types::plan::{Join, JoinKind, Side};

use crate::ir::{Change, Node};
use crate::operators::{Placement, placement};

pub fn of_join(join: &Join, node: &Node) -> Placement {
    let of = |side: usize| placement(&node.children[side]);
    match (join.kind, node.broadcast_side()) {
        _ if node.op.change == Some(Change::Split) => Placement::default(),
        (JoinKind::FullOuter, _) => Placement::default(),
        // `BroadcastHashJoinExec.expandOutputPartitioning`.
        (JoinKind::Inner, Some(built)) => {
            let (mut streamed, keys) = (of(1 - built as usize), [&join.left_keys, &join.right_keys]);
            for (own, other) in keys[1 - built as usize].iter().zip(keys[built as usize]) {
                streamed.equate(own, other.clone());
            }
            streamed
        }
        (_, Some(Side::Left)) | (JoinKind::RightOuter, None) => of(1),
        // After the join, either side's keys will do.
        (JoinKind::Inner, None) => {
            let [left, right] = [0, 1].map(of);
            let keys = left.keys.into_iter().zip(right.keys).map(|(left, right)| [left, right].concat()).collect();
            Placement { keys, is_ranged: left.is_ranged || right.is_ranged }
        }
        _ => of(0),
    }
}
