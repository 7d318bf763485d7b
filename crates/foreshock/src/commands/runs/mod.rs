//! Commands over event logs.

mod cluster;
mod inspect;
pub mod outlook;
mod reading;

use anyhow::Result;

pub use self::reading::{SelectionArgs, read_each, read_many};
use super::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show where a run's time went, and what is already wrong with it
    Inspect(Box<inspect::Args>),
    /// Show which of a cluster's applications overlapped, and its load by hour
    Cluster(cluster::Args),
    /// Show when growing jobs will spill, miss their deadlines and fail, the first to break first
    Outlook(Box<outlook::Args>),
}

impl Command {
    pub fn run(self) -> Result<Status> {
        match self {
            Self::Inspect(args) => args.run()?,
            Self::Cluster(args) => args.run()?,
            Self::Outlook(args) => return args.run(),
        }
        Ok(Status::Done)
    }
}
