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
