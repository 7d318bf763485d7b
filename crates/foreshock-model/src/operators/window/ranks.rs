//! The numbers that `row_number`, `rank` and `dense_rank` give, and the rows that have each.

use foreshock_types::{Expr, Operator};

use crate::ir::Node;
use crate::statistics::{Basis, Grouping};

/// A group of this many rows is as large as the mean, for all that a sum over its sizes would show.
const EVEN_FROM: f64 = 500.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Ranking {
    RowNumber,
    /// Rows that tie in the order share a number.
    Rank,
}

impl Ranking {
    pub fn of(function: &Expr) -> Option<Ranking> {
        match function {
            Expr::Alias(call, _) => Ranking::of(call),
            Expr::Call(name, _) if name == "row_number" => Some(Ranking::RowNumber),
            Expr::Call(name, _) if name == "rank" || name == "dense_rank" => Some(Ranking::Rank),
            _ => None,
        }
    }
}

/// The rows among the first `count` of their group, if none tie.
pub fn first_rows(grouping: &Grouping, count: f64) -> f64 {
    let (rows, groups) = (grouping.input_rows, grouping.groups.max(1.0));
    let hot: Vec<f64> = (grouping.sets.iter())
        .flat_map(|(keys, part)| keys.heavy().iter().map(move |(_, share)| share * part * rows))
        .collect();
    let others = (groups - hot.len() as f64).max(0.0);
    let mean = (rows - hot.iter().sum::<f64>()).max(0.0) / others.max(1.0);
    let each = match mean {
        _ if count <= 1.0 => return (groups * count.max(0.0)).min(rows),
        _ if mean >= EVEN_FROM || groups <= 1.0 => mean.min(count),
        // Beyond its first, a group's rows are a Poisson count.
        _ => {
            let (mut exactly, mut more, mut each) = ((1.0 - mean).min(0.0).exp(), 1.0, 1.0);
            for size in 1..count.min(2.0 * EVEN_FROM) as u32 {
                more -= exactly;
                each += f64::max(more, 0.0);
                exactly *= (mean - 1.0).max(0.0) / f64::from(size);
            }
            each
        }
    };
    (others * each + hot.iter().map(|rows| rows.min(count)).sum::<f64>()).min(rows)
}

/// A column that numbers the rows of a window's groups.
pub struct Ranks<'a> {
    grouping: &'a Grouping,
    /// Where a `WindowGroupLimit` has cut the groups short.
    last: f64,
}

impl<'a> Ranks<'a> {
    /// If `node`'s column of this id is one.
    pub fn of(node: &'a Node, id: u64) -> Option<Ranks<'a>> {
        let defining = |list: &'a [Expr]| list.iter().find(|expr| expr.attribute().is_some_and(|own| own.id == id));
        let below = match node.operator() {
            Operator::Window { functions, .. } if defining(functions).is_some() => {
                Ranking::of(defining(functions)?)?;
                return Some(match node.children[0].operator() {
                    Operator::GroupLimit { limit, .. } => {
                        Ranks { grouping: node.input().grouping()?, last: *limit as f64 }
                    }
                    _ => Ranks { grouping: node.output.grouping()?, last: f64::INFINITY },
                });
            }
            Operator::Project(list) => match defining(list)? {
                Expr::Alias(value, _) => value.attribute()?.id,
                _ => id,
            },
            Operator::Reused(output) => node.input().fields.get(output.iter().position(|own| own.id == id)?)?.0,
            Operator::Union | Operator::Aggregate(_) => return None,
            _ => id,
        };
        Ranks::of(node.children.iter().find(|child| child.output.columns.contains_key(&below))?, below)
    }

    /// The share of the rows whose number is at most `rank`.
    pub fn share_up_to(&self, rank: f64) -> f64 {
        first_rows(self.grouping, rank.min(self.last)) / first_rows(self.grouping, self.last).max(1e-9)
    }

    pub fn basis(&self) -> Basis {
        self.grouping.sets.iter().map(|(keys, _)| keys.basis()).max().unwrap_or_default()
    }
}

/// For a comparison of a column with a whole number: the column, and the least and greatest number that pass.
pub fn compared(condition: &Expr) -> Option<(u64, f64, f64)> {
    let Expr::Call(name, sides) = condition else { return None };
    let (column, text, is_flipped) = match &sides[..] {
        [Expr::Column(column), Expr::Literal(text)] => (column, text, false),
        [Expr::Literal(text), Expr::Column(column)] => (column, text, true),
        _ => return None,
    };
    let number = f64::from(text.parse::<i32>().ok()?);
    let (least, most) = match (name.as_str(), is_flipped) {
        ("=", _) => (number, number),
        ("<", false) | (">", true) => (1.0, number - 1.0),
        ("<=", false) | (">=", true) => (1.0, number),
        (">", false) | ("<", true) => (number + 1.0, f64::INFINITY),
        (">=", false) | ("<=", true) => (number, f64::INFINITY),
        _ => return None,
    };
    Some((column.id, least, most))
}
