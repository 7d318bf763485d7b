//! Spark settings as they were written, and the versions that give them their defaults.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The settings that were set, by key. Defaults are absent, and secrets are already redacted.
pub type Settings = BTreeMap<String, String>;

/// What stands in for a secret. Spark writes the same.
pub const REDACTED: &str = "*********(redacted)";

/// A Spark release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct SparkVersion(pub u16, pub u16, pub u16);

/// A version that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {0:?} as a Spark version: write it like 3.5 or 4.1.0")]
pub struct VersionError(String);

impl FromStr for SparkVersion {
    type Err = VersionError;

    /// Reads `4`, `3.5.1` and vendors' `3.3.0-amzn-1`.
    fn from_str(text: &str) -> Result<Self, VersionError> {
        let trimmed = text.trim().trim_start_matches(['v', 'V']);
        let numeric = trimmed.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
        let mut parts = numeric.split('.').map_while(|part| part.parse().ok());
        let major =
            parts.next().filter(|major| (1..10).contains(major)).ok_or_else(|| VersionError(text.to_owned()))?;
        Ok(Self(major, parts.next().unwrap_or(0), parts.next().unwrap_or(0)))
    }
}

impl TryFrom<String> for SparkVersion {
    type Error = VersionError;

    fn try_from(text: String) -> Result<Self, VersionError> {
        text.parse()
    }
}

impl From<SparkVersion> for String {
    fn from(version: SparkVersion) -> String {
        version.to_string()
    }
}

impl fmt::Display for SparkVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// Where a job runs: its settings and its versions, from a log or from a settings file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Environment {
    /// The settings at start-up.
    pub settings: Settings,
    /// The Spark release.
    pub spark_version: Option<SparkVersion>,
    /// The JVM's version.
    pub java_version: Option<String>,
    /// Scala's version.
    pub scala_version: Option<String>,
    /// The keys that a script sets to what only running it would tell.
    #[serde(skip)]
    pub open: Vec<String>,
}
