use foreshock_types::Finding;
use foreshock_types::forecast::{Costly, Hazard, HazardKind};

use super::costly;

rule! {
    /// Finds a Python UDF that is called for each row, and takes a large share of the task time.
    ///
    /// Each row is pickled, sent to a Python worker, and sent back. That often costs more than the function does.
    ///
    /// Write it with Spark's own functions, or make it a pandas UDF.
    "row-wise-udf"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::Costly { cause: Costly::RowWiseUdf { names, rows }, share } = &hazard.kind else { return None };
    Some(costly(
        RULE,
        hazard,
        format!("the Python UDF {}, called for each of {rows} rows,", names.join(", ")),
        *share,
        "write it with Spark's own functions, or make it a pandas UDF",
    ))
}
