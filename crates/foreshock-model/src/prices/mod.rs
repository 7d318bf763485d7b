//! What each kind of work costs, and how far a measured time moves that.

mod cluster;
mod doubt;
mod rates;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub use self::cluster::{CLUSTER, ClusterPrices};
pub use self::doubt::{Doubt, Guessed, SPREADS};
pub use self::rates::{Estimate, Rates, Sample, fit_rates, pool};
use crate::work::{Amounts, KINDS, Part, Work};

/// What `benchmarks/accuracy/fit.py` fits.
#[derive(Deserialize)]
pub struct Priors {
    /// The factor on all work while executors fill the cores of the driver's own host.
    pub working_beside_the_driver: f64,
    /// The share of the compiling that still costs the tasks time while a core is free.
    pub compiling_on_a_free_core: f64,
    /// By Spark's major version.
    pub start_up: BTreeMap<u16, StartUp>,
    nanoseconds: BTreeMap<String, f64>,
}

/// Seconds from an application's start.
#[derive(Clone, Copy, Deserialize)]
pub struct StartUp {
    /// In local mode, until the context is ready.
    pub context: f64,
    /// In local mode, until a SQL job's first stage.
    pub first_stage: f64,
    /// On a standalone cluster with free workers, until executors register.
    pub executors: f64,
    /// How much later the first stage comes there than in local mode.
    pub cluster_delay: f64,
}

pub static PRIORS: LazyLock<Priors> =
    LazyLock::new(|| serde_json::from_str(include_str!("priors.json")).expect("a test reads the priors"));

/// What `benchmarks/accuracy/intervals.py` fits, for production on one host.
#[derive(Deserialize)]
pub struct Host {
    /// How much slower a long run is than dev's short one suggests.
    pub sustained_load: f64,
}

pub static HOST: LazyLock<Host> =
    LazyLock::new(|| serde_json::from_str(include_str!("host.json")).expect("every forecast for one host reads it"));

static PRICES: LazyLock<Amounts> = LazyLock::new(|| {
    let mut prices = Amounts::default();
    KINDS.iter().for_each(|(work, name, _)| prices[*work] = PRIORS.nanoseconds[*name] / 1e9);
    prices
});

impl Priors {
    pub fn start_up_of(&self, major_version: u16) -> StartUp {
        let nearest = self.start_up.iter().min_by_key(|(version, _)| version.abs_diff(major_version));
        *nearest.expect("the priors hold a version").1
    }
}

/// Seconds at the prior prices.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seconds {
    pub growing: f64,
    pub opaque: f64,
    pub fixed: f64,
    pub launch: f64,
}

impl Seconds {
    pub fn of(amounts: &Amounts) -> Seconds {
        let mut seconds = Seconds::default();
        KINDS.iter().for_each(|(work, ..)| seconds.add(*work, amounts[*work]));
        seconds
    }

    pub fn add(&mut self, work: Work, amount: f64) {
        *match KINDS[work as usize].2 {
            Part::Growing => &mut self.growing,
            Part::Opaque => &mut self.opaque,
            Part::Fixed => &mut self.fixed,
            Part::Launch => &mut self.launch,
        } += amount * PRICES[work];
    }

    pub fn of_kind(work: Work, amount: f64) -> f64 {
        amount * PRICES[work]
    }

    pub fn running(&self) -> f64 {
        self.growing + self.opaque + self.fixed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_priors_price_each_kind_of_work_and_nothing_else() {
        assert!(KINDS.iter().all(|(work, ..)| PRICES[*work] > 0.0));
        assert_eq!(PRIORS.nanoseconds.len(), KINDS.len());
    }
}
