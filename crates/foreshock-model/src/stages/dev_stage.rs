//! What one of dev's stages shows about the same stage in production.

use super::Stage;
use crate::defaults::LEAST_UNEVEN_TASKS;
use crate::execution::Tasks;
use crate::identity::Id;
use crate::ir::Measured;
use crate::prices::Rates;

#[derive(Clone, Debug)]
pub struct DevStage {
    pub key: Id,
    pub step: usize,
    pub signatures: Vec<Id>,
    pub measured: Option<Measured>,
    /// Whether its work was done already, by an earlier query.
    pub skipped: bool,
    pub rates: Rates,
    /// Real over modelled.
    pub launch_ratio: f64,
    pub shuffle_ratio: f64,
    /// How far that ratio is of the rows, and not of their framing: from 0 to 1.
    pub shuffle_weight: f64,
    /// If it sent the driver enough rows to tell: their content, and their bytes as sent over their bytes as rows.
    pub results: Option<(Id, f64)>,
    /// The driver's seconds before it, since the last stage of its step ended.
    pub delay: f64,
    /// The part of the driver's time around it that the model accounts for.
    pub driver_before: f64,
    pub driver_after: f64,
    pub tasks_by_rule: u64,
    /// Whether its tasks were long enough to show how uneven the data is.
    pub shows_shape: bool,
    /// The power of a task's rows by which the time of the user's code grows, and what that code held in dev.
    pub time_power: f64,
    pub held: f64,
    /// The seconds that a young JVM's tasks waited for classes and compilers, which no row adds to.
    pub waiting_s: f64,
    pub worker: Option<Worker>,
}

/// What a probe metered of a stage's Python workers.
#[derive(Clone, Copy, Debug)]
pub struct Worker {
    pub peak: foreshock_types::run::WorkerPeak,
    /// As [`Stage::held_by_code`].
    pub held: f64,
    /// The bytes for each more of those, if a smaller run was metered too: as likely, and at most.
    pub each: Option<[f64; 2]>,
}

impl DevStage {
    /// What to multiply the compressed size of `rows` by. The nearer they are to dev's, the more its ratio holds.
    pub fn shuffle_ratio(&self, rows: f64) -> f64 {
        let nearness = self.measured.as_ref().map_or(0.0, |measured| (measured.shuffled_rows / rows.max(1.0)).min(1.0));
        self.shuffle_ratio.powf(self.shuffle_weight.max(nearness))
    }

    /// Where Spark's rules missed dev's count of tasks, as when files differ in size: the count to use instead.
    pub fn task_count(&self, by_rule: u64) -> Option<u64> {
        let real = self.measured.as_ref().filter(|measured| measured.is_whole)?.tasks;
        let corrected = (by_rule as f64 * real as f64 / self.tasks_by_rule.max(1) as f64).round().max(1.0) as u64;
        (corrected != by_rule && (by_rule == self.tasks_by_rule || real.min(self.tasks_by_rule) >= 8))
            .then_some(corrected)
    }

    /// How many of `count` tasks have rows. Those that were idle in dev fill up as the rows grow.
    pub fn busy_tasks(&self, count: u64, growth: f64) -> u64 {
        let had_idle = self.measured.as_ref().filter(|measured| measured.busy_tasks < measured.tasks);
        had_idle.map_or(count, |measured| ((measured.busy_tasks as f64 * growth).round() as u64).min(count))
    }

    /// What spilled in dev spills no less, with as many rows in its largest task and no more memory.
    pub fn spill_no_less(&self, stage: &mut Stage) {
        const ALIKE: f64 = 0.9;
        let (Some(dev), spilled) = (&self.measured, stage.total(|tasks| tasks.spilled_bytes)) else { return };
        let is_as_tight = stage.total(|tasks| tasks.fetched_rows) >= ALIKE * dev.fetched_rows
            && stage.most(|tasks| tasks.fetched_rows) >= ALIKE * dev.most_fetched_rows
            && ALIKE * stage.most(|tasks| tasks.peak_bytes) <= dev.peak_bytes;
        if is_as_tight && dev.fetched_rows > 0.0 && spilled > 0.0 && spilled < dev.spilled_bytes {
            stage.tasks.iter_mut().for_each(|tasks| tasks.spilled_bytes *= dev.spilled_bytes / spilled);
        }
    }

    /// Makes tasks as uneven as dev's were, unless the model has a reason of its own for their sizes.
    pub fn spread_alike(&self, stage: &mut Stage) {
        let Some(measured) = self.measured.as_ref().filter(|_| self.shows_shape) else { return };
        let count = stage.task_count() as f64;
        if stage.tasks.iter().any(|tasks| tasks.hot.is_some()) || count < LEAST_UNEVEN_TASKS as f64 {
            return;
        }
        let mut mean = Tasks { count: 0, work: Default::default(), ..stage.tasks[0].clone() };
        stage.tasks.iter().for_each(|tasks| mean.work.add(&tasks.work, tasks.count as f64 / count));
        let amounts: [fn(&mut Tasks) -> &mut f64; 9] = [
            |tasks| &mut tasks.input_rows,
            |tasks| &mut tasks.input_bytes,
            |tasks| &mut tasks.fetched_rows,
            |tasks| &mut tasks.fetched_bytes,
            |tasks| &mut tasks.output_rows,
            |tasks| &mut tasks.shuffled_bytes,
            |tasks| &mut tasks.spilled_bytes,
            |tasks| &mut tasks.written_files,
            |tasks| &mut tasks.written_bytes,
        ];
        for amount in amounts {
            *amount(&mut mean) =
                stage.tasks.iter_mut().map(|tasks| tasks.count as f64 * *amount(tasks)).sum::<f64>() / count;
        }
        (mean.peak_bytes, mean.wanted_bytes) =
            (stage.most(|tasks| tasks.peak_bytes), stage.most(|tasks| tasks.wanted_bytes));
        let mut before = 0.0;
        let runs = measured.shape.iter().map(|(share, unevenness)| {
            let first = f64::round(before * count);
            before += share;
            Tasks { count: (f64::round(before * count) - first) as u64, unevenness: *unevenness, ..mean.clone() }
        });
        stage.tasks = runs.filter(|tasks| tasks.count > 0).collect();
        let scale = stage.task_count() as f64 / stage.total(|tasks| tasks.unevenness).max(1e-9);
        stage.tasks.iter_mut().for_each(|tasks| tasks.unevenness *= scale);
    }
}
