//! Forecast a Spark pipeline's first production run from a small dev run.

mod api;
#[doc(hidden)]
pub mod cli;
mod code;
mod commands;
mod help;
mod jobs;
mod output;
mod overwrite;
mod progress;
mod stored;
mod suggest;

pub use api::{Error, Forecast, Interval};
