use foreshock_types::Finding;
use foreshock_types::forecast::{Hazard, HazardKind};

use super::foreseen;

rule! {
    /// Foresees a Python worker that passes its memory limit, or its container's.
    ///
    /// A rehearsal meters each worker's peak on samples of two sizes, against the rows of its largest group or partition.
    /// `spark.executor.pyspark.memory` limits a worker's address space. Without it, all workers share the container's overhead.
    ///
    /// Work on a partition as an iterator, make groups smaller, or give Python more memory.
    "python-memory"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::Worker { in_dev, peak, need, limit, is_capped } = &hazard.kind else { return None };
    let message = match is_capped {
        true => format!("a Python worker maps about {need}, and its limit is {limit}"),
        false => format!("Python's workers need about {need} outside the heap, and the container leaves {limit}"),
    };
    Some(Finding {
        details: vec![format!("A worker had {in_dev} resident in dev, and that grows to {peak} with its rows.")],
        fix: Some("hold fewer rows at once".into()),
        ..foreseen(RULE, hazard, message)
    })
}
