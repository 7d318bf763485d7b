//! A check's result for people, for GitHub and for test reporters.

use foreshock_report::chart::Unit;
use foreshock_report::views::forecasts::interval;
use foreshock_report::views::workflow::models;
use foreshock_report::{Document, Table, Tone, plural, printable};
use foreshock_types::forecast::{PlanChange, Unknown, Verdict};
use foreshock_types::outlook::Outlook;
use foreshock_types::{Finding, Location, Severity};

use super::judge::Judgement;
use super::workflow::Workflow;

pub fn document(pipelines: &[Judgement], workflow: Option<&Workflow>) -> Document {
    let mut document = Document::new("Foreshock check");
    let failed: Vec<_> = pipelines.iter().filter(|one| !one.ok).map(|one| format!("`{}`", one.name)).collect();
    let all = plural(pipelines.len(), "pipeline");
    match failed.len() {
        0 => document.verdict(Tone::Good, format!("{all} passed.")),
        count => document.verdict(Tone::Bad, format!("{count} of {all} failed: {}.", failed.join(", "))),
    };
    workflow.into_iter().for_each(|workflow| _ = document.append(workflow.document(pipelines)));
    for pipeline in pipelines.iter().filter(|one| !one.ok).chain(pipelines.iter().filter(|one| one.ok)) {
        let time = pipeline.duration_s.map(|time| format!(": {}", interval(Unit::Seconds, time))).unwrap_or_default();
        document.heading(format!("{}{time}", pipeline.name));
        if let Some(error) = &pipeline.error {
            document.paragraph(format!("Cannot forecast: {error}"));
        }
        document.paragraph(format!("Verdict on the run, its budgets aside: {}.", pipeline.verdict));
        let mut table = Table::new(["check", "result", "detail"]);
        for check in &pipeline.checks {
            table.row([check.name.as_str(), if check.ok { "pass" } else { "FAIL" }, &check.detail]);
        }
        document.table(table);
        document.list(pipeline.warnings.iter().map(|warning| format!("warning: {warning}")));
        document.list(pipeline.unknowns.iter().map(doubt));
        document.list(pipeline.change.iter().flat_map(|change| &change.plan).map(plan_change));
        pipeline.dbt.iter().for_each(|build| _ = document.append(models(build)));
        document.paragraph(pipeline.outlook.as_ref().and_then(remedy).unwrap_or_default());
        document.ranked_findings(&pipeline.findings);
        let accepted = pipeline.accepted.iter().map(|one| format!("accepted `{}`: {}", one.finding.rule, one.reason));
        let unused = pipeline.unused_acceptances.iter().map(|rule| format!("`{rule}` is accepted but no longer found"));
        let unknowns = pipeline.accepted_unknowns.iter();
        let unknowns = unknowns.map(|one| format!("accepted `{}`: {}", one.unknown.subject, one.reason));
        document.list(accepted.chain(unknowns).chain(unused));
    }
    document
}

fn doubt(Unknown { subject, danger, remedy, .. }: &Unknown) -> String {
    format!("not known: {subject} ({}). {remedy}", danger.as_deref().unwrap_or_default())
}

fn plan_change(PlanChange { kind, before, after, .. }: &PlanChange) -> String {
    match (before, after) {
        (Some(before), Some(after)) => format!("{kind} changed: {before} → {after}"),
        (Some(before), None) => format!("{kind} removed: {before}"),
        (None, after) => format!("{kind} added: {}", after.as_deref().unwrap_or_default()),
    }
}

fn remedy(outlook: &Outlook) -> Option<String> {
    let changes = outlook.remedy.as_ref().filter(|_| outlook.breaks().is_some())?.changes.iter();
    let settings: Vec<_> = changes.map(|change| format!("`{}={}`", change.key, change.to)).collect();
    (!settings.is_empty()).then(|| format!("To make it last longer, set {}.", settings.join(", ")))
}

fn lines(finding: &Finding) -> Vec<String> {
    let place = finding.whereabouts();
    let fix = finding.fix.as_ref().map(|fix| format!("fix: {fix}"));
    [finding.message.clone()].into_iter().chain(place).chain(finding.details.iter().cloned()).chain(fix).collect()
}

/// A log from another machine has that machine's path, and a jar has none. Either may name the pipeline's `source`.
fn in_repository(location: &Location, source: &str) -> Option<Location> {
    let path = std::path::Path::new(&location.file);
    if path.is_relative() && path.is_file() {
        return Some(location.clone());
    }
    (path.file_name() == std::path::Path::new(source).file_name())
        .then(|| Location { file: source.into(), line: location.line })
}

/// GitHub's workflow commands, one a line.
pub fn annotations(pipelines: &[Judgement]) -> String {
    let data = |text: &str| printable(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut text = String::new();
    for pipeline in pipelines {
        let mut annotate = |level: &str, title: &str, lines: &[String], at: Option<&Location>| {
            let at = at.and_then(|at| in_repository(at, &pipeline.source));
            let file = at.map_or(property(&pipeline.source), |at| format!("{},line={}", property(&at.file), at.line));
            let title = property(&format!("{}: {title}", pipeline.name));
            let message = lines.iter().map(|line| data(line)).collect::<Vec<_>>().join("%0A");
            text += &format!("::{level} file={file},title={title}::{message}\n");
        };
        if pipeline.error.is_some() {
            annotate("error", "cannot forecast", pipeline.error.as_slice(), None);
        }
        for check in pipeline.checks.iter().filter(|check| !check.ok) {
            annotate("error", &check.name, std::slice::from_ref(&check.detail), None);
        }
        if pipeline.verdict != Verdict::Pass {
            let level = if pipeline.ok { "notice" } else { "error" };
            let lines =
                [format!("verdict: {}", pipeline.verdict)].into_iter().chain(pipeline.unknowns.iter().map(doubt));
            annotate(level, "verdict", &Vec::from_iter(lines), None);
        }
        for warning in &pipeline.warnings {
            annotate("warning", "input", std::slice::from_ref(warning), None);
        }
        for finding in &pipeline.findings {
            let level = match finding.severity {
                Severity::Error => "error",
                Severity::Warning => "warning",
                Severity::Note => "notice",
            };
            annotate(level, &finding.rule, &lines(finding), finding.location.as_ref());
        }
    }
    text
}

/// XML 1.0 has no way to write control characters, U+FFFE or U+FFFF.
fn xml(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// JUnit XML: a suite for each pipeline, and a case for each of its checks.
pub fn junit(pipelines: &[Judgement]) -> String {
    let suites: String = pipelines.iter().map(suite).collect();
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"foreshock\">\n{suites}</testsuites>\n")
}

fn suite(pipeline: &Judgement) -> String {
    let suite = xml(&pipeline.name);
    let case = |name: &str, body: String| {
        format!("    <testcase classname=\"foreshock.{suite}\" name=\"{name}\">{body}</testcase>\n")
    };
    let evidence: String = pipeline
        .unknowns
        .iter()
        .map(doubt)
        .chain(pipeline.findings.iter().flat_map(lines))
        .map(|line| xml(&line) + "\n")
        .collect();
    let checks = pipeline.checks.iter().map(|check| match xml(&check.detail) {
        detail if check.ok => case(&check.name, format!("<system-out>{detail}</system-out>")),
        detail => case(&check.name, format!("<failure message=\"{detail}\">{evidence}</failure>")),
    });
    let error = pipeline.error.iter().map(|error| case("forecast", format!("<error message=\"{}\"/>", xml(error))));
    let (errors, failures) = (error.len(), pipeline.checks.iter().filter(|check| !check.ok).count());
    let counts = format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"", checks.len() + errors);
    let verdict = format!("    <properties><property name=\"verdict\" value=\"{}\"/></properties>\n", pipeline.verdict);
    let warnings: String = pipeline.warnings.iter().map(|warning| format!("warning: {}\n", xml(warning))).collect();
    let warnings = (!warnings.is_empty()).then(|| format!("    <system-err>{warnings}</system-err>\n"));
    let cases: String = checks.chain(error).chain(warnings).collect();
    format!("  <testsuite name=\"{suite}\" {counts}>\n{verdict}{cases}  </testsuite>\n")
}
