//! `foreshock verify`.

use anyhow::{Context, Result, bail, ensure};
use foreshock_io::Location;
use foreshock_report::chart::Unit;
use foreshock_report::views::forecasts;
use foreshock_types::Run;
use foreshock_types::forecast::{Forecast, Verification};

use super::Status;
use crate::commands::runs::SelectionArgs;
use crate::jobs::Job;
use crate::output::FormatArgs;
use crate::overwrite::{self, Input};
use crate::stored;

#[derive(clap::Args)]
pub struct Args {
    /// A file from `foreshock forecast --output`, or the name of a rehearsed job
    forecast: Location,

    /// The production run's event log [default: a rehearsed job's latest]
    #[arg(value_name = "PROD_LOG")]
    log: Option<Location>,

    #[command(flatten)]
    format: FormatArgs,

    #[command(flatten)]
    selection: SelectionArgs,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let job = Job::at(&self.forecast);
        let file = job.as_ref().map_or(self.forecast.clone(), |job| job.forecast().into());
        let log = match (self.log, &job) {
            (Some(log), _) => log,
            (None, Some(job)) => job.production_log().with_context(|| format!("cannot verify {}", self.forecast))?,
            (None, None) => bail!("{} is no rehearsed job, so give the production run's log after it", self.forecast),
        };
        overwrite::refuse(self.format.files(), [Input::File(file.clone()), Input::Logs(log.clone())])?;
        ensure!(
            !job.as_ref().is_some_and(Job::has_failed),
            "the last rehearsal of {} failed, so it has no forecast: rehearse it again",
            self.forecast
        );
        let forecast: Forecast = stored::load(&file)?;
        let run = self.selection.read(&log)?;
        let verification = verify(&forecast, &run).with_context(|| format!("cannot verify against {log}"))?;
        job.into_iter().try_for_each(|job| job.keep_production(&log, &run))?;
        self.format.print(&verification, &forecasts::verification(&forecast, &verification))?;
        Ok(Status::trouble_if(!verification.held))
    }
}

/// A run that was stopped, and had not failed by then, shows neither its outcome nor its time.
pub fn verify(forecast: &Forecast, run: &Run) -> Result<Verification> {
    ensure!(
        run.failure.is_some() || !run.was_stopped(),
        "the run did not finish: it was stopped in a job after {}, and the forecast is {}. `foreshock inspect` shows how \
         far it came",
        run.duration(),
        forecasts::interval(Unit::Seconds, forecast.quantities.duration_s)
    );
    if let Some(why) = run.why_partial().filter(|_| run.failure.is_none()) {
        bail!("that is only a part of the run, since {why}. `foreshock inspect` shows what there is");
    }
    Ok(foreshock_model::verify(forecast, run)?)
}
