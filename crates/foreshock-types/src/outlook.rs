//! When jobs whose tables grow will spill, miss their deadlines and fail.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};

use crate::finding::Finding;
use crate::forecast::{Change, Interval};
use crate::summary::Failure;
use crate::units::{Bytes, Rows, Timestamp};

/// The milliseconds of a day.
pub const DAY_MS: i64 = 86_400_000;
/// The days of a mean month.
pub const MONTH_DAYS: f64 = 365.25 / 12.0;

/// A day in UTC, counted from 1970. JSON has it as `2026-03-18`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Date(pub i64);

impl Date {
    /// The day so much later.
    pub fn after(self, days: Days) -> Date {
        Date(self.0 + i64::from(days.0))
    }

    /// The days from `earlier` to this one; none if it is not earlier.
    pub fn since(self, earlier: Date) -> Days {
        Days((self.0 - earlier.0).clamp(0, u32::MAX.into()) as u32)
    }
}

impl From<Timestamp> for Date {
    fn from(time: Timestamp) -> Date {
        Date(time.0.div_euclid(DAY_MS))
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = DateTime::from_timestamp_millis(self.0.saturating_mul(DAY_MS)).unwrap_or_default();
        time.date_naive().fmt(f)
    }
}

impl From<Date> for String {
    fn from(date: Date) -> String {
        date.to_string()
    }
}

impl TryFrom<String> for Date {
    type Error = chrono::ParseError;

    fn try_from(text: String) -> Result<Date, Self::Error> {
        Ok(Timestamp(text.parse::<NaiveDate>()?.and_time(NaiveTime::MIN).and_utc().timestamp_millis()).into())
    }
}

/// A stretch of the calendar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Days(pub u32);

impl Days {
    /// A year.
    pub const YEAR: Days = Days(365);
    const MOST: f64 = 20.0 * 365.25;

    /// The days of `month`, `3 months` or `2y`, unrounded.
    pub fn exactly(text: &str) -> Option<f64> {
        let text = text.trim().to_lowercase();
        let (count, unit) = text.split_at(text.find(char::is_alphabetic)?);
        let count = if count.is_empty() { 1.0 } else { count.trim().replace(',', ".").parse().ok()? };
        let each = match unit.strip_suffix('s').filter(|unit| unit.len() > 1).unwrap_or(unit) {
            "d" | "day" | "daily" => 1.0,
            "w" | "wk" | "week" | "weekly" => 7.0,
            "m" | "mo" | "mon" | "month" | "monthly" => MONTH_DAYS,
            "q" | "quarter" | "quarterly" => 3.0 * MONTH_DAYS,
            "y" | "yr" | "year" | "yearly" | "annually" => 12.0 * MONTH_DAYS,
            _ => return None,
        };
        Some(count * each).filter(|days| (1.0..=Self::MOST).contains(days))
    }
}

/// A stretch that could not be read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read {0:?} as a stretch of 1 day to 20 years: write it like 90d, '6 months' or 2y")]
pub struct DaysError(String);

impl FromStr for Days {
    type Err = DaysError;

    fn from_str(text: &str) -> Result<Days, DaysError> {
        Days::exactly(text).map(|days| Days(days.round() as u32)).ok_or_else(|| DaysError(text.to_owned()))
    }
}

impl fmt::Display for Days {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let months = f64::from(self.0) / MONTH_DAYS;
        match self.0 {
            1 => f.write_str("1 day"),
            0..60 => write!(f, "{} days", self.0),
            60..715 => write!(f, "{months:.0} months"),
            _ => write!(f, "{} years", (months / 1.2).round() / 10.0),
        }
    }
}

/// The result of `outlook`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outlooks {
    /// The day from which the time that is left is counted.
    pub today: Date,
    /// The jobs, the first to break first.
    pub jobs: Vec<Outlook>,
    /// The runs that are known, from the logs and from the cache.
    pub runs: usize,
    /// The logs that were opened this time.
    pub logs_read: usize,
    /// The applications that ran only once, and are not ranked.
    pub single_runs: usize,
    /// The logs and jobs that could not be used.
    pub left_out: Vec<LeftOut>,
}

impl Outlooks {
    /// How many logs and jobs are missing from the answer.
    pub fn unread(&self) -> usize {
        self.left_out.iter().filter(|one| one.may_hide_a_job).count()
    }

    /// Puts first the jobs that break soonest, then those that may break, then those that spill, and last those that
    /// have stopped. Of two that are alike, the one that `tune` saves more comes first.
    pub fn rank(&mut self) {
        self.jobs.sort_by_cached_key(|job| {
            let never = Date(i64::MAX);
            let may = [&job.fails, &job.late].into_iter().flatten().filter_map(|onset| onset.date.p10).min();
            let spills = job.spills.as_ref().and_then(|onset| onset.date.p50);
            let dates = [job.breaks().map(|(_, date)| date), may, spills].map(|date| date.unwrap_or(never));
            let saved = job.saved_a_month(|saving| Some(saving.core_hours)).unwrap_or(0.0);
            (job.has_stopped, dates, -(saved * 3600.0) as i64, job.name.clone())
        });
    }
}

/// A log or a job that could not be used.
#[derive(Clone, Debug, Serialize)]
pub struct LeftOut {
    /// Its name.
    pub name: String,
    /// Why.
    pub reason: String,
    /// Whether a recurring job may be missing for it. That is not so of a file that is no log.
    pub may_hide_a_job: bool,
}

/// What lies ahead of one job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outlook {
    /// Its name, with `*` for what differs from run to run.
    pub name: String,
    /// The log of the run that the model starts from.
    pub log: Option<String>,
    /// The day on which its tables have the sizes below.
    pub from: Date,
    /// The last day that was searched; null if no growth is known, so that troubles have sizes and no dates.
    pub until: Option<Date>,
    /// How often it runs, if three runs or more show that.
    pub runs_a_month: Option<f64>,
    /// Whether it has missed several of its turns, while other jobs ran.
    pub has_stopped: bool,
    /// How long a run takes on that day; null if none has come to its end.
    pub duration_s: Option<Interval>,
    /// The time that it must finish in.
    pub deadline_s: Option<f64>,
    /// Its inputs, largest first.
    pub tables: Vec<TableGrowth>,
    /// When it first spills; null if not within the search.
    pub spills: Option<Onset>,
    /// When it first misses its deadline.
    pub late: Option<Onset>,
    /// When it first fails.
    pub fails: Option<Onset>,
    /// Why its last run failed, if it did.
    pub last_failure: Option<Failure>,
    /// What would buy another year; null if nothing needs it, or it was not searched for.
    pub remedy: Option<Remedy>,
    /// What `tune` would save now.
    pub saving: Option<Saving>,
    /// Its runs so far.
    pub past: Vec<PastPoint>,
    /// Its runs to come, once any failure is fixed.
    pub curve: Vec<FuturePoint>,
    /// What was assumed, in words for the user.
    pub assumptions: Vec<String>,
}

impl Outlook {
    /// The troubles that it meets or may meet, worst first.
    pub fn onsets(&self) -> impl Iterator<Item = (Trouble, &Onset)> {
        let all = [(Trouble::Fails, &self.fails), (Trouble::Late, &self.late), (Trouble::Spills, &self.spills)];
        all.into_iter().filter_map(|(trouble, onset)| Some((trouble, onset.as_ref()?)))
    }

    /// A part of each run's saving, over a month's runs.
    pub fn saved_a_month(&self, part: fn(&Saving) -> Option<f64>) -> Option<f64> {
        Some(part(self.saving.as_ref()?)? * self.runs_a_month?)
    }

    /// The first likeliest date on which it fails or misses its deadline.
    pub fn breaks(&self) -> Option<(Trouble, Date)> {
        let breaking = self.onsets().filter(|(trouble, _)| *trouble != Trouble::Spills);
        breaking.filter_map(|(trouble, onset)| Some((trouble, onset.date.p50?))).min_by_key(|(_, date)| *date)
    }
}

/// What growth does to a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trouble {
    /// It spills to disk.
    Spills,
    /// It misses its deadline.
    Late,
    /// It fails.
    Fails,
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Spills => "spills",
            Self::Late => "misses its deadline",
            Self::Fails => "fails",
        })
    }
}

/// An 80% interval and its median, each null where it lies beyond the search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Range<T> {
    /// One time in ten it comes sooner.
    pub p10: Option<T>,
    /// The median.
    pub p50: Option<T>,
    /// One time in ten it comes later.
    pub p90: Option<T>,
}

/// Where a trouble begins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Onset {
    /// How that is known.
    pub basis: OnsetBasis,
    /// When.
    pub date: Range<Date>,
    /// The largest table that grows.
    pub table: Option<String>,
    /// That table's rows by then.
    pub rows: Range<Rows>,
    /// What happens, and where.
    pub cause: Option<Finding>,
}

/// How an onset is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnsetBasis {
    /// Real runs have met it already.
    Measured,
    /// The model foresees it.
    Forecast,
    /// The model has it at a size that real runs have passed, so it cannot tell.
    #[default]
    Unknown,
}

/// How an input grows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableGrowth {
    /// Its name, as flags take it.
    pub table: String,
    /// The rows that a run reads of it on the first day.
    pub rows: Rows,
    /// The share by which it grows in the month after; null if unknown.
    pub monthly: Option<Interval>,
    /// Where that comes from.
    pub basis: GrowthBasis,
}

/// Where a table's growth comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GrowthBasis {
    /// From `--growth`.
    Given,
    /// Past runs grew by a like share each day.
    Compound,
    /// Past runs grew by like rows each day.
    Steady,
    /// Past runs grew, and fit both.
    CompoundOrSteady,
    /// Past runs did not grow by more than they vary.
    Flat,
    /// Too few runs show it.
    Unknown,
}

/// The settings that put a trouble off by a year.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remedy {
    /// The trouble that comes first.
    pub trouble: Trouble,
    /// What to change. None if no setting does it.
    pub changes: Vec<Change>,
    /// The likeliest last good day under them.
    pub lasts_until: Option<Date>,
    /// Whether that is only the end of the search.
    pub lasts_longer: bool,
}

/// What `tune` would save.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saving {
    /// What it would change.
    pub changes: Vec<Change>,
    /// Of each run's time. Less than zero if a smaller cluster still meets the deadline.
    pub seconds: f64,
    /// Of each run's cores, times its time.
    pub core_hours: f64,
    /// Of each run's cost, at the user's prices.
    pub money: Option<f64>,
    /// As the file of prices names it.
    #[serde(default)]
    pub currency: String,
}

/// A real run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastPoint {
    /// When it started.
    pub date: Date,
    /// How long it took.
    pub duration_s: f64,
    /// The rows that it read.
    pub rows: Rows,
    /// What it spilled.
    pub disk_spill_bytes: Bytes,
    /// Whether it failed.
    pub failed: bool,
}

/// A run to come.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FuturePoint {
    /// When, if growth is known.
    pub date: Option<Date>,
    /// The rows that it reads.
    pub rows: Rows,
    /// How long it takes.
    pub duration_s: Interval,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_are_read_as_people_type_them() {
        for text in ["6 months", "6mo", " 6 Months ", "0.5y", "0,5 years", "2 quarters", "183d"] {
            assert_eq!(text.parse(), Ok(Days(183)), "{text}");
        }
        for text in ["", "6", "6 min", "6ms", "-1y", "0d", "500y", "nan y"] {
            assert!(text.parse::<Days>().is_err(), "{text}");
        }
        assert_eq!([1, 45, 183, 1096].map(|days| Days(days).to_string()), ["1 day", "45 days", "6 months", "3 years"]);
    }

    #[test]
    fn a_date_is_stored_as_it_is_shown() {
        let date = Date::from(Timestamp(1_709_251_199_000));
        assert_eq!(serde_json::to_string(&date).unwrap(), r#""2024-02-29""#);
        assert_eq!(serde_json::from_str::<Date>(r#""2024-02-29""#).unwrap(), date);
    }
}
