//! What real stages measured.

use foreshock_types::{Run, Stage, Task};

use crate::defaults::SHAPE_POINTS;

/// One real stage, or several that did the same work, as when it was tried again.
#[derive(Clone, Debug, Default)]
pub struct Measured {
    pub ids: Vec<u32>,
    pub parents: Vec<u32>,
    pub tasks: u64,
    /// Those that had rows to work on.
    pub busy_tasks: u64,
    pub run_s: f64,
    /// The part of that on no CPU of the JVM's, and waiting for no shuffle.
    pub waiting_s: f64,
    /// The peak of its Python workers, if a probe metered them.
    pub worker: Option<foreshock_types::run::WorkerPeak>,
    /// The time that its tasks held their slots without running.
    pub launch_s: f64,
    pub input_rows: f64,
    pub input_bytes: f64,
    pub fetched_rows: f64,
    pub fetched_bytes: f64,
    pub most_fetched_rows: f64,
    pub most_fetched_bytes: f64,
    pub shuffled_rows: f64,
    pub shuffled_bytes: f64,
    pub spilled_bytes: f64,
    pub peak_bytes: f64,
    pub result_bytes: f64,
    pub least_result_bytes: f64,
    /// In seconds of the run.
    pub submitted: f64,
    pub completed: f64,
    /// Whether all its tasks ran.
    pub is_whole: bool,
    /// Runs of tasks in order of launch: each run's share of the tasks, and its time against the mean.
    pub shape: Vec<(f64, f64)>,
    /// The shares of the fetched rows by which single tasks stand far above the rest.
    pub hot_shares: Vec<f64>,
}

impl Measured {
    /// The share of a hot key, if the task with this `largest` share of the shuffle stands out. That task has its part of
    /// the other keys too.
    pub fn hot_share(&self, largest: f64) -> Option<f64> {
        let usual = 1.0 / self.tasks as f64;
        Some((largest - usual) / (1.0 - usual)).filter(|share| *share > 0.5 * usual && self.tasks > 1)
    }

    pub fn of(run: &Run, stages: &[&Stage]) -> Measured {
        let mut tasks: Vec<&Task> = stages.iter().flat_map(|stage| stage.successes()).collect();
        tasks.sort_by_key(|task| task.launched);
        let sum = |amount: fn(&Task) -> u64| tasks.iter().map(|task| amount(task) as f64).sum::<f64>();
        let most = |amount: fn(&Task) -> u64| tasks.iter().map(|task| amount(task)).max().unwrap_or(0) as f64;
        let busy = tasks.iter().filter(|task| task.input_rows.0 > 0 || task.shuffle_read_rows.0 > 0).count();
        Measured {
            ids: stages.iter().map(|stage| stage.id).collect(),
            parents: stages.iter().flat_map(|stage| stage.parents.clone()).collect(),
            tasks: tasks.len().max(1) as u64,
            busy_tasks: if busy == 0 { tasks.len().max(1) } else { busy } as u64,
            run_s: sum(|task| task.run_ms.into()) / 1000.0,
            waiting_s: sum(|task| {
                u64::from(task.run_ms)
                    .saturating_sub([task.cpu_ms, task.gc_ms, task.fetch_wait_ms].map(u64::from).iter().sum())
            }) / 1000.0,
            worker: run
                .workers
                .iter()
                .filter(|peak| stages.iter().any(|stage| stage.id == peak.stage))
                .max_by_key(|peak| peak.resident)
                .copied(),
            launch_s: sum(|task| task.duration_ms.saturating_sub(task.run_ms).into()) / 1000.0,
            input_rows: sum(|task| task.input_rows.0),
            input_bytes: sum(|task| task.input_bytes.0),
            fetched_rows: sum(|task| task.shuffle_read_rows.0),
            fetched_bytes: sum(|task| task.shuffle_read_bytes.0),
            most_fetched_rows: most(|task| task.shuffle_read_rows.0),
            most_fetched_bytes: most(|task| task.shuffle_read_bytes.0),
            shuffled_rows: sum(|task| task.shuffle_write_rows.0),
            shuffled_bytes: sum(|task| task.shuffle_write_bytes.0),
            spilled_bytes: sum(|task| task.disk_spill_bytes.0),
            peak_bytes: most(|task| task.peak_memory.0),
            result_bytes: sum(|task| task.result_bytes.0),
            least_result_bytes: tasks.iter().map(|task| task.result_bytes.0).min().unwrap_or(0) as f64,
            submitted: stages.iter().map(|stage| run.elapsed(stage.submitted).seconds()).fold(f64::MAX, f64::min),
            completed: stages.iter().map(|stage| run.elapsed(run.end_of(stage)).seconds()).fold(0.0, f64::max),
            is_whole: stages.last().is_some_and(|stage| stage.error.is_none() && stage.completed.is_some())
                && tasks.len() as f64
                    >= 0.9 * stages.iter().map(|stage| f64::from(stage.planned_tasks)).fold(0.0, f64::max),
            shape: shape(&tasks),
            hot_shares: hot_shares(&tasks),
        }
    }
}

/// Averages neighbours, but keeps each straggler apart.
fn shape(tasks: &[&Task]) -> Vec<(f64, f64)> {
    let count = tasks.len() as f64;
    let mean = tasks.iter().map(|task| f64::from(task.run_ms)).sum::<f64>().max(1.0) / count;
    let mut sorted: Vec<u32> = tasks.iter().map(|task| task.run_ms).collect();
    sorted.sort_unstable();
    let long =
        sorted.get(sorted.len().saturating_sub(SHAPE_POINTS / 2)).map_or(0.0, |ms| f64::from(*ms)).max(1.3 * mean);
    let mut shape = Vec::new();
    for chunk in tasks.chunks(tasks.len().div_ceil(SHAPE_POINTS).max(1)) {
        let (stragglers, rest): (Vec<f64>, Vec<f64>) =
            chunk.iter().map(|task| f64::from(task.run_ms)).partition(|ms| *ms > long);
        shape.extend(stragglers.iter().map(|ms| (1.0 / count, ms / mean)));
        shape.extend(
            (!rest.is_empty())
                .then(|| (rest.len() as f64 / count, rest.iter().sum::<f64>() / rest.len() as f64 / mean)),
        );
    }
    shape
}

fn hot_shares(tasks: &[&Task]) -> Vec<f64> {
    let mut rows: Vec<f64> = tasks.iter().map(|task| task.shuffle_read_rows.f64()).filter(|rows| *rows > 0.0).collect();
    rows.sort_by(|a, b| b.total_cmp(a));
    let (Some(median), total @ 10_000.0..) =
        (rows.get(rows.len() / 2).filter(|_| rows.len() >= 4), rows.iter().sum::<f64>())
    else {
        return Vec::new();
    };
    rows.iter()
        .take(8)
        .take_while(|rows| **rows > 2.0 * median)
        .map(|rows| rows / total)
        .filter(|share| *share > 0.02)
        .collect()
}
