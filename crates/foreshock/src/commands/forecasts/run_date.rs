//! Moves dev's dates to the day of production's run.
//!
//! Dev's counts are of dev's dates, so its plans stay as they are. Production's profile is moved the other way.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use chrono::{Days, NaiveDate, TimeDelta};
use foreshock_types::conceal::fingerprint;
use foreshock_types::days::{DayRange, day};
use foreshock_types::profile::{TopValue, Value};
use foreshock_types::{ColumnProfile, Expr, Operator, Profile, Run, TableProfile};
use regex::{Captures, Regex};

/// A date this near to those that the run reads is worked out from them, as the start of a week or a month is.
const NEAR: Days = Days::new(31);
const MICROS_A_DAY: f64 = 86_400e6;

static DATE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\d").expect("it is valid"));

/// The last day that production's run reads.
#[derive(Clone, Copy, Debug)]
pub enum RunDate {
    Newest,
    Heaviest,
    On(NaiveDate),
}

impl FromStr for RunDate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_lowercase().as_str() {
            "newest" | "latest" => Ok(Self::Newest),
            "heaviest" => Ok(Self::Heaviest),
            other => day(other)
                .map(Self::On)
                .ok_or("give a day with its year first, such as 2026-12-30, or `newest` or `heaviest`"),
        }
    }
}

fn epoch() -> NaiveDate {
    chrono::DateTime::UNIX_EPOCH.date_naive()
}

fn date(days: f64) -> Option<NaiveDate> {
    epoch().checked_add_signed(TimeDelta::try_days(days.round() as i64)?)
}

fn day_of(top: &TopValue) -> Option<NaiveDate> {
    top.near.and_then(date).or_else(|| day(&top.value.as_ref()?.to_string()))
}

/// The largest table's days that a run reads, and those that production holds.
struct Window<'a> {
    table: &'a str,
    first: NaiveDate,
    last: NaiveDate,
    column: &'a ColumnProfile,
    held: (NaiveDate, NaiveDate),
}

impl<'a> Window<'a> {
    fn of(run: &Run, profile: &'a Profile, aliases: &[(String, String)]) -> Option<Self> {
        let mut found: Vec<(&TableProfile, DayRange)> = Vec::new();
        for query in &run.queries {
            query.initial_plan.walk(&mut |node| {
                let Operator::Scan(scan) = &node.operator else { return };
                let name = scan
                    .table
                    .as_ref()
                    .map(|name| aliases.iter().find(|own| own.0 == *name).map_or(name, |own| &own.1));
                found.extend(name.and_then(|name| profile.table(name)).zip(DayRange::of(scan)));
            });
        }
        let windows = found.into_iter().filter(|(table, _)| table.slice.is_none()).filter_map(|(table, range)| {
            let column = table.column(&range.column).filter(|column| column.data_type == "date")?;
            let held = (date(*column.quantiles.first()?)?, date(*column.quantiles.last()?)?);
            Some((table.rows, Self { table: &table.name, first: range.first, last: range.last?, column, held }))
        });
        windows.max_by_key(|(rows, window)| (*rows, window.last)).map(|(_, window)| window)
    }

    /// The last of the days on end that hold most rows. A profile lists each day with over 0.1% of them.
    fn heaviest(&self) -> Option<NaiveDate> {
        let days: Vec<_> = self.column.top.iter().filter_map(|top| Some((day_of(top)?, top.count.0))).collect();
        let rows = |last: NaiveDate| -> u64 {
            let within = days.iter().filter(|(day, _)| *day <= last && last - *day <= self.last - self.first);
            within.map(|(_, rows)| rows).sum()
        };
        days.iter().map(|(day, _)| *day).max_by_key(|last| (rows(*last), *last))
    }

    fn is_near(&self, day: NaiveDate) -> bool {
        self.first.checked_sub_days(NEAR).is_none_or(|least| day >= least)
            && self.last.checked_add_days(NEAR).is_none_or(|most| day <= most)
    }
}

/// The columns that the run compares with one of its own dates.
fn dated_columns(run: &Run, window: &Window) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut note = |part: &Expr| {
        let Expr::Call(_, arguments) = part else { return };
        let is_own = |constant: &Expr| matches!(constant, Expr::Literal(text) if text.get(..10).and_then(day).is_some_and(|day| window.is_near(day)));
        if arguments.iter().any(is_own) {
            names.extend(part.columns().iter().map(|column| column.name.to_lowercase()));
        }
    };
    for query in &run.queries {
        query.initial_plan.walk(&mut |node| match &node.operator {
            Operator::Scan(scan) => scan.static_filters().chain(&scan.file_filters).for_each(|one| one.walk(&mut note)),
            Operator::Filter(condition) => condition.walk(&mut note),
            _ => {}
        });
    }
    names
}

fn move_column(column: &mut ColumnProfile, back: TimeDelta) {
    let step = match column.data_type.as_str() {
        "date" => back.num_days() as f64,
        "timestamp" | "timestamp_ntz" => back.num_days() as f64 * MICROS_A_DAY,
        _ => return,
    };
    column.quantiles.iter_mut().chain(column.file_ranges.iter_mut().flatten()).for_each(|value| *value -= step);
    let is_date = column.data_type == "date";
    for top in &mut column.top {
        if let Some(text) =
            day_of(top).filter(|_| is_date).and_then(|day| day.checked_sub_signed(back)).map(|day| day.to_string())
        {
            top.fingerprint = top.fingerprint.map(|_| fingerprint(&text));
            top.value = top.value.take().map(|_| Value::Text(text));
        }
        top.near = top.near.map(|near| near - step);
    }
}

/// What was measured behind conditions on dates then holds for other dates, and matches the run only if those are its.
fn move_table(table: &mut TableProfile, columns: &BTreeSet<String>, back: TimeDelta) {
    let moved = |found: &Captures| {
        day(&found[0]).and_then(|day| day.checked_sub_signed(back)).map_or(found[0].to_owned(), |day| day.to_string())
    };
    let is_dated = |text: &&mut String| columns.iter().any(|name| text.to_lowercase().contains(name));
    let of_views = table.filtered.iter_mut().flat_map(|view| &mut view.conditions);
    let of_computed = table.computed.iter_mut().flat_map(|computed| &mut computed.filters);
    of_views.chain(of_computed).filter(is_dated).for_each(|text| *text = DATE.replace_all(text, moved).into_owned());
    table.filtered.retain(|view| view.rows.0 > 0);
    table.computed.retain(|computed| computed.rows.0 > 0);
    let all = table.filtered.iter_mut().flat_map(|view| &mut view.columns).chain(&mut table.columns);
    all.filter(|column| columns.contains(&column.name.to_lowercase())).for_each(|column| move_column(column, back));
}

/// Gives what it assumed, in words. Unless a date is `wanted`, dev's dates stay wherever production holds them.
pub fn apply(
    wanted: Option<RunDate>,
    run: &Run,
    profile: Option<&mut Profile>,
    aliases: &[(String, String)],
) -> Result<Option<String>> {
    let Some(window) = profile.as_deref().and_then(|profile| Window::of(run, profile, aliases)) else {
        ensure!(
            wanted.is_none(),
            "--run-date needs a job that reads a first to a last day of a column of dates, and a --prod-profile of all that table's days"
        );
        return Ok(None);
    };
    let (table, (oldest, newest)) = (window.table.to_owned(), window.held);
    let days = |last: NaiveDate| match last - (window.last - window.first) {
        first if first == last => last.to_string(),
        first => format!("{first} to {last}"),
    };
    let (last, which) = match wanted {
        Some(RunDate::On(day)) if day < oldest || day > newest => {
            bail!("--run-date is {day}, and the profile of {table} has {oldest} to {newest}: give one of those days")
        }
        Some(RunDate::On(day)) => (day, "as --run-date says"),
        Some(RunDate::Heaviest) => match window.heaviest() {
            Some(day) => (day, "its heaviest"),
            None => bail!("the profile of {table} counts no single day's rows: give --run-date a day"),
        },
        None if window.last == newest => return Ok(None),
        None if window.first >= oldest && window.last < newest => {
            return Ok(Some(format!(
                "The run reads {} of {table}, as dev did, and production has days up to {newest}. --run-date takes another day, `newest` or `heaviest`.",
                days(window.last)
            )));
        }
        None | Some(RunDate::Newest) => (newest, "its newest"),
    };
    let said = format!("The run reads {} of {table}, {which}, where dev read {}.", days(last), days(window.last));
    let (columns, back) = (dated_columns(run, &window), last - window.last);
    if !back.is_zero() {
        profile.into_iter().flat_map(|profile| &mut profile.tables).for_each(|table| move_table(table, &columns, back));
    }
    Ok(Some(said))
}
