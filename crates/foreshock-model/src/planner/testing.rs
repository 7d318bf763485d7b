//! States a plan, and the settings of dev and of production, in a few lines.

use foreshock_types::forecast::DataSetKind;
use foreshock_types::plan::{Exchange, ExchangeOrigin, JoinKind, JoinStrategy, Partitioning, Scan};
use foreshock_types::{Operator, Settings};

use super::estimates::Estimates;
use super::join_selection::broadcast;
use super::{DevPlan, Planner, ensure_requirements};
use crate::ir::{Node, Table, Tables};
use crate::learned::Learned;
use crate::operators::Context;
use crate::operators::testing::{column, name, on, table};
use crate::platform::{Platform, Rules};

/// Sales by `buyer`, and the customers that they refer to, in Parquet files of 20 bytes a row.
pub fn tables(sales: f64, customers: f64) -> Tables {
    let contents = [
        table(sales, &[("buyer", customers.min(sales / 2.0)), ("amount", 100.0)]),
        table(customers, &[("customer", customers), ("tier", 5.0)]),
    ];
    let in_files = |(name, made): (&str, Node)| {
        let (format, kind, rows) = ("parquet".into(), DataSetKind::Written, made.rows());
        let mut table =
            Table { name: name.into(), format, kind, rows, contents: Some(made.output), ..Table::default() };
        table.add_files((rows / 1e6).ceil(), 20.0 * rows, rows);
        table
    };
    Tables { list: ["sales", "customers"].into_iter().zip(contents).map(in_files).collect() }
}

fn scan(place: usize, table: &str, columns: [&str; 2]) -> Node {
    let (table, format, output) = (Some(table.into()), "parquet".into(), columns.map(name).to_vec());
    let mut node = Node::new("Scan", Operator::Scan(Scan { table, format, output, ..Scan::default() }), Vec::new());
    node.op_mut().table = Some(place);
    node
}

pub fn sales() -> Node {
    scan(0, "sales", ["buyer", "amount"])
}

pub fn customers() -> Node {
    scan(1, "customers", ["customer", "tier"])
}

pub fn shuffled(input: Node, key: &str, origin: ExchangeOrigin) -> Node {
    let exchange = Exchange { partitioning: Partitioning::Hash(vec![column(key)]), partitions: Some(200), origin };
    Node::new("Exchange", Operator::Exchange(exchange), vec![input])
}

pub fn sorted(input: Node, key: &str) -> Node {
    ensure_requirements::sorted(shuffled(input, key, ExchangeOrigin::Required), &[column(key)])
}

pub fn joined(strategy: JoinStrategy, kind: JoinKind, [left, right]: [Node; 2]) -> Node {
    let inputs = vec![sorted(left, "buyer"), sorted(right, "customer")];
    let mut join = Node::new("SortMergeJoin", on(kind, "buyer", "customer"), inputs);
    if strategy == JoinStrategy::BroadcastHash {
        broadcast(&mut join, 1, |input| input.below_plumbing().clone());
    }
    join
}

/// Each of `settings` is a key without its `spark.sql.`, and a value.
fn rules(settings: &[(&str, &str)]) -> Rules {
    let settings = settings.iter().map(|(key, value)| (format!("spark.sql.{key}"), (*value).to_owned())).collect();
    Platform::stated(&settings, 4, 4).rules(&Settings::default())
}

/// Production's plan, where dev ran `plan` on small tables under Spark's defaults.
pub fn planned(plan: &Node, production: &Tables, settings: &[(&str, &str)]) -> Node {
    let (small, learned) = (tables(1e4, 1e2), Learned::default());
    let dev = DevPlan::of(&Estimates::default().of(plan, &Context::new(&small, &learned)), &small, rules(&[]), None);
    Planner::new(production, rules(settings), 16.0, &dev, &[]).plan(plan, &Context::new(production, &learned))
}

/// Its operators' names, with their inputs' in brackets.
pub fn outline(node: &Node) -> String {
    match &node.children[..] {
        [] => node.op.name.clone(),
        inputs => format!("{}({})", node.op.name, Vec::from_iter(inputs.iter().map(outline)).join(", ")),
    }
}
