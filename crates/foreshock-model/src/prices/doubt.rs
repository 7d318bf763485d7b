//! How far an operator's rows, and a run's time, may be from their estimates.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// What kind of rule gave the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guessed {
    Share,
    Matches,
    Groups,
}

/// The reasons to doubt an estimate, each as a logarithm.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Doubt {
    pub kind: Guessed,
    /// Whether production's own profile describes what the rule needs.
    pub is_profiled: bool,
    /// What chance, or having no count at all, leaves open in dev's count.
    pub chance: f64,
    /// Production's input over dev's.
    pub distance: f64,
    /// The rule's miss on dev, before it was corrected.
    pub miss: f64,
    /// How far the estimate is from giving as many rows for each row as dev did.
    pub departure: f64,
}

/// The weights of the distance, the miss and the departure, as `benchmarks/accuracy/doubts.py` fits them.
#[derive(Deserialize)]
struct Weights {
    profiled: [f64; 3],
    unprofiled: [f64; 3],
}

static WEIGHTS: LazyLock<BTreeMap<Guessed, Weights>> =
    LazyLock::new(|| serde_json::from_str(include_str!("doubts.json")).expect("every forecast reads them"));

/// Standard deviations of the logarithm of a run's time, beyond all that has a name, as `intervals.py` fits them.
#[derive(Deserialize)]
pub struct Spreads {
    pub host: f64,
    pub cluster: f64,
    /// What a cluster adds for a run so short that it only waits.
    pub waiting: f64,
}

pub static SPREADS: LazyLock<Spreads> =
    LazyLock::new(|| serde_json::from_str(include_str!("spreads.json")).expect("every forecast reads them"));

impl Doubt {
    /// The logarithm of the rows' 90th percentile over their median.
    pub fn spread(&self) -> f64 {
        let weights = &WEIGHTS[&self.kind];
        let [distance, miss, departure] = if self.is_profiled { weights.profiled } else { weights.unprofiled };
        self.chance.hypot(distance * self.distance).hypot(miss * self.miss).hypot(departure * self.departure)
    }
}
