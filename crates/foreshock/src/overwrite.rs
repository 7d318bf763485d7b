//! Keeps a command's outputs off its inputs, out of the tables that it reads, and off each other. Every command that
//! writes asks here before it starts.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use foreshock_io::Location;
use foreshock_types::Run;

/// Something that a command reads.
#[derive(Clone, Debug)]
pub enum Input {
    /// One file.
    File(Location),
    /// An event log, or a folder or glob of them; or a plan file, with its tables.
    Logs(Location),
    /// A settings file, with those that it includes, or an event log.
    Settings(Location),
    /// A table's file, folder or glob.
    Table(Location),
}

/// Fails if one of `outputs` is a file of one of `inputs`, lies in a table among them, or is another of `outputs`, by
/// whatever path or link.
pub fn refuse(
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    inputs: impl IntoIterator<Item = Input>,
) -> Result<()> {
    let outputs: Vec<Output> = outputs.into_iter().filter_map(|path| Output::at(path.as_ref())).collect();
    spare_inputs(&outputs, inputs)?;
    // A table that only a log or a profile names is no input, and a stray file breaks it all the same.
    for output in &outputs {
        if let Some(table) = output.resolved.parent().filter(|folder| is_sparks_table(folder)) {
            bail!("{} lies inside the table {}: give a place outside it", output.path.display(), table.display());
        }
    }
    refuse_twins(&outputs)
}

/// As [`refuse`], for files of Foreshock's own that it is about to remove.
pub fn refuse_removal(files: &[PathBuf], inputs: impl IntoIterator<Item = Input>) -> Result<()> {
    spare_inputs(&Vec::from_iter(files.iter().filter_map(|path| Output::at(path))), inputs)
}

fn spare_inputs(outputs: &[Output], inputs: impl IntoIterator<Item = Input>) -> Result<()> {
    if outputs.is_empty() {
        return Ok(());
    }
    for input in inputs.into_iter().flat_map(Input::with_tables) {
        let files = input.files();
        for file in &files {
            let Some(read) = file.as_local().map(Place::of) else { continue };
            if let Some(output) = outputs.iter().find(|output| output.place == read) {
                bail!("writing {} would destroy the input {file}: give the output another name", output.path.display());
            }
        }
        let Input::Table(table) = &input else { continue };
        let folders: HashSet<Identity> = table_folders(table, &files).iter().filter_map(|one| identity(one)).collect();
        if let Some(output) = outputs.iter().find(|output| output.above.iter().any(|one| folders.contains(one))) {
            bail!("{} lies inside the table {table}: give a place outside it", output.path.display());
        }
    }
    Ok(())
}

/// Whether a folder is a Delta table, or holds nothing but the files or the partitions that Spark writes.
fn is_sparks_table(folder: &Path) -> bool {
    let names = shown(folder);
    let is_sparks = |name: &String| name.starts_with("part-") || name.contains('=') && folder.join(name).is_dir();
    folder.join("_delta_log").is_dir() || !names.is_empty() && names.iter().all(is_sparks)
}

/// A report may lie in a sample's folder, but not in one of the tables there.
fn refuse_twins(outputs: &[Output]) -> Result<()> {
    let mut seen = std::collections::HashMap::new();
    for output in outputs {
        if let Some(earlier) = seen.insert(&output.place, &output.path) {
            bail!("{} and {} name one file: give each output its own", earlier.display(), output.path.display());
        }
    }
    for output in outputs {
        let outer = output.resolved.ancestors().skip(2).find_map(|folder| seen.get(&Place::of(folder)).copied());
        let inside = || format!("{} lies inside another output: give a place outside it", output.path.display());
        ensure!(outer.is_none(), inside());
    }
    Ok(())
}

/// The tables that a run's plans read, if it is a plan that stands in for a dev run.
pub fn planned_tables(run: &Run) -> impl Iterator<Item = Input> {
    let tables = run.planned.iter().flat_map(|planned| &planned.tables);
    let paths: BTreeSet<&String> = tables.flat_map(|table| &table.paths).collect();
    paths.into_iter().filter_map(|path| path.parse().ok()).map(Input::Table)
}

struct Output {
    path: PathBuf,
    resolved: PathBuf,
    place: Place,
    /// Itself and the folders above it, as far as they exist.
    above: Vec<Identity>,
}

impl Output {
    /// None for a device or a pipe, which loses nothing.
    fn at(path: &Path) -> Option<Output> {
        let resolved = resolve(path);
        let above = resolved.ancestors().filter_map(identity).collect();
        (!is_stream(path)).then(|| Output { path: path.to_owned(), place: Place::of(path), resolved, above })
    }
}

/// What all the names of one file share, whether or not it exists yet.
#[derive(PartialEq, Eq, Hash)]
enum Place {
    Existing(Identity),
    New(PathBuf),
}

impl Place {
    fn of(path: &Path) -> Place {
        identity(path).map(Place::Existing).unwrap_or_else(|| {
            let resolved = resolve(path);
            identity(&resolved).map_or(Place::New(resolved), Place::Existing)
        })
    }
}

impl Input {
    fn location(&self) -> &Location {
        let (Self::File(location) | Self::Logs(location) | Self::Settings(location) | Self::Table(location)) = self;
        location
    }

    /// A pipe can be read only once, and nothing is written to a URL.
    fn is_on_disk(&self) -> bool {
        self.location().as_local().is_some_and(|path| !is_stream(path))
    }

    fn with_tables(self) -> Vec<Input> {
        let plans = match &self {
            Self::Logs(location) if self.is_on_disk() => foreshock_log::read_plan_file(location).ok().flatten(),
            _ => None,
        };
        plans.iter().flat_map(planned_tables).chain([self]).filter(Input::is_on_disk).collect()
    }

    /// An input that cannot be read is left for the command to explain.
    fn files(&self) -> Vec<Location> {
        let location = self.location();
        let within = match self {
            Self::File(_) => Vec::new(),
            Self::Logs(_) => log_files(location),
            Self::Settings(_) => match foreshock_settings::read(location) {
                Ok(Some(file)) => file.sources,
                _ => log_files(location),
            },
            Self::Table(_) => all_files(location),
        };
        within.into_iter().chain([location.clone()]).collect()
    }
}

fn all_files(location: &Location) -> Vec<Location> {
    location.list().unwrap_or_default().into_iter().map(|file| file.location).collect()
}

/// A folder of logs may hold other files too, such as an earlier report.
fn log_files(location: &Location) -> Vec<Location> {
    match foreshock_log::find(location) {
        Ok(logs) => logs.iter().flat_map(|log| log.files().cloned()).collect(),
        Err(_) => all_files(location),
    }
}

/// The folders in which a new file would become a part of the table. One file, or a glob among other kinds of file,
/// may lie in a working folder, which is no table.
fn table_folders(table: &Location, files: &[Location]) -> BTreeSet<PathBuf> {
    let Some(given) = table.as_local() else { return BTreeSet::new() };
    let mut folders = BTreeSet::from_iter(given.is_dir().then(|| resolve(given)));
    let mut seen = HashSet::new();
    let files = files.iter().filter_map(Location::as_local).filter(|file| seen.insert(file.parent()) && file.is_file());
    for file in files {
        let folder = resolve(file.parent().unwrap_or(file));
        // Below what the user named, or what the pattern matched.
        let depth = file.components().count().saturating_sub(given.components().count());
        folders.extend(file.ancestors().skip(1).take(depth).map(resolve));
        let is_alike = |name: &String| Path::new(name).extension() == file.extension();
        let is_written_by_spark = name_of(file).starts_with("part-") || folder.join("_SUCCESS").exists();
        if name_of(&folder) == "metadata" && name_of(file).contains(".metadata.json") {
            folders.extend(folder.parent().map(Path::to_owned));
        } else if is_written_by_spark || is_partition(&folder) || !given.exists() && shown(&folder).iter().all(is_alike)
        {
            folders.insert(folder);
        }
    }
    let mut inner = Vec::from_iter(folders.iter().cloned());
    while let Some(folder) = inner.pop() {
        let outer = folder.parent().filter(|outer| !folders.contains(*outer) && is_partition(&folder));
        folders.extend(outer.map(Path::to_owned));
        inner.extend(outer.map(Path::to_owned));
    }
    folders
}

/// Named `column=value`, as the folders beside it are.
fn is_partition(folder: &Path) -> bool {
    let Some(outer) = folder.parent().filter(|_| name_of(folder).contains('=')) else { return false };
    shown(outer).iter().all(|name| name.contains('=') || !outer.join(name).is_dir())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The names in a folder that Spark does not pass over.
fn shown(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| name_of(&entry.path()));
    names.filter(|name| !name.starts_with(['_', '.'])).collect()
}

fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// The whole path without links. Writing makes missing folders, after which `new/../dev.log` is `dev.log`.
fn resolve(path: &Path) -> PathBuf {
    let mut resolved = fs::canonicalize(".").unwrap_or_default();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        resolved = fs::canonicalize(&resolved).unwrap_or(resolved);
    }
    resolved
}

#[cfg(unix)]
type Identity = (u64, u64);

#[cfg(unix)]
fn identity(path: &Path) -> Option<Identity> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
type Identity = PathBuf;

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<Identity> {
    fs::canonicalize(path).ok()
}
