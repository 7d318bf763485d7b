//! Rules of Spark's that a setting switches, each on a recorded job that it bears on.

use serde_json::Value;

use super::{Case, p50, rules};

fn with(case: &str, settings: &[&str]) -> Value {
    let flags: Vec<String> = settings.iter().map(|setting| format!("--conf=spark.{setting}")).collect();
    Case::new(case).json("forecast", &flags.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn above_two_thousand_partitions_adaptive_execution_cannot_see_skew() {
    let largest = |partitions: u32| {
        let skew = [
            "sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=8m",
            "sql.adaptive.advisoryPartitionSizeInBytes=4m",
        ];
        let foreseen = with("field/outer", &[skew[0], skew[1], &format!("sql.shuffle.partitions={partitions}")]);
        p50(&foreseen, "largest_task_records")
    };
    assert!(largest(2001) > 3.0 * largest(2000));
}

#[test]
fn with_off_heap_memory_sorters_have_only_that() {
    let spill = |settings: &[&str]| p50(&with("corpus/enrich", settings), "disk_spill_bytes");
    assert!(spill(&["memory.offHeap.enabled=true", "memory.offHeap.size=32m"]) > spill(&[]));
}

#[test]
fn a_broadcast_times_out_only_without_adaptive_execution() {
    let times_out = |adaptive: &str| {
        let foreseen =
            with("field/smallhint", &["sql.broadcastTimeout=1", &format!("sql.adaptive.enabled={adaptive}")]);
        rules(&foreseen).contains(&"broadcast-timeout")
    };
    assert_eq!([times_out("false"), times_out("true")], [true, false]);
}

#[test]
fn a_byte_for_each_block_of_very_many_mappers_is_a_risk_to_the_driver() {
    let risks = |partitions: u32, heap: &str| {
        let log = Case::new("corpus/enrich");
        let log = log.file(&log.entry["dev_logs"][0]);
        let settings = [format!("sql.shuffle.partitions={partitions}"), format!("driver.memory={heap}")];
        let [count, memory] = settings.map(|setting| format!("--conf=spark.{setting}"));
        let cluster = ["--executors=2000", "--cores=4", "--memory=16g", "--format=json"];
        let words = [&["forecast", &log, "--rows=events=3000B", "--rows=users=1B", &count, &memory], &cluster[..]];
        crate::common::foreshock(&words.concat()).stdout.contains("of map statuses")
    };
    assert_eq!([risks(2000, "1g"), risks(2000, "8g"), risks(2001, "1g")], [true, false, false]);
}

/// The settings that each finding offers, with its rule.
fn offers(forecast: &Value) -> Vec<(&str, Vec<String>)> {
    let findings = forecast["findings"].as_array().unwrap().iter();
    let each = findings.flat_map(|finding| {
        let fixes = finding["fix"]
            .as_str()
            .unwrap_or_default()
            .split(", or ")
            .filter(|fix| fix.contains("spark.") && fix.contains("then takes"));
        let settings =
            |fix: &str| fix.split(' ').filter_map(|word| word.strip_prefix("spark.")).map(String::from).collect();
        fixes.map(move |fix| (finding["rule"].as_str().unwrap(), settings(fix)))
    });
    each.collect()
}

#[test]
fn a_setting_that_a_finding_offers_rids_the_forecast_of_it() {
    for (case, rule) in [("corpus/enrich-4-partitions", "spill-ahead"), ("field/collected", "collect-too-large")] {
        let foreseen = with(case, &[]);
        let offered: Vec<_> = offers(&foreseen).into_iter().filter(|(own, _)| *own == rule).collect();
        assert!(!offered.is_empty(), "{:#}", foreseen["findings"]);
        for (_, settings) in offered {
            let cured = with(case, &settings.iter().map(String::as_str).collect::<Vec<_>>());
            assert!(!rules(&cured).contains(&rule) && cured["failure"].is_null(), "{settings:?}");
        }
    }
}

#[test]
fn a_lower_skew_threshold_is_offered_only_where_spark_would_see_the_skew() {
    let offered = |partitions: u32| {
        let advisory = "--conf=spark.sql.adaptive.advisoryPartitionSizeInBytes=4m";
        let count = format!("--conf=spark.sql.shuffle.partitions={partitions}");
        let foreseen = Case::new("field/outer")
            .json("forecast", &[advisory, &count, "--executors=40", "--cores=4", "--memory=8g"]);
        assert!(rules(&foreseen).contains(&"hot-key-straggler"), "{:#}", foreseen["findings"]);
        offers(&foreseen).iter().any(|(_, settings)| settings[0].contains("skewedPartitionThreshold"))
    };
    assert_eq!([offered(2000), offered(2001)], [true, false]);
}
