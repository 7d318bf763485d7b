//! Ways in which real jobs broke. The forecast names each cause, and is quiet on the harmless twin.

use serde_json::Value;

use super::{Case, assert_near, finding, p50, rules};
use crate::common::foreshock;

const MANY_SLOTS: [&str; 3] = ["--conf=spark.master=yarn", "--executors=20", "--cores=4"];

fn forecast(name: &str, more: &[&str]) -> Value {
    Case::new(&format!("field/{name}")).json("forecast", more)
}

/// The finding of `rule`, for a case that Spark really failed in the way foreseen.
#[track_caller]
fn fails(name: &str, rule: &str) -> String {
    let case = Case::new(&format!("field/{name}"));
    let foreseen = case.run("forecast", &["--format=json"]).exits(1).json();
    assert_eq!(foreseen["failure"]["kind"], case.actual()["failure"]["kind"]);
    finding(&foreseen, rule)
}

#[track_caller]
fn is_quiet(name: &str, more: &[&str], rule: &str) {
    let foreseen = forecast(name, more);
    assert!(foreseen["failure"].is_null() && !rules(&foreseen).contains(&rule), "{:#}", foreseen["findings"]);
}

#[test]
fn a_hinted_side_outgrows_the_limit_on_results() {
    let said = fails("hint", "broadcast-too-large");
    assert!(said.contains("hint") && said.contains("spark.driver.maxResultSize"), "{said}");
    is_quiet("smallhint", &[], "broadcast-too-large");
}

#[test]
fn a_sort_outgrows_the_disk() {
    let case = Case::new("extra/ranked");
    let actual = case.actual();
    let written = ["shuffle_write_bytes", "disk_spill_bytes"].map(|key| actual["totals"][key].as_f64().unwrap());
    let with_disk =
        |share: f64| case.json("forecast", &[&format!("--disk={:.0}B", written.iter().sum::<f64>() * share)]);
    // Two executors share what is written.
    assert!(finding(&with_disk(0.3), "disk-full").contains("MiB"));
    assert!(with_disk(1.0)["failure"].is_null());
}

#[test]
fn coalesce_narrows_the_work_before_it() {
    assert!(finding(&forecast("coalesced", &MANY_SLOTS), "narrow-stage").contains("coalesce"));
    is_quiet("repartitioned", &MANY_SLOTS, "narrow-stage");
}

#[test]
fn small_results_add_up_past_the_limit() {
    assert!(fails("collected", "collect-too-large").contains("spark.driver.maxResultSize"));
    is_quiet("limited", &[], "collect-too-large");
}

#[test]
fn results_without_a_limit_fill_the_drivers_heap() {
    assert!(fails("collected-unlimited", "collect-too-large").contains("heap"));
    is_quiet("summed", &[], "collect-too-large");
}

#[test]
fn null_keys_of_a_left_join_meet_in_one_task() {
    let no_splitting = [&MANY_SLOTS[..], &["--conf=spark.sql.adaptive.skewJoin.enabled=false"]].concat();
    assert!(finding(&forecast("outer", &no_splitting), "hot-key-straggler").contains("null"));
    is_quiet("inner", &no_splitting, "hot-key-straggler");
}

#[test]
fn a_self_join_grows_with_the_square_of_common_values() {
    assert!(finding(&forecast("blocked", &[]), "join-explodes").contains("batch"));
    let case = Case::new("field/blocked");
    let near_unique = foreshock(&["forecast", &case.file(&case.entry["dev_logs"][0]), "--scale=80", "--format=json"]);
    assert!(!rules(&near_unique.json()).contains(&"join-explodes"));
}

#[test]
fn a_large_gzip_file_is_one_task() {
    assert!(rules(&forecast("gzip", &[])).contains(&"unsplittable-files"));
    is_quiet("gzips", &[], "unsplittable-files");
}

#[test]
fn a_window_sorts_a_hot_key_in_one_task() {
    assert!(finding(&forecast("running", &MANY_SLOTS), "hot-key-straggler").contains("sensor"));
    is_quiet("latest", &MANY_SLOTS, "hot-key-straggler");
}

#[test]
fn a_cast_fails_once_production_has_ansi_on() {
    assert!(fails("cast", "invalid-value").contains("unknown"));
    is_quiet("trycast", &[], "invalid-value");
    is_quiet("guarded", &[], "invalid-value");
}

#[test]
fn tiny_files_cost_their_opening() {
    let foreseen = forecast("crumbs", &[]);
    assert!(rules(&foreseen).contains(&"many-small-files"));
    let actual_s = Case::new("field/crumbs").actual()["totals"]["executor_run_time_ms"].as_f64().unwrap() / 1000.0;
    assert_near(p50(&foreseen, "executor_run_time_s"), actual_s, 1.0);
}

#[test]
fn a_list_that_just_fits_is_no_failure() {
    assert!(Case::new("field/lists-small-heap").actual()["failure"].is_null());
    assert!(forecast("lists-small-heap", &[])["failure"].is_null());
}

#[test]
fn dev_runs_on_a_limit_a_sample_or_a_built_frame_stand_for_the_whole_table() {
    let whole = Case::new("field/whole");
    let shuffled = whole.actual()["totals"]["shuffle_write_bytes"].as_f64().unwrap();
    let profile = format!("--prod-profile={}", whole.profile(&whole.entry["prod_data"]));
    let conf = format!("--prod-conf={}", whole.file(&whole.entry["prod_conf"]));
    for (name, flags) in [("head", &[][..]), ("sampled", &[]), ("built", &["--table=input1=readings"])] {
        let log = format!("{}/runs/{name}.dev-4.1.4.plant-1m.zstd", whole.suite);
        let foreseen = foreshock(&[&["forecast", &log, &profile, &conf, "--format=json"], flags].concat()).json();
        assert_near(p50(&foreseen, "shuffle_write_bytes"), shuffled, 0.35);
    }
}
