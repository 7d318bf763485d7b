//! Stages that no plan explains: RDD code, and Spark's own small jobs. They grow with what they read.

use foreshock_spark::execution::MIB;
use foreshock_spark::execution::splits::{file_scan, hadoop_split_count};

use super::{Builder, Stage};
use crate::execution::Tasks;
use crate::ir::{Opaque, Reads, Table, Tables};
use crate::work::Work;

/// Hadoop's block size, which caps a split of `textFile`, on local files and elsewhere.
const LOCAL_BLOCK_BYTES: f64 = 32.0 * MIB;
const BLOCK_BYTES: f64 = 128.0 * MIB;

impl Builder<'_> {
    /// `dev` holds the tables that the stage read when it was measured.
    pub fn opaque(&mut self, opaque: &Opaque, dev: &Tables) {
        let measured = &opaque.measured;
        let parents: Vec<usize> = measured.parents.iter().filter_map(|id| self.by_real_id.get(id).copied()).collect();
        let ratio = |now: f64, then: f64| if then > 0.0 { now / then } else { 1.0 };
        let (input_growth, tasks_by_input) = match &opaque.reads {
            Reads::Table(key) => match self.tables().list.get(*key).zip(dev.list.get(*key)) {
                Some((table, dev)) => {
                    let block = if self.environment.platform.one_host { LOCAL_BLOCK_BYTES } else { BLOCK_BYTES };
                    let splits = |table: &Table| hadoop_split_count(&table.files, 2.0, block) as f64;
                    let count = if opaque.scans_files && table.bytes() > 0.0 {
                        let packed = file_scan(&table.files, &self.environment.rules.splits);
                        let count = packed.iter().map(|split| split.count).sum::<u64>() as f64;
                        if self.environment.is_replay { 1.0 } else { count / measured.tasks.max(1) as f64 }
                    } else if splits(table) == splits(dev) {
                        1.0
                    } else {
                        splits(table) / splits(dev).max(measured.tasks as f64).min(splits(dev) * 2.0)
                    };
                    (ratio(table.rows, dev.rows), count)
                }
                None => (1.0, 1.0),
            },
            Reads::Something => (ratio(self.tables().largest_rows(), dev.largest_rows()), 1.0),
            Reads::Nothing => (1.0, 1.0),
        };
        let grown = |parent: &usize| self.growth.get(parent).copied().unwrap_or((1.0, 1.0, 0));
        let (fetch_growth, parent_tasks, dev_parent_tasks) =
            parents.iter().map(grown).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((1.0, 1.0, 0));
        // An RDD's shuffle has as many partitions as its parent, unless the code names a number.
        let follows_parent =
            dev_parent_tasks == measured.tasks && !self.environment.platform.conf.is_set("spark.default.parallelism");
        // Tasks that each give one row of totals, as ANALYZE TABLE's do, give and hold no more for more input.
        let is_total = measured.input_rows > measured.shuffled_rows
            && (1.0..=measured.tasks as f64).contains(&measured.shuffled_rows);
        let merges_totals = measured.tasks == 1 && (1.0..=dev_parent_tasks as f64).contains(&measured.fetched_rows);
        let is_single = merges_totals && opaque.place.query.is_some();
        let task_growth = if follows_parent && !is_single { parent_tasks } else { tasks_by_input };
        let growth = match () {
            _ if is_total || merges_totals && measured.input_bytes == 0.0 => task_growth,
            _ if measured.fetched_bytes > measured.input_bytes => fetch_growth,
            _ => input_growth,
        };

        // A query's shuffle is read by as many tasks as adaptive execution leaves.
        let rules = &self.environment.rules;
        let coalesced = rules
            .coalesce
            .filter(|_| opaque.place.query.is_some() && fetch_growth > 2.0 && !opaque.runs_python)
            .map_or(0.0, |coalesce| {
                let bytes = measured.fetched_bytes * fetch_growth;
                (bytes / coalesce.target(bytes).max(1.0)).min(rules.partitions as f64)
            });
        let mut tasks = Tasks::new((measured.tasks as f64 * task_growth).max(coalesced).round().max(1.0) as u64);
        let each = 1.0 / tasks.count as f64;
        (tasks.input_rows, tasks.input_bytes) =
            (measured.input_rows * input_growth * each, measured.input_bytes * input_growth * each);
        (tasks.fetched_rows, tasks.fetched_bytes) =
            (measured.fetched_rows * fetch_growth * each, measured.fetched_bytes * fetch_growth * each);
        tasks.output_rows = measured.shuffled_rows * growth * each;
        tasks.shuffled_bytes = measured.shuffled_bytes * growth * each;
        tasks.spilled_bytes = measured.spilled_bytes * growth * each;
        tasks.peak_bytes = (measured.peak_bytes * (growth / task_growth).max(1.0))
            .min(self.environment.platform.pool.max(measured.peak_bytes));
        tasks.work[Work::RddRow] = tasks.input_rows;
        tasks.work[Work::RddByte] = tasks.fetched_bytes + tasks.shuffled_bytes;
        tasks.work[Work::PythonTask] = f64::from(opaque.runs_python);
        let stage = Stage {
            key: opaque.key,
            parents,
            label: opaque.label.clone(),
            place: opaque.place.clone(),
            signatures: vec![opaque.key],
            is_opaque: true,
            runs_users_code: opaque.runs_users_code,
            collects: opaque.collects,
            saves: opaque.saves,
            reads: if let Reads::Table(table) = opaque.reads { Some(table) } else { None },
            tasks_by_rule: tasks.count,
            tasks: vec![tasks],
            measured: self.environment.is_replay.then(|| measured.clone()),
            ..Stage::default()
        };
        let dev = self.dev_stage_for(stage.key, &stage.signatures);
        self.push(Stage { dev, ..stage });
    }
}
