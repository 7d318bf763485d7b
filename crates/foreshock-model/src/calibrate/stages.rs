//! Holds each of dev's stages against the model's account of it.

use super::{Recording, laws};
use crate::defaults::{LEAST_COMPRESSED_ROWS, LEAST_UNEVEN_RUN_S, LEAST_UNEVEN_TASKS, TASK_RESULT_BYTES};
use crate::execution::Tasks;
use crate::identity::Id;
use crate::ir::Measured;
use crate::prices::{Sample, Seconds, fit_rates};
use crate::stages::{DevStage, Sink, Stage};

/// One for each stage of the first run. Each run comes with the slowness of its machine.
pub fn dev_stages(runs: &[(&Recording, f64)]) -> Vec<DevStage> {
    let (reference, slowness) = runs[0];
    let stages = &reference.stages;
    let dev_stage = |(index, stage): (usize, &Stage)| {
        let occurrence = stages[..index].iter().filter(|other| other.key == stage.key).count();
        let same = runs.iter().filter_map(|(run, slowness)| {
            let same = run.stages.iter().filter(|other| other.key == stage.key).nth(occurrence)?;
            let measured = same.measured.as_ref().filter(|measured| measured.is_whole)?;
            let running_s = measured.run_s - warming_s(same, measured, &run.platform);
            Some(((same, measured), Sample { prior: Seconds::of(&same.work()), measured: running_s / slowness }))
        });
        let (same, mut samples): (Vec<_>, Vec<_>) = same.unzip();
        let time_power = laws::time_power(&same);
        samples.truncate(if time_power > 1.0 { 1 } else { samples.len() });
        let prior = Seconds::of(&stage.work());
        let measured = stage.measured.as_ref();
        let rates = fit_rates(&samples);
        let step = &reference.program.steps[stage.step];
        let of_step = &stages[stages.partition_point(|other| other.step < stage.step)
            ..stages.partition_point(|other| other.step <= stage.step)];
        let delay = measured.map_or(0.0, |measured| {
            let ends = of_step.iter().filter_map(|other| other.measured.as_ref()).map(|other| other.completed);
            measured.submitted - ends.filter(|end| *end <= measured.submitted).fold(step.start, f64::max)
        });
        let whole = measured.filter(|measured| measured.is_whole && stage.code.is_none());
        let (shuffle_ratio, shuffle_weight) = whole.map_or((1.0, 0.0), |measured| shuffle_ratio(stage, measured));
        DevStage {
            key: stage.key,
            step: stage.step,
            signatures: stage.signatures.clone(),
            skipped: measured.is_none()
                && reference.summary.failure.is_none()
                && step.query.as_ref().is_none_or(|query| query.succeeded && !query.was_emptied)
                && stage.tasks.iter().any(Tasks::is_busy),
            launch_ratio: measured
                .filter(|measured| measured.is_whole)
                .map_or(1.0, |measured| measured.launch_s / slowness / prior.launch),
            shuffle_ratio,
            shuffle_weight,
            results: whole.and_then(|measured| results(stage, measured)),
            delay,
            driver_before: stage.driver_before,
            driver_after: stage.driver_after,
            tasks_by_rule: stage.tasks_by_rule,
            shows_shape: measured.is_some_and(|measured| {
                let is_mostly_work =
                    rates.growing_seconds(&prior) > 3.0 * prior.fixed * rates.fixed.min(1.0) || stage.code.is_some();
                measured.tasks >= LEAST_UNEVEN_TASKS && measured.run_s >= LEAST_UNEVEN_RUN_S && is_mostly_work
            }),
            rates,
            time_power,
            held: stage.held_by_code(),
            worker: laws::worker(&same),
            waiting_s: measured
                .filter(|measured| measured.is_whole)
                .map_or(0.0, |measured| warming_s(stage, measured, &reference.platform) / slowness),
            measured: stage.measured.clone(),
        }
    };
    stages.iter().enumerate().map(dev_stage).collect()
}

/// While a JVM is young, its code waits for classes and for the cores that its compilers take. Python's time is all
/// waiting, and a plan's warm-up has prices.
fn warming_s(stage: &Stage, measured: &Measured, platform: &crate::platform::Platform) -> f64 {
    let most = crate::defaults::LONGEST_WARMING_S * stage.first_wave(platform) as f64;
    if stage.shape().is_users && !stage.shape().runs_python { measured.waiting_s.min(most) } else { 0.0 }
}

/// Real over modelled, and how much that says of how rows compress. A shuffle that is mostly framing says little.
fn shuffle_ratio(stage: &Stage, measured: &Measured) -> (f64, f64) {
    let modelled = stage.total(|tasks| tasks.shuffled_bytes) - stage.framing_bytes;
    if modelled <= 0.0 || measured.shuffled_rows < 1.0 {
        return (1.0, 0.0);
    }
    let rows = measured.shuffled_rows / stage.total(|tasks| tasks.output_rows);
    let ratio = ((measured.shuffled_bytes - stage.framing_bytes) / modelled / rows).clamp(0.02, 50.0);
    let is_enough = measured.shuffled_rows >= LEAST_COMPRESSED_ROWS;
    (ratio, f64::from(is_enough) * modelled / (modelled + 5.0 * stage.framing_bytes))
}

/// Each task's result also holds its metrics, which must be a small part of it.
fn results(stage: &Stage, measured: &Measured) -> Option<(Id, f64)> {
    let root = stage.nodes.last().filter(|_| matches!(stage.sink, Sink::Driver | Sink::Broadcast))?;
    let (rows, metrics) = (stage.total(|tasks| tasks.output_rows), TASK_RESULT_BYTES * measured.tasks as f64);
    let is_enough = rows >= LEAST_COMPRESSED_ROWS && measured.result_bytes >= 10.0 * metrics;
    is_enough.then(|| (root.op.content, (measured.result_bytes - metrics) / rows / root.output.row_bytes()))
}
