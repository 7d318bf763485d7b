//! `--prices`, on every forecast and in `tune`.

use serde_json::Value;

use super::{assert_near, in_recordings, p50};
use crate::common::{Outcome, Scratch, corpus, foreshock};

const CLUSTER: &str = "--scale=3000 --executors=8 --cores=4 --memory=10g --conf=spark.master=yarn";
const NODES: &str = "[nodes]\nm5.xlarge = 0.25\nm5.2xlarge = 0.5\nr5.2xlarge = 0.625\n";
const DATABRICKS: &str =
    r#"{"spark_version": "15.4.x-scala2.12", "node_type_id": "Standard_E8s_v3", "num_workers": 8}"#;

fn priced(command: &str, prices: &str, flags: &str) -> Outcome {
    let (scratch, dev) = (Scratch::new(), corpus("runs/enrich.dev-4.1.4.shop-1m.zstd"));
    let prices = scratch.write("prices.toml", prices);
    foreshock(&Vec::from_iter([command, &dev, "--prices", &prices].into_iter().chain(flags.split_whitespace())))
}

fn forecast(prices: &str, flags: &str) -> Value {
    priced("forecast", prices, &format!("{flags} --format=json")).exits(0).json()
}

/// What an hour of the run comes to.
fn hourly(forecast: &Value) -> f64 {
    p50(&forecast["cost"], "run") / p50(forecast, "duration_s") * 3600.0
}

#[test]
fn the_bill_adds_workers_spot_workers_fees_and_the_driver() {
    let prices = "spot_share = \"75%\"\nworker = \"r5.2xlarge\"\ndriver = \"m5.xlarge\"\n[nodes]\n\
                  m5.xlarge = { price = 0.25, spot_price = 0.1, fee = 0.05 }\n\
                  r5.2xlarge = { price = 0.6, spot_price = 0.2, fee = 0.1 }";
    let forecast = forecast(prices, &format!("{CLUSTER} --runs-a-month=720"));
    // Two executors of four cores fill a node of eight.
    assert_eq!(forecast["cost"]["nodes"]["count"], 4);
    assert_near(hourly(&forecast), 0.6 + 3.0 * 0.2 + 4.0 * 0.1 + 0.25 + 0.05, 1e-9);
    assert_near(p50(&forecast["cost"], "month"), 720.0 * p50(&forecast["cost"], "run"), 1e-9);
    let end = |interval: &Value| interval["p90"].as_f64().unwrap() / interval["p50"].as_f64().unwrap();
    assert_near(end(&forecast["cost"]["run"]), end(&forecast["duration_s"]), 1e-9);
}

#[test]
fn memory_decides_the_nodes_where_it_runs_out_first() {
    let nodes = |memory: &str| forecast(NODES, &CLUSTER.replace("10g", memory))["cost"]["nodes"].clone();
    assert_eq!(nodes("20g"), serde_json::json!({"node_type": "r5.2xlarge", "count": 4}));
    assert_eq!(nodes("40g"), serde_json::json!({"node_type": "r5.2xlarge", "count": 8}));
    priced("forecast", NODES, &CLUSTER.replace("10g", "80g")).fails_with("no priced node holds an executor");
}

#[test]
fn databricks_pays_dbus_for_one_executor_a_worker_and_for_the_driver() {
    let scratch = Scratch::new();
    let flags = format!("--scale=3000 --cores=4 --memory=16g --prod-conf={}", scratch.write("job.json", DATABRICKS));
    let prices = "dbu_price = 0.25\n[nodes]\nStandard_E8s_v3 = { price = 0.5, dbus = 2 }";
    assert_near(hourly(&forecast(prices, &flags)), 9.0 * (0.5 + 2.0 * 0.25), 1e-9);
    priced("forecast", NODES, &flags).fails_with("Standard_E8s_v3, which has no price");
}

#[test]
fn an_emr_cluster_is_paid_for_whole_unless_it_scales() {
    let hour = |more: &str| {
        let scratch = Scratch::new();
        let group = r#"{"InstanceRole": "CORE", "InstanceType": "m5.2xlarge", "InstanceCount": 40}"#;
        let cluster = format!(r#"{{"ReleaseLabel": "emr-7.1.0", "Instances": {{"InstanceGroups": [{group}]}}{more}}}"#);
        let flags = format!("--scale=10 --cores=4 --memory=8g --prod-conf={}", scratch.write("emr.json", cluster));
        hourly(&forecast(NODES, &flags))
    };
    assert_near(hour(""), 40.0 * 0.5 + 0.25, 1e-9);
    let managed =
        r#", "ManagedScalingPolicy": {"ComputeLimits": {"UnitType": "Instances", "MaximumCapacityUnits": 40}}"#;
    assert!(hour(managed) < 10.0, "{}", hour(managed));
}

#[test]
fn without_nodes_cores_and_memory_are_priced_for_the_time_billed() {
    let gib = 8.0 * 11.0 + 1.1;
    assert_near(hourly(&forecast("core_hour = 0.05\ngib_hour = 0.01", CLUSTER)), 33.0 * 0.05 + gib * 0.01, 1e-9);
    assert_near(p50(&forecast("core_hour = 1\nleast_billed = \"10h\"", CLUSTER)["cost"], "run"), 330.0, 1e-9);
    let late = forecast("core_hour = 1\nstart_up = \"1h\"", CLUSTER);
    assert_near(p50(&late["cost"], "run"), 33.0 * (1.0 + p50(&late, "duration_s") / 3600.0), 1e-9);
}

#[test]
fn on_a_shared_cluster_only_the_executors_share_is_paid() {
    let prices = "shared = true\n[nodes]\nr5.2xlarge = 1";
    let flags = CLUSTER.replace("--executors=8", "--executors=1");
    assert_near(hourly(&forecast(prices, &flags)), 4.0 / 8.0 + 1.0 / 8.0, 1e-9);
}

#[test]
fn every_format_shows_the_cost_and_a_saved_forecast_keeps_it() {
    let prices = format!("currency = \"<EUR>\"\n{NODES}");
    for (format, currency) in [("text", "<EUR>"), ("markdown", r"\<EUR\>"), ("html", "&lt;EUR&gt;")] {
        priced("forecast", &prices, &format!("{CLUSTER} --format={format}")).prints("a month of 30").prints(currency);
    }
    let scratch = Scratch::new();
    priced("forecast", &prices, &format!("{CLUSTER} -o {}", scratch.path("saved.json"))).exits(0);
    assert!(foreshock::Forecast::open(&scratch.path("saved.json")).unwrap().to_json().unwrap().contains("<EUR>"));
}

#[test]
fn each_job_group_gets_its_own_cost() {
    let scratch = Scratch::new();
    let prices = scratch.write("prices.toml", NODES);
    let groups =
        in_recordings(&format!("forecast star.dev.zstd --each-job-group --prices={prices} --format=json")).json();
    // In local mode one machine does it all.
    groups["job_groups"].as_array().unwrap().iter().for_each(|group| assert_near(hourly(group), 0.25, 1e-9));
}

#[test]
fn the_prices_are_not_written_over() {
    let scratch = Scratch::new();
    let prices = scratch.write("prices.toml", NODES);
    in_recordings(&format!("forecast direct.dev.zstd --prices={prices} -o {prices}")).fails_with("would destroy");
}

#[test]
fn tune_moves_to_the_cheaper_type_and_a_forecast_there_agrees() {
    let prices = "worker = \"r5.2xlarge\"\n[nodes]\nm6g.2xlarge = 0.3\nr5.2xlarge = 0.6";
    let tuning = priced("tune", prices, &format!("{CLUSTER} --format=json")).exits(0).json();
    assert_eq!(tuning["cost_after"]["nodes"]["node_type"], "m6g.2xlarge");
    assert!(p50(&tuning["cost_after"], "month") < 0.6 * p50(&tuning["cost_before"], "month"));
    assert!(p50(&tuning, "after_s") < 1.1 * p50(&tuning, "before_s"));
    let changes = tuning["changes"].as_array().unwrap().iter();
    let changes =
        changes.map(|change| format!("--conf={}={}", change["key"].as_str().unwrap(), change["to"].as_str().unwrap()));
    let today = "--scale=3000 --conf=spark.master=yarn --conf=spark.executor.instances=8 --conf=spark.executor.cores=4 \
                 --conf=spark.executor.memory=10g";
    let moved = forecast(&prices.replacen("r5", "m6g", 1), &format!("{today} {}", Vec::from_iter(changes).join(" ")));
    assert_eq!(
        (&moved["cost"]["nodes"], &moved["cost"]["run"]),
        (&tuning["cost_after"]["nodes"], &tuning["cost_after"]["run"])
    );
}

#[test]
fn a_later_deadline_is_met_with_fewer_nodes() {
    let nodes = |deadline: &str| {
        let flags = format!("{CLUSTER} --max-cores=400 --deadline={deadline} --format=json");
        let tuning = priced("tune", "[nodes]\nm5.2xlarge = 0.4", &flags).exits(0).json();
        tuning["cost_after"]["nodes"]["count"].as_u64().unwrap()
    };
    assert!(nodes("3h") < nodes("6min"));
}

#[test]
fn for_databricks_tune_names_the_node_type_and_leaves_the_executors_size_to_it() {
    let scratch = Scratch::new();
    let flags = format!("--scale=3000 --cores=8 --memory=47016m --prod-conf={}", scratch.write("job.json", DATABRICKS));
    let prices = "[nodes]\nStandard_E8s_v3 = 0.9\nStandard_D8s_v3 = 0.4";
    let cluster = priced("tune", prices, &format!("{flags} --as=databricks")).exits(0).json();
    assert_eq!(cluster["node_type_id"], "Standard_D8s_v3");
    assert!(cluster["spark_conf"]["spark.executor.memory"].is_null(), "{cluster}");
}
