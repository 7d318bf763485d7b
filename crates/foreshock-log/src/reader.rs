//! Streams a log through three steps at once: one thread decompresses, a pool decodes lines, and one thread replays.

use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::thread;

use anyhow::{Context, Result, bail};
use foreshock_types::{Rows, Run};
use rayon::prelude::*;

use crate::events::{self, Event};
use crate::limits::MAX_IDLE_LINES;
use crate::replay::Replay;
use crate::select::Selection;
use crate::source::Log;
use crate::source::chunks::{self, Piece};

/// Plans are read recursively, down to the limit on nesting.
const STACK_BYTES: usize = 64 << 20;
/// A file that has given no event by this line is no event log.
const PATIENCE_LINES: u64 = 100;

/// How to get a log, for someone who has none.
pub const HOW_TO_LOG: &str = "To get one, run the job with --conf spark.eventLog.enabled=true --conf spark.eventLog.dir=FOLDER, and give the file or folder that appears in FOLDER";

impl Log {
    /// Reads the application that this log records.
    pub fn read(&self) -> Result<Run> {
        self.read_for(&Selection::default())
    }

    /// The same, but queries that `selection` would not keep may lack their plans.
    pub(crate) fn read_for(&self, selection: &Selection) -> Result<Run> {
        let ((sender, pieces), (spent, spares)) = (sync_channel(2), channel());
        thread::scope(|scope| {
            let replayer = thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || replay(self, selection, pieces, spent))?;
            let streamed = chunks::stream(&self.parts, &spares, move |piece| sender.send(piece).is_ok());
            let run = replayer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            streamed.and(run)
        })
    }
}

/// Where the reader is, and which lines it could not read.
#[derive(Default)]
struct Lines {
    part: String,
    number: u64,
    events: u64,
    /// The start of the first line, by which a file of another kind is told.
    opening: Option<String>,
    blank: u64,
    broken: u64,
    first_broken: Option<String>,
}

fn replay(log: &Log, selection: &Selection, pieces: Receiver<Piece>, spent: Sender<Vec<u8>>) -> Result<Run> {
    let mut replay = Replay::of(selection);
    log.warnings.iter().for_each(|warning| replay.warn(warning.clone()));
    let mut lines = Lines::default();
    let mut damage = None;
    for piece in pieces {
        match piece {
            Piece::Part(name) => (lines.part, lines.number) = (name, 0),
            Piece::Lines(text) => {
                lines.replay(&text, &mut replay)?;
                // After the last chunk nobody wants it back.
                let _ = spent.send(text);
            }
            Piece::Damage(why) => {
                let Lines { part, number, .. } = &lines;
                replay.warn(format!(
                    "{part} is cut short or damaged after line {number} ({why}), so what follows is left out"
                ));
                damage = Some(why);
            }
        }
    }
    if lines.events == 0 {
        if let Some(why) = damage {
            bail!(
                "it is cut short or damaged before its first event ({why}): copy it again once Spark has written more"
            );
        }
        return Err(lines.refusal());
    }
    if let Some(first) = lines.first_broken {
        replay.warn_of_loss(match lines.broken {
            1 => format!("{first} is malformed, and was skipped"),
            count => format!("{count} lines are malformed, and were skipped; the first is {first}"),
        });
    }
    replay.finish()
}

impl Lines {
    fn replay(&mut self, text: &[u8], replay: &mut Replay) -> Result<()> {
        self.opening.get_or_insert_with(|| String::from_utf8_lossy(&text[..text.len().min(4096)]).into_owned());
        let mut start = 0;
        let unended = (!text.is_empty() && !text.ends_with(b"\n")).then_some(text.len());
        let ends = memchr::memchr_iter(b'\n', text).chain(unended);
        let lines: Vec<&[u8]> = ends.map(|end| &text[std::mem::replace(&mut start, end + 1)..end]).collect();
        // A batch at a time, since an event takes more memory than a very short line.
        for (batch, lines_in_batch) in lines.chunks(4096).enumerate() {
            let events: Vec<Event> =
                lines_in_batch.par_iter().with_min_len(16).map(|line| events::decode(line)).collect();
            for (index, event) in events.into_iter().enumerate() {
                self.number += 1;
                let Self { part, number, .. } = &*self;
                match event {
                    Event::Blank => self.blank += 1,
                    Event::Broken if unended.is_some() && batch * 4096 + index + 1 == lines.len() => {
                        replay.warn(format!("the last line of {part} (line {number}) is cut short, and was skipped"));
                    }
                    Event::Broken if self.events == 0 && self.broken > PATIENCE_LINES => return Err(self.refusal()),
                    Event::Broken => {
                        self.first_broken.get_or_insert_with(|| format!("line {} of {}", self.number, self.part));
                        self.broken += 1;
                    }
                    event => {
                        replay.apply(event).with_context(|| format!("at line {number} of {part}"))?;
                        self.events += 1;
                    }
                }
            }
            if self.blank + self.broken > MAX_IDLE_LINES + self.events {
                bail!(
                    "over {} of its lines are blank or malformed, which no event log's are: check that it is the right file",
                    Rows(MAX_IDLE_LINES)
                );
            }
        }
        Ok(())
    }

    fn refusal(&self) -> anyhow::Error {
        let opening = self.opening.as_deref().unwrap_or_default().trim();
        let is_console = [" INFO ", " WARN ", " ERROR ", r#""level":"#].iter().any(|level| opening.contains(level));
        let what = match opening {
            "" => "it is empty: Spark buffers its log, so let the application stop first",
            _ if is_console => "it is a driver's or an executor's text log, not an event log",
            _ if opening.starts_with(['{', '[']) && opening.contains("\"Event\"") => {
                "its events are not one to a line, as Spark writes them: give the log as it was before it was reformatted"
            }
            _ => "it is not a Spark event log",
        };
        anyhow::anyhow!("{what}. {HOW_TO_LOG}")
    }
}
