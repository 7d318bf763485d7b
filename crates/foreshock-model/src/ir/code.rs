//! Stages that no plan explains: RDD code, a library's, and Spark's own small jobs. Their RDDs' lineage tells what each
//! reads, keeps and gives.

use std::collections::{HashMap, HashSet};

use foreshock_types::plan::{Operator, PlanNode};
use foreshock_types::run::Rdd;
use foreshock_types::{Place, Run, Stage, StageSummary};

use super::catalog::Catalog;
use super::{Measured, Table, Tables};
use crate::identity::{Id, hash};

/// The calls of `DataFrameReader` that run a job to find a schema.
const READERS: [&str; 7] = ["csv", "json", "xml", "load", "parquet", "orc", "text"];
/// The operations that combine a key's rows before their shuffle.
const COMBINERS: [&str; 10] = [
    "reduceByKey",
    "aggregateByKey",
    "combineByKey",
    "combineByKeyWithClassTag",
    "foldByKey",
    "countByKey",
    "countByValue",
    "distinct",
    "treeAggregate",
    "treeReduce",
];
/// Those that hold one key's rows at once, and those that are handed a whole partition.
const GROUPERS: [&str; 3] = ["groupByKey", "groupBy", "cogroup"];
const OF_PARTITIONS: [&str; 5] =
    ["mapPartitions", "mapPartitionsWithIndex", "glom", "foreachPartition", "zipPartitions"];

#[derive(Clone, Debug)]
pub struct Code {
    pub key: Id,
    pub label: String,
    pub place: Place,
    pub reads: Reads,
    /// The persisted RDDs that it finds filled, and those that it fills.
    pub finds: Vec<u32>,
    pub fills: Vec<Persisted>,
    pub shape: Shape,
    /// The rows that it works on. Spark counts a persisted RDD's and Python's by the batch, so those are traced back.
    pub rows: f64,
    /// When it was measured: the table that it reads, or else the largest input.
    pub source: Table,
    /// What a task shuffles, and what it sends the driver.
    pub shuffled: Law,
    pub results: Law,
    /// `spark.default.parallelism`, if that was set.
    pub parallelism: Option<u64>,
    pub measured: Measured,
    /// Whether it was measured in dev, and stands among stages that production measured.
    pub is_moved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reads {
    Table(usize),
    /// Rows from a source that the log does not name, which are taken to grow like the largest input.
    Something,
    /// No file that grows.
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub struct Persisted {
    pub id: u32,
    pub uses_disk: bool,
    /// Zero if the log does not show it.
    pub bytes: f64,
}

/// What a stage's operations do with its rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    /// Whether it is the user's or a library's RDD code, rather than Spark's own reading of a schema or of metadata.
    pub is_users: bool,
    pub runs_python: bool,
    /// Whether Spark SQL packs its files into tasks, and not Hadoop.
    pub scans_files: bool,
    /// Whether it combines a key's rows before it shuffles them.
    pub combines: bool,
    pub holds_groups: bool,
    /// Whether its code is handed whole partitions, which it may keep.
    pub sees_partitions: bool,
    /// Whether it pairs each row of one RDD with each of another.
    pub is_cartesian: bool,
    /// Whether it sends its rows to the driver.
    pub collects: bool,
    /// Whether it writes files.
    pub saves: bool,
    /// If it merges partitions without a shuffle: whether dev had more of them than the code asks for.
    pub coalesces: Option<bool>,
    /// Whether an earlier stage has run the same code.
    pub is_warm: bool,
}

/// An amount for each task, over what dev measured, when the task's input grows: `fixed + (1 - fixed) * growth^power`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Law {
    pub fixed: f64,
    pub power: f64,
    /// Whether runs of two sizes gave it, or nothing else could hold.
    pub is_known: bool,
}

impl Code {
    /// What it does, with what it keeps and what it finds kept. Unlike its key, this shows a `cache` that was added.
    pub fn version(&self) -> Id {
        let counts = [self.finds.len(), self.fills.len(), self.measured.parents.len(), self.shape.combines.into()];
        hash(&self.label, counts.map(|count| count as u64).into_iter().chain([self.key]))
    }

    /// What one task works on. Python's shuffles are of batches, so only their bytes tell.
    pub fn task_input(&self) -> f64 {
        (if self.rows > 0.0 { self.rows } else { self.measured.fetched_bytes }) / self.measured.tasks as f64
    }
}

impl Law {
    pub const LINEAR: Law = Law { fixed: 0.0, power: 1.0, is_known: true };
    pub const CONSTANT: Law = Law { power: 0.0, ..Law::LINEAR };

    pub fn at(self, growth: f64) -> f64 {
        self.fixed + (1.0 - self.fixed) * growth.powf(self.power)
    }
}

/// Finds the files that stages read outside their own queries' plans.
pub(super) struct Files<'a> {
    /// By stage: the scans that reported from it, each with its query.
    scans: HashMap<u32, Vec<(u64, &'a PlanNode)>>,
    /// The rows that each of those stages read.
    named_rows: Vec<f64>,
}

/// Hadoop's RDD is named for its path, and has no parent. Any other is named for its class, unless the code names it.
fn path_of(stage: &Stage) -> Option<&str> {
    let is_path = |rdd: &&Rdd| {
        let is_read = rdd.scope.as_deref().is_some_and(|scope| scope.ends_with("File") || scope.ends_with("Files"));
        rdd.parents.is_empty()
            && !rdd.name.ends_with("RDD")
            && (is_read || rdd.name.contains('/') && !rdd.name.contains(' '))
    };
    Some(&stage.rdds.iter().find(is_path)?.name)
}

impl<'a> Files<'a> {
    pub fn of(run: &'a Run) -> Self {
        let mut scans: HashMap<u32, Vec<_>> = HashMap::new();
        for query in &run.queries {
            query.final_plan().walk(&mut |node| {
                let stages =
                    node.stages.iter().filter(|_| matches!(node.operator, Operator::Scan(_) | Operator::CachedScan(_)));
                stages.for_each(|stage| scans.entry(*stage).or_default().push((query.id, node)));
            });
        }
        let scanning = run.stages.iter().filter(|stage| scans.contains_key(&stage.id));
        let named_rows = scanning.map(|stage| stage.successes().map(|task| task.input_rows.f64()).sum()).collect();
        Files { scans, named_rows }
    }

    /// Whether some query scans a table of just so many rows, and so names it.
    fn is_named_elsewhere(&self, rows: f64) -> bool {
        self.named_rows.contains(&rows)
            || self.scans.values().flatten().any(|(_, node)| {
                matches!(&node.operator, Operator::Scan(scan) if scan.table.is_some())
                    && node.metric("number of output rows") == Some(rows as _)
            })
    }

    /// The place of the data set that `stage` reads, unless its own query's plan says.
    pub fn read_by(&self, stage: &Stage, catalog: &mut Catalog) -> Option<usize> {
        let scans = self.scans.get(&stage.id).map_or(&[][..], Vec::as_slice);
        let (rows, bytes) = stage
            .successes()
            .fold((0.0, 0.0), |sum, task| (sum.0 + task.input_rows.f64(), sum.1 + task.input_bytes.f64()));
        let is_of_its_plan = scans.iter().any(|(query, _)| Some(*query) == stage.query);
        if is_of_its_plan || stage.rdds.iter().any(|rdd| rdd.name.contains("_delta_log")) {
            return None;
        }
        let is_first = !catalog.has_read(stage) && rows > 0.0;
        let named = scans.iter().find_map(|(_, node)| match &node.operator {
            Operator::Scan(scan) if scan.table.is_some() && !scan.is_metadata => Some((scan, node)),
            _ => None,
        });
        if let Some((scan, node)) = named {
            // A scan's count is of all the stages that ran it, and a zip runs it twice in one.
            let each = node.metric("number of output rows").map_or(rows, |all| all as f64 / node.stages.len() as f64);
            let files = node.metric("number of files read").zip(node.metric("size of files read"));
            return Some(catalog.read_scan(
                scan,
                each.min(rows),
                files.map(|(count, bytes)| (count as f64, bytes as f64)),
            ));
        }

        let scan =
            stage.rdds.iter().find(|rdd| rdd.name == "FileScanRDD").filter(|_| !is_readers_own(stage) && is_first);
        match (path_of(stage), scan) {
            (Some(path), _) => Some(catalog.read_path(path, if is_first { rows } else { 0.0 }, bytes)),
            (None, Some(scan)) if rows > f64::from(stage.planned_tasks) && !self.is_named_elsewhere(rows) => {
                Some(catalog.read_unnamed(scan, rows, bytes))
            }
            _ => None,
        }
    }
}

fn call_of(stage: &Stage) -> &str {
    stage.name.split(" at ").next().unwrap_or_default()
}

fn is_readers_own(stage: &Stage) -> bool {
    READERS.contains(&call_of(stage))
        && (stage.query.is_none() || stage.rdds.iter().all(|rdd| !rdd.name.contains("SQLExecution")))
        && stage.successes().all(|task| task.output_bytes.0 == 0 && task.shuffle_read_rows.0 == 0)
}

/// The persisted RDDs of a run, as its stages go by.
pub struct Lineage<'a> {
    run: &'a Run,
    /// For each that is filled: the rows behind it, and its size.
    filled: HashMap<u32, (f64, f64)>,
    /// The calls that have run.
    sites: HashSet<&'a str>,
    /// By stage: the one that reads its shuffle.
    readers: HashMap<u32, &'a Stage>,
}

impl<'a> Lineage<'a> {
    pub fn of(run: &'a Run) -> Self {
        let readers =
            run.stages.iter().rev().flat_map(|stage| stage.parents.iter().map(move |parent| (*parent, stage)));
        Lineage { run, filled: HashMap::new(), sites: HashSet::new(), readers: readers.collect() }
    }

    /// The RDDs that `stage` computes, and the persisted ones at which it stops, given those that are filled.
    fn split(stage: &Stage, is_filled: impl Fn(u32) -> bool) -> (Vec<&Rdd>, Vec<u32>) {
        let (mut wanted, mut computed, mut found) =
            (HashSet::<u32>::from_iter(stage.rdds.first().map(|rdd| rdd.id)), Vec::new(), Vec::new());
        // A parent's id is below its child's.
        for rdd in &stage.rdds {
            match wanted.contains(&rdd.id) {
                true if rdd.cached && is_filled(rdd.id) => found.push(rdd.id),
                true => (wanted.extend(&rdd.parents), computed.push(rdd)).0,
                false => {}
            }
        }
        (computed, found)
    }

    /// Without updates of blocks, its size is what the next stages read of it.
    fn size_of(&self, id: u32, filler: &Stage) -> f64 {
        let readers = self
            .run
            .stages
            .iter()
            .filter(|stage| stage.submitted > filler.submitted && stage.rdds.iter().any(|rdd| rdd.id == id));
        let read = readers.take(8).filter_map(|stage| {
            let (_, found) = Lineage::split(stage, |other| other == id || self.filled.contains_key(&other));
            let others: f64 = found.iter().filter_map(|other| Some(self.filled.get(other)?.1)).sum();
            let bytes = stage.successes().map(|task| task.input_bytes.f64()).sum::<f64>() - others;
            (found.contains(&id) && stage.planned_tasks == filler.planned_tasks && bytes > 0.0).then_some(bytes)
        });
        self.run.cached_bytes.get(&id).map(|bytes| bytes.f64()).or_else(|| read.reduce(f64::min)).unwrap_or(0.0)
    }

    fn shape(&mut self, stage: &'a Stage, computed: &[&Rdd], is_users: bool) -> Shape {
        let has = |rdds: &[&Rdd], names: &[&str]| {
            rdds.iter().any(|rdd| rdd.scope.as_deref().is_some_and(|scope| names.contains(&scope)))
        };
        let (call, runs_python) =
            (call_of(stage), computed.iter().any(|rdd| rdd.name.contains("Python") || rdd.name == "PairwiseRDD"));
        let shuffled = self
            .readers
            .get(&stage.id)
            .into_iter()
            .flat_map(|reader| &reader.rdds)
            .filter(|rdd| stage.rdds.first().is_some_and(|own| rdd.parents.contains(&own.id)));
        let gives_results = is_users && !stage.is_shuffle_map;
        Shape {
            is_users,
            runs_python,
            scans_files: computed.iter().any(|rdd| rdd.name == "FileScanRDD"),
            // PySpark's scopes say nothing, and its map stage is named for the call that shuffles.
            combines: has(&Vec::from_iter(shuffled), &COMBINERS) || runs_python && COMBINERS.contains(&call),
            holds_groups: has(computed, &GROUPERS) && !stage.parents.is_empty(),
            sees_partitions: has(computed, &OF_PARTITIONS[1..])
                || computed.iter().any(|rdd| {
                    rdd.scope.as_deref() == Some(OF_PARTITIONS[0])
                        && !rdd.parents.iter().any(|parent| {
                            computed.iter().any(|own| own.id == *parent && own.name.contains("SQLExecution"))
                        })
                }),
            is_cartesian: has(computed, &["cartesian"]),
            collects: gives_results && stage.query.is_none() && call.starts_with("collect"),
            saves: !stage.is_shuffle_map
                && (call.starts_with("save")
                    || computed.iter().any(|rdd| rdd.scope.as_deref().is_some_and(|scope| scope.starts_with("save")))),
            coalesces: (computed.iter().any(|rdd| rdd.name == "CoalescedRDD"))
                .then(|| !stage.parents.is_empty() || computed.iter().any(|rdd| rdd.partitions > stage.planned_tasks)),
            is_warm: !self.sites.insert(&stage.name),
        }
    }

    /// `summary` is the stage's in its run's. `path` is the data set that it names.
    pub fn code(&mut self, stage: &'a Stage, summary: &StageSummary, path: Option<usize>, tables: &Tables) -> Code {
        let (run, (computed, finds)) = (self.run, Lineage::split(stage, |id| self.filled.contains_key(&id)));
        let measured = Measured::of(run, &[stage]);
        let is_metadata = scans_metadata(run, stage) || stage.rdds.iter().any(|rdd| rdd.name.contains("_delta_log"));
        let has_leaf = computed.iter().any(|rdd| rdd.parents.is_empty());
        // Inferring a text table's schema reads all of it, and ANALYZE TABLE all its rows.
        let is_as_large = |table: &Table| {
            (measured.input_bytes / table.bytes() - 1.0).abs() < 0.1 || measured.input_rows == table.rows
        };
        let has_rows = measured.input_rows > measured.tasks as f64;
        let reads = match path.or_else(|| tables.list.iter().position(is_as_large).filter(|_| has_rows)) {
            _ if is_metadata || !has_rows || !has_leaf && !finds.is_empty() => Reads::Nothing,
            Some(table) => Reads::Table(table),
            None => Reads::Something,
        };
        let runs_rdds = stage.query.is_none()
            || computed.iter().any(|rdd| {
                rdd.scope.as_deref().is_some_and(|scope| ["map", "flatMap", "mapValues"].contains(&scope))
                    || rdd.name.contains("Python")
            });
        let shape = self.shape(stage, &computed, !is_metadata && runs_rdds && !is_readers_own(stage));
        let of_caches = finds.iter().map(|id| self.filled[id].0).fold(0.0, f64::max);
        let of_files = if has_leaf || finds.is_empty() { measured.input_rows } else { 0.0 };
        let rows = of_caches.max(of_files) + if shape.runs_python { 0.0 } else { measured.fetched_rows };
        let persisted = computed.iter().filter(|rdd| rdd.cached && measured.is_whole);
        let fills = Vec::from_iter(persisted.map(|rdd| Persisted {
            id: rdd.id,
            uses_disk: rdd.uses_disk,
            bytes: self.size_of(rdd.id, stage),
        }));
        self.filled.extend(fills.iter().map(|kept| (kept.id, (rows, kept.bytes))));
        let source = if let Reads::Table(table) = reads { tables.list.get(table) } else { tables.largest() };
        Code {
            key: hash(&summary.label, [u64::from(stage.is_shuffle_map)]),
            label: label(stage, &computed, summary, shape),
            place: Place { stage: None, ..summary.place.clone() },
            shuffled: shuffle_prior(&measured, rows, shape),
            results: if shape.collects {
                Law { is_known: measured.fetched_rows == 0.0, ..Law::LINEAR }
            } else {
                Law::CONSTANT
            },
            source: source.cloned().unwrap_or_default(),
            parallelism: run
                .environment
                .settings
                .get("spark.default.parallelism")
                .and_then(|count| count.trim().parse().ok()),
            is_moved: false,
            reads,
            finds,
            fills,
            shape,
            rows,
            measured,
        }
    }
}

/// A library's stage is named for the user's call, and the user's own for its operations.
fn label(stage: &Stage, computed: &[&Rdd], summary: &StageSummary, shape: Shape) -> String {
    let scopes = computed
        .iter()
        .rev()
        .filter_map(|rdd| rdd.scope.as_deref())
        .filter(|scope| scope.starts_with(char::is_lowercase));
    let mut words: Vec<&str> = Vec::new();
    for word in scopes.chain([call_of(stage)]).filter(|word| !word.ends_with("Internal")) {
        words.extend((!words.contains(&word)).then_some(word));
    }
    match &stage.library {
        Some(call) => call.clone(),
        None if shape.is_users && stage.query.is_none() => words.join(", "),
        None => summary.label.clone(),
    }
}

/// How a task's shuffle grows, by one run. A combiner that left a hundredth of its rows has met its keys.
fn shuffle_prior(measured: &Measured, rows: f64, shape: Shape) -> Law {
    let kept = measured.shuffled_rows / rows.max(1.0);
    match () {
        () if measured.shuffled_rows <= measured.tasks as f64 && kept < 1.0 && !shape.runs_python => Law::CONSTANT,
        () if !shape.combines => Law::LINEAR,
        // Python's batches hide how many keys were left.
        () if shape.runs_python => Law { is_known: false, ..Law::LINEAR },
        () => {
            let (rows, keys) = (rows / measured.tasks as f64, measured.shuffled_rows / measured.tasks as f64);
            let doubled =
                foreshock_types::occupancy::seen(foreshock_types::occupancy::domain(keys.min(rows), rows), 2.0 * rows);
            Law { fixed: 0.0, power: (doubled / keys.min(rows)).log2().clamp(0.0, 1.0), is_known: kept < 0.01 }
        }
    }
}

fn scans_metadata(run: &Run, stage: &Stage) -> bool {
    let mut found = false;
    for query in run.queries.iter().filter(|query| Some(query.id) == stage.query) {
        query.final_plan().walk(&mut |node| {
            found |=
                matches!(&node.operator, Operator::Scan(scan) if scan.is_metadata) && node.stages.contains(&stage.id);
        });
    }
    found
}
