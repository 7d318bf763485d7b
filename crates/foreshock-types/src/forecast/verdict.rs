//! Whether a run will pass, and what that answer does not know.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Forecast, Interval};

/// An interval whose high end is more than this many times its low end says too little to pass a run on.
const WIDEST_USEFUL_INTERVAL: f64 = 10.0;

/// The answer, best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No failure is foreseen, and nothing unmeasured is known to threaten the run.
    Pass,
    /// Something that was not measured could fail the run, or its time is too wide open, or the self-check failed.
    #[default]
    Unknown,
    /// A failure is more likely than not.
    Fail,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Unknown => "unknown",
            Self::Fail => "fail",
        })
    }
}

/// Something that a forecast had to guess.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unknown {
    /// What is not known, such as `how many values sales.user has`.
    pub subject: String,
    /// The run's time if it comes out well. Null if the run then fails.
    pub low_s: Option<f64>,
    /// The run's time if it comes out badly. Null if the run then fails.
    pub high_s: Option<f64>,
    /// How to find out.
    pub remedy: String,
    /// What could come of it, if that keeps the run from a `pass`. Null if it only widens the interval.
    pub danger: Option<String>,
    /// The dev run's queries that it bears on. Empty if it bears on all.
    pub queries: Vec<u64>,
    /// The rows of the largest input in a dev run that would settle it, if one would.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dev_rows: Option<crate::Rows>,
}

impl Unknown {
    /// Whether it keeps the run from a `pass`.
    pub fn is_decisive(&self) -> bool {
        self.danger.is_some()
    }

    /// Its high time over its low time, which is infinite where an end fails.
    pub fn effect(&self) -> f64 {
        self.low_s.zip(self.high_s).map_or(f64::INFINITY, |(low, high)| high / low.max(1e-9))
    }
}

/// How well the model's rules explain the dev run, before they are fitted to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SelfCheck {
    /// The operators whose rows were estimated from their inputs' real rows.
    pub operators: u32,
    /// Those of them that came within two times of dev's count.
    pub within_two_times: u32,
    /// The one that missed most, unless all came within two times.
    pub worst: Option<OperatorMiss>,
    /// How many times the largest dev run's shuffle or task time differs from what the smaller runs foretell. Null
    /// without runs of two sizes.
    pub next_size_miss: Option<f64>,
    /// False if the model cannot account for the dev run. `unknowns` then says how.
    pub passed: bool,
}

/// An operator whose rows in dev were misjudged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OperatorMiss {
    /// What it does.
    pub label: String,
    /// The larger of estimate and count, over the smaller.
    pub times: f64,
}

impl Forecast {
    /// Gives the verdict that its failure, unknowns and interval call for, and puts the largest unknown first.
    pub fn settle(&mut self) {
        self.unknowns.sort_by(|a, b| b.effect().total_cmp(&a.effect()));
        let Interval { p10, p90, .. } = self.quantities.duration_s;
        let is_wide = p90 > WIDEST_USEFUL_INTERVAL * p10;
        if let Some(widest) = self.unknowns.iter_mut().find(|unknown| is_wide && unknown.effect().is_finite()) {
            widest.danger.get_or_insert_with(|| "it leaves the time open by more than ten times".into());
        }
        self.unknowns.sort_by_key(|unknown| !unknown.is_decisive());
        if let Some(largest) = self.unknowns.first() {
            self.narrow_with = Some(largest.remedy.clone());
        }
        self.verdict = match () {
            () if self.failure.is_some() => Verdict::Fail,
            () if is_wide || self.unknowns.iter().any(Unknown::is_decisive) => Verdict::Unknown,
            () => Verdict::Pass,
        };
    }
}
