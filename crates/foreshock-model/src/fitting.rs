//! What the scripts that fit the prices need of the model.

use std::collections::{HashMap, VecDeque};

use crate::calibrate::Recording;
use crate::defaults::FEW_ROWS;
use crate::identity::Id;
use crate::ir::Node;
use crate::model::Model;
use crate::prices::{PRIORS, Seconds};
use crate::request::{Error, Reading, Target, Volume};
use crate::statistics::Subject;
use crate::work::KINDS;
use foreshock_types::{Profile, Run};
use serde_json::{Map, Value, json};

/// A run's start-up, and each of its stages' work beside its measured time.
pub fn measured_work(run: &Run, profile: Option<Profile>) -> Value {
    let pipeline = Recording::of(run, &Reading { dev_profile: profile, keep_limits: true, ..Reading::default() }, true);
    let stages = pipeline.stages.iter().filter_map(|stage| {
        let (measured, work) = (stage.measured.as_ref().filter(|measured| measured.is_whole)?, stage.work());
        let done = KINDS.iter().filter(|(kind, ..)| work[*kind] > 0.0);
        Some(json!({
            "label": stage.label,
            "query": stage.place.query,
            "crowded": stage.is_crowded(&pipeline.platform),
            "run_s": measured.run_s,
            "launch_s": measured.launch_s,
            "prior_s": Seconds::of(&work).running(),
            "shuffle_bytes": [measured.shuffled_bytes, stage.total(|tasks| tasks.shuffled_bytes)],
            "work": done.map(|(kind, name, _)| (name.to_string(), json!(work[*kind]))).collect::<Map<_, _>>(),
        }))
    });
    json!({
        "version": pipeline.platform.conf.version().0,
        "crowding_factors": [PRIORS.working_beside_the_driver, PRIORS.compiling_on_a_free_core],
        "local": pipeline.platform.local,
        "has_sql": !run.queries.is_empty(),
        "executors_s": pipeline.context_ready,
        "first_stage_s": pipeline.program.steps.first().map(|step| step.start),
        "slowness": pipeline.slowness().value,
        "stages": stages.collect::<Vec<_>>(),
    })
}

/// The likeliest run's time and task time, under cluster prices given as in `prices/cluster.json`.
pub fn times_at(model: &Model, volume: &Volume, target: &Target, prices: &Value) -> Result<[f64; 2], Error> {
    let mut scenario = model.scenario(volume, target)?;
    scenario.platform.set_prices(
        serde::Deserialize::deserialize(prices)
            .map_err(|error| Error(format!("the prices cannot be read: {error}")))?,
    );
    let run = model.simulate(&scenario).quantities();
    Ok([run.duration_s, run.executor_run_time_s])
}

/// For each operator whose rows were guessed: the reasons to doubt the guess, and the logarithm of how far it missed
/// `production`, beyond what its largest input had missed already.
pub fn guess_misses(model: &Model, volume: &Volume, production: &Run) -> Result<Vec<Value>, Error> {
    let target = Target { settings: Some(production.environment.settings.clone()), ..Target::default() };
    let run = model.simulate(&model.scenario(volume, &target)?);
    let real = Recording::of(production, &Reading { keep_limits: true, ..Reading::default() }, true);
    let mut waiting: HashMap<Id, VecDeque<&Node>> = HashMap::new();
    real.program.operators().into_iter().for_each(|node| waiting.entry(node.op.signature).or_default().push_back(node));
    let mut misses = Vec::new();
    let mut pair = |node: &Node| {
        let real = waiting.get_mut(&node.op.signature)?.pop_front()?;
        let doubt = run.guesses.get(&Subject::Output(node.op.identity))?.doubt?;
        let off = |real: f64, own: f64| ((real + FEW_ROWS) / (own + FEW_ROWS)).ln();
        let real_input = real.children.iter().filter_map(Node::first_count).reduce(f64::max);
        let input = node.children.iter().map(Node::rows).reduce(f64::max);
        let (miss, inherited) =
            (off(real.op.metrics.rows?, node.rows()), real_input.zip(input).map_or(0.0, |(a, b)| off(a, b)));
        // Groups that have saturated do not follow their input.
        misses.push(json!({ "doubt": doubt, "miss": if (miss - inherited).abs() < miss.abs() { miss - inherited } else { miss } }));
        Some(())
    };
    run.plans().for_each(|(_, plan)| plan.walk(&mut |node| _ = pair(node)));
    Ok(misses)
}
