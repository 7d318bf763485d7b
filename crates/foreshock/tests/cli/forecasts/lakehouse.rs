//! Jobs on Delta and Iceberg tables, held against their recorded production runs.

use serde_json::{Value, json};

use super::{Case, assert_near, finding, of_recording, p50, rules};
use crate::common::{Scratch, foreshock, root};

const FORMATS: [&str; 2] = ["delta", "iceberg"];

fn case(format: &str, name: &str) -> Case {
    Case::new(&format!("lake/{format}-{name}"))
}

fn changes(forecast: &Value) -> Vec<&Value> {
    forecast["steps"].as_array().unwrap().iter().filter_map(|step| step.get("change")).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// The forecast with production's profile of one table changed.
fn with_table(case: &Case, name: &str, change: impl Fn(&mut Value)) -> Value {
    let stored = std::fs::read(case.profile(&case.entry["prod_data"])).unwrap();
    let mut profile: Value = serde_json::from_slice(&stored).unwrap();
    let mut tables = profile["tables"].as_array_mut().unwrap().iter_mut();
    change(tables.find(|table| table["name"].as_str().unwrap().ends_with(name)).unwrap());
    let dev_profile = format!("--dev-profile={}", case.profile(&case.entry["dev_data"][0]));
    let prod_profile = format!("--prod-profile={}", case.scratch.write("changed.json", profile.to_string()));
    foreshock(&["forecast", &case.file(&case.entry["dev_logs"][0]), &dev_profile, &prod_profile, "--format=json"])
        .json()
}

fn verified(case: &Case) -> Value {
    let saved = case.scratch.write("forecast.json", case.json("forecast", &[]).to_string());
    foreshock(&["verify", &saved, &case.file(&case.entry["prod_log"]), "--format=json"]).json()
}

fn column<'a>(table: &'a mut Value, name: &str) -> &'a mut Value {
    table["columns"].as_array_mut().unwrap().iter_mut().find(|column| column["name"] == name).unwrap()
}

#[test]
fn one_dev_run_gives_the_files_that_recent_and_scattered_keys_really_rewrote() {
    for format in FORMATS {
        for (name, files) in [("recent", 4), ("scattered", 40)] {
            let foreseen = case(format, name).json("forecast", &[]);
            let [merge] = changes(&foreseen)[..] else { panic!("one MERGE in {format}") };
            assert_eq!((&merge["command"], &merge["rewritten_files"]), (&json!("merge"), &json!(files)), "{format}");
            assert_near(number(&merge["matched_rows"]), 140_000.0, 0.2);
        }
    }
}

#[test]
fn each_job_shuffles_as_much_as_it_really_did_and_raises_no_alarm() {
    for format in FORMATS {
        for name in ["recent", "scattered", "masked", "loaded"] {
            let case = case(format, name);
            let foreseen = case.json("forecast", &[]);
            let actual = number(&case.actual()["totals"]["shuffle_write_bytes"]);
            assert_near(p50(&foreseen, "shuffle_write_bytes"), actual, 0.3);
            assert!(
                foreseen["failure"].is_null() && !rules(&foreseen).contains(&"unknown-operator"),
                "{format} {name}"
            );
        }
    }
}

#[test]
fn scattered_keys_are_told_to_mask_and_recent_keys_to_bound_the_search() {
    for (format, cure) in [("delta", "delta.enableDeletionVectors"), ("iceberg", "write.merge.mode")] {
        let [recent, scattered] = ["recent", "scattered"].map(|name| case(format, name).json("forecast", &[]));
        assert!(finding(&scattered, "copied-rows").contains(cure));
        assert!(finding(&recent, "wide-merge-search").contains("target's day"));
        assert!(!rules(&recent).contains(&"copied-rows") && !rules(&scattered).contains(&"wide-merge-search"));
    }
}

#[test]
fn masking_touches_every_file_and_rewrites_none() {
    for format in FORMATS {
        let foreseen = case(format, "masked").json("forecast", &[]);
        let merge = changes(&foreseen)[0];
        assert_eq!(
            [&merge["masks"], &merge["touched_files"], &merge["rewritten_files"]],
            [&json!(true), &json!(20), &json!(0)]
        );
        let after = foreseen["data_sets"].as_array().unwrap().iter().find(|data_set| data_set["kind"] == "written");
        assert_near(number(&after.unwrap()["rows"]), 8_060_000.0, 0.01);
    }
}

#[test]
fn an_update_keeps_to_its_days_and_a_delete_meets_the_files_of_its_few_rows() {
    for format in FORMATS {
        let foreseen = case(format, "corrected").json("forecast", &[]);
        let [update, delete] = changes(&foreseen)[..] else { panic!("two commands in {format}") };
        assert_eq!((&update["command"], &update["rewritten_files"]), (&json!("update"), &json!(8)));
        assert_eq!((&delete["command"], &delete["searched_files"]), (&json!("delete"), &json!(40)));
        // Spark rewrote 21.
        assert_near(number(&delete["rewritten_files"]), 21.0, 0.15);
        assert!(finding(&foreseen, "copied-rows").contains("cluster it by customer_id"));
    }
}

#[test]
fn scans_skip_the_files_that_they_really_skipped() {
    for format in FORMATS {
        let case = case(format, "loaded");
        let checked = verified(&case);
        let records = &checked["counts"]["input_records"];
        assert_near(p50(records, "forecast"), number(&records["actual"]), 0.05);
        assert_eq!((&checked["steps"][0]["step"], &checked["steps"][0]["held"]), (&json!("inputs"), &json!(true)));
    }
}

#[test]
fn a_partitioned_delta_write_takes_the_memory_of_a_sort_that_its_plan_lacks() {
    let checked = verified(&case("delta", "loaded"));
    let memory = &checked["quantities"]["peak_task_memory_bytes"];
    assert_near(p50(memory, "forecast"), number(&memory["actual"]), 0.25);
}

#[test]
fn a_compaction_packs_the_small_files_into_one() {
    for format in FORMATS {
        let foreseen = case(format, "compacted").json("forecast", &[]);
        assert_eq!(changes(&foreseen)[0]["rewritten_files"], 200);
        assert_eq!(p50(&foreseen, "output_files"), 1.0);
    }
}

#[test]
fn two_source_rows_for_one_target_row_fail_as_they_really_did() {
    for format in FORMATS {
        let case = case(format, "repeated");
        let foreseen = case.json("forecast", &[]);
        assert_eq!(case.actual()["failure"]["kind"], "multiple-matches");
        assert_eq!(foreseen["failure"]["kind"], "multiple-matches");
        assert!(finding(&foreseen, "multiple-matches").contains("40 of the rows"));
    }
}

#[test]
fn one_repeated_key_that_may_be_new_is_only_a_warning() {
    let foreseen =
        with_table(&case("delta", "repeated"), "changes", |batch| column(batch, "order_id")["duplicates"] = json!(1));
    assert!(foreseen["failure"].is_null() && finding(&foreseen, "multiple-matches").contains("may find"));
}

#[test]
fn keys_without_ranges_are_placed_by_the_batchs_partitions_and_said_to_be_assumed() {
    let foreseen =
        with_table(&case("delta", "recent"), "orders", |orders| column(orders, "order_id")["file_ranges"] = json!([]));
    let merge = changes(&foreseen)[0];
    assert_eq!((&merge["rewritten_files"], &merge["basis"]), (&json!(4), &json!("assumed")));
}

#[test]
fn a_table_that_masks_only_in_production_is_named() {
    let masks = |orders: &mut Value| orders["properties"] = json!({"write.merge.mode": "merge-on-read"});
    let foreseen = with_table(&case("iceberg", "recent"), "orders", masks);
    assert!(finding(&foreseen, "unseen-rewrite").contains("masks old rows in production"));
}

#[test]
fn without_a_profile_the_keys_are_spread_as_devs_were_and_the_text_says_so() {
    for format in FORMATS {
        let case = case(format, "recent");
        let log = case.file(&case.entry["dev_logs"][0]);
        let text = foreshock(&["forecast", &log, "--rows=orders=8M", "--rows=changes=200k"]).stdout;
        assert!(text.contains("20 (assumed)"), "{text}");
    }
}

#[test]
fn repeated_keys_fail_a_merge_in_each_form_in_which_delta_failed() {
    for log in ["merge-null-safe", "merge-delete", "merge-3.3"] {
        let foreseen = of_recording(&format!("{log}.zstd --prod-profile merge.prod.json"));
        assert_eq!(foreseen["failure"]["kind"], "multiple-matches", "{log}");
    }
}

/// The forecast from `merge-delete.zstd` with a text replaced.
fn of_edited_merge(from: &str, to: &str) -> Value {
    let stored = std::fs::File::open(root().join("crates/foreshock/tests/recordings/merge-delete.zstd")).unwrap();
    let (log, scratch) = (String::from_utf8(zstd::decode_all(stored).unwrap()).unwrap(), Scratch::new());
    assert!(log.contains(from));
    of_recording(&format!("{} --prod-profile merge.prod.json", scratch.write("dev", log.replace(from, to))))
}

#[test]
fn only_one_delete_without_a_condition_may_match_twice() {
    let with = |clauses: &str| of_edited_merge("[Delete [condition: (amount#2 > 100.0)]]", clauses);
    assert!(!rules(&with("[Delete []]")).contains(&"multiple-matches"));
    assert_eq!(with("[Delete [condition: (amount#2 > 100.0)], Delete []]")["failure"]["kind"], "multiple-matches");
}

#[test]
fn repeated_keys_behind_a_filter_are_a_warning() {
    let foreseen = of_edited_merge("AND isnotnull(order_id#0L))", "AND (order_id#0L > 5))");
    assert!(foreseen["failure"].is_null() && finding(&foreseen, "multiple-matches").contains("may find"));
}

#[test]
fn icebergs_compaction_is_known_where_its_plan_does_not_show_it() {
    let foreseen = of_recording("compact-3.5.zstd --prod-profile compact.prod.json");
    assert_eq!(changes(&foreseen)[0]["command"], "compact");
    assert_near(p50(&foreseen, "input_records"), 4e6, 0.01);
}
