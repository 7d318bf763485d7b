//! What `tune` says.

use foreshock_types::forecast::{Change, ClusterOption, Cost, Nodes, Tuning};

use super::{cost, failure, interval, money};
use crate::chart::{Axis, Line, Lines, Point, Unit};
use crate::{Document, Table, Tone, plural};

/// The settings to change and why, what no setting helps, and time against cost. The caller appends the changes in
/// the form that the user's platform takes.
pub fn tuning(tuning: &Tuning) -> Document {
    let mut document = Document::new("Settings for production");
    let (tone, text) = verdict(tuning);
    document.verdict(tone, text);
    match (&tuning.failure, &tuning.failure_before) {
        (Some(remaining), _) if tuning.findings.is_empty() => document.paragraph(failure(remaining)),
        (None, Some(cured)) => document.paragraph(format!("Today it would fail with {}", failure(cured))),
        _ => &mut document,
    };
    document.table(costs(tuning)).table(changes(&tuning.changes));
    document.heading("What no setting helps").ranked_findings(&tuning.findings);
    if tuning.options.len() > 1 {
        document.heading("Time against cost").table(options(&tuning.options));
        if let Some(executors) = tuning.useful_executors {
            let nodes = tuning.options.iter().find(|option| option.executors == executors);
            let nodes = nodes.and_then(|option| option.nodes.as_ref()).map(Nodes::to_string);
            document.paragraph(format!("More than {} hardly help.", nodes.unwrap_or(plural(executors, "executor"))));
        }
        document.chart(time_against_cost(tuning));
    }
    if let Some(cost) = &tuning.cost_after {
        cost::items(document.heading("Cost"), cost);
    }
    if !tuning.dev_settings.is_empty() {
        document.heading("Settings for dev");
        document.note("Under these, the sample meets production's plan and memory pressure.");
        document.table(changes(&tuning.dev_settings));
    }
    document
}

fn verdict(tuning: &Tuning) -> (Tone, String) {
    if tuning.failure.is_some() {
        let text = "No setting within the limits makes this run pass: it needs a change of code or data.";
        return (Tone::Bad, text.to_owned());
    }
    let time = interval(Unit::Seconds, tuning.after_s);
    let settings = (!tuning.changes.is_empty()).then(|| plural(tuning.changes.len(), "change"));
    let changes = Vec::from_iter(tuning.new_nodes().map(Nodes::to_string).into_iter().chain(settings)).join(" and ");
    let outcome = match &tuning.failure_before {
        _ if changes.is_empty() => format!("Keep today's settings: the run takes about {time}."),
        Some(_) => format!("With {changes}, this run is rid of its failure, and takes about {time}."),
        None => {
            let before = Unit::Seconds.show(tuning.before_s.p50);
            let gain = tuning.gain.filter(|gain| gain.p10 > 0.0);
            let gain = gain.map(|gain| format!(" That saves {:.0} to {:.0}%.", gain.p10 * 100.0, gain.p90 * 100.0));
            format!(
                "With {changes}, this run should take about {time} instead of {before}.{}",
                gain.unwrap_or_default()
            )
        }
    };
    let outcome = match (&tuning.cost_before, &tuning.cost_after) {
        (Some(before), Some(after)) if !changes.is_empty() => {
            format!(
                "{outcome} A month costs {} instead of {}.",
                after.show(after.month.p50),
                Cost::number(before.month.p50)
            )
        }
        _ => outcome,
    };
    match tuning.meets_deadline {
        Some(false) => (Tone::Bad, format!("No settings within the limits meet the deadline. {outcome}")),
        Some(true) => (Tone::Good, format!("{outcome} That meets the deadline.")),
        None => (Tone::Good, outcome),
    }
}

fn costs(tuning: &Tuning) -> Table {
    let has_nodes = tuning.cost_before.as_ref().is_some_and(|cost| cost.nodes.is_some());
    let mut table = Table::new(["", "time", "a run", "a month"].into_iter().chain(has_nodes.then_some("nodes")));
    let after = tuning.cost_after.as_ref().filter(|after| Some(*after) != tuning.cost_before.as_ref());
    for (name, time, cost) in [("today", tuning.before_s, tuning.cost_before.as_ref()), ("new", tuning.after_s, after)]
    {
        let Some(cost) = cost else { continue };
        let cells = [name.to_owned(), interval(Unit::Seconds, time), money(cost, cost.run), money(cost, cost.month)];
        table.row(cells.into_iter().chain(cost.nodes.as_ref().map(Nodes::to_string)));
    }
    table
}

fn changes(changes: &[Change]) -> Table {
    let mut table = Table::new(["setting", "today", "new", "why"]);
    for change in changes {
        table.row([change.key.as_str(), change.from.as_deref().unwrap_or("-"), &change.to, &change.reason]);
    }
    table
}

fn options(options: &[ClusterOption]) -> Table {
    let priced = options.iter().any(|option| option.money.is_some());
    let nodes = options.iter().any(|option| option.nodes.is_some()).then_some("nodes");
    let header = nodes.into_iter().chain(["executors", "time", "core-hours"]).chain(priced.then_some("cost"));
    let mut table = Table::new(header);
    for option in options {
        table.row(option.nodes.iter().map(Nodes::to_string).chain([
            option.executors.to_string(),
            Unit::Seconds.show(option.duration_s),
            Unit::Number.show(option.core_hours),
            option.money.map(Cost::number).unwrap_or_default(),
        ]));
    }
    table
}

fn time_against_cost(tuning: &Tuning) -> Lines {
    let priced = tuning.options.iter().all(|option| option.money.is_some());
    let cost = |option: &ClusterOption| option.money.filter(|_| priced).unwrap_or(option.core_hours);
    let point = |option: &ClusterOption| Point {
        label: match tuning.useful_executors {
            Some(useful) if useful == option.executors => format!("{}: more hardly help", plural(useful, "executor")),
            _ => "a size of cluster".to_owned(),
        },
        x: cost(option),
        y: option.duration_s,
    };
    let points: Vec<Point> = tuning.options.iter().map(point).collect();
    Lines {
        title: "What each size of cluster takes and costs".to_owned(),
        x: Axis::linear(if priced { "cost at your prices" } else { "core-hours" }, Unit::Number),
        y: Axis::linear("time", Unit::Seconds),
        lines: vec![Line { name: String::new(), points: points.iter().map(|point| (point.x, point.y)).collect() }],
        points,
        ..Lines::default()
    }
}
