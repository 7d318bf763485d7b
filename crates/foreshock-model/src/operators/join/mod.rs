//! A join's size is the sum over keys of the two sides' counts multiplied.

mod columns;
mod facts;
mod partitioning;
mod sides;
mod work;

use std::rc::Rc;

use foreshock_types::Expr;
use foreshock_types::plan::{Join, JoinKind};

use self::sides::Sides;
pub use self::sides::shared_domain;
use super::context::{Estimate, given};
use super::{Context, Distribution, Exposure, Placement, Rule, label_by};
use crate::defaults::{LEAST_SELECTIVITY, SAMPLED_APART_SHARE, SKETCH_ERROR};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::conditions;
use crate::ir::{Node, Tables};
use crate::learned::{Joined, Learned, Lesson, Shown};
use crate::statistics::{Basis, Detail, Figure, Key, Relation, Subject};

impl<'a> Rule<'a> for &'a Join {
    fn facts(&self, node: &Node) -> Option<Facts> {
        Some(facts::joined(self, node))
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        let shown = match context.shown(node) {
            Some(Shown::Join(joined)) => Some(joined),
            _ => node.given.as_ref().map(|_| Joined::default()),
        };
        let Matching { sides, passing, mut heavy, alone, estimate } = Matching::of(self, node, shown);
        if keeps_left(self.kind) {
            return Rc::new(keep_left(self.kind, node, &sides, estimate, shown.unwrap_or_default(), context));
        }
        let [left, right] = sides.each.each_ref().map(|side| side.relation);
        let kept = |side: usize| if preserved(self.kind)[side] { sides.each[side].relation.rows() } else { 0.0 };
        let mut rows = context.rows(node, estimate);
        if !rows.is_measured() {
            let looking_up = shown.and_then(|shown| shown.looking_up).filter(|_| estimate.rows.is_assumed());
            rows.value = rows.value.min(looking_up.map_or(f64::MAX, |side| node.children[side].rows()));
            rows.value = rows.value.max(kept(0)).max(kept(1));
        }
        heavy.iter_mut().for_each(|(_, part)| *part *= rows.value / estimate.rows.value.max(1e-9));
        heavy.push((
            Key::null(),
            [0, 1].iter().map(|side| kept(*side) * (1.0 - sides.each[*side].keys.present())).sum(),
        ));
        heavy.retain(|(_, part)| *part > 0.0);
        heavy.sort_by(|a, b| b.1.total_cmp(&a.1));
        let pairs = (rows.value / passing.max(LEAST_SELECTIVITY)).min(left.rows() * right.rows()).max(rows.value);
        let mut output = columns::joined(self, &sides, rows, alone, &heavy);
        output.detail = Detail::Join { pairs, heavy };
        Rc::new(output)
    }

    fn discover(&self, node: &Node, _: &Context, found: &mut Learned) {
        Sides::of(self, node, None).discover(node.op.metrics.rows.filter(|_| is_plain(self)), found);
    }

    fn learn(&self, node: &Node, context: &Context) -> Lesson {
        let Some(counted) = node.op.metrics.rows else { return Lesson::default() };
        let fit = || Sides::of(self, node, None).fit_domain(self, node, counted);
        let domain = if self.left_keys.len() > 1 { fit() } else { 0 };
        let joined = Joined { domain, looking_up: looking_up(self, node, counted), is_empty: counted == 0.0 };
        let Matching { sides, estimate, .. } = Matching::of(self, node, Some(joined));
        let [left, right] = [0, 1].map(|side| node.children[side].rows());
        // Two tables sampled apart hardly match, which says nothing of production.
        let is_sparse = counted < SAMPLED_APART_SHARE * estimate.rows.value.min(left).min(right);
        let counted = match self.kind {
            JoinKind::Existence => None,
            _ if keeps_left(self.kind) => Some(flipped(self.kind, counted, left)),
            _ => Some(counted).filter(|_| !(is_sparse && is_plain(self) && sides.are_whole_tables())),
        };
        Lesson { shown: Some(Shown::Join(joined)), ..counted.map(|rows| context.count(node, estimate, rows)).into() }
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        work::join(self, node, task)
    }

    fn size_in_bytes(&self, node: &Node, _: &Tables) -> f64 {
        let [left, right] = [0, 1].map(|side| node.children[side].size_in_bytes);
        if matches!(self.kind, JoinKind::LeftSemi | JoinKind::LeftAnti) { left } else { left.max(1.0) * right.max(1.0) }
    }

    fn placement(&self, node: &Node) -> Placement {
        partitioning::of_join(self, node)
    }

    fn needs(&self, node: &Node) -> Vec<Distribution> {
        let keys = [&self.left_keys, &self.right_keys].into_iter().filter(|_| node.broadcast_side().is_none());
        keys.cloned().map(Distribution::Hashed).collect()
    }

    fn is_empty_without(&self, input: usize) -> bool {
        match self.kind {
            JoinKind::Inner | JoinKind::Cross | JoinKind::LeftSemi => true,
            JoinKind::LeftOuter | JoinKind::LeftAnti | JoinKind::Existence => input == 0,
            JoinKind::RightOuter => input == 1,
            JoinKind::FullOuter => false,
        }
    }

    fn exposures(&self, _: &Node) -> Vec<Exposure<'a>> {
        match self.left_keys.is_empty() {
            true => vec![Exposure::Broadcast(self), Exposure::NestedLoop(self)],
            false => vec![Exposure::CostlyJoin(self), Exposure::JoinMemory(self), Exposure::Broadcast(self)],
        }
    }

    fn spreading_keys(&self, node: &Node) -> Option<&'a [Expr]> {
        node.broadcast_side().is_none().then_some(&self.left_keys)
    }

    fn label(&self, node: &Node, _: &Tables) -> String {
        label_by(node, &self.left_keys)
    }

    fn word(&self, _: &Node, _: &Tables) -> Option<String> {
        Some("join".into())
    }
}

/// What a join's two sides make of each other.
struct Matching<'a> {
    sides: Sides<'a>,
    /// The share of the pairs with equal keys that its condition lets through.
    passing: f64,
    /// The pairs of each hot key.
    heavy: Vec<(Key, f64)>,
    /// Each side's rows that are kept without a match.
    alone: [f64; 2],
    /// Of its rows, or if it only keeps the left side's, of those that find a match.
    estimate: Estimate,
}

impl<'a> Matching<'a> {
    fn of(join: &'a Join, node: &'a Node, joined: Option<Joined>) -> Self {
        let sides = Sides::of(join, node, joined);
        let [left, right] = sides.each.each_ref().map(|side| side.relation);
        let condition = join.condition.as_ref().map(|condition| {
            let mut both = left.passed_on();
            both.extend(right);
            conditions::judge(condition, &both)
        });
        let passing = condition.map_or(1.0, |kept| kept.share);
        let (matches, heavy) = sides.matches(passing);
        let matched = [0, 1].map(|side| sides.matched(side, matches));
        let (basis, reason) = match sides.are_profiled() && condition.is_none_or(|kept| kept.informed) {
            true => (Basis::Derived, "both sides' keys in the profiles"),
            false => (Basis::Assumed, "the keys that both sides draw on"),
        };
        let kept = |side: usize| if preserved(join.kind)[side] { sides.each[side].relation.rows() } else { 0.0 };
        let alone = [0, 1].map(|side| kept(side) * (1.0 - matched[side]));
        let estimate = match keeps_left(join.kind) {
            true => Estimate::new(left.rows() * matched[0], basis, reason).among(left.rows()),
            false => {
                Estimate { keys: sides.repeated_keys(), ..Estimate::new(matches + alone[0] + alone[1], basis, reason) }
            }
        };
        Matching { sides, passing, heavy, alone, estimate }
    }
}

/// Whether it gives just the pairs of rows with equal keys.
fn is_plain(join: &Join) -> bool {
    join.kind == JoinKind::Inner && join.condition.is_none()
}

/// Whether it gives only its left side's rows, each at most once.
fn keeps_left(kind: JoinKind) -> bool {
    matches!(kind, JoinKind::LeftSemi | JoinKind::LeftAnti | JoinKind::Existence)
}

/// From the `rows` that a semi or anti join keeps of `all` to those that find a match, and back.
fn flipped(kind: JoinKind, rows: f64, all: f64) -> f64 {
    if kind == JoinKind::LeftAnti { (all - rows).max(0.0) } else { rows.min(all) }
}

/// Whether each side's rows are kept without a match.
fn preserved(kind: JoinKind) -> [bool; 2] {
    [JoinKind::LeftOuter, JoinKind::RightOuter].map(|own| kind == own || kind == JoinKind::FullOuter)
}

/// A join without keys that gave at most a row for each of its larger side's in dev looks them up, as in a table of
/// ranges. More ranges are then narrower ones, and the rows do not grow with both sides.
fn looking_up(join: &Join, node: &Node, counted: f64) -> Option<usize> {
    let [left, right] = [0, 1].map(|side| node.children[side].first_count());
    let (left, right) = left.zip(right).filter(|_| join.left_keys.is_empty() && join.condition.is_some())?;
    let each = counted / left.max(right).max(1.0);
    (each > 0.0 && each <= 1.0 && left.min(right) > 1.0).then_some(usize::from(right > left))
}

/// A semi, anti or existence join. `estimate` is of the rows that find a match.
fn keep_left(
    kind: JoinKind,
    node: &Node,
    sides: &Sides,
    estimate: Estimate,
    joined: Joined,
    context: &Context,
) -> Relation {
    let left = &sides.each[0];
    let (all, mut output) = (left.relation.rows(), left.relation.passed_on());
    if kind != JoinKind::Existence {
        let flip = |rows: f64| flipped(kind, rows, all);
        let given = given(node, left.relation).map(|rows| rows.at(flip(rows.value)));
        let matched = given.unwrap_or_else(|| context.corrected(node, estimate));
        let least = if kind == JoinKind::LeftAnti && !matched.is_measured() { LEAST_SELECTIVITY * all } else { 0.0 };
        // A few keys without a match escape a profile's sketch, so the high case keeps some.
        let all_match = joined.is_empty
            && sides.is_left_contained()
            && context.guesses.position(Subject::Output(node.op.identity), SKETCH_ERROR) <= 0.0;
        output.rows = match kind == JoinKind::LeftAnti && all_match {
            true => Figure::derived(0.0, "every key has a match, in dev and in the profiles"),
            false => Figure { value: flip(matched.value).max(least), ..matched },
        };
        columns::thin_key(left, output.rows() / all.max(1e-9), &mut output);
    }
    let heavy = left.keys.heavy().iter().map(|(key, share)| (key.clone(), share * output.rows())).collect();
    Relation { detail: Detail::Join { pairs: output.rows(), heavy }, ..output }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operators::testing::*;

    fn sales() -> Node {
        table(1e8, &[("buyer", 1e5)])
    }

    /// A tenth of the customers.
    fn chosen() -> Node {
        table(1e4, &[("customer", 1e4), ("street", 5e4)]).changing("customer", |key| key.domain = 1e5)
    }

    #[test]
    fn a_filtered_dimension_keeps_its_share_of_the_facts_and_bounds_its_columns() {
        let joined = estimate(on(JoinKind::Inner, "buyer", "customer"), &[sales(), chosen()]);
        assert_near(joined.rows(), 1e7);
        assert_near(joined.gives("buyer").distinct, 1e4);
        assert!(joined.gives("street").distinct < 1e4);
    }

    #[test]
    fn each_kind_keeps_its_own_rows() {
        for (kind, rows) in [(JoinKind::LeftOuter, 1e8), (JoinKind::LeftSemi, 1e7), (JoinKind::LeftAnti, 9e7)] {
            assert_near(estimate(on(kind, "buyer", "customer"), &[sales(), chosen()]).rows(), rows);
        }
        assert_near(
            estimate(on(JoinKind::LeftOuter, "buyer", "customer"), &[sales(), chosen()]).gives("street").nulls,
            0.9,
        );
    }

    #[test]
    fn a_key_that_is_hot_on_both_sides_grows_with_its_square() {
        let sides = ["a", "b"].map(|key| table(1e6, &[(key, 1e5)]).with_hot(key, 0.1));
        assert_near(estimate(on(JoinKind::Inner, "a", "b"), &sides).rows(), 1e10);
    }

    #[test]
    fn what_pruning_removed_is_not_removed_again() {
        let pruned = table(1e7, &[("buyer", 1e5)])
            .changing("buyer", |key| key.lineage.prefiltered = Some((chosen().op.content, 0.1)));
        assert_near(estimate(on(JoinKind::Inner, "buyer", "customer"), &[pruned, chosen()]).rows(), 1e7);
    }
}
