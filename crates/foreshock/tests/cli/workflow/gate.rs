//! What `check` does not pass and does not post, and the warnings that every report carries.

use serde_json::Value;

use super::{dev_log, dwell, recorded, within};
use crate::common::Scratch;

const FORMATS: [&str; 6] = ["text", "json", "markdown", "html", "github", "junit"];

fn project(pipeline: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("foreshock.toml", format!("format_version = 1\n[pipelines.job]\n{pipeline}"));
    scratch
}

fn judgement(scratch: &Scratch, code: i32) -> Value {
    within(scratch, &["check", "--format=json"]).exits(code).json()["pipelines"][0].take()
}

#[test]
fn no_part_of_a_run_passes_or_becomes_a_baseline() {
    let (scratch, whole) = (project("dev_logs = ['dev.log']\nscale = 1"), dev_log());
    scratch.write("dev.log", &whole);
    assert!(!judgement(&scratch, 0).to_string().contains("whole_run"));
    let task = whole.lines().find(|line| line.contains("SparkListenerTaskEnd")).unwrap();
    let end = whole.lines().find(|line| line.contains("SparkListenerApplicationEnd")).unwrap();
    for log in [whole.replace(end, ""), whole.replace(task, ""), whole.replace(task, &task[..40])] {
        scratch.write("dev.log", log);
        let judgement = judgement(&scratch, 1);
        assert_eq!(judgement["verdict"], "unknown");
        let warning = judgement["warnings"][0].as_str().unwrap();
        for format in FORMATS {
            within(&scratch, &["check", "--format", format]).exits(1).prints("only a part").prints(&warning[9..22]);
        }
        within(&scratch, &["check", "--update-baseline"]).fails_with("makes no baseline");
    }
}

#[test]
fn what_a_reader_warns_of_is_in_every_form_of_report() {
    let scratch = project("dev_logs = ['dev.log']\nscale = 1\nprod_conf = 'run.sh'");
    scratch.write("dev.log", dev_log());
    scratch.write("run.sh", "spark-submit --num-executors 2 --executor-memory $HEAP job.py\n");
    let warning = "only running the script would tell";
    for format in FORMATS {
        within(&scratch, &["check", "--format", format]).prints(warning);
    }
    let forecast = ["forecast", "dev.log", "--scale=1", "--prod-conf=run.sh"];
    for command in [&forecast[..], &[&["tune"], &forecast[1..]].concat(), &["drift", "dev.log", "run.sh"]] {
        within(&scratch, &[command, &["--report=r.md", "--report=r.html", "--report=r.json"]].concat()).prints(warning);
        for file in ["r.md", "r.html", "r.json"] {
            assert!(std::fs::read_to_string(scratch.path(file)).unwrap().contains(warning), "{command:?} {file}");
        }
    }
}

#[test]
fn a_profiles_values_are_posted_only_if_the_file_says_so() {
    let (log, profile) =
        (recorded("corpus/runs/amounts.dev-4.1.4.shop-100k.zstd"), recorded("project/shop-8m-lopsided.json"));
    let scratch = project(&format!("dev_logs = ['{log}']\nprod_profile = '{profile}'"));
    let baseline = || std::fs::read_to_string(scratch.path("foreshock-baselines/job.json")).unwrap();
    for format in FORMATS {
        let outcome = within(&scratch, &["check", "--update-baseline", "--format", format]).exits(1).prints("A/A");
        assert!(!outcome.stdout.contains("N/A") && !baseline().contains("N/A"), "{}", outcome.stdout);
    }
    let file = std::fs::read_to_string(scratch.path("foreshock.toml")).unwrap();
    scratch.write("foreshock.toml", format!("values = true\n{file}"));
    within(&scratch, &["check"]).exits(1).prints("N/A");
}

#[test]
fn init_writes_no_secret_of_a_command_line() {
    let (scratch, log) = (Scratch::new(), dwell("dev.zstd"));
    let init = |command: &str| within(&scratch, &["init", &log, "--scale=10", "--prod-conf", command]);
    for words in ["--conf spark.hadoop.fs.s3a.secret.key=hunter2 a.py", "--conf spark.a.b=hunter2 a.py", "a.py hunter2"]
    {
        assert!(!init(&format!("spark-submit {words}")).fails_with("may hold a secret").stderr.contains("hunter2"));
    }
    init("spark-submit --executor-memory 4g a.py").exits(0);
}
