//! Production's inputs, from dev's and from what the user says of their volume.

use foreshock_types::Rows;

use super::{Source, Table, Tables};
use crate::defaults::MOST_ROWS;
use crate::request::{Error, Volume};

impl Tables {
    pub fn in_production(&self, volume: &Volume) -> Result<Tables, Error> {
        let is_given = volume.scale.is_some() || !volume.rows.is_empty() || !volume.bytes.is_empty();
        // With no input, there is only dev's own volume to forecast.
        let is_other =
            volume.scale.is_some_and(|scale| scale != 1.0) || !volume.rows.is_empty() || !volume.bytes.is_empty();
        if self.inputs().next().is_none() && (is_other || volume.profile.is_some()) {
            return Err(Error(
                "the log shows no input that could grow: its stages read no table, file or DataFrame".into(),
            ));
        }
        let profile_of = |table: &Table| volume.profile.as_ref()?.table(&table.name).filter(|_| table.is_input());
        let profiled = self.map(|_, table| match profile_of(table) {
            Some(profile) => {
                let has_real_files = profile.file_count() > 1;
                Table { cut_rows: None, source: Source::Profile, has_real_files, ..table.whole().profiled(profile) }
            }
            None => table.whole(),
        });
        if let Some(profile) =
            volume.profile.as_ref().filter(|_| !is_given && profiled.list.iter().all(|t| t.source != Source::Profile))
        {
            let held: Vec<&str> = profile.tables.iter().map(|table| table.name.as_str()).collect();
            return Err(Error(format!(
                "production's profile holds {}, but the job reads {}: pair them with --table INPUT=TABLE",
                held.join(", "),
                self.names()
            )));
        }
        let mut sizes: Vec<(&Table, f64, Source)> = Vec::new();
        for (name, rows) in &volume.rows {
            sizes.push((profiled.chosen(name.as_deref(), "--rows")?, rows.f64(), Source::Rows));
        }
        for (name, bytes) in &volume.bytes {
            let table = profiled.chosen(name.as_deref(), "--bytes")?;
            if table.bytes() == 0.0 || table.rows == 0.0 || table.whole_files.is_some() {
                return Err(Error(format!(
                    "the log does not show how large a row of {} is: give --rows, or a profile",
                    table.name
                )));
            }
            sizes.push((table, bytes.f64() / table.bytes() * table.rows, Source::Bytes));
        }
        let mut list = Vec::new();
        for table in &profiled.list {
            let is_meant = |chosen: &Table| chosen.name == table.name && chosen.is_input() == table.is_input();
            let set = sizes.iter().rfind(|(chosen, ..)| is_meant(chosen)).map(|(_, rows, flag)| (*rows, *flag));
            let scaled =
                volume.scale.filter(|_| table.is_input()).map(|scale| (scale * table.known_rows(), Source::Scale));
            list.push(match set.or(scaled) {
                _ if table.source == Source::Unknown && set.is_none() => {
                    return Err(Error(format!(
                        "neither Spark nor any metadata knows the size of {0} ({1}): give --rows {0}=N or a profile, or run ANALYZE TABLE on a table of the catalog",
                        table.name, table.format
                    )));
                }
                // Its files stay as they are, and only the guess of their rows goes.
                Some((rows, Source::Rows)) if table.source == Source::Size && rows <= MOST_ROWS => table.holding(rows),
                Some((rows, _)) if rows > MOST_ROWS => {
                    return Err(Error(format!("{} would have over {} rows, which is past the limit", table.name, Rows::round(MOST_ROWS))));
                }
                Some((rows, source)) => Table { source, ..table.grown(rows) },
                None if table.whole_files.is_some() => {
                    return Err(Error(format!(
                        "dev read only the first rows of {0}, so the log does not show its size: give --rows {0}=N or a \
                         profile, or --keep-limits if production has that limit too",
                        table.name
                    )));
                }
                None if table.cut_rows.is_some() => Table { source: Source::WholeTable, cut_rows: None, ..table.clone() },
                None => table.clone(),
            });
        }
        Ok(Tables { list })
    }

    fn chosen(&self, name: Option<&str>, flag: &str) -> Result<&Table, Error> {
        name.map_or(self.largest(), |name| self.named(name)).ok_or_else(|| {
            Error(format!("{flag} names {}, but the job's inputs are {}", name.unwrap_or_default(), self.names()))
        })
    }

    pub fn names(&self) -> String {
        let read = self.list.iter().filter(|table| table.is_read);
        let mut names: Vec<&str> = read.map(|table| table.name.as_str()).take(21).collect();
        names.dedup();
        names[..names.len().min(20)].join(", ") + if names.len() > 20 { " and more" } else { "" }
    }
}

impl Table {
    /// All its rows, or those that dev kept where a limit hides the rest.
    fn known_rows(&self) -> f64 {
        if self.whole_files.is_some() && !self.is_read_whole { self.used_rows() } else { self.rows }
    }

    fn holding(&self, rows: f64) -> Table {
        let mut table = Table { rows, dev_rows: rows, files_rows: rows, source: Source::Rows, ..self.clone() };
        table.files.iter_mut().for_each(|group| group.rows = Rows::round(group.rows.f64() * rows / self.rows));
        table
    }

    fn grown(&self, rows: f64) -> Table {
        let mut grown = Table { cut_rows: None, whole_files: None, ..self.resized(rows) };
        if self.source == Source::Unknown {
            grown.dev_rows = rows;
        }
        // Dev's own profile says how wide and how skewed columns are, but not how their values multiply.
        grown.counted &= self.source == Source::Profile || rows == self.rows;
        if let Some(files) = &self.whole_files {
            grown.files = files.clone();
            grown.files.iter_mut().for_each(|group| group.rows = Rows::round(rows));
            grown.files_rows = rows;
        }
        grown
    }
}
