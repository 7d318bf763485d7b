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
    assert!(straggler["fix"].as_str().unwrap().contains("null key out of"), "{straggler}");
}

#[test]
fn a_wider_frame_is_a_change_of_code() {
    run("forecast day.dev.zstd --against=base.prod.zstd").prints("in order of ts").prints("86400");
    let causes = &json("compare base.prod.zstd day.prod.zstd")["causes"];
    assert!(causes["code_s"].as_f64().unwrap() > 60.0 && causes["unexplained_s"] == 0.0, "{causes}");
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
