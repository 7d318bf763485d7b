//! `explode` and its like.

use std::rc::Rc;

use foreshock_types::profile::Measure;
use foreshock_types::{Attribute, DataType, Expr};

use super::context::Estimate;
use super::{Context, Rule, through};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::{element_of, evaluate};
use crate::ir::{Node, Tables};
use crate::learned::Lesson;
use crate::statistics::{Basis, Column, Entity, Relation};
use crate::work::Work;

pub struct Generate<'a> {
    pub generator: &'a Expr,
    pub kept: &'a [Attribute],
    pub output: &'a [Attribute],
}

impl Rule<'_> for Generate<'_> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        let (mut facts, copy) = node.children[0].facts.copied(f64::INFINITY);
        facts.rename(self.kept.iter().map(|name| (name.id, name.id)));
        let is_numbered = matches!(self.generator, Expr::Call(name, _) if name.starts_with("posexplode"));
        if let Some(position) = self.output.first().filter(|_| is_numbered) {
            let position = facts.column(position.id);
            facts.tie(position, copy);
        }
        Some(facts)
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        let (input, (array, estimate)) = (node.input(), self.elements(node.input()));
        let mut output = Relation::new(context.rows(node, estimate));
        self.kept.iter().for_each(|name| output.push_as(name, input.column(name)));
        // Each input row's copies follow one another.
        let fresh = (input.rows() / output.rows().max(1e-9)).min(1.0);
        output.change_each(|column| column.layout.runs = 1.0 - (1.0 - column.layout.runs) * fresh);
        for (place, name) in self.output.iter().enumerate() {
            let mut element =
                array.as_deref().map_or_else(|| Column::unknown(DataType::String, Entity::rows_of(0)), element_of);
            if element.size.name.is_none() {
                context.size(&mut element, crate::identity::hash("", [node.op.signature, place as u64]));
            }
            output.push_as(name, element);
        }
        Rc::new(output)
    }

    fn learn(&self, node: &Node, context: &Context) -> Lesson {
        node.op.metrics.rows.map(|counted| context.count(node, self.elements(node.input()).1, counted)).into()
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let (flow, made) = through(node, task);
        task.evaluate([self.generator], node.input(), flow.rows);
        task.add(Work::ExplodeRow, made.rows);
        made
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }

    fn word(&self, _: &Node, _: &Tables) -> Option<String> {
        Some("explode".into())
    }
}

impl Generate<'_> {
    /// The array that it takes apart, and the elements in all its rows.
    fn elements(&self, input: &Relation) -> (Option<Rc<Column>>, Estimate) {
        let arguments = if let Expr::Call(_, arguments) = self.generator { &arguments[..] } else { &[] };
        let array = arguments.first().map(|array| evaluate(array, input));
        let each = array.as_ref().map_or(1.0, |array| array.size.elements.max(1e-3) * (1.0 - array.nulls));
        let profile = array.as_ref().and_then(|array| array.profile()).filter(|(own, _)| own.knows(Measure::Width));
        let basis = profile.map_or(Basis::Assumed, |_| Basis::Derived);
        (array, Estimate::new(input.rows() * each, basis, "one row for each element"))
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use crate::operators::testing::*;

    #[test]
    fn each_element_gives_a_row() {
        let input = table(1e6, &[("id", 1e6), ("tags", 1e3)])
            .changing("tags", |tags| (tags.size.elements, tags.nulls) = (6.0, 0.5));
        let explode = Operator::Generate {
            generator: call("explode", &[column("tags")]),
            kept: vec![name("id")],
            output: vec![name("tag")],
        };
        assert_near(estimate(explode, &[input]).rows(), 3e6);
    }
}
