use foreshock_types::Finding;
use foreshock_types::forecast::{Hazard, HazardKind};

use super::foreseen;

rule! {
    /// Foresees a cached DataFrame or RDD that does not fit the executors' memory.
    ///
    /// What does not fit goes to disk, or under an RDD's default level is computed again for each pass. What does fit
    /// takes memory from sorts and joins.
    ///
    /// Cache fewer columns or rows, or read the table again.
    "cache-too-large"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::Cache { size, room, is_recomputed } = &hazard.kind else { return None };
    let rest = if *is_recomputed { "is computed again each time" } else { "goes to disk" };
    Some(Finding {
        fix: Some("cache fewer columns or rows, or do not cache it".into()),
        ..foreseen(RULE, hazard, format!("a cache of about {size} has {room} of memory, so the rest {rest}"))
    })
}
