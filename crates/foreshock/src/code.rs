//! The user's source files, as seen from the current folder.

use std::path::Path;

use foreshock_types::sites::Sites;
use foreshock_types::{Failure, Finding, Location};

/// A larger file is no source code.
const MOST_BYTES: u64 = 16 << 20;

/// Gives each its line.
pub fn locate(sites: &Sites, findings: &mut [Finding], mut failure: Option<&mut Failure>) {
    sites.locate(findings, failure.as_deref_mut());
    let locations = findings.iter_mut().map(|finding| &mut finding.location);
    for location in locations.chain(failure.map(|failure| &mut failure.location)).flatten() {
        location.file = from_here(Path::new(&location.file));
    }
}

/// Gives each the line that made it, where the run shows that.
pub fn locate_operators(sites: &Sites, operators: &mut [foreshock_types::forecast::OperatorForecast]) {
    for operator in operators {
        let location = sites.of_operator(&operator.place);
        operator.location =
            location.map(|location| Location { file: from_here(Path::new(&location.file)), ..location });
    }
}

/// A path from the current folder if it lies there, as a terminal and a pull request want it.
pub fn from_here(path: &Path) -> String {
    let here = std::env::current_dir().ok();
    here.and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path).display().to_string()
}

/// The line and the one before it, with their numbers.
pub fn excerpt(location: &Location) -> Option<String> {
    std::fs::metadata(&location.file).ok().filter(|file| file.is_file() && file.len() < MOST_BYTES)?;
    let text = std::fs::read_to_string(&location.file).ok()?;
    let is_shown = |number: &u32| (location.line.saturating_sub(1)..=location.line).contains(number);
    let shown = (1..).zip(text.lines()).filter(|(number, _)| is_shown(number)).map(|(number, line)| {
        format!("{} {number:>4} | {}", if number == location.line { '>' } else { ' ' }, line.replace('\t', "    "))
    });
    Some(shown.collect::<Vec<_>>().join("\n")).filter(|lines| lines.contains('>'))
}
