//! Pipelines that come after others in `foreshock.toml`.

use serde_json::Value;

use super::{recorded, within};
use crate::common::{Outcome, Scratch, foreshock};

/// A file of pipelines, beside the `steps` suite's profiles.
fn project(pipelines: &str) -> Scratch {
    let scratch = Scratch::new();
    let archive = std::fs::File::open(recorded("steps/profiles.json.zstd")).unwrap();
    let profiles: Value = serde_json::from_slice(&zstd::decode_all(archive).unwrap()).unwrap();
    profiles.as_object().unwrap().iter().for_each(|(name, profile)| _ = scratch.write(name, profile.to_string()));
    scratch.write("foreshock.toml", format!("format_version = 1\n{pipelines}"));
    scratch
}

/// The two recorded applications, with these further lines.
fn recorded_pair(first: &str, second: &str) -> Scratch {
    let entry = |name: &str, more: &str| {
        let (log, conf) = (format!("chains/runs/{name}.dev-4.1.4.shop-100k.zstd"), format!("chains/conf/{name}.conf"));
        format!("[pipelines.{name}]\ndev_logs = '{}'\nprod_conf = '{}'\n{more}\n", recorded(&log), recorded(&conf))
    };
    project(&(entry("reported", &format!("after = 'cleaned'\n{second}")) + &entry("cleaned", first)))
}

fn forecasts<const N: usize>(scratch: &Scratch, names: [&str; N]) -> [Value; N] {
    assert!(within(scratch, &["check", "--update-baseline"]).code < 2);
    let stored = |name| std::fs::read(scratch.path(&format!("foreshock-baselines/{name}.json"))).unwrap();
    names.map(|name| serde_json::from_slice(&stored(name)).unwrap())
}

/// A case of `steps` as one application, and as two that each have some of its queries and their own flags.
fn whole_and_split(case: &str, parts: [(&str, &str); 2]) -> (Value, [Value; 2]) {
    let cases: Value = serde_json::from_slice(&std::fs::read(recorded("steps/cases.json")).unwrap()).unwrap();
    let file = |path: &Value| recorded(&format!("steps/{}", path.as_str().unwrap()));
    let (log, conf) = (file(&cases[case]["dev_logs"][0]), file(&cases[case]["prod_conf"]));
    let entry = |name: &str, queries: &str, flags: &str| {
        let flags = Value::from_iter([&format!("--query={queries}")[..]].into_iter().chain(flags.split_whitespace()));
        format!("[pipelines.{name}]\ndev_logs = '{log}'\nprod_conf = '{conf}'\nflags = {flags}\n")
    };
    let [(first, own), (second, more)] = parts;
    let whole = entry("whole", &format!("{first},{second}"), &format!("{own} {}", if own == more { "" } else { more }));
    let scratch = project(&(whole + &entry("first", first, own) + &entry("second", second, more) + "after = 'first'"));
    let [whole, first, second] = forecasts(&scratch, ["whole", "first", "second"]);
    (whole, [first, second])
}

fn p50(forecast: &Value, quantity: &str) -> f64 {
    forecast[quantity]["p50"].as_f64().unwrap()
}

#[track_caller]
fn assert_near(value: f64, expected: f64, share: f64) {
    assert!(value.max(expected) <= value.min(expected) * (1.0 + share), "{value} is not near {expected}");
}

#[test]
fn the_second_application_is_forecast_from_what_the_first_will_write() {
    let profiles = "dev_profile = 'shop-100k.events+users.json'\nprod_profile = 'shop-8m.events+users.json'";
    let [forecast] = forecasts(&recorded_pair(profiles, profiles), ["reported"]);
    let real = foreshock(&["inspect", &recorded("chains/runs/reported.prod.zstd"), "--format=json"]).json();
    let real = |key: &str| real["totals"][key].as_f64().unwrap();
    assert_near(p50(&forecast, "executor_run_time_s"), real("executor_run_time_ms") / 1000.0, 0.3);
    assert_near(p50(&forecast, "shuffle_write_bytes"), real("shuffle_write_bytes"), 0.15);
    let data_sets = forecast["data_sets"].as_array().unwrap();
    assert!(data_sets.iter().all(|data_set| data_set["name"] != "events"), "{data_sets:?}");
}

#[test]
fn steps_get_the_same_data_in_two_applications_as_in_one() {
    let profiles = "--dev-profile=shop-100k.events+users.json --prod-profile=shop-8m.events+users.json";
    let cases = [
        ("staged", [("0", "--rows=events=8M"), ("1,2", "--rows=users=800k")]),
        ("appended", [("0,1", profiles), ("2", profiles)]),
        ("models", [("3,5", "--rows=events=8M --rows=users=800k"), ("7,9", "")]),
        // Only the second application's shuffle shows how wide the first one's UDF makes its text.
        ("rendered", [("0", "--rows=events=8M"), ("1", "")]),
    ];
    for (case, parts) in cases {
        let (whole, split) = whole_and_split(case, parts);
        for quantity in ["input_records", "input_bytes", "shuffle_write_bytes", "tasks", "output_files"] {
            assert_near(split.iter().map(|part| p50(part, quantity)).sum(), p50(&whole, quantity), 0.03);
        }
    }
}

#[test]
fn a_hot_key_and_a_failure_reach_the_next_application() {
    let lopsided = "--prod-profile=shop-8m-lopsided.events+products.json";
    let (whole, [_, second]) = whole_and_split("staged", [("0", lopsided), ("1,2", "--rows=users=800k")]);
    assert!(second["stages"].to_string().contains("a hot user_id"), "{}", second["stages"]);
    assert_near(p50(&second, "largest_task_records"), p50(&whole, "largest_task_records"), 0.03);
    let failure =
        |rows| whole_and_split("exported", [("0", rows), ("1", "")]).1.map(|part| part["failure"]["kind"].clone());
    assert_eq!(failure("--rows=8M"), [Value::Null, "result-too-large".into()]);
    assert_eq!(failure("--rows=500k"), [Value::Null, Value::Null]);
}

#[test]
fn a_workflow_has_a_critical_path_and_a_budget_for_its_end() {
    let check = |finish: f64| {
        let scratch = recorded_pair(
            "rows = '8M'",
            &format!("rows.users = '800k'\nbudget = {{ at = 'p50', finish = '{finish:.0}s' }}"),
        );
        within(&scratch, &["check", "reported", "--format=json"])
    };
    let result = check(3600.0).json();
    let has_held = |result: &Value| {
        let checks = result["pipelines"][1]["checks"].as_array().unwrap();
        checks.iter().find(|check| check["name"] == "finish").unwrap()["ok"] == true
    };
    assert!(has_held(&result));
    let [first, second] = [0, 1].map(|place| p50(&result["pipelines"][place], "duration_s"));
    assert_eq!(result["workflow"]["critical_path"], serde_json::json!(["cleaned", "reported"]));
    assert_near(p50(&result["workflow"], "duration_s"), first + second, 1e-9);
    let handed = &result["pipelines"][1]["handed"][0];
    assert_eq!([&handed["table"], &handed["from"]], ["staging", "cleaned"]);
    assert_near(handed["rows"].as_f64().unwrap(), 8e6 * 0.82, 0.01);
    assert!(!has_held(&check(second + first / 2.0).exits(1).json()));
}

#[test]
fn a_size_that_is_given_beats_the_one_that_is_handed_over() {
    let result = within(&recorded_pair("rows = '8M'", "rows.staging = '1M'"), &["check", "--format=json"]).json();
    assert_eq!(result["pipelines"][1]["handed"][0]["rows"], 1_000_000);
}

#[test]
fn productions_log_sizes_the_first_of_a_chain() {
    let first = format!("prod_log = '{}'", recorded("chains/runs/cleaned.prod.zstd"));
    let result = within(&recorded_pair(&first, "rows.users = '800k'"), &["check", "--format=json"]).exits(0).json();
    assert_eq!(result["pipelines"][0]["change"]["direction"], "same");
    assert_near(result["pipelines"][1]["handed"][0]["rows"].as_f64().unwrap(), 8e6 * 0.82, 0.01);
}

#[test]
fn a_broken_chain_is_named() {
    let check = |first: &str, second: &str| -> Outcome { within(&recorded_pair(first, second), &["check"]) };
    check("rows = '8M'\nafter = 'reported'", "").fails_with("comes after itself");
    check("rows = '8M'\nafter = 'reportd'", "").fails_with("Did you mean `reported`?");
    check("rows.absent = '8M'", "").exits(2).prints("it comes after `cleaned`, which cannot be forecast");
    let apart = check("rows = '8M'", "flags = '--query=1'");
    assert!(apart.stderr.contains("none is taken from cleaned"), "{}", apart.stderr);
}
