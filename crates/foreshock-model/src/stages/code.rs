//! Gives a stage of code its tasks: as many as Spark's splits and partitioners make, each grown by its laws.

use foreshock_spark::execution::MIB;
use foreshock_spark::execution::splits::{file_scan, hadoop_split_count};

use super::{Builder, Stage};
use crate::defaults::UNFITTED_POWER_SPREAD;
use crate::execution::Tasks;
use crate::ir::{Code, Law, Reads, Shape, Table};
use crate::statistics::Subject;
use crate::work::Work;

/// Hadoop's block size, which caps a split of `textFile`, on local files and elsewhere.
const LOCAL_BLOCK_BYTES: f64 = 32.0 * MIB;
const BLOCK_BYTES: f64 = 128.0 * MIB;
/// `spark.storage.unrollMemoryGrowthFactor`: a block asks for this many times its size as it is stored.
const UNROLLING: f64 = 1.5;

/// What is particular to a stage of code.
#[derive(Clone, Debug, Default)]
pub struct Coded {
    pub shape: Shape,
    /// As [`Code::version`].
    pub version: u64,
    is_moved: bool,
    /// The data set that it reads.
    pub reads: Option<usize>,
    /// As [`Code::task_input`], for its largest task.
    pub task_input: f64,
    /// The same, if its keys are too few to fill more tasks than dev's.
    pub most_input: f64,
    /// What all its tasks send the driver, over dev's, and whether that is known.
    pub results: (f64, bool),
    pub overflow: Option<Overflow>,
}

/// Persisted RDDs that a stage reads, and that memory cannot hold.
#[derive(Clone, Copy, Debug)]
pub struct Overflow {
    pub bytes: f64,
    pub room: f64,
    /// The share of their partitions that is not in memory, and the stage whose work makes those again, if none is on disk.
    pub missing: f64,
    pub filler: Option<usize>,
}

/// A persisted RDD in production.
#[derive(Clone, Copy, Debug)]
pub struct Filled {
    stage: usize,
    growth: f64,
    rows: f64,
    bytes: f64,
    uses_disk: bool,
}

fn ratio(now: f64, then: f64) -> f64 {
    if then > 0.0 { now / then } else { 1.0 }
}

impl Builder<'_> {
    /// How its files' rows and splits grow.
    fn of_files(&self, code: &Code) -> (f64, f64) {
        let (dev, tasks) = (&code.source, code.measured.tasks as f64);
        let table = match code.reads {
            _ if self.environment.is_replay => return (1.0, 1.0),
            Reads::Table(place) => &self.tables().list[place],
            Reads::Something => return (ratio(self.tables().largest_rows(), dev.used_rows()), 1.0),
            Reads::Nothing => return (1.0, 1.0),
        };
        let block = if self.environment.platform.one_host { LOCAL_BLOCK_BYTES } else { BLOCK_BYTES };
        let splits = |table: &Table| hadoop_split_count(&table.files, 2.0, block) as f64;
        let count = match () {
            () if code.shape.scans_files && table.bytes() > 0.0 => {
                let packed = file_scan(&table.files, &self.environment.rules.splits);
                // Where no plan counts the files, they are held as one.
                let least = if table.file_count() == 1.0 && table.profile.is_none() { tasks } else { 1.0 };
                (packed.iter().map(|split| split.count).sum::<u64>() as f64).max(least)
            }
            () if splits(table) == splits(dev) => tasks,
            // More splits than its size makes were asked for by the code, and stay the least.
            () if tasks > 2.0 * splits(dev) && splits(dev) <= 2.0 => splits(table).max(tasks),
            () => tasks * splits(table) / splits(dev).max(tasks).min(splits(dev) * 2.0),
        };
        (ratio(table.rows, dev.rows), count / tasks)
    }

    /// `Partitioner.defaultPartitioner`, where dev's count of tasks was that. Any other is the code's own.
    fn reducers(&self, code: &Code, parents: &[usize], fetched_bytes: f64) -> f64 {
        let (tasks, rules) = (code.measured.tasks, &self.environment.rules);
        let of_parents =
            parents.iter().filter_map(|parent| Some((self.growth.get(parent)?.2, self.stages[*parent].task_count())));
        let (then, now) = of_parents.fold((0, 0), |most, own| (most.0.max(own.0), most.1.max(own.1)));
        let is_set = self.environment.platform.conf.is_set("spark.default.parallelism");
        let is_sql = code.place.query.is_some() && !code.shape.is_users;
        match rules.coalesce.filter(|_| is_sql && fetched_bytes > 2.0 * code.measured.fetched_bytes) {
            // A query's shuffle is read by as many tasks as adaptive execution leaves.
            Some(coalesce) => {
                (fetched_bytes / coalesce.target(fetched_bytes).max(1.0)).min(rules.partitions as f64).max(tasks as f64)
            }
            // One task merges a query's totals, of which each task before it gave one row.
            None if is_sql && tasks == 1 && code.measured.fetched_rows <= then as f64 => 1.0,
            None if self.environment.is_replay
                || is_sql && rules.coalesce.is_some()
                || tasks != code.parallelism.unwrap_or(then) =>
            {
                tasks as f64
            }
            None if is_set => rules.parallelism,
            None => now as f64,
        }
    }

    /// A block is in memory whole or not at all.
    fn overflow(&self, found: &[Filled], partitions: f64) -> Option<Overflow> {
        let (platform, bytes) = (self.environment.platform, found.iter().map(|kept| kept.bytes).sum::<f64>());
        let executors = f64::from(platform.executors);
        let fitting = (platform.pool / (bytes / partitions) - (UNROLLING - 1.0)).floor().max(0.0) * executors;
        let largest = found
            .iter()
            .max_by(|a, b| a.bytes.total_cmp(&b.bytes))
            .filter(|_| fitting < partitions && !self.environment.is_replay)?;
        let filler = (!largest.uses_disk).then_some(largest.stage);
        Some(Overflow { bytes, room: platform.pool * executors, missing: 1.0 - fitting / partitions, filler })
    }

    pub fn code(&mut self, code: &Code) {
        let (measured, dev_tasks) = (&code.measured, code.measured.tasks as f64);
        let parents = Vec::from_iter(measured.parents.iter().filter_map(|id| self.by_real_id.get(id).copied()));
        let found = Vec::from_iter(
            code.finds
                .iter()
                .filter_map(|id| self.filled.get(id).copied())
                .filter(|kept| kept.stage < self.stages.len()),
        );
        let (of_files, splits) = self.of_files(code);
        // Growth is from the run that measured a stage, so it does not carry over to a stage of another run.
        let is_apart = |stage: usize| self.stages[stage].code.as_ref().is_some_and(|own| own.is_moved) != code.is_moved;
        let of_cache = |kept: &Filled| if is_apart(kept.stage) { ratio(kept.rows, code.rows) } else { kept.growth };
        let of_caches = found.iter().map(of_cache).reduce(f64::max);
        let read = of_caches.filter(|_| code.reads == Reads::Nothing).unwrap_or(of_files);
        let fetched = if code.is_moved && parents.is_empty() {
            // Its shuffle's writer is no stage of this program, so it grows like the largest input.
            ratio(self.tables().largest_rows(), code.source.rows)
        } else if code.is_moved || parents.iter().any(|parent| is_apart(*parent)) {
            let written = parents.iter().map(|parent| self.stages[*parent].total(|tasks| tasks.shuffled_bytes));
            ratio(written.sum(), measured.fetched_bytes)
        } else {
            self.fetch_growth(&parents)
        };
        let count = match found.first() {
            _ if code.shape.coalesces == Some(true) => dev_tasks,
            Some(kept) if self.growth.get(&kept.stage).is_some_and(|own| own.2 == measured.tasks) => {
                self.stages[kept.stage].task_count() as f64
            }
            _ if !parents.is_empty() && code.reads == Reads::Nothing => {
                self.reducers(code, &parents, measured.fetched_bytes * fetched)
            }
            // The code's number is no less than dev's splits, and nothing shows more of it.
            _ if code.shape.coalesces.is_some() && splits > 1.0 => {
                let factor = self.guesses.factor(Subject::Growth(code.key), splits.sqrt().ln());
                dev_tasks * (splits.sqrt() / factor).clamp(1.0, splits)
            }
            _ => dev_tasks * splits,
        };
        let mut tasks = Tasks::new(count.round().max(1.0) as u64);
        let (count, grown) =
            (tasks.count as f64, if measured.fetched_bytes > measured.input_bytes { fetched } else { read });
        // Both sides of a cartesian product are taken to grow.
        let grown = if code.shape.is_cartesian { grown * grown } else { grown };
        let growth = grown * dev_tasks / count;
        let doubt = |law: Law| {
            let spread = if law.is_known { 0.0 } else { UNFITTED_POWER_SPREAD * growth.ln().abs() };
            (law.at(growth) * self.guesses.factor(Subject::Growth(code.key), spread)).min(law.at(growth).max(growth))
        };
        let (shuffled, results) = (doubt(code.shuffled) / dev_tasks, doubt(code.results) * count / dev_tasks);
        (tasks.input_rows, tasks.input_bytes) =
            (measured.input_rows * read / count, measured.input_bytes * read / count);
        (tasks.fetched_rows, tasks.fetched_bytes) =
            (measured.fetched_rows * fetched / count, measured.fetched_bytes * fetched / count);
        (tasks.output_rows, tasks.shuffled_bytes) =
            (measured.shuffled_rows * shuffled, measured.shuffled_bytes * shuffled);
        self.add_memory(&mut tasks, code, if measured.fetched_rows > 0.0 { growth } else { shuffled * dev_tasks });
        let overflow = self.overflow(&found, count);
        let stored: f64 = code.fills.iter().map(|kept| kept.bytes * grown / count).sum();
        tasks.work[Work::RddRow] = code.rows * grown / count;
        tasks.work[Work::RddByte] = tasks.fetched_bytes + tasks.shuffled_bytes;
        tasks.work[Work::PythonTask] = f64::from(code.shape.runs_python);
        tasks.work[Work::PythonByte] = if code.shape.runs_python { stored } else { 0.0 };
        tasks.work[Work::SpillByte] +=
            overflow.filter(|own| own.filler.is_none()).map_or(0.0, |own| own.bytes * own.missing / count);
        let is_by_key = !parents.is_empty() && parents.iter().all(|parent| !self.stages[*parent].shape().combines);
        let hot = measured.hot_share(measured.most_fetched_bytes / measured.fetched_bytes).filter(|_| is_by_key);
        let (all, hot) = (code.task_input() * dev_tasks * grown, hot.unwrap_or(0.0));
        let [task_input, by_devs_tasks] = [count, dev_tasks.min(count)].map(|tasks| all * (hot + (1.0 - hot) / tasks));
        let most_input = if is_by_key { by_devs_tasks } else { task_input };
        let reads = if let Reads::Table(table) = code.reads { Some(table) } else { None };
        let stage = Stage {
            key: code.key,
            parents,
            label: code.label.clone(),
            place: code.place.clone(),
            signatures: vec![code.key],
            code: Some(Coded {
                shape: code.shape,
                version: code.version(),
                is_moved: code.is_moved,
                reads,
                task_input,
                most_input,
                results: (results, code.results.is_known),
                overflow,
            }),
            tasks_by_rule: tasks.count,
            tasks: vec![tasks],
            measured: self.environment.is_replay.then(|| measured.clone()),
            ..Stage::default()
        };
        let dev = self.dev_stage_for(stage.key, &stage.signatures);
        let index = self.push_as(Stage { dev, ..stage }, Some(measured));
        let filled = code.fills.iter().map(|kept| {
            (
                kept.id,
                Filled {
                    stage: index,
                    growth: grown,
                    rows: code.rows * grown,
                    bytes: kept.bytes * grown,
                    uses_disk: kept.uses_disk,
                },
            )
        });
        self.filled.extend(filled);
    }

    /// That of the bytes which the `parents` write together.
    fn fetch_growth(&self, parents: &[usize]) -> f64 {
        let sizes = parents.iter().filter_map(|parent| {
            Some((self.stages[*parent].total(|tasks| tasks.shuffled_bytes), self.growth.get(parent)?.0))
        });
        let (now, then) =
            sizes.fold((0.0, 0.0), |sum, (bytes, growth)| (sum.0 + bytes, sum.1 + bytes / growth.max(1e-9)));
        ratio(now, then)
    }

    /// Spark sizes the map in which it groups or combines, and spills it when it passes the task's share.
    fn add_memory(&self, tasks: &mut Tasks, code: &Code, growth: f64) {
        let (platform, measured) = (self.environment.platform, &code.measured);
        let neighbours = platform.neighbours(tasks.count);
        let is_of_rows =
            code.shape.is_users && !code.shape.runs_python && measured.peak_bytes > 0.0 && !code.shape.scans_files;
        // A sorter's first pages are nearly empty, so only a peak that the rows could fill grows with them.
        let is_filled = measured.peak_bytes
            < MOST_OBJECT_BYTES_A_BYTE * (measured.fetched_bytes + measured.shuffled_bytes) / measured.tasks as f64;
        let grown = if is_filled { growth.max(1.0) } else { 1.0 };
        (tasks.wanted_bytes, tasks.allowed_bytes) = (measured.peak_bytes * grown, platform.pool / neighbours);
        tasks.peak_bytes = tasks.wanted_bytes.min(platform.pool.max(measured.peak_bytes));
        tasks.spilled_bytes = measured.spilled_bytes * growth / measured.tasks as f64;
        if is_of_rows
            && is_filled
            && tasks.wanted_bytes > tasks.allowed_bytes
            && tasks.spilled_bytes == 0.0
            && !self.environment.is_replay
        {
            tasks.spilled_bytes = tasks.fetched_bytes.max(tasks.shuffled_bytes);
            tasks.work[Work::SpillByte] = tasks.spilled_bytes;
        }
    }
}

/// Objects take up to so many times their compressed size.
const MOST_OBJECT_BYTES_A_BYTE: f64 = 40.0;
