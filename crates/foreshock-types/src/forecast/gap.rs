//! The difference in time between two runs, by cause.

use serde::Serialize;

use crate::summary::Failure;

/// The result of `compare`.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    /// The first run's time.
    pub first_s: f64,
    /// The second run's time.
    pub second_s: f64,
    /// The second less the first.
    pub gap_s: f64,
    /// Whether two identical runs can differ by as much.
    pub within_noise: bool,
    /// The shares, which sum to the gap.
    pub causes: Causes,
    /// What differs, for each cause, in words for the user.
    pub evidence: Vec<(&'static str, String)>,
    /// The stages behind the shares, by their run time.
    pub stages: Vec<StageGap>,
    /// The first real cause, if the second run failed.
    pub failure: Option<Failure>,
}

/// Seconds by cause.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Causes {
    /// More rows.
    pub volume_s: f64,
    /// Hot keys, and other selectivities and cardinalities.
    pub shape_s: f64,
    /// Neighbours, and executors that came late or not at all.
    pub contention_s: f64,
    /// The cluster's size, and every other setting.
    pub settings_s: f64,
    /// A change of the code: what the others leave, where the plans differ.
    pub code_s: f64,
    /// What the model does not account for.
    pub unexplained_s: f64,
}

/// How one stage differs.
#[derive(Clone, Debug, Serialize)]
pub struct StageGap {
    /// What it does.
    pub label: String,
    /// Its tasks' run time in the first run, unless only the second ran it.
    pub first_run_time_s: Option<f64>,
    /// Its tasks' run time in the second.
    pub second_run_time_s: f64,
    /// The cause that changes it most.
    pub main_cause: Option<&'static str>,
}
