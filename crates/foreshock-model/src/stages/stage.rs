//! A stage and its tasks.

use crate::execution::{Tasks, total};
use crate::identity::Id;
use crate::ir::{Measured, Node};
use crate::platform::Platform;
use crate::work::Amounts;
use foreshock_types::Place;
use foreshock_types::plan::{Operator, PythonKind};

#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// Equal for stages that do the same work, in any run of the pipeline.
    pub key: Id,
    /// Its step of the run, and the step of dev's that this repeats.
    pub step: usize,
    pub dev_step: usize,
    /// Its operators, inputs first.
    pub nodes: Vec<Node>,
    pub sink: Sink,
    /// The cached plans that it fills.
    pub fills: Vec<Node>,
    pub parents: Vec<usize>,
    pub label: String,
    pub place: Place,
    /// The signatures of its operators.
    pub signatures: Vec<Id>,
    /// Set if it runs outside any plan that the model can read.
    pub code: Option<super::Coded>,
    /// In order of launch.
    pub tasks: Vec<Tasks>,
    /// What its first wave of tasks pays beyond their own work.
    pub warm_up: Amounts,
    /// The driver's seconds, before and after it, that grow with the data.
    pub driver_before: f64,
    pub driver_after: f64,
    /// How many tasks Spark's rules give, before dev's evidence.
    pub tasks_by_rule: u64,
    /// The bytes of its shuffle that only frame blocks.
    pub framing_bytes: f64,
    pub limit: Option<Limit>,
    /// Beside a real run, the stages that did this work.
    pub measured: Option<Measured>,
    /// In a forecast, the stage of dev that it takes after, and whether that is the very same stage.
    pub dev: Option<(usize, bool)>,
}

/// Where a stage's rows go.
#[derive(Clone, Debug, Default)]
pub enum Sink {
    Shuffle(Node),
    /// To `RangePartitioner`, which keeps a sample.
    Sample,
    Broadcast,
    Cache,
    Driver,
    /// To a write, or to the user's own code.
    #[default]
    Elsewhere,
}

impl Sink {
    /// Part of a stage's key, and so of stored forecasts.
    pub fn name(&self) -> &'static str {
        match self {
            Sink::Shuffle(_) => "shuffle",
            Sink::Sample => "sample",
            Sink::Broadcast => "broadcast",
            Sink::Cache => "cache",
            Sink::Driver | Sink::Elsewhere => "result",
        }
    }
}

/// What keeps a stage from using the cluster.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Coalesce,
    OnePartition,
    Jdbc,
    /// A shuffle's key has only so many values.
    FewKeys(u64),
    Unsplittable {
        files: u64,
        largest: f64,
    },
}

impl Stage {
    pub fn task_count(&self) -> u64 {
        self.tasks.iter().fold(0, |count, tasks| count.saturating_add(tasks.count))
    }

    /// Those that have rows to work on.
    pub fn busy_tasks(&self) -> u64 {
        let busy = self.tasks.iter().filter(|tasks| tasks.is_busy());
        busy.fold(0u64, |count, tasks| count.saturating_add(tasks.count)).max(1)
    }

    /// Whether its tasks leave no core to the compiler and the collector. A lone task does not fill a whole host.
    pub fn is_crowded(&self, platform: &Platform) -> bool {
        self.busy_tasks() >= platform.slots().max(1 + u32::from(platform.one_host)).into()
    }

    pub fn first_wave(&self, platform: &Platform) -> u64 {
        self.busy_tasks().min(platform.slots().into())
    }

    pub fn total(&self, amount: impl Fn(&Tasks) -> f64) -> f64 {
        total(&self.tasks, amount)
    }

    pub fn most(&self, amount: impl Fn(&Tasks) -> f64) -> f64 {
        self.tasks.iter().map(amount).fold(0.0, f64::max)
    }

    /// What it is paired by with another run's stage: its key, then its operators' signatures.
    pub fn pairing_signatures(&self) -> impl Iterator<Item = Id> {
        std::iter::once(self.key).chain(self.signatures.iter().copied())
    }

    /// The most that the user's code in a stage may hold at once: its largest group, or else its largest task's input.
    pub fn held_by_code(&self) -> f64 {
        let group = self
            .nodes
            .iter()
            .filter(|node| matches!(node.operator(), Operator::Python { kind: PythonKind::Grouped, .. }));
        let group = group.filter_map(|node| Some(node.output.grouping()?.largest().1)).reduce(f64::max);
        group
            .or(self.code.as_ref().map(|code| code.task_input))
            .unwrap_or_else(|| self.total(|tasks| tasks.input_rows + tasks.fetched_rows) / self.busy_tasks() as f64)
    }

    /// The same, if more tasks do not spread its keys.
    pub fn most_held_by_code(&self) -> f64 {
        self.code.as_ref().map_or_else(|| self.held_by_code(), |code| code.most_input)
    }

    pub fn shape(&self) -> crate::ir::Shape {
        self.code.as_ref().map(|code| code.shape).unwrap_or_default()
    }

    /// The data set that its code reads.
    pub fn reads(&self) -> Option<usize> {
        self.code.as_ref()?.reads
    }

    /// All its work, with the warm-up.
    pub fn work(&self) -> Amounts {
        let mut work = self.warm_up.clone();
        self.tasks.iter().for_each(|tasks| work.add(&tasks.work, tasks.count as f64));
        work
    }
}
