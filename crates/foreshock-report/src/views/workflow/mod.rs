//! What `dbt` says of a project.

use std::collections::BTreeSet;

use crate::views::forecasts::unknowns;
use foreshock_types::forecast::{Interval, Verdict};
use foreshock_types::workflow::{BuildForecast, ModelForecast, ModelOutcome, ProjectForecast};
use foreshock_types::{Finding, Millis, Severity};

use super::forecasts::{failure, interval};
use crate::chart::{Graph, Span, Timeline, Unit, Vertex};
use crate::{Document, Table, Tone, plural};

const MODELS_SHOWN: usize = 30;

/// Each way of running a project, by model.
pub fn project(forecast: &ProjectForecast) -> Document {
    let mut document = Document::new(format!("Forecast of {}", forecast.project));
    let whole = if forecast.daily.is_some() || forecast.unknown.is_some() { "A full refresh" } else { "This run" };
    let builds = [("A daily run", "Daily run", &forecast.daily), (whole, "Full refresh", &forecast.full_refresh)];
    let builds: Vec<_> =
        builds.into_iter().filter_map(|(name, title, build)| Some((name, title, build.as_ref()?))).collect();
    for (name, _, build) in &builds {
        let (tone, text) = verdict(name, build);
        document.verdict(tone, text);
    }
    document.verdict(Tone::Warning, forecast.unknown.clone().unwrap_or_default());
    for (name, title, build) in &builds {
        document.heading(if *name == "This run" { "Models" } else { title }).append(models(build));
        document.chart(timeline(build)).chart(graph(build)).ranked_findings(&findings(build));
    }
    // The last is a full refresh where there is one, which reads only the project's sources.
    let Some((_, _, last)) = builds.last() else { return document };
    let mut sources = Table::new(["source", "dev rows", "rows", "size", "taken from"]);
    for input in last.inputs.iter().filter(|input| input.source != "an earlier step") {
        let size = input.bytes.map_or("unknown".to_owned(), |bytes| bytes.to_string());
        sources.row([
            input.table.clone(),
            input.dev_rows.to_string(),
            input.rows.to_string(),
            size,
            input.source.clone(),
        ]);
    }
    let target = &last.target;
    document.heading("Production").table(sources).paragraph(format!(
        "Spark {} on {}, each with {} and a heap of {}.",
        target.spark_version,
        plural(target.executors, "executor"),
        plural(target.cores, "core"),
        target.heap_bytes
    ));
    let mut said = BTreeSet::new();
    let assumptions = builds.iter().flat_map(|(.., build)| &build.assumptions).filter(|text| said.insert(*text));
    document.heading("Assumptions").list(assumptions);
    document.append(unknowns::section(&last.unknowns, None));
    document
}

fn findings(build: &BuildForecast) -> Vec<Finding> {
    let mut all: Vec<_> =
        build.models.iter().flat_map(|model| &model.findings).chain(&build.findings).cloned().collect();
    all.sort_by_key(|finding| std::cmp::Reverse((finding.severity, finding.cost_ms)));
    all
}

fn verdict(name: &str, build: &BuildForecast) -> (Tone, String) {
    let count = |outcome| build.models.iter().filter(|model| model.outcome == outcome).count();
    let time = interval(Unit::Seconds, build.quantities.duration_s);
    let Some(foreseen) = &build.failure else {
        let unseen = match count(ModelOutcome::NotRun) {
            0 => String::new(),
            models => format!(", without the {} that dev did not build", plural(models, "model")),
        };
        let derived = if build.is_derived { " Dev did not run it that way, so its plans are derived." } else { "" };
        if build.verdict == Verdict::Unknown {
            let reason = unknowns::reason(&build.unknowns);
            let text =
                format!("{name} may pass or not. {reason} If it passes, it takes about {time}{unseen}.{derived}");
            return (Tone::Warning, text);
        }
        return (Tone::of(&findings(build)), format!("{name} should pass in about {time}{unseen}.{derived}"));
    };
    let first = build.first_to_fail.as_ref().map(|model| format!(", first in `{model}`")).unwrap_or_default();
    let skipped = match count(ModelOutcome::Skipped) {
        0 => String::new(),
        models => format!(" dbt then skips {}.", plural(models, "model")),
    };
    let cause = failure(foreseen);
    (
        Tone::Bad,
        format!(
            "{name} will probably fail{first}: {}.{skipped} Once that is fixed, it takes {time}.",
            cause.trim_end_matches('.')
        ),
    )
}

/// The table of a run's models, and its critical path.
pub fn models(build: &BuildForecast) -> Document {
    let mut table = Table::new([
        "model",
        "built as",
        "time (80% interval)",
        "tests",
        "rows written",
        "table",
        "shuffle",
        "spill",
        "outcome",
    ]);
    let mut models: Vec<&ModelForecast> = build.models.iter().collect();
    if models.len() > MODELS_SHOWN {
        let seconds = |model: &ModelForecast| model.quantities.duration_s.map_or(0.0, |time| time.p50);
        let fails = |model: &ModelForecast| model.outcome == ModelOutcome::Fails;
        models.sort_by(|a, b| fails(b).cmp(&fails(a)).then(seconds(b).total_cmp(&seconds(a))));
    }
    for model in models {
        let median = |unit: Unit, known: Option<Interval>| {
            known.map(|known| if known.p50 == 0.0 { "none".to_owned() } else { unit.show(known.p50) })
        };
        let cells = [
            Some(model.name.clone()),
            Some(model.materialized.clone()),
            model.quantities.duration_s.map(|time| interval(Unit::Seconds, time)),
            median(Unit::Seconds, model.tests_s),
            model.rows_written.map(|rows| rows.to_string()),
            model.bytes.map(|bytes| bytes.to_string()),
            median(Unit::Bytes, model.quantities.shuffle_write_bytes),
            median(Unit::Bytes, model.quantities.disk_spill_bytes),
            Some(outcome(model)),
        ];
        table.row(cells.map(|cell| cell.unwrap_or_else(|| "-".to_owned())));
    }
    table.limit(MODELS_SHOWN);
    let path: Vec<_> = build.critical_path.iter().map(|model| format!("`{model}`")).collect();
    let mut document = Document::new("");
    document.table(table).paragraph(format!(
        "Critical path: {}, in {}. On {} the whole run takes {}, of which {} is start-up and dbt's own queries.",
        path.join(" → "),
        interval(Unit::Seconds, build.critical_path_s),
        plural(build.threads, "thread"),
        Unit::Seconds.show(build.quantities.duration_s.p50),
        Unit::Seconds.show(build.other_s)
    ));
    if let Some(cost) = &build.cost {
        let (run, month) = (cost.show(cost.run.p50), cost.show(cost.month.p50));
        document.paragraph(format!("A run costs about {run}, and a month of {} runs {month}.", cost.runs_a_month));
    }
    document
}

fn outcome(model: &ModelForecast) -> String {
    let notable = model.findings.iter().filter(|finding| finding.severity > Severity::Note);
    let rules = Vec::from_iter(BTreeSet::from_iter(notable.map(|finding| finding.rule.as_str()))).join(", ");
    match model.outcome {
        ModelOutcome::Passes if model.verdict == Verdict::Unknown => "unknown".to_owned(),
        ModelOutcome::Passes if rules.is_empty() => "passes".to_owned(),
        ModelOutcome::Passes => format!("passes, with {rules}"),
        ModelOutcome::Fails => format!("fails: {rules}"),
        ModelOutcome::Skipped => "skipped".to_owned(),
        ModelOutcome::Inlined => "runs within its readers".to_owned(),
        ModelOutcome::NotRun => "unknown: dev did not build it".to_owned(),
    }
}

fn tone(build: &BuildForecast, model: &ModelForecast) -> Tone {
    match model.outcome {
        ModelOutcome::Fails => Tone::Bad,
        _ if build.critical_path.contains(&model.name) => Tone::Warning,
        _ => Tone::Neutral,
    }
}

fn timeline(build: &BuildForecast) -> Timeline {
    let span = |model: &ModelForecast| {
        let (start, end) = (Millis::from_seconds(model.start_s?), Millis::from_seconds(model.end_s?));
        Some(Span { label: model.name.clone(), start, duration: end - start, tone: tone(build, model) })
    };
    let mut spans: Vec<Span> = build.models.iter().filter_map(span).collect();
    spans.sort_by_key(|span| span.start);
    Timeline { title: "Models in time, with the critical path in colour".to_owned(), spans }
}

fn graph(build: &BuildForecast) -> Graph {
    let vertex = |model: &ModelForecast| {
        let time = model.quantities.duration_s.map(|time| format!(", {}", Unit::Seconds.show(time.p50)));
        let detail = format!("{}{}", model.materialized, time.unwrap_or_default());
        Vertex { label: model.name.clone(), detail, is_data: false, tone: tone(build, model) }
    };
    let place = |name: &String| build.models.iter().position(|model| model.name == *name);
    let edges = build
        .models
        .iter()
        .enumerate()
        .flat_map(|(to, model)| model.depends_on.iter().filter_map(place).map(move |from| (from, to)));
    Graph {
        title: "What selects from what".to_owned(),
        vertices: build.models.iter().map(vertex).collect(),
        edges: edges.collect(),
    }
}
