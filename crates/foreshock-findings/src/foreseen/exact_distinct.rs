use foreshock_types::Finding;
use foreshock_types::forecast::{Costly, Hazard, HazardKind};

use super::costly;

rule! {
    /// Finds exact counts of distinct values that take a large share of the task time.
    ///
    /// Every distinct value is shuffled, and with several such counts each row is first copied for each of them.
    ///
    /// If an error of about 5% will do, use `approx_count_distinct`.
    "exact-distinct"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::Costly { cause: Costly::ExactDistinct { rows }, share } = &hazard.kind else { return None };
    Some(costly(
        RULE,
        hazard,
        format!("counting distinct values, which shuffles {rows} rows,"),
        *share,
        "use approx_count_distinct",
    ))
}
