//! One run of the user's job on one sample.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};
use foreshock_io::Location;
use foreshock_spark::conf::looks_secret;
use foreshock_types::settings::REDACTED;
use foreshock_types::{Failure, FailureKind, Millis, Place, Run};

use super::found::Served;
use super::probe::{Probe, Reports, TRIPWIRE};
use super::process::Process;
use super::template::{Invocation, Template};
use super::workspace::{Step, remove};
use crate::output;
use crate::progress::Progress;

/// Enough of the console for the stack traces of a failure.
const CONSOLE_BYTES: u64 = 1 << 20;
const CONSOLE_LINES: usize = 12;

/// How to run the job.
pub struct Job {
    pub template: Template,
    pub probe: Probe,
    /// What it may really change.
    pub allowed: Vec<String>,
    pub deadline: Option<Instant>,
}

pub enum Outcome {
    Passed { took: Millis },
    Failed { failure: Failure, console: String },
    OutOfTime,
}

impl Job {
    pub fn run(&self, step: &Step, served: &Served) -> Result<Outcome> {
        for folder in [step.scratch(), step.events()] {
            remove(&folder)?;
            fs::create_dir_all(folder)?;
        }
        let invocation = self.template.fill(&step.data(), &step.output());
        output::note(format!("$ {}", invocation.shown()));
        let installed = self.probe.install(step, served, &self.allowed)?;
        let mut command = invocation.command();
        installed.attach(&mut command)?;
        let progress = Progress::spinner(&format!("running the job; it prints to {}", step.console().display()));
        let start = Instant::now();
        let mut process = Process::start(command, &step.console())?;
        let status = loop {
            match process.poll()? {
                Some(status) => break status,
                None if self.deadline.is_some_and(|deadline| Instant::now() > deadline) => {
                    return Ok(Outcome::OutOfTime);
                }
                None => {}
            }
        };
        let took = Millis::from_seconds(start.elapsed().as_secs_f64());
        drop((process, progress));
        if let Ok(log) = log_of(step) {
            Reports::of(step)?.add_to(&log, status.code().unwrap_or(1))?;
        }
        if status.success() {
            let log = log_of(step).map_err(|error| anyhow!("{error}{}", self.probe.advice()))?;
            if let Some(failure) = read(&log)?.failure {
                output::warn(format!("the job ended well, though a query of it failed: {}", failure.message));
            }
            return Ok(Outcome::Passed { took });
        }
        Reports::of(step)?.ensure_none_refused()?;
        let printed = printed(step)?;
        let run = log_of(step).and_then(|log| read(&log)).ok();
        ensure!(
            run.is_some() || !TRIPWIRE.split('=').next_back().is_some_and(|class| printed.contains(class)),
            "the probe did not reach Spark's JVM, so Spark was kept from starting. The command must pass \
             JAVA_TOOL_OPTIONS or SPARK_SUBMIT_OPTS on to a spark-submit on this machine"
        );
        let console = last_lines(&printed, &invocation);
        let Some(run) = run.filter(|run| run.failure.is_some() || !run.jobs.is_empty()) else {
            let at = foreshock_types::Location::in_trace(&printed).map(|at| format!(" at {at}"));
            bail!(
                "the job ended ({status}){} before Spark ran anything. The end of {}:\n{console}{}",
                at.unwrap_or_default(),
                step.console().display(),
                self.probe.advice()
            );
        };
        Ok(match run.failure {
            Some(failure) => Outcome::Failed { failure, console: String::new() },
            None => {
                let is_heap = printed.contains("OutOfMemoryError");
                let kind = if is_heap { FailureKind::DriverOutOfMemory } else { FailureKind::Other };
                let message = format!("the job ended ({status}) with no error in its event log");
                Outcome::Failed { failure: Failure { kind, message, place: Place::default(), location: None }, console }
            }
        })
    }
}

pub fn read(log: &Path) -> Result<Run> {
    foreshock_log::read(&Location::from(log))
}

pub fn log_of(step: &Step) -> Result<PathBuf> {
    let mut logs = fs::read_dir(step.events())?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    logs.retain(|path| !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"."));
    match logs.len() {
        1 => Ok(logs.remove(0)),
        0 => bail!(
            "the job left no event log in {}. It must start Spark on this machine. What it printed is in {}",
            step.events().display(),
            step.console().display()
        ),
        count => bail!("the command ran {count} Spark applications: rehearse one at a time"),
    }
}

/// The end of the job's console, as it is.
pub fn printed(step: &Step) -> Result<String> {
    let mut file = File::open(step.console())?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(CONSOLE_BYTES)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Without stack frames, Spark's chatter, values, or anything that looks like a secret.
fn last_lines(printed: &str, invocation: &Invocation) -> String {
    let text = invocation.redacted(printed);
    let is_noise = |line: &str| {
        let is_frame = line.starts_with('\t') || line.starts_with("    ") || line.starts_with("  File \"");
        line.trim().is_empty() || is_frame || line.contains(" INFO ") || line.starts_with("Picked up ")
    };
    let lines: Vec<_> = text.lines().filter(|line| !is_noise(line)).collect();
    let safe = |line: &&str| if looks_secret("", line) { REDACTED.into() } else { foreshock_log::conceal_error(line) };
    lines[lines.len().saturating_sub(CONSOLE_LINES)..].iter().map(safe).collect::<Vec<_>>().join("\n")
}
