//! One run of the user's job on one sample.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use foreshock_io::Location;
use foreshock_spark::conf::redact;
use foreshock_types::{Failure, FailureKind, Millis, Operator, Place, Profile, Run};

use super::probe::{Probe, Reports};
use super::process::Process;
use super::template::{DATA, Invocation, Template};
use super::workspace::{Step, remove};
use crate::output;
use crate::progress::Progress;

/// Enough of the console for the end of a stack trace.
const CONSOLE_BYTES: u64 = 64 << 10;
const CONSOLE_LINES: usize = 12;

pub enum Outcome {
    Passed { run: Box<Run>, took: Millis },
    Failed { failure: Failure, console: String },
    OutOfTime,
}

pub fn run(
    template: &Template,
    probe: &Probe,
    step: &Step,
    allowed: &[String],
    deadline: Option<Instant>,
) -> Result<Outcome> {
    for folder in [step.scratch(), step.events()] {
        remove(&folder)?;
        fs::create_dir_all(folder)?;
    }
    let invocation = template.fill(&step.data(), &step.output());
    output::note(format!("$ {}", invocation.shown()));
    let installed = probe.install(step, allowed)?;
    let mut command = invocation.command();
    installed.attach(&mut command)?;
    let progress = Progress::spinner(&format!("running the job; it prints to {}", step.console().display()));
    let start = Instant::now();
    let mut process = Process::start(command, &step.console())?;
    let status = loop {
        match process.poll()? {
            Some(status) => break status,
            None if deadline.is_some_and(|deadline| Instant::now() > deadline) => return Ok(Outcome::OutOfTime),
            None => {}
        }
    };
    let took = Millis::from_seconds(start.elapsed().as_secs_f64());
    drop((process, progress));
    let reports = Reports::of(step)?;
    if status.success() {
        reports.warn();
        let log = log_of(step).map_err(|error| anyhow!("{error}{}", probe.advice()))?;
        return Ok(Outcome::Passed { run: Box::new(read(&log)?), took });
    }
    reports.ensure_none_refused()?;
    let console = console_end(&step.console(), &invocation)?;
    let run = log_of(step).and_then(|log| read(&log)).ok();
    let Some(run) = run.filter(|run| run.failure.is_some() || !run.jobs.is_empty()) else {
        bail!(
            "the job ended ({status}) before Spark ran anything. The end of {}:\n{console}{}",
            step.console().display(),
            probe.advice()
        );
    };
    Ok(match run.failure {
        Some(failure) => Outcome::Failed { failure, console: String::new() },
        None => {
            let kind =
                if console.contains("OutOfMemoryError") { FailureKind::DriverOutOfMemory } else { FailureKind::Other };
            let message = format!("the job ended ({status}) with no error in its event log");
            Outcome::Failed { failure: Failure { kind, message, location: None, place: Place::default() }, console }
        }
    })
}

fn read(log: &Path) -> Result<Run> {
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

/// The job's last lines, without stack frames, Spark's chatter, or anything that looks like a secret.
fn console_end(path: &Path, invocation: &Invocation) -> Result<String> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(CONSOLE_BYTES)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = invocation.redacted(&String::from_utf8_lossy(&bytes));
    let is_noise = |line: &str| line.trim().is_empty() || line.starts_with('\t') || line.contains(" INFO ");
    let lines: Vec<_> = text.lines().filter(|line| !is_noise(line)).collect();
    let last = &lines[lines.len().saturating_sub(CONSOLE_LINES)..];
    Ok(last.iter().map(|line| redact("", line)).collect::<Vec<_>>().join("\n"))
}

/// Warns of what would make the run no rehearsal of production.
pub fn warn_about(run: &Run, step: &Step, sample: &Profile) {
    let data = step.data().display().to_string();
    let mut elsewhere = Vec::new();
    for query in &run.queries {
        query.initial_plan.walk(&mut |node| {
            if let Operator::Scan(scan) = &node.operator
                && scan.location.as_ref().is_some_and(|place| !place.replace("%20", " ").contains(&data))
            {
                elsewhere.extend(scan.table.clone().filter(|table| sample.table(table).is_some()));
            }
        });
    }
    if let Some(table) = elsewhere.first() {
        output::warn(format!("the job reads a table `{table}` that is not the sample under {DATA}"));
    }
    if let Some(failure) = &run.failure {
        output::warn(format!("the job ended well, though a query of it failed: {}", failure.message));
    }
}
