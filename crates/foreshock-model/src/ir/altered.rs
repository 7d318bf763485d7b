//! How a fix has altered an operator, where no plan of Spark's could say it.

use std::borrow::Cow;

use foreshock_types::Expr;

use super::Node;
use crate::statistics::Relation;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Altered {
    /// Its rows lie in other partitions than those above it were planned for.
    Moved,
    Scattered(Scatter),
    /// A UDF whose work built-in functions do.
    Native,
    /// A UDF that is fed by Arrow. Its own code is this share of what it cost.
    Arrow(f64),
}

/// A second key, which spreads one value of this column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scatter {
    Nulls(u64),
    Hottest(u64),
}

impl Scatter {
    pub fn of(node: &Node) -> Option<Scatter> {
        if let Some(Altered::Scattered(scatter)) = node.op.altered { Some(scatter) } else { None }
    }

    /// `relation` as `node`'s keys divide it.
    pub fn applied<'a>(node: &Node, relation: &'a Relation) -> Cow<'a, Relation> {
        let Some(scatter @ (Scatter::Nulls(id) | Scatter::Hottest(id))) = Scatter::of(node) else {
            return Cow::Borrowed(relation);
        };
        let mut relation = relation.clone();
        match (scatter, relation.column_mut(id)) {
            (Scatter::Nulls(_), Some(column)) => column.nulls = 0.0,
            (Scatter::Hottest(_), Some(column)) => {
                let most = column.hot.iter().map(|(_, share)| *share).fold(0.0, f64::max);
                column.hot = column.hot.iter().filter(|(_, share)| *share < most).cloned().collect();
            }
            (_, None) => {}
        }
        Cow::Owned(relation)
    }

    /// `keys`, and the second key if `node` has one.
    pub fn with_salt(node: &Node, keys: &[Expr]) -> Vec<Expr> {
        keys.iter().cloned().chain(Scatter::of(node).map(|_| Expr::Literal("salt".into()))).collect()
    }
}
