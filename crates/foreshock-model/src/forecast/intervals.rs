//! 80% intervals.
//!
//! Uncertainty about the data can change the plan, so it is simulated: once with every guess low, once high. Uncertainty about
//! speed only multiplies times, so its variances are added, as logarithms.

use foreshock_types::FailureKind;
use foreshock_types::forecast::{Counts, Interval, Quantities};

use crate::defaults::{COUNT_SIGMAS, RUN_NOISE, SHARED_ERROR, SIZE_SIGMAS, UNSEEN_SHAPE_SIGMA, Z90};
use crate::model::Model;
use crate::prices::CLUSTER;
use crate::scenario::Scenario;
use crate::simulate::Simulation;

pub struct Spread {
    pub likeliest: Simulation,
    ends: [Simulation; 2],
    speed_sigma: f64,
    rows_sigma: f64,
    /// Whether that is the whole error of runs on clusters, the prices' included.
    is_fitted_whole: bool,
}

fn interval(p50: f64, ends: [f64; 2], sigma: f64) -> Interval {
    let (least, most) = (ends[0].min(ends[1]).min(p50), ends[0].max(ends[1]).max(p50));
    if p50 <= 0.0 {
        return Interval { p10: 0.0, p50: 0.0, p90: most };
    }
    let width = |end: f64| (end / p50).ln().hypot(Z90 * sigma).exp();
    Interval { p10: p50 / width(least), p50, p90: p50 * width(most) }
}

impl Spread {
    pub fn of(model: &Model, scenario: &Scenario) -> Spread {
        let at =
            |position| model.simulate(&Scenario { shift: crate::statistics::Shift::All(position), ..scenario.clone() });
        let tables = &scenario.tables;
        let is_unseen = tables.largest().is_some_and(|table| !table.is_scanned())
            && (model.dev.is_planned || tables.largest_rows() > 2.0 * model.dev.tables.largest_rows());
        let is_fitted_whole = !model.dev.is_planned
            && model.dev.platform.one_host
            && !scenario.platform.one_host
            && scenario.slowness_sigma >= CLUSTER.sigma;
        let speed_sigma = if is_fitted_whole {
            scenario.slowness_sigma
        } else {
            scenario.slowness_sigma.hypot(RUN_NOISE).hypot(f64::from(is_unseen) * UNSEEN_SHAPE_SIGMA)
        };
        // Every figure follows the rows, as far as those are guessed.
        let guessed = tables.inputs().map(|table| table.rows * table.rows_spread()).sum::<f64>();
        let rows_sigma = guessed / tables.total_rows().max(1.0) / Z90;
        Spread { likeliest: at(0.0), ends: [at(-1.0), at(1.0)], speed_sigma, rows_sigma, is_fitted_whole }
    }

    fn intervals(
        &self,
        likeliest: Quantities<f64>,
        ends: [Quantities<f64>; 2],
        time_sigmas: [f64; 2],
    ) -> Quantities<Interval> {
        Quantities::from_fn(|place| {
            let sigma =
                time_sigmas.get(place).map_or_else(|| SIZE_SIGMAS[place - 2], |sigma| sigma.hypot(self.speed_sigma));
            interval(
                likeliest.into_array()[place],
                ends.map(|end| end.into_array()[place]),
                sigma.hypot(self.rows_sigma),
            )
        })
    }

    /// The sigma of the tasks' run time, and of the run's time, apart from the machine's speed and the data.
    pub fn cost_sigmas(&self) -> [f64; 2] {
        let (timed, run) = (&self.likeliest.timed, self.likeliest.quantities());
        let together: f64 = timed.iter().map(|timed| timed.sigma_s).sum();
        let apart: f64 = timed.iter().map(|timed| timed.sigma_s.powi(2)).sum();
        let of_tasks =
            (SHARED_ERROR * together.powi(2) + (1.0 - SHARED_ERROR) * apart).sqrt() / run.executor_run_time_s.max(1e-9);
        let in_stages: f64 = timed.iter().map(|timed| timed.completed - timed.submitted).sum();
        [of_tasks, of_tasks * (in_stages / run.duration_s.max(1e-9)).min(1.0)]
    }

    /// How the run fails if what is assumed of the data comes out high, though the likeliest run passes.
    pub fn failure_at_the_high_end(&self) -> Option<FailureKind> {
        self.ends[1].failure().filter(|_| self.likeliest.failure().is_none())
    }

    /// How far uncertainty about the data moves the time.
    pub fn data_sigma(&self) -> f64 {
        (self.ends[1].duration / self.ends[0].duration).ln().abs() / 2.0 / Z90
    }

    pub fn of_run(&self) -> Quantities<Interval> {
        let [of_tasks, of_run] = if self.is_fitted_whole { [0.0; 2] } else { self.cost_sigmas() };
        self.intervals(self.likeliest.quantities(), [0, 1].map(|end| self.ends[end].quantities()), [of_run, of_tasks])
    }

    /// Files that no plan shows, as RDD code writes them, cannot be counted.
    pub fn counts(&self) -> Counts<Option<Interval>> {
        let (likeliest, ends) =
            (self.likeliest.counts().into_array(), self.ends.each_ref().map(|end| end.counts().into_array()));
        let sigma = |place: usize| COUNT_SIGMAS[place].hypot(if place == 0 { self.rows_sigma } else { 0.0 });
        let counts =
            Counts::from_fn(|place| Some(interval(likeliest[place], ends.map(|end| end[place]), sigma(place))));
        let writes_unseen = self.likeliest.stages.iter().any(|stage| stage.is_opaque && stage.label.contains("save"));
        Counts { output_files: counts.output_files.filter(|_| !writes_unseen), ..counts }
    }

    pub fn of_stage(&self, index: usize) -> Quantities<Interval> {
        let (stage, timed) = (&self.likeliest.stages[index], &self.likeliest.timed[index]);
        let own = self.likeliest.of_stage(index);
        // Under another plan, a stage may have no like.
        let like = |end: &Simulation| {
            end.stages.get(index).filter(|other| other.key == stage.key).map_or(own, |_| end.of_stage(index))
        };
        let sigma = (timed.sigma_s / timed.run_s.max(1e-9)).hypot(RUN_NOISE);
        self.intervals(own, [like(&self.ends[0]), like(&self.ends[1])], [sigma.hypot(RUN_NOISE), sigma])
    }
}
