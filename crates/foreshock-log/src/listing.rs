//! Lists the logs at a location without opening any, for a caller that has read most of them before.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use anyhow::{Result, anyhow};
use foreshock_io::{File, Location};

use crate::history::{Listed, Server};
use crate::source::{self, Log};

/// A file, a rolling log's folder or a server's application. An archive may hold several logs.
pub struct Entry {
    /// Where it is, without secrets.
    pub address: String,
    /// Changes when its content does. A server's finished application has none.
    pub version: String,
    origin: Origin,
}

enum Origin {
    /// With the location that was listed.
    Files(Vec<File>, Location),
    Server(Arc<Server>, Vec<String>),
    /// Why it could not be listed.
    Unlisted(String),
}

impl Entry {
    /// Opens or downloads it.
    pub fn logs(&self) -> Result<Vec<Log>> {
        match &self.origin {
            Origin::Files(files, location) => source::in_files(files.clone(), location),
            Origin::Server(server, ids) => server.log(ids),
            Origin::Unlisted(why) => Err(anyhow!("{why}")),
        }
    }

    /// Whether it is some other file that lies among the logs, such as a report. A damaged log is none.
    pub fn is_stray(&self) -> bool {
        let Origin::Files(files, _) = &self.origin else { return false };
        let [file] = &files[..] else { return false };
        source::is_stray(file)
    }

    fn of_files(address: &Location, files: Vec<File>, listed: &Location) -> Entry {
        let size: u64 = files.iter().map(|file| file.size).sum();
        let written = files.iter().filter_map(|file| file.modified?.duration_since(UNIX_EPOCH).ok()).max();
        let version = format!("{size}@{}", written.unwrap_or_default().as_millis());
        Entry { address: address.to_string(), version, origin: Origin::Files(files, listed.clone()) }
    }
}

/// All that may be a log at `location`, which is as for [`find`](crate::find). A server gives all of its applications,
/// unless its URL sets a limit.
pub fn list(location: &Location) -> Result<Vec<Entry>> {
    if let Some(server) = Server::at(location)?.map(Arc::new) {
        let (applications, limit) = server.applications()?;
        let entry = |Listed { ids, grew }| {
            Ok(Entry {
                address: server.address(&ids)?,
                version: grew.map(|time| format!("unfinished@{}", time.0)).unwrap_or_default(),
                origin: Origin::Server(server.clone(), ids),
            })
        };
        return applications.into_iter().take(limit.unwrap_or(usize::MAX)).map(entry).collect();
    }
    let files = match location.list() {
        Ok(files) => files,
        // One broken link or private folder must not hide its neighbours.
        Err(error) if location.as_local().is_some_and(|path| path.is_dir()) => {
            let unlisted = |child: &Location, error: anyhow::Error| Entry {
                address: child.to_string(),
                version: String::new(),
                origin: Origin::Unlisted(format!("{error:#}")),
            };
            let children = location.children().map_err(|_| error)?;
            let shown = children.iter().filter(|child| !child.name().starts_with('.'));
            return Ok(shown.flat_map(|child| list(child).unwrap_or_else(|why| vec![unlisted(child, why)])).collect());
        }
        Err(error) => return Err(error),
    };
    let (mut entries, mut rolled) = (Vec::new(), BTreeMap::<String, Vec<File>>::new());
    let is_named = matches!(&files[..], [only] if only.location == *location);
    for file in files.into_iter().filter(|file| is_named || !source::is_aside(file)) {
        match source::shared_folder(&file) {
            Some(folder) => rolled.entry(folder).or_default().push(file),
            None => entries.push(Entry::of_files(&file.location.clone(), vec![file], location)),
        }
    }
    for files in rolled.into_values() {
        let folder = files[0].location.parent().unwrap_or_else(|| location.clone());
        entries.push(Entry::of_files(&folder, files, location));
    }
    Ok(entries)
}
