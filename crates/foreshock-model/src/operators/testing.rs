//! States an operator's input in a line or two.

use std::rc::Rc;

use foreshock_types::plan::{Aggregate, AggregateStrategy, Join, JoinKind, JoinStrategy};
use foreshock_types::{Attribute, DataType, Expr, Operator};

use super::{Context, prove, rule, settle};
use crate::facts::{Bound, Facts};
use crate::identity::hash;
use crate::ir::{Node, Tables};
use crate::learned::Learned;
use crate::statistics::{Column, Entity, Figure, Key, Origin, Relation};

pub fn name(name: &str) -> Attribute {
    Attribute { name: name.to_owned(), id: hash(name, []), is_long: false }
}

pub fn column(text: &str) -> Expr {
    Expr::Column(name(text))
}

pub fn call(function: &str, arguments: &[Expr]) -> Expr {
    Expr::Call(function.to_owned(), arguments.to_vec())
}

pub fn alias(value: Expr, text: &str) -> Expr {
    Expr::Alias(Box::new(value), name(text))
}

pub fn joining(kind: JoinKind, [left_keys, right_keys]: [Vec<Expr>; 2]) -> Operator {
    let strategy = JoinStrategy::SortMerge;
    Operator::Join(Join {
        strategy,
        kind,
        left_keys,
        right_keys,
        condition: None,
        build: None,
        null_aware: false,
        is_single: false,
    })
}

pub fn on(kind: JoinKind, left: &str, right: &str) -> Operator {
    joining(kind, [vec![column(left)], vec![column(right)]])
}

pub fn grouping_by(keys: &[&str]) -> Operator {
    let (strategy, keys) = (AggregateStrategy::Hash, keys.iter().map(|key| column(key)).collect());
    Operator::Aggregate(Aggregate { strategy, keys, functions: Vec::new(), partial: true, results: Vec::new() })
}

/// A profiled table of `rows`, whose integer columns have so many values each. As many as the rows make a key.
pub fn table(rows: f64, columns: &[(&str, f64)]) -> Node {
    let (mut relation, entity) = (Relation::new(Figure::measured(rows, "")), Entity::rows_of(name(columns[0].0).id));
    let mut facts = Facts::at_most(Bound::of(rows, ""));
    for (text, values) in columns {
        let (is_key, var) = (*values == rows, facts.column(name(text).id));
        if is_key {
            facts.add_key(&[var]);
        }
        let population = Figure::measured(if is_key { f64::INFINITY } else { *values }, "");
        let plain = Column::unknown(DataType::Int, entity);
        relation
            .push_as(&name(text), Column { population, domain: *values, entity: Entity { is_key, ..entity }, ..plain });
    }
    relation.normalize();
    Node { output: Rc::new(relation), facts: Rc::new(facts), ..Node::new(columns[0].0, Operator::Unknown, Vec::new()) }
}

pub fn origin(table: &str, column: &str, rows: f64) -> Rc<Origin> {
    let (table, column) = (table.into(), column.into());
    Rc::new(Origin {
        table,
        column,
        table_rows: rows,
        profile: None,
        profiled_rows: rows,
        table_profile: None,
        values_growth: 1.0,
    })
}

impl Node {
    pub fn changing(mut self, text: &str, change: impl FnOnce(&mut Column)) -> Node {
        change(Rc::make_mut(&mut self.output).column_mut(name(text).id).unwrap());
        self
    }

    pub fn with_hot(self, text: &str, share: f64) -> Node {
        self.changing(text, |column| column.hot = Rc::new([(Key::of("7"), share)]))
    }

    pub fn counting(mut self, rows: f64) -> Node {
        self.op_mut().metrics.rows = Some(rows);
        self
    }

    pub fn gives(&self, text: &str) -> Rc<Column> {
        self.output.column(&name(text))
    }

    pub fn estimated_in(self, context: &Context) -> Node {
        settle(prove(self), context, |node| Some(node.rows()))
    }
}

pub fn over(operator: Operator, inputs: &[Node]) -> Node {
    Node::new("Operator", operator, inputs.to_vec())
}

/// With nothing known from dev.
pub fn estimate(operator: Operator, inputs: &[Node]) -> Node {
    over(operator, inputs).estimated_in(&Context::new(&Tables::default(), &Learned::default()))
}

/// Over `production`, once dev has `counted` its rows over `dev`.
pub fn estimate_after(operator: Operator, dev: &[Node], counted: f64, production: &[Node]) -> Node {
    let (tables, mut learned, mut node) =
        (Tables::default(), Learned::default(), prove(over(operator, dev).counting(counted)));
    let lesson = rule(&node).learn(&node, &Context::new(&tables, &learned));
    learned.take(node.op.identity, lesson);
    *node.children_mut() = production.to_vec();
    node.estimated_in(&Context::new(&tables, &learned))
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 0.02, "{found} is not near {expected}");
}
