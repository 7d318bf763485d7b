//! `spark-submit`'s options (`SparkSubmitOptionParser`, `SparkSubmitArguments`).

use anyhow::{Context, Result, bail};

use super::Job;
use super::shell::{self, UNKNOWN};

/// The options that take a value, and the setting that each makes. They beat `--conf`, wherever they stand.
const OPTIONS: [(&str, Option<&str>); 28] = [
    ("--master", Some("spark.master")),
    ("--remote", Some("spark.remote")),
    ("--deploy-mode", Some("spark.submit.deployMode")),
    ("--name", Some("spark.app.name")),
    ("--driver-memory", Some("spark.driver.memory")),
    ("--driver-cores", Some("spark.driver.cores")),
    ("--driver-java-options", Some("spark.driver.extraJavaOptions")),
    ("--driver-class-path", Some("spark.driver.extraClassPath")),
    ("--driver-library-path", Some("spark.driver.extraLibraryPath")),
    ("--executor-memory", Some("spark.executor.memory")),
    ("--executor-cores", Some("spark.executor.cores")),
    ("--num-executors", Some("spark.executor.instances")),
    ("--total-executor-cores", Some("spark.cores.max")),
    ("--queue", Some("spark.yarn.queue")),
    ("--principal", Some("spark.kerberos.principal")),
    ("--keytab", Some("spark.kerberos.keytab")),
    ("--jars", Some("spark.jars")),
    ("--packages", Some("spark.jars.packages")),
    ("--exclude-packages", Some("spark.jars.excludes")),
    ("--repositories", Some("spark.jars.repositories")),
    ("--files", Some("spark.files")),
    ("--py-files", Some("spark.submit.pyFiles")),
    ("--archives", Some("spark.archives")),
    ("--driver-default-class-path", None),
    ("--class", None),
    ("--proxy-user", None),
    ("--properties-file", None),
    ("--conf", None),
];
const SWITCHES: [&str; 4] = ["--verbose", "-v", "--supervise", "--load-spark-defaults"];

/// Whether the word names a program that takes `spark-submit`'s options.
pub fn is_launcher(word: &str) -> bool {
    let program = word.rsplit(['/', '\\', '=', UNKNOWN]).next().unwrap_or_default().trim_end_matches(".cmd");
    ["spark-submit", "spark2-submit", "spark3-submit"].contains(&program)
}

/// One job for each `spark-submit` in a script. Bare options count as one command.
pub fn jobs(script: &str) -> Result<Vec<Job>> {
    let commands = shell::commands(script)?;
    let mut jobs = Vec::new();
    for (place, command) in commands.iter().enumerate() {
        let only_mentions = ["echo", "printf", "which", "command", "type", "[", "[[", "test"];
        let Some(start) = command.words.iter().position(|word| is_launcher(word) && !word.contains('=')) else {
            continue;
        };
        if start + 1 == command.words.len() || only_mentions.contains(&command.words[0].as_str()) {
            continue;
        }
        let mut job = Job::default();
        let line = command.line;
        job.submit(&command.words[start + 1..]).with_context(|| format!("in the command that ends on line {line}"))?;
        let following = commands[place + 1..].iter().find_map(|next| next.words.first());
        if following.is_some_and(|word| word.starts_with("--")) {
            bail!(
                "the command ends on line {line}, and more options follow it: end each of its lines with a backslash"
            );
        }
        jobs.push(job);
    }
    let words: Vec<String> = commands.into_iter().flat_map(|command| command.words).collect();
    if jobs.is_empty() && words.first().is_some_and(|word| word.starts_with("--")) {
        jobs.push(Job::default());
        jobs[0].submit(&words)?;
    }
    Ok(jobs)
}

impl Job {
    /// Applies `spark-submit`'s arguments, given as one line of text.
    pub(super) fn submit_line(&mut self, line: &str) -> Result<()> {
        self.submit(&shlex::split(line).context("a quote in its spark-submit parameters is never closed")?)
    }

    /// Applies `spark-submit`'s arguments. Those after the application's file are the application's own.
    pub(super) fn submit(&mut self, arguments: &[String]) -> Result<()> {
        let mut arguments = arguments.iter().map(String::as_str).filter(|argument| !argument.is_empty());
        let (mut confs, mut options) = (Vec::new(), Vec::new());
        let (mut after_unknown, mut application) = (false, "");
        while let Some(argument) = arguments.next() {
            let (option, value) = match argument.split_once('=') {
                Some((option, value)) if option.starts_with("--") => (option, Some(value)),
                _ => (if argument == "-c" { "--conf" } else { argument }, None),
            };
            let Some((_, key)) = OPTIONS.iter().find(|(name, _)| *name == option) else {
                match option {
                    _ if SWITCHES.contains(&option) => {}
                    // It may be further options, or the application's file.
                    _ if option.chars().all(|character| character == UNKNOWN) => after_unknown = true,
                    _ if option.starts_with(['-', '–', '—']) && !after_unknown => {
                        bail!("spark-submit has no option {option}")
                    }
                    _ => {
                        if after_unknown && !option.starts_with('-') {
                            self.warnings.push("options in a variable that it does not set are left out".to_owned());
                        }
                        if arguments.any(|late| late == "--conf" || late.starts_with("--executor-")) {
                            let late = "options after the application's file go to the application, and not to Spark";
                            self.warnings.push(late.to_owned());
                        }
                        application = argument;
                        break;
                    }
                }
                continue;
            };
            let value = value.or_else(|| arguments.next()).with_context(|| format!("{option} has no value"))?;
            match (option, value.split_once('=')) {
                ("--conf", Some(pair)) => confs.push(pair),
                ("--conf", None) if value.contains(UNKNOWN) => confs.push((value, value)),
                ("--conf", None) => bail!("a --conf is not followed by KEY=VALUE, with no space around the ="),
                ("--properties-file", _) => self.properties_file = Some(value.replace(UNKNOWN, ".")),
                _ => options.extend(key.map(|key| (key, value))),
            }
        }
        for (key, value) in confs.into_iter().chain(options) {
            if !key.contains(UNKNOWN) && !value.contains(UNKNOWN) {
                self.set(key, value);
            } else if !crate::incidental::is_incidental(key, "") {
                if !key.contains(UNKNOWN) {
                    self.open.push(key.to_owned());
                }
                let key = if key.contains(UNKNOWN) { "a --conf" } else { key };
                self.warnings.push(format!("{key} is left out, because only running the script would tell its value"));
            }
        }
        self.name_language(application);
        self.name = self.name.take().or_else(|| self.written.get("spark.app.name").cloned());
        Ok(())
    }

    /// In cluster mode on Kubernetes, `BasicDriverFeatureStep` gives Python and R a larger overhead.
    fn name_language(&mut self, application: &str) {
        let starts = |key: &str, start: &str| self.written.get(key).is_some_and(|value| value.starts_with(start));
        let has_driver_pod = starts("spark.master", "k8s:") && starts("spark.submit.deployMode", "cluster");
        match application.rsplit_once('.').filter(|_| has_driver_pod) {
            Some((_, "py")) => self.imply("spark.kubernetes.resource.type", "python"),
            Some((_, "r" | "R")) => self.imply("spark.kubernetes.resource.type", "r"),
            _ => {}
        }
    }
}
