//! Settings under which a run passes.

use serde::{Deserialize, Serialize};

use super::{Cost, Interval, Nodes};
use crate::SparkVersion;
use crate::finding::Finding;
use crate::settings::Settings;
use crate::summary::Failure;

/// The result of `tune`.
#[derive(Clone, Debug, Serialize)]
pub struct Tuning {
    /// What to change.
    pub changes: Vec<Change>,
    /// The time under today's settings, once any failure is fixed.
    pub before_s: Interval,
    /// The time under the changed settings.
    pub after_s: Interval,
    /// The share of today's time that the changes save, if the run passes today and they make it faster.
    pub gain: Option<Interval>,
    /// The cost under today's settings, if `--prices` gave prices.
    pub cost_before: Option<Cost>,
    /// The cost under the changed settings, with the nodes to run them on.
    pub cost_after: Option<Cost>,
    /// The failure under today's settings.
    pub failure_before: Option<Failure>,
    /// The failure that no setting within the limits cures.
    pub failure: Option<Failure>,
    /// Whether the pessimistic time meets the deadline, if one was given.
    pub meets_deadline: Option<bool>,
    /// What only a change of code or data helps.
    pub findings: Vec<Finding>,
    /// Time against cost, by the number of executors.
    pub options: Vec<ClusterOption>,
    /// The number of executors beyond which more hardly help.
    pub useful_executors: Option<u32>,
    /// The settings under which dev's sample meets production's plan and memory pressure.
    pub dev_settings: Vec<Change>,
    /// All of the target's settings with the changes applied, under which the run takes `after_s`.
    #[serde(skip)]
    pub settings: Settings,
    /// Those of them that flags or the search gave.
    #[serde(skip)]
    pub chosen: Settings,
    /// Production's release, if it was named.
    #[serde(skip)]
    pub spark_version: Option<SparkVersion>,
    /// What the program sets in its session, which beats any file or flag of Spark's.
    #[serde(skip)]
    pub set_in_code: Vec<(String, String)>,
}

impl Tuning {
    /// The nodes to run on, if they are not today's.
    pub fn new_nodes(&self) -> Option<&Nodes> {
        let today = self.cost_before.as_ref()?.nodes.as_ref();
        self.cost_after.as_ref()?.nodes.as_ref().filter(|nodes| Some(*nodes) != today)
    }
}

/// A setting to change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Its key.
    pub key: String,
    /// Its value today, set or by default.
    pub from: Option<String>,
    /// Its new value.
    pub to: String,
    /// Why.
    pub reason: String,
}

/// One size of cluster.
#[derive(Clone, Debug, Serialize)]
pub struct ClusterOption {
    /// Its executors.
    pub executors: u32,
    /// The nodes that hold them, if `--prices` gave types of node.
    pub nodes: Option<Nodes>,
    /// The median time.
    pub duration_s: f64,
    /// The cores held, times that time.
    pub core_hours: f64,
    /// The cost at the user's prices.
    pub money: Option<f64>,
}
