//! The line of the user's code behind each finding and failure.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use foreshock_types::forecast::Forecast;
use foreshock_types::usage::same_table;
use foreshock_types::{Location, Place};
use regex::Regex;
use serde::Deserialize;

/// Where the job made an operator or an expression.
#[derive(Clone, Deserialize)]
pub struct Site {
    /// A word of `Sites.scala`, or a function's name in SQL.
    operator: String,
    /// A UDF's or a table's.
    name: Option<String>,
    columns: Vec<String>,
    #[serde(flatten)]
    location: Location,
}

/// All that the probe saw of one run's code.
#[derive(Default)]
pub struct Sites {
    pub operators: Vec<Site>,
    /// The action that began each query.
    pub queries: Vec<(u64, Location)>,
}

/// Words in the names of Spark's physical operators, and the probe's word for each.
const FAMILIES: [(&str, &str); 10] = [
    ("join", "join"),
    ("cartesian", "join"),
    ("window", "window"),
    ("python", "udf"),
    ("pandas", "udf"),
    ("aggregate", "aggregate"),
    ("pivot", "aggregate"),
    ("repartition", "exchange"),
    ("scan", "scan"),
    ("takeordered", "sort"),
];

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

static PYTHON_FRAME: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?m)^\s*File "(.+)", line (\d+)"#));
/// Spark 4 says which call made the expression that failed.
static CALLED_FROM: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?m)" was called from\r?\n(?:.*\()?(.+?):(\d+)\)?\s*$"#));
static JVM_FRAME: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^\s+at .*\((.+):(\d+)\)"));
static LIBRARY: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^<|sitecustomize\.py$|/(site-packages|dist-packages|pyspark|py4j|lib/python[\d.]+)/"));

impl Sites {
    /// The one line that made what `place` names. Where several could have, the action that ran it.
    pub fn of(&self, place: &Place) -> Option<Location> {
        let action = || self.queries.iter().find(|(id, _)| Some(*id) == place.query).map(|(_, at)| at.clone());
        self.of_operator(place).or_else(action).map(shortened)
    }

    fn of_operator(&self, place: &Place) -> Option<Location> {
        let operator = place.operator.as_deref().or(place.table.as_ref().map(|_| "scan"))?.to_lowercase();
        let family = FAMILIES.iter().find(|(word, _)| operator.contains(word)).map_or(&*operator, |(_, family)| family);
        let columns: Vec<&str> = place.column.iter().flat_map(|columns| columns.split(", ")).collect();
        let likeness = |site: &Site| {
            let shared =
                site.columns.iter().filter(|own| columns.iter().any(|one| one.eq_ignore_ascii_case(own))).count();
            let is_table = site.name.as_ref().zip(place.table.as_ref()).is_some_and(|(a, b)| same_table(a, b));
            (is_table, shared, shared > 0 && shared == site.columns.len())
        };
        let candidates = || self.operators.iter().filter(|site| site.operator == family);
        let best = candidates().map(likeness).max()?;
        let mut lines = candidates().filter(|site| likeness(site) == best).map(|site| &site.location);
        lines.next().filter(|first| lines.all(|other| other == *first)).cloned()
    }

    /// Where a job that printed `console` failed. `place` is what else is known of that.
    pub fn of_failure(&self, console: &str, place: &Place) -> Option<Location> {
        let all = |regex: &Regex| -> Vec<Location> {
            let location =
                |found: regex::Captures| Some(Location { file: found[1].to_owned(), line: found[2].parse().ok()? });
            regex.captures_iter(console).filter_map(location).filter(|at| !LIBRARY.is_match(&at.file)).collect()
        };
        let known = || self.operators.iter().map(|site| &site.location).chain(self.queries.iter().map(|(_, at)| at));
        // Python prints the innermost call last, and a worker's calls after the driver's. The JVM prints it first.
        let innermost = || {
            all(&PYTHON_FRAME)
                .pop()
                .or_else(|| all(&JVM_FRAME).into_iter().find(|at| known().any(|own| own.file == at.file)))
        };
        let of_cast = || self.of_operator(place).filter(|_| place.operator.as_deref() == Some("cast"));
        all(&CALLED_FROM).pop().or_else(of_cast).or_else(innermost).map(shortened).or_else(|| self.of(place))
    }

    pub fn locate(&self, forecast: &mut Forecast) {
        for finding in &mut forecast.findings {
            finding.location = self.of(&finding.place);
        }
        for failure in forecast.failure.iter_mut().chain(&mut forecast.summary.failure) {
            failure.location = self.of(&failure.place);
        }
    }
}

/// From the current folder, if it lies there, as a terminal and a pull request want it.
fn shortened(location: Location) -> Location {
    let here = std::env::current_dir().unwrap_or_else(|_| PathBuf::from("/"));
    let file = Path::new(&location.file).strip_prefix(here).map(|below| below.display().to_string());
    Location { file: file.unwrap_or(location.file.clone()), ..location }
}

/// The line and the one before it, with their numbers.
pub fn excerpt(location: &Location) -> Option<String> {
    let text = std::fs::read_to_string(&location.file).ok()?;
    let lines = (1..)
        .zip(text.lines())
        .filter(|(number, _)| (location.line.saturating_sub(1)..=location.line).contains(number));
    let shown =
        lines.map(|(number, line)| format!("{} {number:>4} | {line}", if number == location.line { '>' } else { ' ' }));
    Some(shown.collect::<Vec<_>>().join("\n")).filter(|lines| !lines.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(file: &str, line: u32) -> Location {
        Location { file: file.into(), line }
    }

    fn sites() -> Sites {
        let site = |operator: &str, columns: &[&str], line| Site {
            operator: operator.into(),
            name: None,
            columns: columns.iter().map(|column| column.to_string()).collect(),
            location: at("Job.scala", line),
        };
        let operators =
            vec![site("join", &["user", "day"], 3), site("join", &["user"], 4), site("cast", &["amount"], 5)];
        Sites { operators, queries: vec![(0, at("Job.scala", 9))] }
    }

    fn place(operator: &str, column: &str) -> Place {
        Place { query: Some(0), operator: Some(operator.into()), column: Some(column.into()), ..Place::default() }
    }

    #[test]
    fn an_operator_is_told_by_its_columns_or_else_the_action_is_given() {
        let line = |operator, column| sites().of(&place(operator, column)).unwrap().line;
        assert_eq!([line("SortMergeJoin", "user"), line("BroadcastHashJoin", "day, user")], [4, 3]);
        assert_eq!([line("SortMergeJoin", "other"), line("write", "day")], [9, 9]);
    }

    #[test]
    fn a_failure_is_at_the_innermost_line_that_is_the_users() {
        let failed = |console: &str, place: &Place| sites().of_failure(console, place).unwrap();
        let python = "  File \"/a/job.py\", line 40, in <module>\n  File \"/a/job.py\", line 10, in clean\n  \
                      File \"/usr/lib/python3.11/re.py\", line 185, in sub\n";
        assert_eq!(failed(python, &Place::default()), at("/a/job.py", 10));
        assert_eq!(failed(python, &place("cast", "amount")), at("Job.scala", 5));
        let called = format!("{python}\"cast\" was called from\n/a/job.py:17\n");
        assert_eq!(failed(&called, &place("cast", "amount")), at("/a/job.py", 17));
        let jvm = "\tat a.B.c(String.java:1)\n\tat Job$.f(Job.scala:7)\n\tat Job$.main(Job.scala:9)\n";
        assert_eq!(failed(jvm, &Place::default()), at("Job.scala", 7));
    }
}
