//! Decodes one line of a log into the fields that matter, as Spark's `JsonProtocol` names them. An unwanted event is
//! skipped by its name, unread.

pub mod cause;
pub mod shapes;
pub mod task;

use std::borrow::Cow;

use serde::Deserialize;

use self::shapes::*;
use self::task::TaskEnd;

pub enum Event {
    Blank,
    Skipped,
    /// Not JSON, or not the JSON of its event.
    Broken,
    LogStart(LogStart),
    Environment(Box<EnvironmentUpdate>),
    ApplicationStart(ApplicationStart),
    ApplicationEnd(ApplicationEnd),
    ExecutorAdded(ExecutorAdded),
    ExecutorRemoved(ExecutorRemoved),
    BlockManagerAdded(BlockManagerAdded),
    JobStart(Box<JobStart>),
    JobEnd(JobEnd),
    StageSubmitted(Box<StageInfo>),
    StageCompleted(Box<StageInfo>),
    TaskEnd(TaskEnd),
    /// With its line, whose plan is read later.
    QueryStart(Box<QueryStart>, String),
    /// With its line, whose plan is read only if it proves to be the last.
    PlanUpdate(u64, String),
    QueryEnd(QueryEnd),
    DriverUpdates(DriverUpdates),
    BlockUpdated(Block),
    Progress(Box<Progress>),
    Probe(Box<Probed>),
}

pub fn decode(line: &[u8]) -> Event {
    let line = line.trim_ascii();
    if line.is_empty() {
        return Event::Blank;
    }
    name(line).filter(|_| line.ends_with(b"}")).and_then(|name| named(&name, line)).unwrap_or(Event::Broken)
}

fn name(line: &[u8]) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Named {
        #[serde(rename = "Event")]
        name: String,
    }
    match line.strip_prefix(br#"{"Event":""#) {
        Some(rest) => str::from_utf8(&rest[..memchr::memchr(b'"', rest)?]).ok().map(Cow::Borrowed),
        None => json::<Named>(&text(line)).map(|named| Cow::Owned(named.name)),
    }
}

/// Before Spark 3.0 a log has the driver's own charset.
fn text(line: &[u8]) -> Cow<'_, str> {
    str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed)
}

fn json<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    serde_json::from_str(text).ok()
}

fn named(name: &str, line: &[u8]) -> Option<Event> {
    let name = name.strip_prefix("org.apache.spark.sql.execution.ui.").unwrap_or(name);
    let text = || text(line);
    Some(match name.strip_prefix("SparkListener").unwrap_or(name) {
        "TaskEnd" => Event::TaskEnd(task::decode(line)?),
        "LogStart" | "DBCEventLoggingListenerMetadata" => Event::LogStart(json(&text())?),
        "EnvironmentUpdate" => Event::Environment(json(&text())?),
        "ApplicationStart" => Event::ApplicationStart(json(&text())?),
        "ApplicationEnd" => Event::ApplicationEnd(json(&text())?),
        "ExecutorAdded" => Event::ExecutorAdded(json(&text())?),
        "ExecutorRemoved" => Event::ExecutorRemoved(json(&text())?),
        "BlockManagerAdded" => Event::BlockManagerAdded(json(&text())?),
        "JobStart" => Event::JobStart(json(&text())?),
        "JobEnd" => Event::JobEnd(json(&text())?),
        "StageSubmitted" => Event::StageSubmitted(json::<StageEvent>(&text())?.info),
        "StageCompleted" => Event::StageCompleted(json::<StageEvent>(&text())?.info),
        "SQLExecutionStart" => {
            let text = text();
            Event::QueryStart(json(&text)?, text.into_owned())
        }
        "SQLAdaptiveExecutionUpdate" => {
            let text = text();
            Event::PlanUpdate(json::<PlanUpdate>(&text)?.execution_id, text.into_owned())
        }
        "SQLExecutionEnd" => Event::QueryEnd(json(&text())?),
        "DriverAccumUpdates" => Event::DriverUpdates(json(&text())?),
        "BlockUpdated" => {
            json::<BlockUpdated>(&text()).map_or(Event::Skipped, |event| Event::BlockUpdated(event.block))
        }
        "org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent" => {
            json::<QueryProgress>(&text()).map_or(Event::Skipped, |event| Event::Progress(Box::new(event.progress)))
        }
        "ForeshockProbe" => Event::Probe(json(&text())?),
        _ => Event::Skipped,
    })
}
