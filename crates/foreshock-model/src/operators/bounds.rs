//! Tests of what operators prove together, and of the estimates that their bounds cut.

use foreshock_types::plan::{JoinKind, LimitKind};
use foreshock_types::{Expr, Operator};

use super::testing::*;
use crate::ir::Node;

fn is_key(node: &Node, columns: &[&str]) -> bool {
    node.facts.is_key(&Vec::from_iter(columns.iter().map(|text| node.facts.named(name(text).id).unwrap())))
}

fn ranked(function: &str, input: Node) -> Node {
    let functions = vec![alias(call(function, &[]), "n")];
    let (partition, order) = (vec![column("user")], vec![column("day")]);
    estimate(Operator::Window { functions, partition, order, moving_frames: Vec::new() }, &[input])
}

fn sales() -> Node {
    table(5e6, &[("user", 5e3), ("day", 365.0), ("amount", 97.0)])
}

fn daily() -> Node {
    estimate(grouping_by(&["user", "day"]), &[sales()])
}

fn renamed(input: Node, names: &[&str]) -> Node {
    estimate(Operator::Reused(names.iter().map(|text| name(text)).collect()), &[input])
}

fn number(value: u32) -> Expr {
    Expr::Literal(value.to_string())
}

#[test]
fn a_rank_is_unique_only_where_its_order_is() {
    assert!(is_key(&ranked("rank", daily()), &["user", "n"]));
    assert!(!is_key(&ranked("rank", daily()), &["n"]));
    assert!(!is_key(&ranked("rank", sales()), &["user", "n"]));
    assert!(is_key(&ranked("row_number", sales()), &["user", "n"]));
}

#[test]
fn each_row_but_a_groups_first_finds_the_one_before() {
    let days = ranked("rank", daily());
    let before = renamed(days.clone(), &["user2", "day2", "n2"]);
    let keys = [vec![column("user"), column("n")], vec![column("user2"), call("+", &[column("n2"), number(1)])]];
    let joined = estimate(joining(JoinKind::Inner, keys), &[days.clone(), before]);
    assert_eq!(joined.facts.bound.most, days.rows());
    assert_near(joined.rows(), days.rows() - 5e3);
}

#[test]
fn groups_by_what_one_input_fixes_are_no_more_than_its_rows() {
    let days =
        estimate(Operator::Project(vec![column("user"), column("day"), alias(call("rand", &[]), "s")]), &[daily()]);
    let pairs = estimate(on(JoinKind::Inner, "user", "other"), &[days.clone(), table(1e7, &[("other", 5e3)])]);
    let grouped = estimate(grouping_by(&["user", "day", "s"]), &[pairs]);
    assert_eq!(grouped.facts.bound.most, days.rows());
    assert!(grouped.rows() <= days.rows());
}

#[test]
fn a_correction_cannot_take_a_join_past_its_unique_side() {
    let sides = |buyers| [table(1e6, &[("buyer", buyers)]), table(1e3, &[("customer", 1e3)])];
    // Dev kept every row, where a tenth was expected.
    let joined = estimate_after(on(JoinKind::Inner, "buyer", "customer"), &sides(1e4), 1e6, &sides(1e3));
    assert_eq!(joined.rows(), 1e6);
    assert!(joined.output.rows.reason.contains("unique"), "{}", joined.output.rows.reason);
}

#[test]
fn an_outer_join_keeps_the_key_of_its_preserved_side_alone() {
    let sides = [table(1e6, &[("sale", 1e6), ("buyer", 1e3)]), table(1e3, &[("customer", 1e3)])];
    let [left, right, full] = [JoinKind::LeftOuter, JoinKind::RightOuter, JoinKind::FullOuter]
        .map(|kind| estimate(on(kind, "buyer", "customer"), &sides));
    assert_eq!([&left, &right, &full].map(|joined| is_key(joined, &["sale"])), [true, false, false]);
    assert_eq!([&left, &right, &full].map(|joined| joined.facts.bound.most), [1e6, 1_001_000.0, 1_001_000.0]);
}

#[test]
fn a_join_on_part_of_a_key_is_bounded_by_the_values_of_the_rest() {
    let week = Operator::Filter(call("in", &[column("day"), number(1), number(2), number(3)]));
    let sides = [table(1e6, &[("visitor", 5e3)]), estimate(week, &[daily()])];
    assert_eq!(estimate(on(JoinKind::Inner, "visitor", "user"), &sides).facts.bound.most, 3e6);
}

#[test]
fn the_first_of_each_group_are_as_many_as_the_groups() {
    let kept = |test: &str, rank| {
        estimate(Operator::Filter(call(test, &[column("n"), number(rank)])), &[ranked("row_number", sales())])
    };
    assert_near(kept("=", 1).rows(), 5e3);
    assert_near(kept("<=", 3).rows(), 15e3);
    assert_near(kept(">", 1).rows(), 5e6 - 5e3);
    assert!(is_key(&kept("=", 1), &["user"]) && is_key(&kept("<", 2), &["user"]) && !is_key(&kept("<=", 2), &["user"]));
    let nearly_unique = ranked("row_number", table(1e6, &[("user", 5e7), ("day", 365.0)]));
    let first = Operator::Filter(call("=", &[column("n"), number(1)]));
    assert_near(estimate(first, &[nearly_unique]).rows(), 0.99e6);
}

#[test]
fn grouping_sets_multiply_a_bound_by_their_number() {
    let items = table(1e3, &[("item", 1e3), ("brand", 700.0), ("color", 90.0)]);
    let sold = estimate(on(JoinKind::Inner, "sold", "item"), &[table(1e8, &[("sold", 1e3)]), items]);
    let null = Expr::Literal("null".into());
    let projections = vec![vec![column("brand"), column("color"), number(0)], vec![column("brand"), null, number(1)]];
    let copies = estimate(Operator::Expand { projections, output: ["b", "c", "set"].map(name).to_vec() }, &[sold]);
    assert_eq!(estimate(grouping_by(&["b", "c", "set"]), &[copies]).facts.bound.most, 2e3);
}

#[test]
fn a_union_and_an_explode_lose_keys_and_a_limit_keeps_them() {
    let ids = || table(1e3, &[("id", 1e3), ("tags", 10.0)]);
    assert!(!is_key(&estimate(Operator::Union, &[ids(), ids()]), &["id"]));
    let explode = |function| {
        let (kept, output) = (vec![name("id")], vec![name("place"), name("tag")]);
        estimate(Operator::Generate { generator: call(function, &[column("tags")]), kept, output }, &[ids()])
    };
    assert!(!is_key(&explode("explode"), &["id", "place"]) && is_key(&explode("posexplode"), &["id", "place"]));
    assert!(is_key(&estimate(Operator::Limit { rows: 5, kind: LimitKind::Global }, &[ids()]), &["id"]));
}

#[test]
fn only_a_function_that_loses_nothing_keeps_a_key() {
    let cast = |to| Expr::Cast { value: Box::new(column("id")), to, is_try: false };
    let results = [
        (call("+", &[column("id"), number(1)]), true),
        (cast(foreshock_types::DataType::Long), true),
        (cast(foreshock_types::DataType::Short), false),
        (cast(foreshock_types::DataType::Float), false),
        (call("%", &[column("id"), number(7)]), false),
    ];
    for (result, stays) in results {
        let made = estimate(Operator::Project(vec![alias(result.clone(), "made")]), &[table(1e3, &[("id", 1e3)])]);
        assert_eq!(is_key(&made, &["made"]), stays, "{result}");
    }
}
