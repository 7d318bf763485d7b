//! Answers, for `benchmarks/accuracy/doubts.py`, how far each guess of an operator's rows missed production's count.
//!
//! Usage: `guess_misses DEV_LOG PROD_LOG DEV_PROFILE PROD_PROFILE`. It prints one line of JSON for each guess: with both
//! profiles, with dev's and each table's rows, and with the rows alone.

use std::error::Error;

use foreshock_model::{Model, Reading, Volume, guess_misses};
use foreshock_types::Profile;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [dev, production, dev_profile, profile] = &arguments[..] else {
        return Err("name two logs and two profiles".into());
    };
    let (dev, production) = ([foreshock_log::read(&dev.parse()?)?], foreshock_log::read(&production.parse()?)?);
    let dev_profile: Profile = serde_json::from_slice(&std::fs::read(dev_profile)?)?;
    let profile: Profile = serde_json::from_slice(&std::fs::read(profile)?)?;
    let profiled = Model::new(&dev, &Reading { dev_profile: Some(dev_profile), ..Reading::default() })?;
    let plain = Model::new(&dev, &Reading::default())?;
    let read = profile.tables.iter().filter(|table| plain.reads(&table.name));
    let rows = Volume { rows: read.map(|table| (Some(table.name.clone()), table.rows)).collect(), ..Volume::default() };
    let whole = Volume { profile: Some(profile), ..Volume::default() };
    for (model, volume) in [(&profiled, &whole), (&profiled, &rows), (&plain, &rows)] {
        guess_misses(model, volume, &production)?.iter().for_each(|miss| println!("{miss}"));
    }
    Ok(())
}
