//! No command writes over a file that it reads, into a table that it reads, or twice to one place.

use std::collections::BTreeMap;
use std::fs;

use foreshock_io::Location;

use super::{dev_log, dwell, within};
use crate::common::{Outcome, Scratch, root};

/// Every input has a name that `--report` takes.
fn project() -> Scratch {
    let scratch = Scratch::new();
    for log in ["dev.json", "other.json", "logs/first.json", "logs/second.json"] {
        scratch.write(log, dev_log());
    }
    for profile in ["profile.json", "profile2.json"] {
        scratch.write(profile, fs::read(dwell("prod-profile.json")).unwrap());
    }
    for settings in ["prod.txt", "base.txt", "conf/spark-defaults.conf"] {
        scratch.write(settings, fs::read(dwell("prod.conf")).unwrap());
    }
    scratch.write("forecast.json", fs::read(root().join("crates/foreshock/tests/formats/forecast-1.json")).unwrap());
    scratch.write("submit.sh", "spark-submit --properties-file base.txt job.py");
    scratch.write("job.txt", "exit 1");
    scratch.write("lake/visits/day=1/0.json", "{\"id\": 1}\n");
    let pipeline = "dev_logs = 'dev.json'\nprod_profile = 'profile.json'\nsource = 'job.txt'";
    scratch.write("ci.toml", format!("format_version = 1\n[pipelines.a]\n{pipeline}\nbaseline = 'forecast.json'"));
    scratch.write("bad.toml", format!("format_version = 1\n[pipelines.a]\n{pipeline}\nbaseline = 'profile.json'"));
    scratch.write("work/rehearsal.lock", "");
    scratch.write("work/runs/1000/events/app", dev_log());
    scratch
}

fn run(scratch: &Scratch, line: &str) -> Outcome {
    within(scratch, &line.split(' ').collect::<Vec<_>>())
}

fn contents(scratch: &Scratch) -> BTreeMap<String, Vec<u8>> {
    let files = scratch.path("").parse::<Location>().unwrap().list().unwrap();
    files.into_iter().map(|file| (file.relative.clone(), fs::read(scratch.path(&file.relative)).unwrap())).collect()
}

fn assert_refused(scratch: &Scratch, lines: &[&str]) {
    assert_refused_as(scratch, "would destroy the input", lines);
}

fn assert_refused_as(scratch: &Scratch, why: &str, lines: &[&str]) {
    let before = contents(scratch);
    for line in lines {
        let outcome = run(scratch, line);
        assert!(outcome.stderr.contains(why), "{line}: {}", outcome.stderr);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (2, ""), "{line}");
        assert!(contents(scratch) == before, "{line} wrote something");
    }
}

#[test]
fn every_command_refuses_before_it_writes_anything() {
    let lines = [
        "inspect dev.json --report dev.json",
        "cluster logs --report logs/second.json",
        "forecast dev.json --scale 9 -o dev.json",
        "forecast dev.json --prod-profile profile.json -o new.json --report profile.json",
        "forecast dev.json --scale 9 --dev-profile profile.json -o profile.json",
        "forecast dev.json --scale 9 --history logs/*.json -o logs/first.json",
        "verify forecast.json dev.json --report forecast.json",
        "verify forecast.json dev.json --report dev.json",
        "compare dev.json other.json --report other.json",
        "compare dev.json other.json --prod-profile profile.json --report profile.json",
        "tune dev.json --scale 9 --prod-conf prod.txt -o prod.txt",
        "tune dev.json --scale 9 --prod-conf prod.txt#1 -o prod.txt",
        "tune dev.json --scale 9 --prod-conf conf -o conf/spark-defaults.conf",
        "tune dev.json --scale 9 --prod-conf submit.sh -o base.txt",
        "calibrate dev.json -o dev.json",
        "drift dev.json prod.txt --report prod.txt",
        "drift base.txt prod.txt --workload dev.json --report dev.json",
        "profile lake/visits/day=1/0.json -o lake/visits/day=1/0.json",
        "profile v=lake/visits -o lake/visits/day=1/0.json",
        "profile lake/visits --for dev.json --report dev.json",
        "profile json:lake/visits --engine spark --spark-result file:///r.json --write-job lake/visits/day=1/0.json",
        "shape profile.json profile2.json --report profile2.json",
        "sample lake/vis* --rows 1 -o sample --report lake/visits/day=1/0.json",
        "init dev.json -o dev.json",
        "check --config ci.toml --junit ci.toml",
        "check --config ci.toml --report dev.json",
        "check --config ci.toml --report job.txt",
        "check --config ci.toml --report forecast.json",
        "check --config bad.toml --update-baseline",
        "rehearse lake/visits -o lake/visits/day=1/0.json -- sh job.txt {data} {output}",
        "rehearse lake/visits --prod-conf prod.txt --report prod.txt -- sh job.txt {data} {output}",
        "rehearse lake/visits -o job.txt -- sh job.txt {data} {output}",
        "rehearse lake/visits --work-dir work --history work/runs/1000/events -- sh job.txt {data} {output}",
    ];
    assert_refused(&project(), &lines);
}

#[test]
fn a_file_is_known_by_any_of_its_names() {
    let scratch = project();
    std::os::unix::fs::symlink("dev.json", scratch.path("soft.json")).unwrap();
    std::os::unix::fs::symlink("logs", scratch.path("linked")).unwrap();
    fs::hard_link(scratch.path("dev.json"), scratch.path("hard.json")).unwrap();
    let whole = scratch.path("dev.json");
    let lines = [
        "inspect dev.json --report ./logs/../dev.json",
        "inspect dev.json --report absent/../dev.json",
        "inspect dev.json --report soft.json",
        "inspect soft.json --report dev.json",
        "inspect dev.json --report hard.json",
        "cluster logs --report linked/first.json",
        &format!("inspect dev.json --report {whole}"),
        &format!("inspect file://{whole} --report dev.json"),
    ];
    assert_refused(&scratch, &lines);
}

#[test]
fn an_earlier_output_beside_the_inputs_is_replaced() {
    let scratch = project();
    scratch.write("alone/a.json", "{\"id\": 1}\n");
    scratch.write("mixed/a.csv", "id\n1\n");
    scratch.write("mixed/job.py", "");
    let lines = [
        ("cluster logs --report", "logs/load.json"),
        ("profile lake/visits -o", "lake/profile.json"),
        ("profile lake/vis* -o", "lake/all.json"),
        ("profile alone/a.json -o", "alone/profile.json"),
        ("profile mixed/*.csv -o", "mixed/profile.json"),
        ("forecast dev.json --scale 9 --prod-conf conf -o", "conf/forecast.json"),
    ];
    for (line, output) in lines {
        let earlier = scratch.write(output, "earlier");
        run(&scratch, &format!("{line} {output}")).exits(0);
        assert!(fs::read_to_string(earlier).unwrap().starts_with('{'), "{line}");
    }
}

#[test]
fn nothing_is_written_into_a_table_that_is_read() {
    let scratch = project();
    scratch.write("lake/flat/a.json", "{\"id\": 1}\n");
    scratch.write("lake/written/part-0.json", "{\"id\": 1}\n");
    scratch.write("cold/0.json", "{\"id\": 1}\n");
    scratch.write("q.sql", "select * from v");
    std::os::unix::fs::symlink("lake/visits", scratch.path("linked")).unwrap();
    std::os::unix::fs::symlink("../../cold", scratch.path("lake/visits/day=2")).unwrap();
    let plans = fs::read_to_string(root().join("crates/foreshock/tests/recordings/enrich.plan.json")).unwrap();
    let table = plans.split("(1 paths)[").nth(1).unwrap().split(']').next().unwrap();
    scratch.write("plan.json", plans.replace(table, &format!("file:{}", scratch.path("lake/flat"))));
    let lines = [
        "profile lake/visits -o lake/visits/p.json",
        "profile lake/visits -o lake/visits/_delta_log/0.json",
        "profile lake/visits --report lake/visits/new/p.md",
        "profile lake/visits -o linked/p.json",
        "profile linked -o absent/../lake/visits/p.json",
        "profile lake/visits -o cold/p.json",
        "profile lake/visits/day=1 -o lake/visits/p.json",
        "profile lake/visits/day=1/0.json -o lake/visits/p.json",
        "profile lake/written/part-0.json -o lake/written/p.json",
        "profile lake/vis* -o lake/visits/p.json",
        "profile json:lake/flat --engine spark --spark-result file:///r.json --write-job lake/flat/job.py",
        "sample lake/flat/*.json --rows 1 -o lake/flat/s",
        "sample lake/flat --rows 1 -o s --report lake/flat/r.md",
        "forecast q.sql --view v=json:lake/flat --save-plan lake/flat/plan.json",
        "tune q.sql --view v=lake/flat -o lake/flat/tuned.conf",
        "forecast plan.json -o lake/flat/forecast.json",
        "rehearse lake/flat -o lake/flat/f.json -- sh job.txt {data} {output}",
    ];
    assert_refused_as(&scratch, "lies inside the table", &lines);
    assert_refused(&scratch, &["forecast q.sql --view v=json:lake/flat --save-plan lake/flat/a.json"]);
}

#[test]
fn two_outputs_are_never_one_file() {
    let scratch = project();
    scratch.write("q.sql", "select 1");
    scratch.write("old.json", "");
    fs::hard_link(scratch.path("old.json"), scratch.path("hard.json")).unwrap();
    std::os::unix::fs::symlink("conf", scratch.path("linked")).unwrap();
    let lines = [
        "outlook logs --cache c.json --report ./c.json",
        "outlook logs --cache old.json --report hard.json",
        "inspect dev.json --report conf/r.md --report linked/r.md",
        "forecast dev.json --scale 9 -o new/f.json --report new/../new/f.json",
        "forecast q.sql --save-plan p.json -o ./p.json",
        "tune dev.json --scale 9 -o t.txt --report t.txt",
        "profile lake/visits -o p.json --report p.json",
        "check --config ci.toml --junit r.txt --report r.txt",
    ];
    assert_refused_as(&scratch, "name one file", &lines);
    assert_refused_as(&scratch, "inside another output", &["sample lake/visits --rows 1 -o s --report s/visits/r.md"]);
    run(&scratch, "sample lake/visits --rows 1 -o s --report s/r.md").exits(0);
}

#[test]
fn an_output_is_kept_out_of_a_table_that_only_the_log_names() {
    let scratch = Scratch::new();
    for (table, file) in
        [("plain", "part-00000.parquet"), ("by_day", "day=1/a.parquet"), ("delta", "_delta_log/0.json")]
    {
        scratch.write(&format!("{table}/{file}"), "");
        let output = scratch.path(&format!("{table}/forecast.json"));
        let outcome = crate::common::foreshock(&["forecast", "examples/dwell/dev.zstd", "--scale=2", "-o", &output]);
        outcome.fails_with("lies inside the table");
    }
}
