use foreshock_types::Finding;
use foreshock_types::forecast::{Costly, Hazard, HazardKind};

use super::costly;

rule! {
    /// Finds a cache that is filled and read only once.
    ///
    /// Filling it encodes every column, and keeps Spark from leaving out those that the query does not use.
    ///
    /// Leave the cache out.
    "unused-cache"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::Costly { cause: Costly::UnusedCache, share } = &hazard.kind else { return None };
    Some(costly(RULE, hazard, "a cache that is read only once".into(), *share, "leave the cache out"))
}
