use foreshock_types::Finding;
use foreshock_types::forecast::{Costly, Hazard, HazardKind};

use super::costly;

rule! {
    /// Finds rows that several queries each compute from the start.
    ///
    /// A DataFrame is a plan, and each action runs all of it again.
    ///
    /// Cache it, with just the columns that the queries use.
    "recomputed"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::Costly { cause: Costly::Recomputed { queries }, share } = &hazard.kind else { return None };
    Some(costly(RULE, hazard, format!("computing the same rows again, in {queries} queries,"), *share, "cache it"))
}
