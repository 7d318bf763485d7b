//! Inputs that would give a confident, wrong forecast if they were taken as they stand.

use serde_json::{Value, json};

use super::{Case, in_recordings, of_recording};
use crate::common::{Scratch, foreshock};

#[test]
fn two_versions_of_a_job_are_told_apart() {
    in_recordings("forecast direct_pr.dev.zstd direct.prod.zstd --scale=1").fails_with("the smaller has a join by");
    let compared = in_recordings("compare direct_pr.dev.zstd direct.prod.zstd").prints("code: only the first run has");
    assert!(!compared.stdout.contains("the same work"));
}

#[test]
fn an_impossible_profile_is_refused_by_its_figure() {
    let case = Case::new("corpus/enrich");
    let sound: Value = serde_json::from_slice(&std::fs::read(case.profile(&case.entry["prod_data"])).unwrap()).unwrap();
    for (key, figure) in [("nulls", json!(1u64 << 50)), ("mean_width", json!(-4.0)), ("quantiles", json!([2, 1]))] {
        let mut profile = sound.clone();
        profile["tables"][0]["columns"][0][key] = figure;
        let path = case.scratch.write("edited.json", profile.to_string());
        foreshock(&["forecast", &case.file(&case.entry["dev_logs"][0]), "--prod-profile", &path]).fails_with(key);
    }
}

#[test]
fn a_network_is_given_in_bits_or_in_bytes() {
    let carried = |rate: &str| {
        let forecast = of_recording(&format!(
            "direct.dev.zstd --scale=9 --prod-conf=prod.conf --conf=spark.master=yarn --network={rate}"
        ));
        forecast["assumptions"].to_string()
    };
    ["10Gb", "10Gbps", "10Gbit/s"].into_iter().for_each(|rate| assert!(carried(rate).contains("carries 1.2 GiB")));
    assert!(carried("10GB").contains("carries 10 GiB"));
}

#[test]
fn a_rejected_url_keeps_its_password() {
    let refusal = foreshock(&["inspect", "s3://me:hunter2@bucket/log"]).exits(2);
    assert!(!refusal.stderr.contains("hunter2") && refusal.stderr.contains("environment"), "{}", refusal.stderr);
}

#[test]
fn a_newer_spark_than_is_known_is_said_to_be_so() {
    let said = of_recording("direct.dev.zstd --scale=9 --prod-spark=9.0")["assumptions"].to_string();
    assert!(said.contains("newer than this release knows"), "{said}");
}

#[test]
fn tunes_file_spells_out_control_characters() {
    let scratch = Scratch::new();
    let (conf, tuned) = (scratch.write("prod.conf", "spark.team a\u{1b}[2J\\\u{9b}\n"), scratch.path("tuned.conf"));
    in_recordings(&format!("tune direct.dev.zstd --scale=9 --prod-conf={conf} --output={tuned}")).exits(0);
    assert!(std::fs::read_to_string(tuned).unwrap().starts_with("spark.team a\\u001b[2J\\u009b\n"));
}

#[test]
fn tune_recommends_no_gain_within_noise() {
    let flags = "--rows=raw_orders=3M --rows=customers=300k --prod-conf=prod.conf --format=json";
    assert_eq!(in_recordings(&format!("tune direct_pr.dev.zstd {flags}")).json()["changes"], json!([]));
    let gain = &Case::new("extra/q18").json("tune", &[])["gain"];
    // Spark measured 36%.
    assert!(gain["p10"].as_f64().unwrap() < 0.36 && 0.36 < gain["p90"].as_f64().unwrap(), "{gain}");
}

#[test]
fn a_short_run_on_a_crowded_host_shows_its_neighbours() {
    let slowdown = |inspection: Value| inspection["contention"]["neighbour_slowdown"].as_f64().unwrap();
    assert!(slowdown(in_recordings("inspect direct.prod.zstd --format=json").json()) > 1.2);
    for alone in ["pairs/ranks-volume", "pairs/ranks-settings", "breaks/folders", "steps/persisted"] {
        assert_eq!(slowdown(Case::new(alone).actual()), 1.0, "{alone}");
    }
}

#[test]
fn tune_and_the_finding_name_the_same_heap() {
    let case = Case::new("corpus/histories-lopsided");
    let tuning = case.json("tune", &["--max-memory=12g"]);
    let memory = tuning["changes"].as_array().unwrap().iter().find(|change| change["key"] == "spark.executor.memory");
    let gibibytes = memory.unwrap()["to"].as_str().unwrap().trim_end_matches('g');
    let said = super::finding(&case.json("forecast", &[]), "hot-key-memory");
    assert!(said.contains(&format!("at least {gibibytes} GiB")), "{gibibytes}: {said}");
}
