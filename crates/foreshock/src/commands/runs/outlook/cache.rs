//! What `--cache` keeps from one run of `outlook` to the next.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;

use anyhow::Result;
use foreshock_model::outlook::PastRun;
use foreshock_types::outlook::Outlook;
use serde::{Deserialize, Serialize};

use crate::output;
use crate::stored::{self, Stored};

#[derive(Serialize, Deserialize)]
pub struct Cache {
    format_version: u32,
    /// By address.
    pub cached_logs: BTreeMap<String, CachedLog>,
    /// By the fingerprint of all that went into each.
    pub outlooks: BTreeMap<String, Outlook>,
}

/// What was read at one address.
#[derive(Serialize, Deserialize)]
pub struct CachedLog {
    /// The folder or server that listed it. It is kept when it is gone from there, as a server cleans up after a week.
    pub listed_by: String,
    /// Of its content, and of the flags by which it was read.
    pub version: String,
    pub read_by: String,
    /// Each with its log's name.
    pub runs: Vec<(String, PastRun)>,
}

impl Stored for Cache {
    const KIND: &'static str = "cache of `foreshock outlook`";
    const COMMAND: &'static str = "outlook";
    const FLAG: &'static str = "--cache";
    const FORMAT_VERSION: u32 = 1;
}

impl Cache {
    /// Empty, unless the file is there.
    pub fn open(path: Option<&Path>) -> Result<Cache> {
        match path.filter(|path| path.metadata().is_ok_and(|file| file.len() > 0)) {
            Some(path) => stored::load(&path.to_owned().into()).map(Cache::without_values),
            None => Ok(Cache {
                format_version: Self::FORMAT_VERSION,
                cached_logs: BTreeMap::new(),
                outlooks: BTreeMap::new(),
            }),
        }
    }

    /// The first release kept an error's text whole, with any value that it quotes.
    fn without_values(mut self) -> Cache {
        let runs = self.cached_logs.values_mut().flat_map(|log| &mut log.runs);
        let last = self.outlooks.values_mut().filter_map(|outlook| outlook.last_failure.as_mut());
        for failure in runs.filter_map(|(_, run)| run.failure_mut()).chain(last) {
            failure.message = foreshock_log::conceal_error(&failure.message);
        }
        self
    }

    /// Without indentation, which would double its size.
    pub fn save(&self, path: &Path) -> Result<()> {
        output::write(path, &serde_json::to_string(self)?)
    }
}

/// Tells whether something has changed, and holds none of its secrets. Another build may give another.
pub fn fingerprint(what: impl Debug) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(format!("{what:?}").as_bytes());
    format!("{:016x}", hasher.finish())
}
