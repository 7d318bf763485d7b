//! Everything that reaches standard output or standard error goes through here, so that `NO_COLOR`, the terminal's
//! width and a closed pipe are respected, and no file can send commands to the terminal.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use foreshock_report::{Document, is_unprintable, printable};
use serde::Serialize;

/// How a result is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

// Flatten this into a command that prints a result.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct FormatArgs {
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,

    #[command(flatten)]
    reports: ReportArgs,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ReportArgs {
    /// Also write the result to a file ending in .html, .md, .json or .txt; may be repeated
    #[arg(long = "report", value_name = "FILE", value_parser = report_file)]
    files: Vec<(PathBuf, Format)>,
}

fn report_file(path: &str) -> Result<(PathBuf, Format), &'static str> {
    let format = match path.to_lowercase().rsplit_once('.').map(|(_, extension)| extension) {
        Some("html" | "htm") => Format::Html,
        Some("md" | "markdown") => Format::Markdown,
        Some("json") => Format::Json,
        Some("txt") => Format::Text,
        _ => return Err("end the name with .html, .md, .json or .txt"),
    };
    Ok((path.into(), format))
}

impl Format {
    fn render(self, result: &impl Serialize, document: &Document, width: Option<usize>) -> Result<String> {
        let warnings = warnings();
        let document = &with_warnings(document, &warnings);
        match self {
            Self::Text => Ok(document.to_terminal(width)),
            Self::Json => json_with_warnings(result, &warnings),
            Self::Markdown => Ok(document.to_markdown()),
            Self::Html => Ok(document.to_html()),
        }
    }

    /// Prints `result` as JSON, or else `document`.
    pub fn print(self, result: &impl Serialize, document: &Document) -> Result<()> {
        // Code may hold values and secrets, so it goes to a terminal and into no report.
        let is_seen = self == Self::Text && std::io::stdout().is_terminal();
        let with_source = is_seen.then(|| document.with_source(crate::code::excerpt));
        print(&self.render(result, with_source.as_ref().unwrap_or(document), width())?)
    }
}

impl ReportArgs {
    /// The files that `--report` names.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().map(|(path, _)| path)
    }

    /// Writes the files that `--report` names.
    pub fn write(&self, result: &impl Serialize, document: &Document) -> Result<()> {
        self.files.iter().try_for_each(|(path, format)| {
            write(path, &anstream::adapter::strip_str(&format.render(result, document, None)?).to_string())
        })
    }
}

impl FormatArgs {
    /// The files that `--report` names.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.reports.files()
    }

    /// Prints `result` as JSON, or else `document`, and writes the files that `--report` names.
    pub fn print(&self, result: &impl Serialize, document: &Document) -> Result<()> {
        self.format.print(result, document)?;
        self.reports.write(result, document)
    }
}

/// Writes a file whole or not at all.
pub fn write(path: &Path, text: &str) -> Result<()> {
    foreshock_io::write_atomically(path, |file| Ok(file.write_all(text.as_bytes())?))
}

/// Closes a folder to all but its owner.
pub fn make_private(folder: &Path) -> Result<()> {
    #[cfg(unix)]
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .with_context(|| format!("cannot close {} to other users", folder.display()))?;
    Ok(())
}

/// `COLUMNS`, or the terminal's width. Lines in a pipe are not wrapped, so that they can be searched.
fn width() -> Option<usize> {
    let set = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured = || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| usize::from(width.0));
    set.or_else(measured).filter(|width| *width > 0)
}

/// Indented JSON. It also escapes the controls that JSON would allow, which can stand only inside strings.
pub fn json(value: &impl Serialize) -> Result<String> {
    let mut text = String::new();
    for character in serde_json::to_string_pretty(value)?.chars() {
        if character != '\n' && is_unprintable(character) {
            text += &format!("\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    Ok(text + "\n")
}

/// Writes text that is already safe to show to standard output. A reader that has left, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Tells the user, on standard error, what is being done or was done.
pub fn note(message: impl Display) {
    tell(Style::new(), "", &message.to_string());
}

/// Shows production's values to someone at a terminal. A pipe or a file, such as a CI job's log, gets nothing.
pub fn confide(message: impl Display) {
    if std::io::stderr().is_terminal() {
        note(message);
    }
}

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Warns on standard error, and in each report that this thread makes from now on.
pub fn warn(message: impl Display) {
    let message = message.to_string();
    if !WARNINGS.with_borrow(|all| all.contains(&message)) {
        tell(AnsiColor::Yellow.on_default().bold(), "warning: ", &message);
        WARNINGS.with_borrow_mut(|all| all.push(message));
    }
}

fn warnings() -> Vec<String> {
    WARNINGS.with_borrow(Vec::clone)
}

/// Hands back the warnings of `work`, for a report that has its own place for them.
pub fn gathering_warnings<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    let earlier = WARNINGS.take();
    (work(), WARNINGS.replace(earlier))
}

/// `document`, with a last section for those of `warnings` that it does not give itself.
pub fn with_warnings(document: &Document, warnings: &[String]) -> Document {
    let mut document = document.clone();
    let others: Vec<&String> = warnings.iter().filter(|warning| !document.lists(warning)).collect();
    document.heading("Warnings").list(others);
    document
}

/// `result` as JSON, with the key `warnings` if there are any.
pub fn json_with_warnings(result: &impl Serialize, warnings: &[String]) -> Result<String> {
    if warnings.is_empty() {
        return json(result);
    }
    let mut result = serde_json::to_value(result)?;
    let listed = result.as_object_mut().map(|fields| fields.entry("warnings").or_insert(serde_json::json!([])));
    if let Some(listed) = listed.and_then(serde_json::Value::as_array_mut) {
        let is_listed = |warning: &str| listed.iter().filter_map(|own| own.as_str()).any(|own| warning.ends_with(own));
        let others: Vec<&String> = warnings.iter().filter(|warning| !is_listed(warning)).collect();
        listed.extend(others.into_iter().map(|warning| warning.as_str().into()));
    }
    json(&result)
}

/// Shows an error with its causes.
pub fn error(error: &anyhow::Error) {
    tell(AnsiColor::Red.on_default().bold(), "error: ", &format!("{error:#}"));
}

fn tell(style: Style, label: &str, message: &str) {
    let lines = message.lines().map(printable).collect::<Vec<_>>().join("\n  ");
    // If standard error is closed, there is nowhere left to complain.
    let _ = crate::progress::suspend(|| writeln!(anstream::stderr(), "{style}{label}{style:#}{lines}"));
}
