//! Conditions as data, for the Spark job.

use std::cmp::Ordering;

use serde_json::{Value, json};

use super::{Condition, Reading};

impl Condition {
    /// A comparison is named as in Python's `operator` module.
    pub fn to_json(&self) -> Value {
        let each = |parts: &[Condition]| parts.iter().map(Condition::to_json).collect::<Vec<_>>();
        match self {
            Self::All(parts) => json!({ "is": "all", "parts": each(parts) }),
            Self::Any(parts) => json!({ "is": "any", "parts": each(parts) }),
            Self::Not(part) => json!({ "is": "not", "part": part.to_json() }),
            Self::IsNull(column) => json!({ "is": "null", "column": column }),
            Self::Like(column, pattern) => json!({ "is": "like", "column": column, "pattern": pattern }),
            Self::Compare(column, orders, constant) => {
                let operator = match [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|it| orders.contains(&it))
                {
                    [true, false, false] => "lt",
                    [true, true, false] => "le",
                    [false, false, true] => "gt",
                    [false, true, true] => "ge",
                    [true, _, true] => "ne",
                    [false, _, false] => "eq",
                };
                let reading = match constant.reading {
                    Reading::Text => "text",
                    Reading::Number => "number",
                    Reading::Moment => "moment",
                    Reading::Fingerprint(wanted) => {
                        return json!({ "is": "crc32", "column": column, "constant": wanted });
                    }
                };
                json!({ "is": operator, "column": column, "constant": constant.text, "reading": reading })
            }
        }
    }
}
