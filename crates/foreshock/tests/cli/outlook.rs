//! `foreshock outlook`, on real runs of jobs at growing sizes.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::common::{Outcome, Scratch, corpus, foreshock, root};

/// The sizes of each job's past runs, which are 30 days apart and end on 2026-04-01.
const PAST: [u32; 4] = [100_000, 129_680, 168_180, 218_100];

fn recorded(relative: &str) -> String {
    root().join("benchmarks/growth").join(relative).display().to_string()
}

fn past(job: &str) -> String {
    recorded(&format!("past/{job}.*"))
}

fn outlook(args: &[&str]) -> Outcome {
    foreshock(&[&["outlook", "--today=2026-04-02"], args].concat())
}

fn json(args: &[&str]) -> Value {
    outlook(&[args, &["--format=json"]].concat()).json()
}

fn first_job(args: &[&str]) -> Value {
    json(args)["jobs"][0].take()
}

fn names(all: &Value) -> Vec<&str> {
    all["jobs"].as_array().unwrap().iter().map(|job| job["name"].as_str().unwrap()).collect()
}

fn copy_past(scratch: &Scratch, job: &str, sizes: &[u32]) {
    for rows in sizes {
        scratch.write(
            &format!("logs/{job}.{rows}.zstd"),
            std::fs::read(recorded(&format!("past/{job}.{rows}.zstd"))).unwrap(),
        );
    }
}

#[track_caller]
fn assert_within(found: &Value, wanted: f64, share: f64) {
    assert!(found.as_f64().is_some_and(|found| (found / wanted - 1.0).abs() <= share), "{found} is not {wanted}");
}

#[test]
fn the_size_of_the_first_spill_or_failure_is_that_of_the_real_runs() {
    let cases: Value = serde_json::from_slice(&std::fs::read(recorded("cases.json")).unwrap()).unwrap();
    for name in ["sessions", "pairs", "export", "hashed"] {
        let (case, job) = (&cases[name], first_job(&[&past(name)]));
        let onset = &job[case["trouble"].as_str().unwrap()];
        assert_within(&onset["rows"]["p50"], case["first_bad_rows"].as_f64().unwrap(), 0.25);
        let [soonest, likeliest, latest] = ["p10", "p50", "p90"].map(|end| onset["date"][end].as_str().unwrap());
        assert!("2026-04-01" < soonest && soonest < likeliest && likeliest < latest, "{onset}");
        // The sizes double in 80 days.
        assert_within(&job["tables"][0]["monthly"]["p50"], 0.3018, 0.01);
    }
}

#[test]
fn a_given_growth_dates_the_same_size() {
    let log = recorded("past/hashed.218100.zstd");
    let undated = first_job(&[&log]);
    assert!(undated["until"].is_null() && undated["fails"]["date"]["p50"].is_null(), "{undated}");
    outlook(&[&log]).exits(0).prints("growth of hashed is unknown");
    // 218,100 rows become about 810,000 in 690 days at twice a year's, and in 592 days at 1,000 a day.
    for (growth, month) in [("2x/year", "2028-02"), ("events=1k/day", "2027-11")] {
        let fails = &first_job(&[&log, "--growth", growth])["fails"];
        assert!(fails["date"]["p50"].as_str().unwrap().starts_with(month), "{fails}");
        assert_within(&fails["rows"]["p50"], undated["fails"]["rows"]["p50"].as_f64().unwrap(), 0.03);
    }
    outlook(&[&log, "--growth=0%"]).exits(0).prints("hashed should last past 2029-04-01");
    outlook(&[&log, "--growth=evnts=6%/month"]).fails_with("--growth names evnts, but the job's inputs are");
    outlook(&[&log, "--growth=6%"]).fails_with("write a growth with its period");
}

#[test]
fn the_remedy_buys_a_year_in_a_forecast_too() {
    let log = recorded("past/export.218100.zstd");
    let job = first_job(&[&log, "--growth=2x/year"]);
    let a_year_on = format!("--rows={}", 2 * job["fails"]["rows"]["p50"].as_u64().unwrap());
    let flag =
        |change: &Value| format!("--conf={}={}", change["key"].as_str().unwrap(), change["to"].as_str().unwrap());
    let changes: Vec<String> = job["remedy"]["changes"].as_array().unwrap().iter().map(flag).collect();
    assert!(changes.len() == 1 && changes[0].contains("maxResultSize"), "{changes:?}");
    foreshock(&["forecast", &log, &a_year_on]).exits(1);
    foreshock(&["forecast", &log, &a_year_on, &changes[0]]).exits(0);
}

#[test]
fn a_dev_run_and_a_volume_give_the_day_on_which_the_deadline_is_missed() {
    let (log, conf) = (corpus("runs/revenue.dev-4.1.4.shop-1m.zstd"), corpus("conf/revenue.conf"));
    let job = first_job(&[&log, "--rows=30M", "--prod-conf", &conf, "--growth=events=10%/month", "--deadline=5min"]);
    let rows = format!("--rows={}", job["late"]["rows"]["p50"]);
    let then = foreshock(&["forecast", &log, &rows, "--prod-conf", &conf, "--format=json"]).json();
    assert_within(&then["duration_s"]["p50"], 300.0, 0.04);
    assert_eq!((job["from"].as_str(), job["remedy"]["trouble"].as_str()), (Some("2026-04-02"), Some("late")));
    assert!(job["remedy"]["changes"].to_string().contains("spark.executor."), "{}", job["remedy"]);
}

#[test]
fn real_runs_beat_the_model() {
    // The model has this spill at 1M rows.
    let spilled = first_job(&[&past("enrich"), &recorded("later/enrich.872410.zstd")]);
    assert_eq!(
        (spilled["spills"]["basis"].as_str(), spilled["spills"]["rows"]["p50"].as_u64()),
        (Some("measured"), Some(872_410))
    );
    // And this one just before the last run that did not spill.
    let passed = first_job(&[&past("pairs"), &recorded("later/pairs.518740.zstd")]);
    assert!(passed["spills"]["rows"]["p10"].as_u64().unwrap() >= 518_740, "{}", passed["spills"]);
    let args = ["outlook", &past("export"), &recorded("later/export.672720.zstd"), "--today=2026-09-01"];
    foreshock(&args).exits(1).prints("export fails already").prints("Its last run failed with result-too-large");
}

#[test]
fn the_exit_status_says_whether_a_job_breaks_soon() {
    outlook(&[&past("hashed")]).exits(0).prints("hashed fails in 5 months");
    outlook(&[&past("hashed"), "--within=6 months"]).exits(1);
}

#[test]
fn jobs_are_ranked_and_a_bad_log_stops_nothing() {
    let scratch = Scratch::new();
    ["sessions", "hashed", "export"].iter().for_each(|job| copy_past(&scratch, job, &PAST));
    copy_past(&scratch, "pairs", &PAST[..1]);
    scratch.write("logs/again/copy.zstd", std::fs::read(recorded("past/export.100000.zstd")).unwrap());
    scratch.write("logs/cut.zstd", &std::fs::read(recorded("past/lists.100000.zstd")).unwrap()[..40]);
    scratch.write("logs/broken.zip", b"PK\x03\x04 and no more");
    scratch.write("logs/notes.txt", "not a log");
    #[cfg(unix)]
    std::os::unix::fs::symlink("nowhere", scratch.path("logs/link")).unwrap();
    let logs = scratch.path("logs");
    let all = json(&[&logs]);
    assert_eq!(names(&all), ["export", "hashed", "sessions"]);
    assert_eq!((all["runs"].as_u64(), all["single_runs"].as_u64()), (Some(13), Some(1)));
    assert_eq!(all["left_out"].as_array().unwrap().len(), if cfg!(unix) { 4 } else { 3 }, "{}", all["left_out"]);
    outlook(&[&logs]).exits(1).prints("The first is export").prints("damaged zip archive");
    outlook(&[&logs, "--format=markdown"]).prints("| hashed | 5 months |");
    outlook(&[&logs, "--format=html"]).prints("<polyline").prints(">2027");
    assert_eq!(names(&json(&[&logs, "--deadline=Sess=1s"]))[0], "sessions");
    assert_eq!(names(&json(&[&logs, "--job=pairs"])), ["pairs"]);
    outlook(&[&logs, "--job=nightly"]).fails_with("the jobs are export, hashed, pairs, sessions");
}

#[test]
fn a_saving_is_what_tune_finds_and_has_a_price() {
    let scratch = Scratch::new();
    let (log, prices) = (
        corpus("runs/enrich-4-partitions.prod.zstd"),
        scratch.write("prices.toml", "currency = \"EUR\"\ncore_hour = 50.0\n"),
    );
    let flags = ["--executors=16", "--prices", &prices];
    let tuning = foreshock(&[&["tune", &log, "--scale=1", "--format=json"], &flags[..]].concat()).json();
    let saving = &first_job(&[&[log.as_str()], &flags[..]].concat())["saving"];
    assert_eq!((&saving["changes"], saving["currency"].as_str()), (&tuning["changes"], Some("EUR")));
    let cost = |when: &str| tuning[when]["run"]["p50"].as_f64().unwrap();
    assert_within(&saving["money"], cost("cost_before") - cost("cost_after"), 0.2);
}

#[test]
fn a_cache_spares_old_logs_and_outlives_them() {
    let scratch = Scratch::new();
    copy_past(&scratch, "hashed", &PAST);
    copy_past(&scratch, "export", &PAST[..3]);
    let (logs, cache) = (scratch.path("logs"), format!("--cache={}", scratch.path("logs/cache.json")));
    let (first, second) = (json(&[&logs, &cache]), json(&[&logs, &cache]));
    assert_eq!((first["logs_read"].as_u64(), second["logs_read"].as_u64()), (Some(7), Some(0)));
    assert_eq!((&first["jobs"], second["left_out"].to_string()), (&second["jobs"], "[]".to_owned()));

    copy_past(&scratch, "export", &PAST[3..]);
    let afresh = json(&[&logs]);
    std::fs::remove_file(scratch.path("logs/export.100000.zstd")).unwrap();
    let third = json(&[&logs, &cache]);
    assert_eq!((third["logs_read"].as_u64(), &third["jobs"]), (Some(1), &afresh["jobs"]));
    // Another question needs each job's last log again.
    let slower = json(&[&logs, &cache, "--growth=1%/year"]);
    assert!(slower["logs_read"] == 2 && slower["jobs"][0]["fails"].is_null(), "{slower}");
}

#[test]
fn a_cache_never_replaces_another_file() {
    let scratch = Scratch::new();
    copy_past(&scratch, "export", &PAST[..1]);
    let (logs, log) = (scratch.path("logs"), scratch.path("logs/export.100000.zstd"));
    let newer = scratch.write("newer.json", r#"{"format_version": 2, "cached_logs": {}}"#);
    let before = std::fs::read(&log).unwrap();
    outlook(&[&logs, "--cache", &log]).fails_with("is not a cache");
    outlook(&[&logs, "--cache", &newer]).fails_with("in format 2, and this release reads up to 1");
    assert_eq!(std::fs::read(&log).unwrap(), before);
}

/// A History Server with two jobs' runs and one that it refuses. It notes the applications that are asked for.
fn serve(asked: Arc<Mutex<Vec<String>>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let ids =
        ["export", "hashed"].iter().flat_map(|job| PAST.map(|rows| format!("{job}-{rows}"))).chain(["private".into()]);
    let listed = ids.map(|id| serde_json::json!({"id": id, "attempts": [{"startTimeEpoch": 1, "completed": true}]}));
    let list = Value::from_iter(listed).to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let id = request.split_once("/logs ").and_then(|(path, _)| path.rsplit('/').next());
            asked.lock().unwrap().extend(id.map(String::from));
            let (status, body) =
                match id.map(|id| std::fs::read(recorded(&format!("past/{}.zstd", id.replace('-', "."))))) {
                    None => (200, list.clone().into_bytes()),
                    Some(Err(_)) => (403, Vec::new()),
                    Some(Ok(log)) => {
                        let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
                        archive.start_file("log.zstd", zip::write::SimpleFileOptions::default()).unwrap();
                        archive.write_all(&log).unwrap();
                        (200, archive.finish().unwrap().into_inner())
                    }
                };
            let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}

#[test]
fn a_history_server_is_asked_only_for_what_is_new() {
    let (scratch, asked) = (Scratch::new(), Arc::default());
    let (url, cache) = (serve(Arc::clone(&asked)), format!("--cache={}", scratch.path("cache.json")));
    let first = json(&[&url, &cache]);
    assert_eq!(names(&first), ["export", "hashed"]);
    assert!(first["left_out"][0]["reason"].as_str().unwrap().contains("HTTP 403"), "{}", first["left_out"]);
    asked.lock().unwrap().clear();
    assert_eq!(json(&[&url, &cache])["jobs"], first["jobs"]);
    assert_eq!(*asked.lock().unwrap(), ["private"]);
}

fn text_of(relative: &str) -> String {
    String::from_utf8(zstd::decode_all(std::fs::File::open(recorded(relative)).unwrap()).unwrap()).unwrap()
}

/// The log of a run whose driver died in its first job.
fn crashed(relative: &str) -> String {
    let text = text_of(relative);
    text[..text.find(r#"{"Event":"SparkListenerTaskEnd""#).unwrap()].to_owned()
}

#[test]
fn the_status_shows_a_log_that_cannot_be_read_but_not_another_file() {
    let scratch = Scratch::new();
    copy_past(&scratch, "hashed", &PAST);
    let logs = scratch.path("logs");
    scratch.write("logs/report-20260401.html", "<html>");
    outlook(&[&logs]).exits(0).prints("report-20260401.html");
    for (name, content) in
        [("app-20260401-0001", &b"\0\0\0"[..]), ("local-1.inprogress", b""), ("a.zip", b"PK\x03\x04")]
    {
        let damaged = scratch.write(&format!("logs/{name}"), content);
        outlook(&[&logs]).exits(1).prints(name).prints("so the status is 1");
        std::fs::remove_file(damaged).unwrap();
    }
}

#[test]
fn a_job_whose_driver_died_has_no_time_left_once_its_log_is_silent() {
    let scratch = Scratch::new();
    copy_past(&scratch, "hashed", &PAST[..3]);
    scratch.write("logs/last.inprogress", crashed("past/hashed.218100.zstd"));
    let (logs, cache) = (scratch.path("logs"), format!("--cache={}", scratch.path("cache.json")));
    foreshock(&["outlook", &logs, &cache, "--today=2026-04-01"]).exits(0).prints("Its last run has no end");
    outlook(&[&logs, &cache]).exits(1).prints("hashed fails already").prints("its driver died");
}

#[test]
fn a_databricks_log_needs_no_end_and_no_jobs_name() {
    let scratch = Scratch::new();
    let tag = r#""Spark Properties":{"spark.databricks.clusterUsageTags.clusterId":"0401-1","#;
    let text = text_of("past/hashed.218100.zstd").replace(r#""Spark Properties": {"#, tag);
    let log = scratch.write("eventlog", text.replace("SparkListenerApplicationEnd", "SomethingElse"));
    outlook(&[&log, "--growth=0%"]).exits(0).prints("should last");
}

#[test]
fn a_history_servers_unfinished_run_is_read_again_when_it_has_grown() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let has_ended = Arc::new(Mutex::new(false));
    let shared = Arc::clone(&has_ended);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let is_whole = |rows: &u32| *rows != PAST[3] || *shared.lock().unwrap();
            let body = match PAST.iter().find(|rows| request.contains(&format!("/{rows}/logs"))) {
                Some(rows) => {
                    let log = if is_whole(rows) { text_of } else { crashed }(&format!("past/hashed.{rows}.zstd"));
                    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
                    let stored =
                        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
                    archive.start_file("log", stored).unwrap();
                    archive.write_all(log.as_bytes()).unwrap();
                    archive.finish().unwrap().into_inner()
                }
                None => {
                    let listed = PAST.iter().filter(|rows| is_whole(rows) || !request.contains("status=completed"));
                    let attempt = |rows| serde_json::json!({"startTimeEpoch": rows, "completed": is_whole(rows)});
                    let listed =
                        listed.map(|rows| serde_json::json!({"id": rows.to_string(), "attempts": [attempt(rows)]}));
                    Value::from_iter(listed).to_string().into_bytes()
                }
            };
            let head = format!("HTTP/1.1 200 -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    let scratch = Scratch::new();
    let cache = format!("--cache={}", scratch.path("cache.json"));
    outlook(&[&url, &cache]).exits(1).prints("hashed fails already");
    assert_eq!(foreshock(&["cluster", &url, "--format=json"]).json()["applications"].as_array().unwrap().len(), 4);
    *has_ended.lock().unwrap() = true;
    outlook(&[&url, &cache]).exits(0).prints("hashed fails in 5 months");
}

#[test]
fn an_older_cache_keeps_its_runs_and_loses_the_values_in_their_errors() {
    let scratch = Scratch::new();
    copy_past(&scratch, "export", &PAST);
    let failed = scratch.write("logs/failed.zstd", std::fs::read(recorded("later/export.672720.zstd")).unwrap());
    let (logs, file) = (scratch.path("logs"), scratch.path("cache.json"));
    let run = || foreshock(&["outlook", &logs, "--cache", &file, "--today=2026-09-01"]).exits(1);
    run();
    std::fs::remove_file(failed).unwrap();
    let mut cache: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    cache["outlooks"] = serde_json::json!({});
    for log in cache["cached_logs"].as_object_mut().unwrap().values_mut() {
        let past = log["runs"][0][1].as_object_mut().unwrap();
        past.remove("has_ended").unwrap();
        if let Some(failure) = past["failure"].as_object_mut() {
            failure["message"] =
                "[CAST_INVALID_INPUT] The value 'Ada Quill' of the type \"STRING\" cannot be cast".into();
        }
    }
    std::fs::write(&file, cache.to_string()).unwrap();
    let shown = run().prints("export fails already").prints("CAST_INVALID_INPUT").stdout;
    assert!(!(shown + &std::fs::read_to_string(&file).unwrap()).contains("Quill"));
}
