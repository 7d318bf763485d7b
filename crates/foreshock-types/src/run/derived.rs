//! What follows from a run's records.

use std::fmt;

use super::{Query, Run, Stage, Task, TaskFailure, TaskOutcome, Totals};
use crate::plan::Operator;
use crate::timeline::{Level, Stretch, peak};
use crate::units::{Millis, Rows, Timestamp};

/// `DAGScheduler.cleanUpAfterSchedulerStop`.
const SHUT_DOWN: &str = "because SparkContext was shut down";

impl Run {
    /// When each of its queries and jobs ran. One with no end lasts to the end of the log.
    pub fn work(&self) -> impl Iterator<Item = Stretch> {
        let queries = self.queries.iter().map(|query| (query.start, query.end));
        queries
            .chain(self.jobs.iter().map(|job| (job.start, job.end)))
            .map(|(start, end)| (start, end.unwrap_or(self.end)))
    }

    /// Whether Spark was shut down under a job that the program still waited for, as by SIGTERM.
    pub fn was_stopped(&self) -> bool {
        // A query can end and leave a job behind that adaptive execution no longer needs.
        let has_ended =
            |id| self.queries.iter().any(|query| query.id == id && query.end.is_some() && query.error.is_none());
        let mut cut = self.jobs.iter().filter(|job| job.error.as_ref().is_some_and(|why| why.contains(SHUT_DOWN)));
        cut.any(|job| !job.query.is_some_and(has_ended))
    }

    /// The jobs that the program went on to run after its last failure.
    pub fn jobs_after_failure(&self) -> usize {
        let jobs = self.jobs.iter().filter(|job| job.error.is_some()).map(|job| job.end);
        let queries = self.queries.iter().filter(|query| query.error.is_some()).map(|query| query.end);
        let failed_at = jobs.chain(queries).flatten().max().unwrap_or(self.end);
        self.jobs.iter().filter(|job| job.start > failed_at && job.end.is_some()).count()
    }

    /// How much of [`Run::duration`] has passed at `time`.
    pub fn elapsed(&self, time: Timestamp) -> Millis {
        match &self.selected {
            Some(stretches) => {
                let begun = stretches.iter().take_while(|(start, _)| *start < time);
                begun.map(|(start, end)| time.min(*end).since(*start)).sum()
            }
            None => time.min(self.end).since(self.start),
        }
    }

    /// When a stage ended. One with no end lasts as long as its job, or else the log.
    pub fn end_of(&self, stage: &Stage) -> Timestamp {
        let job_end = || self.jobs.iter().find(|job| Some(job.id) == stage.job)?.end;
        stage.completed.or_else(job_end).unwrap_or(self.end)
    }

    /// How many tasks an executor with these cores runs at once.
    pub fn slots_of(&self, cores: u32) -> u32 {
        let per_task = self.environment.settings.get("spark.task.cpus").and_then(|cpus| cpus.trim().parse().ok());
        cores / per_task.unwrap_or(1u32).max(1)
    }

    /// Its slots over time. `lingering` gives, for an executor's reason to go, how much longer it is counted.
    pub fn slots_held(&self, lingering: impl Fn(&str) -> u64) -> Level {
        Level::of(self.executors.iter().map(|executor| {
            let gone = executor.removed.as_ref().map_or(Timestamp(i64::MAX), |(time, why)| time.after(lingering(why)));
            (executor.added, gone, self.slots_of(executor.cores))
        }))
    }

    /// The most tasks that could run at once.
    pub fn slots(&self) -> u32 {
        peak(self.executors.iter().filter_map(|executor| {
            let gone = executor.removed.as_ref().map_or(Timestamp(i64::MAX), |(time, _)| *time);
            (executor.added <= self.end && gone > self.start)
                .then(|| (executor.added, gone, self.slots_of(executor.cores)))
        }))
    }
}

impl Totals {
    /// Adds up a run's tasks as `AppStatusListener` does: failed and killed ones count too.
    pub fn of(run: &Run) -> Totals {
        let mut totals = Totals { jobs: run.jobs.len() as u64, stages: run.stages.len() as u64, ..Totals::default() };
        for task in run.stages.iter().flat_map(|stage| &stage.tasks) {
            totals.tasks_succeeded += u64::from(task.outcome == TaskOutcome::Success);
            totals.tasks_failed += u64::from(matches!(task.outcome, TaskOutcome::Failed(_)));
            totals.executor_run_time_ms += Millis(task.run_ms.into());
            totals.input_bytes += task.input_bytes;
            totals.shuffle_read_bytes += task.shuffle_read_bytes;
            totals.shuffle_write_bytes += task.shuffle_write_bytes;
            totals.disk_spill_bytes += task.disk_spill_bytes;
        }
        totals
    }
}

impl Query {
    /// Its stream's run id and its batch's number, if it is a micro-batch (`getBatchDescriptionString`).
    pub fn batch(&self) -> Option<(&str, u64)> {
        let (stream, batch) = self.description.split_once("runId = ")?.1.split_once("batch = ")?;
        Some((stream.trim(), batch.trim().parse().ok()?))
    }

    /// A line that the user knows it by: its description or call site, or what it does where the call site is not in
    /// the user's code, as with most of PySpark.
    pub fn title(&self) -> String {
        if let Some((_, batch)) = self.batch() {
            return format!("batch {batch} of a stream");
        }
        if let Some(call) = self.library.as_ref().filter(|_| self.description.contains(".scala:")) {
            return call.clone();
        }
        let internal = ["MethodAccessorImpl.java", "MethodHandleAccessor.java", "<unknown>"];
        if !self.description.is_empty() && !internal.iter().any(|site| self.description.contains(site)) {
            return first_line(&self.description);
        }
        let (mut target, mut table) = (None, None);
        self.initial_plan.walk(&mut |node| match &node.operator {
            Operator::Write(write) => target = target.or(write.target.as_deref()),
            Operator::Scan(scan) => table = table.or(scan.table.as_deref()),
            _ => {}
        });
        let action = self.description.split(" at ").next().filter(|action| !action.is_empty()).unwrap_or("query");
        match (target.and_then(|target| target.rsplit('/').find(|name| !name.is_empty() && !name.contains('='))), table)
        {
            (Some(target), _) => format!("write to {}", target.replace('`', "")),
            (None, Some(table)) => format!("{action} from {table}"),
            (None, None) => action.to_owned(),
        }
    }
}

/// The start of a description, which in a notebook is a whole cell, on one line.
pub fn first_line(text: &str) -> String {
    let mut line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(80) {
        line.replace_range(end.., "...");
    }
    line
}

impl Stage {
    /// Its tasks that succeeded.
    pub fn successes(&self) -> impl Iterator<Item = &Task> + Clone {
        self.tasks.iter().filter(|task| task.outcome == TaskOutcome::Success)
    }
}

/// Whether a job's error only says that it was cancelled. Adaptive execution cancels the jobs that it no longer needs.
pub fn is_cancellation(error: &str) -> bool {
    error.contains(" cancelled")
        && (error.starts_with("Job ") && !error.starts_with("Job aborted") || error.contains("SPARK_JOB_CANCELLED"))
}

impl Task {
    /// The rows that it read, from tables and from shuffles.
    pub fn rows(&self) -> Rows {
        self.input_rows + self.shuffle_read_rows
    }

    /// When the driver learnt of its end.
    pub fn finished(&self) -> Timestamp {
        self.launched.after(self.duration_ms.into())
    }
}

/// Shown as its message, or as Spark's name for it if it has none.
impl fmt::Display for TaskFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.message.is_empty() { &self.reason } else { &self.message })
    }
}
