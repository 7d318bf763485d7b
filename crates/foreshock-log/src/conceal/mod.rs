//! Keeps production's values and the queries' text constants out of every text of a run that is stored or shown. Typed
//! expressions keep theirs, which the model needs, and hide them as they are printed.

mod errors;
mod files;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use foreshock_types::conceal::{in_description, in_operator};
use foreshock_types::run::{TaskFailure, TaskOutcome};
use foreshock_types::{PlanNode, Run};

pub use self::errors::conceal_error;
pub use self::files::{conceal_plans, redact_recording};

pub fn conceal(run: &mut Run) {
    let error = |text: &mut String| *text = conceal_error(text);
    let description = |text: &mut String| *text = in_description(text);
    run.failure_in_full = run.failure.as_ref().map(|failure| failure.message.clone());
    if let Some(failure) = &mut run.failure {
        error(&mut failure.message);
        failure.place.description.iter_mut().for_each(description);
    }
    for query in &mut run.queries {
        description(&mut query.description);
        query.error.iter_mut().for_each(error);
        let others = query.adapted_plan.iter_mut().chain(&mut query.plans_before_empty);
        others.chain([&mut query.initial_plan]).for_each(plan);
    }
    for job in &mut run.jobs {
        job.description.iter_mut().for_each(description);
        job.error.iter_mut().for_each(error);
    }
    let mut concealed: HashMap<Arc<TaskFailure>, Arc<TaskFailure>> = HashMap::default();
    for stage in &mut run.stages {
        description(&mut stage.name);
        stage.error.iter_mut().for_each(error);
        // A cached DataFrame's RDD is named after its plan.
        for rdd in stage.rdds.iter_mut().filter(|rdd| rdd.name.contains('#')) {
            rdd.name = printed_plan(&rdd.name);
        }
        for task in &mut stage.tasks {
            if let TaskOutcome::Failed(failure) = &mut task.outcome {
                let clean = concealed.entry(failure.clone()).or_insert_with(|| {
                    Arc::new(TaskFailure { message: conceal_error(&failure.message), ..TaskFailure::clone(failure) })
                });
                *failure = clean.clone();
            }
        }
    }
}

fn plan(root: &mut PlanNode) {
    fn gather(node: &PlanNode, names: &mut HashSet<String>) {
        names.extend(columns(&node.text).map(str::to_owned));
        node.children.iter().for_each(|child| gather(child, names));
    }
    fn hide(node: &mut PlanNode, is_column: &dyn Fn(&str) -> bool) {
        node.text = in_operator(&node.text, is_column);
        // A JDBC scan is named after its query.
        if node.name.contains('\'') {
            node.name = in_operator(&node.name, is_column);
        }
        node.children.iter_mut().for_each(|child| hide(child, is_column));
    }
    let mut names = HashSet::default();
    gather(root, &mut names);
    hide(root, &|name| is_among(name, &names));
}

/// The plain names that have an id, as in `email#4`.
fn columns(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| !character.is_alphanumeric() && !"_#".contains(character));
    words.filter_map(|word| Some(word.split_once('#')?.0)).filter(|name| !name.is_empty())
}

/// A generated name may qualify a column by its table, or go on to a field of it.
fn is_among(name: &str, columns: &HashSet<String>) -> bool {
    let is_path = name.chars().all(|character| character.is_alphanumeric() || "_.".contains(character));
    is_path && name.split('.').any(|part| columns.contains(part))
}

/// The trees that `explain` prints, without their text constants.
fn printed_plan(text: &str) -> String {
    let names: HashSet<String> = columns(text).map(str::to_owned).collect();
    let mut operators: Vec<String> = Vec::new();
    for line in text.split('\n') {
        let is_heading = |line: &str| line.trim_end().ends_with(" Plan ==");
        let margin = line.trim_start_matches([' ', ':']);
        let starts_one = margin.starts_with("+- ") || margin.starts_with("- ") || line.is_empty() || is_heading(line);
        match operators.last_mut().filter(|last| !starts_one && !is_heading(last)) {
            // A string may hold a line break.
            Some(last) => last.extend(["\n", line]),
            None => operators.push(line.to_owned()),
        }
    }
    operators.iter().map(|text| in_operator(text, &|name| is_among(name, &names))).collect::<Vec<_>>().join("\n")
}
