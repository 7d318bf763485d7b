//! A real run, as the model sees it. The passes are run over its own plans with the rows and tasks that it really had.
//! Holding their times against the real ones shows a machine's speed and each stage's rate.

mod hot_keys;
mod planned;
mod speed;
mod stages;
mod versions;

use std::collections::{HashMap, HashSet, VecDeque};

use foreshock_types::contention::Contention;
use foreshock_types::run::EarlierWork;
use foreshock_types::{Run, Summary};

pub use self::stages::dev_stages;
use crate::cost::{Warmth, add_overheads};
use crate::evidence;
use crate::identity::Id;
use crate::ir::{Application, Node, Opaque};
use crate::learned::Learned;
use crate::planner::{DevPlan, canonicalize};
use crate::platform::Platform;
use crate::program::{Program, ending_s};
use crate::request::Reading;
use crate::schedule::Arrival;
use crate::stages::{Builder, Guide, Pairing, Stage};

#[derive(Clone, Debug)]
pub struct Recording {
    pub name: String,
    /// Whether its queries were only planned. Its tables are then production's, and nothing of it is measured.
    pub is_planned: bool,
    pub summary: Summary,
    pub platform: Platform,
    pub arrivals: Vec<Arrival>,
    /// Seconds from its start until its context was ready, where the log holds its start.
    pub context_ready: Option<f64>,
    /// Whether its driver did only the usual work before its first stage, whose start so shows the machine's speed.
    pub has_usual_start: bool,
    pub earlier: EarlierWork,
    pub contention: Contention,
    pub program: Program,
    pub learned: Learned,
    /// The model's account of its stages, each beside what it measured.
    pub stages: Vec<Stage>,
}

impl Recording {
    /// `is_profiled` is false for a run on less data than the profile counted, which so gives only its shape.
    pub fn of(run: &Run, reading: &Reading, is_profiled: bool) -> Recording {
        let mut application = Application::of(run, reading, is_profiled);
        run.planned.iter().for_each(|planned| application.size_from(planned));
        let known = evidence::columns(&application);
        Recording::knowing(run, application, known)
    }

    /// `known` is what was discovered of its columns.
    pub fn knowing(run: &Run, application: Application, known: Learned) -> Recording {
        let (mut learned, _) = evidence::learn(&application, known);
        if run.planned.is_some() {
            return Recording::of_plans(run, application, learned);
        }
        let Application { mut steps, tables, main_loop } = application;
        let (platform, summary) = (Platform::of_run(run), Summary::of(run));

        let mut builder = Builder::new(&platform, tables.clone(), Guide::Run(Pairing { run, unclaimed: Vec::new() }));
        let (mut plans, mut hot_shares) = (Vec::new(), Vec::new());
        for (index, step) in steps.iter_mut().enumerate() {
            builder.begin_step(index, index);
            builder.guide =
                Guide::Run(Pairing { run, unclaimed: step.stages.iter().map(|stage| &run.stages[*stage]).collect() });
            let first = builder.stages.len();
            plans.push(step.query.as_ref().map(|query| {
                let rules = platform.rules(&query.settings);
                let planned = evidence::replay(&query.planned, builder.tables(), &learned);
                let mut ran = evidence::replay(&query.ran, builder.tables(), &learned);
                let plan = DevPlan::of(&planned, builder.tables(), rules, query.hints.as_deref());
                canonicalize(&mut ran);
                builder.query(query, &ran, rules);
                hot_shares.extend(hot_keys::shown(&ran, &builder.stages[first..]));
                plan
            }));
            // What ran of a plan that proved empty is in that plan still.
            if step.query.as_ref().is_some_and(|query| query.was_emptied || step.stages.is_empty()) {
                continue;
            }
            // A plan that explains none of its query's stages is no guide to them.
            if builder.stages[first..].iter().all(|stage| stage.measured.is_none()) {
                builder.forget_from(first);
                step.query = None;
            }
            let Guide::Run(pairing) = &builder.guide else { continue };
            let is_left =
                |index: &&usize| pairing.unclaimed.iter().any(|stage| std::ptr::eq(*stage, &run.stages[**index]));
            let describe = |index: &usize| {
                let summary = &summary.stages[*index];
                Opaque::of(
                    run,
                    &run.stages[*index],
                    &summary.label,
                    &summary.place,
                    step.paths.get(index).copied(),
                    &tables,
                )
            };
            step.opaque = step.stages.iter().filter(is_left).map(describe).collect();
            step.opaque.iter().for_each(|opaque| builder.opaque(opaque, &tables));
        }
        let mut stages = builder.stages;
        add_overheads(&mut stages, &platform, Warmth::after(&run.earlier, &platform));
        learned.hot_shares.extend(hot_shares);
        let ready = run.executors.iter().map(|executor| executor.added.since(run.start).seconds()).reduce(f64::min);
        Recording {
            name: run.name.clone(),
            is_planned: false,
            arrivals: Arrival::of_run(run),
            context_ready: ready.filter(|_| run.selected.is_none()),
            has_usual_start: true,
            earlier: run.earlier,
            contention: Contention::of(run),
            learned,
            program: Program {
                ending_s: ending_s(&steps, summary.duration_ms.seconds()),
                steps,
                plans,
                tables,
                main_loop,
            },
            summary,
            platform,
            stages,
        }
    }

    pub fn duration(&self) -> f64 {
        self.summary.duration_ms.seconds()
    }

    /// What it learned, for use with the plans of `other`, which is another run of the same pipeline.
    pub fn learned_for(&self, other: &Recording) -> Learned {
        let mut theirs: HashMap<Id, VecDeque<Id>> = HashMap::new();
        other
            .program
            .operators()
            .iter()
            .for_each(|node| theirs.entry(node.op.signature).or_default().push_back(node.op.identity));
        let pair = |node: &Node| Some((node.op.identity, theirs.get_mut(&node.op.signature)?.pop_front()?));
        self.learned.renamed(&self.program.operators().into_iter().filter_map(pair).collect())
    }

    /// The signatures of what sets one pipeline apart from another.
    pub fn landmarks(&self) -> HashSet<Id> {
        let operators =
            self.program.operators().into_iter().filter(|node| node.is_landmark()).map(|node| node.op.signature);
        let mut landmarks: HashSet<Id> = operators.collect();
        if landmarks.is_empty() {
            landmarks.extend(self.stages.iter().map(|stage| stage.key));
        }
        landmarks
    }
}

/// Whether two runs are of one pipeline. Either may have stopped early, or have done more.
pub fn are_alike(a: &HashSet<Id>, b: &HashSet<Id>) -> bool {
    a.intersection(b).count() as f64 > crate::defaults::ALIKE_SHARE * a.len().min(b.len()) as f64
}
