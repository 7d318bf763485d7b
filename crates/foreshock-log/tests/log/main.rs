//! The reader, held against logs that real Spark wrote. `recordings/record.py` makes those that are not the corpus's.

mod common;
mod constants;
mod damage;
mod fuzz;
mod history;
mod plans;
mod secrets;
mod selection;
mod sources;
