use foreshock_types::Finding;
use foreshock_types::forecast::{Hazard, HazardKind};

use super::foreseen;

rule! {
    /// Foresees a date before 1582-10-15, or a timestamp before 1900, in a write to Parquet that refuses them.
    ///
    /// Spark 2 counted such days by another calendar, so Spark 3 asks which is meant. They are mostly placeholders, such
    /// as the year 1.
    ///
    /// Set `spark.sql.parquet.datetimeRebaseModeInWrite` and `spark.sql.parquet.int96RebaseModeInWrite` to `CORRECTED`, or
    /// turn the placeholders into nulls.
    "ancient-dates"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    (hazard.kind == HazardKind::AncientDates).then_some(())?;
    let (name, risk) = (hazard.place.column.as_deref()?, if hazard.failure.is_some() { "" } else { "risk: " });
    Some(Finding {
        fix: Some("set spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite to CORRECTED".into()),
        ..foreseen(RULE, hazard, format!("{risk}{name} holds dates too old for this Spark to write to Parquet"))
    })
}
