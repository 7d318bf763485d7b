//! What makes a run crawl, each with the time that it costs.

use foreshock_types::forecast::{Hazard, HazardKind, Narrowing};
use foreshock_types::plan::{Exchange, Join, Partitioning};
use foreshock_types::{Bytes, FailureKind, Millis, Operator, Place, Rows};

use super::{Check, hazard, hot_key};
use crate::cost::{Spending, Timed};
use crate::defaults::{EXPLOSION, MOST_DISK_A_CORE, STRAGGLING};
use crate::execution::Tasks;
use crate::ir::{Node, Tables};
use crate::operators::{label, rule};
use crate::platform::{Platform, Rules};
use crate::prices::Seconds;
use crate::stages::{Limit, Stage, at};
use crate::work::Work;

pub fn costing(kind: HazardKind, place: &Place, seconds: f64) -> Hazard {
    Hazard { cost: Some(Millis::from_seconds(seconds)), ..hazard(kind, place.clone(), None) }
}

impl Check<'_> {
    pub(super) fn costly_join(&self, node: &Node, join: &Join, place: &Place, rules: &Rules) -> Vec<Hazard> {
        let [left, right] = [0, 1].map(|side| &node.children[side].output);
        let (place, slots) = (at(place, &node.op.name, &join.left_keys, left), f64::from(self.platform.slots()));
        let mut found = Vec::new();
        let pairs = node.output.pairs().0;
        if pairs > EXPLOSION * (left.rows() + right.rows()) {
            let hottest = node.output.pairs().1.first().filter(|(_, rows)| *rows > 0.1 * node.rows());
            let kind = HazardKind::JoinExplodes {
                left: Rows::round(left.rows()),
                right: Rows::round(right.rows()),
                output: Rows::round(pairs),
                key: hottest.map(|(key, rows)| hot_key(key, rows / node.rows())),
            };
            found.push(costing(kind, &place, Seconds::of_kind(Work::JoinedRow, pairs * 2.0) / slots));
        }
        let note =
            self.query.joins.iter().find(|note| note.join == node.op.identity && node.broadcast_side().is_none());
        if let Some(estimated) = note.and_then(|note| note.outgrown) {
            let (rows, bytes) =
                (left.rows() + right.rows(), left.rows() * left.row_bytes() + right.rows() * right.row_bytes());
            let by_row = [Work::ShuffleRow, Work::FetchRow, Work::SortRow, Work::RadixRow]
                .map(|work| Seconds::of_kind(work, rows));
            let by_byte =
                [Work::ShuffleByte, Work::FetchByte, Work::SortByte].map(|work| Seconds::of_kind(work, bytes));
            let threshold = Bytes::round(rules.broadcast_bytes);
            let kind = HazardKind::JoinBecomesShuffle {
                estimated: Bytes::round(estimated.min(bytes)),
                threshold,
                shuffle: Bytes::round(bytes),
            };
            found.push(costing(kind, &place, by_row.iter().chain(&by_byte).sum::<f64>() / slots));
        }
        found
    }
}

/// A stage that has no keyed operator of its own, as after a `repartition`, is named by the shuffle that it reads.
fn keyed_place(stage: &Stage) -> Place {
    let shuffled = stage.nodes.iter().find_map(|node| match node.operator() {
        Operator::Exchange(Exchange { partitioning: Partitioning::Hash(keys), .. }) => {
            Some(at(&stage.place, "repartition", keys, &node.output))
        }
        _ => None,
    });
    shuffled.filter(|_| stage.place.column.is_none()).unwrap_or_else(|| stage.place.clone())
}

/// The task with a hot key that takes longest, at the operator that needs that key's rows together.
pub fn straggler(stage: &Stage, timed: &Timed, platform: &Platform, tables: &Tables) -> Option<Hazard> {
    let with_hot_keys = stage.tasks.iter().zip(timed.each_s.iter().copied()).filter(|(tasks, _)| tasks.hot.is_some());
    let (tasks, takes) = with_hot_keys.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let ((key, rows), spending) = (tasks.hot.clone()?, Spending::of_tasks([(tasks, 1.0)], timed.rates));
    // What needs the key's rows together after a join would still get them all in one task, were the join mended.
    let keyed = stage.nodes.iter().filter_map(|node| Some((node, rule(node).spreading_keys(node)?)));
    let keyed = keyed.filter(|(node, _)| node.broadcast_side().is_none());
    let weight = |node: &Node| {
        (!matches!(node.operator(), Operator::Join(_)), (spending.seconds(&[node.op.identity]) * 1e3) as u64)
    };
    let blamed = keyed.rev().max_by_key(|(node, _)| weight(node));
    let kind = HazardKind::Straggler {
        key,
        rows: Rows::round(rows),
        takes: Millis::from_seconds(takes),
        typical: Millis::from_seconds(timed.median_s),
        is_join: blamed.is_some_and(|(node, _)| matches!(node.operator(), Operator::Join(_))),
        spender: spending.most(&stage.nodes).map(|(node, seconds)| (label(node, tables), (seconds / takes).min(1.0))),
    };
    let place =
        blamed.map_or_else(|| keyed_place(stage), |(node, keys)| at(&stage.place, &node.op.name, keys, node.input()));
    let slots = f64::from(platform.slots());
    Some(costing(kind, &place, (takes - timed.run_s / slots).max((takes - timed.median_s) / slots)))
}

/// What shows only once a stage's tasks have their times.
pub fn of_stage(stage: &Stage, timed: &Timed, platform: &Platform, tables: &Tables) -> Vec<Hazard> {
    let (slots, count) = (platform.slots(), stage.busy_tasks());
    let spread_s = timed.run_s / f64::from(slots);
    let mut found = Vec::new();
    let Some(largest) = stage.tasks.iter().max_by(|a, b| a.wanted_bytes.total_cmp(&b.wanted_bytes)) else {
        return found;
    };
    let place = keyed_place(stage);
    let spilled = stage.total(|tasks| tasks.spilled_bytes);
    if spilled > 0.0 && (stage.code.is_none() || largest.wanted_bytes > largest.allowed_bytes) {
        let key =
            largest.hot.as_ref().filter(|(_, rows)| *rows > 0.5 * largest.fetched_rows).map(|(key, _)| key.clone());
        let shortfall = largest.wanted_bytes / largest.allowed_bytes;
        let kind = HazardKind::Spill {
            bytes: Bytes::round(spilled),
            need: Bytes::round(largest.wanted_bytes),
            limit: Bytes::round(largest.allowed_bytes),
            few_keys: if let Some(Limit::FewKeys(keys)) = stage.limit {
                Some(keys).filter(|keys| (*keys as f64) < 2.0 * count as f64)
            } else {
                None
            },
            partitions: (key.is_none() && largest.fetched_rows > 0.0)
                .then(|| (count as f64 * (2.0 * shortfall).max(2.0)).ceil() as u64),
            key,
        };
        found.push(costing(
            kind,
            &place,
            Seconds::of_kind(Work::SpillByte, stage.work()[Work::SpillByte]) / count.min(slots.into()) as f64,
        ));
    }
    let straggles = |(tasks, takes): (&Tasks, &f64)| tasks.hot.is_some() && *takes > STRAGGLING * timed.median_s;
    if stage.tasks.iter().zip(&timed.each_s).any(straggles) {
        found.extend(straggler(stage, timed, platform, tables));
    }
    let idle_s = timed.longest_s - spread_s;
    let rows = Rows::round(stage.total(|tasks| tasks.input_rows + tasks.fetched_rows));
    let few_tasks = |cause| Some(HazardKind::FewTasks { tasks: count, slots, rows, cause });
    let kind = match stage.limit.filter(|_| count < slots.into()) {
        Some(Limit::Coalesce) => few_tasks(Narrowing::Coalesce),
        Some(Limit::OnePartition) if rows.0 > 100_000 => few_tasks(Narrowing::OnePartition),
        Some(Limit::Jdbc) => few_tasks(Narrowing::Jdbc),
        Some(Limit::FewKeys(keys)) if keys < slots.into() && rows.0 > 100_000 => few_tasks(Narrowing::FewKeys(keys)),
        Some(Limit::Unsplittable { files, largest }) => {
            Some(HazardKind::Unsplittable { files, largest: Bytes::round(largest), slots })
        }
        _ => None,
    };
    found.extend(kind.map(|kind| costing(kind, &place, idle_s)));
    found
}

/// The first stage that fills the executors' disks. A shuffle stays until its query ends; a spill, until its task does.
pub fn disk(stages: &[Stage], platform: &Platform) -> Option<(usize, Hazard)> {
    let (disk, executors) =
        (platform.disk.unwrap_or(MOST_DISK_A_CORE * f64::from(platform.cores)), f64::from(platform.executors));
    let (mut step, mut shuffled) = (0, 0.0);
    let needs: Vec<f64> = (stages.iter())
        .map(|stage| {
            shuffled = if stage.step == step { shuffled } else { 0.0 } + stage.total(|tasks| tasks.shuffled_bytes);
            step = stage.step;
            let running =
                stage.total(|tasks| tasks.spilled_bytes) / stage.busy_tasks() as f64 * f64::from(platform.cores);
            shuffled / executors + running.max(stage.most(|tasks| tasks.spilled_bytes))
        })
        .collect();
    let first = needs.iter().position(|need| *need > disk)?;
    let kind =
        HazardKind::Disk { need: Bytes::round(needs.iter().copied().fold(0.0, f64::max)), disk: Bytes::round(disk) };
    Some((first, hazard(kind, stages[first].place.clone(), platform.disk.map(|_| FailureKind::DiskFull))))
}
