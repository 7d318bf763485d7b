//! A forecast's pictures.

use std::cmp::Reverse;

use foreshock_types::forecast::{Forecast, PartitionSizes};
use foreshock_types::{Rows, StageSummary};

use crate::chart::{Axis, Bar, Bars, Line, Lines, Mark, Point, Span, Timeline, Unit};
use crate::views::operators::Operators;
use crate::{Tone, plural};

/// The interval is known at production's volume only, so it is drawn as a post this much wider on each side.
const POST_WIDTH: f64 = 1.12;
const MOST_PARTITIONED_STAGES: usize = 3;
const MOST_PARTITION_BARS: usize = 8;

pub fn time_against_volume(forecast: &Forecast) -> Lines {
    let Some(largest) = forecast.inputs.iter().max_by_key(|input| input.rows) else { return Lines::default() };
    let (growth, time, rows) = (&forecast.growth, forecast.quantities.duration_s, largest.rows.f64());
    let point = |label: &str, x, y| Point { label: label.to_owned(), x, y };
    let dev_runs = growth.dev_runs.iter().map(|(rows, seconds)| point("dev run", rows.f64(), *seconds));
    let mark = |verb: &str, from: Option<Rows>, tone| {
        from.map(|from| Mark { label: format!("{verb} from {from}"), x: from.f64(), tone })
    };
    let marks =
        [mark("spills", growth.spills_from_rows, Tone::Warning), mark("fails", growth.fails_from_rows, Tone::Bad)];
    let curve = growth.curve.iter().map(|(rows, seconds)| (rows.f64(), *seconds)).collect();
    Lines {
        title: "Time against volume".to_owned(),
        x: Axis::log(format!("rows of {}", largest.table), Unit::Rows),
        y: Axis::log("time", Unit::Seconds),
        lines: vec![Line { name: "forecast".to_owned(), points: curve }],
        band: [rows / POST_WIDTH, rows * POST_WIDTH].map(|x| (x, time.p10, time.p90)).to_vec(),
        band_name: "80% interval".to_owned(),
        points: dev_runs.chain([point("production", rows, time.p50)]).collect(),
        marks: marks.into_iter().flatten().collect(),
    }
}

pub fn timeline(forecast: &Forecast) -> Timeline {
    let failing = forecast.failure.as_ref().and_then(|failure| failure.place.stage);
    let span = |stage: &StageSummary| {
        let (remark, tone) = match stage.disk_spill_bytes.0 {
            _ if failing == Some(stage.id) => (" (fails)", Tone::Bad),
            0 => ("", Tone::Neutral),
            _ => (" (spills)", Tone::Warning),
        };
        let label = format!("{}: {}{remark}", stage.id, stage.label);
        Span { label, start: stage.start_ms, duration: stage.duration_ms, tone }
    };
    Timeline { title: "Stages in the median run".to_owned(), spans: forecast.summary.stages.iter().map(span).collect() }
}

/// For the stages with a hot key whose largest task is longest.
pub fn partitions(forecast: &Forecast) -> Vec<Bars> {
    let mut stages: Vec<_> = forecast.summary.stages.iter().zip(&forecast.stages).collect();
    stages.retain(|(_, foreseen)| foreseen.partitions.iter().any(|sizes| sizes.hot_key.is_some()));
    stages.sort_by_key(|(stage, _)| Reverse(stage.longest_task_ms));
    let chart = |stage: &StageSummary, partitions: &[PartitionSizes]| Bars {
        title: format!("Records a task in stage {}: {}", stage.id, stage.label),
        unit: Unit::Rows,
        series: None,
        bars: partition_bars(partitions),
    };
    stages.iter().take(MOST_PARTITIONED_STAGES).map(|(stage, foreseen)| chart(stage, &foreseen.partitions)).collect()
}

fn partition_bars(partitions: &[PartitionSizes]) -> Vec<Bar> {
    let (largest, rest) = partitions.split_at(MOST_PARTITION_BARS.min(partitions.len()));
    let bar = |sizes: &PartitionSizes| Bar {
        label: match &sizes.hot_key {
            Some(key) => format!("{key} ({})", plural(sizes.tasks, "task")),
            None => plural(sizes.tasks, "task"),
        },
        value: sizes.records.f64(),
        second: None,
        highlighted: sizes.hot_key.is_some(),
    };
    let tasks = rest.iter().fold(0, |tasks: u64, sizes| tasks.saturating_add(sizes.tasks));
    let records: f64 = rest.iter().map(|sizes| sizes.tasks as f64 * sizes.records.f64()).sum();
    let others = (tasks > 0).then(|| Bar {
        label: format!("{}, on average", plural(tasks, "other task")),
        value: records / tasks as f64,
        ..Bar::default()
    });
    largest.iter().map(bar).chain(others).collect()
}

pub fn operators(forecast: &Forecast) -> Operators<'_> {
    let task_time_s = forecast.summary.stages.iter().map(|stage| stage.run_time_ms.seconds()).sum();
    Operators { all: &forecast.operators, findings: &forecast.findings, task_time_s }
}
