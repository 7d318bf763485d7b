use foreshock_types::{Finding, Millis, Operator, Place};

use super::evidence::{Evidence, Staged};
use super::skewed_stage::straggler;

rule! {
    /// Finds a stage that waited for one task which had no more data than the others.
    ///
    /// The cause is then the machine, the storage, or rows that cost more than others, such as long texts under a
    /// regular expression. A JVM's first tasks are always slow, and do not count.
    ///
    /// If the task is a different one in each run, `spark.speculation=true` starts a second copy of it elsewhere. If it
    /// is the same one, look at its rows.
    "slow-task"
}

const SLOW: f64 = 3.0;
/// A task that computes for this share of its time would take as long anywhere.
const BUSY: f64 = 0.7;
/// More than a JVM's first task spends on loading classes and compiling.
const WARM_UP: Millis = Millis(15_000);

/// The stage's window that aggregates a frame again for each row, if it has one.
fn moving_window(evidence: &Evidence, staged: &Staged) -> Option<Place> {
    let query = evidence.run.queries.iter().find(|query| Some(query.id) == staged.stage.query)?;
    let mut found = None;
    query.final_plan().walk(&mut |node| {
        if let Operator::Window { partition, moving_frames, .. } = &node.operator
            && !moving_frames.is_empty()
            && node.stages.contains(&staged.stage.id)
        {
            let keys = Vec::from_iter(partition.iter().map(ToString::to_string)).join(", ");
            let (operator, column) = (Some(node.name.clone()), Some(keys).filter(|keys| !keys.is_empty()));
            found = Some(Place { operator, column, ..staged.summary.place.clone() });
        }
    });
    found
}

pub fn check(evidence: &Evidence) -> Vec<Finding> {
    evidence.by_stage(|staged| {
        let (took, usual) = (staged.summary.longest_task_ms, staged.summary.median_task_ms);
        if took.f64() < SLOW * usual.f64() || took - usual < WARM_UP {
            return None;
        }
        let found = straggler(staged).filter(|found| !found.is_skewed)?;
        let (task, executor) = (found.task, &evidence.run.executors[found.task.executor as usize]);
        let [cpu, gc, fetch] = [task.cpu_ms, task.gc_ms, task.fetch_wait_ms].map(|time| Millis(time.into()));
        let message = format!("one task took {took} against a median of {usual}, with no more data");
        let is_busy = f64::from(task.cpu_ms) >= BUSY * f64::from(task.run_ms);
        let window = moving_window(evidence, staged).filter(|_| is_busy);
        let fix = match (&window, is_busy) {
            (Some(_), _) => {
                "a moving frame costs the square of one key's rows: keep null and hot keys out of the window. With `--profile`, `inspect` names them and tries that"
            }
            (None, true) => "look at its rows, which cost more than the others' do",
            (None, false) => "if it is the same task in each run, look at its rows; if not, set spark.speculation=true",
        };
        let finding = staged.finding(RULE, message, found.cost_ms);
        Some(Finding {
            place: window.unwrap_or(finding.place.clone()),
            details: vec![format!(
                "task {} on executor {} ({}): {cpu} on the CPU, {gc} collecting garbage, {fetch} waiting for shuffle blocks",
                task.index, executor.id, executor.host
            )],
            fix: Some(fix.into()),
            ..finding
        })
    })
}
