//! One reader for each form of settings file, and how to tell the forms apart.

mod databricks;
mod emr;
mod kubernetes;
mod livy;
pub mod properties;
mod shell;
mod submit;
mod tree;

use anyhow::{Context, Result};
use foreshock_types::{Settings, SparkVersion};
use serde_json::Value;

pub const NO_SETTINGS: &str = "it holds no Spark settings. Give an event log, a spark-defaults.conf, a spark-submit \
    command or script, a Databricks cluster or job, an EMR configuration, or a Kubernetes SparkApplication";

/// What a file says of one job or cluster.
#[derive(Clone, Default)]
pub struct Job {
    pub name: Option<String>,
    /// The settings that the file makes.
    pub written: Settings,
    /// The settings that its platform makes, unless the file says otherwise.
    pub implied: Settings,
    /// The path of a further file, whose settings lie below `written`.
    pub properties_file: Option<String>,
    pub spark_version: Option<SparkVersion>,
    pub scala_version: Option<String>,
    /// The keys whose values only running the file would tell.
    pub open: Vec<String>,
    pub warnings: Vec<String>,
}

impl Job {
    fn set(&mut self, key: &str, value: impl ToString) {
        self.written.insert(key.trim().to_owned(), value.to_string().trim().to_owned());
    }

    fn imply(&mut self, key: &str, value: impl ToString) {
        self.implied.insert(key.to_owned(), value.to_string());
    }

    /// Whether the two differ in nothing but their names.
    pub fn runs_like(&self, other: &Job) -> bool {
        let settings = |job: &Job| {
            let all = job.implied.iter().chain(&job.written).filter(|(key, _)| *key != "spark.app.name");
            all.map(|(key, value)| (key.clone(), value.clone())).collect::<Settings>()
        };
        (settings(self), self.spark_version, &self.properties_file)
            == (settings(other), other.spark_version, &other.properties_file)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Properties,
    Script,
    Json,
    Yaml,
}

/// The form of a file, from its content alone: names such as `prod.txt` say nothing.
pub fn detect(text: &str) -> Format {
    const YAML_KEYS: [&str; 7] =
        ["kind", "apiversion", "sparkconf", "spark_conf", "spark_version", "classification", "releaselabel"];
    let lines = || {
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with("//"))
    };
    let first = lines().next().unwrap_or_default();
    let is_yaml_key = |line: &str| {
        let key = line.trim_start_matches(['-', ' ']).split_once(':');
        key.is_some_and(|(key, _)| YAML_KEYS.contains(&key.to_ascii_lowercase().as_str()))
    };
    let submits = |line: &str| {
        !line.starts_with("spark.")
            && !line.starts_with('!')
            && line.split([' ', '\t', '"', '\'', '}']).any(submit::is_launcher)
    };
    // `[name]` heads a section of a properties file, and `[ -f x ]` is a script's test.
    let opens_json = |rest: &str| rest.is_empty() || rest.starts_with(['{', ']', '"']) && !rest.starts_with("\"$");
    if first.starts_with('{') || first.strip_prefix('[').is_some_and(|rest| opens_json(rest.trim_start())) {
        Format::Json
    } else if text.starts_with("#!/") && lines().any(submits) {
        Format::Script
    } else if lines().any(is_yaml_key) {
        Format::Yaml
    } else if first.starts_with("--") && !first.starts_with("---") || lines().any(submits) {
        Format::Script
    } else {
        Format::Properties
    }
}

/// Each job or cluster that the text describes.
pub fn jobs(format: Format, text: &str) -> Result<Vec<Job>> {
    let documents = match format {
        Format::Properties => return Ok(vec![properties::job(text)?]),
        Format::Script => return submit::jobs(text),
        Format::Json => vec![serde_json::from_str(text).context("it is not valid JSON")?],
        Format::Yaml => {
            tree::yaml_documents(text).context("it is not valid YAML. If it is a template, render it first")?
        }
    };
    let mut jobs = Vec::new();
    for document in &documents {
        jobs.extend(described(document)?);
    }
    Ok(jobs)
}

fn described(document: &Value) -> Result<Vec<Job>> {
    for read in [kubernetes::jobs, databricks::jobs, emr::jobs, livy::jobs] {
        let jobs = read(document)?;
        if !jobs.is_empty() {
            return Ok(jobs);
        }
    }
    // A plain map of settings, alone or as Livy's `conf`.
    let map = tree::field(document, "conf").unwrap_or(document);
    if !map.as_object().is_some_and(|map| map.keys().any(|key| key.starts_with("spark."))) {
        return Ok(Vec::new());
    }
    let mut job = Job::default();
    job.set_all("", Some(map))?;
    Ok(vec![job])
}
