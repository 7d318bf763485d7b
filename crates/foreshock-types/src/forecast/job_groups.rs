//! One row of the table of a log's job groups.

use serde::Serialize;

use super::{Cost, Counts, Forecast, Interval, Quantities, Unknown, Verdict};
use crate::finding::Finding;
use crate::summary::Failure;

/// The main figures of one job group's forecast, each null if there is none.
#[derive(Clone, Debug, Default, Serialize)]
pub struct GroupForecast {
    /// Its `spark.jobGroup.id`.
    pub job_group: String,
    /// Why it could not be forecast.
    pub error: Option<String>,
    /// Whether it will pass. `unknown` if it could not be forecast.
    pub verdict: Verdict,
    /// Its quantities.
    #[serde(flatten)]
    pub quantities: Quantities<Option<Interval>>,
    /// Its counts.
    #[serde(flatten)]
    pub counts: Counts<Option<Interval>>,
    /// What it costs on a cluster of its own, if `--prices` gave prices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// What stops it first.
    pub failure: Option<Failure>,
    /// What was guessed, largest effect first.
    pub unknowns: Vec<Unknown>,
    /// What the user should know, most costly first.
    pub findings: Vec<Finding>,
}

impl GroupForecast {
    /// From a group's forecast, or the reason that it has none.
    pub fn new(job_group: String, forecast: Result<Forecast, String>) -> Self {
        match forecast {
            Ok(Forecast { verdict, quantities, counts, cost, failure, unknowns, findings, .. }) => {
                let quantities = Quantities::from_fn(|place| Some(quantities.into_array()[place]));
                Self { job_group, error: None, verdict, quantities, counts, cost, failure, unknowns, findings }
            }
            Err(error) => Self { job_group, error: Some(error), ..Self::default() },
        }
    }
}
