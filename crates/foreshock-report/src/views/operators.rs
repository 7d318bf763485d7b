//! Where a run's time goes, for a forecast and for a real run: its plans as pictures, and its costliest operators.

use foreshock_types::forecast::OperatorForecast;
use foreshock_types::{Finding, Millis};

use crate::chart::{Node, Tree};
use crate::{Document, Table, percent, plural};

/// More plans hide the findings below them.
const LEADING_PLANS: usize = 2;
const MOST_PLANS: usize = 8;
const OPERATORS_SHOWN: usize = 5;
const LEAST_SHARE_SHOWN: f64 = 0.02;

pub struct Operators<'a> {
    pub all: &'a [OperatorForecast],
    pub findings: &'a [Finding],
    /// The run's, warm-up included.
    pub task_time_s: f64,
}

impl Operators<'_> {
    fn share(&self, operator: &OperatorForecast) -> f64 {
        operator.task_time_s / self.task_time_s.max(1e-9)
    }

    /// The operator of its query that a finding names, or else the costliest of its stage.
    fn subject(&self, finding: &Finding) -> Option<&OperatorForecast> {
        let place = &finding.place;
        let likeness = |own: &OperatorForecast| {
            let is_named =
                place.operator.as_ref().is_some_and(|name| own.label.to_lowercase().contains(&name.to_lowercase()));
            let is_on_its_line = finding.location.is_some() && own.location == finding.location;
            (
                is_named,
                place.column.is_some() && own.place.column == place.column,
                own.stage == place.stage,
                is_on_its_line,
                self.share(own),
            )
        };
        let candidates = self.all.iter().filter(|own| Some(own.query) == place.query && place.stage.is_some());
        candidates.max_by(|a, b| likeness(a).partial_cmp(&likeness(b)).unwrap_or(std::cmp::Ordering::Equal))
    }

    /// Those with a finding first, and then the longest.
    fn plans(&self) -> Vec<Tree> {
        let subjects =
            Vec::from_iter(self.findings.iter().filter_map(|finding| Some((self.subject(finding)?, finding))));
        let node = |operator: &OperatorForecast| {
            let rows = operator.rows.map(|rows| plural(rows, "row"));
            let in_dev = operator.dev_rows.map(|rows| format!("{rows} in dev"));
            let memory = (operator.peak_task_memory_bytes.0 >= 1 << 20)
                .then(|| format!("{} in a task", operator.peak_task_memory_bytes));
            Node {
                depth: operator.depth as usize,
                label: operator.label.clone(),
                detail: Vec::from_iter(rows.into_iter().chain(in_dev).chain(memory)).join(", "),
                change: operator.change.clone(),
                share: self.share(operator),
                marks: operator.location.iter().map(ToString::to_string).chain(operator.hot_key.clone()).collect(),
                findings: subjects
                    .iter()
                    .filter(|(own, _)| std::ptr::eq(*own, operator))
                    .map(|(_, finding)| (*finding).clone())
                    .collect(),
            }
        };
        let tree = |operators: &[OperatorForecast]| {
            let share = percent(operators.iter().map(|operator| self.share(operator)).sum());
            Tree {
                title: format!("Query {}: {share} of the task time", operators[0].query),
                nodes: operators.iter().map(node).collect(),
            }
        };
        let mut plans = Vec::from_iter(self.all.chunk_by(|a, b| a.query == b.query).map(tree));
        plans.sort_by_cached_key(|plan| {
            let worst = plan.nodes.iter().flat_map(|node| &node.findings).map(|finding| finding.severity).max();
            std::cmp::Reverse((worst, (plan.nodes.iter().map(|node| node.share).sum::<f64>() * 1e6) as u64))
        });
        plans.truncate(MOST_PLANS);
        plans
    }

    /// The plans that lead a report, and the others.
    pub fn pictures(&self) -> [Document; 2] {
        let mut documents = [Document::new(""), Document::new("")];
        documents[1].heading("Other plans");
        for (place, plan) in self.plans().into_iter().enumerate() {
            documents[usize::from(place >= LEADING_PLANS)].chart(plan);
        }
        documents
    }

    pub fn table(&self) -> Table {
        let mut costliest =
            Vec::from_iter(self.all.iter().filter(|operator| self.share(operator) >= LEAST_SHARE_SHOWN));
        costliest.sort_by(|a, b| b.task_time_s.total_cmp(&a.task_time_s));
        let mut table = Table::new(["operator", "stage", "task time", "share", "memory"]);
        for operator in costliest.into_iter().take(OPERATORS_SHOWN) {
            let (line, memory) =
                (operator.location.as_ref().map(|line| format!(" ({line})")), operator.peak_task_memory_bytes);
            table.row([
                operator.label.clone() + &line.unwrap_or_default(),
                operator.stage.map_or("-".into(), |stage| stage.to_string()),
                Millis::from_seconds(operator.task_time_s).to_string(),
                percent(self.share(operator)),
                if memory.0 == 0 { "-".into() } else { memory.to_string() },
            ]);
        }
        table
    }
}
