//! Runs Python: a UDF on each row, on batches, or on whole groups.

use std::rc::Rc;

use foreshock_types::plan::PythonKind;
use foreshock_types::{Attribute, Expr};

use super::aggregate::discover_values;
use super::context::Estimate;
use super::{Context, Pass, Rule, through};
use crate::defaults::{PYTHON_NUMBER_BYTES, ROWS_A_SUMMARY};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions::keys;
use crate::identity::hash;
use crate::ir::{Node, Tables};
use crate::learned::Width;
use crate::statistics::{Column, Detail, Entity, Grouping, Relation};
use crate::work::Work;

pub struct Python<'a> {
    pub kind: PythonKind,
    pub functions: &'a [Expr],
    pub keys: &'a [Expr],
    pub output: &'a [Attribute],
}

impl Rule for Python<'_> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        Some(if self.replaces_rows(node) { Facts::default() } else { node.children[0].facts.extended() })
    }

    fn estimate(&self, node: &Node, context: &mut Context) -> Rc<Relation> {
        let (input, mut output) = (node.input(), node.input().passed_on());
        let grouping = Grouping::by(keys(self.keys, input), input.rows());
        let replaces_rows = self.replaces_rows(node);
        if replaces_rows {
            output.fields.clear();
            let estimate = match self.summarizes(node, &grouping, context) {
                true => Estimate::new(grouping.groups, false, "a row for each group"),
                false => Estimate::new(input.rows(), false, "a row for each row"),
            };
            output.rows = context.rows(node, estimate);
        }
        let is_key = |name: &Attribute| self.keys.iter().filter_map(Expr::attribute).any(|key| key.name == name.name);
        let mut unknown = Vec::new();
        for (place, name) in self.output.iter().enumerate() {
            // A column that keeps its name is taken to keep its values.
            let column = input.named(&name.name).filter(|_| replaces_rows).map(|kept| Column::clone(kept));
            let mut column = column.unwrap_or_else(|| Column::untyped(name.is_long, Entity::rows_of(node.op.identity)));
            if is_key(name) && output.rows() < input.rows() {
                column.hot = Rc::new([]);
            }
            if column.size.width.is_assumed() && column.size.name.is_none() {
                let size_name = hash("python", [node.op.signature, place as u64]);
                context.size(&mut column, size_name);
                unknown.push(size_name);
            }
            output.push_as(name, column);
        }
        if let (Pass::Discover, Some(bytes)) = (context.pass, node.op.metrics.data_bytes) {
            let known: f64 = self.output.iter().map(|name| PYTHON_NUMBER_BYTES + output.column(name).width()).sum();
            let excess = bytes / output.rows().max(1.0) - known;
            let added = if excess > 0.0 { excess / unknown.len().max(1) as f64 + 8.0 } else { 0.0 };
            let width =
                Width { factor: 1.0, added, shared_by: unknown.len() + 1, reason: "what Python sent back in dev" };
            unknown.into_iter().for_each(|name| context.found.note_width(name, width));
        }
        Rc::new(Relation { detail: Detail::Groups(Rc::new(grouping)), ..output })
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let ((flow, made), input) = (through(node, task), node.input());
        let calls = self.functions.len().max(1) as f64;
        task.add(if self.kind == PythonKind::Pickled { Work::PickledRow } else { Work::ArrowRow }, flow.rows * calls);
        let arguments =
            self.functions.iter().flat_map(Expr::columns).map(|argument| 8.0 + input.column(argument).width());
        task.add(Work::PythonByte, flow.rows * arguments.sum::<f64>());
        task.add(Work::PythonTask, 1.0);
        if let Some(grouping) = node.output.grouping().filter(|_| self.kind == PythonKind::Grouped) {
            task.add(Work::PythonGroup, (grouping.groups * task.share).min(flow.rows));
        }
        made
    }

    fn word(&self, _: &Node, _: &Tables) -> Option<String> {
        Some("python".into())
    }
}

impl Python<'_> {
    fn replaces_rows(&self, node: &Node) -> bool {
        matches!(self.kind, PythonKind::Map | PythonKind::Grouped) && !node.op.name.contains("Window")
    }

    /// Whether dev showed a grouped UDF to give rows for each group, rather than for each row.
    fn summarizes(&self, node: &Node, grouping: &Grouping, context: &mut Context) -> bool {
        let dev_rows = node.children[0].first_count();
        let (Some(made), Some(given)) = (node.op.metrics.rows, dev_rows) else {
            return node.op.name.contains("Aggregate");
        };
        let summarizes = self.kind == PythonKind::Grouped && made * ROWS_A_SUMMARY < given;
        if summarizes && context.pass == Pass::Discover {
            discover_values(grouping, made, context);
        }
        summarizes
    }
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
