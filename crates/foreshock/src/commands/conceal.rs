//! `foreshock conceal`.

use std::io::{Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use foreshock_io::Location;
use foreshock_types::Profile;
use serde_json::Value;

use crate::commands::Status;
use crate::overwrite::{self, Input};
use crate::{output, stored};

#[derive(clap::Args)]
pub struct Args {
    /// A profile or a plan file [default: a plan file on standard input]
    file: Option<Location>,

    /// Where to write the copy
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Standard input is the event log of `foreshock.record`, which loses only its secrets
    #[arg(long, hide = true, conflicts_with = "file")]
    recording: bool,
}

pub fn run(args: &Args) -> Result<Status> {
    overwrite::refuse([&args.output], args.file.clone().map(Input::File))?;
    let mut input = std::io::stdin().lock();
    if args.recording {
        foreshock_io::write_atomically(&args.output, |file| {
            let mut copy = std::io::BufWriter::new(file);
            foreshock_log::redact_recording(input, &mut copy)?;
            Ok(copy.flush()?)
        })?;
        return Ok(Status::Done);
    }
    let text = match &args.file {
        Some(file) if foreshock_log::read_plan_file(file)?.is_none() => {
            let mut profile: Profile = stored::load(file)?;
            foreshock_data::conceal(&mut profile);
            stored::save(&args.output, &profile)?;
            return Ok(Status::Done);
        }
        Some(file) => file.read_text()?,
        None => {
            let mut text = String::new();
            foreshock_io::decode_text(&mut input).read_to_string(&mut text)?;
            text
        }
    };
    let plans = serde_json::from_str(&text).ok().filter(|file: &Value| file["queries"].is_array());
    stored::save_plans(&args.output, plans.context("standard input is no plan file: name the file to conceal")?)?;
    output::note(format!("Wrote {}.", args.output.display()));
    Ok(Status::Done)
}
