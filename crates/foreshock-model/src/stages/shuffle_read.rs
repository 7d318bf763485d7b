//! `AQEShuffleReadExec`: how adaptive execution cuts skewed partitions, and joins small ones.

use std::ops::Range;
use std::rc::Rc;

use foreshock_spark::execution::adaptive::{CoalesceRules, SkewRules};
use foreshock_types::Operator;
use foreshock_types::plan::{Exchange, ExchangeOrigin, Partitioning, Side};

use super::partitions::{even, merge_alike};
use super::{Builder, Limit};
use crate::execution::{Partitions, Shuffle};
use crate::identity::Id;
use crate::ir::Node;
use crate::planner::can_split;

/// Adaptive execution sees each block's size rounded up to a power of 1.1 (`MapStatus.compressSize`).
const REPORTED_OVER_REAL: f64 = 1.049;

fn origin(node: &Node) -> Option<ExchangeOrigin> {
    if let Operator::Exchange(exchange) = node.operator() { Some(exchange.origin) } else { None }
}

/// Some of a shuffle's partitions, which stand for all, so that a forecast's time does not grow with their number.
struct Sample {
    /// Each one's share of all the rows that have no hot key.
    shares: Vec<f64>,
    /// How many times over the shuffle holds them.
    copies: u64,
}

impl Sample {
    const PARTITIONS: usize = 1024;
    /// With fewer keys or fewer partitions a task, a sample would be far lumpier than the whole.
    const LEAST_KEYS: f64 = 512.0;
    const LEAST_A_TASK: f64 = 32.0;

    /// Neighbours are taken as one where they will be joined anyway, into tasks of `task_share` of the rows.
    fn of(shuffle: &Shuffle, task_share: f64) -> Sample {
        let (all, mut part) = (shuffle.partitions as f64, shuffle.clone());
        let fold = (shuffle.partitions / Sample::PARTITIONS).max(1) as f64;
        let joined = (all * task_share / Sample::LEAST_A_TASK).floor().max(1.0).min(fold);
        let copies = (fold / joined).min(shuffle.ordinary_keys / Sample::LEAST_KEYS).floor().max(1.0);
        (part.partitions, part.ordinary_keys) = ((all / joined / copies).round() as usize, part.ordinary_keys / copies);
        Sample { shares: part.shares().into_iter().map(|share| share / copies).collect(), copies: copies as u64 }
    }
}

impl Builder<'_> {
    /// The tasks that read these shuffles side by side. `reader` is the operator for which a partition may be split.
    pub(super) fn shuffle_partitions(
        &self,
        nodes: &[&Node],
        reader: Option<&Node>,
        adapted: Option<f64>,
        limit: &mut Option<Limit>,
    ) -> Vec<Partitions> {
        let shuffles: Vec<&Shuffle> =
            nodes.iter().filter_map(|node| self.environment.shuffles.get(&node.result)).collect();
        let Some(widest) = shuffles.iter().max_by(|a, b| a.rows.total_cmp(&b.rows)) else { return even(1) };
        let is_fixed = nodes.iter().any(|node| origin(node) == Some(ExchangeOrigin::ByNumber));
        let coalescing = adapted.filter(|_| !is_fixed).and_then(|share| self.coalescing(share));
        let bytes = shuffles.iter().map(|shuffle| shuffle.ordinary_rows() * shuffle.stored_row_bytes).sum();
        let Sample { shares, copies } = Sample::of(widest, coalescing.map_or(0.0, |rules| rules.target(bytes) / bytes));
        let sides: Vec<Vec<f64>> = shuffles.iter().map(|shuffle| self.reported_sizes(shuffle, &shares)).collect();
        let sizes: Vec<f64> =
            (0..shares.len()).map(|partition| sides.iter().map(|side| side[partition]).sum()).collect();
        let keys = (widest.ordinary_keys.max(0.0) + widest.hot.len() as f64).round();
        if keys < (widest.partitions as f64).max(self.environment.platform.slots().into()) && !nodes[0].op.local_read {
            *limit = Some(Limit::FewKeys(keys as u64));
        }
        if matches!(nodes[0].operator(), Operator::Exchange(Exchange { partitioning: Partitioning::Single, .. })) {
            *limit = Some(Limit::OnePartition);
        }
        let pieces = reader
            .filter(|_| adapted.is_some())
            .and_then(|reader| self.pieces(reader, &shuffles, &sides))
            .unwrap_or_else(|| vec![[1.0; 2]; shares.len()]);
        let total = sizes.iter().sum::<f64>() + bytes * (1.0 - 1.0 / copies as f64);
        let runs = runs(&sizes, &pieces, coalescing.map(|rules| (rules, rules.target(total))));
        if nodes[0].op.local_read && adapted.is_some() {
            let (mappers, wanted) = (widest.mappers as u64, runs.len() as u64 * copies);
            return even(if wanted >= mappers { wanted / mappers * mappers } else { wanted });
        }
        let hot = shuffles.iter().flat_map(|shuffle| &shuffle.hot);
        let mut hot: Vec<(usize, Id)> = hot.map(|(key, partition, _)| (partition % shares.len(), key.id)).collect();
        hot.sort_unstable();
        hot.dedup();
        let placed: Rc<[Id]> = hot.iter().map(|(_, id)| *id).collect();
        let partitions = runs.into_iter().map(|run| {
            let cut = pieces[run.start];
            let held =
                &hot[hot.partition_point(|(at, _)| *at < run.start)..hot.partition_point(|(at, _)| *at < run.end)];
            let cuts = (cut[0] * cut[1]) as u64;
            let like = Partitions {
                count: cuts,
                share: shares[run].iter().sum(),
                hot: held.iter().map(|(_, id)| *id).collect(),
                placed: placed.clone(),
                pieces: (cuts > 1).then_some(cut),
                files: 0.0,
                branches: Vec::new(),
            };
            if held.is_empty() {
                return [Some(Partitions { count: cuts.saturating_mul(copies), ..like }), None];
            }
            // The other copies of a hot key's partition hold only ordinary rows.
            let others = || Partitions { count: copies - 1, hot: Vec::new(), pieces: None, ..like.clone() };
            let others = (copies > 1).then(others);
            [Some(like), others]
        });
        let partitions = merge_alike(partitions.flatten().flatten().collect());
        if partitions.is_empty() { even(1) } else { partitions }
    }

    /// With many partitions, `HighlyCompressedMapStatus` reports every block but a huge one at the mean.
    fn reported_sizes(&self, shuffle: &Shuffle, shares: &[f64]) -> Vec<f64> {
        let (rules, ordinary) = (&self.environment.rules, shuffle.ordinary_rows());
        let mut sizes: Vec<f64> = shares.iter().map(|share| share * ordinary * shuffle.stored_row_bytes).collect();
        shuffle
            .hot
            .iter()
            .for_each(|(_, partition, rows)| sizes[partition % shares.len()] += rows * shuffle.stored_row_bytes);
        if shuffle.partitions as f64 > rules.exact_sizes_up_to {
            let is_blurred = |size: f64| size > 0.0 && size / shuffle.mappers < rules.accurate_block_bytes;
            let blurred = || sizes.iter().filter(|size| is_blurred(**size));
            let mean = blurred().sum::<f64>() / blurred().count().max(1) as f64;
            return sizes.iter().map(|size| if is_blurred(*size) { mean } else { *size }).collect();
        }
        sizes.iter().map(|size| size * REPORTED_OVER_REAL).collect()
    }

    /// Into how many pieces each side of each partition is cut (`OptimizeSkewedJoin`, `OptimizeSkewInRebalancePartitions`).
    fn pieces(&self, reader: &Node, shuffles: &[&Shuffle], sides: &[Vec<f64>]) -> Option<Vec<[f64; 2]>> {
        let rules = &self.environment.rules;
        let cut = |side: usize, skew: SkewRules, may: bool| {
            if may { skew.pieces(&sides[side], shuffles[side].mappers) } else { vec![1; sides[side].len()] }
        };
        match (reader.operator(), sides.len()) {
            (Operator::Exchange(Exchange { origin: ExchangeOrigin::Rebalance, .. }), 1) => {
                Some(cut(0, rules.rebalance?, true).into_iter().map(|pieces| [pieces as f64, 1.0]).collect())
            }
            (Operator::Join(join), 2) => {
                let is_direct = |side: &Node| match side.operator() {
                    Operator::Sort { global: false, .. } => origin(&side.children[0]),
                    _ => origin(side),
                } == Some(ExchangeOrigin::Required);
                let skew = rules.skew.filter(|_| reader.children.iter().all(is_direct))?;
                let [left, right] =
                    [Side::Left, Side::Right].map(|side| cut(side as usize, skew, can_split(join.kind, side)));
                Some(left.iter().zip(right).map(|(left, right)| [*left as f64, right as f64]).collect())
            }
            _ => None,
        }
    }

    /// The default parallelism is the cores that have registered when the stage is planned.
    fn coalescing(&self, share: f64) -> Option<CoalesceRules> {
        let (rules, slots) = (&self.environment.rules, self.environment.platform.slots());
        let registered = if rules.parallelism_grows { self.widest.min(slots.into()) as f64 } else { 0.0 };
        rules.coalesce.map(|coalesce| CoalesceRules {
            min_partitions: (coalesce.min_partitions.max(registered) * share).round().max(1.0),
            ..coalesce
        })
    }
}

/// The runs of neighbouring partitions that become tasks, if they are joined up to a size. One that is cut stands alone.
fn runs(sizes: &[f64], pieces: &[[f64; 2]], joining: Option<(CoalesceRules, f64)>) -> Vec<Range<usize>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    for end in (0..=sizes.len()).filter(|end| pieces.get(*end).is_none_or(|pieces| *pieces != [1.0; 2])) {
        match joining {
            Some((rules, target)) => {
                let found = rules.coalesce(&sizes[start..end], target);
                runs.extend(found.into_iter().map(|run| run.start + start..run.end + start));
            }
            None => runs.extend((start..end).map(|partition| partition..partition + 1)),
        }
        runs.extend((end < sizes.len()).then_some(end..end + 1));
        start = end + 1;
    }
    runs
}
