//! Keeps the rows that meet a condition, or that a runtime bloom filter might contain.

use std::collections::BTreeMap;
use std::rc::Rc;

use foreshock_types::plan::Scan;
use foreshock_types::{Expr, Operator};

use super::context::Estimate;
use super::join::shared_domain;
use super::window::ranks::{Ranks, compared};
use super::{Context, Rule, through};
use crate::columns::describe;
use crate::defaults::SET_BIT_BYTES;
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::{conditions, evaluate};
use crate::ir::{Node, Purpose, Table, Tables};
use crate::learned::Lesson;
use crate::statistics::{Basis, Figure, Origin, Relation};

/// `spark.sql.optimizer.runtime.bloomFilter.numBits`, and the hash functions that its expected million items give.
const BLOOM_BITS: f64 = 8_388_608.0;
const BLOOM_HASHES: i32 = 6;

pub struct Filter<'a>(pub &'a Expr);

impl Rule<'_> for Filter<'_> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        let mut facts = node.children[0].facts.subset();
        if facts.meet(self.0, node.input()) {
            facts.bound_by(facts.most_rows_a_value(&[]).because("at most the rows that the values it keeps can have"));
        }
        Some(facts)
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        if node.is_runtime_filter() {
            return Rc::new(bloom(node, node.input().passed_on(), context));
        }
        let (mut output, estimate) = self.kept(node, context);
        output.rows = context.rows(node, estimate);
        output.detail = node.input().detail.of_each_copy(|copy| {
            let mut kept = copy.passed_on();
            kept.rows.value *= conditions::apply(&mut kept, [self.0].into_iter(), false).share;
            kept
        });
        Rc::new(output)
    }

    fn learn(&self, node: &Node, context: &Context) -> Lesson {
        node.op.metrics.rows.map(|counted| context.count(node, self.kept(node, context).1, counted)).into()
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let (flow, kept) = through(node, task);
        // Each condition sees only the rows that those before it let through.
        let mut rows = flow.rows;
        for condition in self.0.conjuncts() {
            task.evaluate([condition], node.input(), rows);
            rows = (rows * conditions::judge(condition, node.input()).share).max(kept.rows);
        }
        kept
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }

    fn label(&self, _: &Node, _: &Tables) -> String {
        format!("Filter {}", self.0)
    }
}

impl Filter<'_> {
    /// The columns of the rows that it keeps, and how many those are.
    fn kept(&self, node: &Node, context: &Context) -> (Relation, Estimate) {
        let (child, mut output) = (&node.children[0], node.input().passed_on());
        let mut left: Vec<&Expr> = self.0.conjuncts();
        if let (Operator::Scan(scan), Some(table)) = (child.operator(), context.tables.of(child)) {
            use_filtered_profile(table, scan, &mut left, &mut output);
        }
        let (by_rank, basis) = keep_ranks(child, &mut left, &mut output);
        let kept = conditions::apply(&mut output, left.into_iter(), false);
        let (basis, reason) = match kept.informed && basis == Basis::Measured {
            true => (Basis::Derived, "the share that the profile gives"),
            false => (Basis::Assumed, "the usual share for such conditions"),
        };
        let estimate = Estimate::new(output.rows() * (kept.share * by_rank), basis, reason).among(child.rows());
        (output, estimate)
    }
}

/// A filter of so many keys, compressed.
pub fn bloom_filter_bytes(keys: f64) -> f64 {
    (keys * f64::from(BLOOM_HASHES) * SET_BIT_BYTES).min(BLOOM_BITS / 8.0)
}

/// It keeps what its join will keep, and some false positives.
fn bloom(node: &Node, mut output: Relation, context: &Context) -> Relation {
    for subquery in &node.subqueries {
        let Purpose::Bloom { column, key, side, join } = &subquery.purpose else { continue };
        let (keys, rows) = (evaluate(key, &subquery.plan.output), output.rows());
        let Some(own) = output.column_mut(*column) else { continue };
        let counted = join.and_then(|join| context.learned.counts.get(&join));
        let matching =
            (keys.distinct / shared_domain(&keys, own) * counted.map_or(1.0, |count| count.factor())).min(1.0);
        let false_positives = (-(-f64::from(BLOOM_HASHES) * keys.distinct / BLOOM_BITS).exp_m1()).powi(BLOOM_HASHES);
        let share = (matching + (1.0 - matching) * false_positives).max(1e-12);
        own.population.value = (own.population.value * share).max(1.0);
        own.lineage.prefiltered = Some((*side, share));
        output.rows = Figure::derived(rows * share, "the keys that the join's other side holds");
    }
    output
}

/// Drops the conditions on a window's ranks, and gives the share that they keep, with how well its groups are known.
fn keep_ranks(input: &Node, conditions: &mut Vec<&Expr>, output: &mut Relation) -> (f64, Basis) {
    let mut ranges: BTreeMap<u64, (Ranks, f64, f64)> = BTreeMap::new();
    conditions.retain(|condition| {
        let Some((id, least, most)) = compared(condition) else { return true };
        let Some(ranks) = Ranks::of(input, id) else { return true };
        let range = ranges.entry(id).or_insert((ranks, 1.0, f64::INFINITY));
        (range.1, range.2) = (range.1.max(least), range.2.min(most));
        false
    });
    let (mut share, mut basis) = (1.0, Basis::Measured);
    for (id, (ranks, least, most)) in ranges {
        share *= (ranks.share_up_to(most) - ranks.share_up_to(least - 1.0)).max(0.0);
        basis = basis.max(ranks.basis());
        let Some(column) = output.column_mut(id) else { continue };
        column.population.value = column.population.value.min(most - least + 1.0).max(1.0);
    }
    (share, basis)
}

/// Where the table was profiled behind some of the conditions, takes that profile and drops those conditions.
fn use_filtered_profile(table: &Table, scan: &Scan, conditions: &mut Vec<&Expr>, output: &mut Relation) {
    let Some(profile) = table.profile.as_ref().filter(|profile| table.counted && !profile.filtered.is_empty()) else {
        return;
    };
    let texts: Vec<String> = conditions.iter().copied().chain(&scan.partition_filters).map(Expr::to_string).collect();
    let usable = profile.filtered.iter().filter(|part| part.conditions.iter().all(|text| texts.contains(text)));
    let Some(part) = usable.max_by_key(|part| part.conditions.len()) else { return };
    conditions.retain(|condition| !part.conditions.contains(&condition.to_string()));
    output.rows.value = (part.rows.f64() * table.growth()).min(output.rows());
    for attribute in &scan.output {
        let measured = part.columns.iter().find(|column| column.name.eq_ignore_ascii_case(&attribute.name));
        let (Some(measured), Some(column)) = (measured, output.column_mut(attribute.id)) else { continue };
        let (entity, growth) = (column.entity, column.origin().map_or(1.0, |origin| origin.values_growth));
        describe(column, measured, part.rows.f64());
        column.entity = entity;
        column.population.value *= growth;
        let is_bound = |text: &String| text.starts_with(&format!("({} ", attribute.name));
        if let Some(distinct) = measured.distinct.filter(|_| part.conditions.iter().any(is_bound)) {
            column.lineage.bounded = Some((distinct as f64 * growth / column.domain).min(1.0));
        }
        let behind = |origin: &Origin| Origin {
            profile: Some(measured.clone()),
            profiled_rows: part.rows.f64(),
            ..origin.clone()
        };
        column.lineage.origin = column.origin().map(behind).map(Rc::new);
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::operators::testing::*;

    fn filter(function: &str) -> Operator {
        Operator::Filter(call(function, &[column("user")]))
    }

    #[test]
    fn nulls_go_and_hot_values_gain() {
        let input = table(1e6, &[("user", 1e3)]).with_hot("user", 0.1).changing("user", |user| user.nulls = 0.5);
        let kept = estimate(filter("isnotnull"), &[input]);
        assert_near(kept.rows(), 5e5);
        assert_near(kept.gives("user").hot[0].1, 0.2);
    }

    #[test]
    fn an_opaque_condition_keeps_the_share_that_dev_counted() {
        let users = |rows| [table(rows, &[("user", 1e3)])];
        assert!(estimate(filter("my_udf"), &users(1e8)).output.rows.is_assumed());
        assert_near(estimate_after(filter("my_udf"), &users(1e4), 7000.0, &users(1e8)).rows(), 7e7);
    }
}
