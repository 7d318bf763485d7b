use foreshock_types::Finding;
use foreshock_types::forecast::{Hazard, HazardKind, Held};

use super::foreseen;

rule! {
    /// Foresees tasks that keep more rows as objects than their heap holds.
    ///
    /// `ORDER BY` with a `LIMIT` keeps each task's first rows in a queue, and an exact `percentile`, `median` or `mode` keeps
    /// a count of each distinct value. Neither can spill.
    ///
    /// Set `spark.sql.execution.topKSortFallbackThreshold` below the limit, so that Spark sorts instead. Use
    /// `percentile_approx`, or round the values first.
    "held-rows"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::HeldRows { held, rows, need, heap } = &hazard.kind else { return None };
    let (what, fix) = match held {
        Held::TopRows => {
            ("rows", "set spark.sql.execution.topKSortFallbackThreshold below the limit, so that Spark sorts")
        }
        Held::CountedValues => ("distinct values", "use percentile_approx, or round the values so that fewer differ"),
    };
    let risk = if hazard.failure.is_some() { "" } else { "risk: " };
    let message = format!("{risk}each task keeps {rows} {what}, so an executor needs {need} of its {heap}");
    Some(Finding { fix: Some(fix.into()), ..foreseen(RULE, hazard, message) })
}
