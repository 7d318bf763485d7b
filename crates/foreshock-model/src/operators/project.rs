//! Computes columns, or renames them.

use std::rc::Rc;

use foreshock_types::{Attribute, Expr};

use super::{Context, Placement, Rule, placement, run};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::evaluate;
use crate::identity::hash;
use crate::ir::Node;
use crate::statistics::Relation;

pub struct Project<'a>(pub &'a [Expr]);

/// Gives its input's columns under other ids, as `ReusedExchange` does, or with none as they are.
pub struct Renaming<'a>(pub &'a [Attribute]);

impl Rule<'_> for Project<'_> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        let mut facts = node.children[0].facts.extended();
        facts.variables(self.0, node.input());
        Some(facts)
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        let mut output = project(self.0, node.input());
        output.detail = node.input().detail.of_each_copy(|copy| project(self.0, copy));
        // A width that only its type suggests can be learned from dev, further up.
        for (place, (id, _)) in output.fields.clone().into_iter().enumerate() {
            if output
                .columns
                .get(&id)
                .is_some_and(|column| column.size.width.is_assumed() && column.size.name.is_none())
            {
                let name = hash("", [node.op.signature, place as u64]);
                output.column_mut(id).into_iter().for_each(|column| context.size(column, name));
            }
        }
        Rc::new(output)
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let flow = run(&node.children[0], task);
        task.evaluate(self.0, node.input(), flow.rows);
        flow
    }

    fn placement(&self, node: &Node) -> Placement {
        placement(&node.children[0]).with_aliases(self.0)
    }

    fn label(&self, _: &Node, _: &crate::ir::Tables) -> String {
        let computed =
            self.0.iter().filter(|expr| matches!(expr, Expr::Alias(value, _) if value.attribute().is_none()));
        format!(
            "Project {}",
            Vec::from_iter(computed.filter_map(Expr::attribute).map(|name| Expr::Column(name.clone()).to_string()))
                .join(", ")
        )
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }
}

impl Rule<'_> for Renaming<'_> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        let mut facts = (!self.0.is_empty()).then(|| node.children[0].facts.extended())?;
        facts.rename(self.0.iter().zip(&node.input().fields).map(|(name, (id, _))| (name.id, *id)));
        Some(facts)
    }

    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        let input = &node.children[0].output;
        if self.0.is_empty() {
            return input.clone();
        }
        let mut output = Relation { fields: Vec::new(), ..Relation::clone(input) };
        self.0.iter().zip(input.output()).for_each(|(name, column)| output.push_as(name, column.clone()));
        // The same rows, read again, vary apart from their first reading.
        output.change_each(|column| column.entity.id = hash("", [column.entity.id, self.0[0].id]));
        Rc::new(output)
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        run(&node.children[0], task)
    }

    fn placement(&self, node: &Node) -> Placement {
        let place = |column: &Attribute| node.input().fields.iter().position(|(id, _)| *id == column.id);
        placement(&node.children[0]).renamed(|column| self.0.get(place(column)?))
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }
}

pub fn project(list: &[Expr], input: &Relation) -> Relation {
    let mut output = Relation::new(input.rows);
    for (place, expr) in list.iter().enumerate() {
        match expr.attribute() {
            Some(name) => output.push_as(name, evaluate(expr, input)),
            None => output.push(hash("", [place as u64]), "", evaluate(expr, input)),
        }
    }
    // Spark cut the list short, so the columns that it left out are taken to pass through.
    if list.iter().any(|expr| matches!(expr, Expr::Unparsed(text, _) if text.contains("more field"))) {
        for ((id, name), column) in input.fields.iter().zip(input.output()) {
            if !output.columns.contains_key(id) {
                output.push(*id, name, column.clone());
            }
        }
    }
    output
}

#[cfg(test)]
mod tests {
    use foreshock_types::{DataType, Operator};

    use super::*;
    use crate::operators::testing::*;

    #[test]
    fn a_random_key_has_another_value_in_each_row() {
        let list = vec![alias(call("rand", &[Expr::Literal("42".into())]), "key")];
        assert_near(estimate(Operator::Project(list), &[table(1e6, &[("a", 5.0)])]).gives("key").distinct, 1e6);
    }

    #[test]
    fn a_product_of_decimals_has_sparks_type_and_its_width() {
        let price =
            |column: &mut crate::statistics::Column| column.data_type = DataType::Decimal { precision: 12, scale: 2 };
        let input = table(1e6, &[("a", 100.0), ("b", 100.0)]).changing("a", price).changing("b", price);
        let total = estimate(Operator::Project(vec![alias(call("*", &[column("a"), column("b")]), "total")]), &[input]);
        assert_eq!(total.gives("total").data_type, DataType::Decimal { precision: 25, scale: 4 });
        assert_eq!(total.output.row_bytes(), 32.0);
    }
}
