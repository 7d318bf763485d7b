use foreshock_types::Finding;
use foreshock_types::forecast::{Hazard, HazardKind};

use super::{foreseen, key_share};

rule! {
    /// Foresees one task that runs far longer than the rest, because it holds a hot key or the nulls.
    ///
    /// All rows of a key go to one task. Adaptive execution can split a join's large partition, but never a window's or an
    /// aggregate's.
    ///
    /// Filter the key out or handle it apart, or salt it. More partitions do not help.
    "hot-key-straggler"
}

pub fn check(hazard: &Hazard) -> Option<Finding> {
    let HazardKind::Straggler { key, rows, takes, typical, is_join, spender } = &hazard.kind else { return None };
    let fix = match (is_join, key.value.as_deref()) {
        (true, Some("null")) => "join only the rows with a key, and add the others back with a union",
        (true, _) => "join this key apart, or salt it",
        (false, Some("null")) => "keep the rows with a null key out of this step, and add them back with a union",
        (false, _) => "filter this key out, or split it by a second column such as the day",
    };
    Some(Finding {
        details: [key_share(key, hazard)]
            .into_iter()
            .chain(
                spender
                    .iter()
                    .map(|(label, share)| format!("That task spends {:.0}% of its time in {label}.", share * 100.0)),
            )
            .collect(),
        fix: Some(format!("{fix}. More partitions will not help.")),
        ..foreseen(
            RULE,
            hazard,
            format!("one task takes {takes} over a key's {rows} rows, where others take {typical}"),
        )
    })
}
