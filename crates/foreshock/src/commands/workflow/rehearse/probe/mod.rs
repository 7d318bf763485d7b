//! The probe, which guards production from inside the job. Its source is in this crate's `probe` folder.
//!
//! It is a Java agent, which the job's environment names. So it is in every JVM before the job's first line, no
//! setting removes it, and a JVM that cannot load it does not start.

mod build;
mod reports;
mod spark;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

pub use self::reports::Reports;
pub use self::spark::is_spark_submit;
use super::found::Served;
use super::workspace::{self, Step};
use crate::output;

/// No such class exists, and the probe removes the setting. So Spark does not start where the environment was lost.
pub const TRIPWIRE: &str = "spark.plugins.defaultList=foreshock.TheProbeIsNotInThisJvm";

/// Settings that make a log as telling as it can be. They win over the job's own.
const LOGGING: [(&str, &str); 9] = [
    ("spark.eventLog.enabled", "true"),
    ("spark.eventLog.compress", "false"),
    ("spark.eventLog.rolling.enabled", "false"),
    ("spark.eventLog.logBlockUpdates.enabled", "true"),
    ("spark.eventLog.logStageExecutorMetrics", "true"),
    ("spark.executor.processTreeMetrics.enabled", "true"),
    // Only this mode prints the logical plan, and so its join hints.
    ("spark.sql.ui.explainMode", "extended"),
    ("spark.sql.debug.maxToStringFields", "10000"),
    ("spark.sql.maxMetadataStringLength", "10000"),
];

/// The probe for one job's Spark.
pub struct Probe {
    /// None if no Spark was found. The job may then run, but can start no JVM.
    jar: Option<PathBuf>,
}

/// The probe, set up for one run.
pub struct Installed {
    folder: PathBuf,
    /// The job's temporary files are really written, since it may also reach them past Hadoop.
    temporary: TempDir,
}

impl Probe {
    /// Finds the Spark that `command` will start, and compiles the probe for it if that was never done.
    pub fn for_command(command: &[String], work_dir: &Path) -> Result<Self> {
        Ok(Self { jar: spark::find(command).map(|spark| build::jar(&spark, work_dir)).transpose()? })
    }

    /// What to add to the error of a job that did not get as far as Spark.
    pub fn advice(&self) -> &'static str {
        match self.jar {
            Some(_) => "",
            None => {
                "\nNo Spark was found to build the probe for, so no JVM was allowed to start: put the job's \
                 spark-submit on the path, or set SPARK_HOME"
            }
        }
    }

    /// `allowed` are the places that the job may really change.
    pub fn install(&self, step: &Step, served: &Served, allowed: &[String]) -> Result<Installed> {
        let folder = step.probe();
        ensure!(
            !folder.to_string_lossy().contains(['=', '"', '\'']),
            "Java cannot load the probe from {}: choose a --work-dir whose path has no `=` and no quotes",
            folder.display()
        );
        workspace::remove(&folder)?;
        fs::create_dir_all(folder.join("python"))?;
        let temporary = tempfile::Builder::new().prefix("foreshock").tempdir()?;
        output::make_private(temporary.path())?;
        if let Some(jar) = &self.jar {
            fs::copy(jar, folder.join("probe.jar")).with_context(|| format!("cannot copy {}", jar.display()))?;
        }
        output::write(&folder.join("python/sitecustomize.py"), build::PYTHON)?;
        let mut settings = BTreeMap::from(LOGGING.map(|(key, value)| (key, value.to_owned())));
        // `file:` keeps the log off a default file system such as HDFS.
        settings.insert("spark.eventLog.dir", format!("file:{}", step.events().display()));
        let orders = json!({
            "scratch": step.scratch(),
            "own": [step.output(), step.events(), temporary.path()],
            "samples": step.data(),
            "served": served.by_path,
            "served_by_name": served.by_name,
            "allowed": allowed,
            "settings": settings,
        });
        output::write(&folder.join("orders.json"), &orders.to_string())?;
        Ok(Installed { folder, temporary })
    }
}

impl Installed {
    /// Puts the probe into the environment of `command`.
    pub fn attach(&self, command: &mut Command) -> Result<()> {
        let agent = format!("-javaagent:{}", self.folder.join("probe.jar").display());
        let temporary = format!("-Djava.io.tmpdir={}", self.temporary.path().display());
        // Every JVM reads the first, and Spark's launcher the second. A script may set one of them anew.
        for (name, escaped_backslash) in [("JAVA_TOOL_OPTIONS", "\\"), ("SPARK_SUBMIT_OPTS", "\\\\")] {
            let mut options = OsString::from(format!("\"{agent}\" \"{temporary}\" ").replace('\\', escaped_backslash));
            options.extend(std::env::var_os(name));
            command.env(name, options);
        }
        let python_path = std::env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
        let python_path =
            [self.folder.join("python")].into_iter().chain(python_path.iter().flat_map(std::env::split_paths));
        command.env("PYTHONPATH", std::env::join_paths(python_path).context("choose another --work-dir")?);
        command.env("TMPDIR", self.temporary.path());
        // With this, PySpark would join a JVM that is already running.
        command.env_remove("PYSPARK_GATEWAY_PORT");
        Ok(())
    }
}
