//! A daily job on payments: its dates, its changes, and its runs afterwards.

use serde_json::Value;

use crate::common::{Outcome, Scratch, command, root};

const PROFILES: &str = "--dev-profile=dev.json --prod-profile=prod.json";

fn run(line: &str) -> Outcome {
    Outcome::of(command().current_dir(root().join("crates/foreshock/tests/recordings/daily")).args(line.split(' ')))
}

fn json(line: &str) -> Value {
    run(&format!("{line} --format=json")).json()
}

fn finding(result: &Value, rule: &str) -> Value {
    let found = result["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] == rule);
    found.unwrap_or_else(|| panic!("no {rule} in {}", result["findings"])).clone()
}

fn payments_read(forecast: &Value) -> f64 {
    let operators = forecast["operators"].as_array().unwrap();
    operators.iter().find(|operator| operator["label"] == "Scan payments").unwrap()["rows"].as_f64().unwrap()
}

#[test]
fn dates_that_production_lacks_move_to_its_newest() {
    let of = |profile: &str| json(&format!("forecast cast.dev.zstd --dev-profile=dev.json --prod-profile={profile}"));
    let (now, later) = (of("prod.json"), of("later.json"));
    assert!(later["assumptions"].to_string().contains("2027-01-25 to 2027-01-29 of payments, its newest"));
    assert_eq!([payments_read(&now), payments_read(&later)], [800e3, 800e3]);
    // The rates of `fx` did not move on with the payments, so the join finds none.
    assert_eq!([&now["verdict"], &later["verdict"]], ["fail", "unknown"]);
}

#[test]
fn a_run_date_picks_the_days() {
    let on = |day: &str| run(&format!("forecast base.dev.zstd {PROFILES} --run-date={day} --format=json"));
    // Production begins on the 21st, and has 160k rows a day.
    assert!((payments_read(&on("2026-12-22").json()) / 320e3 - 1.0).abs() < 0.05);
    on("heaviest").prints("its heaviest");
    on("2027-06-01").fails_with("has 2026-12-21 to 2026-12-30");
    on("30/12/2026").fails_with("year first");
    run("forecast base.dev.zstd --scale=10 --run-date=newest").fails_with("--prod-profile");
}

#[test]
fn thirty_days_for_one_are_thirty_times_the_rows() {
    let changed = json("forecast days.after.zstd --against=days.before.zstd");
    assert_eq!(changed["inputs"][0]["rows"], 3_000_000);
    assert!(changed["change"].to_string().contains("30 times as many"), "{}", changed["change"]);
    let same = json("forecast base.dev.zstd --against=base.prod.zstd");
    assert!(!same["change"].to_string().contains("times as many"));
}

#[test]
fn a_straggler_is_put_on_the_window_that_needs_the_key_after_the_join() {
    let flags = "--prod-conf=cluster.conf --rows=accounts=30M --rows=payments=100M";
    let straggler = finding(&json(&format!("forecast base.dev.zstd {PROFILES} {flags}")), "hot-key-straggler");
    assert_eq!(straggler["place"]["operator"], "Window");
    let fixes = straggler["fixes"].as_array().unwrap();
    assert_eq!(Vec::from_iter(fixes.iter().map(|fix| &fix["kind"])), ["keep-nulls-apart"]);
    assert!(fixes[0]["code"].as_str().unwrap().contains("Window.partitionBy(\"account_id\", \"alone\")"));
    assert!(fixes[0]["changes_result"].is_string());
}

#[test]
fn the_null_key_reaches_the_window_through_a_union_and_in_a_plan() {
    let flags = "--prod-profile=prod.json --prod-conf=cluster.conf --rows=accounts=30M --rows=payments=100M";
    let of = |dev: &str| json(&format!("forecast {dev} {flags}"));
    let base = of("base.dev.zstd --dev-profile=dev.json")["duration_s"]["p50"].as_f64().unwrap();
    for other in [of("union.dev.zstd --dev-profile=dev.json"), of("base.plan.json")] {
        assert!(finding(&other, "hot-key-straggler")["message"].as_str().unwrap().contains("5.9M rows"));
        assert!(
            (0.45..1.5).contains(&(other["duration_s"]["p50"].as_f64().unwrap() / base)),
            "{}",
            other["duration_s"]
        );
    }
}

#[test]
fn a_wider_frame_is_unknown_without_a_profile_and_triples_the_time_with_one() {
    assert_eq!(json("forecast day.dev.zstd --against=base.prod.zstd")["verdict"], "unknown");
    let time = &json("forecast day.dev.zstd --against=base.prod.zstd --prod-profile=prod.json")["duration_s"]["p50"];
    assert!((time.as_f64().unwrap() / 103.0 - 1.0).abs() < 0.3, "{time}");
    // Production spilled that much, and the change adds none.
    run("check day --config=gate.toml").exits(1).prints("spill 29 MiB");
}

#[test]
fn a_real_run_has_its_time_by_operator_and_with_a_profile_its_key_and_fix() {
    let base = json("inspect base.prod.zstd");
    assert!(
        finding(&base, "row-wise-udf")["message"]
            .as_str()
            .unwrap()
            .contains("clean, called for each of 784k rows, takes 31%")
    );
    run("inspect base.prod.zstd --plans")
        .prints("BatchEvalPython clean(descriptor)")
        .prints("SortMergeJoin by account_id");
    let day = json("inspect day.prod.zstd --profile=prod.json");
    let of_windows = day["operators"].as_array().unwrap().iter().filter(|one| one["label"] == "Window by account_id");
    // The two runs differ by 68 s, and only in their frames.
    assert!((55.0..85.0).contains(&of_windows.map(|one| one["task_time_s"].as_f64().unwrap()).sum::<f64>()));
    let slow = finding(&day, "slow-task");
    assert!(slow["details"].to_string().contains("account_id = null is 12%"), "{slow}");
    assert!((25.0..47.0).contains(&slow["fixes"][0]["duration_s"].as_f64().unwrap()), "{slow}");
}

#[test]
fn a_null_that_only_production_gives_a_udf_is_a_warning() {
    let shape = json("shape dev.json prod.json --for=cast.dev.zstd");
    let nulls =
        shape["findings"].as_array().unwrap().iter().find(|one| one["place"]["column"] == "descriptor").unwrap();
    assert!(nulls["severity"] == "warning" && nulls["details"].to_string().contains("UDF"), "{nulls}");
    assert_eq!(finding(&json(&format!("forecast base.dev.zstd {PROFILES}")), "untried-values")["severity"], "warning");
}

#[test]
fn a_tables_rows_and_those_that_a_run_reads_are_told_apart() {
    let sized = |flags: &str| json(&format!("forecast base.dev.zstd --rows=payments=1.6M{flags}"));
    assert!(
        sized("")["assumptions"].to_string().contains("--rows sizes the partitions of payments that the run reads")
    );
    assert!(sized(&format!(" {PROFILES}"))["assumptions"].to_string().contains("the run's partitions hold 800k"));
    let ahead = |growth: &str| {
        json(&format!("outlook base.prod.zstd --growth={growth} --dev-profile=prod.json"))["jobs"][0].clone()
    };
    let (heavier, longer) = (ahead("10%/month"), ahead("payments=160k/day"));
    let at_the_end =
        |outlook: &Value| outlook["curve"].as_array().unwrap().last().unwrap()["duration_s"]["p50"].as_f64().unwrap();
    assert!((heavier["duration_s"]["p50"].as_f64().unwrap() - 36.0).abs() < 1.0, "{}", heavier["duration_s"]);
    assert!(at_the_end(&heavier) > 360.0 && (at_the_end(&longer) - 36.0).abs() < 1.0);
}

#[test]
fn a_backfill_reads_more_days() {
    let forecast = json(&format!("forecast base.dev.zstd {PROFILES} --backfill=8"));
    assert!((payments_read(&forecast) / 1280e3 - 1.0).abs() < 0.05);
    let other = &forecast["other_days"][0];
    assert_eq!((&other["kind"], &other["days"]), (&"backfill".into(), &"2026-12-21 to 2026-12-30".into()));
    assert!(other["duration_s"].as_f64() > forecast["duration_s"]["p50"].as_f64());
    run(&format!("forecast base.dev.zstd {PROFILES} --backfill=11")).fails_with("has 10");
}

#[test]
fn profiles_and_samples_follow_the_days_that_the_job_reads() {
    let scratch = Scratch::new();
    for day in (24..=31).map(|day| format!("2026-12-{day}")).chain((1..=6).map(|day| format!("2027-01-0{day}"))) {
        let rows = String::from_iter((0..100).map(|id| format!("{id},ok\n")));
        scratch.write(&format!("payments/dt={day}/part.csv"), format!("payment_id,status\n{rows}"));
    }
    let table = scratch.path("payments");
    let measured =
        |flags: &str| json(&format!("profile {table} --for=base.dev.zstd{flags}"))["tables"][0]["filtered"].to_string();
    assert!(measured("").contains("(dt >= 2027-01-02)") && measured(" --run-date=dev").contains("(dt >= 2026-12-26)"));
    run(&format!("sample {table} --for=base.dev.zstd --rows=200 -o={}", scratch.path("sample"))).exits(0);
    let drawn = std::fs::read_dir(scratch.path("sample/payments")).unwrap().map(|entry| entry.unwrap().file_name());
    let days = drawn.filter_map(|name| Some(name.to_str()?.strip_prefix("dt=")?.to_owned()));
    assert_eq!(std::collections::BTreeSet::from_iter(days), (26..=30).map(|day| format!("2026-12-{day}")).collect());
}

#[test]
fn a_runtime_filter_drops_no_rows_that_the_dates_already_chose() {
    let forecast = json(&format!(
        "forecast base.dev.zstd {PROFILES} --prod-conf=cluster.conf --rows=payments=400M --rows=accounts=30M"
    ));
    let blooms = Vec::from_iter(
        forecast["operators"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|one| one["label"].to_string().contains("might_contain")),
    );
    assert!(!blooms.is_empty() && blooms.iter().all(|bloom| bloom["rows"].as_f64() > Some(190e6)));
}

#[test]
fn a_stage_that_a_change_split_is_compared_once() {
    let stages = json("compare busy.prod.zstd fix.prod.zstd")["stages"].clone();
    let of_the_longest =
        Vec::from_iter(stages.as_array().unwrap().iter().filter(|one| one["first_run_time_s"].as_f64() > Some(60.0)));
    assert!(
        matches!(of_the_longest[..], [one] if one["label"].to_string().contains("write") && one["label"].to_string().contains("join")),
        "{stages}"
    );
}

#[test]
fn a_wider_frame_is_a_change_of_code() {
    run("forecast day.dev.zstd --against=base.prod.zstd").prints("in order of ts").prints("86400");
    let causes = &json("compare base.prod.zstd day.prod.zstd")["causes"];
    assert!(
        causes["code_s"].as_f64().unwrap() > 60.0 && causes["unexplained_s"].as_f64().unwrap().abs() < 7.0,
        "{causes}"
    );
    let slow = finding(&json("inspect day.prod.zstd"), "slow-task");
    assert_eq!(slow["place"]["operator"], "Window");
    assert!(!slow["fix"].as_str().unwrap().contains("speculation"));
}

#[test]
fn a_plain_log_gives_the_line_that_failed() {
    for (log, line) in [("udf.sample", 10), ("cast.prod", 17)] {
        let at = &finding(&json(&format!("inspect {log}.zstd")), "failed-run")["location"];
        assert_eq!((&at["file"], &at["line"]), (&"/srv/payments/job.py".into(), &line.into()));
    }
    run("inspect cast.prod.zstd").prints("Correct the value as per the syntax");
    let scratch = Scratch::new();
    let log = root().join("crates/foreshock/tests/recordings/daily/udf.sample.zstd");
    let entry = format!("format_version = 1\n[pipelines.pay]\ndev_logs = {log:?}\nscale = 10\nsource = 'jobs/job.py'");
    scratch.write("foreshock.toml", entry);
    let annotations = Outcome::of(command().current_dir(scratch.path("")).args(["check", "--format=github"]));
    annotations.prints("::error file=jobs/job.py,line=10,title=pay%3A failed-in-dev::");
}

#[test]
fn a_run_that_was_killed_did_not_fail() {
    run("inspect killed.prod.zstd").prints("stopped");
    run("verify rehearsed.json killed.prod.zstd").fails_with("did not finish");
}

#[test]
fn verify_holds_the_rows_that_were_read_against_the_run() {
    let steps = json("verify rehearsed.json base.prod.zstd")["steps"].clone();
    assert_eq!((&steps[0]["step"], &steps[0]["held"]), (&"inputs".into(), &true.into()), "{steps}");
}

#[test]
fn init_writes_the_gate_of_a_change() {
    let scratch = Scratch::new();
    let file = scratch.path("foreshock.toml");
    run(&format!("init day.dev.zstd --against=base.prod.zstd --prod-profile=prod.json -o={file}")).exits(0);
    run(&format!("check --config={file}")).exits(1).prints("slowdown  FAIL");
}
