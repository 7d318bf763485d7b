//! Splits a stage's task time among its operators. What is left over is warm-up, and what any task costs.

use std::collections::BTreeMap;

use foreshock_types::Expr;
use foreshock_types::plan::Operator;

use super::Timed;
use crate::execution::Tasks;
use crate::functions::is_udf;
use crate::identity::Id;
use crate::ir::{Measured, Node};
use crate::prices::Seconds;
use crate::stages::Stage;

/// A real stage may take this many times its priced time for no reason of its own.
const USUAL_EXCESS: f64 = 1.5;

/// What an operator takes in a stage.
#[derive(Clone, Copy, Debug, Default)]
pub struct Used {
    /// Of all the tasks.
    pub seconds: f64,
    /// In the task that needs most.
    pub bytes: f64,
}

/// By operators' identities.
#[derive(Clone, Debug, Default)]
pub struct Spending(pub BTreeMap<Id, Used>);

/// Whether its cost follows what the rows hold, which no count shows.
fn is_open_ended(node: &Node) -> bool {
    let mut calls_code = false;
    let mut note = |part: &Expr| {
        calls_code |= matches!(part, Expr::Call(name, _) if is_udf(name) || name.contains("regexp") || name == "rlike")
    };
    node.operator().evaluated().into_iter().for_each(|expr| expr.walk(&mut note));
    match node.operator() {
        Operator::Window { moving_frames, .. } => !moving_frames.is_empty(),
        Operator::Join(join) => join.condition.is_some(),
        Operator::Python { .. } => false,
        other => calls_code || *other == Operator::JvmCode,
    }
}

impl Spending {
    /// Of so many like `tasks`, at the `rates` of [`Timed`].
    pub fn of_tasks<'a>(tasks: impl IntoIterator<Item = (&'a Tasks, f64)>, rates: [f64; 3]) -> Spending {
        let mut spending = Spending::default();
        for (tasks, count) in tasks {
            // A cluster's prices were laid over the work after the operators had done it.
            let (all, own) = (Seconds::of(&tasks.work), tasks.operators.iter().map(|own| own.seconds));
            let (growing, opaque) = own.fold((1e-12, 1e-12), |sum, own| (sum.0 + own.growing, sum.1 + own.opaque));
            for spent in &tasks.operators {
                let Seconds { growing: own_growing, opaque: own_opaque, fixed, .. } = spent.seconds;
                let seconds = rates[0] * all.growing * own_growing / growing
                    + rates[1] * all.opaque * own_opaque / opaque
                    + rates[2] * fixed;
                let used = spending.0.entry(spent.operator).or_default();
                *used = Used {
                    seconds: used.seconds + seconds * count * tasks.unevenness,
                    bytes: used.bytes.max(spent.bytes),
                };
            }
        }
        spending
    }

    pub fn foreseen(stage: &Stage, timed: &Timed) -> Spending {
        Spending::of_tasks(stage.tasks.iter().map(|tasks| (tasks, tasks.count as f64)), timed.rates)
    }

    /// Spark times few operators. So Python has what the JVM spent waiting, the rest goes by the prices on a machine of
    /// this `slowness`, and what is far beyond those goes to the operators whose cost the counts do not settle.
    pub fn measured(stage: &Stage, measured: &Measured, slowness: f64) -> Spending {
        let mut spending =
            Spending::of_tasks(stage.tasks.iter().map(|tasks| (tasks, tasks.count as f64)), [slowness; 3]);
        let ids = |test: fn(&Node) -> bool| {
            Vec::from_iter(stage.nodes.iter().filter(|node| test(node)).map(|node| node.op.identity))
        };
        let (python, open) = (ids(|node| matches!(node.operator(), Operator::Python { .. })), ids(is_open_ended));
        let priced = Seconds::of(&stage.work()).running() * slowness - spending.seconds(&python);
        let in_python = if python.is_empty() { 0.0 } else { measured.waiting_s };
        let in_jvm = measured.run_s - in_python;
        let excess = if open.is_empty() { 0.0 } else { (in_jvm - USUAL_EXCESS * priced).max(0.0) };
        let [of_python, of_open] =
            [(in_python, &python), (excess, &open)].map(|(seconds, ids)| seconds / spending.seconds(ids).max(1e-12));
        let of_memory = measured.peak_bytes / stage.most(|tasks| tasks.peak_bytes).max(1.0);
        for (id, used) in &mut spending.0 {
            let of_jvm = (in_jvm - excess) / priced.max(1e-12) + if open.contains(id) { of_open } else { 0.0 };
            *used = Used {
                seconds: used.seconds * if python.contains(id) { of_python } else { of_jvm },
                bytes: used.bytes * of_memory,
            };
        }
        spending
    }

    pub fn seconds(&self, operators: &[Id]) -> f64 {
        self.0.iter().filter(|(id, _)| operators.contains(id)).map(|(_, used)| used.seconds).sum()
    }

    /// The one of `nodes` that takes most, with its seconds.
    pub fn most<'a>(&self, nodes: &'a [Node]) -> Option<(&'a Node, f64)> {
        nodes
            .iter()
            .filter_map(|node| Some((node, self.0.get(&node.op.identity)?.seconds)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }
}
