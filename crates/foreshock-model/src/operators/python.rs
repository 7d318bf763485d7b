//! Runs Python: a UDF on each row, on batches, or on whole groups.

use std::rc::Rc;

use foreshock_types::plan::PythonKind;
use foreshock_types::{Attribute, Expr};

use super::aggregate::discover_values;
use super::context::Estimate;
use super::{Context, Exposure, Rule, through};
use crate::defaults::{PYTHON_NUMBER_BYTES, ROWS_A_SUMMARY};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::keys;
use crate::identity::{Id, hash};
use crate::ir::{Altered, Node, Tables};
use crate::learned::{Learned, Lesson, Shown, Width};
use crate::statistics::{Basis, Column, Detail, Entity, Grouping, Relation};
use crate::work::Work;
use foreshock_types::plan::Operator;

pub struct Python<'a> {
    pub kind: PythonKind,
    pub functions: &'a [Expr],
    pub keys: &'a [Expr],
    pub output: &'a [Attribute],
}

impl<'a> Rule<'a> for Python<'a> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        Some(if self.replaces_rows(node) { Facts::default() } else { node.children[0].facts.extended() })
    }

    fn estimate(&self, node: &Node, context: &Context) -> Rc<Relation> {
        let (input, mut output) = (node.input(), node.input().passed_on());
        let grouping = Grouping::by(keys(self.keys, input), input.rows());
        let replaces_rows = self.replaces_rows(node);
        if replaces_rows {
            output.fields.clear();
            let summarizes = match context.shown(node) {
                Some(Shown::Summarizes(summarizes)) => summarizes,
                _ => is_aggregate(node),
            };
            output.rows = context.rows(node, made(&grouping, summarizes));
        }
        let is_key = |name: &Attribute| self.keys.iter().filter_map(Expr::attribute).any(|key| key.name == name.name);
        for (place, name) in self.output.iter().enumerate() {
            // A column that keeps its name is taken to keep its values.
            let column = input.named(&name.name).filter(|_| replaces_rows).map(|kept| Column::clone(kept));
            let mut column = column.unwrap_or_else(|| Column::untyped(name.is_long, Entity::rows_of(node.op.identity)));
            if is_key(name) && output.rows() < input.rows() {
                column.hot = Rc::new([]);
            }
            if column.size.width.is_assumed() && column.size.name.is_none() {
                context.size(&mut column, size_name(node, place));
            }
            output.push_as(name, column);
        }
        Rc::new(Relation { detail: Detail::Groups(Rc::new(grouping)), ..output })
    }

    fn discover(&self, node: &Node, _: &Context, found: &mut Learned) {
        let (output, metrics) = (&node.output, &node.op.metrics);
        if let (Some(true), Some(grouping), Some(made)) = (self.summarized(node), output.grouping(), metrics.rows) {
            discover_values(grouping, made, found);
        }
        let Some(bytes) = metrics.data_bytes else { return };
        let unknown = |(place, name)| output.column(name).size.name.filter(|own| *own == size_name(node, place));
        let unknown = Vec::from_iter(self.output.iter().enumerate().filter_map(unknown));
        let known: f64 = self.output.iter().map(|name| PYTHON_NUMBER_BYTES + output.column(name).width()).sum();
        let excess = bytes / output.rows().max(1.0) - known;
        let added = if excess > 0.0 { excess / unknown.len().max(1) as f64 + 8.0 } else { 0.0 };
        let width = Width { factor: 1.0, added, shared_by: unknown.len() + 1, reason: "what Python sent back in dev" };
        unknown.into_iter().for_each(|name| found.note_width(name, width));
    }

    fn learn(&self, node: &Node, context: &Context) -> Lesson {
        let Some(counted) = node.op.metrics.rows.filter(|_| self.replaces_rows(node)) else { return Lesson::default() };
        let (input, summarizes) = (node.input(), self.summarized(node).unwrap_or(is_aggregate(node)));
        let estimate = made(&Grouping::by(keys(self.keys, input), input.rows()), summarizes);
        Lesson { shown: Some(Shown::Summarizes(summarizes)), ..Some(context.count(node, estimate, counted)).into() }
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let ((flow, made), input) = (through(node, task), node.input());
        let calls = self.functions.len().max(1) as f64;
        let (pickled, in_batches) = match node.op.altered {
            Some(Altered::Native) => {
                task.evaluate(
                    &Vec::from_iter(self.functions.iter().map(|call| built_in(call, input))),
                    input,
                    flow.rows,
                );
                return made;
            }
            Some(Altered::Arrow(own_code)) => (own_code, 1.0),
            _ => (f64::from(self.kind == PythonKind::Pickled), f64::from(self.kind != PythonKind::Pickled)),
        };
        task.add(Work::PickledRow, flow.rows * calls * pickled);
        task.add(Work::ArrowRow, flow.rows * calls * in_batches);
        let arguments =
            self.functions.iter().flat_map(Expr::columns).map(|argument| 8.0 + input.column(argument).width());
        task.add(Work::PythonByte, flow.rows * arguments.sum::<f64>());
        task.add(Work::PythonTask, 1.0);
        if let Some(grouping) = node.output.grouping().filter(|_| self.kind == PythonKind::Grouped) {
            task.add(Work::PythonGroup, (grouping.groups * task.share).min(flow.rows));
        }
        made
    }

    fn exposures(&self, _: &Node) -> Vec<Exposure<'a>> {
        vec![Exposure::PythonMemory]
    }

    fn spreading_keys(&self, _: &Node) -> Option<&'a [Expr]> {
        (!self.keys.is_empty()).then_some(self.keys)
    }

    fn label(&self, node: &Node, _: &Tables) -> String {
        let by = if self.keys.is_empty() { node.op.name.clone() } else { super::label_by(node, self.keys) };
        format!("{by} {}", udf_names(node).join(", ")).trim_end().to_owned()
    }

    fn word(&self, _: &Node, _: &Tables) -> Option<String> {
        Some("python".into())
    }
}

impl Python<'_> {
    fn replaces_rows(&self, node: &Node) -> bool {
        matches!(self.kind, PythonKind::Map | PythonKind::Grouped) && !node.op.name.contains("Window")
    }

    /// Whether its run gave rows for each group, rather than for each row.
    fn summarized(&self, node: &Node) -> Option<bool> {
        let (made, given) = node.op.metrics.rows.zip(node.children[0].first_count())?;
        Some(self.kind == PythonKind::Grouped && made * ROWS_A_SUMMARY < given)
    }
}

/// The names of the Python functions that an operator calls.
pub fn udf_names(node: &Node) -> Vec<String> {
    let Operator::Python { functions, .. } = node.operator() else { return Vec::new() };
    let name = |call: &Expr| match call {
        Expr::Call(name, _) => Some(name.clone()),
        _ => None,
    };
    functions.iter().filter_map(name).collect()
}

/// What would stand for a UDF's call: a regular expression on text, and else arithmetic.
fn built_in(call: &Expr, input: &Relation) -> Expr {
    let arguments = Vec::from_iter(call.columns().into_iter().cloned().map(Expr::Column));
    let has_text = call.columns().iter().any(|argument| input.column(argument).width() > 0.0);
    Expr::Call(if has_text { "regexp_replace" } else { "pow" }.into(), arguments)
}

/// `AggregateInPandasExec` and its later names.
fn is_aggregate(node: &Node) -> bool {
    node.op.name.contains("Aggregate")
}

fn made(grouping: &Grouping, summarizes: bool) -> Estimate {
    match summarizes {
        true => Estimate::new(grouping.groups, Basis::Assumed, "a row for each group"),
        false => Estimate::new(grouping.input_rows, Basis::Assumed, "a row for each row"),
    }
}

/// The name under which dev can teach the width of the column at `place`.
fn size_name(node: &Node, place: usize) -> Id {
    hash("python", [node.op.signature, place as u64])
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use super::*;
    use crate::operators::testing::*;

    #[test]
    fn a_grouped_udf_follows_its_groups_if_it_summarized_them_in_dev() {
        let udf = || Operator::Python {
            kind: PythonKind::Grouped,
            functions: Vec::new(),
            keys: vec![column("shop")],
            output: vec![name("model")],
        };
        let orders = |rows| [table(rows, &[("shop", 200.0)]).counting(1e4)];
        assert_near(estimate_after(udf(), &orders(1e4), 200.0, &orders(1e8)).rows(), 200.0);
        assert_near(estimate_after(udf(), &orders(1e4), 1e4, &orders(1e8)).rows(), 1e8);
    }
}
