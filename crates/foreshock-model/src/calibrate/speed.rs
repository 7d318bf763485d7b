//! How slow the machine of a run was, against the one on which the priors were fitted.

use super::Recording;
use crate::defaults::{MACHINE_SIGMA, STAGE_SIGMA, START_UP_SIGMA, UNKNOWN_WARMTH_SIGMA, WARM_UP_SIGMA};
use crate::prices::{Estimate, PRIORS, Seconds, pool};

impl Recording {
    /// With its neighbours' load taken out.
    pub fn slowness(&self) -> Estimate {
        let load = self.contention.neighbour_slowdown;
        let mut evidence = vec![Estimate { value: 1.0, sigma: MACHINE_SIGMA }];
        if self.is_planned {
            return evidence[0];
        }
        let start_up = PRIORS.start_up_of(self.platform.conf.version().0);
        if let Some(ready) =
            self.context_ready.filter(|ready| self.platform.local && !self.earlier.unlogged && *ready > 0.05)
        {
            evidence.push(Estimate { value: ready / start_up.context / load, sigma: START_UP_SIGMA });
            // An extension such as Delta's loads its catalog before the first stage, which the priors' runs did not.
            let is_plain_sql = self.program.steps.iter().any(|step| step.query.is_some())
                && !self.platform.conf.is_set("spark.sql.extensions");
            let first = self.program.steps.first().filter(|_| is_plain_sql);
            evidence.extend(first.filter(|_| self.has_usual_start).map(|step| Estimate {
                value: step.start.max(0.1) / start_up.first_stage / load,
                sigma: START_UP_SIGMA,
            }));
        }
        let mut stages: Vec<(f64, Estimate)> = Vec::new();
        let (mut fixed_s, mut running_s) = (0.0, 0.0);
        for stage in &self.stages {
            let Some(measured) = stage.measured.as_ref().filter(|measured| measured.is_whole && measured.run_s > 0.2)
            else {
                continue;
            };
            let prior = Seconds::of(&stage.work());
            (fixed_s, running_s) = (fixed_s + prior.fixed, running_s + prior.running());
            // The user's own code says nothing of the machine, and a short stage little.
            let sigma = STAGE_SIGMA
                + prior.opaque / prior.running() * 2.0
                + 0.1 / measured.run_s
                + f64::from(stage.code.is_some()) * 0.1;
            stages.push((measured.run_s, Estimate { value: measured.run_s / prior.running() / load, sigma }));
        }
        // Stages share the priors' errors, so many of them tell little more than the longest few.
        stages.sort_by(|a, b| b.0.total_cmp(&a.0));
        if !stages.is_empty() {
            let longest = pool(&Vec::from_iter(stages.iter().take(8).map(|(_, estimate)| *estimate)));
            // How warm a JVM with an unknown past was is only a guess.
            let warm_up = if self.earlier.unlogged { UNKNOWN_WARMTH_SIGMA } else { WARM_UP_SIGMA };
            evidence.push(Estimate { sigma: longest.sigma.hypot(warm_up * fixed_s / running_s), ..longest });
        }
        pool(&evidence)
    }
}
