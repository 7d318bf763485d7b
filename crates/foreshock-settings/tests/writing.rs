//! Changes, written in each form and read again.

use foreshock_settings::{parse, write};
use foreshock_spark::conf::{Conf, NEWEST};
use foreshock_types::Settings;
use foreshock_types::forecast::Change;
use proptest::prelude::*;

fn change(key: &str, to: &str) -> Change {
    Change { key: key.to_owned(), from: None, to: to.to_owned(), reason: String::new() }
}

fn settings(text: &str) -> Settings {
    parse("x", text).unwrap().environment.settings
}

fn applied(text: &str, changes: &[Change]) -> String {
    let file = parse("x", text).unwrap();
    let conf = Conf::new(&file.environment.settings, NEWEST);
    let tuned = changes.iter().fold(conf, |conf, change| conf.with(&change.key, &change.to));
    let chosen = changes.iter().map(|change| (change.key.clone(), change.to.clone())).collect();
    write::applied_to_file(&file, tuned.settings(), &chosen).unwrap()
}

#[test]
fn a_properties_file_keeps_all_but_the_changed_lines() {
    let own = include_str!("files/spark-defaults.conf");
    let changes = [change("spark.executor.extraJavaOptions", "-Xss4m"), change("spark.driver.memory", "2g")];
    let text = applied(own, &changes);
    let expected = own.replace("Options: -XX:+UseG1GC \\\n    -Dfile.encoding=UTF-8", "Options -Xss4m");
    assert_eq!(text, expected + "spark.driver.memory 2g\n");
    assert!(write::holds_secrets(&text) && !write::holds_secrets("spark.driver.memory 2g"));
}

#[test]
fn a_change_replaces_a_keys_older_name() {
    let changes = [change("spark.executor.memoryOverhead", "2g")];
    assert_eq!(applied("spark.yarn.executor.memoryOverhead 512\r\n", &changes), "spark.executor.memoryOverhead 2g\r\n");
}

#[test]
fn a_local_cluster_grows_with_its_executors() {
    let text = applied("spark.master local-cluster[2,1,1024]", &[change("spark.executor.memory", "4g")]);
    assert_eq!(text, "spark.master local-cluster[2,1,4096]\nspark.executor.memory 4g\n");
}

#[test]
fn a_logs_settings_lose_what_was_redacted_or_belonged_to_one_run() {
    let logged = settings("spark.app.id app-1\nspark.driver.port 4100\nspark.db.password x\nspark.executor.cores 2");
    let text = write::applied_to_log(&logged, &Settings::new()).unwrap();
    assert_eq!(text, "# Set spark.db.password yourself: its value is not known.\nspark.executor.cores 2\n");
}

#[test]
fn databricks_counts_workers() {
    let json = write::databricks(&[change("spark.executor.instances", "8")]);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap(), serde_json::json!({ "num_workers": 8 }));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_form_reads_back_as_it_was_written(key in "spark\\.sql\\.catalog\\.[a-c]{1,6}", to in "[!-~é][ -~é\t]{0,16}[!-~]") {
        prop_assume!(foreshock_spark::conf::redact(&key, &to) == to);
        let changes = [change(&key, &to)];
        for text in [write::flags(&changes), write::databricks(&changes), write::emr(&changes), applied("", &changes)] {
            prop_assert_eq!(settings(&text).remove(&key), Some(to.clone()), "{}", text);
        }
    }
}
