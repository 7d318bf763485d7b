//! Applies a MERGE's clauses to the joined rows. Each column takes the target's value or the source's.

use std::rc::Rc;

use foreshock_types::{Attribute, Expr};

use super::context::Estimate;
use super::project::Project;
use super::{Context, Placement, Rule, through};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::evaluate;
use crate::identity::hash;
use crate::ir::Node;
use crate::learned::Lesson;
use crate::statistics::{Basis, Column, Entity, Relation};
use crate::work::Work;

/// Spark's `MergeRowsExec`.
pub struct MergeRows<'a>(pub &'a [Attribute]);

/// Delta's projection, with a `CASE` for each column.
pub struct Clauses<'a>(pub &'a [Expr]);

/// The values of a `CASE` by which Delta tells the matched rows from the others.
fn branches(expr: &Expr) -> Option<Vec<&Expr>> {
    let Expr::Alias(value, _) = expr else { return None };
    let Expr::Call(name, parts) = &**value else { return None };
    let is_marker =
        |column: &&Attribute| ["_source_row_present_", "_target_row_present_"].contains(&column.name.as_str());
    (name == "case" && parts.first()?.columns().iter().any(is_marker))
        .then(|| parts.iter().skip(1).step_by(2).chain(parts.last()).collect())
}

pub fn has_clauses(list: &[Expr]) -> bool {
    list.iter().any(|expr| branches(expr).is_some())
}

/// It looks like the side that gives the most rows. The other fills in what the join padded.
fn either(sides: Vec<Rc<Column>>) -> Option<Column> {
    let rank = |column: &Column| (column.population.value > 1.0, 1.0 - column.nulls);
    let main = sides.iter().rev().max_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal))?;
    let filled = sides.iter().filter(|side| !Rc::ptr_eq(side, main)).map(|side| 1.0 - side.nulls).fold(0.0, f64::max);
    Some(Column { nulls: (main.nulls - filled).max(0.0), ..Column::clone(main) })
}

impl Rule<'_> for Clauses<'_> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        Project(self.0).facts(node)
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        let mut output = Rc::unwrap_or_clone(Project(self.0).estimate(node, context));
        for (expr, values) in self.0.iter().filter_map(|expr| Some((expr.attribute()?, branches(expr)?))) {
            let sides = values.into_iter().map(|value| evaluate(value, node.input())).collect();
            output.columns.extend(either(sides).map(|column| (expr.id, Rc::new(column))));
        }
        Rc::new(output)
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        Project(self.0).run(node, task)
    }

    fn placement(&self, node: &Node) -> Placement {
        Project(self.0).placement(node)
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }
}

impl MergeRows<'_> {
    /// To mask, Iceberg makes of each matched row a delete that has only its position, and an insert.
    fn masks(&self) -> bool {
        ["_pos", "_spec_id"].iter().all(|name| self.0.iter().any(|column| column.name == *name))
    }

    /// Those deletes, and all its rows.
    fn deletes(&self, input: &Relation) -> (f64, Estimate) {
        let position = input.named("_pos").filter(|_| self.masks());
        let deletes = position.map_or(0.0, |position| 1.0 - position.nulls) * input.rows();
        let reason = "a row for each joined row, and a delete for each that it masks";
        (deletes, Estimate::new(input.rows() + deletes, Basis::Derived, reason))
    }
}

impl Rule<'_> for MergeRows<'_> {
    fn facts(&self, _: &Node) -> Option<Facts> {
        Some(Facts::default())
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        let input = node.input();
        let is_position = |name: &str| ["_file", "_pos", "_spec_id", "_partition"].contains(&name);
        let (masks, (deletes, estimate)) = (self.masks(), self.deletes(input));
        let rows = context.rows(node, estimate);
        let mut output = Relation::new(rows);
        let deleting = deletes / (input.rows() + deletes).max(1e-9);
        for attribute in self.0 {
            let named = input
                .fields
                .iter()
                .zip(input.output())
                .filter(|((_, name), _)| name.eq_ignore_ascii_case(&attribute.name));
            let mut column =
                either(named.map(|(_, column)| column.clone()).collect()).unwrap_or_else(|| {
                    match attribute.name.as_str() {
                        "__row_operation" => Column::clone(&evaluate(&Expr::Literal("1".into()), input)),
                        name => {
                            let mut made = Column::untyped(attribute.is_long, Entity::rows_of(attribute.id));
                            context.size(&mut made, hash(name, [node.op.signature]));
                            made
                        }
                    }
                });
            if masks && attribute.name != "__row_operation" {
                let present =
                    if is_position(&attribute.name) { deleting } else { (1.0 - deleting) * (1.0 - column.nulls) };
                column.hot = column.hot.iter().map(|(key, share)| (key.clone(), share * present)).collect();
                column.nulls = 1.0 - present;
            }
            output.push_as(attribute, column);
        }
        Rc::new(output)
    }

    fn learn(&self, node: &Node, context: &Context) -> Lesson {
        node.op.metrics.rows.map(|counted| context.count(node, self.deletes(node.input()).1, counted)).into()
    }

    /// It is outside generated code, and so copies each row on its way in and out.
    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let (flow, made) = through(node, task);
        task.emit(node.input(), flow.rows);
        task.emit(&node.output, made.rows);
        task.add(Work::Arithmetic, flow.rows * self.0.len() as f64);
        made
    }
}
