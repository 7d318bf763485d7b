//! What each command's result says, as a document.

pub mod forecasts;
mod operators;
pub mod outlook;
pub mod runs;
pub mod settings;
pub mod tables;
pub mod workflow;
