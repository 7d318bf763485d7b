//! Where a sample lies until it is whole, and who may read it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::table::Table;

const PREFIX: &str = ".foreshock-unfinished-sample-";
/// The run that is writing the folder holds a lock on this file. No table has such a name.
const LOCK: &str = ".foreshock-lock";

/// A hidden folder beside the output, for its owner alone, which becomes the output once all is written.
pub(super) struct Staging {
    folder: tempfile::TempDir,
    _lock: File,
}

impl Staging {
    pub fn new(output: &Path) -> Result<Self> {
        let make = || -> io::Result<Self> {
            let output = whole(output)?;
            // A folder that exists may be a mount point, or all that the user may write to.
            let beside = if output.is_dir() { &output } else { output.parent().unwrap_or(&output) };
            fs::create_dir_all(beside)?;
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(beside)?;
            rights::close(folder.path())?;
            // The lock gets its name only once it is held, so that no other run takes this one for dead.
            let lock = tempfile::NamedTempFile::new_in(folder.path())?;
            lock.as_file().lock()?;
            Ok(Self { _lock: lock.persist(folder.path().join(LOCK))?, folder })
        };
        make().with_context(|| format!("cannot write {}", output.display()))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Closes a table's sample to all but its owner, unless everyone may read the table.
    pub fn limit_rights(&self, table: &Table) -> Result<()> {
        if !rights::are_public(table.files.iter().map(|file| file.entry.file.location.as_local())) {
            rights::close(&self.path().join(&table.name)).context("cannot close the sample to other users")?;
        }
        Ok(())
    }

    pub fn publish(self, output: &Path) -> Result<()> {
        let publish = || {
            fs::create_dir_all(output)?;
            fs::read_dir(self.path())?.try_for_each(|table| match table? {
                lock if lock.file_name() == LOCK => Ok(()),
                table => fs::rename(table.path(), output.join(table.file_name())),
            })
        };
        publish().with_context(|| format!("cannot write {}", output.display()))
    }
}

fn whole(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path))
}

/// Removes the rows that killed runs left in `output` and beside it. Another user's cannot be opened, and stay.
pub(super) fn remove_leftovers(output: &Path) {
    let Ok(output) = whole(output) else { return };
    for entry in output.ancestors().take(2).flat_map(fs::read_dir).flatten().flatten() {
        let is_dead = || File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok());
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_dead() {
            // What cannot be removed is then reported as a folder that is not empty, or is in no one's way.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(unix)]
mod rights {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// Whether any user can reach and read these files. A store's rights cannot be told.
    pub fn are_public<'a>(mut files: impl Iterator<Item = Option<&'a Path>>) -> bool {
        // A group or its members may be denied what others have, so both bits must be set.
        let grants = |path: &Path, bits| fs::metadata(path).is_ok_and(|one| one.permissions().mode() & bits == bits);
        files.all(|file| {
            let file = file.and_then(|file| file.canonicalize().ok());
            file.is_some_and(|file| grants(&file, 0o044) && file.ancestors().skip(1).all(|up| grants(up, 0o011)))
        })
    }

    /// Takes from the group and from others all rights to `path` and what it holds.
    pub fn close(path: &Path) -> io::Result<()> {
        let metadata = fs::metadata(path)?;
        fs::set_permissions(path, fs::Permissions::from_mode(metadata.permissions().mode() & 0o700))?;
        if metadata.is_dir() { fs::read_dir(path)?.try_for_each(|entry| close(&entry?.path())) } else { Ok(()) }
    }
}

/// Elsewhere a new file takes the rights of its folder.
#[cfg(not(unix))]
mod rights {
    use super::*;

    pub fn are_public<'a>(_: impl Iterator<Item = Option<&'a Path>>) -> bool {
        false
    }

    pub fn close(_: &Path) -> io::Result<()> {
        Ok(())
    }
}
