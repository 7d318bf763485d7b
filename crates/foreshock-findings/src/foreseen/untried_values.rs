use foreshock_types::Finding;
use foreshock_types::forecast::{Hazard, HazardKind};

use super::foreseen;

rule! {
    /// Warns of nulls or malformed text that reach a UDF in production, and never did in dev.
    ///
    /// No log holds a UDF's code, so only running it tells whether it raises an error on them.
    ///
    /// Rehearse the job, whose samples hold such rows, or deal with them before the UDF.
    "untried-values"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::UnseenValues { count, are_nulls } = &hazard.kind else { return None };
    let (name, kind) = (hazard.place.column.as_deref()?, if *are_nulls { "null" } else { "malformed" });
    Some(Finding {
        fix: Some(format!("make the UDF take a {kind} {name}, and try it with `foreshock rehearse`")),
        ..foreseen(
            RULE,
            hazard,
            format!("risk: {name} is {kind} in about {count} of the UDF's rows, and never was in dev"),
        )
    })
}
