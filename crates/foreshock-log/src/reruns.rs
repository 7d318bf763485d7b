//! Notebook cells that were run more than once. Databricks gives each run of a cell a job group of its own.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use foreshock_types::run::{Job, first_line};
use foreshock_types::{Operator, Query, Stage};
use regex::Regex;

pub const RUN_AGAIN: &str = "a notebook's cell was run";

/// What Spark numbers anew each time that it plans.
static IDS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(#|id=)\d+").expect("the pattern is valid"));

/// A description holds only a cell's first words, so cells are told apart by their plans too.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cell<'a> {
    notebook: &'a str,
    description: &'a str,
    plans: Vec<String>,
}

fn outline(query: &Query) -> String {
    let mut text = String::new();
    query.initial_plan.walk(&mut |node| match &node.operator {
        Operator::Scan(scan) => text += scan.table.as_deref().unwrap_or(&node.name),
        Operator::Write(write) => text += write.target.as_deref().unwrap_or(&node.name),
        _ => text += &IDS.replace_all(&node.text, ""),
    });
    text
}

/// For each cell that was run more than once, its description and its runs' job groups, in order.
pub fn repeated<'a>(queries: &[Query], jobs: &'a [Job]) -> Vec<(&'a str, Vec<&'a str>)> {
    let by_id: HashMap<u64, &Query> = queries.iter().map(|query| (query.id, query)).collect();
    let mut runs: BTreeMap<&str, Vec<&Job>> = BTreeMap::new();
    for job in jobs.iter().filter(|job| job.notebook.is_some()) {
        job.group.iter().for_each(|group| runs.entry(group).or_default().push(job));
    }
    let mut runs = Vec::from_iter(runs);
    runs.sort_by_key(|(_, jobs)| jobs[0].start);
    let mut cells: BTreeMap<Cell, Vec<&str>> = BTreeMap::new();
    for (group, jobs) in runs {
        let mut ids: Vec<u64> = jobs.iter().filter_map(|job| job.query).collect();
        ids.dedup();
        let plans: Vec<String> = ids.iter().filter_map(|id| by_id.get(id).copied()).map(outline).collect();
        let (notebook, description) = (jobs[0].notebook.as_deref(), jobs[0].description.as_deref());
        if let (Some(notebook), Some(description), false) = (notebook, description, plans.is_empty()) {
            cells.entry(Cell { notebook, description, plans }).or_default().push(group);
        }
    }
    cells.into_iter().filter(|(_, groups)| groups.len() > 1).map(|(cell, groups)| (cell.description, groups)).collect()
}

/// The job groups of all the runs of each cell but one. That is the last that was not cancelled, unless it passed with
/// fewer stages than an earlier one, whose cache or shuffle it then used.
pub fn needless<'a>(queries: &[Query], jobs: &'a [Job], stages: &[Stage]) -> Vec<&'a str> {
    #[derive(Clone, Copy, Default)]
    struct Outcome {
        is_cancelled: bool,
        has_failed: bool,
        stages: usize,
    }
    let mut ran: HashMap<u32, usize> = HashMap::default();
    let firsts = stages.iter().filter(|stage| stage.attempt == 0).filter_map(|stage| stage.job);
    firsts.for_each(|job| *ran.entry(job).or_default() += 1);
    let mut outcomes: HashMap<&str, Outcome> = HashMap::default();
    for (group, job) in jobs.iter().filter_map(|job| Some((job.group.as_deref()?, job))) {
        let outcome = outcomes.entry(group).or_default();
        // As `DAGScheduler.handleJobGroupCancelled` words it.
        outcome.is_cancelled |= job.error.as_ref().is_some_and(|why| why.contains("part of cancelled job group"));
        outcome.has_failed |= job.error.is_some();
        outcome.stages += ran.get(&job.id).unwrap_or(&0);
    }
    let others = |(_, groups): (&str, Vec<&'a str>)| {
        let last = groups.iter().rfind(|group| !outcomes[**group].is_cancelled).or(groups.last());
        let fullest =
            groups.iter().filter(|group| !outcomes[**group].has_failed).max_by_key(|one| outcomes[**one].stages);
        let kept = last.filter(|last| outcomes[**last].has_failed).or(fullest).copied();
        groups.into_iter().filter(move |group| Some(*group) != kept)
    };
    repeated(queries, jobs).into_iter().flat_map(others).collect()
}

/// Names the cell that was run most often, where each run counts.
pub fn warning(queries: &[Query], jobs: &[Job]) -> Option<String> {
    let (times, cell) = most_often(queries, jobs)?;
    Some(format!("{RUN_AGAIN} {times} times, and each run counts ({cell}): --last-runs keeps one run of each cell"))
}

/// The same, where one run counts.
pub fn counted_once(queries: &[Query], jobs: &[Job]) -> Option<String> {
    let (times, cell) = most_often(queries, jobs)?;
    Some(format!("{RUN_AGAIN} {times} times, and counts once ({cell}): --all-runs counts each run"))
}

fn most_often(queries: &[Query], jobs: &[Job]) -> Option<(usize, String)> {
    let (description, groups) = repeated(queries, jobs).into_iter().max_by_key(|(_, groups)| groups.len())?;
    Some((groups.len(), first_line(description).to_string()))
}
