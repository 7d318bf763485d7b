//! The days that a scan reads. A scheduler fills them in, so they are a run's parameters and no part of its code.

use chrono::NaiveDate;

use crate::Expr;
use crate::plan::Scan;

/// The days of one column that a scan's conditions on its partitions or files keep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DayRange {
    /// In lower case.
    pub column: String,
    /// The first day.
    pub first: NaiveDate,
    /// The last, unless the range is open.
    pub last: Option<NaiveDate>,
}

/// A day as a plan prints it: a date, or eight digits.
pub fn day(text: &str) -> Option<NaiveDate> {
    ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"]
        .iter()
        .find_map(|form| NaiveDate::parse_from_str(text, form).ok())
        .filter(|_| text.len() >= 8)
}

/// The column, and the first and last day that one condition allows.
fn bounds(condition: &Expr) -> Option<(String, Option<NaiveDate>, Option<NaiveDate>)> {
    let Expr::Call(name, arguments) = condition else { return None };
    let (value, constants) = arguments.split_first()?;
    let column = match value {
        Expr::Cast { value, .. } => value.attribute(),
        other => other.attribute(),
    };
    let days = constants.iter().map(|constant| if let Expr::Literal(text) = constant { day(text) } else { None });
    let days: Vec<NaiveDate> = days.collect::<Option<_>>()?;
    let (least, most) = (*days.iter().min()?, *days.iter().max()?);
    let (first, last) = match name.as_str() {
        "=" | "<=>" | "in" => (Some(least), Some(most)),
        ">=" => (Some(least), None),
        ">" => (least.succ_opt(), None),
        "<=" => (None, Some(most)),
        "<" => (None, most.pred_opt()),
        _ => return None,
    };
    Some((column?.name.to_lowercase(), first, last))
}

impl DayRange {
    /// `None` unless the scan has a first day.
    pub fn of(scan: &Scan) -> Option<DayRange> {
        let conditions = scan.static_filters().chain(&scan.file_filters).flat_map(Expr::conjuncts);
        let all: Vec<_> = conditions.filter_map(bounds).collect();
        let (column, ..) = all.iter().find(|(_, first, _)| first.is_some())?;
        let own = || all.iter().filter(|(name, ..)| name == column);
        let (first, last) = (own().filter_map(|one| one.1).max()?, own().filter_map(|one| one.2).min());
        Some(DayRange { column: column.clone(), first, last }).filter(|_| last.is_none_or(|last| last >= first))
    }

    /// How many days it has, unless it is open.
    pub fn days(&self) -> Option<i64> {
        Some((self.last? - self.first).num_days() + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Attribute;

    fn range(conditions: &[(&str, &[&str])]) -> Option<(String, Option<i64>)> {
        let condition = |(name, days): &(&str, &[&str])| {
            let column = Expr::Column(Attribute { name: "Day".into(), id: 1, is_long: false });
            let days = days.iter().map(|day| Expr::Literal(day.to_string()));
            Expr::Call(name.to_string(), [column].into_iter().chain(days).collect())
        };
        let range =
            DayRange::of(&Scan { partition_filters: conditions.iter().map(condition).collect(), ..Scan::default() })?;
        Some((range.first.to_string(), range.days()))
    }

    #[test]
    fn each_way_to_write_a_range_gives_its_days() {
        let march = |days| Some(("2025-03-01".to_owned(), days));
        assert_eq!(range(&[(">", &["2025-02-28"]), ("<", &["2025-03-06"])]), march(Some(5)));
        assert_eq!(range(&[("isnotnull", &[]), ("=", &["20250301"])]), march(Some(1)));
        assert_eq!(range(&[("in", &["2025-03-02", "2025-03-01"])]), march(Some(2)));
        assert_eq!(range(&[(">=", &["2025-03-01"])]), march(None));
        assert_eq!([range(&[("<=", &["2025-03-01"])]), range(&[("=", &["2451545"])])], [None, None]);
    }
}
