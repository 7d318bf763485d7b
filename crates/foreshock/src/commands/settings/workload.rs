//! The workload by which `drift` weighs settings.

use anyhow::{Context, Result};
use foreshock_io::Location;
use foreshock_settings::drift::{Comparison, Side, better_in_dev, better_in_prod, weigh};
use foreshock_types::drift::Drift;

use crate::commands::forecasts::ForecastArgs;
use crate::overwrite::Input;
use crate::progress::Progress;

const HEADING: &str = "The workload, as for `forecast`";

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct WorkloadArgs {
    /// The event log of a dev run [default: DEV, if it is a log]
    #[arg(long, value_name = "DEV_LOG")]
    workload: Vec<Location>,

    /// Multiply every input by this
    #[arg(long, value_name = "X")]
    scale: Option<String>,

    /// An input's rows in production, as in events=500M
    #[arg(long, value_name = "[TABLE=]N")]
    rows: Vec<String>,

    /// An input's size in production, as in events=2TB
    #[arg(long, value_name = "[TABLE=]SIZE")]
    bytes: Vec<String>,

    /// How many rounds the dev run's loop makes in production
    #[arg(long, value_name = "N")]
    rounds: Option<String>,

    /// The profile of the dev run's tables
    #[arg(long, value_name = "FILE")]
    dev_profile: Option<Location>,

    /// The profile of production's tables
    #[arg(long, value_name = "FILE")]
    prod_profile: Option<Location>,

    /// The table that an input stands for, as in events_sample=events
    #[arg(long, value_name = "INPUT=TABLE")]
    table: Vec<String>,

    /// Past runs of any jobs in production
    #[arg(long, value_name = "LOG")]
    history: Vec<Location>,

    /// The cores of production's executors, if its file names only a node type
    #[arg(long, value_name = "N")]
    cores: Option<String>,

    /// Their heap, likewise
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
}

impl WorkloadArgs {
    /// All that the flags name to be read.
    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        let logs = self.workload.iter().chain(&self.history).cloned().map(Input::Logs);
        logs.chain(self.dev_profile.iter().chain(&self.prod_profile).cloned().map(Input::File))
    }

    /// Ranks the differences by forecast, and looks for better values on both sides. `logged` reads DEV as a workload.
    pub fn weigh(
        &self,
        sides: [&Side; 2],
        logged: ForecastArgs,
        comparison: &mut Comparison,
        drift: &mut Drift,
    ) -> Result<()> {
        let [dev, prod] = sides;
        let has_size =
            self.scale.is_some() || self.prod_profile.is_some() || !self.rows.is_empty() || !self.bytes.is_empty();
        let has_volume = has_size || self.rounds.is_some();
        if !has_volume && self.workload.is_empty() {
            return Ok(());
        }
        let dev_logs =
            Some(self.workload.clone()).filter(|logs| !logs.is_empty()).or(dev.is_log.then_some(logged.dev_logs));
        let dev_logs = dev_logs.context("to weigh settings, give the event log of a dev run: --workload LOG")?;
        let common = ForecastArgs {
            dev_logs,
            dev_profile: self.dev_profile.clone(),
            selection: logged.selection,
            ..ForecastArgs::default()
        };
        let _progress = Progress::spinner("forecasting other settings");
        if has_volume {
            let typed = self.typed()?;
            let flags = ForecastArgs {
                prod_profile: self.prod_profile.clone(),
                history: self.history.clone(),
                scale: typed.scale,
                rows: typed.rows,
                bytes: typed.bytes,
                rounds: typed.rounds,
                tables: typed.tables,
                cores: typed.cores,
                memory: typed.memory,
                ..common.clone()
            };
            let request = flags.request_on(Some(prod.environment.clone()))?;
            let model = |settings: &_| request.outcome_with(settings);
            drift.forecast = Some(weigh(comparison, &model)?);
            drift.better_in_prod = better_in_prod(comparison, &model)?;
        }
        let environment = (!self.workload.is_empty()).then(|| dev.environment.clone());
        let request = ForecastArgs { scale: Some(1.0), keep_limits: true, ..common }.request_on(environment)?;
        drift.better_in_dev = better_in_dev(comparison, &|settings| request.outcome_with(settings))?;
        Ok(())
    }

    /// The amounts, read as `forecast` reads them.
    fn typed(&self) -> Result<ForecastArgs> {
        let single =
            [("scale", &self.scale), ("rounds", &self.rounds), ("cores", &self.cores), ("memory", &self.memory)];
        let repeated = [("rows", &self.rows), ("bytes", &self.bytes), ("table", &self.table)];
        let all = single
            .map(|(name, value)| (name, value.as_slice()))
            .into_iter()
            .chain(repeated.map(|(name, values)| (name, &values[..])));
        let flags = all.flat_map(|(name, values)| values.iter().map(move |value| format!("--{name}={value}")));
        ForecastArgs::from_flags(flags.chain(["log".to_owned()]))
    }
}
