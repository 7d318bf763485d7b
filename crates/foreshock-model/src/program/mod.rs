//! What is simulated: an application's steps and their data sets. A run shows one, a change of code makes one of two
//! runs', and other dates or a fix alter one.

mod days;

pub use self::days::{RunDays, Window};
use crate::ir::{Loop, Node, Step, Tables};
use crate::planner::DevPlan;

#[derive(Clone, Debug)]
pub struct Program {
    pub steps: Vec<Step>,
    /// For each step that is a query.
    pub plans: Vec<Option<DevPlan>>,
    pub tables: Tables,
    pub main_loop: Option<Loop>,
    /// The driver's seconds after the last step.
    pub ending_s: f64,
}

impl Program {
    /// Its operators as planned, each parent before its children.
    pub fn operators(&self) -> Vec<&Node> {
        let mut nodes = Vec::new();
        let queries = self.steps.iter().filter_map(|step| step.query.as_ref());
        queries.for_each(|query| query.planned.walk(&mut |node| nodes.push(node)));
        nodes
    }

    /// The same, with each operator replaced by what `make` makes of it, after its inputs. An operator that is only
    /// altered keeps its identity, and so what was learned of it.
    pub fn rebuilt(&self, mut make: impl FnMut(Node) -> Node) -> Program {
        let mut program = self.clone();
        let queries = program.steps.iter_mut().filter_map(|step| step.query.as_mut());
        queries.for_each(|query| query.planned = query.planned.rebuilt(&mut make));
        program
    }
}

/// The driver's seconds after the last of `steps`, in a run of `duration_s`.
pub fn ending_s(steps: &[Step], duration_s: f64) -> f64 {
    duration_s - steps.iter().map(|step| step.end).fold(0.0, f64::max)
}
