//! What `tune` proposes. `benchmarks/accuracy/tuning.py` holds it to its word on real Spark.

use serde_json::Value;

use super::{Case, finding, p50};
use crate::common::{Scratch, corpus, foreshock};

fn changed(tuning: &Value) -> Vec<&str> {
    tuning["changes"].as_array().unwrap().iter().filter_map(|change| change["key"].as_str()).collect()
}

#[test]
fn memory_cures_a_hot_key_and_the_written_settings_say_the_same() {
    let case = Case::new("corpus/histories-lopsided");
    let tuned = case.scratch.path("tuned.conf");
    let tuning = case.run("tune", &["--max-memory=12g", "--output", &tuned, "--format=json"]).exits(0).json();
    assert!(changed(&tuning).contains(&"spark.executor.memory"), "{tuning}");
    // Real Spark still runs out of memory with 4 GiB for two tasks.
    assert!(tuning["changes"].as_array().unwrap().iter().all(|change| change["to"] != "4g"), "{tuning}");
    let mut entry = case.entry.clone();
    entry["prod_conf"] = tuned.into();
    Case { entry, ..Case::new("corpus/histories-lopsided") }.run("forecast", &[]).exits(0);
}

#[test]
fn a_larger_driver_comes_with_a_warning_of_what_python_needs() {
    Case::new("corpus/export").run("tune", &["--max-memory=12g", "--format=json"]).exits(0).prints("Python needs");
}

#[test]
fn a_rejected_value_is_not_cured_by_turning_ansi_off() {
    let case = Case::new("corpus/amounts-lopsided");
    let outcome = case.run("tune", &["--max-memory=12g", "--format=json"]).exits(1);
    assert_eq!(outcome.json()["failure"]["kind"], "invalid-value");
    assert!(changed(&outcome.json()).iter().all(|key| !key.contains("ansi")));
    outcome.prints("try_cast");
}

#[test]
fn a_run_that_no_setting_speeds_up_is_left_alone() {
    assert_eq!(changed(&Case::new("corpus/amounts").json("tune", &[])), [""; 0]);
}

#[test]
fn a_later_deadline_is_met_with_fewer_cores() {
    let cores = |deadline: &str| {
        let dev = corpus("runs/enrich.dev-4.1.4.shop-1m.zstd");
        let target = ["--scale=3000", "--executors=2", "--cores=4", "--memory=8g", "--max-cores=400"];
        let tuning = foreshock(&[&["tune", &dev, deadline, "--format=json"][..], &target].concat()).exits(0).json();
        assert_eq!(tuning["meets_deadline"], true);
        let changes = tuning["changes"].as_array().unwrap();
        let value = |key: &str, unchanged: u32| {
            let change = changes.iter().find(|change| change["key"] == key);
            change.map_or(unchanged, |change| change["to"].as_str().unwrap().parse().unwrap())
        };
        value("spark.executor.instances", 2) * value("spark.executor.cores", 4)
    };
    assert!(cores("--deadline=2h") < cores("--deadline=10min"));
}

/// Tunes with `flags`, and forecasts with only `volume` and the written file. Gives the tuning and the file's text.
#[track_caller]
fn assert_the_file_keeps_the_promise(volume: &[&str], flags: &[&str]) -> (Value, String) {
    let scratch = Scratch::new();
    let file = scratch.path("tuned.conf");
    let tuning = foreshock(&[&["tune", "--format=json", "-o", &file], volume, flags].concat()).json();
    let forecast = foreshock(&[&["forecast", "--format=json", "--prod-conf", &file], volume].concat()).json();
    let text = std::fs::read_to_string(file).unwrap();
    let (promised, got) = (p50(&tuning, "after_s"), p50(&forecast, "duration_s"));
    assert!((got / promised - 1.0).abs() < 1e-6, "{promised} s was promised, and {got} s comes of:\n{text}");
    (tuning, text)
}

#[test]
fn the_written_file_describes_the_cluster_that_was_tuned() {
    let scratch = Scratch::new();
    let dev = corpus("runs/histories.dev-4.1.4.shop-100k.zstd");
    let volume = [&*dev, "--scale=300"];
    let sized = ["--executors=8", "--cores=4", "--memory=8g"];
    assert!(!assert_the_file_keeps_the_promise(&volume, &sized).1.contains("local["));
    assert!(assert_the_file_keeps_the_promise(&volume, &[]).1.contains("local["));
    let dynamic = "spark.master yarn\nspark.dynamicAllocation.enabled true\nspark.dynamicAllocation.maxExecutors 50\n";
    let databricks = r#"{"spark_version": "14.3.x-scala2.12", "node_type_id": "i3.xlarge", "num_workers": 6}"#;
    for (text, flags) in [
        ("# mine\nspark.master local[2]\n", &sized[..]),
        ("spark.master spark://host:7077\nspark.cores.max 4\n", &sized),
        (dynamic, &sized),
        (databricks, &["--cores=4", "--memory=16g", "--prod-spark=3.5.1"]),
    ] {
        let own = format!("--prod-conf={}", scratch.write("own", text));
        assert_the_file_keeps_the_promise(&volume, &[flags, &[&own]].concat());
    }
}

#[test]
fn fewer_executors_at_most_come_with_fewer_at_least() {
    let scratch = Scratch::new();
    let own = "spark.master yarn\nspark.dynamicAllocation.enabled true\nspark.dynamicAllocation.maxExecutors 64\n\
               spark.dynamicAllocation.minExecutors 60\nspark.executor.cores 4\nspark.executor.memory 8g\n";
    let own = format!("--prod-conf={}", scratch.write("own", own));
    let dev = corpus("runs/histories.dev-4.1.4.shop-100k.zstd");
    let (_, text) = assert_the_file_keeps_the_promise(&[&dev, "--scale=300"], &[&own, "--deadline=1h"]);
    let count = |key: &str| text.split(key).nth(1).unwrap().lines().next().unwrap().trim().parse::<u32>().unwrap();
    assert!(count("minExecutors") <= count("maxExecutors") && count("maxExecutors") < 60, "{text}");
}

#[test]
fn a_file_is_tuned_around_what_the_program_sets() {
    let scratch = Scratch::new();
    let log = zstd::decode_all(std::fs::File::open(corpus("runs/enrich.dev-4.1.4.shop-1m.zstd")).unwrap()).unwrap();
    let in_code = r#""modifiedConfigs":{"spark.sql.shuffle.partitions":"2"}"#;
    let log = scratch.write("dev", String::from_utf8(log).unwrap().replace(r#""modifiedConfigs":{}"#, in_code));
    let (volume, sized) = ([&*log, "--scale=300"], ["--executors=8", "--cores=4", "--memory=8g"]);
    let free = foreshock(&[&["tune", "--format=json"], &volume[..], &sized].concat()).json();
    assert!(free["changes"].to_string().contains("the program sets it"), "{free}");
    let (tuning, _) = assert_the_file_keeps_the_promise(&volume, &sized);
    assert!(!changed(&tuning).contains(&"spark.sql.shuffle.partitions"));
    assert!(finding(&tuning, "session-setting").contains("shuffle.partitions` to 2"));
    foreshock(&["tune", &log, "--scale=9", "--conf=spark.sql.shuffle.partitions=64", "-o", &scratch.path("t")])
        .fails_with("beats any file");
}
