//! Its children's rows, one after another.

use std::rc::Rc;

use super::{Context, Rule, run};
use crate::execution::{Flow, Task};
use crate::facts::{Bound, Facts};
use crate::ir::{Node, Tables};
use crate::statistics::{Column, Figure, Key, Relation};

pub struct Union;

impl Rule<'_> for Union {
    fn facts(&self, node: &Node) -> Option<Facts> {
        let together = Bound::of(0.0, "at most its inputs' rows together");
        Some(Facts::at_most(node.children.iter().fold(together, |all, input| all.plus(&input.facts.rows()))))
    }

    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        Rc::new(stack(&node.children.iter().map(|child| child.output.as_ref()).collect::<Vec<_>>(), true))
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let branch = task.partitions.branches.get(task.depth).and_then(|branch| node.children.get(*branch));
        task.depth += 1;
        match branch {
            Some(input) => run(input, task),
            None => Flow::of(node.children.iter().map(|input| run(input, task).rows).sum()),
        }
    }

    fn size_in_bytes(&self, node: &Node, _: &Tables) -> f64 {
        node.children.iter().map(|child| child.size_in_bytes).sum()
    }
}

/// The rows of `parts`, under the first one's names. `apart` says that they are not copies of the same rows.
pub fn stack(parts: &[&Relation], apart: bool) -> Relation {
    let rows: f64 = parts.iter().map(|part| part.rows()).sum();
    let mut output = Relation::new(Figure::derived(rows, "its inputs' rows together"));
    for (place, (id, name)) in parts.first().into_iter().flat_map(|first| first.fields.iter().enumerate()) {
        let piece = |part: &&'_ Relation| {
            Some((part.columns.get(&part.fields.get(place)?.0)?.clone(), part.rows() / rows.max(1e-9)))
        };
        if let Some(column) = mix(&parts.iter().filter_map(piece).collect::<Vec<_>>(), rows, apart) {
            output.push(*id, name, column);
        }
    }
    output
}

/// One column from several, each with its share of the `rows`.
fn mix(pieces: &[(Rc<Column>, f64)], rows: f64, apart: bool) -> Option<Column> {
    let rank = |column: &Column| (column.nulls < 1.0, column.distinct, column.width());
    let (richest, _) =
        pieces.iter().rev().max_by(|a, b| rank(&a.0).partial_cmp(&rank(&b.0)).unwrap_or(std::cmp::Ordering::Equal))?;
    let mut hot: Vec<(Key, f64)> = Vec::new();
    for (key, share) in
        pieces.iter().flat_map(|(column, weight)| column.hot.iter().map(move |(key, share)| (key, share * weight)))
    {
        match hot.iter_mut().find(|(known, _)| known.id == key.id) {
            Some((_, total)) => *total += share,
            None => hot.push((key.clone(), share)),
        }
    }
    let nulls = pieces.iter().map(|(column, weight)| column.nulls * weight).sum();
    let mut column = Column { nulls, ..Column::clone(richest) };
    column.population.value = column.population.value.max(hot.len() as f64);
    column.hot = hot.into();
    // Keys of different tables are different values. Keys of one table come again in each part.
    let name = |column: &Column| column.origin().map(|origin| origin.name());
    let is_one_key = !apart
        || name(richest).is_some()
            && pieces.iter().all(|(other, _)| name(other) == name(richest))
            && richest.domain < rows;
    if apart && name(richest).is_some() && pieces.iter().filter(|(other, _)| name(other) == name(richest)).count() > 1 {
        // Each part has the value in a task of its own.
        (column.layout.clustering, column.entity.clustering) = (0.0, 0.0);
    }
    if richest.is_unique() && is_one_key {
        column.entity.is_key = false;
        column.population.value = richest.distinct;
        if apart {
            let missed: f64 =
                pieces.iter().map(|(other, _)| (1.0 - other.distinct / richest.domain).max(0.0)).product();
            column.show(richest.domain * (1.0 - missed), rows);
        }
    } else if richest.is_unique() {
        column.domain = column.domain.max(rows);
    }
    let unfiltered: f64 =
        pieces.iter().map(|(other, weight)| weight / other.lineage.prefiltered.map_or(1.0, |(_, share)| share)).sum();
    let side = pieces.iter().find_map(|(other, _)| other.lineage.prefiltered);
    column.lineage.prefiltered = side.map(|(side, _)| (side, 1.0 / unfiltered.max(1.0)));
    Some(column)
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use crate::operators::testing::*;

    #[test]
    fn rows_add_up_and_a_hot_value_is_diluted() {
        let both =
            estimate(Operator::Union, &[table(1e6, &[("a", 100.0)]).with_hot("a", 0.4), table(3e6, &[("b", 500.0)])]);
        assert_eq!(both.rows(), 4e6);
        assert_near(both.gives("a").distinct, 500.0);
        assert_near(both.gives("a").hot[0].1, 0.1);
    }
}
