use foreshock_types::Finding;
use foreshock_types::forecast::{Hazard, HazardKind};

use super::foreseen;

rule! {
    /// Foresees shuffle and spill files beyond an executor's local disk. Unless `--disk` gives its size, it warns from
    /// 100 GiB a core, which few machines have.
    ///
    /// A query's shuffle files stay until it ends, and a task's spill until the task does.
    ///
    /// Give executors more disk, use more of them, or drop columns and rows before the shuffle.
    "disk-full"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::Disk { need, disk } = &hazard.kind else { return None };
    let message = match hazard.failure {
        Some(_) => format!("shuffle and spill need {need} of each executor's disk, which has {disk}"),
        None => format!("risk: shuffle and spill need {need} of each executor's disk, and few have over {disk}"),
    };
    Some(Finding {
        fix: Some(format!("give each executor over {need} of disk, add executors, or shuffle fewer columns")),
        ..foreseen(RULE, hazard, message)
    })
}
