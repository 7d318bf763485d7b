//! `foreshock profile`.

use std::path::PathBuf;

use super::days::Window;
use anyhow::{Result, bail, ensure};
use foreshock_data::{Disclosure, ProfileOptions, Slice, TableSource};
use foreshock_io::Location;
use foreshock_types::Profile;
use foreshock_types::Run;
use foreshock_types::days::RunDate;

use super::engine::EngineArgs;
use super::reading::{ReadArgs, inputs, usage, with_progress};
use crate::commands::Status;
use crate::output::{self, FormatArgs};
use crate::{overwrite, stored};

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, quoted globs or URLs; write NAME=PATH to name a table
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,

    /// Where to write the profile
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Measure only the columns that this event log's pipeline reads, with its keys and behind its filters; may be repeated
    #[arg(long = "for", value_name = "DEV_LOG")]
    logs: Vec<Location>,
    /// The last day that those filters are to read, or `dev` for the log's own [default: the newest]
    #[arg(long, value_name = "DAY", requires = "logs")]
    run_date: Option<RunDate>,

    /// Measure only the rows that meet this condition, such as "day = '2025-03-01'"
    #[arg(long = "where", value_name = "CONDITION")]
    slice: Option<Slice>,

    /// Read about this share of each table, such as 0.05 or 5%, and estimate the rest
    #[arg(long, value_name = "SHARE", value_parser = share)]
    fraction: Option<f64>,

    /// Read no row: build what footers, a Delta log, Iceberg's manifests or a catalog's statistics tell
    #[arg(long, conflicts_with = "fraction")]
    metadata: bool,

    /// Keep the text of frequent and malformed values, and exact quantiles; such a profile is not safe to commit
    #[arg(long, conflicts_with = "no_values")]
    values: bool,

    /// Keep even the hashes of frequent values, the patterns of malformed ones and rounded quantiles out
    #[arg(long)]
    no_values: bool,

    #[command(flatten)]
    format: FormatArgs,

    #[command(flatten)]
    read: ReadArgs,

    #[command(flatten)]
    engine: EngineArgs,
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse::<f64>().ok().map(|number| number / whole);
    share.filter(|share| *share > 0.0 && *share <= 1.0).ok_or("give a share above 0 and up to 1, such as 0.05 or 5%")
}

/// Profiles tables, with a progress bar and warnings on standard error.
pub fn profile(tables: &[TableSource], options: &ProfileOptions) -> Result<Profile> {
    let profiled = with_progress(|on_progress| foreshock_data::profile(tables, options, on_progress))?;
    profiled.warnings.iter().for_each(output::warn);
    Ok(profiled.profile)
}

/// The dates of a plan or of a rehearsal are production's already, and a slice names its own.
fn on_run_date(
    date: Option<RunDate>,
    mut runs: Vec<Run>,
    tables: &[TableSource],
    options: &ProfileOptions,
) -> Result<ProfileOptions> {
    let are_devs = options.slice.is_none() && runs.iter().all(|run| run.planned.is_none() && !run.is_rehearsal);
    let Some(window) = Window::of(&runs, tables, &options.read)?.filter(|_| are_devs || date.is_some()) else {
        ensure!(
            date.is_none(),
            "--run-date needs a log, given with --for, whose job reads some days of a table's partitions"
        );
        return Ok(options.clone());
    };
    let last = match date {
        Some(RunDate::Heaviest) => {
            bail!("the heaviest day is known only once the table is measured: `forecast` names it")
        }
        Some(RunDate::On(day)) => Some(day),
        Some(RunDate::AsWritten) => Some(window.last_read()),
        Some(RunDate::Newest) | None => None,
    };
    window.move_runs(&mut runs, last)?.into_iter().for_each(output::note);
    Ok(ProfileOptions { usage: usage(&runs), ..options.clone() })
}

pub fn run(args: &Args) -> Result<Status> {
    let outputs = args.format.files().chain(&args.output).cloned().chain(args.engine.files());
    overwrite::refuse(outputs, inputs(&args.tables, &args.logs))?;
    let runs = super::reading::runs(&args.logs)?;
    let options = ProfileOptions {
        read: args.read.options(),
        usage: usage(&runs),
        slice: args.slice.clone(),
        fraction: args.fraction,
        disclosure: match (args.values, args.no_values) {
            (true, _) => Disclosure::Values,
            (_, true) => Disclosure::Nothing,
            _ => Disclosure::Concealed,
        },
        metadata: args.metadata,
    };
    let Some(profile) = args.engine.run(
        &args.tables,
        |tables| profile(tables, &on_run_date(args.run_date, runs.clone(), tables, &options)?),
        |spark| spark.profile(&options),
    )?
    else {
        return Ok(Status::Done);
    };
    if let Some(path) = &args.output {
        stored::save(path, &profile)?;
    }
    args.format.print(&profile, &foreshock_report::views::tables::profile(&profile))?;
    match &args.output {
        Some(path) if args.no_values => {
            output::note(format!("Wrote {}. It holds no value of the data.", path.display()))
        }
        Some(path) if args.values => output::note(format!(
            "Wrote {}. It holds values of the data: those above 0.1% of the rows, a few malformed ones, and quantiles \
             of numbers and dates. Treat it as you do the tables.",
            path.display()
        )),
        Some(path) => output::note(format!(
            "Wrote {}. It holds no text of the data: only hashes of frequent values, patterns of malformed ones, and \
             rounded quantiles. --values keeps the values.",
            path.display()
        )),
        None => output::note("To keep this profile for `forecast` and `shape`, pass --output FILE."),
    }
    Ok(Status::Done)
}
