//! Keeps secrets out of a run: out of its settings, and out of the descriptions, errors and plans that may quote them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use foreshock_spark::conf;
use foreshock_types::run::{TaskFailure, TaskOutcome};
use foreshock_types::settings::REDACTED;
use foreshock_types::{Expr, Operator, PlanNode, Run, Settings};
use regex::Regex;

use crate::events::shapes::Properties;

/// A shorter value, such as `true`, would be found all over the text.
const SHORTEST_SECRET: usize = 8;
const SHORTEST_START: usize = 5;

/// A value given to a secret's name, as in `password=x` or `"token": "x"`, a bearer token, and the password in a URL.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name =
        r"(?:secret|password|passwd|pwd|token|credentials?|(?:access|account|api|private)[._-]?key|\bsig|signature)";
    let pattern = format!(
        r#"(?i-u:({name}(?:[._-]?(?:access)?[._-]?key)?(?:["']?\s?(?:=|->)\s?["']?|["']\s?[:,]\s?["'])|\bbearer ))[^\s,;&"')\]*][^\s,;&"')\]]*|(://[^/\s:@]+:)[^/\s@*]+(@)"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Default)]
pub struct Secrets {
    /// The values that were redacted from settings.
    values: BTreeSet<String>,
    /// The log's own `spark.redaction.regex`.
    own: Option<Regex>,
}

impl Secrets {
    pub fn redact_settings(&mut self, properties: Properties) -> Settings {
        let set: Settings = properties.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        if let Some(pattern) = set.get("spark.redaction.regex") {
            self.own = Regex::new(pattern).ok();
        }
        let mut redact = |(key, value): (String, String)| {
            let is_own = |text: &str| self.own.as_ref().is_some_and(|own| own.is_match(text));
            let is_secret = |value: &str| is_own(&key) || is_own(value) || conf::looks_secret(&key, value);
            if !is_secret(&value) {
                // An undeclared key may name a table or a column, so its value stays wherever else it stands.
                let shown = conf::redact(&key, &value);
                return (key, shown);
            }
            // A path or a class is redacted for a word in it, but is no secret where else it stands.
            if is_secret("x") && !conf::is_redacted(&value) && value.len() >= SHORTEST_SECRET {
                self.values.insert(value);
            }
            (key, REDACTED.to_owned())
        };
        set.into_iter().map(&mut redact).collect()
    }

    pub fn scrub(&self, run: &mut Run) {
        let names = [Some(&mut run.name), run.app_id.as_mut(), run.spark_release.as_mut()];
        names.into_iter().flatten().for_each(|text| self.text(text));
        run.environment.settings.values_mut().for_each(|value| self.known_values(value));
        for query in &mut run.queries {
            [Some(&mut query.description), query.error.as_mut()].into_iter().flatten().for_each(|text| self.text(text));
            query.settings.values_mut().chain([&mut query.action]).for_each(|value| self.known_values(value));
            self.plan(&mut query.initial_plan);
            query.adapted_plan.iter_mut().chain(&mut query.plans_before_empty).for_each(|plan| self.plan(plan));
        }
        for job in &mut run.jobs {
            [&mut job.description, &mut job.group, &mut job.notebook, &mut job.error]
                .into_iter()
                .flatten()
                .for_each(|text| self.text(text));
        }
        for executor in &mut run.executors {
            self.known_values(&mut executor.host);
            executor.removed.iter_mut().for_each(|(_, why)| self.text(why));
        }
        let mut scrubbed: foldhash::HashMap<Arc<TaskFailure>, Arc<TaskFailure>> = Default::default();
        for stage in &mut run.stages {
            self.text(&mut stage.name);
            stage
                .error
                .iter_mut()
                .chain(stage.rdds.iter_mut().flat_map(|rdd| rdd.scope.iter_mut().chain([&mut rdd.name])))
                .for_each(|text| self.text(text));
            for task in &mut stage.tasks {
                if let TaskOutcome::Failed(failure) = &mut task.outcome {
                    let clean = scrubbed.entry(failure.clone()).or_insert_with(|| {
                        let mut clean = TaskFailure::clone(failure);
                        self.text(&mut clean.message);
                        Arc::new(clean)
                    });
                    *failure = clean.clone();
                }
            }
        }
    }

    fn plan(&self, node: &mut PlanNode) {
        self.text(&mut node.name);
        self.text(&mut node.text);
        match &mut node.operator {
            Operator::Scan(scan) => {
                [&mut scan.location, &mut scan.table].into_iter().flatten().for_each(|text| self.text(text))
            }
            Operator::Write(write) => write.target.iter_mut().for_each(|text| self.text(text)),
            _ => {}
        }
        if !self.values.is_empty() {
            node.operator.expressions_mut().into_iter().for_each(|expr| self.literals(expr));
        }
        node.children.iter_mut().for_each(|child| self.plan(child));
    }

    fn literals(&self, expr: &mut Expr) {
        match expr {
            Expr::Literal(text) | Expr::Unparsed(text, _) => self.known_values(text),
            Expr::Call(_, arguments) => arguments.iter_mut().for_each(|argument| self.literals(argument)),
            Expr::Cast { value, .. } | Expr::Alias(value, _) => self.literals(value),
            Expr::Column(_) => {}
        }
    }

    /// Takes out the secrets of the settings so far, and the start of one where a text was cut short.
    pub fn known_values(&self, text: &mut String) {
        for value in &self.values {
            if text.contains(value) {
                *text = text.replace(value, REDACTED);
            }
            let shown =
                |cut: usize| (SHORTEST_START..value.len().min(cut + 1)).rev().map(move |length| cut - length..cut);
            let is_start = |range: &Range<usize>| text.get(range.clone()).is_some_and(|start| value.starts_with(start));
            if let Some(range) = text.match_indices("...").find_map(|(cut, _)| shown(cut).find(is_start)) {
                text.replace_range(range, REDACTED);
            }
        }
    }

    /// Takes out those, and whatever is given to a secret's name.
    pub fn text(&self, text: &mut String) {
        self.known_values(text);
        if ASSIGNMENT.is_match(text) {
            *text = ASSIGNMENT.replace_all(text, format!("${{1}}${{2}}{REDACTED}${{3}}")).into_owned();
        }
    }
}
