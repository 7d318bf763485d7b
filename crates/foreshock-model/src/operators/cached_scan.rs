//! Reads a cached plan, and fills the cache if nothing has yet.

use std::rc::Rc;

use foreshock_spark::execution::layout::default_size;
use foreshock_types::{Attribute, DataType};

use super::{Context, Placement, Rule, placement, planned_row_bytes, run};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::ir::{Node, Tables};
use crate::statistics::{Column, Relation};
use crate::work::Work;

/// `spark.sql.inMemoryColumnarStorage.batchSize`. A batch is one of the task's Records Read.
const BATCH_ROWS: f64 = 10_000.0;
/// `DictionaryEncoding.MAX_DICT_SIZE`.
const MOST_DICTIONARY_VALUES: f64 = 32_767.0;

pub struct CachedScan<'a>(pub &'a [Attribute]);

impl Rule<'_> for CachedScan<'_> {
    fn facts(&self, node: &Node) -> Option<Facts> {
        let (mut facts, fields) = (node.children[0].facts.extended(), &node.input().fields);
        let cached = |name: &Attribute| {
            let mut alike = fields.iter().filter(|(_, own)| own.eq_ignore_ascii_case(&name.name));
            let by_name = alike.next().filter(|_| alike.next().is_none());
            Some((name.id, fields.iter().find(|(id, _)| *id == name.id).or(by_name)?.0))
        };
        facts.rename(self.0.iter().filter_map(cached));
        Some(facts)
    }

    /// A cached plan keeps the ids of the query that first ran it, so its columns are found by name if need be.
    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        let input = node.input();
        let mut output = Relation::new(input.rows);
        for name in self.0 {
            let column = input.columns.get(&name.id).or(input.named(&name.name));
            output.push_as(name, column.cloned().unwrap_or_else(|| input.column(name)));
        }
        Rc::new(output)
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let (cached, rows) = (&node.children[0], node.rows() * task.share);
        if task.environment.caches.contains_key(&cached.op.content) {
            task.totals.input_rows += (rows / BATCH_ROWS).ceil();
            task.totals.input_bytes += rows * cached_row_bytes(&cached.output);
        } else {
            let flow = run(cached, task);
            task.fill_cache(&cached.output, flow.rows);
        }
        task.add(Work::CachedValue, rows * node.output.fields.len() as f64);
        Flow::of(rows)
    }

    fn size_in_bytes(&self, node: &Node, _: &Tables) -> f64 {
        let narrowing = planned_row_bytes(&node.output) / planned_row_bytes(node.input());
        narrowing
            * if node.op.is_filled {
                node.rows() * cached_row_bytes(node.input())
            } else {
                node.children[0].size_in_bytes
            }
    }

    fn placement(&self, node: &Node) -> Placement {
        placement(&node.children[0]).renamed(|column| self.0.iter().find(|own| own.name == column.name))
    }

    fn word(&self, _: &Node, _: &Tables) -> Option<String> {
        Some("scan cache".into())
    }
}

/// Columns are cached apart, and those with few values as a dictionary.
pub fn cached_row_bytes(relation: &Relation) -> f64 {
    let bytes =
        |column: &Rc<Column>| match column.distinct <= MOST_DICTIONARY_VALUES && column.data_type != DataType::Double {
            true => 2.0,
            false => column.width().max(default_size(&column.data_type).min(8.0)),
        };
    relation.output().map(bytes).sum()
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use super::*;
    use crate::operators::testing::*;

    #[test]
    fn a_later_query_finds_the_cached_columns_by_name() {
        let again = Attribute { id: 1, ..name("user") };
        let read = estimate(
            Operator::CachedScan(vec![again.clone()]),
            &[table(1e6, &[("user", 1e3), ("day", 30.0)]).with_hot("user", 0.2)],
        );
        assert_eq!((read.rows(), read.output.column(&again).hot.len()), (1e6, 1));
    }
}
