//! `foreshock rehearse`: the whole method in one command.

mod args;
mod job;
mod probe;
mod process;
mod sizes;
mod suspects;
mod tables;
mod template;
mod workspace;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use foreshock_io::Location;
use foreshock_report::Table;
use foreshock_report::chart::Unit;
use foreshock_report::views::forecasts::{self, interval};
use foreshock_types::forecast::Forecast;
use foreshock_types::{Failure, Millis, Profile, Rows};
use serde::Serialize;
use serde_json::json;

pub use self::args::Args;
use self::job::Outcome;
use self::probe::Probe;
use self::template::Template;
use self::workspace::{Step, Workspace};
use crate::commands::Status;
use crate::commands::forecasts::ForecastArgs;
use crate::{output, stored};

/// Why the samples stopped growing.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Stop {
    Narrow,
    Share,
    Budget,
}

/// A run that passed.
#[derive(Serialize)]
struct SampleRun {
    /// Of all tables together.
    rows: Rows,
    duration_s: f64,
    log: PathBuf,
}

struct Rehearsal {
    args: Args,
    template: Template,
    probe: Probe,
    workspace: Workspace,
    deadline: Option<Instant>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let template = Template::new(self.command.clone())?;
        self.validate()?;
        process::handle_interrupts()?;
        let tables: Vec<_> = self.tables.iter().map(|table| table.location.clone()).collect();
        let sampling = format!("{:?}", (&self.tables, &self.sampling));
        let inputs = workspace::fingerprint(&tables, template.words().iter().chain([&sampling]))?;
        let workspace = Workspace::open(&self.work_dir, &tables, inputs, self.restart)?;
        let probe = Probe::for_command(template.words(), workspace.root())?;
        let deadline = self.budget.and_then(|budget| Instant::now().checked_add(Duration::from_millis(budget.0)));
        Rehearsal { args: self, template, probe, workspace, deadline }.run()
    }
}

impl Rehearsal {
    fn run(mut self) -> Result<Status> {
        if !self.workspace.runs().is_empty() {
            output::note("Resuming the rehearsal; --restart starts it again.");
        }
        let mut stop = Stop::Share;
        let mut next = Some(sizes::FIRST);
        let mut latest = None;
        while let Some(rows) = next {
            if !self.workspace.runs().iter().any(|(done, _)| *done == rows) {
                match self.run_sample(rows)? {
                    Outcome::Passed { .. } => {}
                    Outcome::Failed { failure, console } => return self.report_failure(rows, &failure, &console),
                    Outcome::OutOfTime => {
                        stop = Stop::Budget;
                        break;
                    }
                }
            }
            let largest = self.production()?.tables.iter().map(|table| table.rows).max().unwrap_or_default();
            let forecast = self.forecast()?;
            let time = forecast.quantities.duration_s;
            output::note(format!("After {rows} rows, production's time is {}.", interval(Unit::Seconds, time)));
            latest = Some(forecast);
            if time.p90 <= time.p10 * self.args.narrow {
                stop = Stop::Narrow;
                break;
            }
            let done = self.workspace.runs().last().map_or(rows, |(done, _)| *done);
            next = sizes::ladder(largest, self.args.share.0).into_iter().find(|size| *size > done);
        }
        let Some(forecast) = latest else { bail!("--budget was spent before the first run ended: give it more time") };
        self.report(&forecast, stop)
    }

    fn first_log(&self) -> Option<PathBuf> {
        self.workspace.runs().first().and_then(|(rows, _)| job::log_of(&self.workspace.step(*rows)).ok())
    }

    /// Production's profile, made once. After the first run it is of the columns, keys and filters that the job uses.
    fn production(&self) -> Result<Profile> {
        let path = self.workspace.profile();
        if !path.exists() {
            output::note("Profiling production's tables.");
            stored::save(&path, &tables::profile(&self.args, &self.args.tables, self.first_log().as_deref())?)?;
        }
        stored::load(&Location::from(path))
    }

    fn profile_sample(&self, step: &Step) -> Result<Profile> {
        let tables = tables::sampled(&self.args, &step.data());
        let profile = tables::profile(&self.args, &tables, self.first_log().as_deref())?;
        stored::save(&step.profile(), &profile)?;
        Ok(profile)
    }

    fn run_sample(&mut self, rows: Rows) -> Result<Outcome> {
        let expected = Duration::from_millis(sizes::expected_time(self.workspace.runs(), rows).0);
        if self.deadline.is_some_and(|deadline| deadline.saturating_duration_since(Instant::now()) <= expected) {
            return Ok(Outcome::OutOfTime);
        }
        let step = self.workspace.step(rows);
        if !step.profile().exists() {
            output::note(format!("Drawing a sample of {rows} rows."));
            workspace::remove(&step.data())?;
            tables::sample(&self.args, rows, self.first_log().as_deref(), &step.data())?;
            self.profile_sample(&step)?;
        }
        let outcome = job::run(&self.template, &self.probe, &step, &self.args.allow_write, self.deadline)?;
        if let Outcome::Passed { run, took } = &outcome {
            let is_first = self.workspace.runs().is_empty();
            self.workspace.record(rows, *took)?;
            // Only now is it known what the job does with the first sample.
            let sample = if is_first { self.profile_sample(&step) } else { stored::load(&step.profile().into()) }?;
            job::warn_about(run, &step, &sample);
        }
        Ok(outcome)
    }

    fn forecast(&self) -> Result<Forecast> {
        let steps: Vec<_> = self.workspace.runs().iter().map(|(rows, _)| self.workspace.step(*rows)).collect();
        let largest = steps.last().context("no run has passed")?;
        let mut flags = self.args.target();
        flags.push(format!("--dev-profile={}", largest.profile().display()));
        flags.push(format!("--prod-profile={}", self.workspace.profile().display()));
        for step in &steps {
            flags.push(job::log_of(step)?.display().to_string());
        }
        ForecastArgs::from_flags(flags)?.request()?.forecast()
    }

    fn runs(&self) -> Result<Vec<SampleRun>> {
        let run = |(rows, took): &(Rows, Millis)| {
            let step = self.workspace.step(*rows);
            let sample: Profile = stored::load(&step.profile().into())?;
            let rows = sample.tables.iter().map(|table| table.rows).sum();
            Ok(SampleRun { rows, duration_s: took.seconds(), log: job::log_of(&step)? })
        };
        self.workspace.runs().iter().map(run).collect()
    }

    fn report(&mut self, forecast: &Forecast, stop: Stop) -> Result<Status> {
        if stop != Stop::Budget {
            self.workspace.finish()?;
        }
        if let Some(path) = &self.args.output {
            stored::save(path, forecast)?;
        }
        let runs = self.runs()?;
        let mut table = Table::new(["rows in all tables", "time"]);
        for run in &runs {
            table.row([run.rows.to_string(), Unit::Seconds.show(run.duration_s)]);
        }
        let reason = match stop {
            Stop::Narrow => "the interval was narrow enough",
            Stop::Share => "a larger one would pass `--share` of production's rows",
            Stop::Budget => "`--budget` would not cover another run. The same command goes on from here",
        };
        let mut document = forecasts::forecast(forecast);
        document.heading("Rehearsal").table(table).paragraph(format!("The samples stopped growing because {reason}."));
        document.note(format!("The samples, profiles and logs are in `{}`.", self.args.work_dir.display()));
        let mut result = serde_json::to_value(forecast)?;
        result["rehearsal"] = json!({ "stopped": stop, "runs": runs });
        self.args.format.print(&result, &document)?;
        Ok(Status::trouble_if(forecast.failure.is_some()))
    }

    fn report_failure(&mut self, rows: Rows, failure: &Failure, console: &str) -> Result<Status> {
        let step = self.workspace.step(rows);
        let suspects = suspects::find(failure, &stored::load(&step.profile().into())?, &self.production()?);
        self.workspace.finish()?;
        let mut document = suspects::document(rows, failure, &suspects);
        document.heading("To reproduce it").code(console);
        let (data, printed) = (step.data(), step.console());
        document.paragraph(format!("The sample is in `{}`. The job printed `{}`.", data.display(), printed.display()));
        let rehearsal = json!({ "stopped": "failure", "runs": self.runs()?, "failed_on": data, "suspects": suspects });
        self.args.format.print(&json!({ "failure": failure, "rehearsal": rehearsal }), &document)?;
        Ok(Status::Trouble)
    }
}
