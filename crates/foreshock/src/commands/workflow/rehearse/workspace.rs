//! The rehearsal's folder, and what it remembers so that it can resume.

use std::fmt::Debug;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use foreshock_io::Location;
use foreshock_types::{Millis, Rows};
use serde::{Deserialize, Serialize};

use super::found::Read;
use crate::output;

/// It marks a folder as a rehearsal's own. No other folder is ever emptied.
const LOCK: &str = "rehearsal.lock";
const STATE: &str = "state.json";
const PROFILE: &str = "prod-profile.json";
const RUNS: &str = "runs";
const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct State {
    format_version: u32,
    /// A hash of the tables' files, the command and the files that it names.
    inputs: u64,
    /// The rows asked for and the time taken, for each run that passed.
    runs: Vec<(Rows, Millis)>,
    /// A rehearsal that came to its end is not resumed: the job may have changed in files that we do not know of.
    finished: bool,
    /// The scans of production that the runs have shown.
    #[serde(default)]
    reads: Vec<Read>,
    /// A hash of the tables that the runs' samples are of.
    #[serde(default)]
    tables: Option<u64>,
}

pub struct Workspace {
    root: PathBuf,
    state: State,
    _lock: File,
}

/// The files of one sample and its run.
pub struct Step(PathBuf);

impl Workspace {
    /// Opens the folder, and forgets its runs unless they are of an unfinished rehearsal of the same `inputs`.
    pub fn open(folder: &Path, tables: &[Location], inputs: u64, restart: bool) -> Result<Self> {
        let name = folder.display();
        let root = resolved(folder)?;
        for table in tables.iter().filter_map(|table| table.as_local()?.canonicalize().ok()) {
            let overlaps = root.starts_with(&table) || table.starts_with(&root);
            ensure!(!overlaps, "{name} overlaps the table {}: choose another --work-dir", table.display());
        }
        fs::create_dir_all(&root).with_context(|| format!("cannot create {name}"))?;
        let is_ours = root.join(LOCK).exists() || fs::read_dir(&root)?.next().is_none();
        ensure!(is_ours, "{name} has files that are no rehearsal's: choose an empty --work-dir");
        output::make_private(&root)?;
        let lock = File::create(root.join(LOCK)).with_context(|| format!("cannot write in {name}"))?;
        lock.try_lock().with_context(|| format!("another rehearsal is using {name}"))?;
        // The samples are production's rows.
        output::write(&root.join(".gitignore"), "*\n")?;
        let saved = fs::read(root.join(STATE)).ok().and_then(|bytes| serde_json::from_slice::<State>(&bytes).ok());
        let resumed = saved.filter(|state| {
            !restart && !state.finished && state.format_version == FORMAT_VERSION && state.inputs == inputs
        });
        let is_new = resumed.is_none();
        let state = resumed.unwrap_or(State { format_version: FORMAT_VERSION, inputs, ..State::default() });
        let workspace = Self { root, state, _lock: lock };
        if is_new {
            if restart {
                [RUNS, PROFILE].iter().try_for_each(|name| remove(&workspace.root.join(name)))?;
            }
            for step in workspace.steps() {
                [step.scratch(), step.events()].iter().try_for_each(|stale| remove(stale))?;
            }
            workspace.save()?;
        }
        Ok(workspace)
    }

    fn save(&self) -> Result<()> {
        output::write(&self.root.join(STATE), &output::json(&self.state)?)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Production's profile.
    pub fn profile(&self) -> PathBuf {
        self.root.join(PROFILE)
    }

    pub fn step(&self, rows: Rows) -> Step {
        Step(self.root.join(RUNS).join(rows.0.to_string()))
    }

    fn steps(&self) -> impl Iterator<Item = Step> {
        fs::read_dir(self.root.join(RUNS)).into_iter().flatten().flatten().map(|entry| Step(entry.path()))
    }

    pub fn reads(&self) -> &[Read] {
        &self.state.reads
    }

    pub fn add_reads(&mut self, reads: impl Iterator<Item = Read>) {
        self.state.reads.extend(reads);
        self.state.reads.sort();
        self.state.reads.dedup();
    }

    /// Forgets the runs, if their samples were of other tables than these.
    pub fn use_tables(&mut self, fingerprint: u64) -> Result<()> {
        if self.state.tables.replace(fingerprint).is_some_and(|before| before != fingerprint) {
            self.state.runs.clear();
        }
        self.save()
    }

    pub fn runs(&self) -> &[(Rows, Millis)] {
        &self.state.runs
    }

    pub fn record(&mut self, rows: Rows, took: Millis) -> Result<()> {
        self.state.runs.push((rows, took));
        self.save()
    }

    /// Samples that this rehearsal did not run on are removed: they are production's rows.
    pub fn finish(&mut self) -> Result<()> {
        self.steps().filter(|step| !step.events().exists()).try_for_each(|step| remove(&step.0))?;
        self.state.finished = true;
        self.save()
    }
}

impl Step {
    pub fn data(&self) -> PathBuf {
        self.0.join("data")
    }

    /// The sample's profile.
    pub fn profile(&self) -> PathBuf {
        self.0.join("profile.json")
    }

    /// Where all that the job writes goes.
    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }

    /// What `{output}` stands for.
    pub fn output(&self) -> PathBuf {
        self.scratch().join("output")
    }

    /// The probe's jar, its orders and its reports.
    pub fn probe(&self) -> PathBuf {
        self.0.join("probe")
    }

    pub fn events(&self) -> PathBuf {
        self.0.join("events")
    }

    pub fn console(&self) -> PathBuf {
        self.0.join("console.txt")
    }
}

/// The files in `folder` that a new rehearsal would remove.
pub fn own_files(folder: &Path) -> Vec<PathBuf> {
    let listed = [STATE, PROFILE, RUNS].into_iter().flat_map(|name| Location::from(folder.join(name)).list());
    listed.flatten().filter_map(|file| file.location.as_local().map(Path::to_owned)).collect()
}

/// Calls `make` for a new `path`, unless the one that is there was made from the same `recipe`. Tells whether it did.
pub fn made_once(path: &Path, recipe: impl Debug, make: impl FnOnce() -> Result<()>) -> Result<bool> {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), path, format!("{recipe:?}")).hash(&mut hasher);
    let (stamp, hash) = (path.with_extension("recipe"), hasher.finish().to_string());
    if path.exists() && fs::read_to_string(&stamp).is_ok_and(|kept| kept == hash) {
        return Ok(false);
    }
    remove(&stamp)?;
    remove(path)?;
    make()?;
    output::write(&stamp, &hash).map(|()| true)
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match removed {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// The whole path without links, of a folder that may not exist yet.
fn resolved(folder: &Path) -> Result<PathBuf> {
    let whole = std::path::absolute(folder)?;
    let real = |known: &Path| {
        let rest = whole.strip_prefix(known).ok()?.components();
        Some(known.canonicalize().ok()?.components().chain(rest).collect())
    };
    Ok(whole.ancestors().find_map(real).unwrap_or(whole.clone()))
}

/// Changes when a table's files do, or one of `words`, or a file that one of them names.
pub fn fingerprint<'a>(tables: &[Location], words: impl Iterator<Item = &'a String>) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for table in tables {
        table.to_string().hash(&mut hasher);
        table.list()?.iter().for_each(|file| (&file.relative, file.size, file.modified).hash(&mut hasher));
    }
    for word in words {
        word.hash(&mut hasher);
        let files = word.split([',', '=']).filter_map(|path| fs::metadata(path).ok()).filter(fs::Metadata::is_file);
        files.for_each(|file| (file.len(), file.modified().ok()).hash(&mut hasher));
    }
    Ok(hasher.finish())
}
