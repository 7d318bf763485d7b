//! What can be proved of a join's rows.

use foreshock_types::plan::Join;

use super::{keeps_left, preserved};
use crate::facts::{Bound, Facts, Var};
use crate::ir::Node;

/// One side's facts, with the variables of its keys.
pub fn keyed(join: &Join, node: &Node, side: usize) -> (Facts, Vec<Var>) {
    let (input, keys) = (&node.children[side], [&join.left_keys, &join.right_keys][side]);
    let mut facts = Facts::clone(&input.facts);
    let keys = facts.join_keys(keys, &input.output);
    (facts, keys)
}

/// The most rows of a side that one row of the other can match. A null matches nothing.
pub fn most_matches(facts: &Facts, keys: &[Var]) -> Bound {
    let mut matching = facts.clone();
    matching.exclude_nulls(keys);
    matching.most_rows_a_value(keys)
}

pub fn joined(join: &Join, node: &Node) -> Facts {
    if keeps_left(join.kind) {
        return node.children[0].facts.subset();
    }
    let (is_preserved, mut sides) = (preserved(join.kind), [0, 1].map(|side| keyed(join, node, side)));
    let rows = sides.each_ref().map(|(facts, _)| facts.rows());
    let matches = sides.each_ref().map(|(facts, keys)| most_matches(facts, keys));
    let by_side = |side: usize| {
        let each = &matches[1 - side];
        let reason = match each.most <= 1.0 {
            true => "at most one side's rows, since the other's key is unique",
            false => "at most one side's rows, times the other's most rows a key",
        };
        let made = rows[side].clone().times(&Bound { most: each.most.max(1.0), ..each.clone() }).because(reason);
        if is_preserved[1 - side] { made.plus(&rows[1 - side]) } else { made }
    };
    let bound = by_side(0).min(by_side(1));
    for (side, (facts, keys)) in sides.iter_mut().enumerate() {
        if !is_preserved[side] {
            facts.exclude_nulls(keys);
        }
        if is_preserved[1 - side] {
            *facts = std::mem::take(facts).padded();
        }
    }
    let [(left, left_keys), (right, right_keys)] = sides;
    let (mut facts, offset) = left.paired(&right, bound);
    let keys = [left_keys, right_keys.iter().map(|key| key + offset).collect()];
    match is_preserved {
        [false, false] => {
            keys[0].iter().zip(&keys[1]).for_each(|(left, right)| facts.tie(*left, *right));
            let mut both = node.children[0].output.passed_on();
            both.extend(&node.children[1].output);
            join.condition.iter().for_each(|condition| _ = facts.meet(condition, &both));
        }
        [true, true] => {}
        // A preserved row has its matches or one row of nulls, never both. Without a condition, its keys decide which.
        [is_left, _] => {
            let (own, other) = if is_left { (&keys[0], &keys[1]) } else { (&keys[1], &keys[0]) };
            let row = [node.children[0].facts.row(), right.row() + offset][usize::from(!is_left)];
            let deciding = if join.condition.is_some() { &[row][..] } else { own };
            other.iter().for_each(|key| facts.depend(deciding, *key));
        }
    }
    facts
}
