//! `foreshock sample`.

use std::path::PathBuf;

use anyhow::Result;
use foreshock_data::{JoinKeys, SampleOptions, Slice, TableKey, TableSource};
use foreshock_io::Location;
use foreshock_types::Rows;
use foreshock_types::sample::Sample;

use super::engine::EngineArgs;
use super::reading::{ReadArgs, inputs, usage, with_progress};
use crate::commands::Status;
use crate::output::{self, FormatArgs};
use crate::overwrite;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, quoted globs or URLs; write NAME=PATH to name a table
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,

    /// About how many rows to draw from the largest table, such as 10k
    #[arg(long, value_name = "N")]
    rows: Rows,

    /// A new or empty folder, which gets a folder for each table
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Take the joins and keys from this event log; may be repeated
    #[arg(long = "for", value_name = "DEV_LOG")]
    logs: Vec<Location>,

    /// A join that must still match, such as events.user_id=users.id; may be repeated
    #[arg(long = "join", value_name = "TABLE.COLUMN=TABLE.COLUMN")]
    joins: Vec<JoinKeys>,

    /// A key whose groups are kept whole, such as events.session or lines.order,day; one for each table
    #[arg(long = "key", value_name = "TABLE.COLUMN")]
    keys: Vec<TableKey>,

    /// Draw only from the rows that meet this condition, such as "day = '2025-03-01'"
    #[arg(long = "where", value_name = "CONDITION")]
    slice: Option<Slice>,

    /// The same seed draws the same rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    format: FormatArgs,

    #[command(flatten)]
    read: ReadArgs,

    #[command(flatten)]
    engine: EngineArgs,
}

/// Writes a sample, with a progress bar and warnings on standard error.
pub fn sample(tables: &[TableSource], options: &SampleOptions) -> Result<Sample> {
    let sampled = with_progress(|on_progress| foreshock_data::sample(tables, options, on_progress))?;
    sampled.warnings.iter().for_each(output::warn);
    Ok(sampled.sample)
}

pub fn run(args: &Args) -> Result<Status> {
    let outputs = args.format.files().chain([&args.output]).cloned().chain(args.engine.files());
    overwrite::refuse(outputs, inputs(&args.tables, &args.logs))?;
    let runs = super::reading::runs(&args.logs)?;
    let options = SampleOptions {
        read: args.read.options(),
        rows: args.rows,
        output: args.output.clone(),
        seed: args.seed,
        usage: usage(&runs),
        joins: args.joins.clone(),
        keys: args.keys.clone(),
        slice: args.slice.clone(),
    };
    let of_the_days_read = |tables: &[TableSource]| {
        let window =
            if options.slice.is_none() { super::days::Window::of(&runs, tables, &options.read)? } else { None };
        let (slice, said) = window.and_then(|window| window.slice()).unzip();
        said.into_iter().for_each(output::note);
        sample(tables, &SampleOptions { slice: slice.or(options.slice.clone()), ..options.clone() })
    };
    let Some(sample) = args.engine.run(&args.tables, of_the_days_read, |spark| spark.sample(&options))? else {
        return Ok(Status::Done);
    };
    args.format.print(&sample, &foreshock_report::views::tables::sample(&sample))?;
    output::note(format!("Wrote {}. It holds real rows: guard it as you guard their source.", args.output.display()));
    Ok(Status::Done)
}
