//! What a fresh JVM pays: classes to load the first time that it runs a kind of operator, and slow code until the JIT
//! compiler has caught up.

use crate::defaults::{ROWS_TO_COMPILE, RUNS_TO_COMPILE, UNKNOWN_WARMTH};
use crate::platform::Platform;
use crate::prices::PRIORS;
use crate::stages::Stage;
use crate::work::{Amounts, Work};
use foreshock_types::run::EarlierWork;

/// Code that is loaded and compiled together, and the work that counts the rows through it.
const FAMILIES: [(Option<Work>, Work, &[Work]); 10] = [
    (Some(Work::LoadScan), Work::CompileScan, &[Work::ScanRow]),
    (Some(Work::LoadText), Work::CompileText, &[Work::LineRow]),
    (Some(Work::LoadShuffle), Work::CompileShuffle, &[Work::ShuffleRow]),
    (Some(Work::LoadFetch), Work::CompileFetch, &[Work::FetchRow]),
    (Some(Work::LoadAggregate), Work::CompileAggregate, &[Work::HashRow, Work::SortedRow, Work::ObjectRow]),
    (Some(Work::LoadSort), Work::CompileSort, &[Work::SortRow]),
    (Some(Work::LoadJoin), Work::CompileJoin, &[Work::ProbeRow, Work::WideProbeRow, Work::MergeRow, Work::WindowRow]),
    (Some(Work::LoadWrite), Work::CompileWrite, &[Work::WriteRow]),
    (Some(Work::LoadPython), Work::CompilePython, &[Work::PickledRow, Work::ArrowRow, Work::RddRow]),
    (
        None,
        Work::CompileExpression,
        &[
            Work::Regex,
            Work::Format,
            Work::Json,
            Work::Digest,
            Work::ParseDecimal,
            Work::WideDecimal,
            Work::CaseCall,
            Work::Calendar,
        ],
    ),
];

/// Code that runs once for each task, file or block, and the extra work while that code is cold.
const PATHS: [(Work, &[Work]); 3] = [
    (Work::Task, &[Work::ColdTask, Work::LaunchCold]),
    (Work::FileOpen, &[Work::ColdFile]),
    (Work::ShuffleBlock, &[Work::ColdBlock]),
];

/// What each executor's JVM has run before the first stage.
#[derive(Clone, Copy, Default)]
pub struct Warmth {
    tasks: f64,
    rows: f64,
}

impl Warmth {
    pub fn after(earlier: &EarlierWork, platform: &Platform) -> Warmth {
        let (tasks, rows) = if earlier.unlogged && platform.local { UNKNOWN_WARMTH } else { (0.0, 0.0) };
        let executors = f64::from(platform.executors);
        Warmth { tasks: tasks + earlier.tasks as f64 / executors, rows: rows + earlier.rows.f64() / executors }
    }

    /// An application starts cold, however warm dev's JVM was. A part of one comes after the same work, grown.
    pub fn in_production(earlier: &EarlierWork, dev: &Platform, platform: &Platform, growth: f64) -> Warmth {
        let rows = earlier.rows.f64() * growth / f64::from(platform.executors);
        Warmth { tasks: earlier.tasks as f64 / f64::from(dev.slots()) * f64::from(platform.cores), rows }
    }
}

/// How much of the compiling is over once an executor has seen this many rows.
fn compiled(rows: f64) -> f64 {
    rows / (rows + ROWS_TO_COMPILE)
}

/// Fills in each stage's warm-up, taking the stages in order.
pub fn add(stages: &mut [Stage], platform: &Platform, warmth: Warmth) {
    let warm_executors = f64::from(platform.executors) * warmth.tasks / (warmth.tasks + RUNS_TO_COMPILE[0]);
    // For each family, the executors that have loaded it and the rows that each has seen.
    let mut warmed = [(warm_executors, warmth.rows / 2.0); FAMILIES.len()];
    let (mut started, mut ran_sql) = (warm_executors, warm_executors);
    let mut runs = RUNS_TO_COMPILE.map(|half| half * warmth.tasks / RUNS_TO_COMPILE[0]);
    for stage in stages {
        let (work, first_wave) = (stage.work(), stage.first_wave(platform) as f64);
        let executors = first_wave.min(platform.executors.into()).max(1.0);
        let cold = |loaded: &mut f64| {
            let share = (executors - *loaded).max(0.0) / executors;
            *loaded = loaded.max(executors);
            share * first_wave
        };
        // The compiler's threads take their time from the tasks, unless a core is free.
        let is_crowded = stage.is_crowded(platform);
        let sharing = (stage.busy_tasks() as f64 / executors).clamp(1.0, platform.cores.into()).sqrt();
        let compilers = executors * sharing * if is_crowded { 1.0 } else { PRIORS.compiling_on_a_free_core };
        let mut extra = Amounts::default();
        let mut most_rows: f64 = 0.0;
        for ((load, compile, counters), (loaded, seen)) in FAMILIES.iter().zip(&mut warmed) {
            let rows = counters.iter().map(|counter| work[*counter]).fold(0.0, f64::max) / executors;
            if rows > 0.0 {
                load.iter().for_each(|load| extra[*load] += cold(loaded));
                extra[*compile] += compilers * (compiled(*seen + rows) - compiled(*seen));
                *seen += rows;
                most_rows = most_rows.max(rows);
            }
        }
        let first_ever = cold(&mut started);
        extra[Work::LoadOther] = first_ever;
        if stage.code.is_none() || stage.shape().is_users && !stage.shape().is_warm && !stage.shape().runs_python {
            // Each stage has generated code of its own, or the user's.
            extra[Work::LoadStage] = first_wave;
            extra[Work::CompileStage] = compilers * compiled(most_rows);
        }
        // In local mode, planning has loaded most of Spark SQL already.
        if !platform.local {
            let first_sql = if stage.code.is_some() { 0.0 } else { cold(&mut ran_sql) };
            extra[Work::LoadRemote] = first_sql;
            extra[Work::LaunchRemote] = first_sql + 0.5 * first_ever;
            extra[Work::LaunchStage] = first_wave;
        }
        stage.warm_up = extra;
        for (((counter, extras), half), done) in PATHS.iter().zip(RUNS_TO_COMPILE).zip(&mut runs) {
            // The cold share of a run is half / (half + runs so far), taken over this stage's runs.
            let each = work[*counter] / executors;
            let cold = if each > 0.0 { half * (each / (half + *done)).ln_1p() / each } else { 0.0 };
            *done += each;
            for tasks in &mut stage.tasks {
                let amount = tasks.work[*counter] * cold;
                extras.iter().for_each(|extra| tasks.work[*extra] = amount);
            }
        }
    }
}
