//! Forecasts from Spark's plan and the tables' metadata, with no dev run.

use serde_json::{Value, json};

use crate::common::{Outcome, Scratch, corpus, foreshock, root};

fn recorded(name: &str) -> String {
    root().join("crates/foreshock/tests/recordings").join(name).display().to_string()
}

fn text(name: &str) -> String {
    std::fs::read_to_string(recorded(name)).unwrap()
}

/// `plan` is forecast with the metadata of the tables on which the case `enrich` ran.
fn with_metadata(plan: &str, more: &[&str]) -> Outcome {
    let (profile, conf) = (recorded("enrich.metadata.json"), corpus("conf/enrich.conf"));
    foreshock(&[&["forecast", plan, "--prod-profile", &profile, "--prod-conf", &conf], more].concat())
}

fn edited(name: &str, scratch: &Scratch, edit: impl FnOnce(&mut Value)) -> String {
    let mut plan: Value = serde_json::from_str(&text(name)).unwrap();
    edit(&mut plan);
    scratch.write("plan.json", plan.to_string())
}

fn span(forecast: &Value, key: &str) -> [f64; 3] {
    ["p10", "p50", "p90"].map(|part| forecast[key][part].as_f64().unwrap())
}

#[test]
fn a_plan_foretells_its_run_less_narrowly_than_a_dev_run_does() {
    let scratch = Scratch::new();
    let (saved, log) = (scratch.path("forecast.json"), corpus("runs/enrich.prod.zstd"));
    let planned = with_metadata(&recorded("enrich.plan.json"), &["--format=json", "-o", &saved]).exits(0).json();
    let real = foreshock(&["inspect", &log, "--format=json"]).json();
    let [low, _, high] = span(&planned, "executor_run_time_s");
    assert!((low..high).contains(&(real["totals"]["executor_run_time_ms"].as_f64().unwrap() / 1000.0)));
    let shuffled = span(&planned, "shuffle_write_bytes")[1] / real["totals"]["shuffle_write_bytes"].as_f64().unwrap();
    assert!((0.7..1.4).contains(&shuffled), "{shuffled}");
    assert_eq!(span(&planned, "input_records")[1], 33e6);
    assert!(foreshock(&["verify", &saved, &log]).code < 2);

    let from_dev = with_metadata(&corpus("runs/enrich.dev-4.1.4.shop-1m.zstd"), &["--format=json"]).json();
    let width = |forecast: &Value| span(forecast, "duration_s")[2] / span(forecast, "duration_s")[0];
    assert!(width(&planned) > width(&from_dev));
}

#[test]
fn nothing_is_said_to_come_from_dev() {
    let plan = recorded("enrich.plan.json");
    let forecast = with_metadata(&plan, &["--format=json"]).json();
    assert_eq!([&forecast["dev"], &forecast["linear"]], [&Value::Null; 2]);
    assert_eq!(forecast["growth"]["dev_runs"], json!([]));
    for format in ["--format=text", "--format=html"] {
        let shown = with_metadata(&plan, &["--why", format]).prints("No query was run").stdout;
        assert!(!shown.contains("in dev") && !shown.contains("dev's") && !shown.contains("if linear"), "{shown}");
    }
}

#[test]
fn other_volumes_and_settings_change_the_plan() {
    let plan = recorded("enrich.plan.json");
    let of = |more: &[&str]| with_metadata(&plan, &[&["--format=json"], more].concat()).json();
    let joins = |forecast: &Value| forecast["operators"].to_string().contains("BroadcastHashJoin");
    assert!(!joins(&of(&[])));
    assert!(joins(&of(&["--rows=users=1000"])));
    assert_eq!(span(&of(&["--scale=2"]), "input_records")[1], 66e6);
}

#[test]
fn collecting_the_rows_fails_where_writing_them_passes() {
    let scratch = Scratch::new();
    let plan = edited("enrich.plan.json", &scratch, |plan| {
        (plan["queries"][0]["write"], plan["queries"][0]["collects"]) = (Value::Null, true.into());
    });
    with_metadata(&plan, &[]).exits(1).prints("driver");
}

#[test]
fn without_metadata_rows_are_guessed_and_said_to_be() {
    let outcome = foreshock(&["forecast", &recorded("enrich.plan.json"), "--format=json"]);
    assert!(outcome.stderr.contains("the metadata of events cannot be read from here"), "{}", outcome.stderr);
    let forecast = outcome.json();
    assert_eq!(forecast["inputs"][0]["source"], "guessed from its size");
    let [low, _, high] = span(&forecast, "input_records");
    assert!(high / low > 3.0 && (low..high).contains(&33e6), "{low} {high}");
    let told = foreshock(&["forecast", &recorded("enrich.plan.json"), "--rows=events=30M", "--format=json"]).json();
    assert_eq!(told["inputs"][0]["bytes"], forecast["inputs"][0]["bytes"]);
    assert_eq!(told["inputs"][0]["rows"], 30_000_000);
}

#[test]
fn a_gzipped_file_is_known_by_its_name_and_never_opened() {
    let scratch = Scratch::new();
    let hollow = std::fs::File::create(scratch.write("shop-8m/events_gz/0.csv.gz", "")).unwrap();
    hollow.set_len(300 << 20).unwrap();
    let plan = scratch.write("plan.json", text("ingest.plan.json").replace("/corpus/", &scratch.path("")));
    let forecast = foreshock(&["forecast", &plan, "--executors=8", "--format=json"]).exits(0).json();
    assert_eq!(span(&forecast, "tasks")[1], 1.0);
}

#[test]
fn a_table_of_no_known_size_is_asked_for() {
    let scratch = Scratch::new();
    let plan = scratch.write("plan.json", text("ingest.plan.json").replace(" MiB)", " EiB)"));
    foreshock(&["forecast", &plan]).fails_with("give --rows events_gz=N");
    foreshock(&["forecast", &plan, "--rows=events_gz=8M"]).exits(0);
}

#[test]
fn a_plan_file_is_read_as_editors_save_it() {
    let scratch = Scratch::new();
    let saved = scratch.write("PLAN.JSON", format!("\u{feff}{}", text("enrich.plan.json").replace('\n', "\r\n")));
    let shown = |plan: String| with_metadata(&plan, &["--format=json"]).exits(0).stdout.replace(&plan, "PLAN");
    let [plain, saved] = [recorded("enrich.plan.json"), saved].map(shown);
    assert_eq!(plain, saved);
}

#[test]
fn what_cannot_be_forecast_is_refused_with_its_remedy() {
    let (scratch, name) = (Scratch::new(), "enrich.plan.json");
    let refused = |edit: fn(&mut Value)| with_metadata(&edited(name, &scratch, edit), &[]);
    refused(|plan| plan["format_version"] = 2.into()).fails_with("upgrade Foreshock");
    refused(|plan| plan["queries"] = json!([])).fails_with("holds no query");
    refused(|plan| plan["queries"][0]["explain"] = "Error".into()).fails_with("query 0 has no physical plan");
    with_metadata(&scratch.write("cut.json", &text(name)[..900]), &[]).fails_with("damaged plan file");

    let (plan, log) = (recorded(name), corpus("runs/enrich.dev-4.1.4.shop-10k.zstd"));
    with_metadata(&plan, &[&log]).fails_with("give it alone");
    with_metadata(&plan, &["--query=0"]).fails_with("only of an event log");
    with_metadata(&log, &["--action=collect"]).fails_with("need a .sql file");
    with_metadata(&scratch.write("blank.sql", "\n"), &[]).fails_with("is empty");
    let (sql, absent) = (scratch.write("query.sql", "select 1"), scratch.path("no-spark-submit"));
    with_metadata(&sql, &["--spark-submit", &absent]).fails_with("give its path in --spark-submit");
}
