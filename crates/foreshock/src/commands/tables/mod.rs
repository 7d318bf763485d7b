//! Commands over tables and their profiles.

mod days;
mod engine;
mod profile;
mod reading;
mod sample;
mod shape;

use anyhow::Result;

pub use self::profile::profile;
pub use self::reading::{ReadArgs, inputs};
pub use self::sample::sample;
use super::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Measure the volume and shape of tables, into a file small enough to commit
    Profile(profile::Args),
    /// List what production's data holds that dev's does not, worst first
    Shape(shape::Args),
    /// Write a small dev data set that keeps production's shape
    Sample(sample::Args),
}

impl Command {
    pub fn run(self) -> Result<Status> {
        match self {
            Self::Profile(args) => profile::run(&args),
            Self::Shape(args) => shape::run(&args),
            Self::Sample(args) => sample::run(&args),
        }
    }
}
