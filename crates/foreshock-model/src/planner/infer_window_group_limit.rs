//! `InferWindowGroupLimit`: from Spark 3.5, the first rows of each group are picked before a window's shuffle.

use foreshock_types::{Expr, Operator};

use super::Planner;
use super::ensure_requirements::sorted;
use crate::ir::Node;

const RANKS: [&str; 3] = ["row_number", "rank", "dense_rank"];

impl Planner<'_> {
    /// Where dev's release or setting differs. Says whether `node` changed.
    pub(super) fn limit_groups(&mut self, node: &mut Node) -> bool {
        let is_inferred = |limit: u64| self.rules.most_group_limit.is_some_and(|most| limit <= most);
        let changed = match node.operator() {
            Operator::GroupLimit { limit, partial: true, .. } if !is_inferred(*limit) => {
                let input = &node.children[0];
                let is_sorted_for_it = matches!(input.operator(), Operator::Sort { global: false, .. });
                Some(if is_sorted_for_it { &input.children[0] } else { input }.clone())
            }
            Operator::Filter(condition) => highest_rank(condition, &node.children[0])
                .filter(|limit| is_inferred(*limit))
                .and_then(|limit| with_limits(&node.children[0], limit)),
            _ => None,
        };
        changed.map(|changed| *node = changed).is_some()
    }
}

/// The rank up to which `condition` keeps the rows of `window`, if it does nothing else.
fn highest_rank(condition: &Expr, window: &Node) -> Option<u64> {
    let (Expr::Call(comparison, sides), Operator::Window { functions, .. }) = (condition, window.operator()) else {
        return None;
    };
    let ([Expr::Column(column), Expr::Literal(bound)], [Expr::Alias(function, name)]) = (&sides[..], &functions[..])
    else {
        return None;
    };
    let mut is_rank = false;
    function.walk(&mut |part| is_rank |= matches!(part, Expr::Call(name, _) if RANKS.contains(&name.as_str())));
    let bound: u64 = bound.parse().ok().filter(|_| is_rank && column.id == name.id)?;
    match comparison.as_str() {
        "<=" => Some(bound),
        "<" => bound.checked_sub(1),
        other => (other == "=" && bound == 1).then_some(1),
    }
}

/// `window` with a limit on each side of its shuffle, unless it has them. They do its filter's work.
fn with_limits(window: &Node, limit: u64) -> Option<Node> {
    let Operator::Window { partition, order, .. } = window.operator() else { return None };
    let limited = |input: Node, partial: bool| {
        let operator = Operator::GroupLimit { partition: partition.clone(), order: order.clone(), limit, partial };
        Node::new("WindowGroupLimit", operator, vec![input]).added()
    };
    let mut window = window.clone();
    let sort = window.children_mut().first_mut().filter(|sort| sort.is_plumbing() && !sort.is_boundary())?;
    let exchange =
        sort.children_mut().first_mut().filter(|exchange| exchange.is_plumbing() && !partition.is_empty())?;
    let input = &mut exchange.children_mut()[0];
    *input = limited(sorted(input.clone(), &[&partition[..], order].concat()), true);
    *sort = limited(sort.clone(), false);
    Some(window)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operators::testing::*;
    use crate::planner::testing::*;

    #[test]
    fn the_first_rows_are_picked_before_the_shuffle_up_to_the_threshold() {
        let first = |rank: &str| {
            let (functions, partition) = (vec![alias(call("row_number", &[]), "n")], vec![column("buyer")]);
            let window = Operator::Window { functions, partition, order: Vec::new(), moving_frames: Vec::new() };
            let window = Node::new("Window", window, vec![crate::planner::testing::sorted(sales(), "buyer")]);
            let filter = Operator::Filter(call("<=", &[column("n"), Expr::Literal(rank.into())]));
            outline(&planned(&Node::new("Filter", filter, vec![window]), &tables(1e8, 1e5), &[]))
        };
        assert_eq!(first("3"), "Window(WindowGroupLimit(Sort(Exchange(WindowGroupLimit(Sort(Scan))))))");
        assert_eq!(first("5000"), "Filter(Window(Sort(Exchange(Scan))))");
    }
}
