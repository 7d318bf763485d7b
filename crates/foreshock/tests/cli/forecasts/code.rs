//! RDD code, libraries and streams. The figures that they are held to are those of their runs on Spark.

use serde_json::Value;

use super::{assert_near, finding, in_recordings, of_recording, p50, rules};
use crate::common::{Scratch, foreshock, root};

fn library(job: &str, more: &str) -> Value {
    of_recording(&format!("libraries/{job}.1.zstd libraries/{job}.2.zstd --prod-conf=libraries/prod.conf {more}"))
}

fn rehearsed(job: &str, file: &str) -> String {
    root().join("benchmarks/code/runs").join(job).join(file).display().to_string()
}

/// From the larger of a rehearsal's runs alone.
fn of_rehearsed(job: &str, more: &[&str]) -> Value {
    foreshock(&[&["forecast", &rehearsed(job, "dev-2.zstd"), "--format=json"], more].concat()).json()
}

fn stages(forecast: &Value, key: &str) -> Vec<Value> {
    forecast["summary"]["stages"].as_array().unwrap().iter().map(|stage| stage[key].clone()).collect()
}

#[test]
fn a_cache_that_overflows_is_named_and_computed_again() {
    let (tight, roomy) = (library("descent", "--rows=400k"), library("descent", "--rows=400k --memory=8g"));
    finding(&tight, "cache-too-large");
    assert!(!rules(&roomy).contains(&"cache-too-large"));
    assert_near(p50(&tight, "executor_run_time_s"), 131.0, 0.7);
    assert!(p50(&tight, "duration_s") > 1.2 * p50(&roomy, "duration_s"));
}

#[test]
fn sums_for_each_task_do_not_grow_with_the_rows_and_stages_bear_the_users_call() {
    let forecast = library("segments", "--rows=1.5M");
    assert!(p50(&forecast, "shuffle_write_bytes") < 1e6);
    assert!(stages(&forecast, "label").contains(&"KMeans.fit".into()));
}

#[test]
fn a_solvers_rounds_are_an_unknown_that_can_be_given() {
    let [open, few] = ["", "--rounds=11"].map(|rounds| library("churn", &format!("--rows=1.5M {rounds}")));
    assert!(open["unknowns"].to_string().contains("--rounds") && !few["unknowns"].to_string().contains("--rounds"));
    assert!(stages(&few, "label").len() < stages(&open, "label").len());
    assert_eq!(open["inputs"].as_array().unwrap().iter().filter(|input| input["dev_rows"] == 15_000).count(), 1);
}

#[test]
fn a_loops_checkpoints_do_not_dwindle() {
    let forecast = of_recording("libraries/components.2.zstd --scale=1");
    for set in forecast["data_sets"].as_array().unwrap().iter().filter(|set| set["dev_rows"].as_u64() > Some(1000)) {
        assert_near(set["rows"].as_f64().unwrap(), set["dev_rows"].as_f64().unwrap(), 0.1);
    }
}

#[test]
fn a_stream_has_its_triggers_batches_and_falls_behind_too_high_a_rate() {
    assert_near(p50(&library("stream", "--rows=4M"), "executor_run_time_s"), 50.0, 0.6);
    let falls_behind =
        |rate| rules(&library("stream", &format!("--rate={rate} --trigger=10s"))).contains(&"stream-falls-behind");
    assert_eq!(["1k", "1M"].map(falls_behind), [false, true]);
    in_recordings("forecast direct.dev.zstd --rate=1k --trigger=10s").fails_with("--rate needs a stream");
}

#[test]
fn a_stream_of_one_file_a_batch_has_one_input_and_its_endless_state_fails() {
    let forecast = of_recording("libraries/clicks.zstd --rows=clicks=5M");
    assert_eq!(forecast["inputs"].as_array().unwrap().len(), 1);
    assert_near(p50(&forecast, "input_records"), 5e6, 0.01);
    let verdict = |rate| of_recording(&format!("libraries/clicks.zstd --rate={rate} --trigger=10s"))["verdict"].clone();
    assert_eq!(["1", "20k"].map(verdict), ["unknown", "fail"]);
    in_recordings("forecast libraries/clicks.zstd --rate=1k --trigger=0s").fails_with("must be above zero");
}

#[test]
fn a_hot_keys_worker_grows_however_many_tasks_there_are() {
    let at = |rows: &str| library("sessions", &format!("--rows={rows} --conf=spark.executor.pyspark.memory=1g"));
    assert_ne!(at("500k")["verdict"], "fail");
    finding(&at("20M"), "python-memory");
}

#[test]
fn reducers_follow_the_default_parallelism_unless_the_code_gives_their_number() {
    let tasks = |job| stages(&of_rehearsed(job, &["--rows=60M", "--conf=spark.default.parallelism=400"]), "tasks");
    assert_eq!(tasks("python-words").last().unwrap(), 400);
    assert_eq!(tasks("scala-reduce").last().unwrap(), 8);
    assert_eq!(tasks("python-one-partition"), [1]);
}

#[test]
fn files_that_only_rdd_code_reads_are_an_input_whatever_their_path() {
    let (scratch, log) = (Scratch::new(), std::fs::read(rehearsed("scala-reduce", "dev-2.zstd")).unwrap());
    let log = String::from_utf8(zstd::decode_all(&log[..]).unwrap()).unwrap();
    for (path, name) in
        [("ticks.txt", "ticks"), ("C:/My Data/ticks", "ticks"), ("s3a://lake/raw ticks/*.csv", "raw ticks")]
    {
        let log = scratch.write("dev.log", log.replace("/corpus/tables/ticks", path));
        let inputs = foreshock(&["forecast", &log, "--rows=6M", "--format=json"]).json()["inputs"].clone();
        assert_eq!((&inputs[0]["table"], &inputs[0]["rows"]), (&name.into(), &6_000_000.into()), "{path}");
    }
}

#[test]
fn one_size_of_metered_code_does_not_vouch_for_partitions_far_larger() {
    let forecast = of_rehearsed("python-one-partition", &["--rows=60M"]);
    assert_eq!(forecast["verdict"], "unknown");
    assert!(forecast["unknowns"][0]["dev_rows"].as_u64().unwrap() > 1_000_000, "{:#}", forecast["unknowns"]);
}
