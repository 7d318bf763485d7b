//! Fits how code grows, from the same stage in runs of two sizes. Counts have no noise, so two points fit them. Times
//! do, and so show only a growth that is far beyond the rows'.

use super::Recording;
use crate::defaults::{LEAST_GROWTH_OF_A_LAW, LEAST_METERED_BYTES, MOST_POWER, TASK_RESULT_BYTES};
use crate::ir::{Code, Law, Measured};
use crate::program::Program;
use crate::stages::{Stage, Worker};

/// A power this near to 0 or to 1 is that.
const NEAR: f64 = 0.08;
/// A stage that is shorter in the larger run shows no power.
const LEAST_SECONDS: f64 = 2.0;

fn all_code(program: &Program) -> impl Iterator<Item = &Code> {
    program.steps.iter().flat_map(|step| &step.code)
}

/// Of an amount that grew by `ratio` while its input did by `growth`. What has an overhead is a line, and a count a power.
fn fitted(ratio: f64, growth: f64, has_overhead: bool) -> Option<Law> {
    let power = Some(ratio.ln() / growth.ln())
        .filter(|power| power.is_finite() && growth.max(growth.recip()) >= LEAST_GROWTH_OF_A_LAW)?;
    Some(match power {
        ..NEAR => Law::CONSTANT,
        _ if (power - 1.0).abs() < NEAR => Law::LINEAR,
        ..1.0 if has_overhead => Law { fixed: (growth / ratio - 1.0) / (growth - 1.0), ..Law::LINEAR },
        _ => Law { power: power.min(MOST_POWER), ..Law::LINEAR },
    })
}

/// The largest run's program, with the laws that the next run gives its code.
pub fn with_laws(largest: &Recording, others: &[Recording]) -> Program {
    let mut program = largest.program.clone();
    let mut theirs = Vec::from_iter(others.first().into_iter().flat_map(|other| all_code(&other.program)));
    for code in program.steps.iter_mut().flat_map(|step| &mut step.code) {
        let Some(other) = theirs.iter().position(|other| other.key == code.key).map(|place| theirs.remove(place))
        else {
            continue;
        };
        let growth = code.task_input() / other.task_input();
        let ratio = |amount: fn(&Measured) -> f64| {
            (amount(&code.measured) / code.measured.tasks as f64)
                / (amount(&other.measured) / other.measured.tasks as f64)
        };
        let shuffled = match code.shape.runs_python {
            true => fitted(ratio(|own| own.shuffled_bytes), growth, !code.shape.combines),
            false => fitted(ratio(|own| own.shuffled_rows), growth, false),
        };
        let results = fitted(
            ratio(|own| {
                (own.result_bytes - own.tasks as f64 * TASK_RESULT_BYTES).max(own.tasks as f64 * TASK_RESULT_BYTES)
            }),
            growth,
            true,
        );
        (code.shuffled, code.results) =
            (shuffled.unwrap_or(code.shuffled), results.filter(|_| code.shape.is_users).unwrap_or(code.results));
    }
    program
}

/// `runs` are one stage in each run, the largest first.
pub(super) fn worker(runs: &[(&Stage, &Measured)]) -> Option<Worker> {
    let (stage, measured) = runs.first()?;
    let (peak, held) = (measured.worker?, stage.held_by_code());
    let smaller =
        runs.iter().filter_map(|(stage, measured)| Some((stage.held_by_code(), measured.worker?.resident.f64())));
    let smaller = smaller.filter(|(other, _)| held >= LEAST_GROWTH_OF_A_LAW * other).max_by(|a, b| a.0.total_cmp(&b.0));
    let each = smaller.map(|(other, resident)| {
        let grown = peak.resident.f64() - resident;
        [if grown < LEAST_METERED_BYTES { 0.0 } else { grown }, grown.max(LEAST_METERED_BYTES)]
            .map(|bytes| bytes / (held - other))
    });
    Some(Worker { peak, held, each })
}

/// The power of a task's rows by which the time of the user's code grows.
pub(super) fn time_power(runs: &[(&Stage, &Measured)]) -> f64 {
    let [(stage, large), (other, small), ..] = runs else { return 1.0 };
    let each = |measured: &Measured| measured.run_s / measured.busy_tasks as f64;
    let growth = stage.held_by_code() / other.held_by_code();
    let power = (each(large) / each(small)).ln() / growth.ln();
    // Warm-up only hides a power, so what shows is its least.
    let shows = growth >= LEAST_GROWTH_OF_A_LAW && large.run_s >= LEAST_SECONDS && power > 1.0 + 2.0 * NEAR;
    if shows && (stage.total(|tasks| tasks.work[crate::work::Work::PythonTask]) > 0.0 || stage.code.is_some()) {
        power.min(MOST_POWER)
    } else {
        1.0
    }
}
