//! Running the job through the user's own `spark-submit`.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use foreshock_io::Location;
use foreshock_spark::conf::looks_secret;
use foreshock_types::settings::REDACTED;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Job;

/// As in `_job.py`.
const MARK: &str = "FORESHOCK-ANSWER ";
/// How much of Spark's output an error shows.
const LAST_LINES: usize = 12;

/// What a job found.
#[derive(Deserialize)]
pub struct Answer<T> {
    /// The profile, or the account of the sample.
    pub result: T,
    /// What the user should know of it.
    pub warnings: Vec<String>,
}

impl<T: DeserializeOwned> Job<T> {
    /// Runs `command`, a `spark-submit` with its options, with the job's file as its last argument. No shell is used.
    pub fn submit(&self, command: &[String]) -> Result<Answer<T>> {
        let (program, options) = command.split_first().context("the command to submit the job with is empty")?;
        let mut script = tempfile::Builder::new().prefix("foreshock-job-").suffix(".py").tempfile()?;
        script.write_all(self.script.as_bytes())?;
        let stored = self.result.as_deref().and_then(|result| result.parse::<Location>().ok());
        let written_at = |stored: &Location| stored.open().ok().map(|file| file.modified);
        let earlier = stored.as_ref().and_then(written_at);
        let (console, writer) = std::io::pipe()?;
        let mut child = Command::new(program)
            .args(options)
            .arg(script.path())
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()
            .with_context(|| {
                format!("cannot start `{program}`: put it on the path, or give its path in --spark-submit")
            })?;
        let (mut answer, mut last) = (None, VecDeque::new());
        for line in BufReader::new(console).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            if let Some((_, json)) = line.split_once(MARK) {
                answer = Some(json.to_owned());
            } else if !line.contains(" INFO ") && !line.starts_with("\tat ") {
                last.push_back(line);
                last.drain(..last.len().saturating_sub(LAST_LINES));
            }
        }
        let status = child.wait()?;
        if let Some(answer) = answer {
            let answer: serde_json::Value = serde_json::from_str(&answer).context("the job's answer was cut short")?;
            if let Some(error) = answer["error"].as_str() {
                bail!("the Spark job failed: {}", shown(error.lines().take(3)));
            }
            return serde_json::from_value(answer).context("the job's answer is not understood");
        }
        match stored {
            _ if !status.success() => {
                bail!("`{program}` failed ({status}):\n{}", shown(last.iter().map(String::as_str)))
            }
            Some(stored) if written_at(&stored) != earlier => {
                let result =
                    serde_json::from_str(&stored.read_text()?).with_context(|| format!("cannot read {stored}"))?;
                Ok(Answer { result, warnings: Vec::new() })
            }
            _ => bail!(
                "`{program}` ended without the job's answer. If the driver runs on the cluster, give --spark-result \
                 with a URL that both can reach, and let the command wait for the job"
            ),
        }
    }
}

fn shown<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let redacted = |line: &str| {
        line.split(' ')
            .map(|word| if word.contains(['=', '@']) && looks_secret("", word) { REDACTED } else { word })
            .collect::<Vec<_>>()
            .join(" ")
    };
    lines.map(redacted).collect::<Vec<_>>().join("\n")
}
