//! `forecast --each-job-group`.

use serde_json::Value;

use crate::common::{Outcome, Scratch, corpus, foreshock, root};

/// Each of its queries is a job group. `wide` reads the table `wide`, and `decimal` and `union` read `t`.
fn log() -> String {
    root().join("crates/foreshock-log/tests/recordings/plans-4.1-formatted.zstd").display().to_string()
}

fn each(log: &str, flags: &[&str]) -> Outcome {
    let groups = ["--job-group=decimal", "--job-group=union", "--job-group=wide"];
    foreshock(&[&["forecast", log, "--each-job-group"][..], &groups, flags].concat())
}

fn rows(outcome: Outcome) -> Vec<Value> {
    outcome.exits(0).json()["job_groups"].as_array().unwrap().clone()
}

#[test]
fn each_row_is_what_its_group_gets_alone() {
    let rows = rows(each(&log(), &["--rows=t=5M", "--rows=w=2M", "--table=wide=w", "--format=json"]));
    let alone: [&[&str]; 3] = [
        &["--job-group=decimal", "--rows=t=5M"],
        &["--job-group=union", "--rows=t=5M"],
        &["--job-group=wide", "--rows=w=2M", "--table=wide=w"],
    ];
    assert_eq!(rows.len(), alone.len());
    for (row, flags) in rows.iter().zip(alone) {
        assert_eq!(format!("--job-group={}", row["job_group"].as_str().unwrap()), flags[0]);
        let forecast = foreshock(&[&["forecast", &log(), "--format=json"][..], flags].concat()).json();
        for key in ["duration_s", "shuffle_write_bytes", "input_records", "tasks", "failure", "findings"] {
            assert_eq!(row[key], forecast[key], "{key} of {flags:?}");
        }
    }
}

#[test]
fn every_group_has_a_row_in_the_table() {
    let outcome = foreshock(&["forecast", &log(), "--each-job-group", "--rows=t=1000", "--format=markdown"]);
    outcome.prints("| job group | time (80% interval) |").prints("\n| expressions | ").prints("\n| second | ");
}

#[test]
fn a_table_that_no_group_reads_is_refused() {
    each(&log(), &["--rows=t=5M", "--rows=absent=1M"]).fails_with("--rows names absent, which no job group reads");
    each(&log(), &["--scale=9", "--hinted=absent"]).fails_with("--hinted names absent");
    each(&log(), &["--scale=9", "--table=absent=other"]).fails_with("--table names other");
}

#[test]
fn a_group_that_cannot_be_forecast_gets_its_reason() {
    let flags = ["--rows=t=5M", "--rows=wide=1e18"];
    let rows = &each(&log(), &[&flags[..], &["--format=json"]].concat()).exits(1).json()["job_groups"];
    assert!(rows[0]["error"].is_null() && rows[0]["duration_s"].is_object(), "{}", rows[0]);
    assert!(rows[2]["error"].is_string() && rows[2]["duration_s"].is_null(), "{}", rows[2]);
    each(&log(), &flags).prints("1 cannot be forecast").prints("no forecast: wide would have over");
    each(&log(), &["--rows=t=1e18", "--rows=wide=1e18"]).fails_with("no job group can be forecast");
}

#[test]
fn a_foreseen_failure_in_any_group_exits_1() {
    let ungrouped = corpus("runs/export.dev-4.1.4.shop-1m.zstd");
    foreshock(&["forecast", &ungrouped, "--each-job-group", "--rows=500M"]).fails_with("is in a job group");
    let text = String::from_utf8(zstd::decode_all(&*std::fs::read(ungrouped).unwrap()).unwrap()).unwrap();
    let scratch = Scratch::new();
    let log =
        scratch.write("log", text.replace(r#""Properties":{""#, r#""Properties":{"spark.jobGroup.id":"union",""#));
    each(&log, &["--rows=500M"]).exits(1).prints("1 will probably fail").prints("fails: ");
}

#[test]
fn a_notebooks_cell_that_ran_twice_counts_once_but_in_inspect() {
    let scratch = Scratch::new();
    let stored = std::fs::File::open(corpus("runs/enrich.dev-4.1.4.shop-10k.zstd")).unwrap();
    let once = String::from_utf8(zstd::decode_all(stored).unwrap()).unwrap();
    let events: Vec<Value> = once.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let is = |event: &Value, name: &str| event["Event"].as_str().unwrap().ends_with(name);
    let first = events.iter().position(|event| is(event, "JobStart") || is(event, "SQLExecutionStart")).unwrap();
    let last = events.iter().position(|event| is(event, "ApplicationEnd")).unwrap();
    let cell = |run: u64| {
        events[first..last].iter().cloned().map(move |mut event| {
            later_by(&mut event, "", run * 1_000_000);
            if is(&event, "JobStart") {
                event["Properties"]["spark.databricks.notebook.path"] = "/Shared/Nightly".into();
                event["Properties"]["spark.job.description"] = "enrich()".into();
                event["Properties"]["spark.jobGroup.id"] = format!("run-{run}").into();
            }
            event
        })
    };
    let mut end = events[last].clone();
    later_by(&mut end, "", 1_000_000);
    let all = events[..first].iter().cloned().chain(cell(0)).chain(cell(1)).chain([end]);
    let (once, twice) =
        (scratch.write("once", once), scratch.write("twice", String::from_iter(all.map(|event| format!("{event}\n")))));
    let read = |log: &str, flags: &[&str]| {
        let forecast = foreshock(&[&["forecast", log, "--scale=10", "--format=json"], flags].concat()).json();
        forecast["input_records"]["p50"].as_f64().unwrap()
    };
    super::assert_near(read(&twice, &[]), read(&once, &[]), 0.01);
    super::assert_near(read(&twice, &["--all-runs"]), 2.0 * read(&once, &[]), 0.01);
    let jobs = |args: &[&str]| {
        foreshock(&[&["inspect", "--format=json"], args].concat()).json()["totals"]["jobs"].as_u64().unwrap()
    };
    assert_eq!([jobs(&[&twice]), jobs(&[&twice, "--last-runs"])], [2 * jobs(&[&once]), jobs(&[&once])]);
}

/// Adds to every id and time in an event.
fn later_by(value: &mut Value, key: &str, step: u64) {
    let is_id = key.ends_with(" ID") || key.ends_with(" IDs") || key.ends_with("xecutionId");
    let is_id = is_id || ["ID", "accumulatorId"].contains(&key);
    let is_time =
        ["time", "Timestamp", "Submission Time", "Completion Time", "Launch Time", "Finish Time"].contains(&key);
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| later_by(field, key, step)),
        Value::Array(pairs) if key == "accumUpdates" => {
            pairs.iter_mut().for_each(|pair| later_by(&mut pair[0], "ID", step))
        }
        Value::Array(items) => items.iter_mut().for_each(|item| later_by(item, key, step)),
        Value::Number(number) if key != "Stage Attempt ID" && key != "Partition ID" && (is_id || is_time) => {
            *value = (number.as_i64().unwrap() + step as i64).into();
        }
        Value::String(id) if key.starts_with("spark.sql.execution.") && key.ends_with(".id") => {
            *id = (id.parse::<u64>().unwrap() + step).to_string();
        }
        _ => {}
    }
}
