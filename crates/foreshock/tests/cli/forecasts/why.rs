//! `forecast --why`.

use serde_json::{Value, json};

use super::Case;

fn stages_explained(forecast: &Value) -> Vec<Value> {
    forecast["why"].as_array().unwrap().iter().map(|chain| chain["stage"].clone()).collect()
}

#[test]
fn the_totals_and_the_three_longest_stages_are_explained() {
    let forecast = Case::new("corpus/enrich").json("forecast", &["--why"]);
    let mut stages = forecast["summary"]["stages"].as_array().unwrap().clone();
    assert!(stages.len() > 3);
    stages.sort_by_key(|stage| std::cmp::Reverse(stage["duration_ms"].as_u64()));
    let expected = [&Value::Null, &stages[0]["id"], &stages[1]["id"], &stages[2]["id"]];
    assert_eq!(stages_explained(&forecast), expected.map(Value::clone));
    assert_eq!(forecast["why"][0]["links"][0]["basis"], "measured");
}

#[test]
fn one_stage_is_explained_and_stored() {
    let case = Case::new("corpus/enrich");
    let saved = case.scratch.path("forecast.json");
    case.run("forecast", &["--why", "1", "-o", &saved]).exits(0).prints("Why, stage 1: ");
    assert_eq!(stages_explained(&serde_json::from_slice(&std::fs::read(saved).unwrap()).unwrap()), [json!(1)]);
    assert_eq!(case.json("forecast", &[]).get("why"), None);
}

#[test]
fn an_unknown_stage_is_refused() {
    let case = Case::new("corpus/enrich");
    case.run("forecast", &["--why=99"]).fails_with("names stage 99, but the forecast's stages are 0 to ");
    case.run("forecast", &["--why", "dev.log"]).fails_with("put a bare --why after the logs");
}
