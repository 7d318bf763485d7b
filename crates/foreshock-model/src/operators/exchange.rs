//! Moves rows between stages, by a shuffle or a broadcast.

use std::rc::Rc;

use foreshock_types::Expr;
use foreshock_types::forecast::HotKey;
use foreshock_types::plan::{Exchange, ExchangeOrigin, Partitioning};

use super::{Context, Placement, Rule, label_by};
use crate::execution::{Flow, Task};
use crate::facts::Facts;
use crate::functions;
use crate::ir::{Node, Scatter, Tables};
use crate::learned::{Learned, Width};
use crate::statistics::{Column, Relation};
use crate::work::Work;

pub struct Broadcast;

impl Rule<'_> for Broadcast {
    fn facts(&self, _: &Node) -> Option<Facts> {
        None
    }

    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        node.children[0].output.clone()
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        Flow::of(node.rows() * task.share)
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }
}

impl Rule<'_> for &Exchange {
    fn facts(&self, _: &Node) -> Option<Facts> {
        None
    }

    fn estimate(&self, node: &Node, _: &Context) -> Rc<Relation> {
        let mut output = node.input().clone();
        let keys = keys_of(self);
        // Only what it is partitioned by stays together, and with it whatever that fixes.
        let key = if let [key] = keys { key.attribute().map(|key| (key.id, output.column(key))) } else { None };
        let entity = key.as_ref().filter(|(_, key)| key.entity.is_key).map(|(_, key)| key.entity.id);
        // Neighbours with one key go to one partition, and other neighbours are dealt apart.
        let together = functions::keys(keys, &output).runs();
        for (id, column) in &mut output.columns {
            let is_key = key.as_ref().is_some_and(|(key, _)| key == id);
            let is_fixed = entity == Some(column.entity.id);
            let layout = (f64::from(is_key), f64::from(is_fixed), column.layout.runs.min(together));
            if (column.layout.clustering, column.entity.clustering, column.layout.runs) != layout {
                let column = Rc::make_mut(column);
                (column.layout.clustering, column.entity.clustering, column.layout.runs) = layout;
            }
        }
        Rc::new(output)
    }

    fn discover(&self, node: &Node, _: &Context, found: &mut Learned) {
        discover_widths(node, found);
    }

    fn run(&self, node: &Node, task: &mut Task) -> Flow {
        let Some(shuffle) = task.environment.shuffles.get(&node.result) else {
            return match node.op.gathers {
                true => super::run(&node.children[0], task),
                false => Flow::of(node.rows() * task.share),
            };
        };
        let (partitions, platform) = (task.partitions, task.environment.platform);
        if let (ExchangeOrigin::Rebalance, Some([pieces, _])) = (self.origin, partitions.pieces) {
            (task.share, task.hot_share) = (task.share / pieces, task.hot_share / pieces);
        }
        let held = || shuffle.hot.iter().filter(|(key, ..)| partitions.hot.contains(&key.id));
        let spread = if partitions.placed.is_empty() { shuffle.rows } else { shuffle.ordinary_rows() };
        let rows = spread * task.share + held().map(|(_, _, rows)| rows * task.hot_share).sum::<f64>();
        let largest = held().max_by(|a, b| a.2.total_cmp(&b.2));
        let hot = largest.map_or(0.0, |(_, _, rows)| rows * task.hot_share);
        if let Some((key, _, all)) = largest.filter(|_| task.totals.hot.as_ref().is_none_or(|(_, other)| hot > *other))
        {
            task.totals.hot =
                Some((HotKey { value: key.text.as_deref().map(str::to_owned), share: all / shuffle.rows }, hot));
        }
        let bytes = rows * shuffle.stored_row_bytes;
        task.totals.fetched_rows += rows;
        task.totals.fetched_bytes += bytes;
        task.add(Work::FetchRow, rows);
        task.add(Work::FetchByte, rows * shuffle.row_bytes);
        // A local read takes each mapper's output as one block.
        let blocks = if node.op.local_read { (shuffle.mappers * task.share).max(1.0) } else { shuffle.mappers };
        task.add(Work::FetchBlock, blocks.min(rows));
        if !platform.one_host && !node.op.local_read {
            let remote = 1.0 - 1.0 / f64::from(platform.executors);
            task.add(Work::WaitSecond, bytes * remote * task.neighbours / platform.network);
        }
        Flow {
            rows,
            hot,
            is_null: largest.is_some_and(|(key, ..)| key.is_null()),
            stored_bytes: Some(shuffle.stored_row_bytes),
        }
    }

    fn placement(&self, node: &Node) -> Placement {
        match &self.partitioning {
            Partitioning::Range(keys) => Placement { is_ranged: true, ..Placement::hashed(keys.clone()) },
            Partitioning::Hash(keys) if !node.op.local_read => Placement::hashed(Scatter::with_salt(node, keys)),
            _ => Placement::default(),
        }
    }

    fn is_empty_without(&self, _: usize) -> bool {
        true
    }

    fn label(&self, node: &Node, _: &Tables) -> String {
        label_by(node, keys_of(self))
    }
}

fn keys_of(exchange: &Exchange) -> &[Expr] {
    match &exchange.partitioning {
        Partitioning::Hash(keys) | Partitioning::Range(keys) => keys,
        Partitioning::RoundRobin | Partitioning::Single => &[],
    }
}

/// A shuffle's uncompressed size gives the sum of the widths that were only guessed.
fn discover_widths(node: &Node, found: &mut Learned) {
    let (input, metrics) = (node.input(), &node.op.metrics);
    let (Some(bytes), Some(rows @ 1.0..)) = (metrics.data_bytes, metrics.task_rows) else { return };
    let guessed: Vec<&Column> =
        input.output().map(Rc::as_ref).filter(|column| column.size.width.is_assumed()).collect();
    let guessed_bytes: f64 = guessed.iter().map(|column| input.width_among(column, rows)).sum();
    let excess = bytes / rows - input.row_bytes_among(rows);
    let (factor, added) = match guessed_bytes {
        0.0 => (1.0, if excess >= 4.0 { excess / guessed.len() as f64 } else { 0.0 }),
        _ => ((1.0 + excess / guessed_bytes).max(0.0), 0.0),
    };
    for name in guessed.iter().filter_map(|column| column.size.name) {
        found.note_width(name, Width { factor, added, shared_by: guessed.len(), reason: "dev's shuffle" });
    }
}

#[cfg(test)]
mod tests {
    use foreshock_types::Operator;

    use super::*;
    use crate::operators::testing::*;

    #[test]
    fn only_the_key_stays_together() {
        let by_user = Exchange {
            partitioning: Partitioning::Hash(vec![column("user")]),
            partitions: None,
            origin: ExchangeOrigin::Required,
        };
        let input = table(1e6, &[("user", 1e3), ("day", 30.0)]).changing("day", |day| day.layout.clustering = 1.0);
        let shuffled = estimate(Operator::Exchange(by_user), &[input]);
        assert_eq!(["user", "day"].map(|text| shuffled.gives(text).layout.clustering), [1.0, 0.0]);
    }
}
